//! SSDsim's `page.parameters`: lines of `name = value;`, with times in nanoseconds.

use flashlane_base::Diagnostic;
use flashlane_base::keys::excerpt;

use super::document::{Document, MAX_SETTINGS, Source};
use super::peer::{Entry, Translation};

/// The bits of `advanced command`.
const RANDOM: u64 = 1;
const COPYBACK: u64 = 2;
const TWO_PLANE_WRITE: u64 = 4;
const INTERLEAVE: u64 = 8;
const TWO_PLANE_READ: u64 = 16;

/// No line of TOML can start with one of these.
pub fn detect(text: &str) -> bool {
    text.lines().any(|line| {
        let words: Vec<_> =
            line.split([' ', '\t', '=']).filter(|w| !w.is_empty()).take(2).collect();
        let name = words.join(" ").to_ascii_lowercase();
        ["channel number", "chip number", "block number", "page number"].contains(&name.as_str())
    })
}

pub fn parse(source: Source) -> Result<Document, Diagnostic> {
    let entries = entries(source)?;
    let mut file = Translation::new("SSDsim", source, &entries)?;
    file.copy_required(&[
        ("channel number", "geometry.channels", ""),
        ("die number", "geometry.dies_per_chip", ""),
        ("plane number", "geometry.planes_per_die", ""),
        ("block number", "geometry.blocks_per_plane", ""),
        ("page number", "geometry.pages_per_block", ""),
        ("t_R", "timing.read", "ns"),
        ("t_PROG", "timing.program", "ns"),
        ("t_BERS", "timing.erase", "ns"),
        ("overprovide", "ftl.spare_factor", ""),
    ])?;
    file.copy(&[
        ("gc hard threshold", "gc.threshold", ""),
        ("erase limit", "wear.erase_limit", ""),
        ("dram capacity", "buffer.size", ""),
    ]);
    chips(&mut file, &entries)?;
    page_size(&mut file)?;
    bus(&mut file)?;
    commands(&mut file)?;
    allocation(&mut file);
    file.choose("address mapping", "ftl.kind", &[("1", "page"), ("2", "block"), ("3", "fast")]);
    if file.take("aged").is_some_and(|aged| !aged.is("0")) {
        file.note(
            "not-modelled",
            "`aged` is not modelled; for a drive that collects, set initial.state=aged",
        );
    }

    let mut built_in = vec![("host.write_ack", "transfer")];
    match file.take("queue_length") {
        Some(length) => file.set(length, "host.queue_depth", length.value()),
        None => built_in.push(("host.queue_depth", "5")),
    }
    file.imitate(&built_in);
    Ok(file.finish())
}

fn entries(source: Source) -> Result<Vec<Entry>, Diagnostic> {
    let mut entries = Vec::new();
    let mut offset = 0;
    for line in source.text.split_inclusive('\n') {
        let code = line.split('#').next().unwrap_or_default();
        for statement in code.split(';').map(str::trim).filter(|text| !text.is_empty()) {
            let Some((name, value)) = statement.split_once('=') else {
                let problem = format!("`{}` is not `name = value;`", excerpt(statement));
                return Err(source
                    .error(offset, "bad-line", problem)
                    .remedy("correct it, or make it a # comment"));
            };
            entries.push(Entry::new(name, value, offset));
        }
        if entries.len() > MAX_SETTINGS {
            return Err(source.too_many_settings());
        }
        offset += line.len();
    }
    Ok(entries)
}

/// `chip number` is the total, and `chip number[i]` is channel i's share of it.
fn chips(file: &mut Translation, entries: &[Entry]) -> Result<(), Diagnostic> {
    let total_entry = file.require("chip number")?;
    let total = file.whole(total_entry)?;
    let channels = file.whole(file.require("channel number")?)?.max(1);
    if total % channels != 0 {
        let problem = format!("{total} chips do not divide among {channels} equal channels");
        return Err(file.error(total_entry, problem));
    }
    let each = total / channels;
    for entry in entries {
        let name = entry.name().to_ascii_lowercase();
        let index = name.strip_prefix("chip number[").and_then(|rest| rest.strip_suffix(']'));
        let Some(channel) = index.and_then(|index| index.parse::<u64>().ok()) else { continue };
        file.take(&name);
        if channel < channels && file.whole(entry)? != each {
            let problem = format!(
                "every channel must have the same number of chips; `chip number` gives each {each}"
            );
            return Err(file.error(entry, problem));
        }
    }
    file.set(total_entry, "geometry.chips_per_channel", each);
    Ok(())
}

fn page_size(file: &mut Translation) -> Result<(), Diagnostic> {
    let subpages = file.require("subpage page")?;
    let bytes = file.whole(subpages)? * file.whole(file.require("subpage capacity")?)?;
    file.set(subpages, "geometry.page_size", bytes);
    file.accept("page capacity", &bytes.to_string());
    Ok(())
}

/// `t_WC` is the time to write a byte. One rate serves both directions here.
fn bus(file: &mut Translation) -> Result<(), Diagnostic> {
    let cycle = file.require("t_WC")?;
    let cycle_ns = file.whole(cycle)?;
    let Some(per_s) = (1_000_000_000 + cycle_ns / 2).checked_div(cycle_ns) else {
        return Err(file.error(cycle, "a byte must take at least 1 ns"));
    };
    file.set(cycle, "timing.bus_rate", format!("{per_s}T/s"));
    file.accept("t_RC", cycle.value());
    Ok(())
}

fn commands(file: &mut Translation) -> Result<(), Diagnostic> {
    let entry = file.require("advanced command")?;
    let bits = file.whole(entry)?;
    if bits > RANDOM | COPYBACK | TWO_PLANE_WRITE | INTERLEAVE | TWO_PLANE_READ {
        return Err(file.error(entry, "it is a sum of 1, 2, 4, 8 and 16, in decimal: 0 to 31"));
    }
    for (bit, greed, key) in [
        (COPYBACK, "greed CB command", "commands.copyback"),
        (TWO_PLANE_WRITE, "greed MPW command", "commands.multiplane_write"),
    ] {
        let blind = file.take(greed).map(|greed| file.whole(greed)).transpose()? == Some(1);
        let when_on = if blind { "blind" } else { "wise" };
        file.set(entry, key, if bits & bit == 0 { "off" } else { when_on });
    }
    file.set(entry, "commands.interleave", if bits & INTERLEAVE == 0 { "off" } else { "batch" });
    file.set(entry, "commands.multiplane_read", bits & TWO_PLANE_READ != 0);
    file.set(entry, "commands.multiplane_erase", bits & TWO_PLANE_WRITE != 0);
    if bits & RANDOM != 0 {
        file.note("not-modelled", "the random bit (1) of `advanced command` is not modelled");
    }
    Ok(())
}

fn allocation(file: &mut Translation) {
    let key = "allocation.strategy";
    match file.take("allocation") {
        Some(entry) if entry.is("0") => {
            file.take("static_allocation");
            file.choose("dynamic_allocation", key, &[("0", "F"), ("1", "C")]);
        }
        Some(entry) if entry.is("1") => {
            file.take("dynamic_allocation");
            let schemes =
                [("0", "S1"), ("1", "S2"), ("2", "S3"), ("3", "S4"), ("4", "S5"), ("5", "S6")];
            file.choose("static_allocation", key, &schemes);
        }
        Some(entry) => entry.leave(),
        None => {}
    }
    let orders = [("0", "CDPW"), ("1", "CPDW")];
    file.choose("advanced command priority", "allocation.priority", &orders);
}
