//! Flush commands and FUA writes, which are *syncs* here: "flush" is what a buffer does to make room.
//!
//! A sync on a drive without power-loss protection has two stages. First the FTL must take over the
//! pages that it covers, and then the FTL must have them on flash.

use std::collections::VecDeque;

use flashlane_base::Lpn;
use flashlane_flash::{Ended, Tag};
use flashlane_workload::Op;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::lines::Extent;
use super::state::{Backend, Cache};
use crate::command::{Command, Waiter};

/// The pages that went to the FTL between two flush commands, and the later of those.
#[derive(Clone, Copy)]
struct Epoch {
    pages_left: u64,
    flush: u32,
}

#[derive(Clone, Copy)]
struct Sync {
    since_ns: u64,
    parts_left: u32,
    is_with_ftl: bool,
}

#[derive(Clone, Default)]
pub struct Syncs {
    /// Whether data that is not yet on flash would be lost with the power.
    pub is_volatile: bool,
    flush_latency_ns: u64,
    /// The epochs that a flush has closed, oldest first.
    closed: VecDeque<Epoch>,
    /// The number of the open epoch, and its pages that the FTL has not taken over.
    open: u32,
    open_pages: u64,
    /// The epoch of each page that was acknowledged at its transfer. A buffered page has it in its tag.
    transferred: FxHashMap<Tag, u32>,
    /// The FUA writes of each page, with how many copies of it have to leave the cache before theirs has.
    fua_pages: FxHashMap<Lpn, SmallVec<[(u32, u32); 1]>>,
    /// By command.
    waiting: FxHashMap<u32, Sync>,
}

impl Syncs {
    pub fn new(is_protected: bool, flush_latency_ns: u64) -> Syncs {
        Syncs { is_volatile: !is_protected, flush_latency_ns, ..Syncs::default() }
    }

    /// Counts pages that the host has heard of, and that are on their way to flash. Returns their epoch.
    #[inline(always)]
    pub(super) fn hand_over(&mut self, pages: u32) -> u32 {
        self.open_pages += if self.is_volatile { pages.into() } else { 0 };
        self.open
    }

    #[inline(never)]
    pub(super) fn note_transfer(&mut self, tag: Tag) {
        let epoch = self.hand_over(1);
        self.transferred.insert(tag, epoch);
    }

    /// Returns whether any page is left for the flush to wait for.
    fn close_epoch(&mut self, flush: u32) -> bool {
        let must_wait = self.open_pages > 0 || !self.closed.is_empty();
        if must_wait {
            self.closed
                .push_back(Epoch { pages_left: std::mem::take(&mut self.open_pages), flush });
            self.open = (self.open + 1) % Waiter::EPOCHS;
        }
        must_wait
    }

    fn pages_left_in(&mut self, epoch: u32) -> &mut u64 {
        match self.open.wrapping_sub(epoch) % Waiter::EPOCHS {
            0 => &mut self.open_pages,
            age => {
                let index = self.closed.len() - age as usize;
                &mut self.closed[index].pages_left
            }
        }
    }
}

impl Cache {
    /// All else that a sync does has ended, or one of the programs that it waits for has.
    #[inline(never)]
    pub(crate) fn advance_sync(&mut self, id: u32, below: &mut Backend) {
        let now_ns = below.flash.now_ns();
        if !self.syncs.is_volatile {
            return self.complete_sync(id, now_ns, below);
        } else if !self.syncs.waiting.contains_key(&id) {
            let parts = match below.commands.records[id].op {
                Op::Flush => self.await_all(id, below),
                _ => self.await_own_pages(id, below),
            };
            let sync = Sync { since_ns: now_ns, parts_left: parts + 1, is_with_ftl: false };
            self.syncs.waiting.insert(id, sync);
        }
        self.end_sync_part(id, below);
    }

    fn await_all(&mut self, id: u32, below: &mut Backend) -> u32 {
        self.flush_all_dirty(below);
        self.syncs.close_epoch(id).into()
    }

