//! Reads: a chip's batch of commands, and moving its data out.

use flashlane_base::store::ones;
use flashlane_base::{DieId, NEVER, Ppa};
use flashlane_nand::Operation;

use super::state::{Plane, Reservations, Sensing};
use crate::allocation::DynamicAllocation;
use crate::channel::{Context, Read};
use crate::flash::Flash;

impl Reservations {
    #[inline(always)]
    pub(super) fn queue_read(&mut self, at: Ppa, sectors: u16, waiter: u32, flash: &Flash) {
        let plane = &self.planes[at.plane];
        self.submitted += 1;
        let mut read = Read::default();
        (read.at, read.sectors, read.ftl_tag) = (at, sectors, waiter);
        (read.queued_ns, read.order) = (flash.context.now_ns, self.submitted as u32);
        self.dies[plane.die].reads.push(read);
        self.chips[plane.chip].reading |= 1 << plane.die_in_chip;
        self.buses[plane.channel].reading |= 1 << plane.way;
        self.dirty |= 1 << plane.channel;
    }

    /// For a free channel: gives each free chip its next step of GC, or else a batch of reads.
    #[inline(always)]
    pub(super) fn start_gc_and_reads(
        &mut self,
        channel: u32,
        quiet_until_ns: u64,
        context: &mut Context,
        ftl: &mut dyn DynamicAllocation,
    ) {
        let bus = &self.buses[channel];
        let free = self.free_among(bus, bus.reading | bus.held, context.now_ns);
        for way in ones(free & bus.held & !bus.loaded) {
            self.start_gc_step(channel, way, quiet_until_ns, context, ftl);
        }
        let bus = &self.buses[channel];
        for way in ones(free & bus.reading & !bus.held) {
            self.start_batch(channel, way, context);
        }
    }

    /// Starts the oldest read of each die of a chip.
    #[inline(never)]
    fn start_batch(&mut self, channel: u32, way: u32, context: &mut Context) {
        let chip = &self.chips[self.buses[channel].first_chip + way];
        let (dies, first_die, mut sensed_ns) = (chip.reading, chip.first_die, 0);
        for die in ones(dies).map(|die| first_die + die) {
            let oldest = self.dies[die].reads.oldest();
            sensed_ns = sensed_ns.max(self.sense(die, oldest, !dies.is_power_of_two(), context));
        }
        self.buses[channel].sensed.set(sensed_ns, way);
    }

    /// Starts one of a die's reads, with the oldest that fits it on each other plane. Returns when
    /// they will have sensed.
    #[inline(always)]
    pub(super) fn sense(
        &mut self,
        number: DieId,
        counter: u32,
        is_interleaved: bool,
        context: &mut Context,
    ) -> u64 {
        let die = &mut self.dies[number];
        let first = die.reads.take(counter);
        let plane = &self.planes[first.at.plane];
        let (bus, chip) = (&mut self.buses[plane.channel], &mut self.chips[plane.chip]);
        let sensing = |read: &Read| Sensing {
            unhindered_ns: read.queued_ns,
            waiter: Some(read.ftl_tag),
            plane: read.at.plane,
            die: number,
            sectors: read.sectors,
        };
        let earlier = chip.sensing.len();
        chip.sensing.push(sensing(&first));
        if !die.reads.is_empty() && context.commands.multiplane_read {
            let others = ones(plane.die_bits & !plane.bit).map(|other| chip.first_plane + other);
            let found = others
                .filter_map(|plane| die.reads.find_in_row(Ppa { plane, ..first.at }, |_| true));
            self.heads.clear();
            self.heads.extend(found.map(|it| (it.wrapping_sub(die.reads.oldest()).into(), it)));
            self.heads.sort_unstable();
            chip.sensing.extend(self.heads.iter().map(|&(_, it)| sensing(&die.reads.take(it))));
        }
        chip.reading &= !(u64::from(die.reads.is_empty()) << plane.die_in_chip);
        bus.reading &= !(u64::from(chip.reading == 0) << plane.way);

        let planes = (chip.sensing.len() - earlier) as u32;
        let start_ns = bus.reserve(context.now_ns, u64::from(planes) * context.media.command_ns);
        let end_ns = bus.free_ns + context.media.sense_ns(first.at);
        chip.sensing[earlier..].iter_mut().for_each(|it| it.unhindered_ns += end_ns - start_ns);
        chip.free_ns = NEVER;
        die.occupy(start_ns, NEVER);
        context.counters.count_mix(Operation::Read, planes, planes.into(), is_interleaved);
        end_ns
    }

    /// Starts a read that has its chip to itself, and has not waited. Returns its channel.
    #[inline(always)]
    pub(super) fn sense_lone(
        &mut self,
        at: Ppa,
        sectors: u16,
        waiter: Option<u32>,
        context: &mut Context,
    ) -> u32 {
        let &Plane { channel, way, chip, die, .. } = &self.planes[at.plane];
        let (bus, chip) = (&mut self.buses[channel], &mut self.chips[chip]);
        self.dies[die].occupy(bus.reserve(context.now_ns, context.media.command_ns), NEVER);
        let unhindered_ns = bus.free_ns + context.media.sense_ns(at);
        bus.sensed.set(unhindered_ns, way);
        chip.sensing.push(Sensing { unhindered_ns, waiter, plane: at.plane, die, sectors });
        chip.free_ns = NEVER;
        context.counters.count_mix(Operation::Read, 1, 1, false);
        channel
    }

    /// Gives the channel to the data of the chip that sensed first.
    #[inline(never)]
    pub(super) fn move_data_out(&mut self, channel: u32, context: &mut Context) {
        let (bus, counters) = (&mut self.buses[channel], &mut context.counters);
        let (_, way) = bus.sensed.pop();
        let (chip, mut end_ns) = (&mut self.chips[bus.first_chip + way], context.now_ns);
        for read in &chip.sensing {
            let waited_ns = end_ns - read.unhindered_ns;
            end_ns += context.media.data_out_ns(read.sectors);
            self.dies[read.die].until_ns = end_ns;
            counters.plane_reads[read.plane] += 1;
            let Some(waiter) = read.waiter else {
                bus.loaded |= 1 << way;
                continue;
            };
            counters.host_reads += 1;
            counters.read_wait_ns += u128::from(waited_ns);
            self.read_ends.set_before(end_ns, (channel, waiter), |other| other.0 > channel);
        }
        chip.sensing.clear();
        chip.free_ns = end_ns;
        bus.reserve(context.now_ns, end_ns - context.now_ns);
    }
}
