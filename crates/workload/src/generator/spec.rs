//! The keys of a generated workload.

use flashlane_base::Diagnostic;
use flashlane_base::units::format_bytes;

use super::arrivals::Arrivals;
use super::coverage::Footprint;
use super::pattern::Pattern;
use super::size::Sizes;
use super::values::{
    bad_value, bytes_up_to, conflict, duration_ns, refusal, share_of, unknown, whole_number,
};
use crate::class::PAGE_BYTES;
use crate::{Error, MAX_REQUEST_BYTES};

const KEYS: [&str; 16] = [
    "requests",
    "reads",
    "size",
    "trims",
    "flush_every",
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
    "rounds",
];
const MAX_STREAMS: u64 = 1024;
/// These limits leave room to add to an address or a time without overflow.
const MAX_SPAN_BYTES: u64 = 1 << 60;
const MAX_DURATION_NS: u64 = 100 * 365 * 24 * 3_600_000_000_000;

/// Its `Debug` text is hashed into fingerprints.
#[derive(Debug, Clone)]
pub struct Spec {
    pub(super) requests: u64,
    pub(super) read_share: f64,
    /// The settings for reads, then those for writes.
    pub(super) habits: [Habits; 2],
    align_bytes: Option<u64>,
    span_bytes: Option<u64>,
    pub(super) footprint: Option<Footprint>,
    pub(super) mean_gap_ns: u64,
    pub(super) arrivals: Arrivals,
    pub(super) seed: Option<u64>,
    pub(super) substitute: Option<&'static str>,
    /// Trims have the habits of writes.
    pub(super) trim_share: f64,
    /// In writes.
    pub(super) flush_every: Option<u64>,
    pub(crate) has_identical_rounds: bool,
}

/// The settings that may differ between reads and writes.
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
            substitute: None,
            trim_share: 0.0,
            flush_every: None,
            has_identical_rounds: false,
        }
    }
}

impl Spec {
    /// This workload with `settings`, such as `reads=30%,size=8KiB`, laid over it.
    pub(super) fn with(mut self, settings: &str) -> Result<Self, Diagnostic> {
        let mut given = Vec::new();
        for setting in settings.split(',').map(str::trim).filter(|setting| !setting.is_empty()) {
            let (key, value) = setting.split_once('=').ok_or_else(|| {
                bad_value(format!(
                    "write '{setting}' as key=value, with commas only between settings"
                ))
            })?;
            let key = key.trim().to_lowercase();
            if !KEYS.contains(&key.as_str()) {
                return Err(unknown("key", &key, &KEYS));
            }
            if given.contains(&key) {
                return Err(conflict(format!("{key} is given twice"), "remove one"));
            }
            self.set(&key, value.trim()).map_err(|why| why.about(&key))?;
            given.push(key);
        }
        if !given.iter().any(|key| key == "reads") {
            self.read_share *= 1.0 - self.trim_share;
        }
        // A substitute keeps its own pace, so that fewer requests are the start of the same workload.
        if let Some(footprint) = &mut self.footprint
            && given.iter().any(|key| key == "footprint")
        {
            footprint.requests = self.requests;
        }
        self.check()?;
        Ok(self)
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), Diagnostic> {
        match key {
            "requests" => self.requests = whole_number(value, 1, u64::MAX)?,
            "reads" => self.read_share = share_of(value)?,
            "trims" => self.trim_share = share_of(value)?,
            "flush_every" => {
                self.flush_every = Some(whole_number(value, 0, u64::MAX)?).filter(|&it| it > 0)
            }
            "align" => self.align_bytes = Some(bytes_up_to(value, MAX_REQUEST_BYTES.into())?),
            "span" => self.span_bytes = Some(bytes_up_to(value, MAX_SPAN_BYTES)?),
            "footprint" => {
                let bytes = bytes_up_to(value, MAX_SPAN_BYTES)?;
                self.footprint = Some(Footprint { bytes, requests: self.requests });
            }
            "gap" => self.mean_gap_ns = duration_ns(value)?,
            "arrivals" => self.arrivals = Arrivals::parse(value)?,
            "rounds" => {
                self.has_identical_rounds = match value.to_lowercase().as_str() {
                    "identical" => true,
                    "fresh" => false,
                    _ => return Err(unknown("value", value, &["fresh", "identical"])),
                }
            }
            "seed" => self.seed = Some(whole_number(value, 0, u64::MAX)?),
            _ => {
                let (of_reads, of_writes) = value.split_once('/').unwrap_or((value, value));
                self.habits[0].set(key, of_reads.trim())?;
                self.habits[1].set(key, of_writes.trim())?;
            }
        }
        Ok(())
    }

