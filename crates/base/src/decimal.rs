//! Exact decimal numbers. A double would lose the last digits of an 18-digit timestamp.

/// A number that is `digits` times ten to the `exponent`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Decimal {
    pub digits: u128,
    pub exponent: i32,
}

/// A product, rounded to the nearest whole number.
pub struct Rounded {
    pub value: u64,
    pub is_exact: bool,
}

impl Decimal {
    /// Reads `12`, `1.5`, `1,5` or `1.8E+11`. Digits past the 26th count as zeros.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.strip_prefix('+').unwrap_or(text);
        let mut number = Self { digits: 0, exponent: 0 };
        let (mut has_digits, mut in_fraction) = (false, false);
        for (at, byte) in text.bytes().enumerate() {
            match byte {
                b'0'..=b'9' if number.digits < 10u128.pow(25) => {
                    number.digits = number.digits * 10 + u128::from(byte - b'0');
                    number.exponent -= i32::from(in_fraction);
                    has_digits = true;
                }
                b'0'..=b'9' => number.exponent += i32::from(!in_fraction),
                b'.' | b',' if !in_fraction => in_fraction = true,
                b'e' | b'E' => {
                    number.exponent += i32::from(text[at + 1..].parse::<i8>().ok()?);
                    break;
                }
                _ => return None,
            }
        }
        has_digits.then_some(number)
    }

    /// This number times `scale`, or `None` if that passes 64 bits.
    pub fn times(self, scale: u64) -> Option<Rounded> {
        let scaled = self.digits.checked_mul(scale.into())?;
        let power = 10u128.checked_pow(self.exponent.unsigned_abs());
        let (value, is_exact) = match power {
            Some(power) if self.exponent >= 0 => (scaled.checked_mul(power)?, true),
            Some(power) => (scaled.checked_add(power / 2)? / power, scaled.is_multiple_of(power)),
            None if self.exponent > 0 => return None,
            None => (0, scaled == 0),
        };
        Some(Rounded { value: value.try_into().ok()?, is_exact })
    }
}
