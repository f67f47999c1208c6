//! The one interface through which checkers, the latency breakdown and the timeline watch a run.
//!
//! Probes see the same code that runs without them, and change nothing but the [`Data`] that stands
//! for a page's contents. With none attached, each call costs one untaken branch. A probe may hear
//! of a step a little early or late, but always with its exact time and in each die's own order.

use std::any::Any;
use std::ops::Range;

use dyn_clone::DynClone;
use flashlane_base::{DieId, Fault, Lpn, Ppa};
use flashlane_nand::Operation;
use flashlane_workload::{Op, Request};

use crate::transaction::{Data, Ended, Tag, Transaction};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CommandKind {
    /// It sets the cells to work.
    Start(Operation),
    /// It moves the sensed pages out.
    DataOut,
    /// It moves in one page of a one-shot program. The last page comes with the `Start`.
    DataIn,
    /// It senses again the pages that have just moved out and did not decode.
    Retry,
    Suspend,
    Resume,
}

/// When a command runs: it has the channel from `start_ns` to `channel_end_ns`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Span {
    pub start_ns: u64,
    pub channel_end_ns: u64,
    /// When the cells are done, or the last data is out.
    pub end_ns: u64,
}

/// A command to one die.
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
    pub transaction: Transaction,
    /// When it was submitted, or drawn as a step of GC.
    pub queued_ns: u64,
    /// A step of GC holds its die from the moment that it is drawn.
    pub is_gc_step: bool,
    /// Its own share of the command's time on the channel.
    pub channel_ns: Range<u64>,
    /// How long the command's cells wait for power, after its time on the channel.
    pub throttled_ns: u64,
}

/// What a tag was held back for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    /// Other requests, or the map.
    Contention,
    /// GC, a merge or wear levelling.
    Background,
    /// The reads of the stripe from which its page was rebuilt.
    Rebuild,
}

/// Requests are numbered from 0, in order of admission.
#[allow(unused_variables)]
pub trait Probe: Any + DynClone + Send {
    /// A request has its slot.
    fn request_admitted(&mut self, number: u64, request: &Request, queue: u32) {}

    /// The controller has the request from `now_ns`, and will let it go on at `start_ns`.
    fn request_started(&mut self, number: u64, now_ns: u64, start_ns: u64) {}

    /// A request waits for the host link, and crosses it, in this time.
    fn link_crossed(&mut self, number: u64, length_ns: u64) {}

    /// A request hears that pages are done; `at_transfer` if that is before their program has ended.
    fn pages_done(&mut self, number: u64, tag: Tag, pages: u32, at_transfer: bool) {}

    /// A flush or a FUA write, which has this tag, has waited for a program that has now ended.
    fn program_awaited(&mut self, program: Ended, sync: Tag) {}

    /// It has waited so long for its data to be durable, and the controller now takes its own time.
    fn request_synced(&mut self, number: u64, sync: Tag, waited_ns: u64, controller_ns: u64) {}

    fn request_completed(&mut self, number: u64, now_ns: u64) -> Result<(), Fault> {
        Ok(())
    }

    /// The drive has refused the request, and changed nothing.
    fn request_rejected(&mut self, number: u64) {}

    /// One logical page of a request takes its place in the order of requests, or is played in
    /// functional mode. A write carries `data`. A tag is given if the page will be read.
    fn page_admitted(&mut self, reader: Option<Tag>, op: Op, lpn: Lpn, data: Data) {}

    /// A long trim or a zone's reset covers these pages, without a tag for each.
    fn range_trimmed(&mut self, lpns: Range<Lpn>) {}

    /// The initial state gives these logical pages their [`Data::initial`].
    fn preloaded(&mut self, lpns: Range<Lpn>) {}

    /// A read, or a write of part of a page, has got what the page held.
    fn page_read(&mut self, tag: Tag, lpn: Lpn, data: Data) -> Result<(), Fault> {
        Ok(())
    }

    fn waited(&mut self, tag: Tag, length_ns: u64, wait: Wait) {}

