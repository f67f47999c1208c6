//! Reads a data frame by the rules of any other table.
//!
//! Plain cells are taken as they are. The first rows, from which columns and units are told, and any
//! unusual row are spelt as lines, so that [`Table::parse_line`] alone decides what is right.

use std::fmt::Write;

use flashlane_base::Diagnostic;

use super::cells::{Cell, Frame, FrameBatch};
use crate::formats::any_table;
use crate::monitor::Monitor;
use crate::table::{Disk, LabelColumns, Meaning, Sample, Table};
use crate::text::line::{self, Delimiter};
use crate::text::{Line, REPEATED_HEADER, SAMPLE_LINES, bad_row, number, quote_line};
use crate::trace::{Builder, Interpretation, Labels, Origin, Row, Sink, Trace};
use crate::{Error, MAX_REQUEST_BYTES, Options};

const ROWS_IN_A_PART: u64 = 1 << 14;

pub fn read_frame(
    name: &str,
    format: &'static str,
    Frame { column_names, mut batches }: Frame,
    options: &Options,
    monitor: &Monitor,
) -> Result<Trace, Error> {
    let mut builder =
        Builder::new(Origin { name: name.into(), item: "row" }, Interpretation::default(), options);
    let width = column_names.len();
    let header = as_line(column_names.iter().map(|name| Cell::Text(name)));
    let (first_batches, lines) = first_rows(&mut batches, width, monitor)?;
    let Some(first) = lines.first() else {
        return Err(builder.origin.error(Diagnostic::new("no-requests", "holds no requests")));
    };
    let titles = &[Line::of_frame(0, header.clone())];
    let sample = Sample { delimiter: Delimiter::COMMA, comments: &[], titles, lines: &lines };
    let table = any_table::open(sample, options, &mut builder.interpretation)
        .map_err(|why| builder.origin.error_at(first.number, why))?;

    let mut parser = FrameParser { table, width, header, digits: String::new() };
    let mut sink = Sink::new(options);
    let mut batches = first_batches.into_iter().map(Ok).chain(batches);
    while !sink.is_full()
        && let Some(batch) = batches.next().transpose()?
    {
        monitor.check()?;
        for row in 0..batch.row_count() {
            sink.line += 1;
            (parser.parse_row(&*batch, row, &mut sink))
                .map_err(|why| builder.origin.error_at(sink.line, bad_row(why, any_table::NAME)))?;
            if sink.is_full() {
                break;
            } else if sink.line.is_multiple_of(ROWS_IN_A_PART) {
                monitor.check()?;
                builder.append(sink.take_part())?;
            }
        }
        monitor.advance(batch.size_bytes() as u64);
    }
    builder.append(sink.take_part())?;
    builder.interpretation.format = format;
    builder.finish(options, monitor)
}

type Batches = Vec<Box<dyn FrameBatch>>;

/// The first rows that are not empty, as lines, and the batches that were taken to find them.
fn first_rows(
    batches: &mut dyn Iterator<Item = Result<Box<dyn FrameBatch>, Error>>,
    width: usize,
    monitor: &Monitor,
) -> Result<(Batches, Vec<Line>), Error> {
    let (mut taken, mut lines, mut number) = (Vec::new(), Vec::new(), 0);
    while lines.len() < SAMPLE_LINES
        && let Some(batch) = batches.next().transpose()?
    {
        monitor.check()?;
        let filled = (0..batch.row_count()).filter_map(|row| {
            number += 1;
            let text = as_line((0..width).map(|column| batch.cell(row, column)));
            line::content(&text).is_some().then(|| Line::of_frame(number, text))
        });
        lines.extend(filled.take(SAMPLE_LINES - lines.len()));
        taken.push(batch);
    }
    Ok((taken, lines))
}

fn as_line<'a>(cells: impl Iterator<Item = Cell<'a>>) -> String {
    cells.map(|cell| cell.to_string()).collect::<Vec<_>>().join(",")
}

struct FrameParser {
    table: Table,
    width: usize,
    header: String,
    /// Room to spell a number.
    digits: String,
}

