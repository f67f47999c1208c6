//! SimpleSSD 2.0's device configuration: an INI file, with times in picoseconds. It follows the
//! `config.cc` of `pal`, `ftl`, `icl` and `hil/nvme`, at 2be3716. An entry is `section.Name`.
//!
//! Its CPUs, DRAM, read cache and prefetching are not modelled. The file names no interface or
//! queue depth, so the link is NVMe's. The drive starts aged if SimpleSSD's random overwrites take
//! nine tenths of the room before GC.

use flashlane_base::Diagnostic;
use flashlane_base::keys::excerpt;

use super::document::Source;
use super::entry::{Entry, lines};
use super::peer::{Simulator, Translation};

pub const SIMPLESSD: Simulator = Simulator {
    name: "SimpleSSD",
    detect: |text| has_section(text, &["pal", "icl", "generator"]),
    entries,
    defaults: "pal.Channel=8, pal.Package=4, pal.Die=2, pal.Plane=1, pal.Block=512, pal.Page=512, \
        pal.PageSize=16384, pal.EnableMultiPlaneOperation=1, pal.DMASpeed=400, pal.DMAWidth=8, \
        pal.NANDType=1, pal.LSBRead=40000000, pal.LSBWrite=500000000, pal.CSBRead=0, \
        pal.CSBWrite=0, pal.MSBRead=65000000, pal.MSBWrite=1300000000, pal.Erase=3500000000, \
        pal.SuperblockSize=, ftl.MappingMode=0, ftl.OverProvisioningRatio=0.25, \
        ftl.GCThreshold=0.05, ftl.EraseThreshold=100000, ftl.FillRatio=0, ftl.InvalidPageRatio=0, \
        ftl.FillingMode=0, \
        ftl.EvictPolicy=0, ftl.DChoiceParam=3, icl.EnableWriteCache=1, icl.CacheSize=33554432, \
        icl.EvictPolicy=2, nvme.PCIEGeneration=2, nvme.PCIELane=4, nvme.AXIBusWidth=2, \
        nvme.AXIClock=250000000",
    unmodelled: "cpu.*, dram.*, nvme.*, sata.*, ufs.*, pal.Voltage, pal.ReadCurrent, \
        pal.ProgramCurrent, pal.EraseCurrent, pal.IdleCurrent, pal.StandbyCurrent, \
        ftl.GCMode, ftl.GCReclaimBlocks, ftl.GCReclaimThreshold, \
        ftl.EnableRandomIOTweak, icl.CacheWaySize, icl.EnableReadCache, icl.EnableReadPrefetch, \
        icl.ReadPrefetch*, icl.EvictMode, icl.CacheLatency",
    translate,
};

/// Overwrites that take this share of the room before GC leave a drive about to collect.
const NEARLY_ALL: f64 = 0.9;

fn section(line: &str) -> Option<&str> {
    Some(line.trim_start().strip_prefix('[')?.split_once(']')?.0.trim())
}

fn has_section(text: &str, names: &[&str]) -> bool {
    text.lines().filter_map(section).any(|it| names.contains(&it.to_ascii_lowercase().as_str()))
}

fn entries(source: Source, _: &mut Vec<Diagnostic>) -> Result<Vec<Entry>, Diagnostic> {
    if !has_section(source.text, &["pal"]) {
        let problem = "this looks like one of SimpleSSD's files, but has no [pal] section";
        let remedy = "give the configuration of the drive, not that of the simulation";
        return Err(source.error(0, "not-a-device-file", problem).remedy(remedy));
    }
    let (mut entries, mut open) = (Vec::new(), String::new());
    for (offset, line) in lines(source.text) {
        let code = line.split(['#', ';']).next().unwrap_or_default().trim();
        if let Some(name) = section(code) {
            open = excerpt(name);
        } else if let Some((name, value)) = code.split_once(['=', ':']) {
            entries.push(Entry::new(&format!("{open}.{}", name.trim()), value, offset));
        } else if !code.is_empty() {
            let problem = format!("`{}` is not `Name = value`", excerpt(code));
            let remedy = "correct it, or make it a # comment";
            return Err(source.error(offset, "bad-line", problem).remedy(remedy));
        }
    }
    Ok(entries)
}

