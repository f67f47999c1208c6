//! The fast path for tables: short lines of plain digits with single delimiters.
//!
//! One vector comparison finds the fields of a line, and digits are converted eight at a time.
//! Whatever is unusual is declined and left to [`Table::parse_fields`], which decides what is right.

use wide::{CmpEq, CmpLt, i8x16};

use super::{Disk, Meaning, Table};
use crate::Op;
use crate::formats::linux_device;
use crate::trace::{Row, Sink};

/// Numbers are loaded backwards from their ends, so a window starts this far before its line.
const LEAD: usize = 24;
/// The line, at most 128 bytes, with room for a word at any position that a `u8` can hold.
type Window = [u8; 256 + LEAD + 8];

/// Parses lines from `at` until one is not clean, and returns where that one starts.
pub fn parse_lines(table: &Table, text: &[u8], mut at: usize, sink: &mut Sink) -> usize {
    let mut reader = Reader { table, starts: [0; 256], ops: [(0, Op::Read); 64], fraction: (0, 0) };
    while !sink.is_full()
        && let Some(window) = text.get(at.wrapping_sub(LEAD)..).and_then(<[u8]>::first_chunk)
        && let Some(length) = reader.find_fields(window)
        && let Some(row) = reader.row(window)
    {
        sink.line += 1;
        if !sink.push_plain(row) {
            sink.line -= 1;
            break;
        }
        at += length;
    }
    at
}

struct Reader<'a> {
    table: &'a Table,
    /// Where each field of the line starts, and one past the end of the last.
    starts: [u8; 256],
    /// Spellings of ops already met, as words of up to eight bytes.
    ops: [(u64, Op); 64],
    /// The decimals of the last time that had any, and the nanoseconds in the last of them.
    fraction: (u8, u64),
}

impl Reader<'_> {
    /// Returns the length of the line, with its ending.
    #[inline(always)]
    fn find_fields(&mut self, window: &Window) -> Option<usize> {
        let line = &window[LEAD..];
        let (mut count, mut follows_delimiter) = (0u8, 1);
        for base in [0, 64] {
            let (delimiters, stops) = classify(line[base..].first_chunk()?, self.table.delimiter.0);
            // The delimiters before the first stop, and that stop.
            let mut ends = (delimiters | stops) & (stops ^ stops.wrapping_sub(1));
            let has_empty_field = ends & (ends << 1 | follows_delimiter) != 0;
            if has_empty_field {
                return None;
            }
            follows_delimiter = ends >> 63;
            while ends != 0 {
                count += 1;
                self.starts[usize::from(count)] = base as u8 + ends.trailing_zeros() as u8 + 1;
                ends &= ends - 1;
            }
            if stops != 0 {
                let stop = base + stops.trailing_zeros() as usize;
                let feed = stop + usize::from(line[stop] == b'\r');
                let is_row = self.table.field_count.contains(&count.into()) && line[0] != b'/';
                return (is_row && line[feed] == b'\n').then_some(feed + 1);
            }
        }
        None
    }

    #[inline(always)]
    fn row(&mut self, window: &Window) -> Option<Row> {
        let Table { columns, scales, .. } = self.table;
        let label = |column| u32::try_from(self.field(window, column).short_number()?).ok();
        let disk = match columns.disk {
            Disk::Absent => 0,
            Disk::Number(column) => label(column)?,
            Disk::Linux { major, minor } => linux_device(label(major)?, label(minor)?)?,
        };
        let offset = self.field(window, columns.offset).number()?;
        let size = self.field(window, columns.size).short_number()?;
        Some(Row {
            time_ns: self.time_ns(self.field(window, columns.time?))?,
            offset_bytes: offset.checked_mul(scales.offset.value)?,
            size_bytes: size.checked_mul(scales.size.value)?,
            disk,
            op: self.op(self.field(window, columns.op))?,
        })
    }

    #[inline(always)]
    fn field<'w>(&self, window: &'w Window, column: usize) -> Field<'w> {
        let [start, next] = [column, column + 1].map(|column| self.starts[column % 256]);
        let end = next.wrapping_sub(1);
        Field { window, end, length: end.wrapping_sub(start) }
    }

    #[inline(always)]
    fn time_ns(&mut self, field: Field) -> Option<u64> {
        let unit_ns = self.table.scales.time.value;
        if self.fraction.0 == 0 || !field.has_decimals(self.fraction.0) {
            if let Some(whole) = field.number() {
                return whole.checked_mul(unit_ns);
            }
            self.fraction = field.learn_fraction(unit_ns)?;
        }
        let (decimals, decimal_ns) = self.fraction;
        let whole =
            Field { end: field.end - decimals - 1, length: field.length - decimals - 1, ..field };
        let fraction = Field { length: decimals, ..field }.short_number()?;
        whole.number()?.checked_mul(unit_ns)?.checked_add(fraction * decimal_ns)
    }

    #[inline(always)]
    fn op(&mut self, field: Field) -> Option<Op> {
        let word = field.word(0) & tail_mask(field.length);
        let slot = &mut self.ops[(word.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58) as usize];
        if slot.0 != word || field.length > 8 {
            *slot = (word, field.learn_op(self.table)?);
        }
        Some(slot.1)
    }
}

