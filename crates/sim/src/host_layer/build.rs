//! A host layer in its initial state, on a drive whose zones hold what its log says.

use flashlane_base::Error;
use flashlane_device::{Device, InitialState};
use flashlane_ftl::ZoneLog;
use flashlane_host::Drive;
use flashlane_workload::{QosSettings, Tenant};

use super::layer::HostLayer;
use crate::assembly::prepared_drive;
use crate::initial_zones::preload_zone;
use crate::metrics::Ageing;
use crate::observer::Observer;
use crate::options::RunOptions;
use crate::stack::{Needs, Stack, Storage};

pub fn prepared_host_layer(
    device: &Device,
    options: &RunOptions,
    needs: &Needs<'_>,
    observer: &mut dyn Observer,
) -> Result<(Storage, Option<Ageing>), Error> {
    let (layer, drive, ageing) = layer_and_drive(device, options, needs, observer)?;
    let members = vec![Storage::Drive(Box::new(drive))];
    Ok((Storage::Stack(Box::new(Stack::new(device, options, Box::new(layer), members))), ageing))
}

pub(super) fn layer_and_drive(
    device: &Device,
    options: &RunOptions,
    needs: &Needs<'_>,
    observer: &mut dyn Observer,
) -> Result<(HostLayer, Drive, Option<Ageing>), Error> {
    let (log_device, mut zoned) =
        device.host_log().zip(device.member()).expect("the device has a host layer");
    zoned.initial.state = InitialState::Empty;
    // The drive refuses tenants that ask for their own chips. It cannot tell whose a block is.
    let below = |it: &Tenant<'_>| Tenant {
        name: it.name.clone(),
        number: it.number,
        qos: QosSettings { cache_mode: None, ..it.qos.clone() },
        range: it.range.clone(),
        jobs: Vec::new(),
    };
    let (tenants, requests) = (needs.tenants.iter().map(below).collect(), needs.requests);
    let zoned_needs = Needs { tenants, requests, ..Needs::default() };
    let (mut drive, _) = prepared_drive(&zoned, options, &zoned_needs, observer)?;

    // The log's flash is not real, so nothing watches it.
    let (seed, aged_drive) = (options.seed, options.aged_drive.clone());
    let unwatched = RunOptions { seed, aged_drive, ..RunOptions::default() };
    // The workload is drawn for the drive, as the log has other channels and chips.
    let reads = needs.first_reads(device, options, observer)?;
    let log_needs = Needs { reads, requests, ..Needs::default() };
    let (log, ageing) = prepared_drive(&log_device, &unwatched, &log_needs, observer)?;
    let flash = log.flash().clone();
    let log = ZoneLog::new(log.into_ftl(), flash);

    let layout = zoned.zones().expect("the drive has zones");
    drive.ftl_and_flash().1.enter_functional_mode(None);
    for (zone, blocks) in (0..).zip(log.written_blocks()).filter(|it| it.1 > 0) {
        preload_zone(zone, blocks, &layout, &mut drive);
    }
    drive.ftl_and_flash().1.leave_functional_mode();
    Ok((HostLayer::new(log, &zoned), drive, ageing))
}
