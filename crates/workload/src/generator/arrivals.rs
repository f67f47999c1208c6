//! When requests arrive.

use flashlane_base::units::{format_duration_ns, parse_duration_ns, parse_share};
use rand::Rng;
use rand_distr::Exp1;

use super::{Random, unknown};

#[derive(Debug, Clone, Copy)]
pub enum Arrivals {
    Fixed,
    Poisson,
    /// A share of the gaps is exactly `gap_ns`. The others are exponential, and keep the mean.
    Bursty {
        share: f64,
        gap_ns: u64,
    },
}

impl Arrivals {
    pub fn parse(text: &str) -> Result<Self, String> {
        match text.to_lowercase().split(':').collect::<Vec<_>>()[..] {
            ["fixed"] => Ok(Self::Fixed),
            ["poisson"] => Ok(Self::Poisson),
            ["bursty"] => Ok(Self::Bursty { share: 0.9, gap_ns: 0 }),
            ["bursty", share, gap] => match parse_share(share)? {
                1.0 => Err("a burst must end; keep its share under 100%".into()),
                share => Ok(Self::Bursty { share, gap_ns: parse_duration_ns(gap)? }),
            },
            ["bursty", ..] => Err("write bursty:SHARE:GAP, such as bursty:75%:30us".into()),
            _ => Err(unknown("kind", text, &["fixed", "poisson", "bursty"])),
        }
    }

    pub fn check(self, mean_gap_ns: u64) -> Result<(), String> {
        match self {
            Self::Bursty { share, gap_ns } if share * gap_ns as f64 > mean_gap_ns as f64 => {
                Err(format!(
                    "with bursts {} apart the mean gap cannot be {}; raise gap or change arrivals",
                    format_duration_ns(gap_ns),
                    format_duration_ns(mean_gap_ns)
                ))
            }
            _ => Ok(()),
        }
    }

    pub fn draw_gap_ns(self, mean_gap_ns: u64, random: &mut Random) -> u64 {
        let mean_ns = match self {
            Self::Fixed => return mean_gap_ns,
            Self::Poisson => mean_gap_ns as f64,
            Self::Bursty { share, gap_ns } if random.random::<f64>() < share => return gap_ns,
            Self::Bursty { share, gap_ns } => {
                (mean_gap_ns as f64 - share * gap_ns as f64) / (1.0 - share)
            }
        };
        (random.sample::<f64, _>(Exp1) * mean_ns + 0.5) as u64
    }
}
