//! What a channel knows of its dies, and what all channels share.

use std::collections::VecDeque;

use flashlane_base::store::{
    Fifo, List, PerPlane, Slab, SmallTable, Timers, low_bits, ones, set_bit,
};
use flashlane_base::{DieId, Pba, PlaneId, Ppa};
use flashlane_nand::{Array, CommandSet, Geometry, Interleave, Media, Operation};

use super::read_queue::{Read, ReadQueue};
use crate::chooser::Chooser;
use crate::counters::FlashCounters;
use crate::errors::Errors;
use crate::power::PowerCap;
use crate::probe::Probes;
use crate::transaction::{Cause, Data, Ended, Transaction};

/// What all channels share.
#[derive(Clone)]
pub struct Context {
    pub now_ns: u64,
    pub geometry: Geometry,
    pub commands: CommandSet,
    pub media: Media,
    pub array: Array,
    pub sites: PerPlane<Site>,
    pub read_burst: u64,
    pub pairs_reads: bool,
    /// The planes of a read group, or 0 if reads do not share commands.
    pub partner_planes: u32,
    pub announces_transfers: bool,
    pub can_wear_out: bool,
    /// How often a program, and an erase, may be suspended.
    pub most_suspends: [u32; 2],
    /// Whether every write waits at its plane, and none is a one-shot program.
    pub starts_lone_writes: bool,
    /// The programs that have claimed a plane in this write pass and have no page yet, in order.
    pub unplaced: Vec<u32>,
    /// Whether the FTL may have changed the urgency of some die's GC. It is also set for the reads
    /// of a rebuild, and for writes that may now have power.
    pub has_asked_ftl: bool,
    /// Programs, erases and copybacks, from their submission to their end.
    pub queued: Slab<Queued>,
    pub ended: Fifo<Ended>,
    /// Whether commands have energy, bit errors or a power cap.
    pub has_physics: bool,
    pub errors: Option<Box<Errors>>,
    pub cap: Option<Box<PowerCap>>,
    /// Set if a policy chooses what each target starts.
    pub chooser: Option<Box<Chooser>>,
    /// How long the command that has just been started waits for power, until the probes are told.
    pub throttled_ns: u64,
    /// By die, until when its sensing has been counted as work.
    pub sensed_ns: SmallTable<u64>,
    pub counters: FlashCounters,
    pub probes: Probes,
}

#[derive(Clone, Copy, Default)]
pub struct Queued {
    pub transaction: Transaction,
    /// Its place among all submissions.
    pub order: u64,
    pub queued_ns: u64,
    pub is_gc_step: bool,
}

/// Where a plane is. All but the channel count within that channel.
#[derive(Clone, Copy, Default)]
pub struct Site {
    pub channel: u32,
    pub target: u32,
    pub die: u32,
    pub group: u32,
    pub plane_in_die: u8,
    pub die_in_target: u8,
    pub group_in_target: u8,
}

impl Site {
    pub fn of(plane: PlaneId, geometry: &Geometry, commands: &CommandSet) -> Site {
        let (die, plane_in_die) =
            (plane.0 / geometry.planes_per_die, plane.0 % geometry.planes_per_die);
        let dies = geometry.chips_per_channel * geometry.dies_per_chip;
        let (channel, die, tied) = (die / dies, die % dies, tied_dies(geometry, commands));
        let group_in_die = plane_in_die * commands.read_groups / geometry.planes_per_die;
        Site {
            channel,
            target: die / tied,
            die,
            group: die * commands.read_groups + group_in_die,
            plane_in_die: plane_in_die as u8,
            die_in_target: (die % tied) as u8,
            group_in_target: (die % tied * commands.read_groups + group_in_die) as u8,
        }
    }
}

fn tied_dies(geometry: &Geometry, commands: &CommandSet) -> u32 {
    if commands.interleave == Interleave::Independent { 1 } else { geometry.dies_per_chip }
}

/// How far a target's programs or erases have got.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Phase {
    /// It has none.
    #[default]
    Idle,
    /// The pages of a one-shot program are crossing the channel.
    Loading,
    Running,
    /// They have been suspended, and the dies are not yet ready for reads.
    Stopping,
    Stopped,
}

