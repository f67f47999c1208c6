//! Which blocks are due to be moved: for their reads (read reclaim), or for their age (refresh).

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use flashlane_base::{NEVER, Pba, PlaneId};

use crate::bit_errors::BitErrors;
use crate::error_law::MediaSettings;

/// After a refusal the next offer waits this long at first, and then twice as long, up to the most.
const LEAST_PAUSE_NS: u64 = 100_000;
const MOST_PAUSE_NS: u64 = 1_000_000_000;

/// An FTL's answer when it is offered a block to move.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reclaim {
    /// The block will be moved, is being moved already, or holds nothing.
    Settled,
    /// The block is still being filled.
    Open,
    /// The FTL has other blocks to move first.
    Busy,
}

#[derive(Clone)]
pub(crate) struct DueBlocks {
    disturbed: VecDeque<Pba>,
    /// When to look at a block's age, with its plane and number. A block is here at most once.
    refreshes: BinaryHeap<Reverse<(u64, u32, u32)>>,
    /// When the initial data falls due, and how many blocks have been looked at since.
    initial_due_ns: u64,
    scanned: u64,
    paused_until_ns: u64,
    pause_ns: u64,
}

impl DueBlocks {
    pub fn new(settings: &MediaSettings) -> DueBlocks {
        let initial_due_ns =
            settings.refresh_after_ns.map_or(NEVER, |it| it.saturating_sub(settings.data_age_ns));
        DueBlocks {
            disturbed: VecDeque::new(),
            refreshes: BinaryHeap::new(),
            initial_due_ns,
            scanned: 0,
            paused_until_ns: 0,
            pause_ns: LEAST_PAUSE_NS,
        }
    }

    #[cold]
    pub fn note_disturbed(&mut self, block: Pba) {
        self.disturbed.push_back(block);
    }

    fn refresh_at(&mut self, time_ns: u64, Pba { plane, block }: Pba) {
        self.refreshes.push(Reverse((time_ns, plane.0, block)));
    }
}

impl BitErrors {
    pub fn reclaims(&self) -> bool {
        self.settings.reclaims()
    }

    pub(crate) fn schedule_refresh(&mut self, block: Pba) {
        let history = &mut self.blocks[self.geometry.block_index(block)];
        if let Some(after_ns) = self.settings.refresh_after_ns
            && !std::mem::replace(&mut history.is_scheduled, true)
        {
            self.due.refresh_at(history.written_ns + after_ns, block);
        }
    }

    /// When [`BitErrors::offer_due`] should next be called. The time may be past.
    #[inline]
    pub fn next_due_ns(&self) -> u64 {
        let due = &self.due;
        let refresh_ns = due.refreshes.peek().map_or(NEVER, |it| it.0.0).min(due.initial_due_ns);
        due.paused_until_ns.max(if due.disturbed.is_empty() { refresh_ns } else { 0 })
    }

    /// Offers the blocks that are due, until the FTL is busy. Disturbed blocks go first.
    pub fn offer_due(&mut self, now_ns: u64, mut offer: impl FnMut(Pba) -> Reclaim) {
        let mut has_settled = false;
        let offer = &mut |block| {
            let answer = offer(block);
            has_settled |= answer == Reclaim::Settled;
            answer
        };
        let is_through = self.offer_disturbed(offer)
            && self.offer_initial(now_ns, offer)
            && self.offer_old(now_ns, offer);
        let due = &mut self.due;
        due.pause_ns =
            if has_settled { LEAST_PAUSE_NS } else { (2 * due.pause_ns).min(MOST_PAUSE_NS) };
        due.paused_until_ns = if is_through { 0 } else { now_ns + due.pause_ns };
    }

    /// This and the next two return whether the FTL could take more.
    fn offer_disturbed(&mut self, offer: &mut dyn FnMut(Pba) -> Reclaim) -> bool {
        while let Some(&block) = self.due.disturbed.front() {
            let history = &mut self.blocks[self.geometry.block_index(block)];
            // An erase since has cleared the mark.
            match if history.is_disturbed { offer(block) } else { Reclaim::Settled } {
                Reclaim::Busy => return false,
                Reclaim::Open => history.is_disturbed = false,
                Reclaim::Settled => {}
            }
            self.due.disturbed.pop_front();
        }
        true
    }

    /// Goes through the blocks row by row, so that all dies have work.
    fn offer_initial(&mut self, now_ns: u64, offer: &mut dyn FnMut(Pba) -> Reclaim) -> bool {
        let planes = u64::from(self.geometry.planes());
        while self.due.initial_due_ns <= now_ns {
            let (row, plane) = (self.due.scanned / planes, self.due.scanned % planes);
            let block = Pba { plane: PlaneId(plane as u32), block: row as u32 };
            let has_initial_data = self.blocks[self.geometry.block_index(block)].first_new != 1;
            // An open block has its turn once the run has written to it.
            if has_initial_data && offer(block) == Reclaim::Busy {
                return false;
            }
            self.due.scanned += 1;
            if self.due.scanned == self.geometry.blocks() {
                self.due.initial_due_ns = NEVER;
            }
        }
        true
    }

    fn offer_old(&mut self, now_ns: u64, offer: &mut dyn FnMut(Pba) -> Reclaim) -> bool {
        while let Some(&Reverse((time_ns, plane, block))) = self.due.refreshes.peek()
            && let Some(after_ns) = self.settings.refresh_after_ns.filter(|_| time_ns <= now_ns)
        {
            let block = Pba { plane: PlaneId(plane), block };
            let history = &mut self.blocks[self.geometry.block_index(block)];
            let due_ns = history.written_ns + after_ns;
            let again_ns = match (due_ns <= now_ns).then(|| offer(block)) {
                None => Some(due_ns),
                Some(Reclaim::Busy) => return false,
                Some(Reclaim::Open) => Some(now_ns + (now_ns - due_ns).max(after_ns)),
                Some(Reclaim::Settled) => None,
            };
            history.is_scheduled = again_ns.is_some();
            self.due.refreshes.pop();
            again_ns.inspect(|&time_ns| self.due.refresh_at(time_ns, block));
        }
        true
    }
}