/// Bit masks of the delimiters, and of the other bytes that end the fast path: line endings,
/// blanks, quotes, `#` and all that is not ASCII.
#[inline(always)]
fn classify(bytes: &[u8; 64], delimiter: u8) -> (u64, u64) {
    let (mut delimiters, mut stops) = (0, 0);
    for (index, lane) in bytes.as_chunks::<16>().0.iter().enumerate() {
        let lane = i8x16::new(lane.map(|byte| byte as i8));
        let bits = |matches: i8x16| u64::from(matches.move_mask() as u16) << (16 * index);
        delimiters |= bits(lane.cmp_eq(i8x16::splat(delimiter as i8)));
        stops |= bits(lane.cmp_lt(i8x16::splat(b'$' as i8)));
    }
    (delimiters, stops & !delimiters)
}

/// A field of one byte or more.
#[derive(Clone, Copy)]
struct Field<'a> {
    window: &'a Window,
    end: u8,
    length: u8,
}

impl Field<'_> {
    /// The eight bytes that end `words_back` words before the field does.
    #[inline(always)]
    fn word(self, words_back: usize) -> u64 {
        let start = usize::from(self.end) + LEAD - 8 * (words_back + 1);
        u64::from_le_bytes(*self.window[start..].first_chunk().expect("the window is padded"))
    }

    /// The value of the field's digits that fall in one word.
    #[inline(always)]
    fn digits(self, words_back: usize) -> Option<u64> {
        const EACH_BYTE: u64 = u64::MAX / 255;
        let mask = tail_mask(self.length.saturating_sub(8 * words_back as u8));
        let digits = (self.word(words_back) ^ (EACH_BYTE * u64::from(b'0'))) & mask;
        let above_nine = (digits.wrapping_add(EACH_BYTE * 0x76) | digits) & (EACH_BYTE * 0x80);
        let pairs = digits.wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff_00ff_00ff;
        let fours = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_ffff_0000_ffff;
        (above_nine == 0).then_some(fours.wrapping_mul(10_000 << 32 | 1) >> 32)
    }

    /// Does not branch on whether there are over eight digits, which for offsets is a coin toss.
    #[inline(always)]
    fn number(self) -> Option<u64> {
        let low = self.digits(1)? * 10u64.pow(8) + self.digits(0)?;
        match self.length {
            0..=16 => Some(low),
            17..=19 => Some(self.digits(2)? * 10u64.pow(16) + low),
            _ => None,
        }
    }

    #[inline(always)]
    fn short_number(self) -> Option<u64> {
        if self.length <= 8 { self.digits(0) } else { self.number() }
    }

    #[inline(always)]
    fn has_decimals(self, decimals: u8) -> bool {
        decimals + 1 < self.length
            && self.window[LEAD + usize::from(self.end - decimals - 1)] == b'.'
    }

    #[cold]
    fn learn_fraction(self, unit_ns: u64) -> Option<(u8, u64)> {
        let decimals = (1..=9).find(|&decimals| self.has_decimals(decimals))?;
        let steps = 10u64.pow(decimals.into());
        unit_ns.is_multiple_of(steps).then_some((decimals, unit_ns / steps))
    }

    #[cold]
    fn learn_op(self, table: &Table) -> Option<Op> {
        let end = LEAD + usize::from(self.end);
        let spelling = str::from_utf8(&self.window[end - usize::from(self.length)..end]).ok()?;
        match table.ops.meaning(spelling) {
            Ok(Meaning::Request(op)) if self.length <= 8 => Some(op),
            _ => None,
        }
    }
}

/// Keeps the last `length` bytes of a little-endian word.
#[inline(always)]
fn tail_mask(length: u8) -> u64 {
    const MASKS: [u64; 256] = {
        let mut masks = [u64::MAX; 256];
        let mut length = 0;
        while length < 8 {
            masks[length] = !(u64::MAX >> (8 * length));
            length += 1;
        }
        masks
    };
    MASKS[usize::from(length)]
}
