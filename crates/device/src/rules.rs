//! The rules that span several keys.

use flashlane_base::{Diagnostic, Setting};
use flashlane_nand::Geometry;

use crate::device::Device;
use crate::effects::no_effect_because;
use crate::schema::find_key;

/// Far more than any real drive has. Setting up a run takes time for each.
const MAX_PLANES: u32 = 1 << 16;

/// Refuses a drive that cannot work.
pub fn check(device: &Device) -> Result<(), Diagnostic> {
    let geometry = &device.geometry;
    let pages = u128::from(geometry.blocks()) * u128::from(geometry.pages_per_block);
    let too_many = |count: u128, things: &str, limit: u64| {
        let problem =
            format!("the geometry has {count} {things}, and the limit is 2^{}", limit.ilog2());
        Diagnostic::new("geometry-too-large", problem)
    };
    let blocks_and = |other| ["geometry.blocks_per_plane", other].map(Setting::named);
    let keep_capacity = "lower {}, or raise {} to keep the capacity";
    if pages > Geometry::MAX_PAGES.into() {
        return Err(too_many(pages, "pages", Geometry::MAX_PAGES)
            .suggest(keep_capacity, blocks_and("geometry.page_size")));
    }
    if geometry.planes() > MAX_PLANES {
        return Err(too_many(geometry.planes().into(), "planes", MAX_PLANES.into()).suggest(
            "lower {}, chips_per_channel, dies_per_chip or planes_per_die",
            [Setting::named("geometry.channels")],
        ));
    }
    if geometry.blocks() > Geometry::MAX_BLOCKS {
        return Err(too_many(geometry.blocks().into(), "blocks", Geometry::MAX_BLOCKS)
            .suggest(keep_capacity, blocks_and("geometry.pages_per_block")));
    }
    if device.user_pages() == 0 {
        let problem = format!(
            "ftl.spare_factor = {} leaves the host none of the {pages} pages",
            device.ftl.spare_factor
        );
        return Err(Diagnostic::new("no-capacity", problem).remedy("lower it"));
    }
    (device.ftl_kind.check)(&device.spec())
}

/// About a drive that works, but probably not as was meant.
pub fn doubts(device: &Device) -> Vec<Diagnostic> {
    let (threshold, spare) = (device.spec().gc_threshold(), device.ftl.spare_factor);
    let collects =
        find_key("gc.threshold").is_ok_and(|key| no_effect_because(key, device).is_none());
    let problem = format!(
        "gc.threshold ({threshold}) is at or above ftl.spare_factor ({spare}), so a full drive will \
         collect without a pause"
    );
    let endless = Diagnostic::new("endless-gc", problem).remedy("lower it, or set it to \"auto\"");
    Vec::from_iter((collects && threshold >= spare).then_some(endless))
}
