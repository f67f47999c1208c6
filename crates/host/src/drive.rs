//! One drive, and the clock that its parts share. Each part keeps its own timers.
//!
//! No command reaches the cache sooner than the controller's least latency after its submission. So
//! the cache and the flash may run that far ahead of the host without any result changing, and the
//! host's side then takes its completions and submits its requests several at a time. A host that
//! does not wait for completions may run ahead in its turn, which gives prefetches time to arrive.

use std::ops::Range;

use flashlane_base::{Fault, Lpn, MAX_TIME_NS, NEVER, ensure, reached};
use flashlane_flash::{Ended, Flash, Outcome};
use flashlane_ftl::Ftl;
use flashlane_workload::{Op, Request};

use crate::cache::{Backend, Cache};
use crate::command::{Command, Commands, Waiter};
use crate::device::{Completion, Device, Halt, Status, Wake};
use crate::interface::HostInterface;
use crate::link::Link;
use crate::lookahead::Lookahead;
use crate::settings::HostSettings;
use crate::split::PageRun;

/// The drive pauses after about this many instants and pages: some milliseconds.
const WORK_PER_PAUSE: i64 = 1 << 16;
/// While the drive holds fewer requests, the host may submit ahead of the flash.
const MOST_AHEAD: u32 = 48;

#[derive(Clone)]
pub struct Drive {
    pub interface: HostInterface,
    pub cache: Cache,
    pub(crate) below: Backend,
    lookahead: Lookahead,
    /// How far the cache and the flash may be ahead of the host.
    slack_ns: u64,
    /// Whether nothing in the drive waits for the host to take a completion.
    ignores_delivery: bool,
    /// How long the host must be silent for the FTL to be told, if it wants to be.
    idle_after_ns: Option<u64>,
    host_is_idle: bool,
    /// Whether more requests are to come. Only then can the host fall idle.
    pub expects_requests: bool,
    work_per_pause: i64,
    work_left: i64,
}

impl Drive {
    pub fn new(
        settings: &HostSettings,
        interface: HostInterface,
        cache: Cache,
        ftl: Box<dyn Ftl>,
        flash: Flash,
    ) -> Drive {
        let commands = Commands::new(settings.link_bytes_per_s.map(Link::new));
        let idle_after_ns = ftl.idle_after_ns();
        let lookahead_ns =
            if idle_after_ns.is_some() { 0 } else { interface.controller.least_latency_ns() };
        Drive {
            ignores_delivery: idle_after_ns.is_none() && interface.turns.is_none(),
            interface,
            cache,
            below: Backend { commands, ftl, flash },
            lookahead: Lookahead::default(),
            slack_ns: lookahead_ns.saturating_sub(1),
            idle_after_ns,
            host_is_idle: false,
            expects_requests: true,
            work_per_pause: WORK_PER_PAUSE,
            work_left: WORK_PER_PAUSE,
        }
    }

    pub fn ftl(&self) -> &dyn Ftl {
        &*self.below.ftl
    }

    pub fn flash(&self) -> &Flash {
        &self.below.flash
    }

    pub fn ftl_and_flash(&mut self) -> (&mut dyn Ftl, &mut Flash) {
        (&mut *self.below.ftl, &mut self.below.flash)
    }

    pub fn into_ftl(self) -> Box<dyn Ftl> {
        self.below.ftl
    }

    /// For a caller that wants to look at the drive every few requests.
    pub fn pause_often(&mut self) {
        (self.work_per_pause, self.work_left) = (WORK_PER_PAUSE >> 7, 0);
    }

    /// From now on a write-back buffer flushes as if writes of so many pages were always waiting.
    pub fn flush_unasked(&mut self, pages: usize) {
        self.cache.flush_unasked(pages, &mut self.below);
        self.take_news();
    }

    /// Runs the flash's own work, such as GC, to its end or at most to a time. None is begun for idleness.
    pub fn settle(&mut self, until_ns: u64) -> Halt {
        self.wake_host();
        let expected = std::mem::replace(&mut self.expects_requests, false);
        let halt = loop {
            self.below.flash.dispatch(0, &mut *self.below.ftl);
            let next_ns = self.next_event_ns().min(until_ns);
            if self.next_event_ns() > MAX_TIME_NS || self.now_ns() >= until_ns {
                break Halt::Done;
            }
            match self.advance(Wake::ByCompletion(next_ns.max(self.now_ns() + 1)), 0) {
                Halt::Done => {}
                halt => break halt,
            }
        };
        self.expects_requests = expected;
        halt
    }

    /// For when no event is pending.
    pub fn audit(&self) -> Result<(), Fault> {
        self.below.flash.audit()?;
        ensure(self.below.commands.records.is_empty(), "every tag has been completed")?;
        self.cache.audit()
    }

