//! The keys of `ftl.superblock`, and the sizes and the spare area that follow from them.

use flashlane_base::keys::{Key, Options, count, flag, key, named, size, within};
use flashlane_base::{Diagnostic, Setting};
use flashlane_policy::placement::{PlacementSetup, Streams};
use flashlane_policy::plugin::Chosen;

use super::cached_map::{MapSizes, check_map_cache};
use super::pacing::PacingOptions;
use super::slc::{fixed_superblocks, refuse_large_cache};
use crate::capacity::{Capacity, Reserve};
use crate::spec::DriveSpec;
use crate::stripes::{Shape, check_shape};

/// The erased superblocks that the host leaves for GC.
pub const FLOOR: u32 = 1;
/// With less over-provisioning than this for GC to work with, uniform writes have a WAF of over 25.
const LEAST_OVER_PROVISIONING: f64 = 0.02;

#[derive(Debug, Clone, Copy, Default)]
pub struct SuperblockOptions {
    pub unit_bytes: u32,
    /// `None` is all of them.
    dies: Option<u32>,
    parity: bool,
    handles: u32,
    isolates_persistently: bool,
}

impl SuperblockOptions {
    pub fn keys() -> Vec<Key<Options>> {
        let isolation = named(&[
            ("initial", false, "GC may mix the data of different hints"),
            ("persistent", true, "GC keeps each hint's data apart"),
        ]);
        let keys = vec![
            key("ftl.superblock.unit", size(512..=1 << 20).in_sectors(), |it: &mut Self| {
                &mut it.unit_bytes
            })
            .default("4KiB")
            .help("The unit of mapping. A write of part of one reads it first."),
            key("ftl.superblock.dies", count(1..=65_536).or("all"), |it: &mut Self| &mut it.dies)
                .default("all")
                .help("The dies that a superblock spans, taken channel first."),
            key("ftl.superblock.parity", flag(), |it: &mut Self| &mut it.parity)
                .default("false")
                .help(
                    "One program unit in each round of the dies is parity, out of the spare area.",
                ),
            key("ftl.superblock.handles", count(1..=126), |it: &mut Self| &mut it.handles)
                .default("8")
                .help(
                    "The highest placement hint. Writes without a hint have a stream of their own.",
                ),
            key("ftl.superblock.isolation", isolation, |it: &mut Self| {
                &mut it.isolates_persistently
            })
            .default("initial")
            .help("How long the data of different hints stays apart."),
        ];
        within(Options::get_mut, keys).into_iter().chain(PacingOptions::keys()).collect()
    }

    pub fn of(spec: &DriveSpec<'_>) -> SuperblockOptions {
        *spec.ftl.options.get()
    }
}

pub fn shape_of(spec: &DriveSpec<'_>) -> Shape {
    let SuperblockOptions { unit_bytes, dies, parity, .. } = SuperblockOptions::of(spec);
    Shape::new(spec.geometry, unit_bytes, dies.unwrap_or(spec.geometry.dies()), parity)
}

fn raw_units(spec: &DriveSpec<'_>) -> u64 {
    spec.geometry.pages()
        * u64::from(spec.geometry.page_bytes / SuperblockOptions::of(spec).unit_bytes)
}

pub fn logical_units(spec: &DriveSpec<'_>) -> u64 {
    spec.less_spare(raw_units(spec))
}

pub fn parity_per_data(spec: &DriveSpec<'_>) -> f64 {
    let SuperblockOptions { dies, parity, .. } = SuperblockOptions::of(spec);
    if parity { 1.0 / f64::from(dies.unwrap_or(spec.geometry.dies()) - 1) } else { 0.0 }
}

pub fn placement_setup(spec: &DriveSpec<'_>, touched_units: u64) -> PlacementSetup {
    let SuperblockOptions { handles, isolates_persistently, .. } = SuperblockOptions::of(spec);
    PlacementSetup {
        logical_units: logical_units(spec),
        touched_units,
        handles,
        isolates_persistently,
    }
}

