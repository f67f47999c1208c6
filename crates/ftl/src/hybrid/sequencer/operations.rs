//! What the sequencer holds, and the life of its reads, programs and erases.

use std::collections::VecDeque;

use flashlane_base::{Lpn, Ppa, reached};
use flashlane_flash::{Data, Flash, HostRead, Transaction, Wait};
use flashlane_nand::Use;
use rustc_hash::FxHashMap;

use super::records::{
    Action, Cleanup, HOST_READ, MergeJob, OPERATION, Operation, Owner, SOURCE_READ,
};
use super::ring::{NUMBER_MASK, Ring};
use super::turns::Turns;
use crate::hybrid::sizes::LogOptions;
use crate::spec::DriveSpec;

/// New writes wait while this many operations are planned, or four blocks for each concurrent merge
/// if that is more. It bounds memory: a single write may call for thousands.
const BACKLOG: usize = 1 << 16;

#[derive(Clone)]
pub struct Sequencer {
    pub(super) operations: Ring<Operation>,
    pub(super) jobs: Ring<MergeJob>,
    pub(super) cleanups: Ring<Cleanup>,
    /// The turns of physical blocks. Operations and host reads hold one, and an erase starts the next.
    pub(super) physical: Turns,
    /// The turns of logical blocks. Writes hold one, and a job starts the next.
    pub(super) logical: Turns,
    /// The newest write of each page that has one outstanding.
    pub(super) writing: FxHashMap<Lpn, u32>,
    /// The cleanups of a plan that are not closed yet, innermost last.
    pub(super) open_cleanups: Vec<u32>,
    /// Jobs that need a place among the running merges, and the places left.
    pub(super) queued: VecDeque<u32>,
    pub(super) places: u32,
    /// Jobs that can go on to their next stage.
    pub(super) due: VecDeque<u32>,
    pub(super) backlog: usize,
    pub(super) planes: u32,
    pub(super) pages_per_block: u32,
    pub(super) copyback: bool,
}

impl Sequencer {
    /// The memory for each planned operation, with the slack of the ring that holds it.
    pub const OPERATION_BYTES: u64 = 2 * size_of::<Operation>() as u64;

    pub fn new(spec: &DriveSpec<'_>) -> Sequencer {
        let (geometry, places) = (&spec.geometry, LogOptions::of(spec).concurrent_merges);
        Sequencer {
            operations: Ring::default(),
            jobs: Ring::default(),
            cleanups: Ring::default(),
            physical: Turns::default(),
            logical: Turns::default(),
            writing: FxHashMap::default(),
            open_cleanups: Vec::new(),
            queued: VecDeque::new(),
            places,
            due: VecDeque::new(),
            backlog: BACKLOG.max(4 * places as usize * geometry.pages_per_block as usize),
            planes: geometry.planes(),
            pages_per_block: geometry.pages_per_block,
            copyback: spec.commands.copyback != Use::Off,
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

    /// Whether a merge or a set's GC has been planned and has not ended.
    pub fn has_cleanups(&self) -> bool {
        !self.cleanups.is_empty()
    }

    #[inline]
    pub(super) fn block_number(&self, at: Ppa) -> u32 {
        at.block * self.planes + at.plane.0
    }

    /// Reads a page of a logical block; if its copy to `at` has not ended, from where it still is.
    pub fn read(&mut self, block: u32, mut at: Ppa, read: HostRead, flash: &mut Flash) {
        let (mut newer, mut old_turn) = (self.logical.current(block).and_then(|it| it.last), None);
        while let Some(job) = newer.and_then(|number| self.jobs.get(number)) {
            let mut operations = job.programs().filter_map(|number| self.operations.get(number));
            if let Some(Operation { action: Action::Copy { from, source, .. }, .. }) =
                operations.find(|operation| operation.to == at)
            {
                reached("a read goes to a page whose copy has not ended");
                (at, old_turn) = (*from, Some(*source));
            }
            newer = job.previous;
        }
        let turn = match old_turn {
            Some(turn) => self.physical.hold_again(turn),
            None => self.physical.hold(self.block_number(at)),
        };
        flash.submit(Transaction::host_read(at, read).reporting(HOST_READ | turn));
    }

    #[inline]
    pub fn transaction_ended(&mut self, ftl_tag: u32, data: Data, flash: &mut Flash) {
        let number = ftl_tag & NUMBER_MASK;
        if ftl_tag & HOST_READ != 0 {
            return self.release_block(number, flash);
        }
        let operation = &mut self.operations[number];
        let Operation { action, owner, turn, .. } = *operation;
        if ftl_tag & SOURCE_READ != 0 {
            operation.data = data;
        } else {
            operation.action = Action::Ended;
            self.operations.drop_front_while(|it| matches!(it.action, Action::Ended));
            self.release_block(turn, flash);
            match action {
                Action::Copy { source, .. } => self.release_block(source, flash),
                Action::Write { later: Some(later), .. } => self.unblock(later, flash),
                Action::Write { lpn, .. } => _ = self.writing.remove(&lpn),
                Action::Erase | Action::Ended => {}
            }
        }
        match owner {
            Owner::Job(job) => self.unblock_job(job),
            Owner::Turn(turn) => self.release_logical_block(turn),
        }
    }

    #[inline]
    pub(super) fn release_block(&mut self, turn: u32, flash: &mut Flash) {
        if let Some(erase) = self.physical.release(turn) {
            self.unblock(erase, flash);
        }
    }

    #[inline]
    pub(super) fn release_logical_block(&mut self, turn: u32) {
        if let Some(job) = self.logical.release(turn) {
            self.unblock_job(job);
        }
    }

    /// Ends one of an operation's waits. After the last it is submitted, as may be those behind it.
    #[inline]
    pub(super) fn unblock(&mut self, mut number: u32, flash: &mut Flash) {
        loop {
            let operation = &mut self.operations[number];
            operation.waits -= 1;
            let Operation { action, to, data, cause, turn, next, waits: 0, .. } = *operation else {
                return;
            };
            let transaction = match action {
                Action::Write { tag, tenant, since_ns, .. } => {
                    // With no cleanup under way, it can only have waited for other writes.
                    let wait =
                        if self.cleanups.is_empty() { Wait::Contention } else { Wait::Background };
                    flash.waited(tag, since_ns, wait);
                    Transaction::program(to, data, cause).serving(tenant).completing(tag)
                }
                Action::Copy { from, copyback: true, .. } => Transaction::copyback(from, to, cause),
                Action::Copy { .. } => Transaction::program(to, data, cause),
                Action::Erase => Transaction::erase(to.pba(), cause),
                Action::Ended => unreachable!("an operation ends after it is submitted"),
            };
            flash.submit(transaction.reporting(OPERATION | number));
            match next {
                Some(next) => number = next,
                None => return self.physical[turn].last = None,
            }
        }
    }
}
