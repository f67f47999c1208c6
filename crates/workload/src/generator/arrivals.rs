//! When requests arrive.

use flashlane_base::Diagnostic;
use flashlane_base::units::format_duration_ns;

use rand::Rng;
use rand_distr::Exp1;

use super::random::Random;
use super::values::{bad_value, conflict, duration_ns, share_of, unknown};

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
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        match text.to_lowercase().split(':').collect::<Vec<_>>()[..] {
            ["fixed"] => Ok(Self::Fixed),
            ["poisson"] => Ok(Self::Poisson),
            ["bursty"] => Ok(Self::Bursty { share: 0.9, gap_ns: 0 }),
            ["bursty", share, gap] => match share_of(share)? {
                1.0 => Err(bad_value("a burst must end").remedy("keep its share under 100%")),
                share => Ok(Self::Bursty { share, gap_ns: duration_ns(gap)? }),
            },
            ["bursty", ..] => Err(bad_value("write bursty:SHARE:GAP, such as bursty:75%:30us")),
            _ => Err(unknown("kind", text, &["fixed", "poisson", "bursty"])),
        }
    }

    pub fn check(self, mean_gap_ns: u64) -> Result<(), Diagnostic> {
        match self {
            Self::Bursty { share, gap_ns } if share * gap_ns as f64 > mean_gap_ns as f64 => {
                let [gap, mean] = [gap_ns, mean_gap_ns].map(format_duration_ns);
                let problem = format!("with bursts {gap} apart the mean gap cannot be {mean}");
                Err(conflict(problem, "raise gap or change arrivals"))
            }
            _ => Ok(()),
        }
    }

    #[inline(always)]
    pub fn draw_gap_ns(self, mean_gap_ns: u64, random: &mut Random) -> u64 {
        let mean_ns = match self {
            Self::Fixed => return mean_gap_ns,
            Self::Poisson => mean_gap_ns as f64,
            Self::Bursty { share, gap_ns } if random.random::<f64>() < share => return gap_ns,
            Self::Bursty { share, gap_ns } => {
                (mean_gap_ns as f64 - share * gap_ns as f64) / (1.0 - share)
            }
        };
        // The processor converts to a signed number in one step.
        (random.sample::<f64, _>(Exp1) * mean_ns + 0.5) as i64 as u64
    }
}
