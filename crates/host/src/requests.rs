//! A request's life: its slot, the controller, the link, and its completion.

use flashlane_base::{Diagnostic, Error, Fault, Lpn, Setting};
use flashlane_flash::{Executor, FlashPort, Lane};
use flashlane_ftl::Ftl;
use flashlane_workload::{Op, Request};

use crate::backend::Backend;
use crate::split::PageRun;
use crate::state::{Admitted, Completion, Host};
use crate::zone_requests::ZONES_FREED;

/// The controller and the link each keep the order of reads, and that of all other requests.
const IN_CONTROLLER: [Lane; 2] = [Lane::new(0), Lane::new(1)];
const ON_LINK: [Lane; 2] = [Lane::new(2), Lane::new(3)];

impl Host {
    #[inline(always)]
    pub fn admit<F: Ftl + ?Sized>(
        &mut self,
        request: &Request,
        queue: u32,
        below: &mut Backend<F>,
    ) -> Result<(), Error> {
        if !matches!(request.op, Op::Read | Op::Write)
            || u16::from(request.hint) >= self.checked_from_hint
        {
            return self.admit_with_checks(request, queue, below);
        }
        Ok(self.admit_pages(request, queue, below)?)
    }

    #[inline(never)]
    fn admit_with_checks<F: Ftl + ?Sized>(
        &mut self,
        request: &Request,
        queue: u32,
        below: &mut Backend<F>,
    ) -> Result<(), Error> {
        let Request { op, hint, offset_bytes, .. } = *request;
        let number = self.admitted + 1;
        let blame = |why: Diagnostic| {
            why.about(format!("request {number} ({} at offset {offset_bytes})", op.name()))
        };
        match self.highest_hint {
            Some(highest) if hint > highest && op == Op::Write => {
                let problem =
                    format!("its hint is {hint}, and the drive's handles go up to {highest}");
                let why = Diagnostic::new("hint-out-of-range", problem).suggest(
                    "use a lower hint, or {}",
                    [Setting::to("ftl.superblock.handles", hint)],
                );
                return Err(blame(why).into());
            }
            Some(_) => {}
            None => self.counters.ignored_hints += u64::from(hint > 0 && op == Op::Write),
        }
        if let Some(turns) = &mut self.turns {
            let (claim, offset_bytes) = turns.zones.accept(request).map_err(blame)?;
            Ok(self.admit_to_zones(&Request { offset_bytes, ..*request }, claim, queue, below)?)
        } else if op.is_zone_op() {
            let problem =
                format!("request {number} is a zone {}, and this drive has no zones", op.name());
            Err(Diagnostic::new("not-a-zoned-drive", problem)
                .suggest(
                    "run it on a zoned drive: the preset zns, or {}",
                    [Setting::to("ftl.kind", "zoned")],
                )
                .into())
        } else if let Some(ranges) = self.addresses.long_trim(request) {
            Ok(self.admit_long_trim(request, ranges, queue, below)?)
        } else {
            Ok(self.admit_pages(request, queue, below)?)
        }
    }

    #[inline(always)]
    fn admit_pages<F: Ftl + ?Sized>(
        &mut self,
        request: &Request,
        queue: u32,
        below: &mut Backend<F>,
    ) -> Result<(), Fault> {
        let run = self.addresses.split(request);
        let mut admitted = self.enter(request, run, queue, &mut below.flash);
        let start_ns = self.start(&mut admitted, &mut below.flash);
        let id = self.requests.insert(admitted);
        for (lpn, partial) in self.addresses.pages(run) {
            self.admit_page(id, request.op, lpn, partial, admitted.awaits_data, below)?;
        }
        self.send_on(id, &admitted, start_ns, below);
        Ok(())
    }

