//! Runs plans as flash commands, each as soon as all that it depends on has ended.
//!
//! - A job starts after the earlier writes and jobs of its logical block. It reads all its pages,
//!   then programs them, then erases.
//! - A merge's jobs also need one of `ftl.concurrent_merges` places, which go in order of planning.
//! - A block's programs are submitted in order, after its erase. The erase waits for the block's
//!   programs, its reads, and the copies out of it.
//! - A write to a log waits for the merge that made room for that log, and any write for the
//!   earlier ones of its page.
//!
//! Everything waits only for what was planned before it, so nothing can deadlock.

mod accept;
mod jobs;
mod ring;
mod turns;

use std::collections::VecDeque;

use flashlane_nand::{Page, Use};
use jobs::{Chore, Job};
use ring::{NUMBER_BITS, NUMBER_MASK, Ring};
use rustc_hash::FxHashMap;
use turns::Turns;

use crate::device::Device;
use crate::scheduler::Port;
use crate::work::{Cause, Data, Lpa, Ticket, Work};

/// New writes wait while this many operations are planned, or four blocks for each concurrent merge
/// if that is more. It bounds memory: a single write may call for thousands.
const BACKLOG: usize = 1 << 16;

/// A token is one of these tags over a number: of an operation, or of a turn for a host's read.
const OPERATION: u32 = 0;
const SOURCE_READ: u32 = 1 << NUMBER_BITS;
const HOST_READ: u32 = 2 << NUMBER_BITS;

#[derive(Clone, Copy)]
enum Action {
    /// `later` is the page's next write, which waits for this one.
    Write {
        lpa: Lpa,
        ticket: Ticket,
        since_ns: u64,
        later: Option<u32>,
    },
    /// `source` is the turn that keeps `from` unerased.
    Copy {
        from: Page,
        source: u32,
        copyback: bool,
    },
    Erase,
    Ended,
}

#[derive(Clone, Copy)]
enum Owner {
    Job(u32),
    /// A write outside any job holds this turn of its logical block.
    Turn(u32),
}

/// A program or an erase.
struct Operation {
    action: Action,
    to: Page,
    data: Data,
    cause: Cause,
    owner: Owner,
    /// The turn of its physical block.
    turn: u32,
    waits: u8,
    /// The block's next program, if that waits for this to be submitted.
    next: Option<u32>,
}

pub struct Sequencer {
    operations: Ring<Operation>,
    jobs: Ring<Job>,
    chores: Ring<Chore>,
    /// Held by operations and host reads; an erase starts the next.
    physical: Turns,
    /// Held by writes; a job starts the next.
    logical: Turns,
    /// The newest write of each page that has one outstanding.
    writing: FxHashMap<Lpa, u32>,
    /// The chores of a plan that are not closed yet, innermost last.
    open_chores: Vec<u32>,
    /// Jobs that need a place among the running merges, and the places left.
    queued: VecDeque<u32>,
    places: u32,
    /// Jobs that can go on to their next stage.
    due: VecDeque<u32>,
    backlog: usize,
    planes: u32,
    pages_per_block: u32,
    copyback: bool,
}

impl Sequencer {
    /// For each operation that is planned, counting the slack of the ring that holds it.
    pub const OPERATION_BYTES: u64 = 2 * size_of::<Operation>() as u64;

    pub fn new(device: &Device) -> Sequencer {
        let (geometry, places) = (&device.geometry, device.ftl.concurrent_merges);
        Sequencer {
            operations: Ring::default(),
            jobs: Ring::default(),
            chores: Ring::default(),
            physical: Turns::default(),
            logical: Turns::default(),
            writing: FxHashMap::default(),
            open_chores: Vec::new(),
            queued: VecDeque::new(),
            places,
            due: VecDeque::new(),
            backlog: BACKLOG.max(4 * places as usize * geometry.pages_per_block as usize),
            planes: geometry.planes(),
            pages_per_block: geometry.pages_per_block,
            copyback: device.commands.copyback != Use::Off,
        }
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.operations.len() >= self.backlog
    }

