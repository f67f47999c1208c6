//! The rules that span several keys.

use flashlane_base::store::MAX_FAN_OUT;
use flashlane_base::units::format_bytes;
use flashlane_base::{Diagnostic, Setting, divisors};
use flashlane_ftl::plane_floor_blocks;
use flashlane_nand::Geometry;
use flashlane_nand::Interleave;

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
    if device.spec().user_pages() == 0 {
        let problem = format!(
            "ftl.spare_factor = {} leaves the host none of the {pages} pages",
            device.ftl.spare_factor
        );
        return Err(Diagnostic::new("no-capacity", problem).remedy("lower it"));
    }
    check_flash(device)?;
    check_wear(device)?;
    device.power.check()?;
    check_slc_cache(device)?;
    device.check_plugins()?;
    (device.ftl_kind.check)(&device.spec())?;
    check_buffer(device)?;
    device.check_host_layer()?;
    device.check_array()
}

/// Only the superblock FTL has an SLC cache, and only on flash that stores more than a bit in a cell.
fn check_slc_cache(device: &Device) -> Result<(), Diagnostic> {
    let (reason, remedy, setting) = if !device.ftl.slc.is_on() {
        return Ok(());
    } else if device.ftl_kind.name != "superblock" {
        let reason = format!("ftl.kind = \"{}\" has none", device.ftl_kind.name);
        (reason, "use {}, or", Setting::to("ftl.kind", "superblock"))
    } else if device.geometry.pages_per_wordline == 1 {
        let reason = "this flash is SLC already, as geometry.pages_per_wordline is 1".into();
        (reason, "raise {}, or", Setting::named("geometry.pages_per_wordline"))
    } else {
        return Ok(());
    };
    let problem = format!("slc.size or slc.dynamic asks for an SLC cache, but {reason}");
    Err(Diagnostic::new("no-slc-cache", problem)
        .suggest(remedy, [setting])
        .suggest(" use {} and {}", [Setting::to("slc.size", "0B"), Setting::to("slc.dynamic", 0)]))
}

/// A buffer that filled up with parts of program units could never empty.
fn check_buffer(device: &Device) -> Result<(), Diagnostic> {
    let Some(striped) = &device.ftl_kind.striped else { return Ok(()) };
    let (each_bytes, count) = (striped.open_program_units)(&device.spec());
    let least_bytes = each_bytes * u64::from(count);
    if device.buffer.size_bytes >= least_bytes {
        return Ok(());
    }
    let [size, each, least] = [device.buffer.size_bytes, each_bytes, least_bytes].map(format_bytes);
    let held = if count == 1 {
        String::new()
    } else {
        format!(" for each of the {count} that the host can be filling")
    };
    let problem = format!("buffer.size = {size} cannot hold a program unit of {each}{held}");
    Err(Diagnostic::new("buffer-too-small", problem)
        .suggest("use {} or more", [Setting::to("buffer.size", least)]))
}

fn check_wear(Device { wear, media, .. }: &Device) -> Result<(), Diagnostic> {
    let Some(limit) = wear.erase_limit.filter(|&limit| limit <= media.cycles) else {
        return Ok(());
    };
    let problem = format!(
        "media.cycles = {} has worn out every block, as wear.erase_limit is {limit}",
        media.cycles
    );
    let settings = [Setting::named("media.cycles"), Setting::to("wear.erase_limit", "off")];
    Err(Diagnostic::new("worn-out-at-start", problem).suggest("lower {}, or use {}", settings))
}

