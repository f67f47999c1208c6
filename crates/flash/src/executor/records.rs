//! What the executor knows of each operation, die, chip and channel. A `u64` here is a set of
//! the dies of one chip, the chips of one channel or the planes of one die.

use std::collections::VecDeque;

use flashlane_base::DieId;
use flashlane_base::store::List;
use flashlane_nand::{Location, Operation, Span};

use crate::work::{Cause, Work};

#[derive(Clone, Copy, Default)]
pub struct Op {
    pub work: Work,
    /// Its place among all submissions.
    pub order: u64,
    pub queued_ns: u64,
    /// Drawn from late-bound GC, not submitted.
    pub is_gc_step: bool,
    /// A read that queued behind another is in the row index, and knows the one before it in its queue.
    pub is_indexed: bool,
    pub before: u32,
    pub next_in_row: u32,
}

/// Where reads overlap, each read group of a die has one of these too, for its own reads.
#[derive(Clone, Copy, Default)]
pub struct Die {
    pub location: Location,
    pub reads: List,
    /// The operations of the command that is being put together, or is running.
    pub command: List,
    pub claimed_planes: u64,
    pub sensed_ns: u64,
    /// For the record of a read group, which of its die's it is.
    pub group: Option<u32>,
    /// Groups with reads queued, and groups with a read running.
    pub waiting_groups: u64,
    pub reading_groups: u64,
    /// The reads queued in its groups that are not background work.
    pub foreground_reads: u32,
    /// Read commands since a program or an erase last began or resumed.
    pub reads_in_row: u32,
    /// Its operation resumed because a burst was spent, and has no minimum run to protect it.
    pub runs_to_end: bool,
    /// When it is ready for reads after a stop; and the last wake-up that was posted for a stop.
    pub ready_ns: u64,
    pub wake_ns: u64,
    /// The pages of a one-shot program that have yet to cross the channel.
    pub pages_to_load: u32,
}

#[derive(Clone, Copy, Default)]
pub struct Chip {
    pub all: u64,
    pub busy: u64,
    pub reading: u64,
    /// Among the busy dies: those with a group reading, and those whose operation is stopped.
    pub sensing: u64,
    pub suspended: u64,
    /// Dies whose reads stand back for a write, because their burst is spent.
    pub holding_reads: u64,
    /// Dies that want to collect: holding off the host, or giving way to it.
    pub urgent: u64,
    pub yielding: u64,
    /// Dies in the middle of a move, and those among them whose page is read and waits for its program.
    pub stepping: u64,
    pub loaded: u64,
    /// The die whose victim is under way.
    pub collecting: u64,
    /// Derived: dies that can take queued work, and dies that can take a step of collection.
    pub free: u64,
    pub steppable: u64,
    /// During a pass: dies with work, dies that can take no more, and the batch's operation.
    pub claimed: u64,
    pub closed: u64,
    pub batch: Operation,
}

impl Chip {
    pub fn new(all: u64) -> Chip {
        Chip { all, free: all, ..Chip::default() }
    }
}

/// Dies of one chip that move their data out together.
#[derive(Clone, Copy)]
pub struct Sensing {
    pub done_ns: u64,
    pub first_die: DieId,
    pub dies: u64,
}

#[derive(Clone, Default)]
pub struct Channel {
    /// Chips that can take queued work, that have reads queued, and that can go on collecting.
    pub free_chips: u64,
    pub read_chips: u64,
    pub step_chips: u64,
    /// During a pass: chips that can take no more.
    pub closed_chips: u64,
    /// Chips with a suspended die, and with a die that holds its reads back.
    pub suspended_chips: u64,
    pub holding_chips: u64,
    /// The dies, all of the chip that starts at this one, that are loading a one-shot program.
    pub loading_dies: u64,
    pub first_loading_die: DieId,
    /// Not 0 if a load, or a read that overlaps other work, may be waiting for the channel.
    pub overlap_demand: u64,
    /// In order of finishing, and when the first of them does.
    pub sensing: VecDeque<Sensing>,
    pub sensed_ns: u64,
    /// The earliest event that is sure to bring the executor back here; stale once it has passed.
    pub wake_ns: u64,
}

/// Waits of the host's pages, and programs by cause.
#[derive(Debug, Clone, Copy, Default)]
pub struct ExecutorCounters {
    pub reads: u64,
    pub read_wait_ns: u128,
    pub program_wait_ns: u128,
    pub programs: [u64; Cause::COUNT],
}

impl ExecutorCounters {
    #[inline(always)]
    pub(super) fn count_start(
        &mut self,
        op: &Op,
        operation: Operation,
        span: Span,
        pages_per_wordline: u32,
    ) {
        let is_host = op.work.cause == Cause::Host;
        let wait_ns = u128::from(if is_host { span.start_ns - op.queued_ns } else { 0 });
        match operation {
            Operation::Read => {
                self.reads += u64::from(is_host);
                self.read_wait_ns += wait_ns;
            }
            Operation::Program | Operation::Copyback => {
                self.programs[op.work.cause as usize] += 1;
                self.program_wait_ns += wait_ns;
            }
            Operation::OneShot => {
                self.programs[op.work.cause as usize] += u64::from(pages_per_wordline);
                self.program_wait_ns += wait_ns * u128::from(pages_per_wordline);
            }
            Operation::Erase => {}
        }
    }
}