    /// A write that waited for a slot in the buffer gets one from this flush.
    fn slot_passed(&mut self, flush: Ended, write: Tag) {}

    /// A flush has given all its slots back.
    fn flush_ended(&mut self, flush: Ended) {}

    /// The FTL's transactions with this tag of its own carry data that GC held back for so long.
    fn paced(&mut self, ftl_tag: u32, length_ns: u64) {}

    /// The power cap has kept a program or an erase out of its queue in this time.
    fn held_for_power(&mut self, write: &Transaction, time_ns: Range<u64>) {}

    fn command(&mut self, command: Issued, parts: &[Part]) -> Result<(), Fault> {
        Ok(())
    }

    /// A transaction runs in functional mode, where an erase may cause no wear.
    fn functional(&mut self, transaction: &Transaction, wears: bool) -> Result<(), Fault> {
        Ok(())
    }

    /// The initial state programs a block up to this page, with data that does not matter.
    fn block_filled(&mut self, last_page: Ppa) -> Result<(), Fault> {
        Ok(())
    }

    /// Gives the `data` that a flash page holds.
    fn page_contents(&self, at: Ppa, data: &mut Data) {}

    /// A mapping unit's data is ready in memory for the coming program of its flash page.
    fn unit_staged(&mut self, at: Ppa, index: u32, data: Data) {}

    /// Turns the `data` that a read of a flash page has brought into that of one of its units.
    fn unit_contents(&self, at: Ppa, index: u32, data: &mut Data) {}

    /// The same for the unit that the read of a tag's logical page has brought.
    fn read_contents(&self, tag: Tag, data: &mut Data) {}

    /// The FTL serves a tag's logical page from this unit.
    fn unit_located(&mut self, tag: Tag, at: Ppa, index: u32) {}

    /// Whether it must see the data of every page, even in functional mode.
    fn follows_data(&self) -> bool {
        false
    }
}

dyn_clone::clone_trait_object!(Probe);

#[derive(Clone, Default)]
pub struct Probes {
    attached: Vec<Box<dyn Probe>>,
    follow_data: bool,
    /// The first objection of a checker.
    fault: Option<Fault>,
}

impl Probes {
    pub fn attach(&mut self, probe: impl Probe) {
        self.follow_data |= probe.follows_data();
        self.attached.push(Box::new(probe));
    }

    /// The attached probe of this type.
    pub fn find<P: Probe>(&mut self) -> Option<&mut P> {
        self.attached.iter_mut().find_map(|probe| (&mut **probe as &mut dyn Any).downcast_mut())
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.attached.is_empty()
    }

    #[inline(always)]
    pub fn follow_data(&self) -> bool {
        self.follow_data
    }

    /// Fails once any checker has objected.
    pub fn verdict(&self) -> Result<(), Fault> {
        self.fault.clone().map_or(Ok(()), Err)
    }

    #[inline(always)]
    pub fn tell(&mut self, mut news: impl FnMut(&mut dyn Probe)) {
        if !self.is_empty() {
            out_of_line(move || self.attached.iter_mut().for_each(|probe| news(&mut **probe)));
        }
    }

    /// As `tell`, for news that a checker may object to.
    #[inline(always)]
    pub fn ask(&mut self, mut news: impl FnMut(&mut dyn Probe) -> Result<(), Fault>) {
        if !self.is_empty() {
            out_of_line(move || {
                if self.fault.is_none() {
                    let mut probes = self.attached.iter_mut();
                    self.fault = probes.try_for_each(|probe| news(&mut **probe)).err();
                }
            });
        }
    }

    /// What a flash page holds, as far as any probe knows.
    #[inline(always)]
    pub fn page_contents(&mut self, at: Ppa) -> Data {
        let mut data = Data::NONE;
        self.tell(|probe| probe.page_contents(at, &mut data));
        data
    }
}

#[cold]
#[inline(never)]
fn out_of_line(work: impl FnOnce()) {
    work();
}
