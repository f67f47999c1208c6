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
use crate::probes::RequestLog;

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
    /// When the last of those ended.
    pub end_ns: u64,
    pub is_rejected: bool,
}

/// A member hands back a part's submission queue unread, so that number says who waits for it: the
/// host's request if that is all, and otherwise this bit and a record of [`Waiters`].
const RECORDED: u32 = 1 << 31;

/// Who waits for a part.
#[derive(Clone, Copy, Default)]
pub(super) struct Waiters {
    pub host: Option<HostId>,
    pub tag: Option<u32>,
}

/// A part that has completed. Under `--check`, a read brings its data.
pub(super) type EndedPart = (Completion, Waiters, Vec<Token>);

#[derive(Clone)]
pub(super) struct Member {
    pub storage: Storage,
    /// Parts that wait for a slot.
    pub backlog: VecDeque<(Request, u32)>,
    /// The parts that have been sent and have not completed, and those of them with a tag.
    pub load: u32,
    pub tagged: u32,
    /// No part completes before this time. It is out of date while the member's instant is open.
    pub quiet_until_ns: u64,
}

#[derive(Clone)]
pub struct Below {
    pub counters: LayerCounters,
    pub(super) members: Vec<Member>,
    pub(super) now_ns: u64,
    /// How far the members' flash may run ahead.
    pub(super) horizon_ns: u64,
    /// Sets of members: those whose instant is open, and those that have a completion.
    pub(super) open: u64,
    pub(super) completing: u64,
    /// The members that may be keeping completions from before now, and whether more may join them.
    pub(super) lagging: u64,
    pub(super) allows_lag: bool,
    /// Whether a member has asked for a pause, or has worn out.
    pub(super) wants_pause: bool,
    pub(super) is_worn_out: bool,
    pub(super) hosts: Slab<HostRequest>,
    waiters: Slab<Waiters>,
    /// The host's requests that have completed.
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
            load: 0,
            tagged: 0,
            quiet_until_ns: NEVER,
        };
        Below {
            counters: LayerCounters::default(),
            members: members.into_iter().map(member).collect(),
            now_ns: 0,
            horizon_ns: 0,
            open: 0,
            completing: 0,
            lagging: 0,
            allows_lag: false,
            wants_pause: false,
            is_worn_out: false,
            hosts: Slab::default(),
            waiters: Slab::default(),
            finished: VecDeque::new(),
            shadow: None,
            paths: None,
            fault: None,
        }
    }

    pub fn now_ns(&self) -> u64 {
        self.now_ns
    }

    /// The parts that a member has been sent and has not completed.
    #[inline]
    pub fn load(&mut self, member: usize) -> u32 {
        if self.lagging & 1 << member != 0 {
            self.catch_up(member);
        }
        self.members[member].load
    }

    /// A member, with its clock at the present time.
    #[inline]
    pub fn member(&mut self, member: usize) -> &mut Storage {
        self.catch_up(member);
        &mut self.members[member].storage
    }

    #[inline]
    pub fn prefetch(&self, member: usize, lpn: Lpn) {
        if let Storage::Drive(drive) = &self.members[member].storage {
            drive.prefetch_page(lpn);
        }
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
        let number = member.storage.host().admitted() + member.backlog.len() as u64;
        self.shadow.iter_mut().for_each(|shadow| shadow.sent(part, number, &payload));
        self.paths.iter_mut().for_each(|paths| paths.sent(part, number));
    }

    #[inline(never)]
    fn enqueue(&mut self, &Part { member: index, ref request, host, tag }: &Part) {
        host.into_iter().for_each(|host| self.hold(host));
        let queue = match (host, tag) {
            (Some(HostId(id)), None) => id,
            _ => RECORDED | self.waiters.insert(Waiters { host, tag }),
        };
        if self.lagging & 1 << index == 0 {
            self.catch_up(index);
        } else {
            let must_be_exact = tag.is_some() || !self.members[index].storage.has_slot();
            self.collect_lagging(index, must_be_exact);
        }
        let request = Request { arrival_ns: self.now_ns, ..*request };
        let member = &mut self.members[index];
        member.load += 1;
        member.tagged += u32::from(tag.is_some());
        if member.backlog.is_empty() && member.storage.has_slot() && !self.is_worn_out {
            member.storage.submit(&request, queue);
            self.completing |= u64::from(member.storage.has_completion()) << index;
        } else {
            member.backlog.push_back((request, queue));
        }
    }

    /// Takes a part that a member has completed, and gives its slot to the next.
    #[inline(always)]
    pub(super) fn pop_part(&mut self, index: usize) -> Option<EndedPart> {
        let member = &mut self.members[index];
        let done = member.storage.pop_completion()?;
        let mut waiters = Waiters { host: Some(HostId(done.queue)), tag: None };
        if done.queue >= RECORDED {
            waiters = self.waiters[done.queue - RECORDED];
            self.waiters.release(done.queue - RECORDED);
            member.tagged -= u32::from(waiters.tag.is_some());
        }
        member.load -= 1;
        if !member.backlog.is_empty() {
            self.refill(index);
        }
        let is_watched = self.shadow.is_some() || self.paths.is_some();
        if is_watched || !matches!(done.status, Status::Success) {
            let data = self.watch_completed_part(index, &done, waiters.host);
            return Some((done, waiters, data));
        }
        Some((done, waiters, Vec::new()))
    }

    #[inline(never)]
    fn refill(&mut self, index: usize) {
        let Member { storage, backlog, .. } = &mut self.members[index];
        while storage.has_slot()
            && !self.is_worn_out
            && let Some((request, queue)) = backlog.pop_front()
        {
            storage.submit(&request, queue);
        }
    }

    /// Shows a completed part to the request log and the shadow map. Returns the data that it read.
    #[cold]
    #[inline(never)]
    fn watch_completed_part(
        &mut self,
        member: usize,
        done: &Completion,
        host: Option<HostId>,
    ) -> Vec<Token> {
        let Below { members, paths, shadow, fault, .. } = self;
        let is_late = done.arrival_ns + done.latency_ns != self.now_ns;
        if let Status::Rejected(why) = &done.status {
            fault.get_or_insert(Fault::new("part-rejected", format!("a drive refused {why}")));
        } else if is_late && self.lagging & 1 << member == 0 {
            fault.get_or_insert(Fault::new("late-part", "a drive's completion was taken late"));
        }
        if let Some((paths, log)) =
            paths.as_mut().zip(members[member].storage.probes().find::<RequestLog>())
        {
            paths.part_done(member, done.number, host, &log.take_row(done.number));
        }
        let read = shadow.as_mut().and_then(|shadow| shadow.part_done(member, done));
        let Some((host_lpn, data)) = read else { return Vec::new() };
        if let Some((host, first)) = host.zip(host_lpn) {
            self.deliver(host, first, &data);
        }
        data
    }

    /// Keeps a host's request from completing, until as many calls of `release`.
    #[inline]
    pub fn hold(&mut self, host: HostId) {
        self.hosts[host.0].waits += 1;
    }

    #[inline]
    pub fn release(&mut self, host: HostId) {
        self.release_at(host, self.now_ns);
    }

    #[inline(always)]
    pub(super) fn release_at(&mut self, host: HostId, end_ns: u64) {
        let request = &mut self.hosts[host.0];
        (request.waits, request.end_ns) = (request.waits - 1, request.end_ns.max(end_ns));
        if request.waits == 0 {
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
