//! The drive that a workload runs on under `ftl.capacity = "workload"`.

use flashlane_base::Error;
use flashlane_device::Device;
use flashlane_workload::Workload;

/// Any other drive comes back as it is. Without a workload, the drive gets its least capacity.
pub fn sized_for(device: &Device, workload: Option<&Workload>) -> Result<Device, Error> {
    let reach_bytes = workload.and_then(Workload::reach_bytes);
    Ok(device.sized_for(reach_bytes, workload.is_some_and(Workload::is_tiled))?)
}
