//! The sizes of a job's requests: `bs`, `bsrange` and `bssplit`.

use rand::Rng as _;

use super::values::{Kilo, Parsed, fill_percentages, percentage, range};
use crate::generator::Random;

#[derive(Debug, Clone, PartialEq)]
pub enum Blocks {
    /// Any multiple of the first, up to the second.
    Range(u64, u64),
    /// Sizes, each with the share of requests that have it or an earlier one.
    Split(Vec<(u64, f64)>),
}

impl Blocks {
    pub fn fixed(text: &str, kilo: Kilo) -> Parsed<Self> {
        size(text, kilo).map(|bytes| Self::Range(bytes, bytes))
    }

    pub fn range(text: &str, kilo: Kilo) -> Parsed<Self> {
        range(text, |end| size(end, kilo)).map(|(least, most)| Self::Range(least, most))
    }

    pub fn split(text: &str, kilo: Kilo) -> Parsed<Self> {
        let entries = text.split(':').map(|entry| entry.split_once('/').unwrap_or((entry, "")));
        let entries =
            entries.map(|(bytes, percent)| Ok((size(bytes, kilo)?, percentage(percent)?)));
        let (sizes, given): (Vec<_>, Vec<_>) = entries.collect::<Parsed<_>>()?;
        let percents = fill_percentages(&given)?;
        let (total, mut sum) = (percents.iter().sum::<f64>(), 0.0);
        let shares = percents.iter().map(|percent| {
            sum += percent;
            sum / total
        });
        Ok(Self::Split(sizes.into_iter().zip(shares).collect()))
    }

    /// The least size and the greatest.
    pub fn bounds(&self) -> (u64, u64) {
        match self {
            &Self::Range(least, most) => (least, most),
            Self::Split(sizes) => sizes.iter().fold((u64::MAX, 0), |(least, most), &(bytes, _)| {
                (least.min(bytes), most.max(bytes))
            }),
        }
    }

    #[inline]
    pub fn draw(&self, random: &mut Random) -> u64 {
        match self {
            &Self::Range(least, most) if least == most => least,
            &Self::Range(least, most) => least * random.random_range(1..=most / least),
            Self::Split(sizes) => {
                let draw: f64 = random.random();
                sizes[sizes.partition_point(|&(_, share)| share <= draw).min(sizes.len() - 1)].0
            }
        }
    }
}

fn size(text: &str, kilo: Kilo) -> Parsed<u64> {
    kilo.int_in(text, 1..=1 << 60).map_err(|_| "a size above 0, such as 4k".into())
}