    fn check(&self) -> Result<(), Diagnostic> {
        if self.requests.saturating_mul(self.mean_gap_ns) > MAX_DURATION_NS {
            return Err(conflict("it would last over 100 years", "lower requests or gap"));
        }
        if self.read_share + self.trim_share > 1.0 + f64::EPSILON {
            return Err(conflict("reads and trims add up to over 100%", "lower one"));
        }
        self.arrivals.check(self.mean_gap_ns)?;
        for habits in &self.habits {
            habits.sizes.check(self.align_bytes())?;
            if habits.sequential_share + habits.repeat_share > 1.0 + f64::EPSILON {
                return Err(conflict("sequential and repeats add up to over 100%", "lower one"));
            }
        }
        self.check_span(MAX_SPAN_BYTES)?;
        self.footprint.map_or(Ok(()), |footprint| self.check_footprint(footprint))
    }

    fn check_footprint(&self, Footprint { bytes, requests }: Footprint) -> Result<(), Diagnostic> {
        // On average a request reaches this far beyond its size into the pages at its two ends.
        let overhang_bytes = PAGE_BYTES - self.align_bytes().min(PAGE_BYTES);
        if bytes as f64 <= (self.mean_bytes() + overhang_bytes as f64) * requests as f64 {
            return Ok(());
        }
        let problem = format!(
            "{requests} requests of this size cannot touch a footprint of {}",
            format_bytes(bytes)
        );
        Err(conflict(problem, "set a smaller footprint or a larger size"))
    }

    fn check_span(&self, capacity_bytes: u64) -> Result<(), Diagnostic> {
        let span_bytes = self.span_bytes(capacity_bytes);
        let needed = self.least_span_bytes();
        if span_bytes >= needed {
            return Ok(());
        }
        let [span, request] = [span_bytes, needed].map(format_bytes);
        let problem = format!("a span of {span} cannot hold a request of {request}");
        Err(conflict(problem, "raise span or footprint, or lower size"))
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

    pub fn writes(&self) -> bool {
        self.read_share + self.trim_share < 1.0
    }

    pub fn is_plain(&self) -> bool {
        self.trim_share == 0.0 && self.flush_every.is_none()
    }

    /// Notes on what the generator assumed.
    pub fn notes(&self) -> Vec<Diagnostic> {
        let note = |name| {
            let text = format!(
                "like:{name} is synthetic: drawn from published statistics, not the real trace"
            );
            Diagnostic::new("stand-in", text)
        };
        self.substitute.into_iter().map(note).collect()
    }

    /// A text that two descriptions share only if they generate the same requests.
    pub fn canonical_text(&self) -> String {
        format!("{self:?}")
    }

    pub fn check_fits(&self, capacity_bytes: u64) -> Result<(), Error> {
        self.check_span(capacity_bytes).map_err(refusal)
    }
}

impl Habits {
    fn set(&mut self, key: &str, value: &str) -> Result<(), Diagnostic> {
        match key {
            "size" => self.sizes = Sizes::parse(value)?,
            "addresses" => self.pattern = Pattern::parse(value)?,
            "sequential" => self.sequential_share = share_of(value)?,
            "streams" => self.streams = whole_number(value, 1, MAX_STREAMS)? as usize,
            "repeats" => self.repeat_share = share_of(value)?,
            _ => unreachable!("{key} is listed as a key but never read"),
        }
        Ok(())
    }
}
