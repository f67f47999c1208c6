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
    /// The base-2 logarithm of `page_bytes`, if that is a whole number.
    page_shift: Option<u8>,
}

/// Consecutive logical pages; past the drive's end they go on from page 0.
#[derive(Debug, Clone, Copy, Default)]
pub struct PageRun {
    pub first: Lpn,
    pub pages: u32,
    /// The sectors that it touches in its first page and in its last, where 0 is all of them. A
    /// run of one page has them in the first.
    pub sectors: [u16; 2],
}

impl PageRun {
    /// The same for so many of its pages, from this index on.
    #[inline(always)]
    pub fn sectors_of(&self, index: u32, pages: u32) -> [u16; 2] {
        let last = if index + pages == self.pages { self.sectors[1] } else { 0 };
        match (index, pages) {
            (0, _) => [self.sectors[0], last],
            (_, 1) => [last, 0],
            _ => [0, last],
        }
    }
}

impl AddressSpace {
    pub fn new(page_bytes: u32, user_pages: u64) -> AddressSpace {
        let page_shift = page_bytes.is_power_of_two().then(|| page_bytes.ilog2() as u8);
        AddressSpace { page_bytes: page_bytes.into(), user_pages, page_shift }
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
    pub fn wraps(&self, offset_bytes: u64, size_bytes: u64) -> bool {
        offset_bytes.saturating_add(size_bytes.max(1)) > self.user_pages * self.page_bytes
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
        let Request { offset_bytes, size_bytes, .. } = *request;
        if let Some(shift) = self.page_shift
            && (offset_bytes | size_bytes) & (self.page_bytes - 1) == 0
        {
            let (first, pages) = (self.wrap(offset_bytes >> shift), (size_bytes >> shift) as u32);
            return PageRun { first, pages, sectors: [0; 2] };
        }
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
        let mut sectors = [0; 2];
        if first_is_partial || last_is_partial {
            let first_end_bytes = if whole == 0 { tail_bytes } else { self.page_bytes };
            if first_is_partial || whole == 0 {
                sectors[0] =
                    (first_end_bytes.div_ceil(SECTOR_BYTES) - head_bytes / SECTOR_BYTES) as u16;
            }
            sectors[1] = if whole == 0 { 0 } else { tail_bytes.div_ceil(SECTOR_BYTES) as u16 };
        }
        PageRun { first: self.wrap(first), pages, sectors }
    }

    /// A run's page of this index.
    #[inline(always)]
    pub fn page_of(&self, run: PageRun, index: u32) -> Lpn {
        self.wrap(run.first.0 + u64::from(index))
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

    #[inline]
    fn divide(&self, bytes: u64) -> (u64, u64) {
        match self.page_shift {
            Some(shift) => (bytes >> shift, bytes & (self.page_bytes - 1)),
            None => (bytes / self.page_bytes, bytes % self.page_bytes),
        }
    }

    #[inline]
    fn wrap(&self, page: u64) -> Lpn {
        Lpn(if page < self.user_pages { page } else { page % self.user_pages })
    }
}
