//! The log blocks, and which pages are in them.

use std::collections::hash_map::Entry;
use std::ops::{Index, Range};

use flashlane_base::store::{Bits, Density};
use flashlane_base::{Error, Lpn};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::plan::{CleanupId, Extent};

/// A place in the table of logs. It outlasts the blocks that fill it in turn.
pub type Slot = usize;

#[derive(Clone, Default)]
pub struct Log {
    /// The log's block, or `None` while the slot is free.
    pub extent: Option<Extent>,
    /// The logical block that has the log to itself.
    pub owner: Option<u32>,
    /// Whether each page stands at its own offset.
    pub in_order: bool,
    /// The logical blocks with a valid page here.
    pub associativity: u32,
    /// The merge that freed the slot, which writes to it wait for.
    pub freed_by: Option<CleanupId>,
    /// Stamps that order the logs: of opening, and of the last write. Freeing sets both.
    pub opened: u64,
    pub written: u64,
    /// What was put at each position, valid or not.
    pages: Vec<Option<Lpn>>,
}

impl Log {
    /// The positions that are used or passed over.
    pub fn used(&self) -> u32 {
        self.pages.len() as u32
    }
}

#[derive(Clone)]
pub struct Logs {
    pages_per_block: u32,
    logs: Vec<Log>,
    /// The pages whose newest copy is in a log, and where.
    logged: Bits,
    places: FxHashMap<Lpn, (u32, u32)>,
    /// For each logical block, its valid pages in each log that has some.
    shares: FxHashMap<u32, SmallVec<[(u32, u32); 2]>>,
    owners: FxHashMap<u32, Slot>,
    clock: u64,
}

impl Logs {
    pub fn new(slots: u32, pages_per_block: u32, pages: u64) -> Result<Logs, Error> {
        Ok(Logs {
            pages_per_block,
            logs: vec![Log::default(); slots as usize],
            logged: Bits::new(pages, Density::Sparse)?,
            places: FxHashMap::default(),
            shares: FxHashMap::default(),
            owners: FxHashMap::default(),
            clock: 0,
        })
    }

    pub fn slots(&self) -> Range<Slot> {
        0..self.logs.len()
    }

    /// Of these slots, the one that has been free longest; if none is, the lowest by `stamp`.
    pub fn free_or_oldest(&self, slots: Range<Slot>, stamp: fn(&Log) -> u64) -> Option<Slot> {
        slots.min_by_key(|&slot| (self[slot].extent.is_some(), stamp(&self[slot])))
    }

    pub fn is_full(&self, slot: Slot) -> bool {
        self[slot].used() == self.pages_per_block
    }

    pub fn owned_by(&self, block: u32) -> Option<Slot> {
        self.owners.get(&block).copied()
    }

    /// The logs that have a valid page of a logical block.
    pub fn serving(&self, block: u32) -> impl Iterator<Item = Slot> {
        self.shares.get(&block).into_iter().flatten().map(|&(slot, _)| slot as Slot)
    }

    #[inline]
    pub fn first_in(&self, lpns: Range<usize>) -> Option<usize> {
        self.logged.first_in(lpns)
    }

    #[inline]
    pub fn contains(&self, lpn: Lpn) -> bool {
        self.logged.contains(lpn.index())
    }

    #[inline]
    pub fn locate(&self, lpn: Lpn) -> Option<(Extent, u32)> {
        let &(slot, position) = self.places.get(&lpn)?;
        Some((self[slot as Slot].extent?, position))
    }

    /// The page at a position of a log, if that is its newest copy.
    pub fn valid_at(&self, slot: Slot, position: u32) -> Option<Lpn> {
        let is_here = |lpn: &Lpn| self.places.get(lpn) == Some(&(slot as u32, position));
        self[slot].pages[position as usize].filter(is_here)
    }

    pub fn valid_lpns(&self) -> impl Iterator<Item = Lpn> {
        self.slots().flat_map(|slot| self.valid_in(slot))
    }

    pub fn valid_in(&self, slot: Slot) -> impl Iterator<Item = Lpn> {
        (0..self[slot].used()).filter_map(move |position| self.valid_at(slot, position))
    }

    /// Whether the counts that are kept agree with the pages that are there.
    pub fn counts_agree(&self) -> bool {
        let blocks_in = |slot| {
            let blocks = self.valid_in(slot).map(|lpn| lpn.0 / u64::from(self.pages_per_block));
            blocks.collect::<FxHashSet<_>>().len()
        };
        self.valid_lpns().count() == self.places.len()
            && self.slots().all(|slot| blocks_in(slot) == self[slot].associativity as usize)
    }

    pub fn open(&mut self, slot: Slot, extent: Extent, owner: Option<u32>) {
        self.owners.extend(owner.map(|block| (block, slot)));
        self.clock += 1;
        let log = &mut self.logs[slot];
        (log.extent, log.owner, log.in_order, log.opened) = (Some(extent), owner, true, self.clock);
    }

    /// Opens a log to every logical block.
    pub fn share(&mut self, slot: Slot) {
        if let Some(block) = self.logs[slot].owner.take() {
            self.owners.remove(&block);
        }
    }

    /// Frees the slot of a log that has no valid page left; returns its block.
    pub fn close(&mut self, slot: Slot, merge: CleanupId) -> Option<Extent> {
        self.share(slot);
        self.clock += 1;
        let log = &mut self.logs[slot];
        assert_eq!(log.associativity, 0, "a log is closed only when none of its pages is valid");
        log.pages.clear();
        (log.freed_by, log.opened, log.written) = (Some(merge), self.clock, self.clock);
        log.extent.take()
    }

    pub fn skip_to(&mut self, slot: Slot, position: u32) {
        self.logs[slot].pages.resize(position as usize, None);
    }

    /// Appends a page that has no other valid copy; returns its place.
    pub fn push(&mut self, slot: Slot, lpn: Lpn) -> (Extent, u32) {
        self.clock += 1;
        let log = &mut self.logs[slot];
        let position = log.used();
        log.pages.push(Some(lpn));
        log.in_order &= lpn.0 % u64::from(self.pages_per_block) == u64::from(position);
        log.written = self.clock;
        let is_only_copy = self.logged.insert(lpn.index());
        debug_assert!(is_only_copy);
        self.places.insert(lpn, (slot as u32, position));
        let shares =
            self.shares.entry((lpn.0 / u64::from(self.pages_per_block)) as u32).or_default();
        match shares.iter_mut().find(|share| share.0 == slot as u32) {
            Some((_, pages)) => *pages += 1,
            None => {
                shares.push((slot as u32, 1));
                log.associativity += 1;
            }
        }
        (log.extent.expect("only an open log is written"), position)
    }

    /// Forgets a page's copy in the logs; returns where it was.
    pub fn remove(&mut self, lpn: Lpn) -> Option<(Extent, u32)> {
        let (slot, position) = self.places.remove(&lpn)?;
        self.logged.remove(lpn.index());
        let log = &mut self.logs[slot as Slot];
        if let Entry::Occupied(mut shares) =
            self.shares.entry((lpn.0 / u64::from(self.pages_per_block)) as u32)
        {
            shares.get_mut().retain(|(other, pages)| {
                *pages -= u32::from(*other == slot);
                log.associativity -= u32::from(*pages == 0);
                *pages > 0
            });
            if shares.get().is_empty() {
                shares.remove();
            }
        }
        Some((log.extent?, position))
    }
}

impl Index<Slot> for Logs {
    type Output = Log;

    fn index(&self, slot: Slot) -> &Log {
        &self.logs[slot]
    }
}
