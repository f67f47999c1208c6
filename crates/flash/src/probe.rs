//! The one interface through which checkers, the latency breakdown and the timeline watch a run.
//!
//! Probes see the same code that runs without them, and change nothing but the [`Data`] that stands
//! for a page's contents. With none attached, each call costs one untaken branch.

use std::any::Any;
use std::ops::Range;

use dyn_clone::DynClone;
use flashlane_base::{DieId, Fault, Lpn, Ppa};
use flashlane_nand::{CommandKind, Span};
use flashlane_workload::{Op, Request};

use crate::work::{Data, Ticket, Work};

/// A command that the array has accepted.
#[derive(Debug, Clone, Copy)]
pub struct Issued {
    pub issued_ns: u64,
    pub die: DieId,
    pub kind: CommandKind,
    pub span: Span,
}

/// One page, or block, of a command.
#[derive(Debug, Clone)]
pub struct Part {
    pub work: Work,
    /// When it was submitted, or drawn as a step of GC.
    pub queued_ns: u64,
    /// A step of GC holds its die from the moment that it is drawn.
    pub is_gc_step: bool,
    /// Its own share of the command's time on the channel.
    pub channel_ns: Range<u64>,
}

/// What a ticket was held back for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    /// Other requests, or the map.
    Contention,
    /// GC, a merge or wear levelling.
    Background,
}

/// Requests are numbered from 0, in order of admission.
#[allow(unused_variables)]
pub trait Probe: Any + DynClone + Send {
    /// A request has its slot.
    fn request_admitted(&mut self, number: u64, request: &Request) {}

    /// Its zone and the controller will let it go on at `start_ns`. The controller has it from `now_ns`.
    fn request_started(&mut self, number: u64, now_ns: u64, start_ns: u64) {}

    /// A long trim covers these pages, without a ticket for each.
    fn range_trimmed(&mut self, lpns: Range<Lpn>) {}

    /// A request waits for the host link, and crosses it, in this time.
    fn link_crossed(&mut self, number: u64, length_ns: u64) {}

    /// One page of a request enters the drive. A write carries `data`.
    fn page_admitted(&mut self, ticket: Ticket, op: Op, lpn: Lpn, data: &mut Data) {}

    fn waited(&mut self, ticket: Ticket, length_ns: u64, wait: Wait) {}

    /// A flush of the buffer has ended, and its slot goes to these writes, which have waited
    /// since the times beside them.
    fn flushed(&mut self, flush: Ticket, unblocked: &[(Ticket, u64)]) {}

    fn command(&mut self, command: Issued, parts: &mut [Part]) -> Result<(), Fault> {
        Ok(())
    }

    /// Work that was reporting a token, and answered no ticket itself, has ended for these.
    fn served(&mut self, token: u32, tickets: &mut dyn Iterator<Item = Ticket>) {}

    /// A unit's data is ready in memory for the coming program of its page.
    fn unit_staged(&mut self, at: Ppa, index: u32, data: Data) {}

    /// Turns the `data` that a read of a page has brought into that of one of its units.
    fn unit_read(&mut self, at: Ppa, index: u32, data: &mut Data) {}

    /// A read, or a write of part of a page, has got what the page held.
    fn page_read(&mut self, ticket: Ticket, lpn: Lpn, data: Data) -> Result<(), Fault> {
        Ok(())
    }

    /// A request hears that a page is done; `at_transfer` if that is before its program has ended.
    fn page_done(&mut self, number: u64, ticket: Ticket, at_transfer: bool) {}

    fn request_completed(&mut self, number: u64, now_ns: u64) {}

    /// The initial state gives these logical pages their [`Data::initial`].
    fn preloaded(&mut self, lpns: &[Lpn]) {}

    /// A page is written or trimmed without a clock. A write carries `data`.
    fn page_untimed(&mut self, op: Op, lpn: Lpn, data: &mut Data) {}

    /// Work is done without a clock.
    fn untimed(&mut self, work: &mut Work) {}

    /// Whether it must see the program of every page, even without a clock.
    fn follows_data(&self) -> bool {
        false
    }
}

dyn_clone::clone_trait_object!(Probe);

#[derive(Clone, Default)]
pub struct Probes(Vec<Box<dyn Probe>>);

impl Probes {
    pub fn attach(&mut self, probe: impl Probe) {
        self.0.push(Box::new(probe));
    }

    /// The attached probe of this type.
    pub fn find<P: Probe>(&mut self) -> Option<&mut P> {
        self.0.iter_mut().find_map(|probe| (&mut **probe as &mut dyn Any).downcast_mut())
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn follow_data(&self) -> bool {
        self.0.iter().any(|probe| probe.follows_data())
    }

    #[inline(always)]
    pub fn tell(&mut self, mut news: impl FnMut(&mut dyn Probe)) {
        if !self.is_empty() {
            out_of_line(move || self.0.iter_mut().for_each(|probe| news(&mut **probe)));
        }
    }

    /// As `tell`, for news that a checker may object to.
    #[inline(always)]
    pub fn ask(
        &mut self,
        mut news: impl FnMut(&mut dyn Probe) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        if self.is_empty() {
            return Ok(());
        }
        out_of_line(move || self.0.iter_mut().try_for_each(|probe| news(&mut **probe)))
    }
}

#[cold]
#[inline(never)]
fn out_of_line<T>(work: impl FnOnce() -> T) -> T {
    work()
}
