//! What a simulation does only for policies that are not built in.

use flashlane_base::{Diagnostic, Error, Setting};
use flashlane_device::{Device, InitialState};
use flashlane_policy::allocation::{Allocator, Partitioning, sampled_if_large};

pub fn allocator_for(
    device: &Device,
    partitioning: &Partitioning,
    seed: u64,
    requests: u64,
) -> Result<Option<Allocator>, Error> {
    let plugin =
        device.allocation.strategy.plugin().filter(|_| device.ftl_kind.allocates_dynamically);
    let Some(plugin) = plugin else { return Ok(None) };
    if !partitioning.is_empty() {
        let problem = format!("{plugin:?} is a plug-in, so it cannot keep tenants to their chips");
        return Err(Diagnostic::new("bad-confinement", problem)
            .remedy("use a built-in strategy, or leave the tenants' channels and chips out")
            .into());
    }
    let (geometry, pages) = (device.geometry, device.user_pages());
    let mut policy = plugin.factory.allocation(&plugin.setup(geometry, pages, seed));
    if matches!(device.initial.state, InitialState::Full | InitialState::Aged) {
        policy = sampled_if_large(policy, pages, geometry.planes());
    }
    Allocator::new(policy, geometry, pages, requests).map(Some)
}

/// The error for a drive that can go no further, if a plug-in can have brought that about.
pub fn dead_end(device: &Device) -> Option<Error> {
    let (kind, code) = (device.ftl_kind, "policy-stops-progress");
    if let Some(plugin) = device.allocation.strategy.plugin().filter(|_| kind.allocates_dynamically)
    {
        let problem = format!("the policy {} sent a write where all is valid data", plugin.name);
        let remedy = "spread the pages more evenly, leave a level to None, or raise {}";
        let spare = [Setting::named("ftl.spare_factor")];
        return Some(Error::failed(Diagnostic::new(code, problem).suggest(remedy, spare)));
    }
    let (plugin, striped) = (device.gc.placement.plugin()?, kind.striped.as_ref()?);
    let slots = device.pool_sizes().map_or(device.buffer_pages(), |it| it.slots - it.capacity);
    let streams = slots * u64::from(device.logical_page_bytes())
        / (striped.open_program_units)(&device.spec()).0;
    (streams < plugin.factory.streams(&plugin.parameters).into()).then(|| {
        let problem = format!(
            "the policy {} sent the host's writes to more streams than the {streams} that the \
             buffer can keep open",
            plugin.name
        );
        let remedy = "use fewer streams in on_write, or raise {}";
        Error::failed(
            Diagnostic::new(code, problem).suggest(remedy, [Setting::named("buffer.size")]),
        )
    })
}

/// Names the policy in place of a fault that only says that the drive is stuck.
pub fn blamed(error: Error, device: &Device) -> Error {
    let is_stuck = error.diagnostic().is_some_and(|it| ["stalled", "no-room"].contains(&it.code));
    dead_end(device).filter(|_| is_stuck).unwrap_or(error)
}
