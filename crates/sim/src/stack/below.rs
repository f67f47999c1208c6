//! All that a layer acts on: its members, and the host's requests that it has been given.

use std::collections::VecDeque;

use flashlane_base::store::Slab;
use flashlane_base::{Fault, Lpn, NEVER};
use flashlane_ftl::GcMode;
use flashlane_host::{Completion, Device as _, Status};
use flashlane_workload::Request;

use super::critical_path::CriticalPaths;
use super::layer::{HostId, LayerCounters};
use super::shadow::{Shadow, Token};
use super::storage::Storage;

/// A request to a member. It arrives when it is sent, whatever its `arrival_ns`.
#[derive(Debug, Clone, Copy)]
pub struct Part {
    pub member: usize,
    pub request: Request,
    /// The request that waits for it. `None` is the layer's own work.
    pub host: Option<HostId>,
    /// If given, the layer hears of its completion.
    pub tag: Option<u32>,
}

/// The data of a part, which only `--check` follows.
pub enum Payload {
    /// The pages of the host's request, from this one on.
    Host(Lpn),
    /// The pages of a write that the layer makes up. It is empty for any other request.
    Own(Vec<Token>),
}

impl Payload {
    pub const NONE: Payload = Payload::Own(Vec::new());
}

/// A request of the host that holds a slot.
#[derive(Clone, Copy, Default)]
pub(super) struct HostRequest {
    pub request: Request,
    pub number: u64,
    pub queue: u32,
    pub pages: u32,
    /// Its parts in flight, and the holds on it.
    pub waits: u32,
    pub is_rejected: bool,
}

/// Who waits for a part.
#[derive(Clone, Copy)]
pub(super) struct Waiters {
    pub host: Option<HostId>,
    pub tag: Option<u32>,
}

#[derive(Clone)]
pub(super) struct Member {
    pub storage: Storage,
    /// Parts that wait for a slot, each with its submission queue.
    backlog: VecDeque<(Request, u32)>,
    /// By the member's own numbers, from `oldest` on. A part that has completed has none.
    waiters: VecDeque<Option<Waiters>>,
    oldest: u64,
    /// The parts that have been sent and have not completed.
    pub load: u32,
    /// No part completes before this time. It is out of date while the member's instant is open.
    pub quiet_until_ns: u64,
}

#[derive(Clone)]
pub struct Below {
    pub counters: LayerCounters,
    pub(super) members: Vec<Member>,
    pub(super) now_ns: u64,
    pub(super) alarm_ns: u64,
    /// How far the members' flash may run ahead.
    pub(super) horizon_ns: u64,
    /// Sets of members: those whose instant is open, and those that have a completion.
    pub(super) open: u64,
    pub(super) completing: u64,
    /// Whether a member has asked for a pause, or has worn out.
    pub(super) wants_pause: bool,
    pub(super) is_worn_out: bool,
    pub(super) hosts: Slab<HostRequest>,
    /// The host's requests that have completed, all of them now.
    pub(super) finished: VecDeque<HostId>,
    pub(super) shadow: Option<Box<Shadow>>,
    pub(super) paths: Option<Box<CriticalPaths>>,
    pub(super) fault: Option<Fault>,
}

impl Below {
    pub(super) fn new(members: Vec<Storage>) -> Below {
        let member = |storage| Member {
            storage,
            backlog: VecDeque::new(),
            waiters: VecDeque::new(),
            oldest: 0,
            load: 0,
            quiet_until_ns: NEVER,
        };
        Below {
            counters: LayerCounters::default(),
            members: members.into_iter().map(member).collect(),
            now_ns: 0,
            alarm_ns: NEVER,
            horizon_ns: 0,
            open: 0,
            completing: 0,
            wants_pause: false,
            is_worn_out: false,
            hosts: Slab::default(),
            finished: VecDeque::new(),
            shadow: None,
            paths: None,
            fault: None,
        }
    }

    pub fn now_ns(&self) -> u64 {
        self.now_ns
    }

    /// Has the layer woken at a later time, in place of any earlier request for that.
    pub fn set_alarm(&mut self, time_ns: u64) {
        self.alarm_ns = time_ns;
    }

    /// The parts that a member has been sent and has not completed.
    #[inline]
    pub fn load(&self, member: usize) -> u32 {
        self.members[member].load
    }

    /// A member, with its clock at the present time.
    #[inline]
    pub fn member(&mut self, member: usize) -> &mut Storage {
        self.catch_up(member);
        &mut self.members[member].storage
    }

    pub fn is_collecting(&mut self, member: usize) -> bool {
        let storage = self.member(member);
        storage.synchronize();
        storage.is_collecting()
    }

