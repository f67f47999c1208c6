//! The value of `ftl.capacity`, and the flash that an FTL needs whatever the capacity is.

use flashlane_base::keys::{Codec, size};

use crate::hybrid::LogOptions;
use crate::kind::FtlKind;
use crate::registry::plane_floor_blocks;
use crate::spec::DriveSpec;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Capacity {
    /// What the geometry and the spare factor give.
    #[default]
    Auto,
    Bytes(u64),
    /// Not known until the drive meets its workload.
    Workload,
}

impl Capacity {
    pub(crate) fn codec() -> Codec<Capacity> {
        let Codec { accepts, choices, parse, show } =
            size(512..=1_u64 << 50).or("workload").or("auto");
        Codec {
            accepts,
            choices,
            parse: Box::new(move |text| {
                Ok(match parse(text)? {
                    None => Capacity::Auto,
                    Some(None) => Capacity::Workload,
                    Some(Some(bytes)) => Capacity::Bytes(bytes),
                })
            }),
            show: Box::new(move |capacity| {
                show(&match *capacity {
                    Capacity::Auto => None,
                    Capacity::Workload => Some(None),
                    Capacity::Bytes(bytes) => Some(Some(bytes)),
                })
            }),
        }
    }
}

/// The spare flash that does nothing to lower the WAF, in blocks a plane.
#[derive(Debug, Clone, Copy, Default)]
pub struct Reserve {
    /// What GC keeps erased. It is 0 under an FTL that ignores `gc.threshold`.
    pub threshold: f64,
    /// The part of the threshold that GC needs on a drive of any size.
    pub least_threshold: f64,
    /// Logs, and the unwritten parts of open blocks.
    pub working: f64,
    /// The part of that which a drive that is not sized can expect to use for data.
    pub unused: f64,
    /// What only a sized drive keeps erased as well, for the invalid data of its open blocks.
    pub headroom: f64,
}

pub fn reserve(kind: &FtlKind, spec: &DriveSpec<'_>) -> Reserve {
    if kind.name == crate::superblock::KIND.name {
        crate::superblock::reserve(spec)
    } else if kind.allocates_dynamically {
        // GC starts at the floor if the threshold is lower, with every further open block half full.
        let floor = f64::from(plane_floor_blocks(kind, spec));
        let at_floor = floor + (floor - 2.0) / 2.0;
        let threshold =
            (spec.gc_threshold() * f64::from(spec.geometry.blocks_per_plane)).max(at_floor);
        // A block more leaves GC a stretch in which it may yield to the host.
        let least_threshold = threshold.min(at_floor + 1.0);
        Reserve { threshold, least_threshold, working: 0.5, ..Reserve::default() }
    } else if kind.ignores.contains(&"ftl.random_logs") {
        Reserve::default()
    } else {
        let LogOptions { random_logs, sequential_logs, .. } = LogOptions::of(spec);
        let logs = f64::from(random_logs + sequential_logs);
        Reserve { working: logs / f64::from(spec.geometry.planes()), ..Reserve::default() }
    }
}
