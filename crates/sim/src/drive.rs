//! The event loop of one drive, compiled for each way of mounting an FTL.
//!
//! An instant is open from when its events have been handled until the next step dispatches. Requests
//! that are admitted meanwhile all count as simultaneous, and may share commands.

use flashlane_base::store::Prefetch;
use flashlane_base::{Diagnostic, Error, Fault, MAX_TIME_NS, NEVER, Setting};
use flashlane_flash::{Answer, Due, Ended, Finishing, FlashPort};
use flashlane_ftl::Mounted;
use flashlane_host::{Backend, Host};
use flashlane_workload::Request;

use crate::metrics::LastArrival;

/// The map entries of this many coming requests are fetched together, so that their waits overlap.
const LOOKAHEAD: usize = 16;
/// The loop pauses after about this many events and pages: some milliseconds.
const WORK_PER_PAUSE: i64 = 1 << 16;

/// Why the loop came back.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Halt {
    Done,
    /// For the caller to report progress, and then to ask again.
    Paused,
    WornOut,
}

pub struct Drive<F: ?Sized> {
    pub host: Host,
    pub below: Backend<F>,
    pub last_arrival: LastArrival,
    idle_after_ns: Option<u64>,
    host_is_idle: bool,
    work_per_pause: i64,
    work_left: i64,
}

impl<F: Mounted + ?Sized> Clone for Drive<F> {
    fn clone(&self) -> Self {
        Drive { host: self.host.clone(), below: self.below.clone(), ..*self }
    }
}

impl<F: Mounted + ?Sized> Drive<F> {
    pub fn new(host: Host, below: Backend<F>) -> Self {
        let (idle_after_ns, last_arrival) = (below.ftl.idle_after_ns(), LastArrival::default());
        Drive {
            host,
            below,
            last_arrival,
            idle_after_ns,
            host_is_idle: false,
            work_per_pause: WORK_PER_PAUSE,
            work_left: WORK_PER_PAUSE,
        }
    }

    /// For a caller that wants to look at the drive every few requests.
    pub fn pause_often(&mut self) {
        (self.work_per_pause, self.work_left) = (WORK_PER_PAUSE >> 7, 0);
    }

    /// Admits requests in order, taking each off the front of `requests`, and stops the clock at the
    /// last admission. They arrive `start_ns` after their times, or with `None` as slots come free.
    /// The clock never passes `until_ns`: what cannot enter by then is left.
    #[inline(never)]
    pub fn feed(
        &mut self,
        requests: &mut &[Request],
        start_ns: Option<u64>,
        until_ns: u64,
    ) -> Result<Halt, Error> {
        while let Some((request, rest)) = requests.split_first() {
            if rest.len() % LOOKAHEAD == 0 {
                self.prefetch(rest);
            }
            let arrival_ns = start_ns.map_or(0, |it| it.saturating_add(request.arrival_ns));
            while self.below.flash.now_ns() < arrival_ns || !self.host.has_slot() {
                let horizon_ns = if self.host.has_slot() { arrival_ns } else { NEVER };
                if self.below.flash.now_ns() >= until_ns {
                    return Ok(Halt::Done);
                }
                let stepped = self.step(horizon_ns.min(until_ns), true)?;
                match self.halt() {
                    Some(Halt::WornOut) => return Ok(Halt::WornOut),
                    _ if !stepped => return Err(self.stalled(arrival_ns)),
                    Some(halt) => return Ok(halt),
                    None => {}
                }
            }
            let now_ns = self.below.flash.now_ns();
            let arrival_ns = start_ns.map_or(now_ns, |_| arrival_ns);
            self.last_arrival.note(arrival_ns, now_ns - arrival_ns, self.host.outstanding());
            let pauses = self.admit(&Request { arrival_ns, ..*request }, 0)?;
            *requests = rest;
            if pauses {
                return Ok(Halt::Paused);
            }
        }
        Ok(Halt::Done)
    }

    /// Gives a free slot to a request from a submission queue. Returns whether it is time to pause.
    #[inline(always)]
    pub fn admit(&mut self, request: &Request, queue: u32) -> Result<bool, Error> {
        self.wake_host();
        self.host.admit(request, queue, &mut self.below)?;
        self.pass_answers_up()?;
        self.work_left -= 1 + (request.size_bytes >> 12) as i64;
        let pauses = self.work_left < 0;
        if pauses {
            self.work_left = self.work_per_pause;
        }
        Ok(pauses)
    }

    /// Goes on to the next instant at which anything happens, or to `horizon_ns` if that is sooner.
    /// Returns a reason not to go further.
    #[inline(always)]
    pub fn next_instant(&mut self, horizon_ns: u64) -> Result<Option<Halt>, Error> {
        let stepped = self.step_out_of_line(horizon_ns)?;
        match self.halt() {
            halt if stepped || halt == Some(Halt::WornOut) => Ok(halt),
            _ => Err(self.stalled(horizon_ns)),
        }
    }

    /// Runs to a time, and leaves that instant open.
    pub fn run_until(&mut self, until_ns: u64) -> Result<Halt, Error> {
        self.run_while(until_ns, |drive| drive.below.flash.now_ns() < until_ns)
    }

    /// Runs until no request is outstanding, or at most to a time.
    pub fn serve(&mut self, until_ns: u64) -> Result<Halt, Error> {
        self.run_while(until_ns, |drive| {
            drive.host.outstanding() > 0 && drive.below.flash.now_ns() < until_ns
        })
    }