    /// Returns false if the members have no GC that can be started or deferred.
    pub fn set_gc(&mut self, member: usize, mode: GcMode) -> bool {
        let storage = self.member(member);
        let is_obeyed = storage.set_gc(mode);
        self.completing |= u64::from(storage.has_completion()) << member;
        is_obeyed
    }

    pub fn set_gc_of_all(&mut self, mode: GcMode) -> bool {
        (0..self.members.len()).all(|member| self.set_gc(member, mode))
    }

    #[inline(always)]
    pub fn send(&mut self, part: Part, payload: Payload) {
        if self.shadow.is_some() || self.paths.is_some() {
            self.watch_part(&part, payload);
        }
        self.enqueue(&part);
    }

    #[cold]
    #[inline(never)]
    fn watch_part(&mut self, part: &Part, payload: Payload) {
        let member = &self.members[part.member];
        let number = member.oldest + member.waiters.len() as u64;
        self.shadow.iter_mut().for_each(|shadow| shadow.sent(part, number, &payload));
        self.paths.iter_mut().for_each(|paths| paths.sent(part, number));
    }

    #[inline(never)]
    fn enqueue(&mut self, &Part { member: index, ref request, host, tag }: &Part) {
        let queue = host.map_or(0, |HostId(id)| {
            let host = &mut self.hosts[id];
            host.waits += 1;
            host.queue
        });
        let request = Request { arrival_ns: self.now_ns, ..*request };
        let member = &mut self.members[index];
        member.waiters.push_back(Some(Waiters { host, tag }));
        member.load += 1;
        if member.backlog.is_empty() && member.storage.has_slot() {
            self.enter(index, &request, queue);
        } else {
            member.backlog.push_back((request, queue));
        }
    }

    #[inline(never)]
    fn enter(&mut self, index: usize, request: &Request, queue: u32) {
        self.catch_up(index);
        if !self.is_worn_out {
            let storage = &mut self.members[index].storage;
            storage.submit(request, queue);
            self.completing |= u64::from(storage.has_completion()) << index;
        }
    }

    /// Takes a part that a member has completed, and gives its slot to the next.
    #[inline(always)]
    pub(super) fn pop_part(&mut self, index: usize) -> Option<(Completion, Waiters)> {
        let member = &mut self.members[index];
        let done = member.storage.pop_completion()?;
        let waiters = member.waiters[(done.number - member.oldest) as usize].take();
        while let Some(None) = member.waiters.front() {
            member.waiters.pop_front();
            member.oldest += 1;
        }
        member.load -= 1;
        if !member.backlog.is_empty() {
            self.refill(index);
        }
        if !matches!(done.status, Status::Success)
            || done.arrival_ns + done.latency_ns != self.now_ns
        {
            self.object_to(&done);
        }
        Some((done, waiters.expect("a part completes once")))
    }

    #[inline(never)]
    fn refill(&mut self, index: usize) {
        while self.members[index].storage.has_slot()
            && let Some((request, queue)) = self.members[index].backlog.pop_front()
        {
            self.enter(index, &request, queue);
        }
    }

    #[cold]
    fn object_to(&mut self, done: &Completion) {
        self.fault.get_or_insert(match &done.status {
            Status::Rejected(why) => Fault::new("part-rejected", format!("a drive refused {why}")),
            Status::Success => Fault::new("late-part", "a drive's completion was taken late"),
        });
    }

    /// Keeps a host's request from completing, until as many calls of `release`.
    #[inline]
    pub fn hold(&mut self, host: HostId) {
        self.hosts[host.0].waits += 1;
    }

    #[inline]
    pub fn release(&mut self, host: HostId) {
        let waits = &mut self.hosts[host.0].waits;
        *waits -= 1;
        if *waits == 0 {
            self.finished.push_back(host);
        }
    }

    /// For the request log: the layer's own GC has held a request for so long.
    pub fn waited_for_gc(&mut self, host: HostId, length_ns: u64) {
        self.paths.iter_mut().for_each(|paths| paths.waited_for_gc(host, length_ns));
    }

    /// Whether the data is followed. If not, every list of tokens is empty.
    #[inline]
    pub fn is_checked(&self) -> bool {
        self.shadow.is_some()
    }

    /// The data that a host's write has for one of its pages.
    pub fn written(&self, host: HostId, lpn: Lpn) -> Token {
        Shadow::token(self.hosts[host.0].number, lpn)
    }

    /// Gives a host's read the data of its pages from `first` on, where no part does so.
    pub fn deliver(&mut self, host: HostId, first: Lpn, data: &[Token]) {
        if let Some(Err(fault)) = self.shadow.as_mut().map(|it| it.deliver(host, first, data)) {
            self.fault.get_or_insert(fault);
        }
    }
}
