//! The table `media`: the law of bit errors, and what the drive does about them.
//!
//! The defaults fit the charge-trap TLC chip of Li, Ye, Kuo and Xue (HotStorage 2021). Their
//! floating-gate chip is fitted, to within 8%, by `fresh_rber = 2.9e-6`, `retention_rber = 2.4e-5`,
//! `retention_exponent = 0.53`, `wear_factor = 10` and `wear_exponent = 0.55`.

use flashlane_base::keys::{Key, age, count, key, number, share};
use flashlane_base::units::YEAR_NS;

/// The limit that `media.ecc_limit = "auto"` gives an aged drive.
const USUAL_ECC_LIMIT: f64 = 0.002;

/// The raw bit error rate (RBER) of a block:
/// (fresh + retention x years ^ retention_exponent + disturb x reads)
/// x (1 + wear x kilocycles ^ wear_exponent).
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct ErrorLaw {
    pub fresh: f64,
    pub retention: f64,
    pub retention_exponent: f64,
    pub disturb: f64,
    pub wear: f64,
    pub wear_exponent: f64,
}

impl ErrorLaw {
    /// The RBER of a block that has never been erased or read, with data of this age.
    pub fn after_retention(&self, age_ns: f64) -> f64 {
        self.fresh + self.retention * (age_ns / YEAR_NS as f64).powf(self.retention_exponent)
    }

    /// By how much so many erases multiply the RBER.
    pub fn wear_factor(&self, cycles: u64) -> f64 {
        1.0 + self.wear * (cycles as f64 / 1000.0).powf(self.wear_exponent)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct MediaSettings {
    /// The erases of every block, and the age of all data, in the initial state.
    pub cycles: u32,
    pub data_age_ns: u64,
    /// `None` is `auto`, and `Some(None)` is `off`.
    pub ecc_limit: Option<Option<f64>>,
    pub max_retries: u32,
    pub retry_gain: f64,
    pub disturb_limit: Option<u32>,
    pub refresh_after_ns: Option<u64>,
    pub law: ErrorLaw,
    pub page_spread: f64,
}

impl MediaSettings {
    /// The highest RBER that decodes, or `None` if bit errors are not modelled.
    pub fn ecc_limit_in_force(&self) -> Option<f64> {
        let is_aged = self.cycles > 0 || self.data_age_ns > 0;
        self.ecc_limit.unwrap_or(is_aged.then_some(USUAL_ECC_LIMIT))
    }

    /// Whether blocks are moved for their reads or for the age of their data.
    pub fn reclaims(&self) -> bool {
        self.disturb_limit.is_some() || self.refresh_after_ns.is_some()
    }

    pub fn keys() -> Vec<Key<Self>> {
        let (rate, exponent) = (|| number(0.0..=1.0), || number(0.01..=4.0));
        let mut keys = vec![
            key("media.cycles", count(0..=1_000_000_000), |it: &mut Self| &mut it.cycles)
                .default("0")
                .help("The erases that every block has had before the run."),
            key("media.data_age", age(0), |it: &mut Self| &mut it.data_age_ns)
                .default("0s")
                .help("The age of the initial state's data."),
            key("media.ecc_limit", rate().or("off").or("auto"), |it: &mut Self| &mut it.ecc_limit)
                .default("auto")
                .help(
                    "The highest raw bit error rate (RBER) that decodes. `auto` is 0.002 if \
                     `media.cycles` or `media.data_age` is set, and else `off`: no bit errors.",
                ),
            key("media.disturb_limit", count(1..=1_000_000_000).or("off"), |it: &mut Self| {
                &mut it.disturb_limit
            })
            .default("off")
            .help("Read reclaim: a block is moved once it has had more page reads than this."),
            key("media.refresh_after", age(1_000_000).or("off"), |it: &mut Self| {
                &mut it.refresh_after_ns
            })
            .default("off")
            .help("Refresh: a block is moved once its data is this old."),
        ];
        let of_errors = [
            key("media.max_retries", count(0..=100), |it: &mut Self| &mut it.max_retries)
                .default("15")
                .help("The retries after which a read fails."),
            key("media.retry_gain", share(1.0), |it: &mut Self| &mut it.retry_gain)
                .default("0.2")
                .help("The share of a page's bit errors that each retry removes."),
            key("media.page_spread", number(0.0..=2.0), |it: &mut Self| &mut it.page_spread)
                .default("0.25")
                .help("How pages differ from their block: the standard deviation of ln(RBER)."),
            // The defaults are fitted to the charge-trap TLC of Li et al. (HotStorage 2021).
            key("media.fresh_rber", rate(), |it: &mut Self| &mut it.law.fresh)
                .default("0.000025")
                .help("The RBER of new data in a new block."),
            key("media.retention_rber", rate(), |it: &mut Self| &mut it.law.retention)
                .default("0.00061")
                .help("What a year adds to the RBER of a new block."),
            key("media.retention_exponent", exponent(), |it: &mut Self| {
                &mut it.law.retention_exponent
            })
            .default("0.35")
            .help("Retention errors grow with the age of the data to this power."),
            key("media.disturb_rber", rate(), |it: &mut Self| &mut it.law.disturb)
                .default("1e-9")
                .help("What each page read adds to the RBER of a new block."),
            key("media.wear_factor", number(0.0..=1000.0), |it: &mut Self| &mut it.law.wear)
                .default("1.12")
                .help("The first 1,000 erases multiply the RBER by one plus this."),
            key("media.wear_exponent", exponent(), |it: &mut Self| &mut it.law.wear_exponent)
                .default("0.8")
                .help("Errors from wear grow with the erases to this power."),
        ];
        let has_errors = |it: &Self| it.ecc_limit_in_force().is_some();
        let otherwise = "bit errors are off until media.cycles, data_age or ecc_limit is set";
        keys.extend(of_errors.map(|key| key.only_if(has_errors, otherwise)));
        keys
    }
}
