//! Tells the format of a text from its first lines, and sets up its parser.

use super::{FORMATS, Format, Shape, TableFormat, any_table};
use crate::table::header::Header;
use crate::table::{Disk, OpNames, Sample, Table};
use crate::text::line::{Delimiter, excerpt, is_grouped};
use crate::text::{Head, Line, Parser};
use crate::trace::{Builder, Reading};
use crate::{Error, Options};

/// A log shows itself within this many lines, unless they are damaged.
const LOG_PROBE_LINES: usize = 96;

/// Returns the parser, and how many lines of titles and headers come before its first.
pub fn parser(
    head: &Head,
    options: &Options,
    builder: &mut Builder,
) -> Result<(Box<dyn Parser>, usize), Error> {
    if let (Some(format), Some(_)) = (options.format, &options.columns)
        && format != any_table::NAME
    {
        return Err(crate::bad_input(format!(
            "--columns replaces --format {format}; give only one"
        )));
    }
    let wanted = options.columns.as_ref().map_or(options.format, |_| Some(any_table::NAME));
    let formats = || FORMATS.iter().filter(|format| wanted.is_none_or(|name| name == format.name));
    let (parser, title_count) =
        match formats().find_map(|log| open_log(log, head, options, builder)) {
            Some(opened) => opened,
            None => open_table(formats().collect(), head, options, builder)?,
        };
    if let Some(first) = head.lines[..title_count].first()
        && !builder.origin.is_decoded_table()
    {
        let text = match title_count - 1 {
            0 => format!("skipped the header or title {}", excerpt(&first.text)),
            more => format!("skipped the title {} and {more} more", excerpt(&first.text)),
        };
        builder.reading.notes.push(builder.origin.say_at(first.number, text));
    }
    Ok((parser, title_count))
}

fn open_log(
    format: &Format,
    head: &Head,
    options: &Options,
    builder: &mut Builder,
) -> Option<(Box<dyn Parser>, usize)> {
    let Shape::Log { recognises, open } = format.shape else { return None };
    let shows_itself = head.lines.iter().take(LOG_PROBE_LINES).any(|line| recognises(&line.text));
    if !shows_itself && options.format.is_none() {
        return None;
    }
    let title_count = head.title_count(recognises).unwrap_or(0);
    builder.reading.format = format.name;
    Some((open(&head.lines[title_count..], options, &mut builder.reading), title_count))
}

fn open_table(
    formats: Vec<&Format>,
    head: &Head,
    options: &Options,
    Builder { origin, reading, .. }: &mut Builder,
) -> Result<(Box<dyn Parser>, usize), Error> {
    let unknown = |line: &Line| {
        let text = format!(
            "{} is not a row of any known trace format. For another table, name its columns, \
             such as --columns time=0,op=1,offset=2,size=3; see also --format",
            excerpt(&line.text)
        );
        origin.error_at(line.number, text)
    };
    let title_count = match origin.is_decoded_table() {
        true => head.lines.iter().position(|line| line.number > 1),
        false => head.title_count(|line| any_table::could_be_row(line, options)),
    };
    let title_count = title_count.ok_or_else(|| {
        if origin.is_decoded_table() {
            return origin.error("holds no requests");
        }
        let first = &head.lines[0];
        origin.error_at(
            first.number,
            format!("{} is not a request, and no requests follow it", excerpt(&first.text)),
        )
    })?;
    let (titles, lines) = head.lines.split_at(title_count);
    let sample = Sample { delimiter: Delimiter::BLANKS, comments: &head.comments, titles, lines };
    let sample = match origin.is_decoded_table() {
        true => Sample { delimiter: Delimiter::COMMA, ..sample },
        false => sample.best_split(|row, _| any_table::has_extent(row)).0,
    };
    let matches: Vec<_> =
        formats.into_iter().filter_map(|format| Match::new(format, sample)).collect();
    let usual = matches.iter().find(|found| found.share > 0.5 && !found.is_contradicted);
    let likely = usual.or(matches.first().filter(|_| options.format.is_some()));
    // So that a damaged file is refused for what is wrong with its first bad line.
    let possible = matches.iter().find(|found| found.share > 0.0 && !found.is_contradicted);
    let table = match likely {
        Some(found) => found.table(options, reading).map_err(|why| origin.error(why))?,
        None => match (any_table::open(sample, options, reading), possible) {
            (Ok(table), _) => table,
            (Err(_), Some(found)) => {
                found.table(options, reading).map_err(|why| origin.error(why))?
            }
            (Err(why), None) if matches.is_empty() || !Header::find(sample).0.is_empty() => {
                return Err(origin.error_at(lines[0].number, why));
            }
            (Err(_), None)
                if sample.share(|row| row.iter().any(|field| is_grouped(field))) > 0.5 =>
            {
                let text = "the numbers have thousands separators; save the table without them";
                return Err(origin.error_at(lines[0].number, text));
            }
            (Err(_), None) => return Err(unknown(&lines[0])),
        },
    };
    Ok((table.into_parser(), title_count))
}

/// How well the first rows fit one format.
struct Match<'a> {
    name: &'static str,
    format: &'a TableFormat,
    sample: Sample<'a>,
    share: f64,
    header: Header,
    is_contradicted: bool,
}

impl<'a> Match<'a> {
    fn new(Format { name, shape }: &'a Format, sample: Sample<'a>) -> Option<Self> {
        let Shape::Table(format) = shape else { return None };
        let (sample, share) = sample.best_split(|row, delimiter| {
            format.field_count.contains(&row.len()) && (format.recognises)(row, delimiter)
        });
        let header = Header::find(sample);
        let is_contradicted = header.contradicts(&format.columns);
        Some(Self { name, format, sample, share, header, is_contradicted })
    }

    fn table(&self, options: &Options, reading: &mut Reading) -> Result<Table, String> {
        let TableFormat { field_count, columns, dialect, .. } = self.format;
        reading.format = self.name;
        reading.has_linux_devices = matches!(columns.disk, Disk::Linux { .. });
        let options = &options.with_units(self.header.units(columns));
        let (scales, ops) = dialect(self.sample, options, reading)?;
        Ok(Table {
            delimiter: self.sample.delimiter,
            field_count: field_count.clone(),
            columns: *columns,
            scales: scales.settle(options, reading),
            ops: OpNames::new(ops, options),
        })
    }
}