/// The dies that take commands as one: a whole chip, or a single die if dies are independent.
/// Each `u64` here is a set of its read groups, or of its dies.
#[derive(Clone, Default)]
pub struct Target {
    /// Groups with reads of the host, or of the map, queued; with other reads queued; and reading.
    pub foreground_waits: u64,
    pub background_waits: u64,
    pub reading: u64,
    /// All ones or 0, as [`Channel::refresh`] finds that it may start such reads.
    pub takes_foreground: u64,
    pub takes_background: u64,
    /// Dies with a program or an erase under way; with one queued; and that have read a whole burst.
    pub writing: u64,
    pub write_waits: u64,
    pub spent: u64,
    /// During a write pass: the dies that have been given work, and for what.
    pub claimed: u64,
    pub batch: Operation,
    pub phase: Phase,
    /// GC keeps everything else off it.
    pub is_held: bool,
    /// GC has a step for it.
    pub wants_gc: bool,
    /// Its reads stand back for a write, after a burst or by a policy's choice.
    pub owes_write: bool,
    /// It is in [`Channel::awake`].
    pub is_awake: bool,
    pub first_die: u32,
    pub first_group: u32,
    pub way: u32,
    /// Its dies, among those of its chip.
    pub dies_in_chip: u64,
}

impl Target {
    /// Whether its dies are doing nothing.
    #[inline(always)]
    pub fn is_quiet(&self) -> bool {
        self.phase == Phase::Idle && self.reading == 0
    }

    /// Whether it can take a program or an erase.
    #[inline(always)]
    pub fn is_free(&self) -> bool {
        self.is_quiet() && !self.is_held
    }

    #[inline(always)]
    pub fn has_work(&self) -> bool {
        self.foreground_waits | self.background_waits | self.write_waits != 0
            || self.wants_gc
            || self.owes_write
    }

    /// Whether it has something other than a read to start.
    #[inline(always)]
    pub fn wants_write_pass(&self) -> bool {
        (self.wants_gc | (self.write_waits != 0) | self.owes_write) && self.is_quiet()
    }
}

#[derive(Clone, Default)]
pub struct Die {
    /// Read commands since a program or an erase last began or resumed.
    pub reads_in_row: u64,
    /// Its groups that are reading, and one more while it has a program or an erase.
    pub users: u32,
    pub busy_since_ns: u64,
    pub way: u32,
    pub target: u32,
    /// Itself, as a set of its target's dies.
    pub bit: u64,
    /// The transactions of the command that is being put together, or is under way.
    pub command: List,
    /// Sets of its planes: those in that command, and those with a write queued.
    pub planes: u64,
    pub write_waits: u64,
    /// When the cells began or resumed, and when they will be done.
    pub since_ns: u64,
    pub end_ns: u64,
    /// While it is suspended, the time that the cells still need.
    pub remaining_ns: u64,
    pub suspends_left: u32,
}

impl Die {
    /// Counts it as busy from the start of a command on so many planes, and counts those in the mix.
    #[inline(always)]
    pub fn occupy(
        &mut self,
        chips: &mut SmallTable<Chip>,
        start_ns: u64,
        operation: Operation,
        planes: u32,
        counters: &mut FlashCounters,
    ) {
        let chip = &mut chips[self.way];
        self.users += 1;
        if self.users == 1 {
            self.busy_since_ns = start_ns;
            chip.busy_dies += 1;
            if chip.busy_dies == 1 {
                (chip.lone_planes, chip.lone_operation) = (planes, operation);
            } else if let lone @ 1.. = std::mem::take(&mut chip.lone_planes) {
                // The command that began alone turns out to be interleaved.
                counters.count_mix(chip.lone_operation, lone, -i64::from(lone), false);
                counters.count_mix(chip.lone_operation, lone, lone.into(), true);
            }
        }
        counters.count_mix(operation, planes, planes.into(), chip.busy_dies > 1);
    }
}

/// The planes of a die that read together.
#[derive(Clone, Default)]
pub struct Group {
    pub foreground: ReadQueue,
    pub background: ReadQueue,
    /// The reads of the command under way, and how many of them have been reported.
    pub command: Vec<Read>,
    pub reported: u32,
    /// The time from the start of that command until it has sensed.
    pub sensing_ns: u64,
    /// Whether its reads are reported together, as no request waits for one of them.
    pub is_reported_whole: bool,
    /// Whether its data moves out by the plan of its retries.
    pub has_attempts: bool,
    pub die: u32,
    pub target: u32,
    /// Itself, as a set of its target's groups.
    pub bit: u64,
    /// The groups of its target that move their data out in one batch with it, itself included.
    pub batch: u64,
    pub first_plane: PlaneId,
}

#[derive(Clone, Copy, Default)]
pub struct Chip {
    /// The dies that can take a write. Only dynamic allocation keeps this.
    pub free: u64,
    /// The dies that have been given work in this write pass.
    pub claimed: u64,
    pub busy_dies: u32,
    /// The planes of a command that began alone, until another die joins it.
    pub lone_planes: u32,
    pub lone_operation: Operation,
}

