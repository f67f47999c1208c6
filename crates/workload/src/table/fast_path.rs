//! The fast path for tables: lines of plain digits, all with the same number of single delimiters.
//!
//! A few hundred lines are taken at a time. Vector comparisons find every field, and then one tight
//! loop converts each column. Lines with anything unusual are declined, and left to
//! [`Table::parse_line`], which alone decides what is right.

use memchr::{memchr, memrchr};
use wide::{CmpEq, CmpLt, i8x16};

use super::digits::{Column, Digits, LEAD_BYTES, MAX_TEXT_BYTES, Padded};
use super::{Disk, LabelColumns, Meaning, Table};
use crate::request::linux_device;
use crate::text::{LineError, Parser};
use crate::trace::{Batch, Sink};
use crate::{MAX_REQUEST_BYTES, Op};

const MIN_TEXT_BYTES: usize = 64;

#[derive(Clone)]
pub struct TableParser {
    table: Table,
    fast_path: FastPath,
}

impl TableParser {
    pub fn new(table: Table) -> Self {
        Self { table, fast_path: FastPath::default() }
    }
}

impl Parser for TableParser {
    fn parse_line(&mut self, line: &str, sink: &mut Sink) -> Result<(), LineError> {
        self.table.parse_line(line, sink)
    }

    fn parse_clean_lines(&mut self, text: &[u8], at: usize, sink: &mut Sink) -> usize {
        if self.table.labels != LabelColumns::default() || !self.table.can_fork() {
            return at;
        }
        self.fast_path.parse_lines(&self.table, text, at, sink)
    }

    fn fork(&self) -> Option<Box<dyn Parser>> {
        self.table.can_fork().then(|| Box::new(self.clone()) as _)
    }
}

/// Spellings of ops already met, as words of up to eight bytes, by their hash.
type KnownOps = [(u64, Op); 64];

/// Buffers, and what is remembered from one group of lines to the next.
#[derive(Clone)]
struct FastPath {
    /// How much text to try at once: it shrinks to close in on an unusual line.
    try_bytes: usize,
    text: Box<Padded>,
    /// Where each field starts, and one past the last line's ending. It has room for a further row.
    starts: Vec<u16>,
    minors: Vec<u64>,
    batch: Batch,
    ops: KnownOps,
}

impl Default for FastPath {
    fn default() -> Self {
        Self {
            try_bytes: MAX_TEXT_BYTES,
            text: Box::new([0; size_of::<Padded>()]),
            starts: vec![0; 2 * MAX_TEXT_BYTES],
            minors: Vec::new(),
            batch: Batch::default(),
            ops: [(0, Op::Read); 64],
        }
    }
}

impl FastPath {
    /// Parses lines from `at` until one is not clean, and returns where that one starts.
    fn parse_lines(&mut self, table: &Table, text: &[u8], mut at: usize, sink: &mut Sink) -> usize {
        while !sink.is_full() {
            let rest = &text[at..text.len().min(at + MAX_TEXT_BYTES)];
            let Some(first_end) = memchr(b'\n', rest) else { break };
            let last_end =
                memrchr(b'\n', &rest[..rest.len().min(self.try_bytes)]).unwrap_or(first_end);
            if self.parse_group(table, &rest[..=last_end], first_end).is_some() {
                sink.push_lines(&self.batch);
                at += last_end + 1;
                self.try_bytes = MAX_TEXT_BYTES.min(2 * self.try_bytes.max(MIN_TEXT_BYTES));
            } else if last_end == first_end {
                break;
            } else {
                self.try_bytes = last_end / 8;
            }
        }
        at
    }

    /// Fills the batch from whole lines, if all of them are clean.
    fn parse_group(&mut self, table: &Table, lines: &[u8], first_end: usize) -> Option<()> {
        let Table { columns, scales, .. } = table;
        let stride = self.find_fields(table, lines, first_end)?;
        let Self { text, starts, minors, batch, ops, .. } = self;
        let fields = |column: usize| Column {
            starts: &starts[column..][..stride.rows * stride.fields],
            stride: stride.fields,
        };
        let digits = Digits(text);
        let (times, time_unit) = (fields(columns.time?), scales.time.value);
        match memchr(b'.', lines) {
            Some(_) => digits.decimals(times, time_unit, &mut batch.times_ns)?,
            None => digits.integers(times, time_unit, u64::MAX, &mut batch.times_ns)?,
        }
        let (max_offset, max_size) = (u64::MAX / 2, MAX_REQUEST_BYTES.into());
        digits.integers(
            fields(columns.offset),
            scales.offset.value,
            max_offset,
            &mut batch.offsets,
        )?;
        digits.integers(fields(columns.size), scales.size.value, max_size, &mut batch.sizes)?;
        let labels =
            |column, into: &mut _| digits.integers(fields(column), 1, u32::MAX.into(), into);
        match columns.disk {
            Disk::Absent => {
                batch.tags.clear();
                batch.tags.resize(stride.rows, 0);
            }
            Disk::Number(column) => labels(column, &mut batch.tags)?,
            Disk::Name(_) => return None,
            Disk::Linux { major, minor } => {
                labels(major, &mut batch.tags)?;
                labels(minor, minors)?;
                for (major, &minor) in batch.tags.iter_mut().zip(&*minors) {
                    *major = linux_device(*major as u32, minor as u32)?.into();
                }
            }
        }
        add_ops(table, digits, fields(columns.op), ops, &mut batch.tags)
    }

