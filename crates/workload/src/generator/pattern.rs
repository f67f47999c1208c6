//! Where a request goes when it follows no earlier one.

use flashlane_base::Diagnostic;
use rand::Rng;
use rand_distr::Zipf;

use super::random::Random;
use super::values::{bad_value, share_of, unknown};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Pattern {
    Uniform,
    Sequential,
    Zipf { exponent: f64 },
    HotCold { request_share: f64, span_share: f64 },
}

impl Pattern {
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        match text.to_lowercase().split(':').collect::<Vec<_>>()[..] {
            ["uniform"] => Ok(Self::Uniform),
            ["sequential"] => Ok(Self::Sequential),
            ["zipf"] => Ok(Self::Zipf { exponent: 1.0 }),
            ["zipf", exponent] => match exponent.parse() {
                Ok(exponent @ 0.0..=10.0) => Ok(Self::Zipf { exponent }),
                _ => Err(bad_value(format!(
                    "'{exponent}' is not an exponent from 0 to 10, as in zipf:0.9"
                ))),
            },
            ["hot-cold"] => Ok(Self::HotCold { request_share: 0.8, span_share: 0.2 }),
            ["hot-cold", requests, span] => match share_of(span)? {
                0.0 | 1.0 => {
                    Err(bad_value("the hot part of the span must be over 0% and under 100%"))
                }
                span_share => Ok(Self::HotCold { request_share: share_of(requests)?, span_share }),
            },
            ["hot-cold", ..] => {
                Err(bad_value("write hot-cold:REQUESTS:SPAN, such as hot-cold:80%:20%"))
            }
            _ => Err(unknown("pattern", text, &["uniform", "sequential", "zipf", "hot-cold"])),
        }
    }
}

/// The addresses that a workload may use.
#[derive(Debug, Clone, Copy)]
pub struct Space {
    pub span_bytes: u64,
    pub align_bytes: u64,
}

impl Space {
    pub fn align_down(self, offset_bytes: u64) -> u64 {
        offset_bytes - offset_bytes % self.align_bytes
    }

    /// How many aligned offsets leave room for a request.
    fn slots(self, size_bytes: u64) -> u64 {
        (self.span_bytes - size_bytes) / self.align_bytes + 1
    }

    /// One of those offsets, each as likely as any other.
    #[inline(always)]
    pub fn anywhere(self, size_bytes: u64, random: &mut Random) -> u64 {
        below(self.slots(size_bytes), random) * self.align_bytes
    }

    /// The offset, moved back if the request would run past the end.
    pub fn fit(self, offset_bytes: u64, size_bytes: u64) -> u64 {
        if offset_bytes + size_bytes <= self.span_bytes {
            return offset_bytes;
        }
        self.align_down(self.span_bytes - size_bytes)
    }

    /// Where a request that follows one ending at `end_bytes` starts: there, or back at 0.
    pub fn after(self, end_bytes: u64, size_bytes: u64) -> u64 {
        let offset_bytes = end_bytes.next_multiple_of(self.align_bytes);
        if offset_bytes + size_bytes <= self.span_bytes { offset_bytes } else { 0 }
    }
}

/// Draws offsets by the patterns of reads and of writes, which share their popular places.
pub struct OffsetSampler {
    space: Space,
    samplers: [Sampler; 2],
    /// Zipf ranks places of about one request each.
    place_bytes: u64,
    places: u64,
    layout_key: u64,
    sequence_end_bytes: u64,
}

#[derive(Clone, Copy)]
enum Sampler {
    Uniform,
    Sequential,
    Zipf(Zipf<f64>),
    HotCold { request_share: f64, hot_slots: u64 },
}

impl OffsetSampler {
    pub fn new(
        patterns: [Pattern; 2],
        space: Space,
        mean_bytes: f64,
        layout_key: u64,
        sequence_start_bytes: u64,
    ) -> Self {
        let place_bytes = (mean_bytes.round() as u64).next_multiple_of(space.align_bytes);
        let places = (space.span_bytes / place_bytes).max(1);
        let samplers = patterns.map(|pattern| match pattern {
            Pattern::Uniform => Sampler::Uniform,
            Pattern::Sequential => Sampler::Sequential,
            Pattern::Zipf { exponent } => Sampler::Zipf(
                Zipf::new(places as f64, exponent).expect("the exponent was checked when read"),
            ),
            Pattern::HotCold { request_share, span_share } => {
                let slots = (space.span_bytes / space.align_bytes) as f64;
                let hot_slots = ((slots * span_share).round() as u64).max(1);
                Sampler::HotCold { request_share, hot_slots }
            }
        });
        let sequence_end_bytes = sequence_start_bytes % space.span_bytes;
        Self { space, samplers, place_bytes, places, layout_key, sequence_end_bytes }
    }

