//! The energy of a period, and each tenant's share of it.

use flashlane_base::ratio;
use flashlane_device::Device;
use flashlane_flash::Cause;
use flashlane_host::HostCounters;
use flashlane_workload::Op;
use serde::Serialize;
use serde_json::{Map, Value};

use super::period::Period;
use super::tenant_counters::TenantCounters;

/// What an energy is shared by.
type Amount<'a> = &'a dyn Fn(&TenantCounters) -> f64;

#[derive(Debug, Clone, Serialize)]
pub struct Energy {
    pub total_j: f64,
    pub mean_power_w: Option<f64>,
    pub per_request_j: Option<f64>,
    /// `idle`, and then each cause of the flash's work. The link and the commands are the host's.
    pub by_cause: Map<String, Value>,
    pub by_part: Parts,
    /// What the tenants' shares follow from: the flash's energy for the host's reads, and those reads.
    #[serde(skip)]
    host_reads: (f64, u64),
}

/// The energy that each key of `power` stands for.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Parts {
    pub idle: f64,
    pub read: f64,
    pub program: f64,
    pub erase: f64,
    pub channel: f64,
    pub link: f64,
    pub command: f64,
}

#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct TenantEnergy {
    pub total_j: f64,
    pub per_request_j: Option<f64>,
}

impl Energy {
    pub(crate) fn new(period: &Period, device: &Device) -> Energy {
        let (Device { power, geometry, .. }, work) = (device, &period.flash.work);
        let count =
            |host: &HostCounters| host.by_op.iter().map(|it| it.latency.count()).sum::<u64>();
        let (requests, commands) = (count(&period.host) as f64, period.at_drives(&count) as f64);
        let link_bytes = period.at_drives(&|it| it.of(Op::Read).bytes + it.of(Op::Write).bytes);
        let idle_w = power.idle_w * f64::from(device.array.drives);
        let mut parts = Parts {
            idle: idle_w * period.duration_ns as f64 / 1e9,
            link: power.link_j * link_bytes as f64,
            command: power.command_j * commands,
            ..Parts::default()
        };
        let mut by_cause_j = [0.0; Cause::COUNT];
        by_cause_j[Cause::Host as usize] = parts.link + parts.command;
        for (cause, sum_j) in by_cause_j.iter_mut().enumerate() {
            let [read_j, program_j, erase_j] = work.cells_j(cause, power);
            let channel_j = work.channel_j(cause, power, geometry);
            *sum_j += read_j + program_j + erase_j + channel_j;
            (parts.read, parts.program) = (parts.read + read_j, parts.program + program_j);
            (parts.erase, parts.channel) = (parts.erase + erase_j, parts.channel + channel_j);
        }
        let host = Cause::Host as usize;
        let loaded_sectors = period.flash.programs[host] * u64::from(geometry.sectors_per_page());
        let loaded_j = loaded_sectors as f64 * geometry.sector_bytes_on_channel() * power.channel_j;
        let read_j =
            work.cells_j(host, power)[0] + work.channel_j(host, power, geometry) - loaded_j;

        let work_j: f64 = by_cause_j.iter().sum();
        // The flash may finish its work after the last request. A saturated run's length has that time.
        let worked_ns = if period.sustained_ns.is_some() { 0 } else { period.worked_ns };
        let worked_s = period.duration_ns.max(worked_ns) as f64 / 1e9;
        let causes =
            [("idle", parts.idle)].into_iter().chain(Cause::NAMES.into_iter().zip(by_cause_j));
        Energy {
            total_j: parts.idle + work_j,
            mean_power_w: ratio(work_j, worked_s).map(|work_w| idle_w + work_w),
            per_request_j: ratio(parts.idle + work_j, requests),
            by_cause: causes.map(|(name, joules)| (name.into(), joules.into())).collect(),
            by_part: parts,
            host_reads: (read_j.max(0.0), period.flash.host_reads),
        }
    }

    /// Shares the whole among the tenants. Each pays for its commands and bytes on the link, for the
    /// flash's reads by its pages, for all other work by its programs, and for idling by its time.
    pub(crate) fn by_tenant(
        &self,
        tenants: &[TenantCounters],
        unit_bytes: u32,
    ) -> Vec<TenantEnergy> {
        let requests =
            |it: &TenantCounters| it.by_kind.iter().map(|it| it.latency.count()).sum::<u64>();
        let reads = |it: &TenantCounters| it.by_kind[0].latency.count() as f64;
        let further_units = |it: &TenantCounters| {
            (it.by_kind[0].bytes as f64 / f64::from(unit_bytes) - reads(it)).max(0.0)
        };
        let sum = |amount: Amount<'_>| tenants.iter().map(amount).sum::<f64>();
        // A read takes one flash page, and its further units share the pages that are left.
        let (Parts { idle, link, command, .. }, (read_j, pages)) = (self.by_part, self.host_reads);
        let unit_pages = ratio((pages as f64 - sum(&reads)).max(0.0), sum(&further_units));
        let has_programs = tenants.iter().any(|it| it.programs > 0.0);
        let programs = |it: &TenantCounters| {
            if has_programs { it.programs } else { it.by_kind[1].bytes as f64 }
        };
        let bills: [(f64, Amount<'_>); 5] = [
            (idle, &|it| it.duration_ns as f64),
            (command, &|it| requests(it) as f64),
            (link, &|it| (it.by_kind[0].bytes + it.by_kind[1].bytes) as f64),
            (read_j, &|it| reads(it) + further_units(it) * unit_pages.unwrap_or(0.0)),
            ((self.total_j - idle - command - link - read_j).max(0.0), &programs),
        ];
        let (wholes, all_requests) = (bills.map(|it| sum(it.1)), sum(&|it| requests(it) as f64));
        let bill = |tenant: &TenantCounters| {
            // What nobody has caused in that way, such as a refresh beside readers, goes by requests.
            let fallback = ratio(requests(tenant) as f64, all_requests).unwrap_or(0.0);
            let shares = bills.iter().zip(wholes).map(|((joules, amount), whole)| {
                joules * ratio(amount(tenant), whole).unwrap_or(fallback)
            });
            let total_j = shares.sum();
            TenantEnergy { total_j, per_request_j: ratio(total_j, requests(tenant) as f64) }
        };
        tenants.iter().map(bill).collect()
    }
}