pub fn streams_of(spec: &DriveSpec<'_>) -> Streams {
    match &spec.gc.placement {
        Chosen::BuiltIn(kind) => (kind.streams)(&placement_setup(spec, 0)),
        // How many it gives the host shows only in the run, which fails if the buffer is too small.
        Chosen::Plugin(it) => Streams { all: it.factory.streams(&it.parameters), for_host: 1 },
    }
}

/// The superblocks that hold nothing to reclaim: those that may be open, the floor, and one that
/// makes sure that some full one has an invalid unit. Those of a cached map's log count too.
fn working_superblocks(spec: &DriveSpec<'_>) -> u32 {
    streams_of(spec).all * shape_of(spec).groups + FLOOR + 1 + map_superblocks(spec)
}

fn map_superblocks(spec: &DriveSpec<'_>) -> u32 {
    MapSizes::of(spec).map_or(0, |map| map.rows * shape_of(spec).groups)
}

/// The good superblocks that the drive cannot do without.
pub fn needed_superblocks(spec: &DriveSpec<'_>) -> u64 {
    logical_units(spec).div_ceil(shape_of(spec).units)
        + u64::from(working_superblocks(spec))
        + fixed_superblocks(spec)
}

/// GC runs while no more than this many superblocks are erased.
///
/// While it runs, the host and the moves each open a superblock on every group of dies. `auto` leaves
/// room for those above the floor, unless that would take over half of what is spare.
pub fn threshold_superblocks(spec: &DriveSpec<'_>) -> u32 {
    let shape = shape_of(spec);
    let spare = u64::from(shape.superblocks()).saturating_sub(needed_superblocks(spec)) as u32;
    let auto = FLOOR + 1 + (streams_of(spec).all.min(2) * shape.groups).min(spare / 2);
    let given = |share: f64| match spec.ftl.capacity {
        // The rest of it counts in `least_goal_units`.
        Capacity::Bytes(_) => {
            ((share * f64::from(shape.superblocks()) + 1e-6) as u32).min(roomy_threshold(spec))
        }
        _ => (share * f64::from(shape.superblocks()) - 1e-6).ceil() as u32,
    };
    spec.given_gc_threshold.map_or(auto, |share| given(share).max(FLOOR + 1))
}

/// What `gc.threshold = "auto"` comes to on a drive with spare enough.
fn roomy_threshold(spec: &DriveSpec<'_>) -> u32 {
    FLOOR + 1 + streams_of(spec).all.min(2) * shape_of(spec).groups
}

/// The free units that GC keeps: the threshold, and half of the superblocks that streams keep open.
/// It is one short, because GC starts with the write that opens a superblock.
pub fn free_goal_units(shape: &Shape, threshold: u32, write_points: u32) -> u64 {
    u64::from(threshold + write_points.div_ceil(2)) * shape.units - 1
}

/// On a drive that `ftl.capacity` has sized, GC keeps the whole reserve free, even that of streams
/// which are not in use. On so few superblocks, the rest would add much to the over-provisioning.
pub fn least_goal_units(spec: &DriveSpec<'_>) -> u64 {
    let (Capacity::Bytes(_), Some(share)) = (spec.ftl.capacity, spec.given_gc_threshold) else {
        return 0;
    };
    let shape = shape_of(spec);
    let superblocks = share * f64::from(shape.superblocks()) + f64::from(open_reserve(spec));
    (superblocks * shape.units as f64) as u64 - 1
}

/// The superblocks that GC keeps free for the streams, when all of them are open.
fn open_reserve(spec: &DriveSpec<'_>) -> u32 {
    (streams_of(spec).all * shape_of(spec).groups).div_ceil(2)
}

pub fn reserve(spec: &DriveSpec<'_>) -> Reserve {
    let (shape, open) = (shape_of(spec), f64::from(open_reserve(spec)));
    let sized_threshold = least_goal_units(spec) as f64 / shape.units as f64 - open;
    let threshold = f64::from(threshold_superblocks(spec)).max(sized_threshold);
    let groups = f64::from(shape.groups);
    Reserve {
        threshold: threshold / groups,
        least_threshold: threshold.min(roomy_threshold(spec).into()) / groups,
        working: (open + f64::from(map_superblocks(spec)) + fixed_superblocks(spec) as f64)
            / groups,
        // How many hints a workload has is not known here, so half of their streams count.
        unused: if spec.gc.placement_name() == "hints" { (open / groups - 1.0) / 2.0 } else { 0.0 },
        headroom: open / groups,
    }
}

