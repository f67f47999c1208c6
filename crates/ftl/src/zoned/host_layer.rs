//! The keys of the host layer, and how its log lies on the zones.

use flashlane_base::keys::{Key, Options, flag, key, share, within};
use flashlane_base::store::MAX_FAN_OUT;
use flashlane_nand::Geometry;

use super::sizes::{layout_of, shape_of};
use crate::kind::ZoneLayout;
use crate::spec::{DriveSpec, less_share};
use crate::superblock::streams_of;

/// The hint with which the host layer writes the data that it moves. It changes only the figures:
/// the drive counts those programs as GC's.
pub const MOVED_HINT: u8 = 1;

#[derive(Debug, Clone, Copy, Default)]
pub struct HostLayerOptions {
    pub is_on: bool,
    pub spare: f64,
    /// Set in the description of the drive below the layer. No key sets it.
    pub is_above: bool,
}

impl HostLayerOptions {
    pub(super) fn keys() -> Vec<Key<Options>> {
        let keys = vec![
            key("ftl.zoned.host_layer", flag(), |it: &mut Self| &mut it.is_on)
                .default("false")
                .help(
                    "A log in the host maps blocks to zones and cleans them, so any workload runs.",
                ),
            key("ftl.zoned.host_spare", share(0.99), |it: &mut Self| &mut it.spare)
                .default("0.1")
                .help("The share of the zones that the host layer keeps back for cleaning.")
                .only_if(|it| it.is_on, "ftl.zoned.host_layer is false"),
        ];
        within(Options::get_mut, keys)
    }

    /// The blocks that the layer offers the host, on these zones.
    pub fn blocks(&self, zones: &ZoneLayout) -> u64 {
        less_share(u64::from(zones.count) * zones.capacity, self.spare)
    }
}

/// The host layer's log, as a superblock FTL has to be told of it.
#[derive(Debug, Clone, Copy)]
pub struct LogShape {
    /// Flash whose superblocks are as large as the zones, and at most as many.
    pub geometry: Geometry,
    pub zone_dies: u32,
    pub zone_blocks: u64,
    /// The zones that it uses, and the blocks that it offers the host.
    pub zones: u32,
    pub blocks: u64,
    /// The streams of the placement policy.
    pub streams: u32,
}

impl LogShape {
    /// Narrow zones are slow, so each stream writes to as many side by side as may be open.
    pub fn of(spec: &DriveSpec<'_>) -> LogShape {
        let (shape, layout, streams) = (shape_of(spec), layout_of(spec), streams_of(spec).all);
        let Geometry { channels, chips_per_channel, dies_per_chip, .. } = spec.geometry;
        // A zone's dies divide the drive's, so some part of each level makes them up.
        let mut left = shape.dies;
        let mut levels = [channels, chips_per_channel, dies_per_chip].map(|size| {
            let divides_both = |&it: &u32| size.is_multiple_of(it) && left.is_multiple_of(it);
            let part = (1..=size).rfind(divides_both).unwrap_or(1);
            left /= part;
            part
        });
        levels.sort_unstable();
        let most = shape.groups.min(MAX_FAN_OUT / levels[0]);
        let width = (layout.max_open / streams.max(1)).clamp(1, most);
        let geometry = Geometry {
            channels: levels[0] * width,
            chips_per_channel: levels[1],
            dies_per_chip: levels[2],
            blocks_per_plane: layout.count / width,
            bad_block_share: 0.0,
            ..spec.geometry
        };
        LogShape {
            geometry,
            zone_dies: shape.dies,
            zone_blocks: layout.capacity,
            zones: geometry.blocks_per_plane * width,
            blocks: spec.ftl.options.get::<HostLayerOptions>().blocks(&layout),
            streams,
        }
    }
}
