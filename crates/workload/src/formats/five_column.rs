//! The five columns of DiskSim, SSDsim, MQSim and IODA: `time disk offset size flags`.
//!
//! They agree that 1 is a read and 0 a write, and differ in other flags and in their units.
//! People add columns after these.
//!
//! - `disksim` has milliseconds, sectors, and hexadecimal flags in which odd is a read.
//! - `ssdsim` and `mqsim` have nanoseconds and sectors. To MQSim, every flag but 0 is a read.
//! - `ioda` has milliseconds and bytes.
//! - `five-column` guesses from the first rows. A Unix time is told by its magnitude. Any other is
//!   in milliseconds if it has a fraction, and otherwise in nanoseconds. Addresses are in sectors,
//!   unless all are multiples of 512 and some are too large for that.

use std::ops::RangeInclusive;

use flashlane_base::decimal::Decimal;
use flashlane_base::units::SECTOR_BYTES;
use flashlane_base::{Diagnostic, Setting};

use super::fields::{are_numbers, mean_step, unix_unit_ns};
use super::format::{Conventions, Format, Shape, TableFormat};
use crate::table::{
    Columns, Disk, MICROSECOND, MILLISECOND, Meaning, Sample, Scale, Scales, by_word,
};
use crate::text::number;
use crate::trace::Interpretation;
use crate::{Op, Options};

/// Opens a file of ours that needs more than the family can say: bytes, and the flag 2 for a trim.
pub const OUR_HEADER: &str = "# flashlane five-column 1: ns disk bytes bytes 0=write,1=read,2=trim";
const OUR_NAME: &str = "# flashlane five-column ";

/// Read as sectors, a size this large would be a request of 2 MiB, which block layers rarely issue.
const BYTE_LIKE_SIZE: u64 = 4096;
/// Read as sectors, an offset this large would be past 32 TiB, which hardly any traced disk has.
const BYTE_LIKE_OFFSET: u64 = 1 << 36;

pub const COLUMNS: Columns =
    Columns { time: Some(0), op: 4, offset: 2, size: 3, disk: Disk::Number(1) };

pub(super) const FORMAT: Format = member("five-column", guess);
pub(super) const DISKSIM: Format =
    member("disksim", |_, _, _| known(MILLISECOND, SECTOR_BYTES, by_disksim_flags));
pub(super) const SSDSIM: Format =
    member("ssdsim", |_, _, _| known(1, SECTOR_BYTES, by_agreed_flags));
pub(super) const MQSIM: Format = member("mqsim", |_, _, _| known(1, SECTOR_BYTES, by_mqsim_type));
pub(super) const IODA: Format = member("ioda", |_, _, _| known(MILLISECOND, 1, by_agreed_flags));

const fn member(
    name: &'static str,
    conventions: fn(Sample, &Options, &mut Interpretation) -> Result<Conventions, Diagnostic>,
) -> Format {
    let shape = Shape::Table(TableFormat {
        field_count: 5..=usize::MAX,
        recognises: |row, _| are_numbers(row, &[0, 1, 2, 3]) && is_flag(row[4]),
        columns: COLUMNS,
        conventions,
    });
    Format { name, shape }
}

fn known(
    time_ns: u64,
    bytes: u64,
    ops: fn(&str) -> Option<Meaning>,
) -> Result<Conventions, Diagnostic> {
    Ok((Scales::known(time_ns, bytes, bytes), ops))
}

/// The flags that traces use: 1 for a read, and DiskSim's for critical, sync and async requests.
/// Any other number is more likely a size or a volume, in a table that is not of this family.
fn is_flag(field: &str) -> bool {
    flags(field).map_or(by_word(field).is_some(), |flags| flags & !0x1c3 == 0)
}

/// Whether rows that each look like five columns do so together too. Few other tables of numbers have
/// a column that could be disks, and rows with more columns must also be in order of time.
pub fn is_plausible(sample: Sample) -> bool {
    let (mut times, mut disks, mut sizes) = (Vec::new(), Vec::new(), Vec::new());
    for row in sample.rows() {
        let number = |column: usize| Some(Decimal::parse(row.get(column)?)?.times(1)?.value);
        times.extend(number(0));
        disks.extend(number(1));
        sizes.extend(number(3));
    }
    let rows = disks.len();
    disks.sort_unstable();
    disks.dedup();
    let has_disks = disks.len() <= 2.max(rows / 2) || disks.last().is_some_and(|&disk| disk < 1024);
    let has_sizes = rows < 4 || 2 * sizes.iter().filter(|&&size| size > 0).count() > sizes.len();
    let is_ordered = 3 * times.windows(2).filter(|pair| pair[1] < pair[0]).count() < times.len();
    has_disks && has_sizes && (is_ordered || sample.share(|row| row.len() == 5) > 0.5)
}

/// A row may be wider than five only if most of the first are, or two joined rows would pass for one.
pub fn field_count(sample: Sample) -> RangeInclusive<usize> {
    let mut widths: Vec<_> = sample.rows().map(|row| row.len()).collect();
    widths.sort_unstable();
    5..=if widths[(widths.len() - 1) / 2] > 5 { widths[widths.len() - 1] } else { 5 }
}

/// DiskSim writes its flags in hexadecimal.
fn flags(field: &str) -> Option<u32> {
    let digits = field.strip_prefix("0x").unwrap_or(field);
    u32::from_str_radix(digits, 16).ok().or_else(|| number::label(field))
}