    /// Whether every program and erase has ended.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.operations.is_empty()
    }

    #[inline]
    fn block_number(&self, at: Page) -> u32 {
        at.block * self.planes + at.plane
    }

    /// Reads a page of a logical block; if its copy to `at` has not ended, from where it still is.
    pub fn read(&mut self, block: u32, mut at: Page, ticket: Ticket, port: &mut Port<'_>) {
        let (mut newer, mut old_turn) = (self.logical.current(block).and_then(|it| it.last), None);
        while let Some(job) = newer.and_then(|number| self.jobs.get(number)) {
            let mut operations = job.programs().filter_map(|number| self.operations.get(number));
            if let Some(Operation { action: Action::Copy { from, source, .. }, .. }) =
                operations.find(|operation| operation.to == at)
            {
                (at, old_turn) = (*from, Some(*source));
            }
            newer = job.previous;
        }
        let turn = match old_turn {
            Some(turn) => self.physical.hold_again(turn),
            None => self.physical.hold(self.block_number(at)),
        };
        port.submit(Work::read(at, Cause::Host).answering(ticket).reporting(HOST_READ | turn));
    }

    #[inline]
    pub fn work_ended(&mut self, token: u32, data: Data, port: &mut Port<'_>) {
        let number = token & NUMBER_MASK;
        if token & HOST_READ != 0 {
            return self.release_block(number, port);
        }
        let operation = &mut self.operations[number];
        let Operation { action, owner, turn, .. } = *operation;
        if token & SOURCE_READ != 0 {
            operation.data = data;
        } else {
            operation.action = Action::Ended;
            self.operations.drop_front_while(|it| matches!(it.action, Action::Ended));
            self.release_block(turn, port);
            match action {
                Action::Copy { source, .. } => self.release_block(source, port),
                Action::Write { later: Some(later), .. } => self.unblock(later, port),
                Action::Write { lpa, .. } => _ = self.writing.remove(&lpa),
                Action::Erase | Action::Ended => {}
            }
        }
        match owner {
            Owner::Job(job) => self.unblock_job(job),
            Owner::Turn(turn) => self.release_logical_block(turn),
        }
    }

    #[inline]
    fn release_block(&mut self, turn: u32, port: &mut Port<'_>) {
        if let Some(erase) = self.physical.release(turn) {
            self.unblock(erase, port);
        }
    }

    #[inline]
    fn release_logical_block(&mut self, turn: u32) {
        if let Some(job) = self.logical.release(turn) {
            self.unblock_job(job);
        }
    }

    /// Ends one of an operation's waits. After the last it is submitted, as may be those behind it.
    #[inline]
    fn unblock(&mut self, mut number: u32, port: &mut Port<'_>) {
        loop {
            let operation = &mut self.operations[number];
            operation.waits -= 1;
            let Operation { action, to, data, cause, turn, next, waits: 0, .. } = *operation else {
                return;
            };
            let work = match action {
                Action::Write { ticket, since_ns, .. } => {
                    // With no chore under way, it can only have waited for other writes.
                    if port.now_ns() > since_ns && !self.chores.is_empty() {
                        port.blame_upkeep(ticket, port.now_ns() - since_ns);
                    }
                    Work::program(to, data, cause).answering(ticket)
                }
                Action::Copy { from, copyback: true, .. } => Work::copyback(from, to, cause),
                Action::Copy { .. } => Work::program(to, data, cause),
                Action::Erase => Work::erase(to, cause),
                Action::Ended => unreachable!("an operation ends after it is submitted"),
            };
            port.submit(work.reporting(OPERATION | number));
            match next {
                Some(next) => number = next,
                None => return self.physical[turn].last = None,
            }
        }
    }
}
