//! FlashSim's `ssd.conf`: lines of `NAME number`. It follows `ssd_config.cpp` of the C++ FlashSim,
//! as Matias Bjørling keeps it, at 53098b0.
//!
//! Its delays have no unit, so we take the largest in which `PAGE_WRITE_DELAY` is under 10 ms.
//! FlashSim leaves over-provisioning to its workloads, and we keep a tenth of the flash. It also
//! fills one block after another, where we spread pages over the channels.

use flashlane_base::keys::excerpt;
use flashlane_base::{Diagnostic, Setting};

use super::document::Source;
use super::entry::{Entry, lines};
use super::peer::{FASTEST_BUS_PER_S, Simulator, Translation};

pub const FLASHSIM: Simulator = Simulator {
    name: "FlashSim",
    detect: |text| text.lines().any(gives_geometry),
    entries,
    defaults: "SSD_SIZE=4, PACKAGE_SIZE=8, DIE_SIZE=2, PLANE_SIZE=64, BLOCK_SIZE=16, \
        PAGE_SIZE=4096, BLOCK_ERASES=1048675, BLOCK_ERASE_DELAY=0.001, PAGE_READ_DELAY=0.000001, \
        PAGE_WRITE_DELAY=0.00001, BUS_CTRL_DELAY=0.000000005, BUS_DATA_DELAY=0.00000001, \
        FTL_IMPLEMENTATION=0, BAST_LOG_BLOCK_LIMIT=100, FAST_LOG_BLOCK_LIMIT=4, CACHE_DFTL_LIMIT=8",
    unmodelled: "RAM_READ_DELAY, RAM_WRITE_DELAY, BUS_MAX_CONNECT, BUS_TABLE_SIZE, \
        PLANE_REG_READ_DELAY, PLANE_REG_WRITE_DELAY, PAGE_ENABLE_DATA, MAP_DIRECTORY_SIZE, \
        PARALLELISM_MODE, VIRTUAL_BLOCK_SIZE, VIRTUAL_PAGE_SIZE, RAID_NUMBER_OF_PHYSICAL_SSDS",
    translate,
};

/// FlashSim collects once 90% of its blocks are in use.
const GC_THRESHOLD: f64 = 0.1;
/// The most that `timing.command_cycles` takes.
const MOST_COMMAND_CYCLES: f64 = 1000.0;

fn gives_geometry(line: &str) -> bool {
    let sizes = ["SSD_SIZE", "PACKAGE_SIZE", "DIE_SIZE", "PLANE_SIZE", "BLOCK_SIZE"];
    let mut words = line.split_whitespace();
    words.next().is_some_and(|name| sizes.iter().any(|it| it.eq_ignore_ascii_case(name)))
        && words.next().is_some_and(|value| !value.starts_with('='))
}

fn entries(source: Source, _: &mut Vec<Diagnostic>) -> Result<Vec<Entry>, Diagnostic> {
    let mut entries = Vec::new();
    for (offset, line) in lines(source.text) {
        let code = line.split('#').next().unwrap_or_default().trim();
        match code.split_whitespace().collect::<Vec<_>>()[..] {
            [] => {}
            // FlashSim reads no further than the number.
            [name, value, ..] if value != "=" => entries.push(Entry::new(name, value, offset)),
            _ => {
                let problem = format!("`{}` is not `NAME number`", excerpt(code));
                let remedy = "correct it, or make it a # comment";
                return Err(source.error(offset, "bad-line", problem).remedy(remedy));
            }
        }
    }
    Ok(entries)
}

fn translate(file: &mut Translation) -> Result<(), Diagnostic> {
    file.copy_whole(&[
        ("SSD_SIZE", "geometry.channels", ""),
        ("PACKAGE_SIZE", "geometry.dies_per_chip", ""),
        ("DIE_SIZE", "geometry.planes_per_die", ""),
        ("PLANE_SIZE", "geometry.blocks_per_plane", ""),
        ("BLOCK_SIZE", "geometry.pages_per_block", ""),
        ("PAGE_SIZE", "geometry.page_size", ""),
        ("BLOCK_ERASES", "wear.erase_limit", ""),
    ])?;
    timing(file)?;
    ftl(file)?;
    file.imitate(&[
        ("geometry.chips_per_channel", "1"),
        ("commands.interleave", "independent"),
        ("commands.multiplane_write", "off"),
        ("commands.multiplane_read", "false"),
        ("commands.multiplane_erase", "false"),
        ("gc.threshold", &GC_THRESHOLD.to_string()),
    ]);
    Ok(())
}

