//! What the executor holds. Its clock, its events and its array are its own: nothing else changes them.

use std::collections::VecDeque;

use flashlane_base::store::{List, PerChannel, PerDie, Slab, SmallTable, low_bits, set_bit};
use flashlane_base::{DieId, Error, NEVER, PlaneId, Ppa};
use flashlane_nand::{Array, CommandSet, Counters, Geometry, Interleave, Suspend};
use flashlane_policy::allocation::{Allocator, Classes, Cursors, Priority, RoundRobin, Turns};

use super::records::{Channel, Chip, Die, ExecutorCounters, Op};
use super::row_index::RowIndex;
use super::write_queues::WriteQueues;
use crate::events::Events;
use crate::port::Answer;
use crate::probe::{Part, Probes};
use crate::settings::{ExecutorSetup, SchedulerPolicy};
use crate::untimed::Untimed;

#[derive(Clone)]
pub struct Executor {
    pub(super) now_ns: u64,
    pub(super) events: Events,
    pub(super) array: Array,
    pub(super) probes: Probes,
    pub(super) counters: ExecutorCounters,
    /// Tickets answered without flash work, not yet handed up.
    pub(super) answers: VecDeque<Answer>,

    pub(super) geometry: Geometry,
    pub(super) commands: CommandSet,
    pub(super) announces_transfers: bool,
    /// Whether reads go by group, as they must where they can overlap other work on their die.
    pub(super) reads_overlap: bool,
    pub(super) read_burst: u32,
    pub(super) has_one_shots: bool,
    /// The last work submitted, if it is a read that has not started.
    pub(super) last_read: Option<u32>,
    pub(super) ops: Slab<Op>,
    pub(super) submitted: u64,
    pub(super) channels: PerChannel<Channel>,
    pub(super) chips: SmallTable<Chip>,
    pub(super) die_count: u32,
    pub(super) dies: PerDie<Die>,
    pub(super) writes: WriteQueues,
    pub(super) read_rows: RowIndex,
    pub(super) cursors: Cursors,
    pub(super) priority: Priority,
    /// Only under page mapping, all of whose writes are late-bound.
    pub(super) allocator: Option<Box<Allocator>>,
    /// Under `fifo`, the one queue of all work.
    pub(super) in_order: Option<List>,
    /// Writes of this instant, with their classes. Most start at once, and never see a queue.
    pub(super) fresh: Vec<(u32, u32)>,

    /// Sets of channels: those to look at in the next dispatch; those that fresh writes may use; and
    /// those known to be idle. A channel that nothing waits for falls idle unnoticed.
    pub(super) dirty: u64,
    pub(super) fresh_channels: u64,
    pub(super) idle: u64,
    /// The dies of a chip that one occupied die takes with it: all, unless they are independent.
    pub(super) tied_dies: u64,

    /// Scratch space, kept to save allocations.
    pub(super) heads: Vec<(u64, u32)>,
    pub(super) claims: Vec<(u32, PlaneId)>,
    pub(super) claimed_chips: Vec<u32>,
    pub(super) pages: Vec<Ppa>,
    pub(super) sources: Vec<Ppa>,
    pub(super) sectors: Vec<u16>,
    pub(super) parts: Vec<Part>,
}

impl Executor {
    pub fn new(array: Array, setup: &ExecutorSetup<'_>, probes: Probes) -> Result<Executor, Error> {
        let (geometry, commands) = (*array.geometry(), *array.commands());
        let mut channels = PerChannel::<Channel>::default();
        for channel in 0..geometry.channels {
            channels[channel].free_chips = low_bits(geometry.chips_per_channel);
            channels[channel].sensed_ns = NEVER;
        }
        let is_fifo = setup.scheduler.policy == SchedulerPolicy::Fifo && !setup.has_one_shots;
        let read_burst = setup.scheduler.read_burst;
        let reads_overlap = !is_fifo
            && (setup.has_one_shots
                || commands.read_groups > 1
                || commands.suspend != Suspend::Off
                || read_burst.is_some());
        // The records of the dies, then of their first read groups, and so on.
        let records = geometry.dies() * (1 + if reads_overlap { commands.read_groups } else { 0 });
        let die = |number: u32| Die {
            location: array.layout().of_die(DieId(number % geometry.dies())),
            group: (number / geometry.dies()).checked_sub(1),
            ..Die::default()
        };
        let classes = Classes::new(&geometry, setup.strategy);
        let classes = classes.confined(setup.confinement, setup.user_pages, geometry.page_bytes)?;
        Ok(Executor {
            now_ns: 0,
            events: Events::new(geometry.dies()),
            dies: (0..records).map(die).collect(),
            array,
            probes,
            counters: ExecutorCounters::default(),
            answers: VecDeque::new(),
            geometry,
            commands,
            announces_transfers: setup.announces_transfers,
            reads_overlap,
            read_burst: read_burst.unwrap_or(u32::MAX),
            has_one_shots: setup.has_one_shots,
            last_read: None,
            die_count: geometry.dies(),
            ops: Slab::default(),
            submitted: 0,
            channels,
            chips: (0..geometry.chips())
                .map(|_| Chip::new(low_bits(geometry.dies_per_chip)))
                .collect(),
            read_rows: RowIndex::new(setup.queue_depth, &commands),
            cursors: Cursors::new(&geometry, setup.strategy, setup.priority, &classes.pools),
            writes: WriteQueues::new(&geometry, classes, is_fifo)?,
            in_order: is_fifo.then(List::default),
            priority: setup.priority.clone(),
            allocator: None,
            dirty: 0,
            idle: low_bits(geometry.channels),
            fresh_channels: 0,
            tied_dies: if commands.interleave == Interleave::Independent { 0 } else { u64::MAX },
            fresh: Vec::new(),
            heads: Vec::new(),
            claims: Vec::new(),
            claimed_chips: Vec::new(),
            pages: Vec::new(),
            sources: Vec::new(),
            sectors: Vec::new(),
            parts: Vec::new(),
        })
    }

