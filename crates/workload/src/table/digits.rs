//! Converts a column of decimal numbers, sixteen digits at a time and without branching on length.

use bytemuck::cast;
use wide::{i16x8, i32x4, i32x8, u8x16, u16x8};

pub const MAX_TEXT_BYTES: usize = 1 << 14;
/// Numbers are loaded backwards from their ends, so the text starts this far into its buffer.
pub const LEAD_BYTES: usize = 32;
pub type Padded = [u8; LEAD_BYTES + MAX_TEXT_BYTES + 64];

const LANE_DIGITS: u16 = 16;
/// Every number of this many digits fits in 64 bits.
const MAX_DIGITS: u16 = 19;

/// A field that is not empty: where it ends in the text, and its length.
type Field = (u16, u16);

/// The fields of one column of a text whose rows all have `stride` fields, which is at least two.
#[derive(Clone, Copy)]
pub struct Column<'a> {
    /// Where each field starts, from this column's first on, for whole rows.
    pub starts: &'a [u16],
    pub stride: usize,
}

impl Column<'_> {
    #[inline(always)]
    pub fn fields(self) -> impl ExactSizeIterator<Item = Field> {
        assert!(self.stride >= 2);
        self.starts.chunks_exact(self.stride).map(|row| (row[1] - 1, row[1] - 1 - row[0]))
    }
}

#[derive(Clone, Copy)]
pub struct Digits<'a>(pub &'a Padded);

impl Digits<'_> {
    /// Replaces `values` with the whole numbers in `column` times `unit`. Gives up if one is not a
    /// number, or is near or past `max`.
    #[inline(never)]
    pub fn integers(
        self,
        column: Column,
        unit: u64,
        max: u64,
        values: &mut Vec<u64>,
    ) -> Option<()> {
        let (mut flaws, mut all_bits) = (u8x16::default(), 0);
        values.resize(column.fields().len(), 0);
        for (value, (end, length)) in values.iter_mut().zip(column.fields()) {
            let number = self.number(end, length, &mut flaws);
            all_bits |= number;
            *value = number.wrapping_mul(unit);
        }
        (flaws == u8x16::default() && all_bits.checked_mul(unit)? <= max).then_some(())
    }

    /// The same for numbers that may have a fraction. Gives up on one that would need rounding.
    #[inline(never)]
    pub fn decimals(self, column: Column, unit: u64, values: &mut Vec<u64>) -> Option<()> {
        let last_digit_units: [Option<u64>; LANE_DIGITS as usize] =
            std::array::from_fn(|decimals| {
                let steps = 10u64.pow(decimals as u32);
                unit.is_multiple_of(steps).then_some(unit / steps)
            });
        let mut flaws = u8x16::default();
        values.clear();
        for (end, length) in column.fields() {
            let points =
                (self.lane(end) & tail_mask(length)).cmp_eq(u8x16::splat(b'.')).move_mask();
            let (decimals, point) = match (points as u16).leading_zeros() as u16 {
                LANE_DIGITS => (0, 0),
                decimals => (decimals, 1),
            };
            let whole_digits = Some(length - decimals - point).filter(|&digits| digits > 0)?;
            let whole = self.number(end - decimals - point, whole_digits, &mut flaws);
            let fraction = self.sixteen(end, decimals, &mut flaws);
            let fraction = fraction.wrapping_mul(last_digit_units[usize::from(decimals)]?);
            values.push(whole.checked_mul(unit)?.checked_add(fraction)?);
        }
        (flaws == u8x16::default()).then_some(())
    }

    /// The bytes of a field of up to eight, as one number.
    #[inline(always)]
    pub fn word(self, end: u16, length: u16) -> Option<u64> {
        let [_, last_eight]: [u64; 2] = cast(self.lane(end));
        (1..=8).contains(&length).then(|| u64::from_le(last_eight) >> (64 - 8 * length))
    }

    #[inline(always)]
    fn number(self, end: u16, length: u16, flaws: &mut u8x16) -> u64 {
        if length <= LANE_DIGITS {
            return self.sixteen(end, length, flaws);
        } else if length > MAX_DIGITS {
            *flaws = u8x16::splat(1);
        }
        let low = self.sixteen(end, LANE_DIGITS, flaws);
        let high = self.sixteen(end - LANE_DIGITS, length - LANE_DIGITS, flaws);
        high.wrapping_mul(10u64.pow(LANE_DIGITS.into())).wrapping_add(low)
    }

    /// The value of a field's last sixteen digits. Any other byte among them sets bits in `flaws`.
    #[inline(always)]
    fn sixteen(self, end: u16, length: u16, flaws: &mut u8x16) -> u64 {
        let digits = (self.lane(end) ^ u8x16::splat(b'0')) & tail_mask(length);
        *flaws |= digits.saturating_sub(u8x16::splat(9));
        let pairs = (cast::<_, u16x8>(digits) * u16x8::splat(10 << 8 | 1)) >> 8;
        let fours = cast::<u16x8, i16x8>(pairs).dot(i16x8::new([100, 1, 100, 1, 100, 1, 100, 1]));
        let fours = i16x8::from_i32x8_saturate(cast::<[i32x4; 2], i32x8>([fours, fours]));
        let eights = fours.dot(i16x8::new([10_000, 1, 10_000, 1, 0, 0, 0, 0]));
        let [both, _]: [u64; 2] = cast(eights);
        (both & 0xffff_ffff) * 100_000_000 + (both >> 32)
    }

    /// The sixteen bytes before `end`.
    #[inline(always)]
    fn lane(self, end: u16) -> u8x16 {
        // The remainder changes nothing, but spares a bounds check.
        let start = usize::from(end) % MAX_TEXT_BYTES + LEAD_BYTES - 16;
        u8x16::new(*self.0[start..].first_chunk().expect("the text is padded"))
    }
}

/// Keeps the last `length` bytes of a lane.
#[inline(always)]
fn tail_mask(length: u16) -> u8x16 {
    static RAMP: [[u8; 16]; 2] = [[0; 16], [0xff; 16]];
    let ramp = &RAMP.as_flattened()[usize::from(length.min(LANE_DIGITS))..];
    u8x16::new(*ramp.first_chunk().expect("the ramp is two lanes long"))
}