    #[inline(always)]
    fn wake_host(&mut self) {
        if self.host_is_idle {
            self.host_is_idle = false;
            self.below.ftl.host_woke();
        }
    }

    /// Starts a command that has its slot and its zones.
    #[inline(always)]
    fn start(&mut self, id: u32) {
        let Drive { interface, cache, below, .. } = self;
        let exit_ns = interface.start(id, &mut below.commands, &mut below.flash);
        let Command { op, run, .. } = below.commands.records[id];
        if op != Op::Read {
            cache.order_reads_from(exit_ns, &interface.arriving[0], below);
            if op != Op::Write || interface.turns.is_some() {
                self.start_special(id, exit_ns);
            }
        }
        let Drive { interface, cache, below, lookahead, .. } = self;
        cache.admit(id, below);
        let command = &mut below.commands.records[id];
        let ready_ns = command.ready_ns;
        command.key = lookahead.take_key(run.first);
        if ready_ns > below.flash.now_ns() {
            command.key = command.key.or_else(|| Lookahead::prefetch_one(run.first, &*below.ftl));
            return interface.arriving[usize::from(op != Op::Read)].set(ready_ns, id);
        }
        self.arrive(id);
        self.take_news();
    }

    /// What a trim, or a command of a zoned drive, does as it starts.
    #[inline(never)]
    fn start_special(&mut self, id: u32, exit_ns: u64) {
        let Command { op, run, offset_bytes, size_bytes, .. } = self.below.commands.records[id];
        let Some(turns) = &mut self.interface.turns else {
            let request = Request { offset_bytes, size_bytes, op, ..Request::default() };
            return self
                .interface
                .addresses
                .long_trim(&request)
                .into_iter()
                .for_each(|ranges| self.trim_at_once(id, ranges));
        };
        match op {
            Op::Write => {
                // Zones are written and activated in order, so a read that holds up one write holds up all after it.
                let Backend { commands, flash, .. } = &mut self.below;
                let overlaps = |read: PageRun| {
                    read.first < run.first + run.pages && run.first < read.first + read.pages
                };
                let mut reads = self.interface.arriving[0]
                    .latest_first()
                    .take_while(|&(read_ns, _)| read_ns >= exit_ns);
                let read_ns = reads
                    .find(|&(_, read)| overlaps(commands.records[read].run))
                    .map_or(0, |(read_ns, _)| read_ns);
                let Command { number, ready_ns, .. } = &mut commands.records[id];
                let held_ns = turns.note_write(id, run.pages, read_ns).saturating_sub(*ready_ns);
                *ready_ns += held_ns;
                flash.probes().tell(|probe| {
                    probe.request_started(*number, self.interface.now_ns, exit_ns + held_ns)
                });
            }
            Op::Reset => {
                let (zones, size) = (turns.zones_of(id), turns.zones.layout.size);
                let lpns = Lpn(u64::from(zones.start) * size)..Lpn(u64::from(zones.end) * size);
                self.below.flash.probes().tell(|probe| probe.range_trimmed(lpns.clone()));
                turns.time_reset(id, self.interface.now_ns, exit_ns);
            }
            _ => {}
        }
    }

    /// A long trim unmaps its pages at once, all but those that the cache knows of.
    fn trim_at_once(&mut self, id: u32, ranges: [Range<Lpn>; 2]) {
        reached("a long trim");
        // The result must not depend on how far ahead the flash happens to be.
        let time_ns = self.interface.now_ns + self.slack_ns;
        while self.below.flash.now_ns() < time_ns && !self.below.flash.is_worn_out() {
            self.step_out_of_line(time_ns);
        }
        self.cache.admit_long_trim(id, ranges, &self.interface.arriving[0], &mut self.below);
        self.take_news();
    }

    /// A command has left the controller and the link.
    #[inline(always)]
    fn arrive(&mut self, id: u32) {
        if matches!(self.below.commands.records[id].op, Op::Reset | Op::Finish) {
            return self.arrive_in_zones(id);
        }
        self.cache.arrive(id, &mut self.below);
        self.below.commands.end_parts(id, 1, &mut self.below.flash);
    }