fn check_flash(Device { geometry, timing, commands, .. }: &Device) -> Result<(), Diagnostic> {
    let types = geometry.pages_per_wordline;
    for (key, times) in [("timing.read", timing.read), ("timing.program", timing.program)] {
        if let Some(listed) = times.listed().filter(|&listed| listed != types) {
            let problem =
                format!("{key} lists {listed} times, and geometry.pages_per_wordline is {types}");
            let settings = [Setting::named(key), Setting::named("geometry.pages_per_wordline")];
            return Err(Diagnostic::new("wrong-list-length", problem)
                .suggest("give {} one time, or one for each page type, or change {}", settings));
        }
    }
    let (groups, planes) = (commands.read_groups, geometry.planes_per_die);
    if !planes.is_multiple_of(groups) {
        let problem = format!(
            "commands.read_groups = {groups} does not divide geometry.planes_per_die = {planes}"
        );
        return Err(Diagnostic::new("uneven-read-groups", problem)
            .suggest("set {} to ", [Setting::named("commands.read_groups")])
            .remedy(divisors(planes)));
    }
    let tied_groups = groups * geometry.dies_per_chip;
    if commands.interleave != Interleave::Independent && tied_groups > MAX_FAN_OUT {
        let problem = format!(
            "the dies of a chip work as one and have {tied_groups} read groups, over the limit of {MAX_FAN_OUT}"
        );
        let settings = [
            Setting::named("commands.read_groups"),
            Setting::to("commands.interleave", "independent"),
        ];
        return Err(Diagnostic::new("too-many-read-groups", problem)
            .suggest("lower {}, or use {}", settings));
    }
    Ok(())
}

/// About a drive that works, but probably not as was meant.
pub fn caveats(device: &Device) -> Vec<Diagnostic> {
    if let Some(log) = device.host_log() {
        let of_zones = |mut it: Diagnostic| {
            let spare = format!("ftl.spare_factor ({})", log.ftl.spare_factor);
            let host_spare = format!("ftl.zoned.host_spare ({})", device.host_layer().spare);
            it.problem = it.problem.replace(&spare, &host_spare);
            it
        };
        let of_drive = caveats(&device.without_host_layer());
        return caveats(&log).into_iter().map(of_zones).chain(of_drive).collect();
    }
    let (threshold, spare) = (device.gc_threshold(), device.ftl.spare_factor);
    let collects =
        find_key("gc.threshold").is_ok_and(|key| no_effect_because(key, device).is_none());
    let parity = (1.0 - spare) * device.parity_per_data();
    let less_parity = if parity > 0.0 { " less what parity takes" } else { "" };
    let problem = format!(
        "gc.threshold ({threshold}) is at or above ftl.spare_factor ({spare}){less_parity}, so a \
         full drive will collect without a pause"
    );
    let endless = Diagnostic::new("endless-gc", problem).remedy("lower it, or set it to \"auto\"");
    let endless = (collects && threshold >= spare - parity).then_some(endless);
    let set_aside = threshold_set_aside(device).filter(|_| collects);
    [endless, set_aside, never_yields(device), device.idle_cflru()].into_iter().flatten().collect()
}

fn threshold_set_aside(device: &Device) -> Option<Diagnostic> {
    let given = device.gc.threshold.filter(|_| device.sets_threshold_aside())?;
    let problem = format!(
        "gc.threshold ({given}) is more than this drive can keep free with ftl.spare_factor ({}), \
         so ageing would collect after every write. The threshold in force is {}",
        device.ftl.spare_factor,
        device.gc_threshold()
    );
    Some(Diagnostic::new("endless-gc", problem).remedy("lower it, or raise the spare factor"))
}

/// GC yields only above the floor of erased blocks, so the threshold has to start it there.
fn never_yields(device: &Device) -> Option<Diagnostic> {
    let applies =
        find_key("gc.preemptible").is_ok_and(|key| no_effect_because(key, device).is_none());
    let (blocks, threshold) = (f64::from(device.geometry.blocks_per_plane), device.gc_threshold());
    let floor = plane_floor_blocks(device.ftl_kind, &device.spec());
    (applies && device.gc.preemptible && threshold * blocks <= f64::from(floor)).then(|| {
        let problem = format!(
            "gc.preemptible has no effect on collection, because gc.threshold ({threshold}) is \
             {:.1} blocks of a plane, and below {floor} erased blocks the host must wait",
            threshold * blocks
        );
        let enough = (f64::from(floor + 2) / blocks * 1e3).ceil() / 1e3;
        let more_blocks = Setting::named("geometry.blocks_per_plane");
        match enough < device.ftl.spare_factor {
            true => Diagnostic::new("gc-never-yields", problem)
                .suggest("use {}, or raise {}", [Setting::to("gc.threshold", enough), more_blocks]),
            false => Diagnostic::new("gc-never-yields", problem).suggest("raise {}", [more_blocks]),
        }
    })
}
