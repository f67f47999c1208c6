//! Where a job's random requests go: `random_distribution`.

use rand::Rng as _;

use super::values::{Kilo, Parsed, by_direction, fill_percentages, fraction, percentage};
use crate::generator::Random;

/// fio scatters the ranks of a skewed law by Linux's multiplicative hash. Unless their count is a power
/// of two, some ranks share a block and some blocks get none, which the WAF shows.
const SCATTER: u64 = 0x61c8_8646_80b5_83eb;
/// fio sums no more terms of Zipf's law than this.
const MAX_ZIPF_TERMS: u64 = 10_000_000;

#[derive(Debug, Clone, PartialEq)]
pub enum Distribution {
    Uniform,
    /// Each with the share of the range at which its most popular block lies, if that is given.
    Zipf(f64, Option<f64>),
    Pareto(f64, Option<f64>),
    /// For each direction, parts of the range in order, each with its percentage of the requests.
    Zoned([Vec<(u64, Part)>; 3]),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Part {
    Percent(u64),
    Bytes(u64),
}

impl Distribution {
    /// `None` is a distribution that fio has and that is not supported.
    pub fn parse(text: &str, kilo: Kilo) -> Parsed<Option<Self>> {
        let (name, rest) = text.split_once([':', '=']).unwrap_or((text, ""));
        let (parameter, centre) =
            rest.split_once(':').map_or((rest, None), |it| (it.0, Some(it.1)));
        let centre = || centre.map(fraction).transpose();
        let number = |default| match parameter {
            "" => Some(default),
            _ => parameter.parse::<f64>().ok(),
        };
        Ok(Some(match name {
            "random" => Self::Uniform,
            "zipf" => {
                let theta = number(1.1).filter(|&it| (0.0..=10.0).contains(&it) && it != 1.0);
                Self::Zipf(theta.ok_or("zipf:THETA, with THETA from 0 to 10 and not 1")?, centre()?)
            }
            "pareto" => {
                let share = number(0.2).filter(|&it| it > 0.0 && it < 1.0);
                Self::Pareto(share.ok_or("pareto:H, with H between 0 and 1")?, centre()?)
            }
            "zoned" | "zoned_abs" => {
                let mut each = [(); 3].map(|()| vec![(100, Part::Percent(100))]);
                let in_bytes = (name == "zoned_abs").then_some(kilo);
                by_direction(rest, &mut each, |text| parts(text, in_bytes))?;
                Self::Zoned(each)
            }
            "normal" | "gauss" | "sequence" => return Ok(None),
            _ => return Err("one of random, zipf, pareto, zoned, zoned_abs".into()),
        }))
    }

    /// The bytes that its parts take, where they are given in bytes.
    pub fn least_range_bytes(&self) -> u64 {
        let Self::Zoned(each) = self else { return 0 };
        let bytes =
            |&(_, part): &(u64, Part)| if let Part::Bytes(bytes) = part { bytes } else { 0 };
        each.iter().map(|it| it.iter().map(bytes).fold(0, u64::saturating_add)).fold(0, u64::max)
    }
}

fn parts(text: &str, in_bytes: Option<Kilo>) -> Parsed<Vec<(u64, Part)>> {
    let entries = text.split(':').map(|entry| entry.split_once('/').unwrap_or((entry, "")));
    let (requests, sizes): (Vec<_>, Vec<_>) = entries.unzip();
    let requests = requests.iter().map(|text| Ok(percentage(text)?.unwrap_or(0)));
    let requests: Vec<u64> = requests.collect::<Parsed<_>>()?;
    if requests.iter().sum::<u64>() != 100 {
        return Err("a list of REQUESTS/SIZE whose requests add up to 100".into());
    }
    let parts: Vec<_> = match in_bytes {
        Some(kilo) => {
            sizes.iter().map(|text| kilo.int(text).map(Part::Bytes)).collect::<Parsed<_>>()?
        }
        None => {
            let given: Vec<_> = sizes.iter().map(|text| percentage(text)).collect::<Parsed<_>>()?;
            fill_percentages(&given)?.into_iter().map(Part::Percent).collect()
        }
    };
    Ok(requests.into_iter().zip(parts).collect())
}

/// One of `count` blocks, under a zoned distribution.
pub fn zoned_block(
    parts: &[(u64, Part)],
    count: u64,
    block_bytes: u64,
    random: &mut Random,
) -> u64 {
    let (mut draw, mut start) = (random.random_range(0..100), 0);
    for &(percent, part) in parts {
        let (size, in_blocks): (u64, &dyn Fn(u64) -> u64) = match part {
            Part::Percent(size) => (size, &|it| (u128::from(count) * u128::from(it) / 100) as u64),
            Part::Bytes(size) => (size, &|it| it / block_bytes),
        };
        if draw < percent {
            return in_blocks(start) + random.random_range(0..in_blocks(size).max(1));
        }
        (draw, start) = (draw - percent, start + size);
    }
    unreachable!("the percentages add up to 100")
}

/// Draws blocks under `zipf` or `pareto`.
#[derive(Debug, Clone)]
pub struct Skew {
    count: u64,
    law: Law,
    /// The most popular block.
    first: u64,
}

#[derive(Debug, Clone)]
enum Law {
    /// The approximation of Gray et al., "Quickly generating billion-record synthetic databases".
    Zipf {
        zeta: f64,
        zeta_of_two: f64,
        eta: f64,
        power: f64,
    },
    Pareto {
        power: f64,
    },
}

impl Skew {
    /// `None` for another distribution.
    pub fn new(distribution: &Distribution, count: u64, random: &mut Random) -> Option<Self> {
        let (law, centre) = match *distribution {
            Distribution::Zipf(theta, centre) => {
                let (zeta, zeta_of_two) = (zeta(count.min(MAX_ZIPF_TERMS), theta), zeta(2, theta));
                let eta =
                    (1.0 - (2.0 / count as f64).powf(1.0 - theta)) / (1.0 - zeta_of_two / zeta);
                (Law::Zipf { zeta, zeta_of_two, eta, power: 1.0 / (1.0 - theta) }, centre)
            }
            Distribution::Pareto(h, centre) => {
                (Law::Pareto { power: h.ln() / (1.0 - h).ln() }, centre)
            }
            _ => return None,
        };
        let first = (centre.unwrap_or_else(|| random.random()) * count as f64) as u64;
        Some(Self { count, law, first })
    }

    #[inline]
    pub fn draw(&self, random: &mut Random) -> u64 {
        let (draw, count) = (random.random::<f64>(), self.count as f64);
        let rank = match self.law {
            Law::Zipf { zeta, .. } if draw * zeta < 1.0 => 0.0,
            Law::Zipf { zeta, zeta_of_two, .. } if draw * zeta < zeta_of_two => 1.0,
            Law::Zipf { eta, power, .. } => count * (eta * (draw - 1.0) + 1.0).powf(power),
            Law::Pareto { power } => (count - 1.0) * draw.powf(power),
        };
        (rank as u64).wrapping_mul(SCATTER).wrapping_add(self.first) % self.count
    }
}

/// The sum of `rank ^ -theta` over the first ranks. An integral stands for all but a hundred terms.
fn zeta(terms: u64, theta: f64) -> f64 {
    let summed = terms.min(100);
    let integral = |to: u64| (to as f64 + 0.5).powf(1.0 - theta) / (1.0 - theta);
    let head: f64 = (1..=summed).map(|rank| (rank as f64).powf(-theta)).sum();
    head + (integral(terms) - integral(summed))
}