/// The invalid units of an open superblock beyond those of a usual full one. A stream that is
/// rarely used holds them for long, which only a drive of few superblocks can feel.
pub fn stale_units(written_units: u64, valid_units: u64, victim_share: f64) -> u64 {
    // Over its life, a superblock goes from wholly valid to a victim's share.
    let usual_share = (1.0 + victim_share) / 2.0;
    ((usual_share * written_units as f64) as u64).saturating_sub(valid_units)
}

/// The reads of a narrow victim use few dies, so several are emptied side by side.
pub fn most_victims(shape: &Shape) -> u32 {
    shape.groups.div_ceil(2)
}

/// How far GC runs ahead of the host: a program unit for each die.
pub fn gc_lead_units(shape: &Shape) -> u64 {
    (u64::from(shape.geometry.dies()) * u64::from(shape.program_unit)).min(shape.units / 8).max(1)
}

pub fn check_sizes(spec: &DriveSpec<'_>) -> Result<(), Diagnostic> {
    let SuperblockOptions { unit_bytes, dies, parity, .. } = SuperblockOptions::of(spec);
    let dies = dies.unwrap_or(spec.geometry.dies());
    check_shape(&spec.geometry, unit_bytes, dies, ["ftl.superblock.unit", "ftl.superblock.dies"])?;
    if parity && dies == 1 {
        let settings =
            [Setting::named("ftl.superblock.dies"), Setting::to("ftl.superblock.parity", false)];
        return Err(Diagnostic::new(
            "parity-of-one-die",
            "ftl.superblock.parity needs a superblock of two dies or more",
        )
        .suggest("raise {}, or use {}", settings));
    }
    check_map_cache(spec)?;
    check_over_provisioning(spec)
}

fn check_over_provisioning(spec: &DriveSpec<'_>) -> Result<(), Diagnostic> {
    let (shape, working, streams) =
        (shape_of(spec), working_superblocks(spec), streams_of(spec).all);
    let units_beside =
        |kept: u32| u64::from(shape.superblocks().saturating_sub(kept)) * shape.units;
    let efficient_units = units_beside(working - 1) as f64 / (1.0 + LEAST_OVER_PROVISIONING);
    let most_units = units_beside(working).min(efficient_units as u64);
    if logical_units(spec) <= most_units {
        let least_units = (logical_units(spec) as f64 * (1.0 + LEAST_OVER_PROVISIONING)) as u64;
        let spare_units = (units_beside(working) - logical_units(spec))
            .min(units_beside(working - 1).saturating_sub(least_units));
        return refuse_large_cache(spec, spare_units / shape.units);
    }
    let mut need = format!(
        "{working} of the {} superblocks are needed for garbage collection and for the {streams} \
         streams of gc.placement",
        shape.superblocks()
    );
    if let map @ 1.. = map_superblocks(spec) {
        let key = spec.ftl.map_plugin().map_or("ftl.superblock.map_cache", |it| &it.key);
        need += &format!(", counting {map} for the map that {key} puts on flash");
    }
    if shape.has_parity() {
        need += &format!(", and parity takes one part in {}", shape.dies);
    }
    if logical_units(spec) <= units_beside(working) {
        need += &format!(
            ", which leaves {:.1}% of over-provisioning where garbage collection needs {}%",
            (1e3 * (units_beside(working - 1) as f64 / logical_units(spec) as f64 - 1.0)).floor()
                / 10.0,
            100.0 * LEAST_OVER_PROVISIONING
        );
    }
    let refusal = spec.spare_too_small(&need, most_units / u64::from(shape.units_per_page));
    Err(match shape.groups {
        1 => refusal,
        _ => refusal.suggest(" or {}", [Setting::named("ftl.superblock.dies")]),
    })
}
