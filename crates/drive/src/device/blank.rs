//! The drive that loading starts from.

use flashlane_nand::{CommandSet, Geometry, Interleave, Timing, Use};

use super::{AllocationSettings, BlockChoice, Device, InitialState, SchedulerPolicy};
use crate::allocation::{Priority, Strategy};
use crate::{ftl, gc};

/// Something to write settings into. None of these values survives loading.
pub(super) fn blank() -> Device {
    Device {
        geometry: Geometry {
            channels: 0,
            chips_per_channel: 0,
            dies_per_chip: 0,
            planes_per_die: 0,
            blocks_per_plane: 0,
            pages_per_block: 0,
            page_bytes: 0,
            oob_bytes: 0,
        },
        timing: Timing {
            read_ns: 0,
            program_ns: 0,
            erase_ns: 0,
            bus_transfers_per_s: 0,
            bus_width_bits: 0,
            command_cycles: 0,
        },
        commands: CommandSet {
            interleave: Interleave::Off,
            multiplane_write: Use::Off,
            copyback: Use::Off,
            multiplane_read: false,
            multiplane_erase: false,
            multiplane_same_block: false,
        },
        allocation: AllocationSettings {
            strategy: Strategy::all().remove(0),
            priority: Priority::all().remove(0),
            block: BlockChoice::FirstFit,
        },
        bad_block_share: 0.0,
        scheduler: SchedulerPolicy::ReadFirst,
        initial_state: InitialState::Empty,
        host: Default::default(),
        ftl: Default::default(),
        gc: Default::default(),
        buffer: Default::default(),
        wear: Default::default(),
    }
}

impl Default for &'static ftl::Kind {
    fn default() -> Self {
        ftl::KINDS[0]
    }
}

impl Default for &'static gc::Policy {
    fn default() -> Self {
        gc::POLICIES[0]
    }
}
