//! A script that starts FEMU, or a command line from one: the properties of its `-device femu`,
//! with times in nanoseconds. It follows `hw/femu/femu.c` and `hw/femu/bbssd`, at 99ce4fb.
//!
//! A LUN is a chip of one die. FEMU collects a line of one block from each LUN. Here each plane
//! collects by itself, because the superblock FTL needs a write buffer and that version of FEMU has
//! none.
//!
//! Older versions and many forks keep the geometry in their source. If `devsz_mb` does not fit the
//! default geometry, the planes get enough blocks to leave a quarter spare, with a warning.

use flashlane_base::units::parse_bytes;
use flashlane_base::{Diagnostic, Place, Setting};

use super::document::{MAX_SETTINGS, Source};
use super::entry::{Entry, lines};
use super::femu_zoned;
use super::peer::{FASTEST_BUS_PER_S, Simulator, Translation};
use super::shell::last_words;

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
        gc_policy=greedy, mapping=page, mapping_cache_mb=0, pcie_bandwidth_mbps=0, fw_cpu_ns=0, \
        zns_num_ch=2, zns_num_lun=4, zns_num_plane=2, zns_num_blk=32, zns_flash_type=4, \
        zns_max_active=0, zns_max_open=0, zns_zone_cap=0, zns_chnls_per_zone=0",
    unmodelled: "id, bus, addr, serial, namespaces, queues, multipoller_enabled, poller_ratio, \
        hiops_inline, max_cqes, max_sqes, stride, mdts, vwc, oacs, oncs, sgl, vid, did, lba_index, \
        nlbaf, meta, ms, mc, cmbsz, cmbloc, debug_ftl, ch_xfer_lat, zns_zd_ext_size, zns_zasl_bs, \
        zns_cross_zone_read",
    translate,
};

/// Properties that change FEMU's results unless they are 0, and have no counterpart.
const UNMODELLED_EFFECTS: &str = "subsys gc_strategy read_cache_mb cache_evict nand_cell_type \
    cell_pages pgtype_lat ecc_step_ns cmd_addr_lat pg_xfer_lat status_lat tplpbsy tplrbsy tplebsy \
    trcbsy trim_lat_ns nand_bad_blocks err_read_unc_ppm err_write_fail_ppm pcie_prop_delay_ns \
    namespace_sizes namespace_modes fdp_trim_erase_all zns_num_conv_zones zns_zrwa_size \
    zns_zrwafg_size zns_zrwa_num zns_ch_xfer_lat zns_channel_transfer_latency";

/// FEMU's own script offers three quarters of the flash.
const USUAL_USER_SHARE: f64 = 0.75;

/// Their names for the levels of the black-box drive, and our keys.
const LEVELS: [(&str, &str, &str); 5] = [
    ("nchs", "geometry.channels", ""),
    ("luns_per_ch", "geometry.chips_per_channel", ""),
    ("pls_per_lun", "geometry.planes_per_die", ""),
    ("pgs_per_blk", "geometry.pages_per_block", ""),
    ("blks_per_pl", "geometry.blocks_per_plane", ""),
];

fn entries(source: Source, warnings: &mut Vec<Diagnostic>) -> Result<Vec<Entry>, Diagnostic> {
    let file = Place::file(source.name);
    // The first versions called the device `nvme`.
    let is_femu =
        |it: &str| it.starts_with("femu,") || it.starts_with("nvme,") && it.contains("femu_mode=");
    let devices = last_words(source.text, is_femu);
    let is_read = |it: &str| ["femu_mode=1", "femu_mode=3"].iter().any(|mode| it.contains(mode));
    let Some((index, device)) = devices.iter().enumerate().max_by_key(|it| is_read(&it.1.text))
    else {
        let problem = "this looks like a script for FEMU, but no command has `-device femu,...`";
        let error = Diagnostic::new("not-a-device-file", problem).at(file);
        return Err(error.remedy("give the script that starts QEMU"));
    };
    if devices.len() > 1 {
        let problem =
            format!("it starts {} drives, and only number {} is read", devices.len(), index + 1);
        let warning = Diagnostic::new("several-drives", problem).at(file.clone());
        warnings.push(warning.remedy("for another, remove the rest from a copy of the script"));
    }
    if device.is_conditional {
        let problem = "the drive depends on a condition or a loop, which is not run: each variable \
                       has the last value that the text gives it";
        warnings.push(Diagnostic::new("script-has-branches", problem).at(file));
    }
    // An operator of the shell may follow without a blank, unless it belongs to a command within.
    let ends: &[char] = if device.text.contains(['(', '`']) { &[] } else { &[')', '&', '|', '>'] };
    let text = device.text.split(ends).next().unwrap_or_default();
    let properties = text.split(',').skip(1).filter(|it| !it.is_empty());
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
    match number {
        1 => black_box(file)?,
        3 => femu_zoned::translate(file)?,
        _ => {
            let problem = format!(
                "only FEMU's black-box and zoned drives are read, and this is mode {number}"
            );
            return Err(file.error(mode, problem).remedy("give a script with femu_mode=1 or 3"));
        }
    }
    controller(file)?;
    for name in UNMODELLED_EFFECTS.split_whitespace() {
        if let Some(entry) = file.take(name).filter(|it| !it.is("0")) {
            let problem = format!("{entry} changes FEMU's results, and is not modelled");
            file.warn(entry, Diagnostic::new("not-modelled", problem));
        }
    }
    // FEMU charges nothing for the channel, whatever ch_xfer_lat says.
    file.imitate(&[
        ("timing.bus_rate", &format!("{FASTEST_BUS_PER_S}T/s")),
        ("timing.bus_width", "16"),
        ("timing.command_cycles", "0"),
    ]);
    Ok(())
}

