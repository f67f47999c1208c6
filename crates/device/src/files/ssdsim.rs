//! SSDsim's `page.parameters`: lines of `name = value;`, with times in nanoseconds. It follows
//! `load_parameters` in SSDsim's `initialize.c`, at f411289.
//!
//! As in SSDsim, an indented line is passed over, and `address mapping`, `page capacity` and
//! `advanced command priority` are not used. Its greedy commands are our blind ones. A write's
//! latency leaves out its program, so `host.write_ack` is `transfer`.

use flashlane_base::keys::excerpt;
use flashlane_base::{Diagnostic, Setting};

use super::document::{MAX_SETTINGS, Source};
use super::entry::{Entry, lines};
use super::peer::{Simulator, Translation};

pub const SSDSIM: Simulator = Simulator {
    name: "SSDsim",
    detect: |text| text.lines().any(gives_geometry),
    entries,
    defaults: "queue_length=5, dram capacity=0, gc hard threshold=0, allocation=0, \
        static_allocation=0, dynamic_allocation=0, advanced command=0, \
        advanced command priority2=0, greed CB command=0, greed MPW command=0",
    unmodelled: "t_*, page capacity, cpu sdram, flash operating current, flash supply voltage, \
        dram active current, dram standby current, dram refresh current, dram voltage, \
        wear leveling, gc, clean in background, gc threshold, buffer management, \
        scheduling algorithm, quick table radio, related mapping, striping, interleaving, \
        pipelining, time_step, small large write, active write threshold, threshold value, \
        active write, aged, aged ratio",
    translate,
};

/// The bits of `advanced command`.
const RANDOM: u64 = 1;
const COPYBACK: u64 = 2;
const TWO_PLANE_WRITE: u64 = 4;
const INTERLEAVE: u64 = 8;
const TWO_PLANE_READ: u64 = 16;

/// No line of TOML can start with one of these.
fn gives_geometry(line: &str) -> bool {
    let words: Vec<_> = line.split([' ', '\t', '=']).filter(|w| !w.is_empty()).take(2).collect();
    let name = words.join(" ").to_ascii_lowercase();
    ["channel number", "chip number", "block number", "page number"].contains(&name.as_str())
}

fn entries(source: Source, warnings: &mut Vec<Diagnostic>) -> Result<Vec<Entry>, Diagnostic> {
    let is_indented = |line: &str| line.starts_with([' ', '\t']);
    // SSDsim could not run such a file, so its margin comes from pasting it.
    let has_margin = source.text.lines().filter(|it| gives_geometry(it)).all(is_indented);
    let mut entries = Vec::new();
    for (offset, line) in lines(source.text) {
        let code = line.split('#').next().and_then(|it| it.split("//").next()).unwrap_or_default();
        let statements = code.split(';').map(str::trim).enumerate();
        for (index, statement) in statements.filter(|it| !it.1.is_empty()) {
            let reason = match statement.split_once('=') {
                None if index > 0 => continue,
                None => "it is not `name = value;`",
                Some(_) if index > 0 => "it is not the first setting of its line",
                Some(_) if is_indented(line) && !has_margin => "its line is indented",
                Some((name, value)) => {
                    entries.push(Entry::new(name, value, offset));
                    continue;
                }
            };
            let problem = format!("`{}` is ignored, as SSDsim does: {reason}", excerpt(statement));
            warnings.push(source.error(offset, "ignored-line", problem));
            if warnings.len() > MAX_SETTINGS {
                return Err(source.too_many_settings());
            }
        }
    }
    Ok(entries)
}

fn translate(file: &mut Translation) -> Result<(), Diagnostic> {
    file.copy_whole(&[
        ("channel number", "geometry.channels", ""),
        ("die number", "geometry.dies_per_chip", ""),
        ("plane number", "geometry.planes_per_die", ""),
        ("block number", "geometry.blocks_per_plane", ""),
        ("page number", "geometry.pages_per_block", ""),
        ("t_R", "timing.read", "ns"),
        ("t_PROG", "timing.program", "ns"),
        ("t_BERS", "timing.erase", "ns"),
        ("dram capacity", "buffer.size", ""),
        ("queue_length", "host.queue_depth", ""),
    ])?;
    file.copy(&[("overprovide", "ftl.spare_factor"), ("gc hard threshold", "gc.threshold")])?;
    if file.take("erase limit").is_some_and(|it| !it.is("0")) {
        file.copy_whole(&[("erase limit", "wear.erase_limit", "")])?;
    }
    chips(file)?;
    page_size(file)?;
    bus(file)?;
    commands(file)?;
    allocation(file)?;
    never_used(file, "address mapping", "1", "the mapping is by page", "ftl.kind");
    let order = "dies come before planes";
    never_used(file, "advanced command priority", "0", order, "allocation.priority");
    file.accept("aged", "0");
    if file.entries.iter().any(|it| it.is_named("aged") && it.is("1")) {
        let note = Diagnostic::new("not-modelled", "`aged` is not modelled");
        let setting = Setting::to("initial.state", "aged");
        file.note(note.suggest("for a drive that collects, add {}", [setting]));
    }
    file.imitate(&[("host.write_ack", "transfer")]);
    Ok(())
}

