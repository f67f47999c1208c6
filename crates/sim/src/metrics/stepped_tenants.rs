//! The figures of the tenants that a caller names as it steps a drive.

use std::collections::BTreeMap;

use flashlane_device::Device;
use flashlane_host::{Completion, Status};
use rustc_hash::FxHashMap;

use super::summary::Figures;
use super::tenant_counters::TenantCounters;
use super::tenants::Tenants;

/// They share one queue, in the order of submission. Their data is not followed, so they have no WAF.
#[derive(Clone, Default)]
pub struct SteppedTenants {
    counters: BTreeMap<u16, TenantCounters>,
    /// The tenant of each unfinished request, by its number, unless that is tenant 0.
    owners: FxHashMap<u64, u16>,
}

impl SteppedTenants {
    pub fn submitted(&mut self, number: u64, tenant: u16) {
        if tenant != 0 {
            self.owners.insert(number, tenant);
        }
    }

    pub fn completed(&mut self, completion: &Completion) {
        let tenant = self.owners.remove(&completion.number).unwrap_or(0);
        if matches!(completion.status, Status::Success) {
            self.counters.entry(tenant).or_default().record(completion);
        }
    }

    /// Each tenant's rates are over the drive's whole time. One without a name goes by its number.
    pub fn figures(
        &self,
        names: &BTreeMap<u16, String>,
        drive: &Figures,
        device: &Device,
    ) -> Tenants {
        let duration_ns = (drive.duration_s * 1e9).round() as u64;
        let name = |tenant: &u16| names.get(tenant).cloned().unwrap_or_else(|| tenant.to_string());
        let (names, counters): (Vec<_>, Vec<_>) = (self.counters.iter())
            .map(|(tenant, it)| (name(tenant), TenantCounters { duration_ns, ..it.clone() }))
            .unzip();
        Tenants::new(&names, &counters, drive, device)
    }
}