fn by_disksim_flags(field: &str) -> Option<Meaning> {
    let op = |flags| if flags & 1 == 1 { Op::Read } else { Op::Write };
    by_word(field).or_else(|| flags(field).map(op).map(Meaning::Request))
}

fn by_mqsim_type(field: &str) -> Option<Meaning> {
    let op = |flags| if flags == 0 { Op::Write } else { Op::Read };
    by_word(field).or_else(|| flags(field).map(op).map(Meaning::Request))
}

/// An even flag other than 0 is a write to DiskSim and a read to MQSim, so it has no meaning here.
fn by_agreed_flags(field: &str) -> Option<Meaning> {
    by_disksim_flags(field).filter(|&it| by_mqsim_type(field) == Some(it))
}

fn by_our_flag(field: &str) -> Option<Meaning> {
    [Op::Write, Op::Read, Op::Trim]
        .get(number::label(field)? as usize)
        .copied()
        .map(Meaning::Request)
}

fn guess(
    sample: Sample,
    options: &Options,
    interpretation: &mut Interpretation,
) -> Result<Conventions, Diagnostic> {
    let mut comments = sample.comments.iter().map(|text| text.trim_start_matches('\u{feff}'));
    match comments.find_map(|comment| comment.strip_prefix(OUR_NAME)) {
        Some(version) if version.starts_with("1:") => {
            return Ok((Scales::known(1, 1, 1), by_our_flag));
        }
        Some(_) => {
            let error = Diagnostic::new("newer-file", "a newer Flashlane wrote this file");
            return Err(error.remedy("upgrade to read it"));
        }
        None => {}
    }
    let time = Scale::guess(guess_time_unit(sample, options, interpretation));
    // A unit of bytes or sectors that is given for offsets also holds for sizes, and the reverse.
    let stated = options.offset_unit_bytes.or(options.size_unit_bytes);
    let stated = stated.filter(|unit| [1, SECTOR_BYTES].contains(unit));
    let bytes = match stated {
        Some(unit) => Scale::guess(unit),
        None if options.offset_unit_bytes.and(options.size_unit_bytes).is_some() => Scale::known(1),
        None => Scale::guess(guess_byte_unit(sample, interpretation)),
    };
    // Among the formats with other flags, only DiskSim has fractional times.
    let is_disksim = sample.numbers(0).any(|time| time.exponent < 0);
    let ops = if is_disksim { by_disksim_flags } else { by_agreed_flags };
    Ok((Scales { time, offset: bytes, size: bytes }, ops))
}

fn guess_time_unit(sample: Sample, options: &Options, interpretation: &mut Interpretation) -> u64 {
    let is_whole = sample.numbers(0).all(|time| time.exponent >= 0);
    // A clock of nanoseconds since boot passes the same numbers, but in larger steps.
    let is_likely = |&unit_ns: &u64| match mean_step(sample, 0) {
        _ if !is_whole => unit_ns != 1,
        step => {
            step.is_some_and(|step| step < if unit_ns == MICROSECOND { 100_000.0 } else { 1000.0 })
        }
    };
    let first = sample.numbers(0).find_map(|time| time.times(1));
    if let Some(unit_ns) = first.and_then(|time| unix_unit_ns(time.value)).filter(is_likely) {
        return unit_ns;
    } else if options.time_unit_ns.is_some() || is_whole {
        return 1;
    }
    if sample.numbers(0).all(|time| time.exponent == -9) {
        let problem = "times have nine decimals, as seconds often do, but this format's are \
                       milliseconds";
        let units = ["s", "ms"].map(|unit| Setting::to("time_unit", unit));
        let caveat = Diagnostic::new("times-look-like-seconds", problem);
        interpretation.caveats.push(caveat.suggest("set {} or {}", units));
    }
    MILLISECOND
}

fn guess_byte_unit(sample: Sample, interpretation: &mut Interpretation) -> u64 {
    // A number in exponent form has lost the digits that would tell.
    let exact = |field| Some(Decimal::parse(field).filter(|n| n.exponent <= 0)?.times(1)?.value);
    let extents =
        || sample.rows().filter_map(|row| Some([exact(row.get(2)?)?, exact(row.get(3)?)?]));
    match byte_unit(extents()) {
        Some(unit) => unit,
        None => {
            let problem = "offsets and sizes are all multiples of 512, so they could be bytes or \
                           sectors";
            let units = ["bytes", "sectors"].map(|unit| Setting::to("offset_unit", unit));
            let caveat = Diagnostic::new("sectors-look-like-bytes", problem);
            interpretation.caveats.push(caveat.suggest("set {} or {}", units));
            SECTOR_BYTES
        }
    }
}

/// The unit that the offsets and sizes of the first rows are taken to have, if they tell.
pub fn byte_unit(extents: impl Iterator<Item = [u64; 2]>) -> Option<u64> {
    let (mut highest, mut largest) = (0, 0);
    for [offset, size] in extents {
        if !(offset | size).is_multiple_of(SECTOR_BYTES) {
            return Some(SECTOR_BYTES);
        }
        (highest, largest) = (highest.max(offset), largest.max(size));
    }
    if largest >= BYTE_LIKE_SIZE || highest >= BYTE_LIKE_OFFSET {
        return Some(1);
    }
    (largest == 0).then_some(SECTOR_BYTES)
}