    /// The same flash without a clock, before any work has been submitted.
    pub fn untimed(&mut self, priority: &Priority) -> Untimed<'_> {
        assert_eq!(self.submitted, 0);
        let planes = RoundRobin::new(&self.geometry, self.writes.classes.clone(), priority);
        let (allocator, answers) = (self.allocator.as_deref_mut(), &mut self.answers);
        Untimed::new(&mut self.array, &mut self.probes, answers, planes, allocator)
    }

    /// As `untimed`, in the course of a run: erases cause wear, and allocation goes on from where it is.
    pub fn untimed_in_mid_run(&mut self, priority: &Priority, seed: u64) -> Untimed<'_> {
        assert!(self.ops.is_empty() && self.allocator.is_none());
        let classes = &self.writes.classes;
        let planes = RoundRobin::new(&self.geometry, classes.clone(), priority);
        let turns = Turns::new(self.geometry, classes, &mut self.cursors, seed);
        Untimed::new(&mut self.array, &mut self.probes, &mut self.answers, planes, None)
            .in_mid_run(turns)
    }

    pub fn array(&self) -> &Array {
        &self.array
    }

    pub fn counters(&self) -> &ExecutorCounters {
        &self.counters
    }

    /// Hands over what it and the array have counted, and counts from zero again.
    pub fn take_counters(&mut self) -> (ExecutorCounters, Counters) {
        (std::mem::take(&mut self.counters), self.array.take_counters())
    }

    /// Counts on from what was taken earlier.
    pub fn restore_counters(&mut self, own: ExecutorCounters, flash: Counters) {
        self.counters = own;
        self.array.restore_counters(flash);
    }

    /// Changes a die's chip, and works out again what it can take.
    #[inline(never)]
    pub(super) fn update_chip(&mut self, die: DieId, change: impl FnOnce(&mut Chip)) {
        let location = self.dies[die].location;
        let (chip, tied_dies) = (&mut self.chips[location.chip], self.tied_dies);
        change(chip);
        let with_tied = |dies: u64| if dies == 0 { 0 } else { dies | tied_dies };
        let occupied = chip.busy | chip.stepping;
        chip.free = chip.all & !with_tied(occupied | chip.urgent);
        let channel = &mut self.channels[location.channel.into()];
        set_bit(&mut channel.free_chips, location.chip_in_channel, chip.free != 0);
        let in_need = chip.urgent | chip.yielding;
        if in_need | chip.loaded | chip.steppable | channel.step_chips != 0 {
            chip.steppable = in_need & !with_tied(occupied);
            set_bit(
                &mut channel.step_chips,
                location.chip_in_channel,
                chip.steppable | chip.loaded != 0,
            );
        }
    }

    /// The record of one of a die's read groups.
    #[inline(always)]
    pub(super) fn group_record(&self, die: DieId, group: u32) -> DieId {
        die + (1 + group) * self.die_count
    }

    /// Some dies of a chip, with those that they take with them.
    #[inline(always)]
    pub(super) fn with_tied(&self, dies: u64) -> u64 {
        if dies == 0 { 0 } else { dies | self.tied_dies & low_bits(self.geometry.dies_per_chip) }
    }

    /// The number of a chip's first die.
    #[inline(always)]
    pub(super) fn first_die(&self, chip: u32) -> DieId {
        DieId(chip * self.geometry.dies_per_chip)
    }

    #[inline(always)]
    pub(super) fn chip_at(&self, channel: u32, way: u32) -> u32 {
        channel * self.geometry.chips_per_channel + way
    }
}