    /// A reset comes here twice: as it leaves the controller, and when its own time has passed.
    #[inline(never)]
    fn arrive_in_zones(&mut self, id: u32) {
        let Backend { commands, ftl, flash } = &mut self.below;
        let turns = self.interface.turns.as_ref().expect("only a zoned drive has zones");
        let (command, zones) = (&mut commands.records[id], turns.zones_of(id));
        if !std::mem::replace(&mut command.is_ready, true) {
            let ftl = ftl.zones().expect("its FTL is zoned");
            command.parts_left += zones.len() as u32;
            for (index, zone) in (0..).zip(zones) {
                let tag = Waiter::Page { command: id, index }.tag();
                if command.op == Op::Reset {
                    ftl.reset(zone, tag, flash)
                } else {
                    ftl.finish(zone, tag, flash)
                }
            }
            if command.op == Op::Reset && turns.reset_ns(id).end > flash.now_ns() {
                return self.interface.arriving[1].set(turns.reset_ns(id).end, id);
            }
        }
        self.end_zone_part(id);
    }

    /// All of a reset's time counts as the controller's.
    fn end_zone_part(&mut self, id: u32) {
        let Backend { commands, flash, .. } = &mut self.below;
        let Command { number, op, parts_left, .. } = commands.records[id];
        if let Some(turns) =
            self.interface.turns.as_ref().filter(|_| op == Op::Reset && parts_left == 1)
        {
            let (start_ns, end_ns) = (turns.reset_ns(id).start, flash.now_ns());
            flash.probes().tell(|probe| probe.request_started(number, start_ns, end_ns));
        }
        commands.end_parts(id, 1, flash);
    }

    /// Passes on all that the flash and the FTL have to report.
    #[inline(always)]
    pub(crate) fn take_news(&mut self) {
        while let Some(ended) = self.below.flash.pop_ended() {
            self.take(ended);
        }
    }

    #[inline(always)]
    fn take(&mut self, ended: Ended) {
        let Drive { interface, cache, below, .. } = self;
        if ended.outcome == Outcome::Freed {
            return cache.free_slots(ended, below);
        }
        // The FTL first: what a completion sets off may ask it for the same page.
        if let Some(ftl_tag) = ended.ftl_tag {
            below.ftl.transaction_ended(ftl_tag, ended.data, &mut below.flash);
        }
        let Some(tag) = ended.tag else { return };
        match Waiter::of(tag) {
            Waiter::Flush { line, page } => cache.flush_ended(line, page, ended, below),
            Waiter::Page { command, index } => match below.commands.records[command].op {
                Op::Read => {
                    interface.counters.unwritten_pages +=
                        u64::from(ended.pages) * u64::from(ended.outcome == Outcome::Unwritten);
                    cache.read_ended(command, index, ended, below);
                }
                Op::Reset => self.end_zone_part(command),
                Op::Finish => below.commands.end_pages(tag, 1, false, &mut below.flash),
                _ => cache.change_ended(command, index, ended, below),
            },
        }
    }

    /// Ends the open instant, and opens the next at which anything happens, or `limit_ns` if that is
    /// sooner. The host submits nothing before `quiet_until_ns`. Returns false if there is no such instant.
    #[inline(always)]
    fn step(&mut self, limit_ns: u64, quiet_until_ns: u64) -> bool {
        let Backend { flash, ftl, .. } = &mut self.below;
        let [reads_ns, others_ns] =
            self.interface.arriving.each_ref().map(|timers| timers.first_ns());
        let arrival_ns = reads_ns.min(others_ns);
        flash.dispatch(quiet_until_ns.min(arrival_ns), &mut **ftl);
        if flash.is_worn_out() {
            return true;
        }
        let next_ns = flash.next_event_ns().min(arrival_ns).min(limit_ns);
        if self.idle_after_ns.is_some() && self.falls_idle_before(next_ns) {
            return true;
        }
        if next_ns > MAX_TIME_NS {
            return false;
        }
        self.below.flash.advance_to(next_ns, &mut *self.below.ftl);
        self.take_news();
        if arrival_ns == next_ns {
            while let Some(id) = self.pop_arrival(next_ns) {
                self.arrive(id);
                self.take_news();
            }
        }
        true
    }

    #[inline(never)]
    fn step_out_of_line(&mut self, limit_ns: u64) {
        self.step(limit_ns, 0);
    }

    #[inline(always)]
    fn pop_arrival(&mut self, now_ns: u64) -> Option<u32> {
        let [reads, others] = &mut self.interface.arriving;
        reads.pop_due(now_ns).or_else(|| others.pop_due(now_ns))
    }

    /// If the host falls idle before this time, opens that instant and tells the FTL.
    #[inline(never)]
    fn falls_idle_before(&mut self, time_ns: u64) -> bool {
        let Backend { flash, ftl, .. } = &mut self.below;
        let idle_ns = self
            .idle_after_ns
            .map_or(NEVER, |after_ns| self.interface.last_completion_ns + after_ns);
        let falls_idle = self.interface.outstanding == 0
            && self.expects_requests
            && !self.host_is_idle
            && idle_ns < time_ns;
        if falls_idle {
            flash.advance_to(flash.now_ns().max(idle_ns), &mut **ftl);
            self.host_is_idle = true;
            ftl.host_fell_idle(flash);
            self.take_news();
        }
        falls_idle
    }

