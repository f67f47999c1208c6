//! FEMU's zoned drive, `femu_mode=3`. It follows `hw/femu/zns` at 99ce4fb. The properties of
//! FEMU 9.0 and of the fork ConfZNS++ are read too.

use flashlane_base::Diagnostic;
use flashlane_base::units::format_bytes;

use super::entry::Entry;
use super::femu::set_user_share;
use super::peer::Translation;

const PAGE_BYTES: u64 = 16 << 10;
/// FEMU 9.0's zones have this size, whatever the geometry.
const OLD_ZONE_BYTES: u64 = 128 << 20;
const WRITE_CACHES: u64 = 3;

/// For each `zns_flash_type`, which is the bits of a cell: the times to read a page, to program a
/// wordline and to erase a block.
const CELL_TIMES_NS: [(u64, [u64; 3]); 3] = [
    (1, [4_000, 75_000, 2_000_000]),
    (3, [32_000, 937_500, 3_000_000]),
    (4, [85_000, 12_196_000, 3_000_000]),
];

/// What the versions describe in different ways.
struct Drive<'a> {
    /// The setting that the size of a zone is said to come from.
    entry: &'a Entry,
    dies: u64,
    planes: u64,
    zone_dies: u64,
    zone_bytes: u64,
    capacity_bytes: u64,
    bits: u64,
    times_ns: [(&'a Entry, u64); 3],
}

pub fn translate(file: &mut Translation) -> Result<(), Diagnostic> {
    let is_given = |name| file.entries.iter().any(|it| it.is_named(name));
    let drive = if is_given("zns_zonesize") {
        of_confzns(file)?
    } else if is_given("zns_read") || is_given("zns_write") {
        of_version_9(file)?
    } else {
        of_today(file)?
    };
    let Drive { entry, dies, planes, zone_dies, zone_bytes, capacity_bytes, bits, times_ns } =
        drive;
    let (size, mib) = file.whole("devsz_mb")?;
    let stripe_bytes = zone_dies.saturating_mul(planes).saturating_mul(PAGE_BYTES);
    let (pages, zones) = (capacity_bytes / stripe_bytes, (mib << 20) / zone_bytes.max(1));
    if pages == 0 || zones == 0 {
        let problem = format!("{mib} MiB do not hold a zone with a page on each of its planes");
        return Err(file.error(size, problem).remedy("raise it, or make the geometry smaller"));
    }
    let ours = [pages * stripe_bytes, (pages * stripe_bytes).next_power_of_two()];
    if ours != [capacity_bytes, zone_bytes] {
        let [capacity, size, own_capacity, own_size] =
            [capacity_bytes, zone_bytes, ours[0], ours[1]].map(format_bytes);
        let problem = format!(
            "FEMU's zones hold {capacity} and lie {size} apart, but here they hold {own_capacity} \
             and lie {own_size} apart"
        );
        file.warn(entry, Diagnostic::new("zones-differ", problem));
    }
    let groups = (dies / zone_dies).max(1);
    let blocks = zones.div_ceil(groups).max(2);
    file.set(entry, "geometry.pages_per_block", pages);
    file.set(size, "geometry.blocks_per_plane", blocks);
    set_user_share(file, size, zones as f64 / blocks as f64 / groups as f64);
    file.set(entry, "ftl.zoned.dies", zone_dies);
    // A block must be whole wordlines. Failing that, a page takes its share of a wordline's time.
    let wordline = if pages.is_multiple_of(bits) { bits } else { 1 };
    let [read, program, erase] = times_ns;
    file.set(read.0, "timing.read", format!("{}ns", read.1));
    file.set(program.0, "geometry.pages_per_wordline", wordline);
    file.set(program.0, "timing.program", format!("{}ns", program.1 / (bits / wordline)));
    for key in ["timing.erase", "ftl.zoned.reset_empty", "ftl.zoned.reset_full"] {
        file.set(erase.0, key, format!("{}ns", erase.1));
    }
    let active = limit_zones(file, zones)?;
    let units = dies.saturating_mul(WRITE_CACHES).max(2 * active);
    let buffer_bytes = units.saturating_mul(planes).saturating_mul(wordline * PAGE_BYTES);
    file.imitate(&[
        ("ftl.kind", "zoned"),
        ("geometry.page_size", &format_bytes(PAGE_BYTES)),
        ("commands.interleave", "independent"),
        ("buffer.size", &format_bytes(buffer_bytes)),
    ]);
    Ok(())
}

/// Returns how many zones may be active. FEMU takes 0 for no limit.
fn limit_zones(file: &mut Translation, zones: u64) -> Result<u64, Diagnostic> {
    let mut most = zones;
    let mut limits = [0; 2];
    let keys = [("zns_max_active", "ftl.zoned.max_active"), ("zns_max_open", "ftl.zoned.max_open")];
    for (limit, (name, key)) in limits.iter_mut().zip(keys) {
        let (entry, count) = file.whole(name)?;
        most = if count == 0 { most } else { count };
        *limit = most;
        file.set(entry, key, most);
    }
    Ok(limits[0])
}

/// A count above 0, which sets `key`.
fn level(file: &mut Translation, name: &str, key: &str) -> Result<u64, Diagnostic> {
    let (entry, count) = file.whole(name)?;
    if !(1..=1 << 16).contains(&count) {
        return Err(file
            .error(entry, format!("{count} is not from 1 to 65536"))
            .remedy("correct it"));
    }
    file.set(entry, key, count);
    Ok(count)
}

/// A property that only some versions have, unless it is absent or 0.
fn optional<'a>(
    file: &mut Translation<'a>,
    name: &str,
) -> Result<Option<(&'a Entry, u64)>, Diagnostic> {
    Ok(file.take(name).map(|_| file.whole(name)).transpose()?.filter(|it| it.1 > 0))
}

