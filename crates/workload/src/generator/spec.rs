//! The keys of a generated workload.

use flashlane_base::units::{format_bytes, parse_bytes, parse_duration_ns, parse_share};

use super::arrivals::Arrivals;
use super::coverage::Footprint;
use super::pattern::Pattern;
use super::size::Sizes;
use super::{Stream, refusal, unknown};
use crate::stats::PAGE_BYTES;
use crate::{Draw, Error, MAX_REQUEST_BYTES};

const KEYS: [&str; 13] = [
    "requests",
    "reads",
    "size",
    "align",
    "span",
    "footprint",
    "addresses",
    "sequential",
    "streams",
    "repeats",
    "gap",
    "arrivals",
    "seed",
];
const MAX_STREAMS: u64 = 1024;
/// These leave room to add to an address or a time without overflow.
const MAX_SPAN_BYTES: u64 = 1 << 60;
const MAX_DURATION_NS: u64 = 100 * 365 * 24 * 3_600_000_000_000;

#[derive(Debug, Clone)]
pub struct Spec {
    pub(super) requests: u64,
    pub(super) read_share: f64,
    /// Of reads, then of writes.
    pub(super) habits: [Habits; 2],
    align_bytes: Option<u64>,
    span_bytes: Option<u64>,
    pub(super) footprint: Option<Footprint>,
    pub(super) mean_gap_ns: u64,
    pub(super) arrivals: Arrivals,
    pub(super) seed: Option<u64>,
    pub(super) stand_in: Option<&'static str>,
}

/// What reads and writes may each have their own of.
#[derive(Debug, Clone)]
pub struct Habits {
    pub sizes: Sizes,
    pub pattern: Pattern,
    pub sequential_share: f64,
    pub streams: usize,
    pub repeat_share: f64,
}

impl Default for Spec {
    fn default() -> Self {
        let habits = Habits {
            sizes: Sizes::Fixed(8192),
            pattern: Pattern::Uniform,
            sequential_share: 0.0,
            streams: 1,
            repeat_share: 0.0,
        };
        Self {
            requests: 100_000,
            read_share: 0.5,
            habits: [habits.clone(), habits],
            align_bytes: None,
            span_bytes: None,
            footprint: None,
            mean_gap_ns: 1_000_000,
            arrivals: Arrivals::Poisson,
            seed: None,
            stand_in: None,
        }
    }
}

impl Spec {
    /// This workload with `settings`, such as `reads=30%,size=8KiB`, laid over it.
    pub(super) fn with(mut self, settings: &str) -> Result<Self, String> {
        let mut given = Vec::new();
        for setting in settings.split(',').map(str::trim).filter(|setting| !setting.is_empty()) {
            let (key, value) = setting.split_once('=').ok_or_else(|| {
                format!("write '{setting}' as key=value, with commas only between settings")
            })?;
            let key = key.trim().to_lowercase();
            if !KEYS.contains(&key.as_str()) {
                return Err(unknown("key", &key, &KEYS));
            }
            if given.contains(&key) {
                return Err(format!("{key} is given twice; remove one"));
            }
            self.set(&key, value.trim()).map_err(|why| format!("{key}: {why}"))?;
            given.push(key);
        }
        // A stand-in keeps its own pace, so that fewer requests are the start of the same workload.
        if let Some(footprint) = &mut self.footprint
            && given.iter().any(|key| key == "footprint")
        {
            footprint.requests = self.requests;
        }
        self.check()?;
        Ok(self)
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        match key {
            "requests" => self.requests = whole_number(value, 1, u64::MAX)?,
            "reads" => self.read_share = parse_share(value)?,
            "align" => self.align_bytes = Some(bytes_up_to(value, MAX_REQUEST_BYTES.into())?),
            "span" => self.span_bytes = Some(bytes_up_to(value, MAX_SPAN_BYTES)?),
            "footprint" => {
                let bytes = bytes_up_to(value, MAX_SPAN_BYTES)?;
                self.footprint = Some(Footprint { bytes, requests: self.requests });
            }
            "gap" => self.mean_gap_ns = parse_duration_ns(value)?,
            "arrivals" => self.arrivals = Arrivals::parse(value)?,
            "seed" => self.seed = Some(whole_number(value, 0, u64::MAX)?),
            _ => {
                let (of_reads, of_writes) = value.split_once('/').unwrap_or((value, value));
                self.habits[0].set(key, of_reads.trim())?;
                self.habits[1].set(key, of_writes.trim())?;
            }
        }
        Ok(())
    }