/// Where a target's GC is, between the steps that it draws from the FTL.
#[derive(Clone, Default)]
pub struct Collection {
    /// Sets of its dies, by their urgency.
    pub urgent: u64,
    pub yielding: u64,
    /// The die whose victim is under way, counted in the target.
    pub die: Option<u32>,
    /// Whether a move, a copyback or an erase has begun and not ended.
    pub is_stepping: bool,
    /// The data of a move that has been read, and waits for its program.
    pub loaded: Option<Data>,
    pub drawn_ns: u64,
    pub cause: Cause,
    /// The moves that are left, the next one last, and where that goes.
    pub from: Pba,
    pub pages: Vec<u16>,
    pub to: Ppa,
}

/// Groups that have sensed, or will have, and then move their data out together.
#[derive(Clone, Copy, Default)]
pub struct Batch {
    /// The first group, and the set of the others by their distance from it.
    pub first: u32,
    pub others: u64,
    /// The time from the start of its data until the first read is reported.
    pub first_out_ns: u64,
}

#[derive(Clone, Copy)]
pub enum CellEvent {
    /// A die's program, erase or copyback has ended.
    Done { die: u32 },
    /// A suspended target is ready for reads.
    Stopped { target: u32 },
    /// The data of a queued program has reached its die.
    Transferred { id: u32 },
    /// A read that starts this rebuild from parity, or is part of it, has crossed the channel.
    RebuildRead { id: u32 },
}

impl Default for CellEvent {
    fn default() -> CellEvent {
        CellEvent::Done { die: 0 }
    }
}

#[derive(Clone, Default)]
pub struct Channel {
    /// The end of the last transfer that has been accounted for. Later ones follow from
    /// `sensed` and `loading`.
    pub(super) free_ns: u64,
    pub(super) sensed: Timers<Batch>,
    /// Dies whose one-shot program is crossing, each with the pages that have yet to start.
    pub(super) loading: VecDeque<(u32, u32)>,
    /// When so many reads of a group will have crossed.
    pub(super) outgoing: Timers<(u32, u32)>,
    pub(super) cell_events: Timers<CellEvent>,

    /// The targets that may have something to start, and whether that is a read or urgent GC.
    pub(super) awake: Vec<u32>,
    pub(super) wants_read: bool,
    /// Suspended targets whose reads have ended at this instant.
    pub(super) resuming: Vec<u32>,
    /// The targets that want GC.
    pub(super) collecting: u32,
    /// The chips with a free die, which are kept only if `tracks_free`.
    pub free_chips: u64,
    pub(super) tracks_free: bool,
    /// During a write pass: chips in the order of their first claim.
    pub(super) claimed_chips: Vec<u32>,
    pub(super) has_claimed_load: bool,

    pub(super) targets: SmallTable<Target>,
    pub(super) groups: SmallTable<Group>,
    pub(super) dies: SmallTable<Die>,
    pub(super) chips: SmallTable<Chip>,
    pub(super) collections: SmallTable<Collection>,
    /// By plane, the writes that can go nowhere else.
    pub(super) writes: SmallTable<List>,
    pub(super) is_tied: bool,
    pub(super) first_die: DieId,
    pub(super) busy_ns: u64,
    pub(super) dies_busy_ns: u128,
}

impl Channel {
    pub fn new(number: u32, context: &Context, tracks_free: bool) -> Channel {
        let Context { geometry, commands, .. } = context;
        let (tied, groups) = (tied_dies(geometry, commands), commands.read_groups);
        let dies = geometry.chips_per_channel * geometry.dies_per_chip;
        let first_die = DieId(number * dies);
        let target = |number: u32| Target {
            takes_foreground: u64::MAX,
            takes_background: u64::MAX,
            first_die: number * tied,
            first_group: number * tied * groups,
            way: number * tied / geometry.dies_per_chip,
            dies_in_chip: low_bits(tied) << (number * tied % geometry.dies_per_chip),
            ..Target::default()
        };
        let group = |number: u32| Group {
            foreground: ReadQueue::new(commands.multiplane_same_block),
            background: ReadQueue::new(commands.multiplane_same_block),
            die: number / groups,
            target: number / groups / tied,
            bit: 1 << (number % (groups * tied)),
            batch: (0..tied).map(|die| 1 << (die * groups + number % groups)).sum(),
            first_plane: geometry.first_plane(first_die)
                + number * (geometry.planes_per_die / groups),
            ..Group::default()
        };
        let die = |number: u32| Die {
            way: number / geometry.dies_per_chip,
            target: number / tied,
            bit: 1 << (number % tied),
            ..Die::default()
        };
        let chip = Chip { free: low_bits(geometry.dies_per_chip), ..Chip::default() };
        Channel {
            free_chips: low_bits(geometry.chips_per_channel),
            tracks_free,
            targets: (0..dies / tied).map(target).collect(),
            groups: (0..dies * groups).map(group).collect(),
            dies: (0..dies).map(die).collect(),
            chips: (0..geometry.chips_per_channel).map(|_| chip).collect(),
            collections: SmallTable::with_length(dies / tied),
            writes: SmallTable::with_length(dies * geometry.planes_per_die),
            is_tied: tied > 1,
            first_die,
            ..Channel::default()
        }
    }

