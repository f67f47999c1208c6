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

use flashlane_nand::{Array, CommandSet, Geometry, Interleave, Operation, Page, PerChannel, Units};
pub use launch::Ended;
pub use placer::{Placer, Step, Urgency};
pub use port::{Answer, Port, Untimed};
use state::{Channel, Chip, Die, Op};
use write_queues::WriteQueues;

use crate::RunError;
use crate::allocation::{Cursors, Strategy};
use crate::device::{Device, SchedulerPolicy, WriteAck};
use crate::error::Fault;
use crate::events::{Event, Events, NEVER};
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
    channels: PerChannel<Channel>,
    chips: Units<Chip>,
    dies: Units<Die>,
    writes: WriteQueues,
    read_rows: reads::RowFilter,
    cursors: Cursors,
    /// Under `fifo`, the one queue of all work.
    in_order: Option<List>,
    /// Writes of this instant, with their classes. Most start at once, and never see a queue.
    fresh: Vec<(u32, u32)>,

    /// Sets of channels: those to look at in the next dispatch; those that new work may use; and
    /// those known to be idle. A channel that nothing waits for falls idle unnoticed.
    dirty: u64,
    sought: u64,
    idle: u64,
    /// The dies of a chip that one occupied die takes with it: all, unless they are independent.
    tied_dies: u64,

    /// Scratch space, kept to save allocations.
    heads: Vec<(u64, u32)>,
    claims: Vec<(u32, u32)>,
    claimed_chips: Vec<u32>,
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
        let mut channels = PerChannel::<Channel>::default();
        for channel in 0..geometry.channels {
            channels[channel].free_chips = low_bits(geometry.chips_per_channel);
        }
        let die = |number| Die { site: array.layout().of_die(number), ..Die::default() };
        let independent = device.commands.interleave == Interleave::Independent;
        Ok(Scheduler {
            now_ns: 0,
            events: Events::new(geometry.dies()),
            dies: (0..geometry.dies()).map(die).collect(),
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
            channels,
            chips: (0..geometry.chips())
                .map(|_| Chip::new(low_bits(geometry.dies_per_chip)))
                .collect(),
            writes: WriteQueues::new(
                &geometry,
                strategy,
                device.scheduler == SchedulerPolicy::Fifo,
            )?,
            read_rows: reads::RowFilter::new(device),
            cursors: Cursors::new(&geometry, strategy, &device.allocation.priority),
            in_order: (device.scheduler == SchedulerPolicy::Fifo).then(List::default),
            dirty: 0,
            idle: low_bits(geometry.channels),
            sought: 0,
            tied_dies: if independent { 0 } else { u64::MAX },
            fresh: Vec::new(),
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
            self.sought = low_bits(self.geometry.channels);
        } else if work.operation == Operation::Read {
            self.queue_read(id, work.at);
        } else {
            let class = work.unplaced.map_or(work.at.plane, |lpa| self.writes.classes.of(lpa));
            self.fresh.push((id, class));
            self.sought |= self.writes.classes.allowed(class)[0];
        }
    }

    #[inline(always)]
    fn new_op(&mut self, work: Work, is_step: bool) -> u32 {
        self.submitted += 1;
        self.ops.insert(Op {
            work,
            order: self.submitted,
            queued_ns: self.now_ns,
            is_step,
            is_filtered: false,
        })
    }

    #[inline]
    pub fn wake(&mut self, channel: u32) {
        self.dirty |= 1 << channel;
    }

    /// Starts all that can start, once everything else of this instant has happened.
    #[inline(always)]
    pub fn dispatch<P: Placer + ?Sized>(&mut self, placer: &mut P) -> Result<(), Fault> {
        loop {
            while placer.has_wishes()
                && let Some((die, urgency)) = placer.pop_wish()
            {
                self.set_urgency(die, urgency);
            }
            if self.dirty | self.sought == 0 {
                return Ok(());
            }
            self.serve_channels(placer)?;
        }
    }

    #[inline(always)]
    fn serve_channels<P: Placer + ?Sized>(&mut self, placer: &mut P) -> Result<(), Fault> {
        let mut touched = std::mem::take(&mut self.dirty);
        let (mut wanted, mut collecting) = (0, 0);
        self.idle &= !touched;
        for number in ones(touched) {
            if !self.is_idle(number) {
                continue;
            }
            if self.channels[number].step_chips != 0 {
                self.start_steps(number, Urgency::Urgent, placer)?;
            }
            if self.channels[number].read_chips & self.channels[number].free_chips != 0 {
                self.start_reads(number)?;
            }
            if self.channels[number].sensed_ns <= self.now_ns {
                self.move_data_out(number)?;
            }
            if self.is_idle(number) {
                let channel = &self.channels[number];
                self.idle |= 1 << number;
                wanted |=
                    u64::from(self.writes.ways_wanted(number) & channel.free_chips != 0) << number;
                collecting |= u64::from(channel.step_chips != 0) << number;
            }
        }
        if wanted | collecting | self.sought != 0 {
            touched |= self.write_pass(wanted, collecting, placer)?;
        }
        for number in ones(touched) {
            self.plan_wake(number);
        }
        Ok(())
    }

    #[inline(always)]
    fn is_idle(&self, channel: u32) -> bool {
        self.array.channel_free_ns(channel) <= self.now_ns
    }

    /// Whether a channel has work that might start, if it were idle.
    #[inline(always)]
    fn is_in_demand(&self, number: u32) -> bool {
        let channel = &self.channels[number];
        let chips = channel.read_chips | self.writes.ways_wanted(number);
        chips & channel.free_chips | channel.step_chips != 0
    }

    /// Makes sure that a channel is looked at again when it can next start something.
    #[inline(always)]
    fn plan_wake(&mut self, number: u32) {
        let (now_ns, free_ns) = (self.now_ns, self.array.channel_free_ns(number));
        let held_up = free_ns > now_ns && self.is_in_demand(number);
        let channel = &mut self.channels[number];
        let wanted_ns = if held_up { free_ns } else { channel.sensed_ns.max(free_ns) };
        if wanted_ns != NEVER && (channel.wake_ns <= now_ns || wanted_ns < channel.wake_ns) {
            channel.wake_ns = wanted_ns;
            self.events.post(wanted_ns, Event::Wake { channel: number });
        }
    }

    /// Changes a die's chip, and works out again what it can take.
    #[inline(never)]
    fn update_chip(&mut self, die: u32, change: impl FnOnce(&mut Chip)) {
        let site = self.dies[die].site;
        let (chip, tied_dies) = (&mut self.chips[site.chip], self.tied_dies);
        change(chip);
        let with_tied = |dies: u64| if dies == 0 { 0 } else { dies | tied_dies };
        let occupied = chip.busy | chip.stepping;
        chip.free = chip.all & !with_tied(occupied | chip.urgent);
        let channel = &mut self.channels[site.channel.into()];
        set_bit(&mut channel.free_chips, site.chip_in_channel, chip.free != 0);
        let wishing = chip.urgent | chip.yielding;
        if wishing | chip.loaded | chip.steppable | channel.step_chips != 0 {
            chip.steppable = wishing & !with_tied(occupied);
            set_bit(
                &mut channel.step_chips,
                site.chip_in_channel,
                chip.steppable | chip.loaded != 0,
            );
        }
    }

    /// The number of a chip's first die.
    #[inline(always)]
    fn first_die(&self, chip: u32) -> u32 {
        chip * self.geometry.dies_per_chip
    }

    #[inline(always)]
    fn chip_at(&self, channel: u32, way: u32) -> u32 {
        channel * self.geometry.chips_per_channel + way
    }
}
