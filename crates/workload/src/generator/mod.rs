//! Generated workloads. The rest of the crate uses only [`parse`], [`Spec`] and [`Stream`].

use rand::{Rng, SeedableRng};
use rand_distr::Exp1;
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::units::{format_bytes, parse_bytes, parse_duration_ns, parse_share};
use crate::{Draw, Error, MAX_REQUEST_BYTES, Op, Request, nearest};

const KEYS: [&str; 5] = ["requests", "reads", "size", "gap", "span"];

/// Reads a generator's description. `None` means that the text is not one, so it names a file.
pub fn parse(text: &str) -> Option<Result<Spec, Error>> {
    let settings = text.strip_prefix("synthetic:")?;
    Some(Spec::parse(settings).map_err(|why| Error::Input(format!("synthetic workload: {why}"))))
}

#[derive(Debug, Clone)]
pub struct Spec {
    requests: u64,
    read_share: f64,
    size_bytes: u32,
    mean_gap_ns: u64,
    span_bytes: Option<u64>,
}

impl Spec {
    fn parse(settings: &str) -> Result<Self, String> {
        let mut spec = Spec {
            requests: 100_000,
            read_share: 0.5,
            size_bytes: 8192,
            mean_gap_ns: 1_000_000,
            span_bytes: None,
        };
        for setting in settings.split(',').filter(|setting| !setting.trim().is_empty()) {
            let (key, value) =
                setting.split_once('=').ok_or_else(|| format!("write '{setting}' as key=value"))?;
            spec.set(key.trim(), value.trim()).map_err(|why| format!("{key}: {why}"))?;
        }
        Ok(spec)
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        match key {
            "requests" => {
                let count = value.parse().ok().filter(|&count| count > 0);
                self.requests = count.ok_or("must be a whole number above 0")?;
            }
            "reads" => self.read_share = parse_share(value)?,
            "size" => {
                let size = u32::try_from(parse_bytes(value)?).ok();
                let size = size.filter(|size| (1..=MAX_REQUEST_BYTES).contains(size));
                self.size_bytes = size.ok_or("must be from 1B to 1GiB")?;
            }
            "gap" => self.mean_gap_ns = parse_duration_ns(value)?,
            "span" => self.span_bytes = Some(parse_bytes(value)?),
            _ => {
                return Err(match nearest(key, KEYS) {
                    Some(known) => format!("unknown key; did you mean '{known}'?"),
                    None => format!("unknown key; the keys are {}", KEYS.join(", ")),
                });
            }
        }
        Ok(())
    }

    pub fn request_count(&self) -> u64 {
        self.requests
    }

    /// What the user should know was assumed.
    pub fn notes(&self) -> Vec<String> {
        Vec::new()
    }

    /// A text that two descriptions share only if they generate the same requests.
    pub fn canonical_text(&self) -> String {
        format!("{self:?}")
    }

    pub fn check_fits(&self, capacity_bytes: u64) -> Result<(), Error> {
        let span_bytes = self.span_bytes.unwrap_or(capacity_bytes);
        if span_bytes >= self.size_bytes.into() {
            return Ok(());
        }
        Err(Error::Input(format!(
            "synthetic workload: a span of {} cannot hold a request; raise span or lower size",
            format_bytes(span_bytes)
        )))
    }

    pub fn stream(&self, draw: Draw) -> Stream {
        let seed = draw.seed ^ u64::from(draw.round).wrapping_mul(0xd1b5_4a32_d192_ed03);
        let span_bytes = self.span_bytes.unwrap_or(draw.capacity_bytes);
        Stream {
            spec: self.clone(),
            slots: (span_bytes / u64::from(self.size_bytes)).max(1),
            clock_ns: 0,
            random: Xoshiro256PlusPlus::seed_from_u64(seed),
        }
    }
}

/// An endless draw of requests, in order of arrival from time 0.
pub struct Stream {
    spec: Spec,
    slots: u64,
    clock_ns: u64,
    random: Xoshiro256PlusPlus,
}

impl Stream {
    /// Appends the next `count` requests.
    pub fn fill(&mut self, batch: &mut Vec<Request>, count: usize) {
        let Spec { read_share, size_bytes, mean_gap_ns, .. } = self.spec;
        batch.extend((0..count).map(|_| {
            let arrival_ns = self.clock_ns;
            let gap_ns = self.random.sample::<f64, _>(Exp1) * mean_gap_ns as f64;
            self.clock_ns = arrival_ns.saturating_add((gap_ns + 0.5) as u64);
            let offset_bytes = self.random.random_range(0..self.slots) * u64::from(size_bytes);
            let op = if self.random.random::<f64>() < read_share { Op::Read } else { Op::Write };
            Request { arrival_ns, offset_bytes, size_bytes, op }
        }));
    }
}
