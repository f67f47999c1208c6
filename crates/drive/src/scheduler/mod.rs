//! Decides which waiting work starts, and turns it into flash commands.
//!
//! Work queues by its physical target, so what is blocked holds up nothing else. Only channels
//! whose state changed are looked at, and a wake-up is posted only when something waits for it.

mod launch;
mod pass;
mod placer;
mod port;
mod reads;
mod state;
mod steps;
mod write_queues;

use std::collections::VecDeque;

use flashlane_nand::{Array, CommandSet, Geometry, Interleave, Operation, Page, Site};
pub use placer::{Placer, Step, Urgency};
pub use port::{Answer, Port, Untimed};
use state::{Channel, Chip, Die, Op};
use write_queues::WriteQueues;

use crate::RunError;
use crate::allocation::{Cursors, Strategy};
use crate::device::{Device, SchedulerPolicy, WriteAck};
use crate::error::Fault;
use crate::events::{Event, Events};
use crate::store::{List, Slab, low_bits, ones, set_bit};
use crate::watch::Watch;
use crate::work::{Cause, Work};

/// Waits of the host's pages, and programs by cause.
#[derive(Debug, Clone, Copy, Default)]
pub struct SchedulerCounters {
    pub reads: u64,
    pub read_wait_ns: u128,
    pub program_wait_ns: u128,
    pub programs: [u64; Cause::COUNT],
}

pub struct Scheduler {
    pub now_ns: u64,
    pub events: Events,
    pub array: Array,
    pub watch: Option<Box<Watch>>,
    pub counters: SchedulerCounters,
    /// Tickets answered without flash work, not yet handed up.
    pub answers: VecDeque<Answer>,
    pub host_is_idle: bool,

    geometry: Geometry,
    commands: CommandSet,
    ack_at_transfer: bool,
    ops: Slab<Op>,
    submitted: u64,
    channels: Vec<Channel>,
    chips: Vec<Chip>,
    dies: Vec<Die>,
    writes: WriteQueues,
    read_rows: reads::RowFilter,
    cursors: Cursors,
    /// Under `fifo`, the one queue of all work.
    in_order: Option<List>,

    /// Sets of channels: those to look at in the next dispatch; those known to be idle; and those
    /// that were busy when last seen and will fall idle without an event.
    dirty: u64,
    idle: u64,
    unwatched: u64,
    /// New work may go to any channel.
    roaming: bool,

    /// Scratch space, kept to save allocations.
    heads: Vec<(u64, u32)>,
    claims: Vec<(u32, u32)>,
    claimed_chips: Vec<Site>,
    pages: Vec<Page>,
    sources: Vec<Page>,
}

impl Scheduler {
    /// `strategy` places the programs that have no fixed page. Programs, erases and copybacks with
    /// fixed pages need one that is static.
    pub fn new(
        device: &Device,
        strategy: &Strategy,
        array: Array,
        watch: Option<Box<Watch>>,
    ) -> Result<Scheduler, RunError> {
        let geometry = device.geometry;
        let channel = Channel::new(low_bits(geometry.chips_per_channel));
        Ok(Scheduler {
            now_ns: 0,
            events: Events::default(),
            array,
            watch,
            counters: SchedulerCounters::default(),
            answers: VecDeque::new(),
            host_is_idle: false,
            geometry,
            commands: device.commands,
            ack_at_transfer: device.host.write_ack == WriteAck::Transfer,
            ops: Slab::default(),
            submitted: 0,
            channels: vec![channel; geometry.channels as usize],
            chips: vec![Chip::new(low_bits(geometry.dies_per_chip)); geometry.chips() as usize],
            dies: vec![Die::default(); geometry.dies() as usize],
            writes: WriteQueues::new(&geometry, strategy)?,
            read_rows: reads::RowFilter::new(device),
            cursors: Cursors::new(&geometry, strategy, &device.allocation.priority),
            in_order: (device.scheduler == SchedulerPolicy::Fifo).then(List::default),
            dirty: 0,
            idle: low_bits(geometry.channels),
            unwatched: 0,
            roaming: false,
            heads: Vec::new(),
            claims: Vec::new(),
            claimed_chips: Vec::new(),
            pages: Vec::new(),
            sources: Vec::new(),
        })
    }

    /// Whether any work is queued or running.
    pub fn has_work(&self) -> bool {
        !self.ops.is_empty()
    }

