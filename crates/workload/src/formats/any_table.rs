//! Any other table, whose columns are named by `--columns` or by its header.
//!
//! `table/header.rs` lists the familiar names, which include those of Open CAS's I/O tracer and of
//! Google's Thesios traces. A time may be an ISO 8601 date. Unix times and Windows ticks are told
//! by their magnitude, and any other time needs its unit. In JSON, an inner key has a dot, as in
//! `io.lba`.

use flashlane_base::units::SECTOR_BYTES;
use flashlane_base::{Diagnostic, Setting};

use super::fields::{mean_step, unix_unit_ns};
use super::msr::FILETIMES;
use super::{rwbs, vscsi};
use crate::Options;
use crate::table::header::{Header, Role};
use crate::table::{
    Columns, Disk, LabelColumns, Meaning, OpNames, SECOND, Sample, Scale, Scales, TICK, Table,
    by_word, stages, zero_is_read, zero_is_write,
};
use crate::text::calendar;
use crate::text::line::{Delimiter, is_grouped, is_number, starts_with_date};
use crate::trace::{Clock, Interpretation};

pub const NAME: &str = "table";

/// Whether a line with few numbers, which might pass for a title, has an op and so is a row.
pub fn could_be_row(line: &str, options: &Options) -> bool {
    let ops = OpNames::new(by_word, options);
    Delimiter::ALL.iter().any(|delimiter| {
        let fields = delimiter.split(line);
        let is_flush = |field: &&str| by_word(field) == Some(Meaning::FLUSH);
        has_extent(&fields) && fields.iter().any(|field| ops.meaning(field).is_ok())
            || fields.iter().any(is_flush)
                && fields.iter().all(|it| it.is_empty() || is_flush(it) || is_number(it))
    })
}

/// Whether these fields could be an offset, a size and more.
pub fn has_extent(fields: &[&str]) -> bool {
    fields.len() >= 3
        && fields
            .iter()
            .filter(|field| is_number(field) || is_grouped(field) || starts_with_date(field))
            .count()
            >= 2
}

pub fn open(
    sample: Sample,
    options: &Options,
    interpretation: &mut Interpretation,
) -> Result<Table, Diagnostic> {
    let choice = options.columns.clone().unwrap_or_default();
    let header = choice.header(sample)?;
    let columns = choice.resolve(&header, sample)?;
    let stage = stages::find_column(sample, &header, &columns);
    let labels = LabelColumns { stage, ..choice.labels(&header) };
    if stage.is_some() && labels.hint.or(labels.tenant).is_some() {
        let problem = "its rows are events of the block layer, which have no hints or tenants";
        return Err(Diagnostic::new("labelled-events", problem).remedy("keep one row a request"));
    }
    let is_named = |column: usize, name| header.0.get(column).is_some_and(|it| it.joined == name);
    // The columns that Flashlane writes, in traces and in request logs.
    let is_ours = columns.time.map_or(is_named(0, "op"), |it| is_named(it, "arrivalns"))
        && is_named(columns.offset, "offset")
        && is_named(columns.size, "size");
    interpretation.format = NAME;
    let options = &options.with_units(header.units(&columns));
    let is_block_address = |name: &str| ["lba", "lbn", "lsn", "block", "blkno"].contains(&name);
    let offset = match header.0.get(columns.offset) {
        Some(name) if is_block_address(&name.joined) => SECTOR_BYTES,
        _ => 1,
    };
    let time = time_scale(sample, &columns, options, interpretation);
    let unstated = if is_ours { Scale::known } else { Scale::guess };
    let scales = Scales { time, offset: unstated(offset), size: unstated(1) };
    let scales = scales.with_options(options, interpretation);
    interpretation.clock = match columns.time {
        None => Clock::Absent,
        Some(column)
            if is_ours
                && sample.numbers(column).any(|it| it.digits > 0)
                && scales.time.value == 1 =>
        {
            Clock::Exact
        }
        Some(column) => sample.clock(column, scales.time.value),
    };
    interpretation.units = format!("{}; {}", describe(&columns, labels), interpretation.units);
    let ops = match header.role(columns.op) {
        Some(Role::IsWrite) => zero_is_read,
        Some(Role::IsRead) => zero_is_write,
        _ if is_named(columns.op, "rwbs") => |it: &str| by_word(it).or_else(|| rwbs::meaning(it)),
        _ if is_named(columns.offset, "lbn") => vscsi::by_command,
        _ => by_word,
    };
    Ok(Table {
        delimiter: sample.delimiter,
        field_count: columns.width()..=most_fields(&header, &columns),
        columns,
        labels,
        scales,
        ops: OpNames::new(ops, options),
    })
}

/// A row wider than its header has a stray delimiter, which may have shifted its fields.
fn most_fields(header: &Header, columns: &Columns) -> usize {
    if header.0.is_empty() { usize::MAX } else { header.0.len().max(columns.width()) }
}

/// The columns as `--columns` would give them.
fn describe(columns: &Columns, labels: LabelColumns) -> String {
    let time = columns.time.map_or(String::new(), |column| format!("time={column},"));
    let disk = match columns.disk {
        Disk::Number(column) | Disk::Name(column) => format!(",disk={column}"),
        _ => String::new(),
    };
    let label = |(part, column): (_, Option<usize>)| Some(format!(",{part}={}", column?));
    let labels: String = [("hint", labels.hint), ("tenant", labels.tenant), ("fua", labels.fua)]
        .into_iter()
        .filter_map(label)
        .collect();
    format!(
        "columns {time}op={},offset={},size={}{disk}{labels}",
        columns.op, columns.offset, columns.size
    )
}

fn time_scale(
    sample: Sample,
    columns: &Columns,
    options: &Options,
    interpretation: &mut Interpretation,
) -> Scale {
    let Some(column) = columns.time else { return Scale::known(1) };
    let is_date =
        |row: &[&str]| row.get(column).is_some_and(|time| calendar::time_ns(time).is_some());
    if options.time_unit_ns.is_some() || sample.share(is_date) > 0.5 {
        return Scale::known(1);
    }
    let first = sample.numbers(column).find_map(|time| time.times(1)).map_or(0, |time| time.value);
    let has_decimals = sample.numbers(column).any(|time| time.exponent < 0);
    // A ten-digit whole number is as likely a few seconds in nanoseconds, but for its small steps.
    let is_likely = |unit_ns| {
        unit_ns < SECOND
            || has_decimals
            || mean_step(sample, column).is_some_and(|step| step < 1000.0)
    };
    let unix_unit = unix_unit_ns(first).filter(|&unit_ns| is_likely(unit_ns));
    Scale::guess(unix_unit.or(FILETIMES.contains(&first).then_some(TICK)).unwrap_or_else(|| {
        let caveat = Diagnostic::new("time-unit-assumed", "nothing gives the unit of its times");
        let remedy = "set {}, or end the column's name in it, as in time_us";
        interpretation.caveats.push(caveat.suggest(remedy, [Setting::named("time_unit")]));
        if has_decimals { SECOND } else { 1 }
    }))
}