/// A setting that SSDsim reads, and then behaves as if it had the value `built_in`.
fn never_used(file: &mut Translation, name: &str, built_in: &str, so: &str, key: &'static str) {
    let Some(entry) = file.take(name).filter(|it| !it.is(built_in)) else { return };
    let problem = format!("{entry} is ignored, as SSDsim never uses it, so {so}");
    let warning = Diagnostic::new("peer-ignores", problem);
    file.warn(entry, warning.suggest("to change that, set {}", [Setting::named(key)]));
}

/// SSDsim builds channel i with `chip number[i]` chips. `chip number` should be their total.
fn chips(file: &mut Translation) -> Result<(), Diagnostic> {
    let (total_entry, total) = file.whole("chip number")?;
    let channels = file.whole("channel number")?.1.max(1);
    let mut first = None;
    for entry in file.entries {
        let name = entry.name.to_ascii_lowercase();
        let index = name.strip_prefix("chip number[").and_then(|rest| rest.strip_suffix(']'));
        let Some(channel) = index.and_then(|index| index.parse::<u64>().ok()) else { continue };
        let (_, chips) = file.whole(&name)?;
        if channel < channels && first.get_or_insert((entry, chips)).1 != chips {
            let problem = "every channel must have the same number of chips";
            return Err(file.error(entry, problem).remedy("give each the same"));
        }
    }
    if first.is_none() && total % channels != 0 {
        let problem = format!("{total} chips do not divide among {channels} equal channels");
        return Err(file.error(total_entry, problem).remedy("give each the same"));
    }
    let (entry, each) = first.unwrap_or((total_entry, total / channels));
    file.set(entry, "geometry.chips_per_channel", each);
    if each.saturating_mul(channels) != total {
        let problem =
            format!("{total_entry} is ignored, as the {channels} channels have {each} each");
        file.warn(total_entry, Diagnostic::new("chips-disagree", problem).remedy("correct it"));
    }
    Ok(())
}

fn page_size(file: &mut Translation) -> Result<(), Diagnostic> {
    let (entry, subpages) = file.whole("subpage page")?;
    let bytes = subpages.saturating_mul(file.whole("subpage capacity")?.1);
    file.set(entry, "geometry.page_size", bytes);
    let size = format!("a page is its subpages, {bytes} bytes");
    never_used(file, "page capacity", &bytes.to_string(), &size, "geometry.page_size");
    Ok(())
}

/// `t_WC` is the time to write a byte. One rate serves both directions here.
fn bus(file: &mut Translation) -> Result<(), Diagnostic> {
    let (cycle, cycle_ns) = file.whole("t_WC")?;
    let Some(per_s) = (1_000_000_000 + cycle_ns / 2).checked_div(cycle_ns) else {
        return Err(file.error(cycle, "a byte must take at least 1 ns").remedy("raise it"));
    };
    file.set(cycle, "timing.bus_rate", format!("{per_s}T/s"));
    file.accept("t_RC", &cycle.value);
    Ok(())
}

fn commands(file: &mut Translation) -> Result<(), Diagnostic> {
    let (entry, bits) = file.whole("advanced command")?;
    if bits > RANDOM | COPYBACK | TWO_PLANE_WRITE | INTERLEAVE | TWO_PLANE_READ {
        let problem = format!("{entry} has bits above 16, which are ignored");
        let remedy = "it is a sum of 1, 2, 4, 8 and 16, in decimal";
        file.warn(entry, Diagnostic::new("unknown-value", problem).remedy(remedy));
    }
    for (bit, greed, key) in [
        (COPYBACK, "greed CB command", "commands.copyback"),
        (TWO_PLANE_WRITE, "greed MPW command", "commands.multiplane_write"),
    ] {
        let (_, when_on) = file.pick(greed, key, &[("0", "wise"), ("1", "blind")])?;
        file.set(entry, key, if bits & bit == 0 { "off" } else { when_on });
    }
    file.set(entry, "commands.interleave", if bits & INTERLEAVE == 0 { "off" } else { "batch" });
    file.set(entry, "commands.multiplane_read", bits & TWO_PLANE_READ != 0);
    file.set(entry, "commands.multiplane_erase", bits & TWO_PLANE_WRITE != 0);
    if bits & RANDOM != 0 {
        let problem = "the random bit (1) of `advanced command` is not modelled";
        file.note(Diagnostic::new("not-modelled", problem));
    }
    Ok(())
}

fn allocation(file: &mut Translation) -> Result<(), Diagnostic> {
    let key = "allocation.strategy";
    if file.pick("allocation", key, &[("0", false), ("1", true)])?.1 {
        let schemes =
            [("0", "S1"), ("1", "S2"), ("2", "S3"), ("3", "S4"), ("4", "S5"), ("5", "S6")];
        file.choose("static_allocation", key, &schemes)?;
    } else if file.choose("dynamic_allocation", key, &[("0", "F"), ("1", "C")])? == "F" {
        // With 1, a chip takes all the writes that it can before the next channel gets any.
        let orders = [("0", "CDPW"), ("1", "DPCW")];
        file.choose("advanced command priority2", "allocation.priority", &orders)?;
    }
    Ok(())
}
