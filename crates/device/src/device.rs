//! A drive's settings, resolved and in the engine's units.

use flashlane_flash::SchedulerSettings;
use flashlane_ftl::{FtlSettings, GcSettings, KINDS, Kind, Spec, WearSettings};
use flashlane_host::{
    AddressSpace, BufferPolicy, BufferSettings, ControllerSettings, HostSettings,
};
use flashlane_nand::{CommandSet, Geometry, Timing};
use flashlane_policy::allocation::AllocationSettings;

use crate::initial::InitialSettings;

#[derive(Debug, Clone)]
pub struct Device {
    pub geometry: Geometry,
    pub timing: Timing,
    pub commands: CommandSet,
    pub host: HostSettings,
    pub controller: ControllerSettings,
    pub ftl_kind: &'static Kind,
    pub ftl: FtlSettings,
    pub allocation: AllocationSettings,
    pub scheduler: SchedulerSettings,
    pub gc: GcSettings,
    pub wear: WearSettings,
    pub buffer: BufferSettings,
    pub initial: InitialSettings,
}

impl Device {
    /// Something to write settings into. None of these values survives loading.
    pub(crate) fn blank() -> Device {
        Device {
            geometry: Default::default(),
            timing: Default::default(),
            commands: Default::default(),
            host: Default::default(),
            controller: Default::default(),
            ftl_kind: KINDS[0],
            ftl: Default::default(),
            allocation: Default::default(),
            scheduler: Default::default(),
            gc: Default::default(),
            wear: Default::default(),
            buffer: Default::default(),
            initial: Default::default(),
        }
    }

    /// What its FTL may read of it.
    pub fn spec(&self) -> Spec<'_> {
        let Device { geometry, commands, ref ftl, ref allocation, ref gc, ref wear, .. } = *self;
        Spec { geometry, commands, ftl, allocation, gc, wear }
    }

    /// The pages that the host can address.
    pub fn user_pages(&self) -> u64 {
        self.spec().user_pages()
    }

    pub fn capacity_bytes(&self) -> u64 {
        self.user_pages() * u64::from(self.geometry.page_bytes)
    }

    pub fn addresses(&self) -> AddressSpace {
        AddressSpace::new(self.geometry.page_bytes, self.user_pages())
    }

    /// The whole pages that the write buffer holds.
    pub fn buffer_pages(&self) -> u64 {
        self.buffer.size_bytes / u64::from(self.geometry.page_bytes)
    }

    pub fn buffer_policy(&self) -> BufferPolicy {
        let auto =
            if self.ftl_kind.flushes_by_block { BufferPolicy::BlockLru } else { BufferPolicy::Lru };
        self.buffer.policy.unwrap_or(auto)
    }

    /// The same drive, with the value in force in place of each `auto`.
    pub fn resolved(&self) -> Device {
        let mut device = self.clone();
        device.gc.threshold = Some(self.spec().gc_threshold());
        device.buffer.policy = Some(self.buffer_policy());
        KINDS.iter().for_each(|kind| (kind.resolve)(&self.spec(), &mut device.ftl.options));
        device
    }
}
