//! The logical pages that a request touches.

use std::ops::Range;

use flashlane_base::Lpn;
use flashlane_workload::{Op, Request};

const SECTOR_BYTES: u64 = 512;
/// A trim of over an eighth of the drive, within these bounds, is not split into pages.
const SHORT_TRIM_PAGES: (u64, u64) = (40, 4096);

#[derive(Debug, Clone, Copy)]
pub struct AddressSpace {
    page_bytes: u64,
    user_pages: u64,
}

/// Consecutive logical pages; past the drive's end they go on from page 0.
#[derive(Debug, Clone, Copy, Default)]
pub struct PageRun {
    pub first: Lpn,
    pub pages: u32,
    pub first_is_partial: bool,
    pub last_is_partial: bool,
    /// The sectors that it touches in its first page and in its last, where those are partial.
    pub first_sectors: u16,
    pub last_sectors: u16,
}

impl AddressSpace {
    pub fn new(page_bytes: u32, user_pages: u64) -> AddressSpace {
        AddressSpace { page_bytes: page_bytes.into(), user_pages }
    }

    pub fn user_pages(&self) -> u64 {
        self.user_pages
    }

    pub fn page_bytes(&self) -> u32 {
        self.page_bytes as u32
    }

    /// The pages that hold any of these bytes.
    pub fn pages_of(&self, bytes: &Range<u64>) -> Range<Lpn> {
        Lpn(bytes.start / self.page_bytes)..Lpn(bytes.end.div_ceil(self.page_bytes))
    }

    /// The page that a request starts in.
    #[inline]
    pub fn first_page(&self, request: &Request) -> Lpn {
        self.wrap(self.divide(request.offset_bytes).0)
    }

    /// Whether any of a request lies past the drive's end.
    #[inline]
    pub fn wraps(&self, request: &Request) -> bool {
        let end = request.offset_bytes.saturating_add(request.size_bytes.max(1));
        end > self.user_pages * self.page_bytes
    }

    /// The whole pages of a long trim: up to the drive's end, and on from page 0.
    #[inline]
    pub fn long_trim(&self, request: &Request) -> Option<[Range<Lpn>; 2]> {
        let Request { offset_bytes, size_bytes, op, .. } = *request;
        let short_pages = || (self.user_pages / 8).clamp(SHORT_TRIM_PAGES.0, SHORT_TRIM_PAGES.1);
        (op == Op::Trim && size_bytes > short_pages() * self.page_bytes).then(|| {
            let first = offset_bytes.div_ceil(self.page_bytes);
            let pages = offset_bytes.saturating_add(size_bytes) / self.page_bytes;
            let (start, pages) = (self.wrap(first), pages.saturating_sub(first));
            let (end, last) = (start.0 + pages, self.user_pages);
            match pages >= last {
                true => [Lpn(0)..Lpn(last), Lpn(0)..Lpn(0)],
                false => [start..Lpn(end.min(last)), Lpn(0)..Lpn(end.saturating_sub(last))],
            }
        })
    }

    /// For data and short trims. A trim covers only whole pages.
    #[inline(always)]
    pub fn split(&self, request: &Request) -> PageRun {
        let (first, head_bytes) = self.divide(request.offset_bytes);
        let (whole, tail_bytes) = self.divide(head_bytes + request.size_bytes);
        let (first_is_partial, last_is_partial) = (head_bytes != 0, tail_bytes != 0);
        if request.op == Op::Trim {
            let skipped = u64::from(first_is_partial);
            let (first, pages) = (self.wrap(first + skipped), whole.saturating_sub(skipped) as u32);
            return PageRun { first, pages, ..PageRun::default() };
        }
        let pages =
            if request.size_bytes == 0 { 0 } else { whole as u32 + u32::from(last_is_partial) };
        let mut run = PageRun {
            first: self.wrap(first),
            pages,
            first_is_partial,
            last_is_partial,
            ..PageRun::default()
        };
        if first_is_partial || last_is_partial {
            let first_end_bytes = if whole == 0 { tail_bytes } else { self.page_bytes };
            run.first_sectors =
                (first_end_bytes.div_ceil(SECTOR_BYTES) - head_bytes / SECTOR_BYTES) as u16;
            run.last_sectors = tail_bytes.div_ceil(SECTOR_BYTES) as u16;
        }
        run
    }

    #[inline]
    pub fn lpns(&self, run: PageRun) -> impl Iterator<Item = Lpn> + use<> {
        let last = Lpn(self.user_pages - 1);
        let mut next = run.first;
        (0..run.pages).map(move |_| {
            let lpn = next;
            next = if lpn == last { Lpn(0) } else { lpn + 1 };
            lpn
        })
    }

    /// Each page of a run, with whether the request covers only part of it.
    #[inline]
    pub fn pages(&self, run: PageRun) -> impl Iterator<Item = (Lpn, bool)> + use<> {
        let is_partial = move |index| {
            index == 1 && run.first_is_partial || index == run.pages && run.last_is_partial
        };
        self.lpns(run).zip((1..).map(is_partial))
    }

    #[inline]
    fn divide(&self, bytes: u64) -> (u64, u64) {
        if self.page_bytes.is_power_of_two() {
            (bytes >> self.page_bytes.trailing_zeros(), bytes & (self.page_bytes - 1))
        } else {
            (bytes / self.page_bytes, bytes % self.page_bytes)
        }
    }

    #[inline]
    fn wrap(&self, page: u64) -> Lpn {
        Lpn(if page < self.user_pages { page } else { page % self.user_pages })
    }
}