    /// Runs the cache and the flash to the host's next time, and as far past it as is safe.
    #[inline(never)]
    fn run_flash(&mut self, until_ns: u64, stops_early: bool, horizon_ns: u64) -> Halt {
        let ignored_ns = if stops_early { 0 } else { NEVER };
        loop {
            let host_ns = (self.below.commands.first_completion_ns | ignored_ns).min(until_ns);
            let (now_ns, is_worn_out) = (self.below.flash.now_ns(), self.below.flash.is_worn_out());
            let limit_ns = host_ns.saturating_add(self.slack_ns).min(horizon_ns).max(host_ns);
            if now_ns >= limit_ns || is_worn_out {
                self.interface.now_ns = host_ns.min(now_ns).max(self.interface.now_ns);
                return if host_ns > now_ns { Halt::WornOut } else { Halt::Done };
            }
            self.work_left -= 1;
            if self.work_left < 0 {
                self.work_left = self.work_per_pause;
                return Halt::Paused;
            } else if !self.step(limit_ns, host_ns) {
                return Halt::Silent;
            }
        }
    }

    #[inline(never)]
    fn release_zones(&mut self, id: u32) {
        let started = self.interface.turns.as_mut().map(|turns| turns.release(id));
        started.into_iter().flatten().for_each(|id| self.start(id));
    }
}

impl Device for Drive {
    #[inline(always)]
    fn now_ns(&self) -> u64 {
        self.interface.now_ns
    }

    #[inline(always)]
    fn has_slot(&self) -> bool {
        self.interface.has_slot()
    }

    #[inline(always)]
    fn outstanding(&self) -> u32 {
        self.interface.outstanding
    }

    fn fetches_from_ns(&self, op: Op) -> u64 {
        self.interface.controller.fetches_from_ns(op)
    }

    #[inline(always)]
    fn submit(&mut self, request: &Request, queue: u32) -> u64 {
        self.wake_host();
        let (number, Backend { commands, flash, .. }) =
            (self.interface.admitted(), &mut self.below);
        self.work_left -= 1 + (request.size_bytes.min(1 << 30) >> 12) as i64;
        if let Some(id) = self.interface.admit(request, queue, commands, flash) {
            self.start(id);
        }
        number
    }

    #[inline(never)]
    fn prefetch(&mut self, coming: &[Request]) {
        self.lookahead.prefetch(coming, &self.interface.addresses, &self.cache, &*self.below.ftl);
    }

    fn next_event_ns(&self) -> u64 {
        let arrivals = self.interface.arriving.iter().map(|timers| timers.first_ns());
        arrivals.fold(
            self.below.flash.next_event_ns().min(self.below.commands.first_completion_ns),
            u64::min,
        )
    }

    #[inline(always)]
    fn advance(&mut self, wake: Wake, horizon_ns: u64) -> Halt {
        let (until_ns, stops_early) = match wake {
            Wake::At(until_ns) if self.ignores_delivery => (until_ns, false),
            Wake::At(until_ns) | Wake::ByCompletion(until_ns) => (until_ns, true),
        };
        let host_ns = if stops_early {
            self.below.commands.first_completion_ns.min(until_ns)
        } else {
            until_ns
        };
        let stays_ahead = !stops_early
            && self.slack_ns > 0
            && self.interface.outstanding < MOST_AHEAD
            && until_ns < horizon_ns.min(MAX_TIME_NS);
        if self.work_left < 0 {
            self.work_left = self.work_per_pause;
            return Halt::Paused;
        } else if host_ns > self.below.flash.now_ns() && !stays_ahead {
            return self.run_flash(until_ns, stops_early, horizon_ns);
        }
        self.interface.now_ns = host_ns.max(self.interface.now_ns);
        Halt::Done
    }

    #[inline(always)]
    fn has_completion(&self) -> bool {
        self.below.commands.first_completion_ns <= self.interface.now_ns
    }

    #[inline(always)]
    fn pop_completion(&mut self) -> Option<Completion> {
        if !self.has_completion() {
            return None;
        }
        let Backend { commands, flash, .. } = &mut self.below;
        let (id, completion) = self.interface.deliver(commands, flash);
        if self.interface.turns.is_some() && matches!(completion.status, Status::Success) {
            self.release_zones(id);
        }
        Some(completion)
    }

    fn programmed(&mut self) -> &mut Vec<Lpn> {
        self.below.ftl.counters().programmed.get_or_insert_default()
    }
}
