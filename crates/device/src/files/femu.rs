//! A script that starts FEMU, or a command line from one: the properties of its `-device femu`,
//! with times in nanoseconds. It follows `hw/femu/femu.c` and `hw/femu/bbssd`, at 99ce4fb.

use flashlane_base::{Diagnostic, Place, Setting};

use super::document::{MAX_SETTINGS, Source};
use super::entry::{Entry, lines};
use super::peer::{FASTEST_BUS_PER_S, Simulator, Translation};
use super::shell::last_word;

pub const FEMU: Simulator = Simulator {
    name: "FEMU",
    detect: |text| {
        let mut code = text.lines().filter_map(|line| line.split('#').next());
        code.any(|it| ["device femu", "femu,", "femu_mode="].iter().any(|mark| it.contains(mark)))
    },
    entries,
    defaults: "femu_mode=2, devsz_mb=1024, op_pcent=0, entries=2047, secsz=512, secs_per_pg=8, \
        pgs_per_blk=256, blks_per_pl=256, pls_per_lun=1, luns_per_ch=8, nchs=8, pg_rd_lat=40000, \
        pg_wr_lat=200000, blk_er_lat=2000000, gc_thres_pcent=75, gc_thres_pcent_high=95, \
        gc_policy=greedy, mapping=page, mapping_cache_mb=0, pcie_bandwidth_mbps=0, fw_cpu_ns=0",
    unmodelled: "id, bus, addr, serial, namespaces, queues, multipoller_enabled, poller_ratio, \
        hiops_inline, max_cqes, max_sqes, stride, mdts, vwc, oacs, oncs, sgl, vid, did, lba_index, \
        nlbaf, meta, ms, mc, cmbsz, cmbloc, debug_ftl, ch_xfer_lat",
    translate,
};

/// Properties that change FEMU's results unless they are 0, and have no counterpart.
const UNMODELLED_EFFECTS: &str = "subsys gc_strategy read_cache_mb cache_evict nand_cell_type \
    cell_pages pgtype_lat ecc_step_ns cmd_addr_lat pg_xfer_lat status_lat tplpbsy tplrbsy tplebsy \
    trcbsy trim_lat_ns nand_bad_blocks err_read_unc_ppm err_write_fail_ppm pcie_prop_delay_ns \
    namespace_sizes namespace_modes fdp_trim_erase_all";

fn entries(source: Source, warnings: &mut Vec<Diagnostic>) -> Result<Vec<Entry>, Diagnostic> {
    let file = Place::file(source.name);
    let Some(device) = last_word(source.text, |word| word.starts_with("femu,")) else {
        let problem = "this looks like a script for FEMU, but no command has `-device femu,...`";
        let error = Diagnostic::new("not-a-device-file", problem).at(file);
        return Err(error.remedy("give the script that starts QEMU"));
    };
    if device.is_conditional {
        let problem = "the drive depends on a condition or a loop, which is not run: each variable \
                       has the last value that the text gives it";
        warnings.push(Diagnostic::new("script-has-branches", problem).at(file));
    }
    let properties = device.text.split(',').skip(1).filter(|it| !it.is_empty());
    let entry = |property: &str| {
        let (name, value) = property.split_once('=').unwrap_or((property, "on"));
        let sets_it = |line: &str| line.split('#').next().is_some_and(|it| it.contains(name));
        let line = lines(source.text).take(MAX_SETTINGS).find(|it| sets_it(it.1));
        Entry::new(name, value, line.map_or(0, |it| it.0))
    };
    Ok(properties.take(MAX_SETTINGS + 1).map(entry).collect())
}

