//! A stack's rows of the request log. A request's latency is broken down as that of the part that
//! completed last, and of the parts that this one had to wait for.

use rustc_hash::FxHashMap;

use super::below::Part;
use super::layer::HostId;
use crate::probes::RequestRecord;

/// The six parts of a latency, which sum to it, and then the three that lie within those.
type Times = [u64; 9];
const QUEUE: usize = 0;
const COLLECTION: usize = 2;
const CONTENTION: usize = 3;

fn times_of(row: &mut RequestRecord) -> [&mut u64; 9] {
    [
        &mut row.queue_ns,
        &mut row.link_ns,
        &mut row.collection_ns,
        &mut row.contention_ns,
        &mut row.transfer_ns,
        &mut row.cell_ns,
        &mut row.controller_ns,
        &mut row.retry_ns,
        &mut row.throttle_ns,
    ]
}

/// A request of the host, up to the end of its last completed part.
#[derive(Clone, Copy, Default)]
struct Path {
    times: Times,
    end_ns: u64,
    /// How long the layer's own GC has held it.
    gc_ns: u64,
}

#[derive(Clone, Default)]
pub(super) struct CriticalPaths {
    hosts: FxHashMap<HostId, Path>,
    /// The path that led to each part in flight, by its member and its number there.
    parts: FxHashMap<(usize, u64), Times>,
}

impl CriticalPaths {
    pub fn admit(&mut self, host: HostId, queue_ns: u64) {
        let mut times = Times::default();
        times[QUEUE] = queue_ns;
        self.hosts.insert(host, Path { times, ..Path::default() });
    }

    pub fn sent(&mut self, part: &Part, number: u64) {
        if let Some(host) = part.host {
            self.parts.insert((part.member, number), self.hosts[&host].times);
        }
    }

    pub fn part_done(
        &mut self,
        member: usize,
        number: u64,
        host: Option<HostId>,
        row: &RequestRecord,
    ) {
        let Some((host, mut times)) = host.zip(self.parts.remove(&(member, number))) else {
            return;
        };
        times.iter_mut().zip(times_of(&mut row.clone())).for_each(|(sum, more)| *sum += *more);
        let (path, end_ns) = (self.hosts.entry(host).or_default(), row.arrival_ns + row.latency_ns);
        if end_ns >= path.end_ns {
            (path.times, path.end_ns) = (times, end_ns);
        }
    }

    pub fn waited_for_gc(&mut self, host: HostId, length_ns: u64) {
        self.hosts.entry(host).or_default().gc_ns += length_ns;
    }

    /// The time that no part accounts for was spent in the layer, behind its GC or other requests.
    pub fn complete(&mut self, host: HostId, latency_ns: u64, row: &mut RequestRecord) {
        let Path { mut times, gc_ns, .. } = self.hosts.remove(&host).unwrap_or_default();
        let held_ns = latency_ns.saturating_sub(times[..6].iter().sum());
        times[COLLECTION] += held_ns.min(gc_ns);
        times[CONTENTION] += held_ns.saturating_sub(gc_ns);
        times_of(row).into_iter().zip(times).for_each(|(field, time_ns)| *field = time_ns);
    }
}
