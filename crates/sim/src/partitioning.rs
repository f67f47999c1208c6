//! What tenants ask of a drive's parts: the chips for their data, and a way past the cache.

use std::ops::Range;

use flashlane_base::{Diagnostic, Lpn};
use flashlane_device::Device;
use flashlane_policy::allocation::{Chips, Claim, Partitioning};
use flashlane_workload::{CacheMode, Tenant};

pub fn bypasses_buffer(tenant: &Tenant<'_>) -> bool {
    matches!(tenant.qos.cache_mode, Some(CacheMode::Off | CacheMode::Reads))
}

/// An FTL that programs several units at once cannot do without its buffer.
pub fn unbuffered_pages(tenants: &[Tenant<'_>], device: &Device) -> Vec<Range<Lpn>> {
    let bypassing =
        tenants.iter().filter(|it| bypasses_buffer(it) && device.ftl_kind.striped.is_none());
    bypassing.map(|it| device.addresses().pages_of(&it.range)).collect()
}

pub fn caches_reads(tenant: &Tenant<'_>) -> bool {
    matches!(tenant.qos.cache_mode, Some(CacheMode::Reads | CacheMode::ReadsAndWrites))
}

/// The pages of the read cache, if there is one, and the LPNs that go past it.
///
/// MQSim has one capacity for reads and writes. So on a drive without a read cache, the tenants that
/// ask for one get one of the buffer's size.
pub fn read_cache_for(tenants: &[Tenant<'_>], device: &Device) -> Option<(u64, Vec<Range<Lpn>>)> {
    let is_for_all = device.read_cache_pages() > 0;
    let pages = if is_for_all { device.read_cache_pages() } else { device.buffer_pages() };
    (pages > 0 && (is_for_all || tenants.iter().any(caches_reads))).then(|| {
        let is_served =
            |it: &Tenant<'_>| caches_reads(it) || is_for_all && it.qos.cache_mode.is_none();
        let bypassing = tenants.iter().filter(|it| !is_served(it));
        (pages, bypassing.map(|it| device.addresses().pages_of(&it.range)).collect())
    })
}

pub fn partitioning_of(
    tenants: &[Tenant<'_>],
    device: &Device,
) -> Result<Partitioning, Diagnostic> {
    let claim = |tenant: &Tenant<'_>| {
        let (owner, bytes) = (format!("tenant {}", tenant.name), tenant.range.clone());
        Ok(Claim { owner, bytes, chips: chips_of(tenant, device)? })
    };
    let claims = tenants.iter().map(claim).collect::<Result<Vec<_>, Diagnostic>>()?;
    Partitioning::new(&device.geometry, &claims)
}

fn chips_of(tenant: &Tenant<'_>, device: &Device) -> Result<Chips, Diagnostic> {
    let (geometry, all) = (&device.geometry, Chips::all(&device.geometry));
    let set = |numbers: &Option<Vec<u32>>, noun: &str, count: u32, all: u64| {
        let Some(numbers) = numbers else { return Ok(all) };
        let Some(missing) = numbers.iter().find(|&&it| it >= count) else {
            return Ok(numbers.iter().fold(0, |set, number| set | 1 << number));
        };
        Err(Diagnostic::new("bad-confinement", format!("the drive has no {noun} {missing}"))
            .about(format!("tenant {}", tenant.name))
            .remedy(format!("its {noun}s are numbered from 0 to {}", count - 1)))
    };
    Ok(Chips {
        channels: set(&tenant.qos.channels, "channel", geometry.channels, all.channels)?,
        ways: set(&tenant.qos.chips, "chip", geometry.chips_per_channel, all.ways)?,
    })
}
