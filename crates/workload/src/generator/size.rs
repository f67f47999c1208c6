//! How long requests are.

use flashlane_base::Diagnostic;
use flashlane_base::units::{SECTOR_BYTES, format_bytes, parse_bytes};

use rand::Rng;
use rand_distr::Exp1;

use super::random::Random;
use super::values::{bad_value, bytes_up_to, conflict, share_of};
use crate::MAX_REQUEST_BYTES;

const MAX_BYTES: u64 = MAX_REQUEST_BYTES as u64;

#[derive(Debug, Clone)]
pub enum Sizes {
    Fixed(u64),
    /// Sizes in bytes, each with its share.
    Mixed(Vec<(u64, f64)>),
    Exponential {
        mean_bytes: u64,
    },
}

impl Sizes {
    /// Reads `8KiB`, `4KiB:70%+64KiB:30%` or `exponential:14.7KiB`.
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        let advice = "write 8KiB, 4KiB:70%+64KiB:30% or exponential:8KiB";
        match text.split_once(':') {
            Some((kind, mean)) if kind.eq_ignore_ascii_case("exponential") => {
                Ok(Self::Exponential { mean_bytes: parse_mean(mean)? })
            }
            _ if text.starts_with(char::is_alphabetic) => {
                Err(bad_value(format!("'{text}' is not a size: {advice}")))
            }
            None if !text.contains('+') => bytes_up_to(text, MAX_BYTES).map(Self::Fixed),
            _ => {
                let part = |part: &str| {
                    let (size, share) = part
                        .split_once(':')
                        .ok_or_else(|| bad_value(format!("'{part}' has no share: {advice}")))?;
                    Ok((bytes_up_to(size, MAX_BYTES)?, share_of(share)?))
                };
                let parts = text.split('+').map(part).collect::<Result<Vec<_>, Diagnostic>>()?;
                let total: f64 = parts.iter().map(|(_, share)| share).sum();
                if (total - 1.0).abs() > 1e-6 {
                    let percent = total * 100.0;
                    return Err(bad_value(format!("the shares add up to {percent:.4}%, not 100%")));
                }
                Ok(Self::Mixed(parts))
            }
        }
    }

    pub fn check(&self, align_bytes: u64) -> Result<(), Diagnostic> {
        match *self {
            Self::Exponential { mean_bytes } if mean_bytes < align_bytes => {
                let [align, mean] = [align_bytes, mean_bytes].map(format_bytes);
                let problem = format!(
                    "exponential sizes are multiples of align ({align}), so cannot average {mean}"
                );
                Err(conflict(problem, "lower align"))
            }
            _ => Ok(()),
        }
    }

    pub fn mean_bytes(&self) -> f64 {
        match self {
            Self::Fixed(bytes) | Self::Exponential { mean_bytes: bytes } => *bytes as f64,
            Self::Mixed(parts) => parts.iter().map(|&(bytes, share)| bytes as f64 * share).sum(),
        }
    }

    /// Exponential sizes are cut to fit the span; the others must fit whole.
    pub fn least_span_bytes(&self) -> u64 {
        match self {
            Self::Fixed(bytes) | Self::Exponential { mean_bytes: bytes } => *bytes,
            Self::Mixed(parts) => parts.iter().map(|&(bytes, _)| bytes).max().unwrap_or(0),
        }
    }

    /// The largest unit that divides every size of both.
    pub fn shared_unit_bytes(&self, other: &Self) -> u64 {
        let unit = |sizes: &Self| match sizes {
            Self::Fixed(bytes) => *bytes,
            Self::Mixed(parts) => parts.iter().map(|&(bytes, _)| bytes).fold(0, common_divisor),
            Self::Exponential { .. } => SECTOR_BYTES,
        };
        common_divisor(unit(self), unit(other))
    }
}

/// A mean, unlike a size, need not be whole bytes, so it is read in millionths and rounded.
fn parse_mean(text: &str) -> Result<u64, Diagnostic> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    match parse_bytes(&format!("{}e6{unit}", number.trim())) {
        Ok(millionths) if (1_000_000..=MAX_BYTES * 1_000_000).contains(&millionths) => {
            Ok((millionths + 500_000) / 1_000_000)
        }
        _ => bytes_up_to(text, MAX_BYTES),
    }
}

fn common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { common_divisor(b, a % b) }
}

pub struct SizeSampler {
    sizes: Sizes,
    align_bytes: u64,
    most_bytes: u64,
    exponential_scale: f64,
}

impl SizeSampler {
    pub fn new(sizes: &Sizes, align_bytes: u64, span_bytes: u64) -> Self {
        // Rounded up to whole units, an exponential is geometric. This scale keeps its mean exact.
        let exponential_scale = -1.0 / (-(align_bytes as f64) / sizes.mean_bytes()).ln_1p();
        let most_bytes = span_bytes.min(MAX_BYTES) / align_bytes * align_bytes;
        Self { sizes: sizes.clone(), align_bytes, most_bytes, exponential_scale }
    }

    pub fn fixed_bytes(&self) -> Option<u64> {
        if let Sizes::Fixed(bytes) = self.sizes { Some(bytes) } else { None }
    }

    #[inline]
    pub fn draw(&self, random: &mut Random) -> u64 {
        match &self.sizes {
            Sizes::Fixed(bytes) => *bytes,
            Sizes::Mixed(parts) => {
                let mut left: f64 = random.random();
                let chosen = parts.iter().find(|(_, share)| {
                    left -= share;
                    left < 0.0
                });
                chosen.unwrap_or(&parts[0]).0
            }
            Sizes::Exponential { .. } => {
                let units = 1 + (random.sample::<f64, _>(Exp1) * self.exponential_scale) as u64;
                (units * self.align_bytes).min(self.most_bytes)
            }
        }
    }
}
