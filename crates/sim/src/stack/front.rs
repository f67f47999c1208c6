//! A stack as its host sees it: slots, completions and the request log.

use std::collections::VecDeque;

use flashlane_base::{Diagnostic, Fault, Lpn, NEVER, ensure};
use flashlane_flash::Probes;
use flashlane_ftl::{GcMode, ZoneLog};
use flashlane_host::{Completion, Device, Halt, HostInterface, PREFETCH_GROUP, Status, Wake};
use flashlane_workload::{Op, Request};

use super::below::{Below, EndedPart, HostRequest, Waiters};
use super::critical_path::CriticalPaths;
use super::extents::extents;
use super::layer::{HostId, Layer, LayerCounters};
use super::shadow::Shadow;
use super::storage::Storage;
use crate::options::RunOptions;
use crate::probes::{Breakdown, RequestLog};

/// With so many requests outstanding no member lags, so the count is exact wherever it shows a backlog.
const MOST_WITH_LAG: u32 = 256;

#[derive(Clone)]
pub struct Stack {
    pub(super) interface: HostInterface,
    pub(super) layer: Box<dyn Layer>,
    pub(super) below: Below,
    /// They hear only of the host's requests. Each drive has its own for its flash.
    pub(super) probes: Probes,
    /// Why each rejected request that still holds its slot was refused.
    rejections: VecDeque<Box<Diagnostic>>,
    programmed: Vec<Lpn>,
    /// Scratch space, which is empty between calls.
    simultaneous: Vec<EndedPart>,
    capacity_bytes: u64,
    pub(super) watches_gc: bool,
    /// Whether its members must never lag, as it has to know when they collect or wear out.
    needs_exact_members: bool,
}

impl Stack {
    /// The members have served no request, and were built with the same options.
    pub fn new(
        device: &flashlane_device::Device,
        options: &RunOptions,
        layer: Box<dyn Layer>,
        members: Vec<Storage>,
    ) -> Stack {
        let (addresses, mut probes) = (device.addresses(), Probes::default());
        let page_bytes = addresses.page_bytes().into();
        let mut below = Below::new(members);
        below.shadow =
            options.check.then(|| Box::new(Shadow::new(below.members.len(), page_bytes)));
        if options.log_requests {
            let breakdown = Breakdown::new(&device.geometry, device.commands.interleave);
            probes.attach(RequestLog::new(breakdown));
            below.paths = Some(Box::new(CriticalPaths::default()));
        }
        let (host, controller) = (&device.host, &device.controller);
        Stack {
            interface: HostInterface::new(host, controller, addresses, device.highest_hint(), None),
            watches_gc: layer.watches_gc(),
            needs_exact_members: layer.watches_gc() || device.wear.erase_limit.is_some(),
            layer,
            below,
            probes,
            rejections: VecDeque::new(),
            programmed: Vec::new(),
            simultaneous: Vec::new(),
            capacity_bytes: device.addressable_bytes(),
        }
    }

    pub fn members(&self) -> impl Iterator<Item = &Storage> {
        self.below.members.iter().map(|it| &it.storage)
    }

    pub fn members_mut(&mut self) -> impl Iterator<Item = &mut Storage> {
        self.below.members.iter_mut().map(|it| &mut it.storage)
    }

    pub fn counters(&mut self) -> &mut LayerCounters {
        &mut self.below.counters
    }

    pub fn log_mut(&mut self) -> Option<&mut ZoneLog> {
        self.layer.log_mut()
    }

    pub(super) fn is_collecting(&self) -> bool {
        self.layer.is_collecting() || self.members().any(Storage::is_collecting)
    }

    pub(super) fn set_gc(&mut self, mode: GcMode) -> bool {
        let is_obeyed = self.layer.set_gc(mode, &mut self.below);
        self.take_parts();
        is_obeyed
    }

    /// For when no event is pending.
    pub(super) fn audit(&self) -> Result<(), Fault> {
        let is_idle = self.below.members.iter().all(|it| it.load == 0);
        ensure(is_idle && self.below.hosts.is_empty(), "every part has been completed")?;
        self.below.shadow.iter().try_for_each(|it| self.layer.audit_data(&it.members))?;
        self.layer.audit()
    }

    /// Hands the layer a request that wraps round the end, is empty, or is no read or write.
    #[inline(never)]
    fn submit_in_extents(&mut self, host: HostId, request: &Request) {
        for extent in extents(request, self.interface.addresses()) {
            self.submit_extent(host, &extent);
        }
    }

    #[inline(always)]
    fn submit_extent(&mut self, host: HostId, extent: &Request) {
        if let Some(shadow) = &mut self.below.shadow {
            shadow.admit(host, self.below.hosts[host.0].number, extent);
        }
        self.layer.submit(host, extent, &mut self.below);
    }

    /// Passes on the parts that members have completed by now, and all that this sets off.
    #[inline(never)]
    pub(super) fn take_parts(&mut self) {
        while self.below.completing != 0 {
            let member = self.below.completing.trailing_zeros() as usize;
            while let Some(part) = self.below.pop_part(member) {
                match self.below.members[member].storage.has_completion() {
                    true => self.end_simultaneous_parts(member, part),
                    false => self.end_part(part),
                }
            }
            self.below.completing &= !(1 << member);
        }
    }

    /// A drive's order of simultaneous completions depends on its scheduler, and no result may.
    #[inline(never)]
    fn end_simultaneous_parts(&mut self, member: usize, first: EndedPart) {
        let mut parts = std::mem::take(&mut self.simultaneous);
        parts.push(first);
        parts.extend(std::iter::from_fn(|| self.below.pop_part(member)));
        parts.sort_unstable_by_key(|(done, ..)| done.number);
        parts.drain(..).for_each(|part| self.end_part(part));
        self.simultaneous = parts;
    }

