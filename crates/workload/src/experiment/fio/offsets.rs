//! Where a job's random requests go: `random_distribution`, and the random map.

use flashlane_base::Permutation;
use rand::Rng as _;
use rand_distr::Zipf;

use super::values::{Kilo, Parsed, by_direction, fill_percentages, fraction, percentage};
use crate::generator::Random;

#[derive(Debug, Clone, PartialEq)]
pub enum Distribution {
    Uniform,
    Zipf(f64),
    Pareto(f64),
    /// Parts of the range in order, each with its percentage of the requests.
    Zoned(Vec<(f64, Part)>),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Part {
    Percent(f64),
    Bytes(u64),
}

impl Distribution {
    /// For reads, writes and trims. `None` is a distribution that fio has and that is not supported.
    pub fn parse(text: &str, kilo: Kilo) -> Parsed<Option<[Self; 3]>> {
        let (name, rest) = text.split_once([':', '=']).unwrap_or((text, ""));
        // A second number only moves the popular blocks, which are scattered anyway.
        let (parameter, centre) = rest.split_once(':').unwrap_or((rest, "0"));
        let number = |default| match parameter {
            "" => Some(default),
            _ => parameter.parse::<f64>().ok().filter(|_| fraction(centre).is_ok()),
        };
        let one = match name {
            "random" => Self::Uniform,
            "zipf" => Self::Zipf(
                number(1.1)
                    .filter(|it| (0.0..=10.0).contains(it))
                    .ok_or("zipf:THETA, with THETA from 0 to 10")?,
            ),
            "pareto" => Self::Pareto(
                number(0.2)
                    .filter(|&it| it > 0.0 && it < 1.0)
                    .ok_or("pareto:H, with H between 0 and 1")?,
            ),
            "zoned" | "zoned_abs" => {
                let mut each = [(); 3].map(|()| Self::Uniform);
                by_direction(rest, &mut each, |parts| {
                    Self::zoned(parts, (name == "zoned_abs").then_some(kilo))
                })?;
                return Ok(Some(each));
            }
            "normal" | "gauss" | "sequence" => return Ok(None),
            _ => return Err("one of random, zipf, pareto, zoned, zoned_abs".into()),
        };
        Ok(Some([(); 3].map(|()| one.clone())))
    }

    fn zoned(text: &str, in_bytes: Option<Kilo>) -> Parsed<Self> {
        let entries = text.split(':').map(|entry| entry.split_once('/').unwrap_or((entry, "")));
        let (requests, sizes): (Vec<_>, Vec<_>) = entries.unzip();
        let requests = requests.iter().map(|text| Ok(percentage(text)?.unwrap_or(0.0)));
        let requests: Vec<f64> = requests.collect::<Parsed<_>>()?;
        if requests.iter().sum::<f64>() != 100.0 {
            return Err("a list of REQUESTS/SIZE whose requests add up to 100".into());
        }
        let parts: Vec<_> = match in_bytes {
            Some(kilo) => {
                sizes.iter().map(|text| kilo.int(text).map(Part::Bytes)).collect::<Parsed<_>>()?
            }
            None => {
                let given: Vec<_> =
                    sizes.iter().map(|text| percentage(text)).collect::<Parsed<_>>()?;
                fill_percentages(&given)?.into_iter().map(Part::Percent).collect()
            }
        };
        Ok(Self::Zoned(requests.into_iter().zip(parts).collect()))
    }

    /// The bytes that its parts take, where they are given in bytes.
    pub fn least_range_bytes(&self) -> u64 {
        let Self::Zoned(parts) = self else { return 0 };
        let bytes =
            parts.iter().map(|(_, part)| if let Part::Bytes(bytes) = part { *bytes } else { 0 });
        bytes.fold(0, u64::saturating_add)
    }
}

/// Draws the numbers of blocks, in no memory that grows with their count.
#[derive(Debug, Clone)]
pub struct BlockSampler {
    count: u64,
    law: Law,
}

#[derive(Debug, Clone)]
enum Law {
    Uniform,
    /// Every block once, and then again in another order.
    Map {
        order: Permutation,
        drawn: u64,
    },
    Zipf(Zipf<f64>, Permutation),
    Pareto {
        power: f64,
        places: Permutation,
    },
    /// For each part, the share of requests up to it, and its first and last block.
    Zoned(Vec<(f64, u64, u64)>),
}

impl BlockSampler {
    /// Jobs that have the same `layout` share their popular blocks, as fio's do on one file.
    pub fn new(
        distribution: &Distribution,
        count: u64,
        block_bytes: u64,
        layout: &mut Random,
    ) -> Self {
        let law = match distribution {
            Distribution::Uniform => Law::Uniform,
            &Distribution::Zipf(theta) => Law::Zipf(
                Zipf::new(count as f64, theta).expect("theta was checked when it was read"),
                Permutation::new(count, layout),
            ),
            Distribution::Pareto(h) => Law::Pareto {
                power: h.ln() / (1.0 - h).ln(),
                places: Permutation::new(count, layout),
            },
            Distribution::Zoned(parts) => {
                let (mut share, mut end) = (0.0, 0.0);
                let bounds = parts.iter().map(|&(percent, part)| {
                    let first = (end as u64).min(count - 1);
                    share += percent / 100.0;
                    end += match part {
                        Part::Percent(percent) => count as f64 * percent / 100.0,
                        Part::Bytes(bytes) => bytes as f64 / block_bytes as f64,
                    };
                    (share, first, (end as u64).clamp(first + 1, count) - 1)
                });
                Law::Zoned(bounds.collect())
            }
        };
        Self { count, law }
    }

    /// fio's random map, which repeats no block until all have been drawn.
    pub fn mapped(count: u64, random: &mut Random) -> Self {
        Self { count, law: Law::Map { order: Permutation::new(count, random), drawn: 0 } }
    }

    #[inline]
    pub fn draw(&mut self, random: &mut Random) -> u64 {
        let count = self.count;
        match &mut self.law {
            Law::Uniform => random.random_range(0..count),
            Law::Map { order, drawn } => {
                if *drawn == count {
                    (*order, *drawn) = (Permutation::new(count, random), 0);
                }
                *drawn += 1;
                order.forward(*drawn - 1)
            }
            Law::Zipf(zipf, places) => {
                places.forward((random.sample(*zipf) as u64).clamp(1, count) - 1)
            }
            Law::Pareto { power, places } => {
                let rank = count as f64 * random.random::<f64>().powf(*power);
                places.forward((rank as u64).min(count - 1))
            }
            Law::Zoned(parts) => {
                let draw: f64 = random.random();
                let index =
                    parts.partition_point(|&(share, ..)| share <= draw).min(parts.len() - 1);
                random.random_range(parts[index].1..=parts[index].2)
            }
        }
    }
}
