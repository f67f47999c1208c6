//! What the cache knows of logical pages, in lines of 64, so that an extent costs what a page does.

use flashlane_base::Lpn;
use flashlane_base::store::{List, LpnMap, low_bits, ones};
use flashlane_flash::Data;
use rustc_hash::FxHashMap;

pub const LINE_PAGES: u64 = 64;

/// Each `u64` is a set of the line's pages.
#[derive(Clone, Copy, Default)]
pub struct Line {
    /// The pages whose newest data is here, and those with more than one copy here.
    pub held: u64,
    repeated: u64,
    /// Those that a write-back buffer has yet to flush.
    pub dirty: u64,
    /// All that any access has touched since the line was made.
    pub touched: u64,
    /// The accesses that have not finished, in order, and how many of their commands are ready.
    pub accesses: List,
    pub ready: u32,
}

/// Consecutive pages of one line.
#[derive(Debug, Clone, Copy, Default)]
pub struct Extent {
    pub lpn: Lpn,
    pub pages: u32,
}

impl Extent {
    #[inline(always)]
    pub fn page(lpn: Lpn) -> Extent {
        Extent { lpn, pages: 1 }
    }

    /// The key of its line in the table.
    #[inline(always)]
    pub fn line(self) -> Lpn {
        Lpn(self.lpn.0 / LINE_PAGES)
    }

    #[inline(always)]
    pub fn mask(self) -> u64 {
        low_bits(self.pages) << (self.lpn.0 % LINE_PAGES)
    }

    /// The runs of consecutive pages in a set of a line's.
    #[inline(always)]
    pub fn runs(line: Lpn, mut mask: u64) -> impl Iterator<Item = Extent> {
        std::iter::from_fn(move || {
            (mask != 0).then(|| {
                let first = mask.trailing_zeros();
                let run = Extent {
                    lpn: Lpn(line.0 * LINE_PAGES) + first,
                    pages: (mask >> first).trailing_ones(),
                };
                mask &= !run.mask();
                run
            })
        })
    }

    pub fn lpns(self) -> impl Iterator<Item = Lpn> {
        (0..self.pages).map(move |page| self.lpn + page)
    }
}

#[derive(Clone, Default)]
pub struct Lines {
    pub table: LpnMap<Line>,
    /// For a page with several copies, how many more than one.
    extra_copies: FxHashMap<Lpn, u32>,
    /// The newest data of each page that is held, while a probe follows data.
    pub contents: FxHashMap<Lpn, Data>,
}

impl Lines {
    #[inline(always)]
    pub fn find(&self, extent: Extent) -> Option<u32> {
        self.table.find(extent.line())
    }

    #[inline(always)]
    pub fn prefetch(&self, lpn: Lpn) {
        self.table.prefetch(Extent::page(lpn).line());
    }

    #[inline(always)]
    pub fn find_or_insert(&mut self, extent: Extent) -> u32 {
        self.find(extent).unwrap_or_else(|| self.table.insert(extent.line(), Line::default()))
    }

    /// The line of pages that the cache holds.
    #[inline(always)]
    pub fn of_held(&self, extent: Extent) -> u32 {
        self.find(extent).expect("a page that is held has a line")
    }

    pub fn data_of(&self, lpn: Lpn) -> Data {
        self.contents.get(&lpn).copied().unwrap_or_default()
    }

    /// For a page that is held.
    pub fn copies_of(&self, lpn: Lpn) -> u32 {
        1 + self.extra_copies.get(&lpn).unwrap_or(&0)
    }

    /// Adds a copy of each page. `data` is given if a probe follows it.
    #[inline(always)]
    pub fn hold(&mut self, id: u32, extent: Extent, data: Option<Data>) {
        let (line, mask) = (&mut self.table[id], extent.mask());
        let repeated = line.held & mask;
        (line.held, line.touched) = (line.held | mask, line.touched | mask);
        if repeated != 0 {
            line.repeated |= repeated;
            let lpns = Extent::runs(extent.line(), repeated).flat_map(Extent::lpns);
            lpns.for_each(|lpn| *self.extra_copies.entry(lpn).or_default() += 1);
        }
        if let Some(data) = data {
            self.contents.extend(extent.lpns().zip((0..).map(|page| data.plus(page))));
        }
    }

    /// Drops a copy of each page.
    #[inline(always)]
    pub fn release(&mut self, id: u32, extent: Extent) {
        let (line, mask) = (&mut self.table[id], extent.mask());
        debug_assert_eq!(line.held & mask, mask);
        let (repeated, gone) = (line.repeated & mask, !line.repeated & mask);
        line.held &= !gone;
        if repeated != 0 || !self.contents.is_empty() {
            self.forget(id, extent.line(), repeated, gone);
        }
    }

    #[inline(never)]
    fn forget(&mut self, id: u32, line: Lpn, repeated: u64, gone: u64) {
        let first = Lpn(line.0 * LINE_PAGES);
        for page in ones(repeated) {
            let copies = self.extra_copies.entry(first + page).or_default();
            *copies -= 1;
            if *copies == 0 {
                self.extra_copies.remove(&(first + page));
                self.table[id].repeated &= !(1 << page);
            }
        }
        ones(gone).for_each(|page| _ = self.contents.remove(&(first + page)));
    }

    #[inline(always)]
    pub fn remove_if_unused(&mut self, id: u32) {
        let line = &self.table[id];
        if line.held == 0 && line.accesses.is_empty() {
            self.table.remove(id);
        }
    }
}
