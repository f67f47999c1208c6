//! Tells the format of a text from its first lines, and sets up its parser.

use flashlane_base::{Diagnostic, Setting};

use super::non_traces;
use crate::formats::{FORMATS, Format, Shape, TableFormat, any_table, five_column, json_lines};
use crate::options::ColumnChoice;
use crate::table::header::Header;
use crate::table::{Columns, Disk, OpNames, Sample, Table, TableParser};
use crate::text::line::{Delimiter, excerpt, is_grouped};
use crate::text::{Head, Line, Parser};
use crate::trace::{Builder, Interpretation, Sink};
use crate::wording::{end_sentence, example_columns};
use crate::{Error, Options};

/// A log shows itself within this many lines, unless they are damaged.
const LOG_PROBE_LINES: usize = 96;
/// Free text above a header may be as long as a licence.
const HEADER_PROBE_LINES: usize = 1024;

/// A parser, and how many lines of titles and headers come before its first.
type Opened = (Box<dyn Parser>, usize);

pub fn parser(head: &Head, options: &Options, builder: &mut Builder) -> Result<Opened, Error> {
    if let (Some(format), Some(_)) = (options.format, &options.columns)
        && ![any_table::NAME, json_lines::NAME].contains(&format)
    {
        let settings = [Setting::named("columns"), Setting::to("format", format)];
        let error = Diagnostic::new("conflicting-options", "both columns and a format are given");
        return Err(error.suggest("{} replaces {}; give only one", settings).into());
    }
    let wanted = options.format.or(options.columns.as_ref().map(|_| any_table::NAME));
    let is_wanted = |format: &&Format| match wanted {
        Some(any_table::NAME) => format.name == json_lines::NAME,
        _ => wanted.is_none_or(|name| name == format.name),
    };
    let formats = || FORMATS.iter().filter(is_wanted);
    let start = builder.origin.place(head.lines[0].number);
    let at_start = |why: Diagnostic| Error::from(why.at(start.clone()));
    let opened = match formats().find_map(|log| open_log(log, head, options, builder)) {
        Some(opened) => opened.map_err(at_start),
        None => open_table(formats().collect(), head, options, builder),
    };
    let (parser, title_count) =
        opened.map_err(|error| non_traces::binary(&head.lines).map_or(error, at_start))?;
    if let Some(first) = head.lines[..title_count].first() {
        let text = match title_count - 1 {
            0 => format!("skipped the header or title {}", excerpt(&first.text)),
            more => format!("skipped the title {} and {more} more", excerpt(&first.text)),
        };
        let place = builder.origin.place(first.number);
        builder.interpretation.notes.push(Diagnostic::new("title-skipped", text).at(place));
    }
    Ok((parser, title_count))
}

fn open_log(
    format: &Format,
    head: &Head,
    options: &Options,
    builder: &mut Builder,
) -> Option<Result<Opened, Diagnostic>> {
    let (lines, interpretation) = (&head.lines, &mut builder.interpretation);
    let is_named = options.format == Some(format.name);
    match format.shape {
        Shape::Table(_) => None,
        Shape::Log { recognises, least_share, open } => {
            let probed = &lines[..lines.len().min(LOG_PROBE_LINES)];
            let recognised = probed.iter().filter(|line| recognises(&line.text)).count();
            let title_count = head.title_count(recognises).unwrap_or(0);
            let least = least_share * probed.len().saturating_sub(title_count + 2) as f64;
            (recognised as f64 > least || is_named).then(|| {
                interpretation.format = format.name;
                Ok((open(&lines[title_count..], options, interpretation)?, title_count))
            })
        }
        Shape::Headed { is_header, open } => {
            // A header starts with a letter, and has a row below it.
            let above_rows = lines[..lines.len() - 1].iter().take(HEADER_PROBE_LINES).enumerate();
            let mut candidates = above_rows.filter(|(_, line)| {
                line.text.trim_start_matches([' ', '"']).starts_with(char::is_alphabetic)
            });
            let found = candidates.find_map(|(index, line)| {
                let delimiter =
                    Delimiter::ALL.into_iter().find(|it| is_header(&it.split(&line.text)))?;
                Some((index, delimiter))
            });
            let Some((index, delimiter)) = found else {
                let problem = format!("it has no header of {} with rows below it", format.name);
                let error = Diagnostic::new("no-header", problem);
                return is_named
                    .then(|| Err(error.suggest("restore it, or use {}", [example_columns()])));
            };
            interpretation.format = format.name;
            Some(Ok((
                open(&delimiter.split(&lines[index].text), delimiter, options, interpretation),
                index + 1,
            )))
        }
    }
}