    fn check(&self) -> Result<(), String> {
        if self.requests.saturating_mul(self.mean_gap_ns) > MAX_DURATION_NS {
            return Err("it would last over 100 years; lower requests or gap".into());
        }
        self.arrivals.check(self.mean_gap_ns)?;
        for habits in &self.habits {
            habits.sizes.check(self.align_bytes())?;
            if habits.sequential_share + habits.repeat_share > 1.0 + f64::EPSILON {
                return Err("sequential and repeats add up to over 100%; lower one".into());
            }
        }
        self.check_span(MAX_SPAN_BYTES)?;
        self.footprint.map_or(Ok(()), |footprint| self.check_footprint(footprint))
    }

    fn check_footprint(&self, Footprint { bytes, requests }: Footprint) -> Result<(), String> {
        // On average a request reaches this far beyond its size into the pages at its two ends.
        let overhang_bytes = PAGE_BYTES - self.align_bytes().min(PAGE_BYTES);
        if bytes as f64 <= (self.mean_bytes() + overhang_bytes as f64) * requests as f64 {
            return Ok(());
        }
        Err(format!(
            "{requests} requests of this size cannot touch a footprint of {}; \
             set a smaller footprint or a larger size",
            format_bytes(bytes)
        ))
    }

    fn check_span(&self, capacity_bytes: u64) -> Result<(), String> {
        let span_bytes = self.span_bytes(capacity_bytes);
        let needed = self.least_span_bytes();
        if span_bytes >= needed {
            return Ok(());
        }
        Err(format!(
            "a span of {} cannot hold a request of {}; raise span or footprint, or lower size",
            format_bytes(span_bytes),
            format_bytes(needed)
        ))
    }

    pub(super) fn least_span_bytes(&self) -> u64 {
        let sizes = self.habits.iter().map(|habits| habits.sizes.least_span_bytes());
        sizes.fold(self.align_bytes(), u64::max)
    }

    pub(super) fn mean_bytes(&self) -> f64 {
        let [reads, writes] = &self.habits;
        self.read_share * reads.sizes.mean_bytes()
            + (1.0 - self.read_share) * writes.sizes.mean_bytes()
    }

    pub(super) fn align_bytes(&self) -> u64 {
        let [reads, writes] = &self.habits;
        self.align_bytes.unwrap_or_else(|| reads.sizes.shared_unit_bytes(&writes.sizes))
    }

    /// Where addresses end.
    pub fn span_bytes(&self, capacity_bytes: u64) -> u64 {
        let limits = self.span_bytes.into_iter().chain(self.footprint.map(|it| it.bytes));
        limits.min().unwrap_or(capacity_bytes.min(MAX_SPAN_BYTES))
    }

    pub fn request_count(&self) -> u64 {
        self.requests
    }

    /// What the user should know was assumed.
    pub fn notes(&self) -> Vec<String> {
        let note = |name| {
            format!("like:{name} is synthetic: drawn from published statistics, not the real trace")
        };
        self.stand_in.into_iter().map(note).collect()
    }

    /// A text that two descriptions share only if they generate the same requests.
    pub fn canonical_text(&self) -> String {
        format!("{self:?}")
    }

    pub fn check_fits(&self, capacity_bytes: u64) -> Result<(), Error> {
        self.check_span(capacity_bytes).map_err(refusal)
    }

    pub fn stream(&self, draw: Draw) -> Stream {
        Stream::new(self, draw)
    }
}

impl Habits {
    fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        match key {
            "size" => self.sizes = Sizes::parse(value)?,
            "addresses" => self.pattern = Pattern::parse(value)?,
            "sequential" => self.sequential_share = parse_share(value)?,
            "streams" => self.streams = whole_number(value, 1, MAX_STREAMS)? as usize,
            "repeats" => self.repeat_share = parse_share(value)?,
            _ => unreachable!("{key} is listed as a key but never read"),
        }
        Ok(())
    }
}

/// Reads `1000000`, `1_000_000` or `1e6`.
fn whole_number(text: &str, least: u64, most: u64) -> Result<u64, String> {
    // A size without a unit is an exact whole number.
    let number = parse_bytes(text).ok().filter(|_| text.ends_with(|c: char| c.is_ascii_digit()));
    number.filter(|number| (least..=most).contains(number)).ok_or_else(|| {
        let end = if most == u64::MAX { "up".into() } else { format!("to {most}") };
        format!("'{text}' is not a whole number from {least} {end}")
    })
}

pub(super) fn bytes_up_to(text: &str, most_bytes: u64) -> Result<u64, String> {
    Some(parse_bytes(text)?)
        .filter(|bytes| (1..=most_bytes).contains(bytes))
        .ok_or_else(|| format!("'{text}' must be from 1B to {}", format_bytes(most_bytes)))
}
