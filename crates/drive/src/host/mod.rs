//! The host interface: queue slots, the link, and requests as pages.

mod held;
mod link;
mod log;
mod split;

use flashlane_workload::{Op, Request};
use held::{Held, Task};
use link::Link;
pub(crate) use log::RequestLog;
pub use log::RequestRecord;
pub(crate) use split::{AddressSpace, PageRun};

use crate::backend::Backend;
use crate::device::Device;
use crate::error::Fault;
use crate::events::Event;
use crate::ftl::Ftl;
use crate::metrics::HostCounters;
use crate::store::{PageSet, Slab};
use crate::watch::Ledger;

/// While this many pages are in flight no request enters, which bounds the simulator's memory.
const MAX_PAGES_IN_FLIGHT: u32 = 1 << 20;

/// A request that holds a slot.
#[derive(Clone, Copy, Default)]
struct Admitted {
    arrival_ns: u64,
    log_row: u64,
    run: PageRun,
    size_bytes: u32,
    /// Its unfinished pages, and one more while it is being admitted or its data is on the link.
    unfinished: u32,
    op: Op,
    wrapped: bool,
    awaits_data: bool,
}

pub(crate) struct Host {
    pub addresses: AddressSpace,
    pub counters: HostCounters,
    pub ledger: Option<Box<Ledger>>,
    pub log: Option<Box<RequestLog>>,
    pub last_completion_ns: u64,
    queue_depth: u32,
    link: Option<Link>,
    requests: Slab<Admitted>,
    tasks: Slab<Task>,
    held: PageSet<Held>,
}

impl Host {
    pub fn new(device: &Device, ledger: Option<Box<Ledger>>, log: Option<Box<RequestLog>>) -> Host {
        Host {
            addresses: AddressSpace::new(device),
            counters: HostCounters::default(),
            ledger,
            log,
            last_completion_ns: 0,
            queue_depth: device.host.queue_depth,
            link: device.host.link_bytes_per_s.map(Link::new),
            requests: Slab::default(),
            tasks: Slab::default(),
            held: PageSet::default(),
        }
    }

    #[inline]
    pub fn has_slot(&self) -> bool {
        self.requests.len() < self.queue_depth && self.tasks.len() < MAX_PAGES_IN_FLIGHT
    }

    #[inline]
    pub fn outstanding(&self) -> u32 {
        self.requests.len()
    }

    #[inline]
    pub fn admit<F: Ftl + ?Sized>(
        &mut self,
        request: &Request,
        below: &mut Backend<F>,
    ) -> Result<(), Fault> {
        let Request { arrival_ns, size_bytes, op, .. } = *request;
        let run = self.addresses.split(request);
        let now_ns = below.scheduler.now_ns;
        let awaits_data = op == Op::Write && size_bytes > 0 && self.link.is_some();
        let id = self.requests.insert(Admitted {
            arrival_ns,
            log_row: self.log.as_mut().map_or(0, |log| log.admit(request, now_ns)),
            run,
            size_bytes,
            unfinished: run.pages + 1,
            op,
            wrapped: self.addresses.wraps(request),
            awaits_data,
        });
        for (index, lpa) in (1..).zip(self.addresses.lpas(run)) {
            let partial =
                index == 1 && run.first_is_partial || index == run.pages && run.last_is_partial;
            self.admit_page(id, op, lpa, partial, awaits_data, below)?;
        }
        if awaits_data {
            self.cross_link(id, below);
        } else {
            self.finish_part(id, below);
        }
        Ok(())
    }

    /// Sends a request's data over the link; false if there is nothing to wait for.
    #[inline]
    fn cross_link<F: ?Sized>(&mut self, id: u32, below: &mut Backend<F>) -> bool {
        let Admitted { size_bytes, op, log_row, .. } = self.requests[id];
        let Some(link) = self.link.as_mut().filter(|_| size_bytes > 0) else { return false };
        let now_ns = below.scheduler.now_ns;
        let done_ns = link.carry(now_ns, size_bytes, op == Op::Read);
        below.scheduler.events.post(done_ns, Event::LinkDone { request: id });
        if let Some(log) = &mut self.log {
            log.row(log_row).link_ns = done_ns - now_ns;
        }
        true
    }

    pub fn link_done<F: Ftl + ?Sized>(
        &mut self,
        id: u32,
        below: &mut Backend<F>,
    ) -> Result<(), Fault> {
        let request = &mut self.requests[id];
        if request.op == Op::Read {
            self.complete(id, below.scheduler.now_ns);
            return Ok(());
        }
        request.awaits_data = false;
        for lpa in self.addresses.lpas(request.run) {
            if let Some(held) = self.held.find(lpa) {
                self.advance_page(held, below)?;
            }
        }
        self.finish_part(id, below);
        Ok(())
    }

    #[inline(always)]
    fn finish_part<F: ?Sized>(&mut self, id: u32, below: &mut Backend<F>) {
        let request = &mut self.requests[id];
        request.unfinished -= 1;
        if request.unfinished == 0 && !(request.op == Op::Read && self.cross_link(id, below)) {
            self.complete(id, below.scheduler.now_ns);
        }
    }

    #[inline(always)]
    fn complete(&mut self, id: u32, now_ns: u64) {
        let request = &self.requests[id];
        let counters = &mut self.counters.by_op[request.op as usize];
        counters.latency.record(now_ns - request.arrival_ns);
        counters.bytes += u64::from(request.size_bytes);
        counters.pages += u64::from(request.run.pages);
        self.counters.wrapped += u64::from(request.wrapped);
        if let Some(log) = &mut self.log {
            log.complete(request.log_row, now_ns);
        }
        self.last_completion_ns = now_ns;
        self.requests.release(id);
    }
}
