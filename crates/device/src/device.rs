//! A drive's settings, resolved and in the engine's units.

use flashlane_flash::SchedulerSettings;
use flashlane_ftl::{DriveSpec, FtlKind, FtlSettings, GcSettings, KINDS, WearSettings, ZoneLayout};
use flashlane_host::{AddressSpace, BufferSettings, ControllerSettings, HostSettings};
use flashlane_nand::{CommandSet, Geometry, Media, MediaSettings, PowerSettings, Timing};
use flashlane_policy::plugin::{Parameters, Plugin};
use flashlane_policy::settings::AllocationSettings;

use crate::array::ArraySettings;
use crate::initial::{AgeingMethod, InitialSettings, InitialState};
use crate::sizing::Described;

/// Simulated ageing of a larger drive takes more than a few seconds.
const MOST_SIMULATED_PAGES: u64 = 1 << 24;

/// The blocks of a plane that are being filled, whose invalid pages GC cannot reach.
const OPEN_BLOCKS: f64 = 2.0;
/// A drive so small that it moves no more pages than this in a drive-write ages under any threshold.
const MOST_AGEING_MOVES: u64 = 1 << 26;

/// What makers commonly rate TLC flash for.
const USUAL_RATED_CYCLES: u32 = 3000;

#[derive(Debug, Clone)]
pub struct Device {
    pub geometry: Geometry,
    pub timing: Timing,
    pub commands: CommandSet,
    pub host: HostSettings,
    pub controller: ControllerSettings,
    pub ftl_kind: &'static FtlKind,
    pub ftl: FtlSettings,
    pub allocation: AllocationSettings,
    pub scheduler: SchedulerSettings,
    pub gc: GcSettings,
    pub wear: WearSettings,
    pub media: MediaSettings,
    pub power: PowerSettings,
    pub buffer: BufferSettings,
    pub initial: InitialSettings,
    pub array: ArraySettings,
    /// The keys `policy.NAME.PARAMETER` that have been set, whether or not their policies are in use.
    pub(crate) parameters: Parameters,
    /// Set once `ftl.capacity` has changed the blocks, the spare factor and the threshold.
    pub(crate) described: Option<Described>,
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
            media: Default::default(),
            power: Default::default(),
            buffer: Default::default(),
            initial: Default::default(),
            array: Default::default(),
            parameters: Default::default(),
            described: None,
        }
    }

    /// The policies in use that are not built in.
    pub fn plugins(&self) -> impl Iterator<Item = &Plugin> {
        let Device { gc, allocation, scheduler, buffer, ftl, .. } = self;
        [
            gc.policy.plugin(),
            gc.placement.plugin(),
            allocation.strategy.plugin(),
            scheduler.policy.plugin(),
            buffer.policy.as_ref().and_then(|it| it.plugin()),
            ftl.map_plugin(),
        ]
        .into_iter()
        .flatten()
    }

    /// The settings that the FTL may read.
    pub fn spec(&self) -> DriveSpec<'_> {
        self.spec_with(self.gc.threshold.filter(|_| !self.sets_threshold_aside()))
    }

    fn spec_with(&self, given_gc_threshold: Option<f64>) -> DriveSpec<'_> {
        let Device { geometry, commands, ref ftl, ref allocation, ref gc, .. } = *self;
        DriveSpec {
            geometry,
            commands,
            ftl,
            allocation,
            gc,
            wear: WearSettings { erase_limit: self.erases_left(), ..self.wear },
            buffer_bytes: self.buffer.size_bytes,
            is_buffer_protected: self.buffer.is_protected,
            given_gc_threshold,
        }
    }

    /// Whether ageing would all but never end under `gc.threshold`, so that `auto` is in force.
    ///
    /// A plane that cannot free that much collects after every write, and may move all its pages.
    pub(crate) fn sets_threshold_aside(&self) -> bool {
        // Sizing has already weighed the threshold that was given, and put its own in its place.
        let Some(threshold) = self.gc.threshold.filter(|_| self.described.is_none()) else {
            return false;
        };
        let geometry = &self.geometry;
        let data_share = self.initial.fill * (1.0 - self.ftl.spare_factor);
        let open_share = OPEN_BLOCKS / f64::from(geometry.blocks_per_plane);
        let bad_share = geometry.bad_blocks() as f64 / geometry.blocks() as f64;
        let free_share = 1.0 - data_share * (1.0 + self.parity_per_data()) - bad_share;
        self.initial.state == InitialState::Aged
            && threshold >= (free_share - open_share).max(free_share * 0.9) - 1e-9
            && geometry.pages().saturating_mul(geometry.pages_per_plane()) > MOST_AGEING_MOVES
    }

    pub(crate) fn parity_per_data(&self) -> f64 {
        self.ftl_kind.striped.as_ref().map_or(0.0, |it| (it.parity_per_data)(&self.spec_with(None)))
    }

    /// The bytes of a logical page: a page of the flash, or the FTL's mapping unit.
    pub fn logical_page_bytes(&self) -> u32 {
        self.ftl_kind
            .striped
            .as_ref()
            .map_or(self.geometry.page_bytes, |it| (it.unit_bytes)(&self.spec()))
    }

    /// The logical pages in a page of the flash.
    pub fn units_per_page(&self) -> u32 {
        self.geometry.page_bytes / self.logical_page_bytes()
    }

    /// The logical pages that the FTL of one drive offers.
    pub fn drive_pages(&self) -> u64 {
        let spec = self.spec();
        self.ftl_kind
            .striped
            .as_ref()
            .map_or_else(|| spec.user_pages(), |it| (it.logical_units)(&spec))
    }

    /// The logical pages that `full` and `aged` write.
    pub fn filled_pages(&self) -> u64 {
        ((self.user_pages() as f64 * self.initial.fill + 1e-6) as u64).min(self.user_pages())
    }

    pub fn capacity_bytes(&self) -> u64 {
        self.user_pages() * u64::from(self.logical_page_bytes())
    }

    pub fn gc_threshold(&self) -> f64 {
        if let Some(log) = self.host_log() {
            return log.gc_threshold();
        }
        let spec = self.spec();
        let auto = self.ftl_kind.striped.as_ref().filter(|_| spec.given_gc_threshold.is_none());
        auto.map_or_else(|| spec.gc_threshold(), |it| (it.gc_threshold)(&spec))
    }

    pub fn ageing_method(&self) -> AgeingMethod {
        let is_large =
            self.ftl_kind.allocates_dynamically && self.geometry.pages() > MOST_SIMULATED_PAGES;
        let is_drawn = is_large || self.ftl_kind.striped.is_some();
        self.initial.ageing.unwrap_or(if is_drawn {
            AgeingMethod::Drawn
        } else {
            AgeingMethod::Simulated
        })
    }

    /// `wear.erase_limit`, counted from the start of the run.
    pub fn erases_left(&self) -> Option<u32> {
        self.wear.erase_limit.map(|limit| limit.saturating_sub(self.media.cycles))
    }

    pub fn rated_cycles(&self) -> u32 {
        self.wear.rated_cycles.or(self.wear.erase_limit).unwrap_or(USUAL_RATED_CYCLES)
    }

    pub fn has_parity(&self) -> bool {
        self.parity_per_data() > 0.0
    }

    pub fn media(&self) -> Media {
        Media::new(&self.geometry, self.timing, &self.commands)
    }

    /// The zones of one drive, whether or not the host sees them.
    pub fn drive_zones(&self) -> Option<ZoneLayout> {
        Some((self.ftl_kind.striped.as_ref()?.zones?)(&self.spec()))
    }

    /// `None` if the drive pays no attention to hints.
    pub fn highest_hint(&self) -> Option<u8> {
        match self.host_log() {
            Some(log) => log.highest_hint(),
            None => (self.ftl_kind.striped.as_ref()?.highest_hint)(&self.spec()),
        }
    }

    /// On a zoned drive they include the gap that ends each zone.
    pub fn addresses(&self) -> AddressSpace {
        let pages =
            self.zones().map_or_else(|| self.user_pages(), |it| u64::from(it.count) * it.size);
        AddressSpace::new(self.logical_page_bytes(), pages)
    }

    pub fn addressable_bytes(&self) -> u64 {
        self.addresses().user_pages() * u64::from(self.logical_page_bytes())
    }

    /// The same drive, with the value in force in place of each `auto`.
    pub fn resolved(&self) -> Device {
        let mut device = self.clone();
        device.gc.threshold = Some(self.gc_threshold());
        device.initial.ageing = Some(self.ageing_method());
        device.buffer.policy = self.resolved_buffer_policy();
        device.buffer.flush = Some(self.buffer_flush());
        device.array.chunk_bytes = Some(self.chunk_bytes());
        device.wear.rated_cycles = Some(self.rated_cycles());
        device.media.ecc_limit = Some(self.media.ecc_limit_in_force());
        KINDS.iter().for_each(|kind| (kind.resolve)(&self.spec(), &mut device.ftl.options));
        device
    }
}
