//! The initial state of a large drive, under a policy that is too slow to be asked about every page.

use flashlane_base::Lpn;

use super::allocator::{AllocationPolicy, Load, Target};
use crate::report::Reporter;

/// Up to this size, the policy is asked about every page.
const MOST_PAGES_ASKED: u64 = 1 << 22;
/// A policy may treat parts of the address space differently, so each has a sample of its own.
const PARTS: u64 = 64;
const LEAST_SAMPLE_PAGES: u64 = 1 << 14;

/// During preconditioning, asks the policy about the first pages of each part, and repeats those
/// targets. A sample is whole rounds of the planes, so any striping of the addresses comes out exactly.
#[derive(Clone)]
struct Sampled {
    policy: Box<dyn AllocationPolicy>,
    part_pages: u64,
    sample_pages: u64,
    targets: Vec<Option<Target>>,
}

pub fn sampled_if_large(
    policy: Box<dyn AllocationPolicy>,
    pages: u64,
    planes: u32,
) -> Box<dyn AllocationPolicy> {
    if pages <= MOST_PAGES_ASKED {
        return policy;
    }
    let sample_pages = LEAST_SAMPLE_PAGES.next_multiple_of(planes.into());
    let targets = vec![None; (PARTS * sample_pages) as usize];
    Box::new(Sampled { policy, part_pages: pages.div_ceil(PARTS), sample_pages, targets })
}

impl AllocationPolicy for Sampled {
    fn allocate(&mut self, lpn: Lpn, load: Option<&dyn Load>) -> Target {
        let (part, offset) = (lpn.0 / self.part_pages, lpn.0 % self.part_pages);
        let index = part * self.sample_pages + offset % self.sample_pages;
        match self.targets.get_mut(index as usize).filter(|_| load.is_none()) {
            Some(target) => *target.get_or_insert_with(|| self.policy.allocate(lpn, None)),
            None => self.policy.allocate(lpn, load),
        }
    }

    fn reporter(&mut self) -> Option<&mut dyn Reporter> {
        self.policy.reporter()
    }
}
