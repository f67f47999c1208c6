//! What the host interface holds: requests, their pages, and the pages that are in flight.

use flashlane_base::store::{List, LpnMap, Slab};
use flashlane_base::{Fault, Lpn, ensure};
use flashlane_flash::Data;
use flashlane_ftl::ZoneLayout;
use flashlane_workload::Op;
use rustc_hash::FxHashMap;

use crate::arbiter::Room;
use crate::controller::{Controller, ControllerSettings};
use crate::counters::HostCounters;
use crate::link::Link;
use crate::settings::HostSettings;
use crate::split::{AddressSpace, PageRun};
use crate::zone_turns::ZoneTurns;

/// While this many pages are in flight no request enters, which bounds the simulator's memory.
const MAX_PAGES_IN_FLIGHT: u32 = 1 << 20;

/// A request that holds a slot.
#[derive(Clone, Copy, Default)]
pub struct Admitted {
    pub number: u64,
    pub arrival_ns: u64,
    /// When its pages could first go on: once it no longer awaits anything.
    pub ready_ns: u64,
    pub queue: u32,
    pub run: PageRun,
    pub size_bytes: u64,
    /// Its unfinished pages, and one more while it is being admitted or awaits something.
    pub unfinished: u32,
    /// An append is a write here.
    pub op: Op,
    pub is_append: bool,
    pub hint: u8,
    pub wrapped: bool,
    /// Its pages keep their places, but cannot go on: it is in the controller, or on the link.
    pub awaits_data: bool,
    pub in_controller: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Stage {
    #[default]
    Read,
    /// A partial write: before it has asked for the old page, while it waits for it, and after.
    NeedsOldPage,
    FetchingOldPage,
    HasOldPage,
    Write,
    /// A write whose request has been told that it is done, though its program has not ended.
    Acknowledged,
    Trim,
    Trimming,
    /// No page, but the padding of a zone.
    Finishing,
}

/// One page of one request.
#[derive(Clone, Copy, Default)]
pub struct Task {
    pub lpn: Lpn,
    /// What a write puts there.
    pub data: Data,
    pub request: u32,
    /// The record of its page; a read that has gone down has none.
    pub page: u32,
    /// The sectors that a read asks for, or 0 for all.
    pub sectors: u16,
    pub stage: Stage,
}

#[derive(Clone, Default)]
pub struct PageInFlight {
    /// Writes that have been sent down and not answered.
    pub writes: u32,
    pub waiting: List,
    /// The whole page, once the controller has it.
    pub data: Option<Data>,
}

/// A request that has ended. Requests are numbered from 0, in order of admission.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Completion {
    pub number: u64,
    pub op: Op,
    pub arrival_ns: u64,
    pub latency_ns: u64,
    /// The submission queue that it came from.
    pub queue: u32,
    pub size_bytes: u64,
    pub pages: u32,
}

#[derive(Clone)]
pub struct Host {
    pub counters: HostCounters,
    /// Kept only for a caller that has put a list here.
    pub completions: Option<Vec<Completion>>,
    pub(crate) addresses: AddressSpace,
    pub(crate) admitted: u64,
    pub(crate) last_completion_ns: u64,
    pub(crate) controller: Option<Controller>,
    pub(crate) link: Option<Link>,
    pub(crate) requests: Slab<Admitted>,
    pub(crate) tasks: Slab<Task>,
    pub(crate) pages: LpnMap<PageInFlight>,
    /// For each long trim that is in the controller, the pages that it has tasks for.
    pub(crate) long_trims: FxHashMap<u32, Vec<Lpn>>,
    pub(crate) turns: Option<Box<ZoneTurns>>,
    /// `None` if the drive pays no attention to hints.
    pub(crate) highest_hint: Option<u8>,
    /// A read or write with a lower hint needs no checks. None has on a zoned drive.
    pub(crate) checked_from_hint: u16,
    queue_depth: u32,
}

impl Host {
    pub fn new(
        settings: &HostSettings,
        controller: &ControllerSettings,
        addresses: AddressSpace,
        highest_hint: Option<u8>,
        zones: Option<ZoneLayout>,
    ) -> Host {
        Host {
            counters: HostCounters::default(),
            completions: None,
            addresses,
            admitted: 0,
            last_completion_ns: 0,
            controller: Controller::new(controller),
            link: settings.link_bytes_per_s.map(Link::new),
            requests: Slab::default(),
            tasks: Slab::default(),
            pages: LpnMap::default(),
            long_trims: FxHashMap::default(),
            turns: zones.map(|layout| Box::new(ZoneTurns::new(layout, addresses.page_bytes()))),
            highest_hint,
            checked_from_hint: if zones.is_some() {
                0
            } else {
                u16::from(highest_hint.unwrap_or(0)) + 1
            },
            queue_depth: settings.slots(),
        }
    }

    /// Until now there was one submission queue, so the fetch size limited the slots.
    pub fn serve_several_queues(&mut self, settings: &HostSettings) {
        self.queue_depth = settings.queue_depth;
        self.completions.get_or_insert_default();
    }

    #[inline]
    pub fn addresses(&self) -> &AddressSpace {
        &self.addresses
    }

    #[inline]
    pub fn has_slot(&self) -> bool {
        self.requests.len() < self.queue_depth && self.tasks.len() < MAX_PAGES_IN_FLIGHT
    }

    /// When the controller next has room for a command of this kind.
    pub fn fetches_from_ns(&self, op: Op) -> u64 {
        self.controller.as_ref().map_or(0, |it| it.fetches_from_ns(op))
    }

    pub fn room_in_controller(&self, op: Op, now_ns: u64) -> Room {
        let is_full = |op| self.fetches_from_ns(op) > now_ns;
        if is_full(op) {
            Room::None
        } else if self.fetches_from_ns(op) < now_ns && (is_full(Op::Read) || is_full(Op::Write)) {
            Room::Spare
        } else {
            Room::Contended
        }
    }

    #[inline]
    pub fn outstanding(&self) -> u32 {
        self.requests.len()
    }

    pub fn admitted(&self) -> u64 {
        self.admitted
    }

    #[inline]
    pub fn last_completion_ns(&self) -> u64 {
        self.last_completion_ns
    }

    /// For when no flash work is left.
    pub fn audit(&self) -> Result<(), Fault> {
        ensure(self.tasks.is_empty() && self.pages.is_empty(), "every ticket has been answered")
    }
}