/// Returns the channels and the LUNs of each.
fn luns(file: &mut Translation) -> Result<(u64, u64), Diagnostic> {
    file.imitate(&[("geometry.dies_per_chip", "1")]);
    let channels = level(file, "zns_num_ch", "geometry.channels")?;
    Ok((channels, level(file, "zns_num_lun", "geometry.chips_per_channel")?))
}

fn of_today<'a>(file: &mut Translation<'a>) -> Result<Drive<'a>, Diagnostic> {
    let (channels, luns) = luns(file)?;
    let planes = level(file, "zns_num_plane", "geometry.planes_per_die")?;
    let (entry, blocks) = file.whole("zns_num_blk")?;
    // FEMU leaves the planes out of this sum, and so has fewer zones than blocks.
    let pages = (file.whole("devsz_mb")?.1 << 20) / PAGE_BYTES / (channels * luns) / blocks.max(1);
    let width = Some(file.whole("zns_chnls_per_zone")?.1).filter(|&it| channels.is_multiple_of(it));
    let zone_dies = width.unwrap_or(channels) * luns;
    let zone_bytes = (zone_dies * pages * PAGE_BYTES).saturating_mul(planes);
    let (kind, bits) = file.whole("zns_flash_type")?;
    let Some(&(_, usual_ns)) = CELL_TIMES_NS.iter().find(|it| it.0 == bits) else {
        let problem = format!("FEMU has no times for the type {bits}");
        return Err(file.error(kind, problem).remedy("write 1 for SLC, 3 for TLC or 4 for QLC"));
    };
    let mut times_ns = usual_ns.map(|it| (kind, it));
    for (time, name) in
        times_ns.iter_mut().zip(["zns_pg_rd_lat", "zns_pg_wr_lat", "zns_blk_er_lat"])
    {
        *time = optional(file, name)?.unwrap_or(*time);
    }
    let capacity_bytes =
        Some(size(file, "zns_zone_cap")?).filter(|&it| it > 0).unwrap_or(zone_bytes);
    let dies = channels * luns;
    Ok(Drive { entry, dies, planes, zone_dies, zone_bytes, capacity_bytes, bits, times_ns })
}

/// QEMU's sizes may end in a letter, which stands for a power of 1,024.
fn size(file: &mut Translation, name: &str) -> Result<u64, Diagnostic> {
    let entry = file.require(name)?;
    let scaled = [('k', 10), ('m', 20), ('g', 30)].into_iter().find_map(|(letter, shift)| {
        let count: u16 = entry.value.to_lowercase().strip_suffix(letter)?.parse().ok()?;
        Some(u64::from(count) << shift)
    });
    scaled.map_or_else(|| Ok(file.whole(name)?.1), Ok)
}

fn of_version_9<'a>(file: &mut Translation<'a>) -> Result<Drive<'a>, Diagnostic> {
    let (channels, luns) = luns(file)?;
    let entry = file.require("femu_mode")?;
    file.imitate(&[("geometry.planes_per_die", "1")]);
    let read = optional(file, "zns_read")?.unwrap_or((entry, 40_000));
    let program = optional(file, "zns_write")?.unwrap_or((entry, 200_000));
    let (dies, times_ns) = (channels * luns, [read, program, (entry, 2_000_000)]);
    let (zone_bytes, capacity_bytes) = (OLD_ZONE_BYTES, OLD_ZONE_BYTES);
    Ok(Drive {
        entry,
        dies,
        planes: 1,
        zone_dies: dies,
        zone_bytes,
        capacity_bytes,
        bits: 1,
        times_ns,
    })
}

fn of_confzns<'a>(file: &mut Translation<'a>) -> Result<Drive<'a>, Diagnostic> {
    let channels = level(file, "zns_channels", "geometry.channels")?;
    let ways = level(file, "zns_ways", "geometry.chips_per_channel")?;
    let dies = level(file, "zns_dies_per_chip", "geometry.dies_per_chip")?;
    let planes = level(file, "zns_planes_per_die", "geometry.planes_per_die")?;
    let mut within = |name, all: u64| Ok::<_, Diagnostic>(file.whole(name)?.1.clamp(1, all));
    let zone_chips =
        within("zns_channels_per_zone", channels)? * within("zns_ways_per_zone", ways)?;
    let (entry, zone_bytes) = file.whole("zns_zonesize")?;
    let capacity_bytes = optional(file, "zns_zonecap")?.map_or(zone_bytes, |it| it.1);
    let times_ns = [
        file.whole("zns_page_read_latency")?,
        file.whole("zns_page_write_latency")?,
        file.whole("zns_block_erasure_latency")?,
    ];
    let problem = "ConfZNS++ has the size of a page in its source, and 16 KiB is assumed";
    file.warn(entry, Diagnostic::new("page-size-assumed", problem));
    let (dies, zone_dies) = (channels * ways * dies, zone_chips * dies);
    Ok(Drive { entry, dies, planes, zone_dies, zone_bytes, capacity_bytes, bits: 1, times_ns })
}