    /// The record of a request that takes a slot.
    #[inline(always)]
    pub(crate) fn enter(
        &mut self,
        request: &Request,
        run: PageRun,
        queue: u32,
        flash: &mut Executor,
    ) -> Admitted {
        let (Request { arrival_ns, size_bytes, op, hint, .. }, number) = (*request, self.admitted);
        self.admitted += 1;
        flash.probes().tell(move |probe| probe.request_admitted(number, request));
        let (unfinished, wrapped) = (run.pages + 1, self.addresses.wraps(request));
        Admitted {
            number,
            arrival_ns,
            queue,
            run,
            size_bytes,
            unfinished,
            op,
            hint,
            wrapped,
            ..Admitted::default()
        }
    }

    /// Hands a request to the controller, and returns when that will be done with it.
    #[inline(always)]
    pub(crate) fn start(&mut self, request: &mut Admitted, flash: &mut Executor) -> u64 {
        let (Admitted { number, op, size_bytes, .. }, now_ns) = (*request, flash.now_ns());
        let command = if request.is_append { Op::Append } else { op };
        let start_ns = self.controller.as_mut().map_or(now_ns, |it| it.process(now_ns, command));
        (request.ready_ns, request.in_controller) = (now_ns, start_ns > now_ns);
        request.awaits_data =
            request.in_controller || op == Op::Write && size_bytes > 0 && self.link.is_some();
        flash.probes().tell(move |probe| probe.request_started(number, now_ns, start_ns));
        start_ns
    }

    /// Follows the admission of a request's pages.
    #[inline(always)]
    pub(crate) fn send_on<F: ?Sized>(
        &mut self,
        id: u32,
        request: &Admitted,
        start_ns: u64,
        below: &mut Backend<F>,
    ) {
        if request.in_controller {
            // A reset takes a time of its own after the controller's.
            let lane = (request.op != Op::Reset)
                .then(|| IN_CONTROLLER[usize::from(request.op == Op::Read)]);
            below.flash.set_timer(start_ns, id, lane);
        } else if request.awaits_data {
            self.cross_link(id, below);
        } else {
            self.finish_part(id, below);
        }
    }

    /// Sends a request's data over the link; false if there is nothing to wait for.
    #[inline]
    fn cross_link<F: ?Sized>(&mut self, id: u32, below: &mut Backend<F>) -> bool {
        let Admitted { size_bytes, op, number, .. } = self.requests[id];
        let Some(link) = self.link.as_mut().filter(|_| size_bytes > 0) else { return false };
        let now_ns = below.flash.now_ns();
        let done_ns = link.carry(now_ns, size_bytes, op == Op::Read);
        below.flash.set_timer(done_ns, id, Some(ON_LINK[usize::from(op == Op::Read)]));
        below.flash.probes().tell(move |probe| probe.link_crossed(number, done_ns - now_ns));
        true
    }

    /// A timer that the host set has run out: this request has left the controller or the link.
    pub fn timer_ended<F: Ftl + ?Sized>(
        &mut self,
        id: u32,
        below: &mut Backend<F>,
    ) -> Result<(), Fault> {
        if id == ZONES_FREED {
            return self.start_waiting_for_zones(below);
        }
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
            self.resume_page(lpn, in_controller, below)?;
        }
        match op {
            Op::Trim => self.resume_long_trim(id, below)?,
            Op::Finish => self.pad_zone(id, below),
            _ => {}
        }
        self.finish_part(id, below);
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn resume_page<F: Ftl + ?Sized>(
        &mut self,
        lpn: Lpn,
        left_controller: bool,
        below: &mut Backend<F>,
    ) -> Result<(), Fault> {
        let Some(page) = self.pages.find(lpn) else { return Ok(()) };
        // A write that ended meanwhile has taken its data with it.
        if left_controller && self.pages[page].writes == 0 {
            self.pages[page].data = None;
        }
        self.advance_page(page, below)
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
                op: if request.is_append { Op::Append } else { op },
                arrival_ns,
                latency_ns: now_ns - arrival_ns,
                queue: request.queue,
                size_bytes: request.size_bytes,
                pages: request.run.pages,
            });
        }
        self.last_completion_ns = now_ns;
        if let Some(turns) = &mut self.turns
            && turns.release(id)
        {
            flash.set_timer(now_ns, ZONES_FREED, None);
        }
        self.requests.release(id);
    }
}
