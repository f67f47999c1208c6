//! What tenants ask of a drive's parts: the chips for their data, and a way past the buffer.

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
