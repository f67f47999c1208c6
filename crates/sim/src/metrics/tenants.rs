//! The figures of each tenant.

use flashlane_base::ratio;
use flashlane_device::Device;
use serde::{Serialize, Serializer};

use super::by_op::{Latency, Throughput};
use super::energy::TenantEnergy;
use super::summary::Figures;
use super::tenant_counters::TenantCounters;

/// Each tenant's name and figures, in the workload's order. As JSON, an object by name.
#[derive(Debug, Clone)]
pub struct Tenants(pub Vec<(String, TenantFigures)>);

#[derive(Debug, Clone, Serialize)]
pub struct TenantFigures {
    pub requests: TenantRequests,
    pub duration_s: f64,
    pub latency_us: Latency,
    pub iops: Option<f64>,
    pub throughput_bytes_per_s: Throughput,
    pub write_amplification: Option<f64>,
    pub energy: TenantEnergy,
    /// Its mean latency over that of a run without the others.
    pub slowdown: Option<f64>,
}

#[derive(Debug, Clone, Serialize)]
pub struct TenantRequests {
    pub total: u64,
    pub reads: u64,
    pub writes: u64,
    pub trims: u64,
    pub flushes: u64,
    pub fua_writes: u64,
    pub read_bytes: u64,
    pub write_bytes: u64,
}

impl Tenants {
    /// Programs that hold nobody's data, such as those of the map, parity and padding, are shared
    /// by the pages written. So the tenants' amplifications average to the drive's.
    pub(crate) fn new(
        names: &[String],
        counters: &[TenantCounters],
        drive: &Figures,
        device: &Device,
    ) -> Tenants {
        let written_pages = counters.iter().map(|it| it.written_pages).sum::<u64>() as f64;
        let charged = ratio(counters.iter().map(|it| it.programs).sum(), written_pages);
        let shared = drive.write_amplification.zip(charged).map(|(all, charged)| all - charged);
        let energies = drive.energy.by_tenant(counters, device.logical_page_bytes());
        let figures = counters
            .iter()
            .zip(energies)
            .map(|(it, energy)| TenantFigures { energy, ..TenantFigures::new(it, shared) });
        Tenants(names.iter().cloned().zip(figures).collect())
    }

    /// Takes the rates of saturated writers over `flush_ns` more, or leaves them out with `None`.
    pub(crate) fn await_flush(&mut self, counters: &[TenantCounters], flush_ns: Option<u64>) {
        for ((_, it), _) in self.0.iter_mut().zip(counters).filter(|it| it.1.awaits_flush()) {
            let rated_s = flush_ns.map(|flush_ns| it.duration_s + flush_ns as f64 / 1e9);
            let per_s = |amount: u64| ratio(amount as f64, rated_s?);
            it.iops = per_s(it.requests.total - it.requests.flushes);
            it.throughput_bytes_per_s = Throughput {
                read: per_s(it.requests.read_bytes),
                write: per_s(it.requests.write_bytes),
            };
        }
    }

    /// The tenants' total IOPS and throughput, as averages over a run of this length.
    pub(crate) fn rates_over(&self, duration_s: f64) -> (Option<f64>, Throughput) {
        let sum = |rate: fn(&TenantFigures) -> Option<f64>| {
            let active = self.0.iter().map(|it| &it.1).filter(|it| it.duration_s > 0.0);
            let amount: Option<f64> = active.map(|it| Some(rate(it)? * it.duration_s)).sum();
            ratio(amount?, duration_s)
        };
        let read = sum(|it| it.throughput_bytes_per_s.read);
        (sum(|it| it.iops), Throughput { read, write: sum(|it| it.throughput_bytes_per_s.write) })
    }

    /// The least slowdown over the greatest.
    pub(crate) fn fairness(&self) -> Option<f64> {
        let slowdowns = || self.0.iter().filter_map(|(_, it)| it.slowdown);
        ratio(slowdowns().reduce(f64::min)?, slowdowns().reduce(f64::max)?)
    }
}

impl Serialize for Tenants {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, figures)| (name, figures)))
    }
}

impl TenantFigures {
    pub(crate) fn new(
        counted: &TenantCounters,
        shared_amplification: Option<f64>,
    ) -> TenantFigures {
        let [reads, writes, trims, zone_ops, flushes] = &counted.by_kind;
        let others = [writes, trims, zone_ops, flushes].into_iter();
        let all = others.fold(reads.latency.clone(), |all, it| all.merged(&it.latency));
        let duration_s = counted.duration_ns as f64 / 1e9;
        let per_s = |amount: u64| ratio(amount as f64, duration_s);
        let own_amplification = ratio(counted.programs, counted.written_pages as f64);
        TenantFigures {
            requests: TenantRequests {
                total: all.count(),
                reads: reads.latency.count(),
                writes: writes.latency.count(),
                trims: trims.latency.count(),
                flushes: flushes.latency.count(),
                fua_writes: counted.fua_writes,
                read_bytes: reads.bytes,
                write_bytes: writes.bytes,
            },
            duration_s,
            latency_us: Latency {
                all: all.figures(),
                read: reads.latency.figures(),
                write: writes.latency.figures(),
                flush: flushes.latency.figures(),
            },
            iops: per_s(all.count() - flushes.latency.count()),
            throughput_bytes_per_s: Throughput {
                read: per_s(reads.bytes),
                write: per_s(writes.bytes),
            },
            write_amplification: own_amplification
                .zip(shared_amplification)
                .map(|(own, shared)| (own + shared).max(0.0)),
            energy: TenantEnergy::default(),
            slowdown: None,
        }
    }
}
