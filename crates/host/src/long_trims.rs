//! Trims that are too long to be split into pages.
//!
//! Only a page that is in flight or in the buffer gets a task, so that it keeps its order. The FTL
//! unmaps the stretches between those at once.

use std::ops::Range;

use flashlane_base::{Fault, Lpn, reached};
use flashlane_flash::FlashPort;
use flashlane_ftl::Ftl;
use flashlane_workload::{Op, Request};

use crate::backend::Backend;
use crate::split::PageRun;
use crate::state::Host;

impl Host {
    pub(crate) fn admit_long_trim<F: Ftl + ?Sized>(
        &mut self,
        request: &Request,
        ranges: [Range<Lpn>; 2],
        queue: u32,
        below: &mut Backend<F>,
    ) -> Result<(), Fault> {
        reached("a long trim");
        let (mut all_busy, mut stretches) = (Vec::new(), Vec::new());
        for lpns in ranges {
            let mut busy = self.pages.lpns_in(lpns.clone());
            busy.extend(below.buffer.iter().flat_map(|buffer| buffer.lpns_in(lpns.clone())));
            busy.sort_unstable();
            busy.dedup();
            let starts = [lpns.start].into_iter().chain(busy.iter().map(|&lpn| lpn + 1));
            let between =
                starts.zip(busy.iter().chain([&lpns.end])).map(|(start, &end)| start..end);
            stretches.extend(between.filter(|it| !it.is_empty()));
            all_busy.append(&mut busy);
        }
        below
            .flash
            .probes()
            .tell(|probe| stretches.iter().for_each(|it| probe.range_trimmed(it.clone())));
        below.ftl.trim_ranges(&stretches, &mut below.flash);
        let mut admitted = self.enter(request, PageRun::default(), queue, &mut below.flash);
        admitted.unfinished += all_busy.len() as u32;
        let start_ns = self.start(&mut admitted, &mut below.flash);
        let id = self.requests.insert(admitted);
        for &lpn in &all_busy {
            self.admit_page(id, Op::Trim, lpn, false, admitted.awaits_data, below)?;
        }
        self.long_trims.extend(admitted.in_controller.then_some((id, all_busy)));
        self.send_on(id, &admitted, start_ns, below);
        Ok(())
    }

    /// For any trim that leaves the controller.
    #[inline(never)]
    pub(crate) fn resume_long_trim<F: Ftl + ?Sized>(
        &mut self,
        id: u32,
        below: &mut Backend<F>,
    ) -> Result<(), Fault> {
        let busy = self.long_trims.remove(&id).unwrap_or_default();
        busy.into_iter().try_for_each(|lpn| self.resume_page(lpn, true, below))
    }
}