    /// A page that goes past the buffer has been programmed already.
    fn await_own_pages(&mut self, id: u32, below: &mut Backend) -> u32 {
        let Some(buffer) = &self.buffer else { return 0 };
        let lpns = self.addresses.lpns(below.commands.records[id].run);
        let mut held: Vec<_> =
            lpns.filter(|&lpn| !buffer.is_bypassed(lpn) && self.holds(lpn)).collect();
        self.flush_dirty_among(&held, below);
        held.retain(|&lpn| {
            let copies = self.lines.copies_of(lpn) - u32::from(self.awaits_write_back_slot(lpn));
            if copies > 0 {
                self.syncs.fua_pages.entry(lpn).or_default().push((id, copies));
            }
            copies > 0
        });
        held.len() as u32
    }

    /// The FTL has taken over, or programmed, pages that the buffer flushed.
    #[inline(never)]
    pub(super) fn note_flushed(
        &mut self,
        extent: Extent,
        epoch: u32,
        ended: Ended,
        below: &mut Backend,
    ) {
        self.leave_epoch(epoch, ended, below);
        for lpn in extent.lpns() {
            if self.syncs.fua_pages.is_empty() {
                return;
            }
            let Some(mut writes) = self.syncs.fua_pages.remove(&lpn) else { continue };
            writes.retain(|(id, copies)| {
                *copies -= 1;
                if *copies == 0 {
                    self.end_awaited(*id, ended, below);
                }
                *copies > 0
            });
            self.syncs.fua_pages.extend((!writes.is_empty()).then_some((lpn, writes)));
        }
    }

    /// The program of a page that was acknowledged at its transfer has ended.
    #[inline(never)]
    pub(super) fn note_programmed(&mut self, tag: Tag, ended: Ended, below: &mut Backend) {
        let epoch = self.syncs.transferred.remove(&tag).expect("its transfer was noted");
        self.leave_epoch(epoch, ended, below);
    }

    fn leave_epoch(&mut self, epoch: u32, ended: Ended, below: &mut Backend) {
        *self.syncs.pages_left_in(epoch) -= u64::from(ended.pages);
        while let Some(&Epoch { pages_left: 0, flush }) = self.syncs.closed.front() {
            self.syncs.closed.pop_front();
            self.end_awaited(flush, ended, below);
        }
    }

    fn end_awaited(&mut self, id: u32, ended: Ended, below: &mut Backend) {
        let tag = Waiter::Sync { command: id }.tag();
        below.flash.probes().tell(|probe| probe.program_awaited(ended, tag));
        self.end_sync_part(id, below);
    }

    fn end_sync_part(&mut self, id: u32, below: &mut Backend) {
        let sync = self.syncs.waiting.get_mut(&id).expect("a sync has begun");
        sync.parts_left -= 1;
        if sync.parts_left == 0 && !std::mem::replace(&mut sync.is_with_ftl, true) {
            let Command { op, run, .. } = below.commands.records[id];
            let own: Option<Vec<_>> = (op != Op::Flush).then(|| self.addresses.lpns(run).collect());
            let tag = Waiter::Sync { command: id }.tag();
            sync.parts_left = below.ftl.sync(own.as_deref(), tag, &mut below.flash);
        }
        if let Sync { parts_left: 0, since_ns, .. } = *sync {
            self.syncs.waiting.remove(&id);
            self.complete_sync(id, since_ns, below);
        }
    }

    fn complete_sync(&mut self, id: u32, since_ns: u64, below: &mut Backend) {
        let (Command { number, op, .. }, now_ns) =
            (below.commands.records[id], below.flash.now_ns());
        let own_ns = if op == Op::Flush { self.syncs.flush_latency_ns } else { 0 };
        let tag = Waiter::Sync { command: id }.tag();
        below
            .flash
            .probes()
            .tell(|probe| probe.request_synced(number, tag, now_ns - since_ns, own_ns));
        below.commands.complete_at(id, op, now_ns + own_ns);
    }
}