    /// Works out again what a target can take. This is the whole priority among kinds of work.
    #[inline(always)]
    pub(super) fn refresh(&mut self, number: u32) {
        let target = &mut self.targets[number];
        let takes_any = target.phase == Phase::Idle && !target.is_held && !target.owes_write;
        let is_paused = target.phase == Phase::Stopped && target.spent == 0;
        target.takes_background = u64::from(takes_any).wrapping_neg();
        target.takes_foreground = u64::from(takes_any | is_paused).wrapping_neg();
        let has_work = target.has_work();
        self.note_free(number);
        if has_work {
            self.wake_if_able(number);
        }
    }

    #[inline(always)]
    pub(super) fn note_free(&mut self, number: u32) {
        if self.tracks_free {
            let target = &self.targets[number];
            let free = &mut self.chips[target.way].free;
            *free = *free & !target.dies_in_chip
                | if target.is_free() { target.dies_in_chip } else { 0 };
            set_bit(&mut self.free_chips, target.way as u8, *free != 0);
        }
    }

    /// Lists a target for the next dispatch, if it has something to start. Returns whether it has.
    #[inline(always)]
    pub(super) fn wake_if_able(&mut self, number: u32) -> bool {
        let can_read = self.readable_groups(number) != 0;
        let target = &mut self.targets[number];
        let is_able = can_read || target.wants_write_pass();
        if is_able {
            self.wants_read |= can_read | target.is_held;
            if !std::mem::replace(&mut target.is_awake, true) {
                self.awake.push(number);
            }
        }
        is_able
    }

    #[inline(always)]
    pub(super) fn vacate(&mut self, die: u32, now_ns: u64) {
        let die = &mut self.dies[die];
        die.users -= 1;
        if die.users == 0 {
            self.dies_busy_ns += u128::from(now_ns - die.busy_since_ns);
            self.chips[die.way].busy_dies -= 1;
        }
    }

    /// The busy time of the channel, and the sum of its dies', from the start until now.
    pub fn busy_ns(&mut self, context: &mut Context) -> (u128, u128) {
        self.catch_up(context);
        let busy = self.dies.iter().filter(|die| die.users > 0);
        let open_ns = busy.map(|die| u128::from(context.now_ns.saturating_sub(die.busy_since_ns)));
        let ahead_ns = self.free_ns.saturating_sub(context.now_ns);
        ((self.busy_ns - ahead_ns).into(), self.dies_busy_ns + open_ns.sum::<u128>())
    }

    /// For when the counters start again: a command of the last period must not be recounted.
    pub fn forget_lone_commands(&mut self) {
        self.chips.iter_mut().for_each(|chip| chip.lone_planes = 0);
    }

    /// Visits the plane of each read that waits, and of each transaction under way.
    pub fn for_each_operation(&self, context: &Context, mut visit: impl FnMut(PlaneId)) {
        for group in self.groups.iter() {
            for queue in [&group.foreground, &group.background] {
                queue.counters().for_each(|counter| visit(queue.get(counter).at.plane));
            }
            group.command[group.reported as usize..].iter().for_each(|read| visit(read.at.plane));
        }
        for die in self.dies.iter() {
            context
                .queued
                .members(die.command)
                .for_each(|id| visit(context.queued[id].transaction.at.plane));
        }
    }

    pub fn is_at_rest(&self) -> bool {
        let is_idle = |target: &Target| {
            target.is_free()
                && target.foreground_waits | target.background_waits | target.write_waits == 0
        };
        self.targets.iter().all(is_idle) && self.chips.iter().all(|chip| chip.busy_dies == 0)
    }

    /// The dies of a target that are in a set, counted in the channel.
    #[inline(always)]
    pub(super) fn dies_of(&self, target: u32, set: u64) -> impl Iterator<Item = u32> + use<> {
        let first = self.targets[target].first_die;
        ones(set).map(move |die| first + die)
    }
}