impl FrameParser {
    fn parse_row(
        &mut self,
        batch: &dyn FrameBatch,
        row: usize,
        sink: &mut Sink,
    ) -> Result<(), Diagnostic> {
        if let Some(plain) = self.plain_row(batch, row, sink)
            && let Some(labels) = self.plain_labels(batch, row, sink)
        {
            return sink.push_labelled(plain, labels);
        }
        let text = as_line((0..self.width).map(|column| batch.cell(row, column)));
        let Some(text) = line::content(&text) else { return Ok(()) };
        match self.table.parse_line(text, sink) {
            Ok(()) => {}
            Err(_) if text == self.header => sink.notify(REPEATED_HEADER),
            Err(error) => return Err(quote_line(error.why, text)),
        }
        Ok(())
    }

    fn plain_labels(
        &mut self,
        batch: &dyn FrameBatch,
        row: usize,
        sink: &mut Sink,
    ) -> Option<Labels> {
        let cell = |column| if column < self.width { batch.cell(row, column) } else { Cell::Empty };
        let LabelColumns { flush, stage, cache_hit, fua, .. } = self.table.labels;
        if flush.or(stage).or(cache_hit).is_some() {
            return None;
        }
        let fua = match fua.map(cell) {
            None | Some(Cell::Empty | Cell::Boolean(false) | Cell::Integer(0)) => false,
            Some(Cell::Boolean(true) | Cell::Integer(1)) => true,
            Some(_) => return None,
        };
        let hint = match self.table.labels.hint.map(cell) {
            None | Some(Cell::Empty) => 0,
            Some(Cell::Integer(number)) => number.try_into().ok()?,
            Some(_) => return None,
        };
        let is_plain = |name: &str| {
            !name.is_empty() && name.trim() == name && !name.contains(char::is_control)
        };
        let tenant = match self.table.labels.tenant.map(cell) {
            None => 0,
            Some(Cell::Text(name)) if is_plain(name) => sink.tenant(name).ok()?,
            Some(number @ Cell::Integer(_)) => {
                sink.tenant(spell(number, &mut self.digits)?).ok()?
            }
            Some(_) => return None,
        };
        Some(Labels { hint, tenant, fua, preflush: false })
    }

    /// The row, if it is a request that leaves nothing to decide.
    fn plain_row(&mut self, batch: &dyn FrameBatch, row: usize, sink: &mut Sink) -> Option<Row> {
        let Self { table: Table { columns, scales, ops, .. }, width, digits, .. } = self;
        let cell = |column| if column < *width { batch.cell(row, column) } else { Cell::Empty };
        let whole = |column, unit: u64| match cell(column) {
            Cell::Integer(number) => u64::try_from(number).ok()?.checked_mul(unit),
            _ => None,
        };
        let offset_bytes = whole(columns.offset, scales.offset.value)?;
        let size_bytes = whole(columns.size, scales.size.value)?;
        if size_bytes > MAX_REQUEST_BYTES.into() || offset_bytes > u64::MAX / 2 {
            return None;
        }
        let disk = match columns.disk {
            Disk::Absent => 0,
            Disk::Number(column) => whole(column, 1)?.try_into().ok()?,
            Disk::Name(_) | Disk::Linux { .. } => return None,
        };
        let op_field = match cell(columns.op) {
            Cell::Text(text) => text,
            other => spell(other, digits)?,
        };
        let Ok(Meaning::Request(op)) = ops.meaning(op_field) else { return None };
        let time_ns = match columns.time.map(|column| (column, cell(column))) {
            None => 0,
            Some((_, Cell::Nanoseconds(ns))) => ns.try_into().ok()?,
            Some((_, time @ Cell::Float(_))) => {
                number::time_ns(spell(time, digits)?, scales.time.value, sink).ok()?
            }
            Some((column, _)) => whole(column, scales.time.value)?,
        };
        Some(Row { time_ns, offset_bytes, size_bytes, disk, op })
    }
}

fn spell<'a>(cell: Cell, room: &'a mut String) -> Option<&'a str> {
    room.clear();
    write!(room, "{cell}").ok()?;
    Some(room)
}
