//! One drive: its parts, and how a host uses it.

mod clock;
mod commands;
mod gc_control;
mod member;
mod reclaim;
mod unbuffered;
mod zone_commands;

use flashlane_base::{Fault, Lpn, MAX_TIME_NS, NEVER, ensure};
use flashlane_flash::{BusyTime, Flash};
use flashlane_ftl::Ftl;
use flashlane_workload::{Op, Request};

use self::unbuffered::Reserved;
use crate::cache::{Backend, Cache};
use crate::command::Commands;
use crate::device::{Completion, Device, Halt, Status, Wake};
use crate::interface::HostInterface;
use crate::link::Link;
use crate::lookahead::Lookahead;
use crate::settings::HostSettings;

/// The drive pauses after about this many instants and pages: some milliseconds.
const WORK_PER_PAUSE: i64 = 1 << 16;
/// While the drive holds fewer requests, the host may submit ahead of the flash.
const MOST_AHEAD: u32 = 48;

#[derive(Clone)]
pub struct Drive {
    pub interface: HostInterface,
    pub cache: Cache,
    pub(crate) below: Backend,
    reserved: Reserved,
    lookahead: Lookahead,
    /// How far the cache and the flash may be ahead of the host.
    slack_ns: u64,
    /// Whether nothing in the drive waits for the host to take a completion.
    ignores_delivery: bool,
    /// How long the host must be silent for the FTL to be told; `NEVER` if it does not want to be.
    idle_after_ns: u64,
    /// How soon after a request the drive may act unasked: that time, or 0 if blocks can fall due.
    unasked_after_ns: u64,
    /// It does not act unasked before this time. From then on, neither side runs ahead of the other.
    awake_until_ns: u64,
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
        mut cache: Cache,
        ftl: Box<dyn Ftl>,
        flash: Flash,
    ) -> Drive {
        let commands = Commands::new(settings.link_bytes_per_s.map(Link::new));
        if let Some((buffer, pages)) = cache.buffer.as_mut().zip(ftl.overdraft_pages()) {
            buffer.overdraft_left = pages;
        }
        let idle_after_ns = ftl.idle_after_ns().unwrap_or(NEVER);
        let unasked_after_ns = if flash.reclaims() { 0 } else { idle_after_ns };
        let lookahead_ns = interface.controller.least_latency_ns();
        Drive {
            ignores_delivery: interface.turns.is_none(),
            interface,
            cache,
            below: Backend { commands, ftl, flash },
            reserved: Reserved::default(),
            lookahead: Lookahead::default(),
            slack_ns: lookahead_ns.saturating_sub(1),
            idle_after_ns,
            unasked_after_ns,
            awake_until_ns: unasked_after_ns,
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

    /// The flash's busy time from the start until now. Call this before reading its counters.
    pub fn busy_time(&mut self) -> BusyTime {
        match self.reserved.is_in_use {
            true => self.reserved.flash.busy_time(self.now_ns()),
            false => self.below.flash.busy_time(),
        }
    }

    /// For when no event is pending.
    pub fn audit(&self) -> Result<(), Fault> {
        self.below.flash.audit()?;
        ensure(self.reserved.flash.is_at_rest(), "no reserved work is left")?;
        ensure(self.below.commands.records.is_empty(), "every tag has been completed")?;
        self.cache.audit()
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
        self.awake_until_ns = self.interface.now_ns.saturating_add(self.unasked_after_ns);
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
        let Backend { flash, commands, .. } = &self.below;
        // What the open instant will start is known only once it has ended.
        let has_work = self.interface.admitted() > 0 || self.is_collecting();
        let dispatch_ns =
            if has_work && flash.awaits_dispatch() { flash.now_ns() + 1 } else { NEVER };
        arrivals.fold(
            flash.next_event_ns().min(commands.first_completion_ns).min(dispatch_ns),
            u64::min,
        )
    }

    #[inline(always)]
    fn advance(&mut self, wake: Wake, horizon_ns: u64) -> Halt {
        let horizon_ns = horizon_ns.min(self.awake_until_ns);
        let (until_ns, stops_early) = match wake {
            Wake::At(until_ns) if self.ignores_delivery && until_ns <= self.awake_until_ns => {
                (until_ns, false)
            }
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
