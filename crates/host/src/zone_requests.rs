//! The requests of a zoned drive, from when its zones have accepted them.

use flashlane_base::{Fault, Lpn, reached};
use flashlane_flash::FlashPort;
use flashlane_ftl::Ftl;
use flashlane_workload::{Op, Request};

use crate::backend::Backend;
use crate::split::PageRun;
use crate::state::{Admitted, Host, Stage, Task};
use crate::waiter::Waiter;
use crate::zone_turns::ZoneTurns;
use crate::zones::Claim;

/// The timer that goes off when a request that waits for its zones may be able to start.
/// No request has so high an id, and an event has room for none higher.
pub const ZONES_FREED: u32 = (1 << 28) - 1;

impl Host {
    /// For the initial state.
    pub fn preload_zone(&mut self, zone: u32) {
        self.turns().preload(zone);
    }

    fn turns(&mut self) -> &mut ZoneTurns {
        self.turns.as_mut().expect("only a zoned drive has zones")
    }

    /// An append has been given its offset.
    pub(crate) fn admit_to_zones<F: Ftl + ?Sized>(
        &mut self,
        request: &Request,
        claim: Claim,
        queue: u32,
        below: &mut Backend<F>,
    ) -> Result<(), Fault> {
        let (has_data, is_append) = (request.op.carries_data(), request.op == Op::Append);
        let run = if has_data { self.addresses.split(request) } else { PageRun::default() };
        let op = if is_append { Op::Write } else { request.op };
        let admitted = self.enter(request, run, queue, &mut below.flash);
        let id = self.requests.insert(Admitted { op, is_append, wrapped: false, ..admitted });
        match self.turns().claim(id, claim) {
            true => self.start_in_zones(id, below),
            false => Ok(()),
        }
    }

    #[inline(never)]
    pub(crate) fn start_waiting_for_zones<F: Ftl + ?Sized>(
        &mut self,
        below: &mut Backend<F>,
    ) -> Result<(), Fault> {
        reached("a request waits for its zone");
        self.turns().start_waiting().into_iter().try_for_each(|id| self.start_in_zones(id, below))
    }

    fn start_in_zones<F: Ftl + ?Sized>(
        &mut self,
        id: u32,
        below: &mut Backend<F>,
    ) -> Result<(), Fault> {
        let mut request = self.requests[id];
        let mut start_ns = self.start(&mut request, &mut below.flash);
        if request.op == Op::Reset {
            start_ns = self.reset_zones(id, start_ns, below);
            let now_ns = below.flash.now_ns();
            request.in_controller = start_ns > now_ns;
            below
                .flash
                .probes()
                .tell(|probe| probe.request_started(request.number, now_ns, start_ns));
        }
        self.requests[id] = request;
        match request.op {
            Op::Write => self.turns().note_written(id, request.run.pages),
            Op::Finish if !request.in_controller => self.pad_zone(id, below),
            _ => {}
        }
        for (lpn, partial) in self.addresses.pages(request.run) {
            if self.turns().is_written(lpn) {
                self.admit_page(id, request.op, lpn, partial, request.awaits_data, below)?;
            } else {
                self.counters.unwritten_pages += 1;
                self.requests[id].unfinished -= 1;
            }
        }
        self.send_on(id, &request, start_ns, below);
        Ok(())
    }

    /// Returns when the controller will be done with them.
    fn reset_zones<F: Ftl + ?Sized>(
        &mut self,
        id: u32,
        start_ns: u64,
        below: &mut Backend<F>,
    ) -> u64 {
        let size = self.turns().zones.layout.size;
        for zone in self.turns().zones_of(id) {
            let first = Lpn(u64::from(zone) * size);
            below.flash.probes().tell(|probe| probe.range_trimmed(first..Lpn(first.0 + size)));
            below.ftl.zones().expect("its FTL is zoned").reset(zone, &mut below.flash);
        }
        self.turns().time_reset(id, start_ns)
    }

    #[inline(never)]
    pub(crate) fn pad_zone<F: Ftl + ?Sized>(&mut self, id: u32, below: &mut Backend<F>) {
        let zone = self.turns().zones_of(id).start;
        self.requests[id].unfinished += 1;
        let task =
            self.tasks.insert(Task { request: id, stage: Stage::Finishing, ..Task::default() });
        below.ftl.zones().expect("its FTL is zoned").finish(
            zone,
            Waiter::Task(task).ticket(),
            &mut below.flash,
        );
    }
}
