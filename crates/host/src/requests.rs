//! A request's life: its slot, the controller, the link, and its completion.

use flashlane_base::Fault;
use flashlane_flash::{Executor, FlashPort};
use flashlane_ftl::Ftl;
use flashlane_workload::{Op, Request};

use crate::backend::Backend;
use crate::state::{Admitted, Completion, Host};

impl Host {
    #[inline(always)]
    pub fn admit<F: Ftl + ?Sized>(
        &mut self,
        request: &Request,
        queue: u32,
        below: &mut Backend<F>,
    ) -> Result<(), Fault> {
        let Request { arrival_ns, size_bytes, op, .. } = *request;
        let run = self.addresses.split(request);
        let now_ns = below.flash.now_ns();
        let start_ns = self.controller.as_mut().map_or(now_ns, |it| it.process(now_ns, op));
        let in_controller = start_ns > now_ns;
        let awaits_data = in_controller || op == Op::Write && size_bytes > 0 && self.link.is_some();
        let number = self.admitted;
        self.admitted += 1;
        below.flash.probes().tell(move |probe| probe.request_admitted(number, request, start_ns));
        let id = self.requests.insert(Admitted {
            number,
            arrival_ns,
            ready_ns: now_ns,
            queue,
            run,
            size_bytes,
            unfinished: run.pages + 1,
            op,
            hint: request.hint,
            wrapped: self.addresses.wraps(request),
            awaits_data,
            in_controller,
        });
        for (index, lpn) in (1..).zip(self.addresses.lpns(run)) {
            let partial =
                index == 1 && run.first_is_partial || index == run.pages && run.last_is_partial;
            self.admit_page(id, op, lpn, partial, awaits_data, below)?;
        }
        if in_controller {
            below.flash.set_timer(start_ns, id);
        } else if awaits_data {
            self.cross_link(id, below);
        } else {
            self.finish_part(id, below);
        }
        Ok(())
    }

    /// Sends a request's data over the link; false if there is nothing to wait for.
    #[inline]
    fn cross_link<F: ?Sized>(&mut self, id: u32, below: &mut Backend<F>) -> bool {
        let Admitted { size_bytes, op, number, .. } = self.requests[id];
        let Some(link) = self.link.as_mut().filter(|_| size_bytes > 0) else { return false };
        let now_ns = below.flash.now_ns();
        let done_ns = link.carry(now_ns, size_bytes, op == Op::Read);
        below.flash.set_timer(done_ns, id);
        below.flash.probes().tell(move |probe| probe.link_crossed(number, done_ns - now_ns));
        true
    }

    /// A timer that the host set has run out: this request has left the controller or the link.
    pub fn timer_ended<F: Ftl + ?Sized>(
        &mut self,
        id: u32,
        below: &mut Backend<F>,
    ) -> Result<(), Fault> {
        let Admitted { op, in_controller, .. } = self.requests[id];
        if in_controller {
            self.requests[id].in_controller = false;
            if op == Op::Write && self.cross_link(id, below) {
                return Ok(());
            }
        } else if op == Op::Read {
            self.complete(id, &mut below.flash);
            return Ok(());
        }
        let request = &mut self.requests[id];
        (request.awaits_data, request.ready_ns) = (false, below.flash.now_ns());
        for lpn in self.addresses.lpns(request.run) {
            if let Some(page) = self.pages.find(lpn) {
                // A write that ended meanwhile has taken its data with it.
                if in_controller && self.pages[page].writes == 0 {
                    self.pages[page].data = None;
                }
                self.advance_page(page, below)?;
            }
        }
        self.finish_part(id, below);
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn finish_part<F: ?Sized>(&mut self, id: u32, below: &mut Backend<F>) {
        let request = &mut self.requests[id];
        request.unfinished -= 1;
        if request.unfinished == 0 && !(request.op == Op::Read && self.cross_link(id, below)) {
            self.complete(id, &mut below.flash);
        }
    }

    #[inline(always)]
    fn complete(&mut self, id: u32, flash: &mut Executor) {
        let (request, now_ns) = (&self.requests[id], flash.now_ns());
        let Admitted { number, op, arrival_ns, .. } = *request;
        let counters = &mut self.counters.by_op[op as usize];
        counters.latency.record(now_ns - arrival_ns);
        counters.bytes += request.size_bytes;
        counters.pages += u64::from(request.run.pages);
        self.counters.wrapped += u64::from(request.wrapped);
        flash.probes().tell(move |probe| probe.request_completed(number, now_ns));
        if let Some(completions) = &mut self.completions {
            completions.push(Completion {
                number,
                op,
                arrival_ns,
                latency_ns: now_ns - arrival_ns,
                queue: request.queue,
                size_bytes: request.size_bytes,
                pages: request.run.pages,
            });
        }
        self.last_completion_ns = now_ns;
        self.requests.release(id);
    }
}