fn black_box(file: &mut Translation) -> Result<(), Diagnostic> {
    file.copy_whole(&LEVELS)?;
    file.copy_whole(&[
        ("pg_rd_lat", "timing.read", "ns"),
        ("pg_wr_lat", "timing.program", "ns"),
        ("blk_er_lat", "timing.erase", "ns"),
    ])?;
    let (entry, sectors) = file.whole("secs_per_pg")?;
    let page_bytes = sectors.saturating_mul(file.whole("secsz")?.1);
    file.set(entry, "geometry.page_size", page_bytes);
    let spare = spare_factor(file, page_bytes)?;
    gc(file, spare)?;
    file.imitate(&[
        ("geometry.dies_per_chip", "1"),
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
        for (level, ..) in LEVELS {
            flash_mib *= file.whole(level)?.1 as f64;
        }
        let user_mib;
        (entry, user_mib) = file.whole("devsz_mb")?;
        user_share = user_mib as f64 / flash_mib;
        let has_blocks = file.require("blks_per_pl")?.offset.is_some();
        if user_share >= 1.0 && flash_mib > 0.0 && !has_blocks {
            user_share = assume_blocks(file, page_bytes)?;
        } else if user_share >= 1.0 && flash_mib > 0.0 {
            let problem =
                format!("{user_mib} MiB leave nothing spare of the {flash_mib} MiB of flash");
            return Err(file.error(entry, problem).remedy("lower it"));
        }
    }
    Ok(set_user_share(file, entry, user_share))
}

/// Returns the spare factor, which is rounded down so that no page of the capacity is lost.
pub fn set_user_share(file: &mut Translation, entry: &Entry, user_share: f64) -> f64 {
    let spare = ((1.0 - user_share) * 1e12 + 1e-3).floor() / 1e12;
    file.set(entry, "ftl.spare_factor", spare);
    spare
}

/// Until 2023 the geometry was in FEMU's source, and many forks keep it there. Returns the share of
/// the flash that `devsz_mb` is, in the geometry that the user gives or else with enough blocks.
fn assume_blocks(file: &mut Translation, page_bytes: u64) -> Result<f64, Diagnostic> {
    let [others @ .., (_, key, _)] = LEVELS;
    let given = |file: &Translation, key| file.overridden(key)?.parse::<u64>().ok();
    let page = file.overridden("geometry.page_size").and_then(|it| parse_bytes(it).ok());
    let mut line_mib = page.unwrap_or(page_bytes) as f64 / f64::from(1 << 20);
    for (name, key, _) in others {
        line_mib *= given(file, key).unwrap_or(file.whole(name)?.1) as f64;
    }
    let (entry, user_mib) = file.whole("devsz_mb")?;
    let user_lines = user_mib as f64 / line_mib;
    let blocks = given(file, key).unwrap_or((user_lines / USUAL_USER_SHARE).ceil() as u64);
    if user_lines >= blocks as f64 && user_lines.is_finite() {
        let problem = format!("{user_mib} MiB leave nothing spare of {blocks} blocks a plane");
        return Err(file.error(entry, problem).suggest("raise {}", [Setting::named(key)]));
    }
    file.set(entry, key, blocks);
    let problem = format!(
        "{user_mib} MiB do not fit FEMU's usual geometry, so this one must be in its source. It is \
         taken to have {blocks} blocks a plane, which leaves a quarter spare"
    );
    let remedy = "give the values of ssd_init_params, in hw/femu/bbssd/ftl.c, as in {}";
    let warning = Diagnostic::new("geometry-assumed", problem);
    file.warn(entry, warning.suggest(remedy, [Setting::to(key, blocks)]));
    Ok(user_lines / blocks as f64)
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
