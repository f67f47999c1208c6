//! What the cache holds, and what it works on.

use std::ops::Range;

use flashlane_base::store::Slab;
use flashlane_base::{Fault, Lpn, ensure};
use flashlane_flash::Flash;
use flashlane_ftl::Ftl;
use flashlane_policy::report::Reporter;

use super::buffer::Buffer;
use super::counters::BufferCounters;
use super::lines::{Extent, LINE_PAGES, Lines};
use super::read_cache::ReadCache;
use super::syncs::Syncs;
use crate::command::Commands;
use crate::split::{AddressSpace, PageRun};

/// All that the cache passes work on to.
#[derive(Clone)]
pub struct Backend {
    pub commands: Commands,
    pub ftl: Box<dyn Ftl>,
    pub flash: Flash,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Read,
    Write,
    /// A write of part of one page, before and after it has got the old page.
    PartialWrite,
    MergedWrite,
    Trim,
}

/// What one command does to one line.
#[derive(Clone, Copy, Default)]
pub struct Access {
    pub command: u32,
    /// The index, in the command, that the line's first page would have. It wraps round.
    pub first_index: u32,
    /// Sets of pages: those that have not begun, and those that the FTL is reading or trimming.
    pub waiting: u64,
    pub running: u64,
    pub kind: Kind,
    pub is_ready: bool,
}

#[derive(Clone)]
pub struct Cache {
    pub buffer: Option<Buffer>,
    pub read_cache: Option<Box<ReadCache>>,
    pub counters: BufferCounters,
    pub syncs: Syncs,
    pub(crate) lines: Lines,
    pub(super) accesses: Slab<Access>,
    pub(super) addresses: AddressSpace,
    /// Lines that have changed while another was being worked on, by their keys.
    pub(super) stirred: Vec<Lpn>,
    /// For each long trim that is not yet ready, the keys of the lines that it has accesses in.
    pub(super) long_trims: Vec<(u32, Vec<Lpn>)>,
    /// Whether an unbuffered write completes when its data has reached the die.
    pub(super) acknowledges_transfers: bool,
}

impl Cache {
    pub fn new(
        addresses: AddressSpace,
        buffer: Option<Buffer>,
        acknowledges_transfers: bool,
    ) -> Cache {
        let (lines, accesses) = Default::default();
        Cache {
            buffer,
            read_cache: None,
            counters: BufferCounters::default(),
            syncs: Syncs::default(),
            lines,
            accesses,
            addresses,
            stirred: Vec::new(),
            long_trims: Vec::new(),
            acknowledges_transfers,
        }
    }

    /// Drops any clean copy of pages that are written, trimmed or reset.
    #[inline(always)]
    pub(crate) fn invalidate(&mut self, lpns: Range<Lpn>) {
        if self.read_cache.is_some() {
            self.drop_clean(lpns);
        }
    }

    /// The cache's policies that add figures to results.
    pub fn reporters(&mut self) -> impl Iterator<Item = &mut dyn Reporter> {
        let pool = self.buffer.as_mut().and_then(|buffer| buffer.write_back.as_mut());
        let own = self.read_cache.as_mut().and_then(|read_cache| read_cache.own.as_mut());
        let policies =
            pool.map(|it| &mut it.policy).into_iter().chain(own.map(|it| &mut it.policy));
        policies.filter_map(|policy| policy.reporter())
    }

    /// For when no event is pending.
    pub(crate) fn audit(&self) -> Result<(), Fault> {
        let holds_nothing = self.lines.table.is_empty() || self.buffer.is_some();
        ensure(self.accesses.is_empty() && holds_nothing, "every access has finished")
    }

    /// Visits the parts of a command that lie in one line each, with the index of each one's first
    /// page. With `parts_apart`, a page that the command covers only partly is an extent of its own.
    #[inline(always)]
    pub(super) fn for_each_extent(
        &mut self,
        run: PageRun,
        parts_apart: bool,
        mut visit: impl FnMut(&mut Cache, u32, Extent),
    ) {
        // Most commands have one page, and the compiler makes much shorter work of a constant.
        if run.pages == 1 {
            return visit(self, 0, Extent::page(run.first));
        }
        let (user_pages, mut lpn, mut index) = (self.addresses.user_pages(), run.first, 0);
        while index < run.pages {
            let left = run.pages - index;
            let room = (LINE_PAGES - lpn.0 % LINE_PAGES).min(user_pages - lpn.0) as u32;
            let is_apart = left == 1 || parts_apart && index == 0 && run.sectors[0] != 0;
            let pages = if is_apart {
                1
            } else {
                room.min(left - u32::from(parts_apart && run.sectors[1] != 0))
            };
            visit(self, index, Extent { lpn, pages });
            index += pages;
            lpn = if lpn.0 + u64::from(pages) == user_pages { Lpn(0) } else { lpn + pages };
        }
    }
}
