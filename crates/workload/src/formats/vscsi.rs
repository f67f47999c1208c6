//! VMware's vSCSI traces, such as CloudPhysics's: binary records, and two tables made of them.
//!
//! All have microseconds, offsets in sectors and sizes in bytes.
//!
//! But a table of opcodes is taken to count seconds, as libCacheSim's does, if a third of its rows
//! repeat a time.

use std::io::BufReader;

use flashlane_base::Diagnostic;
use flashlane_base::units::SECTOR_BYTES;

use super::fields::{are_numbers, is_within};
use super::format::{Conventions, Format, Shape, TableFormat};
use crate::monitor::Monitor;
use crate::source::{Source, fill, read_error};
use crate::table::{Columns, Disk, MICROSECOND, Meaning, SECOND, Sample, Scale, Scales, by_word};
use crate::trace::{Builder, Interpretation, Notice, Origin, Row, Sink};
use crate::{Error, Op, Options};

pub const NAME: &str = "vscsi";

const SCALES: Scales = Scales::known(MICROSECOND, SECTOR_BYTES, 1);
const RECORDS_IN_A_PART: u64 = 1 << 14;
const OTHER_COMMAND: Notice =
    Notice::note("command-skipped", "a command that is no read, write or flush was skipped");

/// What `vscsiStats -e` prints: `serial,size,segments,op,sector,time`, and in version 2 the latency.
pub(super) const OF_VSCSISTATS: Format = Format {
    name: NAME,
    shape: Shape::Table(TableFormat {
        field_count: 6..=7,
        recognises: |row, _| {
            ["read", "write"].iter().any(|word| word.eq_ignore_ascii_case(row[3]))
                && is_within(row[0], 0..1 << 32)
                && has_sectors(row[1])
                && is_within(row[2], 1..1 << 13)
                && are_numbers(row, &[4, 5])
        },
        columns: Columns { time: Some(5), op: 3, offset: 4, size: 1, disk: Disk::Absent },
        conventions: |_, _, _| Ok((SCALES, by_word)),
    }),
};

/// What CloudPhysics's tools print: `version,time,opcode,size,sector`, and in version 2 the latency.
pub(super) const WITH_OPCODES: Format = Format {
    name: NAME,
    shape: Shape::Table(TableFormat {
        field_count: 5..=6,
        recognises: |row, _| {
            // The other opcodes have one digit, and are too like the numbers of other tables.
            let is_usual =
                ["28", "2a", "88", "8a"].iter().any(|it| it.eq_ignore_ascii_case(row[2]));
            is_within(row[0], 1..3) && is_usual && has_sectors(row[3]) && are_numbers(row, &[1, 4])
        },
        columns: Columns { time: Some(1), op: 2, offset: 4, size: 3, disk: Disk::Absent },
        conventions: guess_time_unit,
    }),
};

fn has_sectors(size: &str) -> bool {
    size.parse::<u32>()
        .is_ok_and(|bytes| bytes > 0 && u64::from(bytes).is_multiple_of(SECTOR_BYTES))
}

/// libCacheSim's copy has its times cut down to seconds, so that most rows share theirs.
fn guess_time_unit(
    sample: Sample,
    _: &Options,
    _: &mut Interpretation,
) -> Result<Conventions, Diagnostic> {
    let times: Vec<_> = sample.numbers(1).filter_map(|it| Some(it.times(1)?.value)).collect();
    let shared = times.windows(2).filter(|pair| pair[0] == pair[1]).count();
    let is_seconds = 3 * shared > times.len() && times[0] < 1 << 32;
    let time = Scale::guess(if is_seconds { SECOND } else { MICROSECOND });
    Ok((Scales { time, ..SCALES }, by_command))
}

/// The commands of SCSI's block devices, of 6 to 16 bytes.
fn by_opcode(opcode: u8) -> Option<Op> {
    match opcode {
        0x08 | 0x28 | 0x88 | 0xa8 => Some(Op::Read),
        // The last three also verify.
        0x0a | 0x2a | 0x8a | 0xaa | 0x2e | 0x8e | 0xae => Some(Op::Write),
        0x35 | 0x91 => Some(Op::Flush),
        _ => None,
    }
}