fn open_table(
    formats: Vec<&Format>,
    head: &Head,
    options: &Options,
    Builder { origin, interpretation, .. }: &mut Builder,
) -> Result<Opened, Error> {
    let unreadable = |line: &Line, mut error: Diagnostic| {
        if line.text.contains('\0') {
            error = end_sentence(error)
                .remedy("If this is UTF-16 without a byte-order mark, save it as UTF-8");
        }
        origin.error_at(line.number, error)
    };
    let unknown = |line: &Line| {
        let problem = format!("{} is not a row of any known trace format", excerpt(&line.text));
        let error = Diagnostic::new("unknown-format", problem).suggest(
            "For another table, name its columns, such as {}; see also {}",
            [example_columns(), Setting::named("format")],
        );
        unreadable(line, error)
    };
    let title_count = head.title_count(|line| any_table::could_be_row(line, options));
    let title_count = title_count.ok_or_else(|| {
        let first = &head.lines[0];
        let problem =
            format!("{} is not a request, and no requests follow it", excerpt(&first.text));
        unreadable(first, Diagnostic::new("no-requests", problem))
    })?;
    let (titles, lines) = head.lines.split_at(title_count);
    let sample = Sample { delimiter: Delimiter::BLANKS, comments: &head.comments, titles, lines };
    let (sample, _) = sample.best_split(|row, _| any_table::has_extent(row));
    let is_unexplained =
        options.format.is_none() && options.columns.is_none() && Header::find(sample).0.is_empty();
    if let Some(error) = non_traces::fio_statistics(sample).filter(|_| is_unexplained) {
        return Err(origin.error(error));
    }
    let matches: Vec<_> =
        formats.into_iter().filter_map(|format| Match::new(format, sample)).collect();
    let usual = matches
        .iter()
        .find(|found| found.share > 0.5 && found.is_plausible && !found.is_contradicted);
    let best = matches.iter().rev().max_by(|a, b| a.share.total_cmp(&b.share));
    let likely = usual.or(best.filter(|_| options.format.is_some()));
    // Take a partial match, so that a damaged file is refused for its first bad line.
    let possible = || {
        let found = matches.iter().find(|found| found.share > 0.0 && !found.is_contradicted);
        found.filter(|found| found.is_plausible && found.has_bad_row(options))
    };
    let table = match likely {
        Some(found) => found.table(options, interpretation).map_err(|why| origin.error(why))?,
        None => match (any_table::open(sample, options, interpretation), possible()) {
            (Ok(table), _) => table,
            (Err(_), Some(found)) => {
                found.table(options, interpretation).map_err(|why| origin.error(why))?
            }
            (Err(why), None) if matches.is_empty() || !Header::find(sample).0.is_empty() => {
                return Err(origin.error_at(lines[0].number, why));
            }
            (Err(_), None)
                if sample.share(|row| row.iter().any(|field| is_grouped(field))) > 0.5 =>
            {
                let error = Diagnostic::new(
                    "thousands-separators",
                    "the numbers have thousands separators",
                );
                return Err(
                    origin.error_at(lines[0].number, error.remedy("save the table without them"))
                );
            }
            (Err(_), None) => return Err(unknown(&lines[0])),
        },
    };
    Ok((Box::new(TableParser::new(table)), title_count))
}

/// How well the first rows fit one format.
struct Match<'a> {
    name: &'static str,
    format: &'a TableFormat,
    sample: Sample<'a>,
    share: f64,
    header: Header,
    is_contradicted: bool,
    is_plausible: bool,
}

impl<'a> Match<'a> {
    fn new(Format { name, shape }: &'a Format, sample: Sample<'a>) -> Option<Self> {
        let Shape::Table(format) = shape else { return None };
        let (sample, share) = sample.best_split(|row, delimiter| {
            format.field_count.contains(&row.len()) && (format.recognises)(row, delimiter)
        });
        let header = Header::find(sample);
        let is_contradicted = header.contradicts(&format.columns);
        let is_plausible = share == 0.0
            || format.columns != five_column::COLUMNS
            || five_column::is_plausible(sample);
        Some(Self { name, format, sample, share, header, is_contradicted, is_plausible })
    }

    fn has_bad_row(&self, options: &Options) -> bool {
        let (table, mut sink) =
            (self.table(options, &mut Interpretation::default()), Sink::new(options));
        table.is_ok_and(|table| {
            self.sample.lines.iter().any(|line| table.parse_line(&line.text, &mut sink).is_err())
        })
    }

    fn table(
        &self,
        options: &Options,
        interpretation: &mut Interpretation,
    ) -> Result<Table, Diagnostic> {
        let TableFormat { field_count, columns, conventions, .. } = self.format;
        interpretation.format = self.name;
        interpretation.has_linux_devices = matches!(columns.disk, Disk::Linux { .. });
        let options = &options.with_units(self.header.units(columns));
        let (scales, ops) = conventions(self.sample, options, interpretation)?;
        let labels = ColumnChoice::default().labels(&self.header);
        let is_label = |it| [labels.hint, labels.tenant].contains(&Some(it));
        let disk = if matches!(columns.disk, Disk::Number(it) if is_label(it)) {
            Disk::Absent
        } else {
            columns.disk
        };
        let scales = scales.with_options(options, interpretation);
        if let Some(column) = columns.time {
            interpretation.clock = self.sample.clock(column, scales.time.value);
        }
        Ok(Table {
            delimiter: self.sample.delimiter,
            field_count: if *columns == five_column::COLUMNS {
                five_column::field_count(self.sample)
            } else {
                field_count.clone()
            },
            columns: Columns { disk, ..*columns },
            labels,
            scales,
            ops: OpNames::new(ops, options),
        })
    }
}