    #[inline(always)]
    fn submit(&mut self, work: Work) {
        let id = self.new_op(work, false);
        if let Some(queue) = &mut self.in_order {
            self.ops.push(queue, id);
            self.roaming = true;
        } else if work.operation == Operation::Read {
            self.queue_read(id, work.at);
        } else {
            let class = work.unplaced.map_or(work.at.plane, |lpa| self.writes.classes.of(lpa));
            self.writes.push(class, id, &mut self.ops);
            let &[channels, ways, ..] = self.writes.classes.allowed(class);
            if !channels.is_power_of_two() {
                self.roaming = true;
            } else if self.channels[channels.trailing_zeros() as usize].free_chips & ways != 0 {
                self.dirty |= channels;
            }
        }
    }

    #[inline(always)]
    fn new_op(&mut self, work: Work, is_step: bool) -> u32 {
        self.submitted += 1;
        self.ops.insert(Op { work, order: self.submitted, queued_ns: self.now_ns, is_step })
    }

    #[inline]
    pub fn wake(&mut self, channel: u32) {
        self.dirty |= 1 << channel;
    }

    /// Starts all that can start, once everything else of this instant has happened.
    #[inline]
    pub fn dispatch<P: Placer + ?Sized>(&mut self, placer: &mut P) -> Result<(), Fault> {
        loop {
            while let Some((die, urgency)) = placer.pop_wish() {
                self.set_urgency(die, urgency);
            }
            if self.dirty == 0 && !self.roaming {
                return Ok(());
            }
            self.serve_channels(placer)?;
        }
    }

    fn serve_channels<P: Placer + ?Sized>(&mut self, placer: &mut P) -> Result<(), Fault> {
        let roams = self.in_order.map_or(self.writes.roams(), |queue| !queue.is_empty());
        let changed = std::mem::take(&mut self.dirty) | if roams { self.unwatched } else { 0 };
        self.roaming = false;
        self.unwatched &= !changed;
        self.idle &= !changed;

        let mut writable = 0;
        for channel in ones(changed) {
            if self.is_idle(channel) {
                self.start_steps(channel, Urgency::Urgent, placer)?;
                self.start_reads(channel)?;
                self.move_data_out(channel)?;
                writable |= u64::from(self.is_idle(channel)) << channel;
            }
        }
        self.idle |= writable;
        for channel in ones(writable) {
            self.program_moved_pages(channel, placer)?;
        }
        let written = self.write_pass(if roams { self.idle } else { writable }, placer)?;
        for channel in ones(writable) {
            self.start_steps(channel, Urgency::Yielding, placer)?;
        }
        ones(changed | written).for_each(|channel| self.plan_wake(channel));
        Ok(())
    }

    #[inline]
    fn is_idle(&self, channel: u32) -> bool {
        self.array.channel_free_ns(channel) <= self.now_ns
    }

    /// Makes sure that a channel is looked at again when it can next start something.
    #[inline]
    fn plan_wake(&mut self, number: u32) {
        let (now_ns, free_ns) = (self.now_ns, self.array.channel_free_ns(number));
        let channel = &mut self.channels[number as usize];
        let mut wanted_ns = channel.sensing.front().map(|sensing| sensing.done_ns.max(free_ns));
        if free_ns > now_ns {
            self.idle &= !(1 << number);
            let ways = match self.in_order {
                Some(queue) if !queue.is_empty() => u64::MAX,
                _ => self.writes.ways_wanted(number),
            };
            if channel.read_chips | channel.step_chips | (ways & channel.free_chips) != 0 {
                wanted_ns = Some(free_ns);
            } else if channel.free_chips != 0 {
                self.unwatched |= 1 << number;
            }
        }
        if let Some(wanted_ns) = wanted_ns
            && (channel.wake_ns <= now_ns || wanted_ns < channel.wake_ns)
        {
            channel.wake_ns = wanted_ns;
            self.events.post(wanted_ns, Event::Wake { channel: number });
        }
    }

    /// Works out again what a chip can take, after any change to it.
    #[inline]
    fn refresh(&mut self, site: Site) {
        let chip = &mut self.chips[site.chip as usize];
        let independent = self.commands.interleave == Interleave::Independent;
        let spread = |dies: u64| if independent || dies == 0 { dies } else { u64::MAX };
        let occupied = spread(chip.busy | chip.stepping);
        chip.free = chip.all & !occupied & !spread(chip.urgent);
        chip.steppable = (chip.urgent | chip.yielding) & !occupied;
        let channel = &mut self.channels[site.channel as usize];
        set_bit(&mut channel.free_chips, site.chip_in_channel, chip.free != 0);
        set_bit(&mut channel.read_chips, site.chip_in_channel, chip.free & chip.reading != 0);
        set_bit(&mut channel.step_chips, site.chip_in_channel, chip.steppable | chip.loaded != 0);
    }

    /// The site of a chip's first plane.
    #[inline]
    fn chip_site(&self, channel: u32, way: u32) -> Site {
        self.array.layout().of_plane(self.geometry.plane_at(channel, way, 0, 0))
    }
}
