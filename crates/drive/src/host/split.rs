//! The logical pages that a request touches.

use flashlane_workload::{Op, Request};

use crate::device::Device;
use crate::work::Lpa;

#[derive(Debug, Clone, Copy)]
pub struct AddressSpace {
    page_bytes: u64,
    user_pages: u64,
}

/// Consecutive logical pages; past the drive's end they go on from page 0.
#[derive(Debug, Clone, Copy, Default)]
pub struct PageRun {
    pub first: Lpa,
    pub pages: u32,
    pub first_is_partial: bool,
    pub last_is_partial: bool,
}

impl AddressSpace {
    pub fn new(device: &Device) -> AddressSpace {
        AddressSpace {
            page_bytes: device.geometry.page_bytes.into(),
            user_pages: device.user_pages(),
        }
    }

    /// The page that a request starts in.
    #[inline]
    pub fn first_page(&self, request: &Request) -> Lpa {
        self.wrap(self.divide(request.offset_bytes).0)
    }

    /// Whether any of a request lies past the drive's end.
    #[inline]
    pub fn wraps(&self, request: &Request) -> bool {
        let end = request.offset_bytes.saturating_add(request.size_bytes.max(1).into());
        end > self.user_pages * self.page_bytes
    }

    /// A trim covers only whole pages.
    #[inline]
    pub fn split(&self, request: &Request) -> PageRun {
        let (first, head_bytes) = self.divide(request.offset_bytes);
        let (whole, tail_bytes) = self.divide(head_bytes + u64::from(request.size_bytes));
        let (first_is_partial, last_is_partial) = (head_bytes != 0, tail_bytes != 0);
        if request.op == Op::Trim {
            let skipped = u64::from(first_is_partial);
            let (first, pages) = (self.wrap(first + skipped), whole.saturating_sub(skipped) as u32);
            return PageRun { first, pages, ..PageRun::default() };
        }
        let pages =
            if request.size_bytes == 0 { 0 } else { whole as u32 + u32::from(last_is_partial) };
        PageRun { first: self.wrap(first), pages, first_is_partial, last_is_partial }
    }

    #[inline]
    pub fn lpas(&self, run: PageRun) -> impl Iterator<Item = Lpa> + use<> {
        let last = (self.user_pages - 1) as Lpa;
        let mut next = run.first;
        (0..run.pages).map(move |_| {
            let lpa = next;
            next = if lpa == last { 0 } else { lpa + 1 };
            lpa
        })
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
    fn wrap(&self, page: u64) -> Lpa {
        (if page < self.user_pages { page } else { page % self.user_pages }) as Lpa
    }
}