/// An opcode in hexadecimal, or a word.
pub fn by_command(field: &str) -> Option<Meaning> {
    match u8::from_str_radix(field.strip_prefix("0x").unwrap_or(field), 16) {
        Ok(opcode) => {
            Some(by_opcode(opcode).map_or(Meaning::Skip(OTHER_COMMAND), Meaning::Request))
        }
        Err(_) => by_word(field),
    }
}

/// Where a version of the record has the fields that differ. All are little-endian.
struct Layout {
    version: u8,
    record_bytes: usize,
    /// The opcode has two bytes, and the two of the version follow it.
    opcode: usize,
    size: usize,
}

const LAYOUTS: [Layout; 2] = [
    Layout { version: 2, record_bytes: 40, opcode: 0, size: 8 },
    Layout { version: 1, record_bytes: 32, opcode: 12, size: 4 },
];

impl Layout {
    /// The one that the first records have.
    fn of(start: &[u8]) -> Option<&'static Self> {
        LAYOUTS.iter().find(|layout| {
            let mut records = start.chunks_exact(layout.record_bytes).take(4);
            records.len() > 0 && records.all(|record| layout.holds(record))
        })
    }

    fn holds(&self, record: &[u8]) -> bool {
        record[self.opcode + 1] == 0 && record[self.opcode + 3] == self.version
    }

    fn parse(&self, record: &[u8], sink: &mut Sink) -> Result<(), Diagnostic> {
        let damaged = || {
            let problem =
                format!("not a vSCSI record of version {}; the file is damaged", self.version);
            Diagnostic::new("not-an-event", problem)
        };
        let number = |at: usize, length: usize| {
            record[at..at + length].iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte))
        };
        let size_bytes = number(self.size, 4);
        let (sector, op) = match by_opcode(record[self.opcode]) {
            _ if !self.holds(record) => return Err(damaged()),
            Some(Op::Flush) => (0, Op::Flush),
            Some(op) if size_bytes > 0 => (number(16, 8), op),
            _ => {
                sink.notify(OTHER_COMMAND);
                return Ok(());
            }
        };
        let offset_bytes = sector.checked_mul(SECTOR_BYTES).ok_or_else(damaged)?;
        let time_ns = number(24, 8).checked_mul(MICROSECOND).ok_or_else(damaged)?;
        sink.push(Row { time_ns, offset_bytes, size_bytes, disk: 0, op })
    }
}

/// Whether a file starts with binary records.
pub fn recognises(start: &[u8]) -> bool {
    Layout::of(start).is_some()
}

/// Reads a file that [`recognises`] has accepted.
pub fn read(
    name: String,
    source: Source,
    options: &Options,
    monitor: &Monitor,
) -> Result<Builder, Error> {
    let layout = Layout::of(&source.start).expect("it was recognised");
    let units = format!("binary records of version {}", layout.version);
    let mut interpretation = Interpretation { format: NAME, units, ..Interpretation::default() };
    interpretation
        .setup_warnings
        .extend(options.unused_warning(Options::OF_TEXT, "a binary trace"));
    let mut builder = Builder::new(Origin { name, item: "record" }, interpretation, options);
    let mut bytes = BufReader::with_capacity(1 << 16, source.into_bytes());
    let (mut sink, mut record) = (Sink::new(options), vec![0; layout.record_bytes]);
    while !sink.is_full() {
        sink.line += 1;
        let place = || builder.origin.place(sink.line);
        match fill(&mut bytes, &mut record).map_err(|error| read_error(place(), &error))? {
            0 => break,
            count if count < record.len() => {
                let text = "the last record is cut off, and was left out";
                let warning = Diagnostic::new("cut-off", text).at(place());
                builder.interpretation.warnings.push(warning);
                break;
            }
            _ => layout
                .parse(&record, &mut sink)
                .map_err(|why| builder.origin.error_at(sink.line, why))?,
        }
        if sink.line.is_multiple_of(RECORDS_IN_A_PART) {
            monitor.check()?;
            builder.append(sink.take_part())?;
        }
    }
    builder.append(sink.take_part())?;
    Ok(builder)
}
