//! What a run with tenants refuses, and what its reader should know.

use flashlane_base::{Diagnostic, Setting};
use flashlane_device::Device;
use flashlane_host::Arbitration;
use flashlane_workload::{Job, Pacing, Tenant};

use crate::metrics::{TenantCounters, Tenants};
use crate::options::RunOptions;
use crate::partitioning::{bypasses_buffer, caches_reads};

fn about(name: &str, diagnostic: Diagnostic) -> Diagnostic {
    diagnostic.about(format!("tenant {name}"))
}

pub fn refuse_endless(tenants: &[Tenant<'_>], options: &RunOptions) -> Result<(), Diagnostic> {
    let is_endless = |it: &&Tenant<'_>| it.jobs.iter().any(|job| job.schedule.needs_duration());
    let Some(tenant) = tenants.iter().find(is_endless).filter(|_| options.duration_ns.is_none())
    else {
        return Ok(());
    };
    let error = about(&tenant.name, Diagnostic::new("needs-duration", "it never ends"));
    Err(match options.steady_state {
        true => error.remedy("Give it a runtime, which is then the length of one round"),
        false => error.suggest("Give it a runtime, or add {}", [Setting::to("duration", "1s")]),
    })
}

/// Warnings about what the tenants ask for and this drive will not do. Each names the first tenant that
/// asks.
pub fn setup_warnings(tenants: &[Tenant<'_>], device: &Device) -> Vec<Diagnostic> {
    let (host, mut warnings) = (&device.host, Vec::new());
    let depth_of = |job: &Job<'_>| match job.schedule.pacing {
        Pacing::Saturated { queue_depth: Some(it) } => it.min(host.fetch_size.unwrap_or(u32::MAX)),
        _ => 0,
    };
    let depths = tenants.iter().map(|it| (it.jobs.iter().map(depth_of).sum::<u32>(), it));
    if let Some((depth, tenant)) = depths.rev().max_by_key(|it| it.0)
        && depth > host.queue_depth
    {
        let problem = format!(
            "it keeps {depth} requests outstanding, but the drive holds only {}; the rest wait in \
             its queue",
            host.queue_depth
        );
        let setting = Setting::to("host.queue_depth", depth.min(65_536));
        warnings.push(
            about(&tenant.name, Diagnostic::new("deeper-than-drive", problem))
                .suggest("For the drive to work on them all, add {}", [setting]),
        );
    }
    if host.arbitration != Arbitration::Weighted
        && tenants.iter().any(|it| it.qos.weight != tenants[0].qos.weight)
    {
        warnings.push(
            Diagnostic::new(
                "no-effect",
                "the tenants' weights have no effect under round-robin arbitration",
            )
            .suggest("To obey them, use {}", [Setting::to("host.arbitration", "weighted")]),
        );
    }
    if let Some(tenant) = tenants.iter().find(|it| caches_reads(it))
        && device.read_cache_pages() + device.buffer_pages() == 0
    {
        let problem = "it asks for its reads to be cached, and the drive has no cache";
        warnings.push(
            about(&tenant.name, Diagnostic::new("no-effect", problem))
                .suggest("To give it one, use {}", [Setting::to("buffer.read_cache", "256MiB")]),
        );
    }
    if let Some(tenant) = tenants.iter().find(|it| bypasses_buffer(it))
        && device.ftl_kind.striped.is_some()
    {
        let problem =
            "its writes are buffered all the same, as this FTL gathers them into program units";
        warnings.push(about(&tenant.name, Diagnostic::new("not-modelled", problem)));
    }
    let differs = |it: &&Tenant<'_>| {
        it.qos.cache_mode.is_some() && caches_reads(it) != (device.read_cache_pages() > 0)
    };
    if let Some(tenant) = tenants.iter().find(differs).filter(|_| device.has_host_layer()) {
        let problem = "its reads are cached like any others, as a zone holds all tenants' data";
        warnings.push(about(&tenant.name, Diagnostic::new("not-modelled", problem)));
    }
    let is_confined = |it: &&Tenant<'_>| it.qos.channels.is_some() || it.qos.chips.is_some();
    if let Some(tenant) = tenants.iter().find(is_confined)
        && ["fast", "kast"].contains(&device.ftl_kind.name)
    {
        let problem = "all tenants share this FTL's random logs, so an update may lie outside its \
                       chips until it is merged";
        warnings.push(
            about(&tenant.name, Diagnostic::new("shared-logs", problem))
                .suggest("For strict confinement use {}", [Setting::to("ftl.kind", "bast")]),
        );
    }
    warnings
}

/// Tenants whose figures say little: those that outran the drive, and those that have none.
pub fn backlog_warnings(tenants: &Tenants, counters: &[TenantCounters]) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    let outran = tenants.0.iter().zip(counters).filter(|it| it.1.outran_drive());
    if let Some(names) = named(outran.map(|(tenant, _)| &tenant.0)) {
        let problem = "arrivals outran the drive. The latencies are mostly time in the host's \
                       queue, and grow with the workload's length";
        let settings = [Setting::to("mode", "saturated"), Setting::named("speed")];
        warnings.push(
            Diagnostic::new("arrivals-outran-drive", problem)
                .about(names)
                .suggest("Compare drives with {}, or slow the workload with {}", settings),
        );
    }
    let silent = tenants.0.iter().filter(|(_, it)| it.requests.total == 0);
    if let Some(names) = named(silent.map(|(name, _)| name)) {
        let problem = "no request completed after the ramp and before the end of the run";
        warnings.push(Diagnostic::new("nothing-measured", problem).about(names));
    }
    warnings
}

fn named<'a>(mut names: impl Iterator<Item = &'a String>) -> Option<String> {
    let first = names.next()?;
    Some(match names.count() {
        0 => format!("tenant {first}"),
        others => format!("tenant {first} and {others} more"),
    })
}
