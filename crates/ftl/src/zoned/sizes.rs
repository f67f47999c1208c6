//! The keys of `ftl.zoned`, and the zones that follow from them.

use flashlane_base::keys::{Key, Options, count, delay, key, within};
use flashlane_base::{Diagnostic, Setting};
use flashlane_nand::Geometry;

use crate::kind::ZoneLayout;
use crate::spec::DriveSpec;
use crate::stripes::{Shape, check_shape};

/// The most that `max_open = "auto"` takes.
const USUAL_OPEN_ZONES: u64 = 14;

#[derive(Debug, Clone, Copy, Default)]
pub struct ZonedOptions {
    /// The dies of a zone, or `None` for all dies.
    dies: Option<u32>,
    pub max_open: Option<u32>,
    pub max_active: Option<u32>,
    reset_empty_ns: u64,
    reset_full_ns: u64,
}

impl ZonedOptions {
    pub fn keys() -> Vec<Key<Options>> {
        let zones = || count(1..=1 << 20).or("auto");
        let keys = vec![
            key("ftl.zoned.dies", count(1..=65_536).or("all"), |it: &mut Self| &mut it.dies)
                .default("all")
                .help("The dies that a zone spans, with one block on each of their planes."),
            key("ftl.zoned.max_open", zones(), |it: &mut Self| &mut it.max_open)
                .default("auto")
                .help(
                    "The zones that may be open. `auto` is as many as the buffer serves, up to 14.",
                ),
            key("ftl.zoned.max_active", zones(), |it: &mut Self| &mut it.max_active)
                .default("auto")
                .help(
                    "The zones that may be partly written, open or closed. `auto` is `max_open`.",
                ),
            key("ftl.zoned.reset_empty", delay(), |it: &mut Self| &mut it.reset_empty_ns)
                .default("1.6ms")
                .help("The controller's time to reset an empty zone."),
            key("ftl.zoned.reset_full", delay(), |it: &mut Self| &mut it.reset_full_ns)
                .default("16ms")
                .help("The same for a full zone. In between, it goes by what was written."),
        ];
        within(Options::get_mut, keys)
    }

    fn of(spec: &DriveSpec<'_>) -> ZonedOptions {
        *spec.ftl.options.get()
    }
}

/// The logical block: 4 KiB, or the largest power of two under that which divides the page.
pub fn unit_bytes(spec: &DriveSpec<'_>) -> u32 {
    1 << spec.geometry.page_bytes.trailing_zeros().min(12)
}

fn dies_of(spec: &DriveSpec<'_>) -> u32 {
    ZonedOptions::of(spec).dies.unwrap_or(spec.geometry.dies())
}

pub fn shape_of(spec: &DriveSpec<'_>) -> Shape {
    Shape::new(spec.geometry, unit_bytes(spec), dies_of(spec), false)
}

pub fn program_unit_bytes(spec: &DriveSpec<'_>) -> u64 {
    let Geometry { planes_per_die, pages_per_wordline, page_bytes, .. } = spec.geometry;
    u64::from(planes_per_die * pages_per_wordline) * u64::from(page_bytes)
}

/// How many zones may be open, and how many active.
pub fn limits_of(spec: &DriveSpec<'_>) -> (u32, u32) {
    let ZonedOptions { max_open, max_active, .. } = ZonedOptions::of(spec);
    let served = (spec.buffer_bytes / program_unit_bytes(spec)).clamp(1, USUAL_OPEN_ZONES) as u32;
    let max_open = max_open.unwrap_or(served.min(max_active.unwrap_or(u32::MAX)));
    (max_open, max_active.unwrap_or(max_open))
}

/// The superblocks that a program unit of each active zone would fill, if flushes have to save those.
pub fn tail_superblocks(spec: &DriveSpec<'_>) -> u32 {
    let (shape, ZoneLayout { count, max_active, .. }) = (shape_of(spec), layout_of(spec));
    let units = u64::from(max_active.min(count)) * u64::from(shape.program_unit);
    if spec.is_buffer_protected { 0 } else { units.div_ceil(shape.units) as u32 }
}

pub fn layout_of(spec: &DriveSpec<'_>) -> ZoneLayout {
    let (shape, (max_open, max_active)) = (shape_of(spec), limits_of(spec));
    let ZonedOptions { reset_empty_ns, reset_full_ns, .. } = ZonedOptions::of(spec);
    ZoneLayout {
        count: spec.less_spare(u64::from(shape.groups) * u64::from(spec.geometry.blocks_per_plane))
            as u32,
        size: shape.units.next_power_of_two(),
        capacity: shape.units,
        max_open,
        max_active,
        reset_empty_ns,
        reset_full_ns,
    }
}

pub fn check_zones(spec: &DriveSpec<'_>) -> Result<(), Diagnostic> {
    check_shape(
        &spec.geometry,
        unit_bytes(spec),
        dies_of(spec),
        ["geometry.page_size", "ftl.zoned.dies"],
    )?;
    let (shape, ZoneLayout { count, max_open, max_active, .. }) = (shape_of(spec), layout_of(spec));
    if max_open > max_active {
        let problem = format!(
            "ftl.zoned.max_open = {max_open} is above ftl.zoned.max_active = {max_active}, and an \
             open zone is active"
        );
        return Err(Diagnostic::new("too-few-active-zones", problem)
            .suggest("use {} or more", [Setting::to("ftl.zoned.max_active", max_open)]));
    }
    if count == 0 {
        let problem =
            format!("ftl.spare_factor = {} leaves the host no zone", spec.ftl.spare_factor);
        return Err(Diagnostic::new("no-capacity", problem).remedy("lower it"));
    }
    let log_superblocks = 2 * tail_superblocks(spec);
    let most_zones = shape.superblocks().saturating_sub(log_superblocks);
    if count > most_zones {
        let most_pages = u64::from(most_zones) * shape.units / u64::from(shape.units_per_page);
        let need = match log_superblocks {
            0 => "bad blocks are replaced from the spare area".into(),
            _ => format!(
                "with buffer.protected off, flushes save the zones' last data in {log_superblocks} \
                 superblocks of the spare area"
            ),
        };
        return Err(spec.spare_too_small(&need, most_pages));
    }
    Ok(())
}