    #[inline(always)]
    fn end_part(&mut self, (done, Waiters { host, tag }, data): EndedPart) {
        if let Some(tag) = tag {
            self.layer.part_done(tag, &done, data, &mut self.below);
        }
        if let Some(host) = host {
            self.below.release_at(host, done.arrival_ns + done.latency_ns);
        }
    }

    #[cold]
    #[inline(never)]
    fn watch_completion(&mut self, host: HostId, done: &Completion) {
        let Below { paths, shadow, fault, .. } = &mut self.below;
        let end_ns = done.arrival_ns + done.latency_ns;
        if let Some(Err(found)) = shadow.as_mut().map(|shadow| shadow.completed(host)) {
            fault.get_or_insert(found);
        }
        if let Some((paths, log)) = paths.as_mut().zip(self.probes.find::<RequestLog>()) {
            paths.complete(host, done.latency_ns, log.row_mut(done.number));
        }
        match done.status {
            Status::Success => self.probes.ask(|it| it.request_completed(done.number, end_ns)),
            Status::Rejected(_) => self.probes.tell(|it| it.request_rejected(done.number)),
        }
    }
}

impl Device for Stack {
    #[inline(always)]
    fn now_ns(&self) -> u64 {
        self.below.now_ns
    }

    #[inline(always)]
    fn has_slot(&self) -> bool {
        self.interface.has_slot()
    }

    #[inline(always)]
    fn outstanding(&self) -> u32 {
        self.interface.outstanding()
    }

    /// A request waits in its submission queue only while every member's controller is busy.
    fn fetches_from_ns(&self, op: Op) -> u64 {
        self.members().map(|it| it.fetches_from_ns(op)).min().unwrap_or(0)
    }

    #[inline(never)]
    fn submit(&mut self, request: &Request, queue: u32) -> u64 {
        let number = self.interface.admitted();
        let admitted = self.interface.admit_above(request);
        let (pages, is_rejected) = (*admitted.as_ref().unwrap_or(&0), admitted.is_err());
        let record = HostRequest {
            request: *request,
            number,
            queue,
            pages,
            waits: 1,
            end_ns: 0,
            is_rejected,
        };
        let host = HostId(self.below.hosts.insert(record));
        if let Some(paths) = &mut self.below.paths {
            self.probes.tell(|probe| probe.request_admitted(number, request, queue));
            paths.admit(host, self.below.now_ns - request.arrival_ns);
        }
        let Request { op, offset_bytes, size_bytes, .. } = *request;
        match admitted {
            Err(why) => self.rejections.push_back(why),
            Ok(1..)
                if op != Op::Trim
                    && offset_bytes.saturating_add(size_bytes) <= self.capacity_bytes =>
            {
                self.submit_extent(host, request)
            }
            Ok(_) => self.submit_in_extents(host, request),
        }
        self.below.release(host);
        if self.below.completing != 0 {
            self.take_parts();
        }
        number
    }

    fn prefetch(&mut self, coming: &[Request]) {
        for request in coming.iter().skip(PREFETCH_GROUP / 2).take(PREFETCH_GROUP) {
            let lpn = self.interface.addresses().first_page(request);
            self.layer.prefetch(lpn, request.op, &self.below);
        }
    }

    fn next_event_ns(&self) -> u64 {
        let own_ns = if self.has_completion() { self.now_ns() } else { NEVER };
        let members_ns = self.members().map(Storage::next_event_ns);
        members_ns.fold(own_ns, u64::min).max(self.now_ns())
    }

    #[inline(always)]
    fn advance(&mut self, wake: Wake, horizon_ns: u64) -> Halt {
        let (Wake::At(until_ns) | Wake::ByCompletion(until_ns)) = wake;
        self.below.allows_lag = matches!(wake, Wake::At(_))
            && until_ns < horizon_ns
            && self.outstanding() < MOST_WITH_LAG
            && !self.needs_exact_members;
        self.run_members(until_ns, horizon_ns)
    }

    #[inline(always)]
    fn has_completion(&self) -> bool {
        !self.below.finished.is_empty()
    }

    #[inline(always)]
    fn pop_completion(&mut self) -> Option<Completion> {
        let host = self.below.finished.pop_front()?;
        let HostRequest { request, number, queue, pages, end_ns, is_rejected, .. } =
            self.below.hosts[host.0];
        self.below.hosts.release(host.0);
        let done = Completion {
            number,
            op: request.op,
            is_fua: request.fua,
            status: match is_rejected {
                true => Status::Rejected(self.rejections.pop_front().expect("it has its reason")),
                false => Status::Success,
            },
            arrival_ns: request.arrival_ns,
            latency_ns: end_ns - request.arrival_ns,
            queue,
            offset_bytes: request.offset_bytes,
            size_bytes: request.size_bytes,
            pages,
        };
        self.interface.deliver_above(&done);
        if self.below.shadow.is_some() || self.below.paths.is_some() {
            self.watch_completion(host, &done);
        }
        Some(done)
    }

    fn programmed(&mut self) -> &mut Vec<Lpn> {
        if self.layer.log().is_some() {
            let log = self.layer.log_mut().expect("it has one").ftl_mut();
            return log.counters().programmed.get_or_insert_default();
        }
        for (index, member) in self.below.members.iter_mut().enumerate() {
            let lpns = member.storage.programmed().drain(..);
            self.programmed.extend(lpns.filter_map(|lpn| self.layer.owner(index, lpn)));
        }
        &mut self.programmed
    }
}