fn translate(file: &mut Translation) -> Result<(), Diagnostic> {
    file.copy_whole(&[
        ("pal.Channel", "geometry.channels", ""),
        ("pal.Package", "geometry.chips_per_channel", ""),
        ("pal.Die", "geometry.dies_per_chip", ""),
        ("pal.Plane", "geometry.planes_per_die", ""),
        ("pal.Block", "geometry.blocks_per_plane", ""),
        ("pal.Page", "geometry.pages_per_block", ""),
        ("pal.PageSize", "geometry.page_size", ""),
        ("pal.DMAWidth", "timing.bus_width", ""),
        ("ftl.EraseThreshold", "wear.erase_limit", ""),
    ])?;
    file.copy(&[
        ("ftl.OverProvisioningRatio", "ftl.spare_factor"),
        ("ftl.GCThreshold", "gc.threshold"),
    ])?;
    timing(file)?;
    allocation(file)?;
    link(file)?;
    filling(file)?;
    file.choose("ftl.MappingMode", "ftl.kind", &[("0", "page")])?;
    let policies = [("0", "greedy"), ("1", "cost-benefit"), ("2", "random"), ("3", "d-choices")];
    if file.choose("ftl.EvictPolicy", "gc.policy", &policies)? == "d-choices" {
        file.copy_whole(&[("ftl.DChoiceParam", "gc.choices", "")])?;
    }
    match switch(file, "icl.EnableWriteCache", "buffer.size")? {
        (entry, false) => file.set(entry, "buffer.size", 0),
        (_, true) => {
            file.copy_whole(&[("icl.CacheSize", "buffer.size", "")])?;
            file.choose("icl.EvictPolicy", "buffer.policy", &[("2", "lru")])?;
        }
    }
    file.imitate(&[("commands.interleave", "independent")]);
    Ok(())
}

/// SimpleSSD takes a word other than `true` for false.
fn switch<'a>(
    file: &mut Translation<'a>,
    name: &str,
    key: &'static str,
) -> Result<(&'a Entry, bool), Diagnostic> {
    file.pick(name, key, &[("0", false), ("1", true), ("false", false), ("true", true)])
}

fn timing(file: &mut Translation) -> Result<(), Diagnostic> {
    let cells: [(_, &[_]); 3] =
        [("1", &["LSB", "MSB"]), ("0", &["LSB"]), ("2", &["LSB", "CSB", "MSB"])];
    let (_, bits) = file.pick("pal.NANDType", "timing.program", &cells)?;
    let to_ns = |(entry, ps): (_, u64)| (entry, (ps + 500) / 1000);
    for (operation, key) in [("Read", "timing.read"), ("Write", "timing.program")] {
        let times = bits.iter().map(|bit| file.whole(&format!("pal.{bit}{operation}")).map(to_ns));
        let (entries, times_ns): (Vec<_>, Vec<_>) = times.collect::<Result<_, _>>()?;
        if let Some(instant) = times_ns.iter().position(|&it| it == 0) {
            let problem = "this kind of cell needs a time here, of 1 ns or more";
            return Err(file.error(entries[instant], problem).remedy("write it in picoseconds"));
        }
        file.set_cell_times(entries[0], key, &times_ns);
    }
    let (erase, erase_ns) = to_ns(file.whole("pal.Erase")?);
    file.set(erase, "timing.erase", format!("{erase_ns}ns"));
    // SimpleSSD's million transfers are 2^20.
    let (speed, mebi_per_s) = file.whole("pal.DMASpeed")?;
    file.set(speed, "timing.bus_rate", format!("{}T/s", mebi_per_s << 20));
    Ok(())
}