fn translate(file: &mut Translation) -> Result<(), Diagnostic> {
    let is_computed = |it: &&Entry| it.value.contains(['$', '`']);
    let is_read = |it: &&Entry| FEMU.defaults.contains(&format!("{}=", it.name));
    if let Some(entry) = file.entries.iter().filter(is_computed).find(is_read) {
        let problem = format!("'{}' is known only when the script runs", entry.value);
        return Err(file.error(entry, problem).remedy("write its value in the script"));
    }
    let (mode, number) = file.whole("femu_mode")?;
    if number != 1 {
        let problem = format!("only FEMU's black-box drive is read, and this is mode {number}");
        return Err(file.error(mode, problem).remedy("give a script with femu_mode=1"));
    }
    file.copy_whole(&[
        ("nchs", "geometry.channels", ""),
        ("luns_per_ch", "geometry.chips_per_channel", ""),
        ("pls_per_lun", "geometry.planes_per_die", ""),
        ("blks_per_pl", "geometry.blocks_per_plane", ""),
        ("pgs_per_blk", "geometry.pages_per_block", ""),
        ("pg_rd_lat", "timing.read", "ns"),
        ("pg_wr_lat", "timing.program", "ns"),
        ("blk_er_lat", "timing.erase", "ns"),
    ])?;
    let (entry, sectors) = file.whole("secs_per_pg")?;
    let page_bytes = sectors.saturating_mul(file.whole("secsz")?.1);
    file.set(entry, "geometry.page_size", page_bytes);
    let spare = spare_factor(file, page_bytes)?;
    gc(file, spare)?;
    controller(file)?;
    for name in UNMODELLED_EFFECTS.split_whitespace() {
        if let Some(entry) = file.take(name).filter(|it| !it.is("0")) {
            let problem = format!("{entry} changes FEMU's results, and is not modelled");
            file.warn(entry, Diagnostic::new("not-modelled", problem));
        }
    }
    file.imitate(&[
        ("geometry.dies_per_chip", "1"),
        // FEMU charges nothing for the channel, whatever ch_xfer_lat says.
        ("timing.bus_rate", &format!("{FASTEST_BUS_PER_S}T/s")),
        ("timing.bus_width", "16"),
        ("timing.command_cycles", "0"),
        ("commands.multiplane_write", "off"),
        ("commands.multiplane_read", "false"),
        ("commands.multiplane_erase", "false"),
        ("allocation.strategy", "F"),
        ("allocation.priority", "CWDP"),
        ("scheduler.policy", "fifo"),
    ]);
    Ok(())
}

fn spare_factor(file: &mut Translation, page_bytes: u64) -> Result<f64, Diagnostic> {
    let (mut entry, percent) = file.whole("op_pcent")?;
    let mut user_share = 100.0 / (100 + percent) as f64;
    if percent == 0 {
        let mut flash_mib = page_bytes as f64 / f64::from(1 << 20);
        for level in ["nchs", "luns_per_ch", "pls_per_lun", "blks_per_pl", "pgs_per_blk"] {
            flash_mib *= file.whole(level)?.1 as f64;
        }
        let user_mib;
        (entry, user_mib) = file.whole("devsz_mb")?;
        user_share = user_mib as f64 / flash_mib;
        if user_share >= 1.0 && flash_mib > 0.0 {
            let problem =
                format!("{user_mib} MiB leave nothing spare of the {flash_mib} MiB of flash");
            return Err(file.error(entry, problem).remedy("lower it"));
        }
    }
    // Rounded down, so that no page of the capacity is lost.
    let spare = ((1.0 - user_share) * 1e12 + 1e-3).floor() / 1e12;
    file.set(entry, "ftl.spare_factor", spare);
    Ok(spare)
}

/// Between its two thresholds FEMU takes only victims that are worth it. So the first is ours
/// where a full drive can reach it, and otherwise the second.
fn gc(file: &mut Translation, spare: f64) -> Result<(), Diagnostic> {
    let free_share = |percent: u64| 100_u64.saturating_sub(percent) as f64 / 100.0;
    let (first, percent) = file.whole("gc_thres_pcent")?;
    let is_reachable = free_share(percent) < spare - 1e-9;
    first.used.set(is_reachable);
    let (entry, percent) =
        if is_reachable { (first, percent) } else { file.whole("gc_thres_pcent_high")? };
    file.set(entry, "gc.threshold", free_share(percent));
    let policies = [
        ("greedy", "greedy"),
        ("random", "random"),
        ("cost-benefit", "cost-benefit"),
        ("fifo", "fifo"),
        ("d-choice", "d-choices"),
    ];
    file.choose("gc_policy", "gc.policy", &policies)?;
    if file.choose("mapping", "ftl.kind", &[("page", "page"), ("dftl", "dftl")])? == "dftl" {
        let (entry, mib) = file.whole("mapping_cache_mb")?;
        file.set(entry, "ftl.dftl.cache_size", format!("{}MiB", if mib == 0 { 4 } else { mib }));
    }
    let problem = "FEMU collects a line of one block from each LUN, and here each plane collects \
                   by itself";
    let note = Diagnostic::new("not-modelled", problem);
    file.note(
        note.suggest("For lines, use {} with a buffer", [Setting::to("ftl.kind", "superblock")]),
    );
    Ok(())
}

fn controller(file: &mut Translation) -> Result<(), Diagnostic> {
    let (entry, last_slot) = file.whole("entries")?;
    file.set(entry, "host.queue_depth", last_slot + 1);
    if let (entry, rate @ 1..) = file.whole("pcie_bandwidth_mbps")? {
        file.set(entry, "host.link_rate", format!("{rate}MB/s"));
    }
    if let (entry, cost_ns @ 1..) = file.whole("fw_cpu_ns")? {
        for key in ["read_latency", "write_latency", "read_interval", "write_interval"] {
            file.set(entry, &format!("controller.{key}"), format!("{cost_ns}ns"));
        }
    }
    Ok(())
}
