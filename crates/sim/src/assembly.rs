//! The parts of a drive, built from its description.

use flashlane_base::Error;
use flashlane_check::{Auditor, ShadowMap};
use flashlane_device::Device;
use flashlane_flash::{Executor, ExecutorSetup, Probes};
use flashlane_host::{Buffer, BufferFlush, Host, WriteAck};
use flashlane_nand::Array;
use flashlane_policy::allocation::{Confinement, Strategy};

use crate::options::RunOptions;
use crate::probes::{Breakdown, RequestLog, Timeline};

pub fn assemble_parts(
    device: &Device,
    options: &RunOptions,
    array: Array,
    confinement: &Confinement,
) -> Result<(Host, Option<Buffer>, Executor), Error> {
    let Device { geometry, timing, commands, .. } = *device;
    let units_per_page = device.ftl_kind.striped.is_some().then(|| device.units_per_page());
    let mut probes = Probes::default();
    if options.check {
        probes.attach(ShadowMap::new(geometry, device.addresses().user_pages(), units_per_page)?);
        probes.attach(Auditor::new(geometry, timing, commands));
    }
    if options.log_requests {
        probes.attach(RequestLog::new(Breakdown::new(&geometry, commands.interleave)));
    }
    if let Some(window_ns) = options.timeline_ns.clone() {
        probes.attach(Timeline::new(window_ns, geometry.planes_per_die));
    }
    let buffer = match (device.buffer_pages(), device.buffer_flush()) {
        (0, _) => None,
        (slots, BufferFlush::Eager) => Some(Buffer::eager(slots)),
        (slots, BufferFlush::WhenFull) => {
            Some(Buffer::write_back(slots, device.buffer_policy(), geometry.pages_per_block))
        }
    };
    let all_static = Strategy::all_static();
    let unconfined = Confinement::default();
    let setup = ExecutorSetup {
        scheduler: &device.scheduler,
        strategy: if device.ftl_kind.binds_late {
            &device.allocation.levels()
        } else {
            &all_static
        },
        priority: &device.allocation.priority,
        confinement: if device.ftl_kind.binds_late { confinement } else { &unconfined },
        user_pages: device.user_pages(),
        queue_depth: device.host.queue_depth,
        announces_transfers: device.host.write_ack == WriteAck::Transfer && buffer.is_none(),
        has_one_shots: units_per_page.is_some(),
    };
    let flash = Executor::new(array, &setup, probes)?;
    let host = Host::new(
        &device.host,
        &device.controller,
        device.addresses(),
        device.highest_hint(),
        device.zones(),
    );
    Ok((host, buffer, flash))
}