/// A page's address fixes its place within a superpage. The superpages go round the other levels.
fn allocation(file: &mut Translation) -> Result<(), Diagnostic> {
    let (entry, is_multiplane) =
        switch(file, "pal.EnableMultiPlaneOperation", "commands.multiplane_write")?;
    file.set(entry, "commands.multiplane_write", if is_multiplane { "wise" } else { "off" });
    file.set(entry, "commands.multiplane_read", is_multiplane);
    file.set(entry, "commands.multiplane_erase", is_multiplane);
    let (order, superpage) =
        (file.require("pal.PageAllocation")?, file.require("pal.SuperblockSize")?);
    let mut levels: Vec<_> = order.value.to_ascii_uppercase().chars().collect();
    levels.sort_by_key(|&level| !(is_multiplane && level == 'P'));
    file.set(order, "allocation.priority", String::from_iter(&levels));
    let spanned = superpage.value.to_ascii_uppercase();
    levels.retain(|&level| spanned.contains(level) || is_multiplane && level == 'P');
    let fixed = if levels.is_empty() { "F".into() } else { String::from_iter(levels) };
    file.set(superpage, "allocation.strategy", fixed);
    Ok(())
}

/// The slower of PCIe and the AXI bus behind it. The file does not say which interface is in use.
fn link(file: &mut Translation) -> Result<(), Diagnostic> {
    let key = "host.link_rate";
    let lanes = [("2", 8e9 / 8.0 * 128.0 / 130.0), ("0", 250e6), ("1", 500e6)];
    let (generation, lane_bytes_per_s) = file.pick("nvme.PCIEGeneration", key, &lanes)?;
    let widths = [("2", 16.0), ("0", 4.0), ("1", 8.0), ("3", 32.0), ("4", 64.0), ("5", 128.0)];
    let (width, axi_bytes) = file.pick("nvme.AXIBusWidth", key, &widths)?;
    let pcie: f64 = lane_bytes_per_s * file.whole("nvme.PCIELane")?.1 as f64;
    let axi = axi_bytes * file.whole("nvme.AXIClock")?.1 as f64;
    file.set(if pcie <= axi { generation } else { width }, key, format!("{:.0}B/s", pcie.min(axi)));
    Ok(())
}

/// SimpleSSD overwrites a share of the capacity, but never so much that GC starts.
fn filling(file: &mut Translation) -> Result<(), Diagnostic> {
    let (fill, filled) = file.number("ftl.FillRatio")?;
    let (invalid, overwritten) = file.number("ftl.InvalidPageRatio")?;
    if filled == 0.0 {
        invalid.used.set(overwritten == 0.0);
        return Ok(());
    }
    let modes = [("0", false), ("1", true), ("2", true)];
    let (_, is_random) = file.pick("ftl.FillingMode", "initial.state", &modes)?;
    let (spare, threshold) =
        (file.number("ftl.OverProvisioningRatio")?.1, file.number("ftl.GCThreshold")?.1);
    let room = (1.0 - threshold) / (1.0 - spare) - filled;
    // Overwrites in order leave whole blocks invalid, which GC frees without moving a page.
    let is_aged = is_random && overwritten > 0.0 && overwritten >= NEARLY_ALL * room;
    file.set(fill, "initial.fill", &fill.value);
    let (entry, state) = if is_aged { (invalid, "aged") } else { (fill, "full") };
    file.set(entry, "initial.state", state);
    if overwritten > 0.0 && !is_aged {
        let problem = format!(
            "{invalid} does not age the drive, so it starts full. GC starts later than in \
             SimpleSSD, by writes of {:.1}% of the capacity",
            100.0 * overwritten.min(room.max(0.0))
        );
        file.note(Diagnostic::new("peer-nearly-full", problem));
    }
    Ok(())
}