    /// Runs until the flash work that is under way, such as GC, has ended, or the clock has reached
    /// or passed a time. None is begun for idleness.
    pub fn settle(&mut self, until_ns: u64) -> Result<Halt, Error> {
        self.wake_host();
        while !self.below.ftl.is_worn_out() {
            let stepped = self.step_out_of_line(NEVER)?;
            match self.halt() {
                None if stepped && self.below.flash.now_ns() < until_ns => {}
                halt => return Ok(halt.unwrap_or(Halt::Done)),
            }
        }
        Ok(Halt::WornOut)
    }

    #[inline(always)]
    fn run_while(&mut self, until_ns: u64, goes_on: impl Fn(&Self) -> bool) -> Result<Halt, Error> {
        if self.below.ftl.is_worn_out() {
            return Ok(Halt::WornOut);
        }
        while goes_on(self) {
            if let Some(halt) = self.next_instant(until_ns)? {
                return Ok(halt);
            }
        }
        Ok(Halt::Done)
    }

    #[inline(never)]
    fn step_out_of_line(&mut self, until_ns: u64) -> Result<bool, Fault> {
        self.step(until_ns, until_ns != NEVER)
    }

    #[inline(always)]
    fn halt(&mut self) -> Option<Halt> {
        self.work_left -= 1;
        if self.below.ftl.is_worn_out() {
            return Some(Halt::WornOut);
        }
        (self.work_left < 0).then(|| {
            self.work_left = self.work_per_pause;
            Halt::Paused
        })
    }

    #[inline(never)]
    fn prefetch(&self, coming: &[Request]) {
        for (group, distance) in
            coming.chunks(LOOKAHEAD).skip(1).zip([Prefetch::Near, Prefetch::Far])
        {
            for request in group {
                self.below.ftl.prefetch(self.host.addresses().first_page(request), distance);
            }
        }
    }

    #[inline(always)]
    fn wake_host(&mut self) {
        if self.host_is_idle {
            self.host_is_idle = false;
            self.below.ftl.host_woke();
        }
    }

    /// Ends this instant, and opens the next at which anything happens, or `horizon_ns` if that is
    /// sooner. Returns false if there is none. A host can fall idle only if more of it is to come.
    #[inline(always)]
    fn step(&mut self, horizon_ns: u64, more_to_come: bool) -> Result<bool, Fault> {
        let Backend { flash, ftl, .. } = &mut self.below;
        flash.dispatch(ftl.binding())?;
        let next_ns = flash.next_event_ns().min(horizon_ns);
        if let Some(after_ns) = self.idle_after_ns
            && self.host.outstanding() == 0
            && !self.host_is_idle
            && more_to_come
            && self.host.last_completion_ns() + after_ns < next_ns
        {
            flash.advance_to(flash.now_ns().max(self.host.last_completion_ns() + after_ns));
            self.host_is_idle = true;
            ftl.host_fell_idle(flash);
            return Ok(true);
        }
        if next_ns > MAX_TIME_NS {
            return Ok(false);
        }
        flash.advance_to(next_ns);
        let mut quiet_until_ns = horizon_ns;
        while let Some(due) = self
            .below
            .flash
            .next_due(std::mem::take(&mut quiet_until_ns), self.below.ftl.binding())?
        {
            match due {
                Due::Work(finishing) => self.finish(finishing)?,
                Due::Transferred(ticket) => self.host.acknowledge(ticket, &mut self.below),
                Due::Timer(id) => self.host.timer_ended(id, &mut self.below)?,
            }
        }
        self.pass_answers_up()?;
        Ok(true)
    }

    #[inline(always)]
    fn finish(&mut self, mut finishing: Finishing) -> Result<(), Fault> {
        loop {
            let Backend { flash, ftl, .. } = &mut self.below;
            let Some(Ended { token, ticket, data }) =
                flash.finish_next(&mut finishing, ftl.binding())
            else {
                return Ok(());
            };
            // The FTL first: what the answer sets off may ask it for the same page.
            if let Some(token) = token {
                ftl.work_ended(token, data, flash);
            }
            if let Some(ticket) = ticket {
                self.host.answered(Answer { ticket, data, unwritten: false }, &mut self.below)?;
            }
        }
    }

    #[inline(always)]
    pub fn pass_answers_up(&mut self) -> Result<(), Fault> {
        if self.below.flash.has_answers() { self.pass_each_answer_up() } else { Ok(()) }
    }

    #[inline(never)]
    fn pass_each_answer_up(&mut self) -> Result<(), Fault> {
        while let Some(answer) = self.below.flash.pop_answer() {
            self.host.answered(answer, &mut self.below)?;
        }
        Ok(())
    }

    /// Why nothing more will happen, though something should.
    #[cold]
    fn stalled(&self, awaited_ns: u64) -> Error {
        let is_late = |time_ns| (MAX_TIME_NS..NEVER).contains(&time_ns);
        let (outstanding, next_ns) = (self.host.outstanding(), self.below.flash.next_event_ns());
        if outstanding == 0 || is_late(awaited_ns) || is_late(next_ns) {
            let settings = [Setting::named("speed"), Setting::to("mode", "saturated")];
            return Diagnostic::new("time-overflow", "simulated time would pass 292 years")
                .suggest("check the trace's time unit, or use {} or {}", settings)
                .into();
        }
        Fault::new("stalled", format!("the drive fell silent with {outstanding} requests unserved"))
            .into()
    }
}