    pub fn are_uniform(&self) -> bool {
        matches!(self.samplers, [Sampler::Uniform, Sampler::Uniform])
    }

    pub fn share_a_sequence(&self) -> bool {
        matches!(self.samplers, [Sampler::Sequential, Sampler::Sequential])
    }

    /// An offset, and how cold it is, from 0 for the most popular to 1. `kind` is 0 for a read
    /// and 1 for a write.
    #[inline]
    pub fn draw(&mut self, kind: usize, size_bytes: u64, random: &mut Random) -> (u64, f64) {
        let space = self.space;
        match self.samplers[kind] {
            Sampler::Uniform => (space.anywhere(size_bytes, random), 1.0),
            Sampler::Sequential => {
                let offset_bytes = space.after(self.sequence_end_bytes, size_bytes);
                self.sequence_end_bytes = offset_bytes + size_bytes;
                (offset_bytes, 1.0)
            }
            Sampler::Zipf(zipf) => {
                let rank = (random.sample(zipf) as u64).clamp(1, self.places) - 1;
                let place = shuffle(rank, self.places, self.layout_key);
                // Or every offset would be a multiple of the place's size, not just of `align`.
                let shift_bytes = scramble(place, 64, self.layout_key) % self.place_bytes;
                let offset_bytes = space.align_down(place * self.place_bytes + shift_bytes);
                let coldness = (rank + 1).ilog2() as f64 / self.places.ilog2().max(1) as f64;
                (space.fit(offset_bytes, size_bytes), coldness)
            }
            Sampler::HotCold { request_share, hot_slots } => {
                let slots = space.slots(size_bytes);
                let is_hot = random.random::<f64>() < request_share || hot_slots >= slots;
                let range = if is_hot { 0..hot_slots.min(slots) } else { hot_slots..slots };
                let slot = range.start + below(range.end - range.start, random);
                (slot * space.align_bytes, f64::from(!is_hot))
            }
        }
    }
}

/// The same number as `random.random_range(0..count)`, in a form that is always inlined.
#[inline(always)]
fn below(count: u64, random: &mut Random) -> u64 {
    let mut scaled = || u128::from(random.random::<u64>()) * u128::from(count);
    let product = scaled();
    let (whole, fraction) = ((product >> 64) as u64, product as u64);
    // Canon's method: a second draw refines the fraction, if that could carry into the whole part.
    let carries =
        fraction > count.wrapping_neg() && fraction.checked_add((scaled() >> 64) as u64).is_none();
    whole + u64::from(carries)
}

/// A permutation of `0..count` that needs no table. Popular ranks would otherwise be neighbours,
/// which static allocation spreads perfectly.
fn shuffle(mut index: u64, count: u64, key: u64) -> u64 {
    let bits = count.next_power_of_two().ilog2().max(1);
    loop {
        index = scramble(index, bits, key);
        if index < count {
            return index;
        }
    }
}

/// A permutation of the numbers of `bits` bits: each step can be undone.
fn scramble(mut value: u64, bits: u32, key: u64) -> u64 {
    let mask = u64::MAX >> (64 - bits);
    for odd in [0x9e37_79b9_7f4a_7c15_u64, 0xbf58_476d_1ce4_e5b9, 0x94d0_49bb_1331_11eb] {
        value = value.wrapping_add(key).wrapping_mul(odd) & mask;
        value ^= value >> bits.div_ceil(2);
    }
    value
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    #[test]
    fn below_draws_what_rand_does() {
        let [mut ours, mut theirs] = [1; 2].map(super::Random::seed_from_u64);
        for count in [1, 3, 1 << 40, (1 << 63) + 5, u64::MAX].repeat(100) {
            assert_eq!(super::below(count, &mut ours), theirs.random_range(0..count));
        }
    }

    #[test]
    fn shuffling_loses_no_place() {
        for count in [1, 2, 3, 64, 1000, 1025] {
            let mut places: Vec<_> = (0..count).map(|i| super::shuffle(i, count, 77)).collect();
            places.sort_unstable();
            assert!(places.into_iter().eq(0..count));
        }
    }
}