    /// Fills `starts`, if every line has the first one's number of fields and its line ending.
    fn find_fields(&mut self, table: &Table, lines: &[u8], first_end: usize) -> Option<Stride> {
        let padded = &mut self.text[LEAD_BYTES..][..lines.len().next_multiple_of(64)];
        padded[..lines.len()].copy_from_slice(lines);
        padded[lines.len()..].fill(b'0');
        let (mut count, mut others, mut empty_fields) = (0, 0, 0);
        let (mut follows_end, mut follows_delimiter) = (1, 1);
        let starts = &mut self.starts[1..];
        for (index, block) in padded.as_chunks().0.iter().enumerate() {
            let (delimiters, mut ends) = classify(block, table.delimiter.0);
            others += (ends & !delimiters).count_ones() as usize;
            empty_fields |= (ends << 1 | follows_end) & delimiters
                | (delimiters << 1 | follows_delimiter) & ends;
            (follows_end, follows_delimiter) = (ends >> 63, delimiters >> 63);
            while ends != 0 {
                starts[count] = (64 * index + 1) as u16 + ends.trailing_zeros() as u16;
                count += 1;
                ends &= ends - 1;
            }
        }
        let starts = &starts[..count];
        let fields = 1 + starts.iter().position(|&start| usize::from(start) > first_end)?;
        let has_returns = lines[..first_end].ends_with(b"\r");
        let rows = count / fields;
        let ends_well = |row: &[u16]| {
            let next = LEAD_BYTES + usize::from(row[fields - 1]);
            let [before, feed, after] = *self.text[next - 2..].first_chunk().unwrap_or(&[0; 3]);
            feed == b'\n' && (before == b'\r') == has_returns && after != b'/'
        };
        let is_clean = empty_fields == 0
            && fields >= 2
            && table.field_count.contains(&(fields - usize::from(has_returns)))
            && count == rows * fields
            && others == rows * (1 + usize::from(has_returns))
            && lines[0] != b'/'
            && starts.chunks_exact(fields).all(ends_well);
        is_clean.then_some(Stride { fields, rows })
    }
}

#[derive(Clone, Copy)]
struct Stride {
    /// The fields in each row. A carriage return ends one more, which is empty.
    fields: usize,
    rows: usize,
}

/// Bit masks of the delimiters, and of all bytes that end a field or the fast path: delimiters,
/// line endings, blanks, quotes, `#` and whatever is not ASCII.
#[inline(always)]
fn classify(block: &[u8; 64], delimiter: u8) -> (u64, u64) {
    let (mut delimiters, mut unusual) = (0, 0);
    for (index, &lane) in block.as_chunks::<16>().0.iter().enumerate() {
        let lane: i8x16 = bytemuck::cast(lane);
        let bits = |matches: i8x16| u64::from(matches.move_mask() as u16) << (16 * index);
        delimiters |= bits(lane.cmp_eq(i8x16::splat(delimiter as i8)));
        unusual |= bits(lane.cmp_lt(i8x16::splat(b'$' as i8)));
    }
    (delimiters, delimiters | unusual)
}

/// Turns each row's disk into its tag.
#[inline(never)]
fn add_ops(
    table: &Table,
    digits: Digits,
    column: Column,
    ops: &mut KnownOps,
    tags: &mut [u64],
) -> Option<()> {
    for (tag, (end, length)) in tags.iter_mut().zip(column.fields()) {
        let word = digits.word(end, length)?;
        let known = &mut ops[(word.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58) as usize];
        if known.0 != word {
            *known = (word, learn_op(table, word)?);
        }
        *tag = Batch::tag(*tag as u32, known.1);
    }
    Some(())
}

#[cold]
#[inline(never)]
fn learn_op(table: &Table, word: u64) -> Option<Op> {
    let bytes = word.to_le_bytes();
    match table.ops.meaning(str::from_utf8(&bytes).ok()?.trim_end_matches('\0')) {
        Ok(Meaning::Request(op)) if op != Op::Flush => Some(op),
        _ => None,
    }
}
