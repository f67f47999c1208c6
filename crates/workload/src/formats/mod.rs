//! The trace formats: a file for each, and a line in [`FORMATS`].

mod alibaba;
mod any_table;
mod blkparse;
mod blktrace;
mod detect;
mod etw;
mod fio;
mod fiu;
pub mod five_column;
mod msr;
mod nexus5;
mod parquet;
mod spc;
mod systor;
mod tencent;

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use flashlane_base::decimal::Decimal;

use crate::monitor::Monitor;
use crate::source::{Source, read_error};
use crate::table::{Columns, Meaning, Sample, Scales};
use crate::text::line::Delimiter;
use crate::text::{self, Head, Line, Parser};
use crate::trace::{Builder, Origin, Reading, Trace};
use crate::{Error, Options};
pub use parquet::{ParquetFile, read_rows};

/// The text formats. A file is taken for the first that most of its rows look like.
const FORMATS: &[Format] = &[
    fio::FORMAT,
    etw::FORMAT,
    blkparse::FORMAT,
    msr::FORMAT,
    msr::FOUR_COLUMN,
    spc::FORMAT,
    alibaba::FORMAT,
    systor::FORMAT,
    fiu::FORMAT,
    nexus5::FORMAT,
    nexus5::WITH_EMPTY_CELLS,
    tencent::FORMAT,
    five_column::FORMAT,
    five_column::DISKSIM,
    five_column::SSDSIM,
    five_column::MQSIM,
    five_column::IODA,
];

struct Format {
    /// As `--format` and `trace info` write it.
    name: &'static str,
    shape: Shape,
}

enum Shape {
    Table(TableFormat),
    /// Lines of several kinds, of which only some are requests.
    Log {
        /// Whether a line can only be of this format.
        recognises: fn(&str) -> bool,
        /// Gets the first lines, from the first that is not a title.
        open: fn(&[Line], &Options, &mut Reading) -> Box<dyn Parser>,
    },
}

struct TableFormat {
    field_count: RangeInclusive<usize>,
    /// Whether a row, which has the right number of fields, looks like this format.
    recognises: fn(&[&str], Delimiter) -> bool,
    columns: Columns,
    /// The units and the op values, which a few formats leave to be guessed from the rows.
    dialect: fn(Sample, &Options, &mut Reading) -> Result<Dialect, String>,
}

type Dialect = (Scales, fn(&str) -> Option<Meaning>);

/// The values of `--format`.
pub fn names() -> impl Iterator<Item = &'static str> {
    let text_names = FORMATS.chunk_by(|a, b| a.name == b.name).map(|same| same[0].name);
    text_names.chain([blktrace::NAME, parquet::NAME, any_table::NAME])
}

/// A Linux device as one number, the way the kernel packs it.
pub fn linux_device(major: u32, minor: u32) -> Option<u32> {
    (major < 1 << 12 && minor < 1 << 20).then_some(major << 20 | minor)
}

/// Whether the field is a number whose whole part is in `range`.
fn is_within(field: &str, range: std::ops::Range<u64>) -> bool {
    let number = Decimal::parse(field).and_then(|number| number.times(1));
    number.is_some_and(|number| range.contains(&number.value))
}

fn are_numbers(row: &[&str], columns: &[usize]) -> bool {
    columns.iter().all(|&column| text::line::is_number(row[column]))
}

fn is_r_or_w(field: &str) -> bool {
    matches!(field, "r" | "R" | "w" | "W")
}

/// The years 2001 to 2065, in which a Unix time has ten digits.
const UNIX_SECONDS: std::ops::Range<u64> = 1_000_000_000..3_000_000_000;

pub enum Decoded {
    Trace(Box<Trace>),
    Parquet(ParquetFile),
}

/// Reads a file, or standard input for `-`, in whatever format it has.
pub fn read(path: &Path, options: &Options, monitor: &Arc<Monitor>) -> Result<Decoded, Error> {
    let path = &blktrace::first_file(path);
    let is_piped = path.as_os_str() == "-";
    let name = if is_piped { "standard input".into() } else { path.display().to_string() };
    let source = Source::open(path, monitor).map_err(|error| read_error(&name, &error))?;
    let is_format = |format, looks_so| options.format.map_or(looks_so, |named| named == format);
    if is_format(parquet::NAME, parquet::recognises(&source.start)) {
        return ParquetFile::new(name, path, source).map(Decoded::Parquet);
    }
    let builder = if is_format(blktrace::NAME, blktrace::recognises(&source.start)) {
        blktrace::read(name, path, source, options, monitor)?
    } else {
        read_text(Origin { name, item: "line" }, source, options, monitor)?
    };
    Ok(Decoded::Trace(Box::new(builder.finish(options, monitor)?)))
}

fn read_text(
    origin: Origin,
    source: Source,
    options: &Options,
    monitor: &Monitor,
) -> Result<Builder, Error> {
    let text = source.into_text().map_err(|error| read_error(&origin.name, &error))?;
    let head = Head::read(text, &origin)?;
    let mut builder = Builder::new(origin, Reading::default());
    let (parser, title_count) = detect::parser(&head, options, &mut builder)?;
    text::read(head, title_count, parser, &mut builder, options, monitor)?;
    Ok(builder)
}