/// FlashSim's delays have no unit: its defaults are in seconds, and its own file in microseconds.
fn timing(file: &mut Translation) -> Result<(), Diagnostic> {
    let (program, delay) = file.number("PAGE_WRITE_DELAY")?;
    let units = [("seconds", 1e9), ("milliseconds", 1e6), ("microseconds", 1e3)];
    let plausible = units.into_iter().find(|(_, unit_ns)| delay * unit_ns < 10e6);
    let (unit, unit_ns) = plausible.unwrap_or(("nanoseconds", 1.0));
    let problem = format!("FlashSim's delays have no unit, and from {program} they are in {unit}");
    file.note(Diagnostic::new("unit-assumed", problem));
    for (name, key) in [
        ("PAGE_READ_DELAY", "timing.read"),
        ("PAGE_WRITE_DELAY", "timing.program"),
        ("BLOCK_ERASE_DELAY", "timing.erase"),
    ] {
        let (entry, delay) = file.number(name)?;
        file.set(entry, key, format!("{:.0}ns", (delay * unit_ns).max(1.0)));
    }
    let (data, page_delay) = file.number("BUS_DATA_DELAY")?;
    let page_bytes = file.whole("PAGE_SIZE")?.1 as f64;
    let per_s = (page_bytes * 1e9 / (page_delay * unit_ns)).min(FASTEST_BUS_PER_S as f64);
    file.set(data, "timing.bus_rate", format!("{per_s:.0}T/s"));
    let (control, delay) = file.number("BUS_CTRL_DELAY")?;
    let (key, cycles) = ("timing.command_cycles", (delay * unit_ns * per_s / 1e9).round());
    file.set(control, key, cycles.min(MOST_COMMAND_CYCLES));
    if cycles > MOST_COMMAND_CYCLES {
        let problem = format!("{control} is {cycles} bus cycles, and is cut to the most of {key}");
        file.warn(control, Diagnostic::new("value-cut", problem));
    }
    Ok(())
}

fn ftl(file: &mut Translation) -> Result<(), Diagnostic> {
    let mut blocks = 1.0;
    for level in ["SSD_SIZE", "PACKAGE_SIZE", "DIE_SIZE", "PLANE_SIZE"] {
        blocks *= file.whole(level)?.1.max(1) as f64;
    }
    let kinds = [("0", "page"), ("1", "bast"), ("2", "fast"), ("3", "dftl")];
    let mut kept_share = GC_THRESHOLD;
    match file.choose("FTL_IMPLEMENTATION", "ftl.kind", &kinds)? {
        "dftl" => {
            // The limit counts pages of entries, each in the fewest bytes that hold an address.
            let address_bits = (blocks * file.whole("BLOCK_SIZE")?.1 as f64).log2().floor();
            let per_page = file.whole("PAGE_SIZE")?.1 / (address_bits as u64).div_ceil(8).max(1);
            let (entry, pages) = file.whole("CACHE_DFTL_LIMIT")?;
            file.set(entry, "ftl.dftl.cache_size", (8 * pages).saturating_mul(per_page));
        }
        kind @ ("bast" | "fast") => {
            let (entry, logs) = file.whole(&format!("{}_LOG_BLOCK_LIMIT", kind.to_uppercase()))?;
            file.set(entry, "ftl.random_logs", logs);
            file.imitate(&[("ftl.sequential_logs", if kind == "fast" { "1" } else { "0" })]);
            kept_share = logs as f64 / blocks;
            if kept_share > 0.85 {
                let problem = format!("{logs} logs leave no room for data in {blocks} blocks");
                return Err(file.error(entry, problem).remedy("lower it"));
            }
        }
        _ => {}
    }
    let spare = format!("{:.3}", kept_share + 0.1);
    file.imitate(&[("ftl.spare_factor", &spare)]);
    let problem = format!("FlashSim leaves the spare area to its workloads, so {spare} is assumed");
    let note = Diagnostic::new("spare-assumed", problem);
    file.note(note.suggest("to choose, set {}", [Setting::named("ftl.spare_factor")]));
    Ok(())
}
