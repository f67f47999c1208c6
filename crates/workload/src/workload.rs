use std::sync::Arc;

use flashlane_base::units::{rough_bytes, rough_duration};
use flashlane_base::{Diagnostic, Setting};
use xxhash_rust::xxh3::Xxh3;

use crate::experiment::{Flow, Kind, Member, fio};
use crate::monitor::{Progress, supervise};
use crate::reader::{self, Frame};
use crate::replay::{Feed, Replay};
use crate::request::MAX_ARRIVAL_NS;
use crate::trace::Trace;
use crate::{Draw, Error, Options, Pacing, Request, generator};

/// A trace, a generator or a file of tenants, ready to replay.
#[derive(Debug)]
pub struct Workload {
    pub(crate) content: Content,
    pub(crate) options: Options,
    pub(crate) notes: Vec<Diagnostic>,
    pub(crate) warnings: Vec<Diagnostic>,
}

#[derive(Debug)]
pub(crate) enum Content {
    Trace(Box<Trace>),
    Generated(Box<generator::Spec>),
    Fio(fio::JobFile),
    /// Only ever a member.
    Flow(Flow),
    Members(Kind, Vec<(Member, Arc<Workload>)>),
}

impl Workload {
    /// A trace of these requests, which need not be in order.
    pub fn from_requests(requests: Vec<Request>, options: &Options) -> Result<Self, Error> {
        Self::traced(reader::read_requests(requests, options)?, options)
    }

    /// A trace from a table that the caller decodes from `format`. `name` is what messages call it.
    pub fn from_frame(
        name: &str,
        format: &'static str,
        frame: Frame,
        options: &Options,
        progress: Progress,
    ) -> Result<Self, Error> {
        let trace = supervise(progress, |monitor| {
            reader::read_frame(name, format, frame, options, monitor)
        })?;
        Self::traced(trace, options)
    }

    pub(crate) fn generated(spec: generator::Spec, options: &Options) -> Self {
        let warnings =
            options.unused_warning(Options::OF_READING, "a generator").into_iter().collect();
        let notes = spec.notes();
        Self {
            content: Content::Generated(Box::new(spec)),
            options: options.clone(),
            notes,
            warnings,
        }
    }

    pub(crate) fn traced(mut trace: Trace, options: &Options) -> Result<Self, Error> {
        if options.speed.is_some_and(|speed| trace.span_ns as f64 / speed > MAX_ARRIVAL_NS as f64) {
            let limit = rough_duration(MAX_ARRIVAL_NS as f64);
            let problem = format!("the speed stretches it past the limit of {limit}");
            let error = Diagnostic::new("workload-too-long", problem)
                .suggest("raise {}", [Setting::named("speed")]);
            return Err(trace.origin.error(error));
        }
        let notes = std::mem::take(&mut trace.interpretation.notes);
        let warnings = std::mem::take(&mut trace.interpretation.warnings);
        Ok(Self {
            content: Content::Trace(Box::new(trace)),
            options: options.clone(),
            notes,
            warnings,
        })
    }

    /// The number of requests, without those of jobs whose count only a run can tell.
    pub fn request_count(&self) -> u64 {
        match &self.content {
            Content::Trace(trace) => trace.count,
            Content::Generated(spec) => {
                spec.request_count().min(self.options.limit.unwrap_or(u64::MAX))
            }
            Content::Members(_, members) => members.iter().fold(0, |sum, (member, it)| {
                member.request_count(it.request_count()).saturating_add(sum)
            }),
            Content::Fio(_) => 0,
            Content::Flow(flow) => {
                flow.request_count().map_or(0, |it| it.min(self.options.limit.unwrap_or(it)))
            }
        }
    }

    /// The format that was read, as `--format` names it, or `synthetic`.
    pub fn format(&self) -> &'static str {
        match &self.content {
            Content::Trace(trace) => trace.interpretation.format,
            Content::Generated(_) => "synthetic",
            Content::Fio(_) => Kind::FioJob.name(),
            Content::Flow(_) => Kind::MqsimWorkload.name(),
            Content::Members(kind, _) => kind.name(),
        }
    }

    /// How many disks the requests were on, before they were put in one address space.
    pub fn disk_count(&self) -> usize {
        self.trace().map_or(1, |trace| trace.disk_count)
    }

    /// Notes on what the reader assumed.
    pub fn notes(&self) -> &[Diagnostic] {
        &self.notes
    }

    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// Whether its requests depend on the seed.
    pub fn is_generated(&self) -> bool {
        match &self.content {
            Content::Members(_, members) => members.iter().any(|(_, it)| it.is_generated()),
            _ => self.trace().is_none(),
        }
    }

    /// Whether each round of a replay has the same requests.
    pub fn has_identical_rounds(&self) -> bool {
        match &self.content {
            Content::Generated(spec) => spec.has_identical_rounds,
            _ => !self.is_generated() && !self.is_tiled(),
        }
    }

    /// Whether it has no tenants, and on a drive without zones only reads, and writes without FUA.
    pub fn is_plain(&self) -> bool {
        match &self.content {
            Content::Trace(trace) => trace.is_plain && !self.has_tenants(),
            Content::Generated(spec) => spec.is_plain(),
            _ => false,
        }
    }

    /// Whether the unit of some trace's times is only a guess.
    pub fn has_guessed_time_unit(&self) -> bool {
        match &self.content {
            Content::Members(_, members) => members.iter().any(|it| it.1.has_guessed_time_unit()),
            _ => self.trace().is_some_and(|trace| trace.interpretation.guessed_time_unit),
        }
    }

    /// False for a trace that gives none, which can only run saturated.
    pub fn has_times(&self) -> bool {
        self.trace().is_none_or(|trace| trace.has_times)
    }

    /// Fails if requests would arrive at times that are corrupt.
    pub fn check_times(&self) -> Result<(), Error> {
        match &self.content {
            Content::Trace(trace) => trace.corrupt_time.clone().map_or(Ok(()), |it| Err(it.into())),
            Content::Fio(file) => file
                .logs()
                .find_map(|log| log.corrupt_time.clone())
                .map_or(Ok(()), |it| Err(it.into())),
            Content::Members(_, members) => members
                .iter()
                .filter(|(member, _)| member.pacing.is_none_or(|it| it == Pacing::Timed))
                .try_for_each(|(_, workload)| workload.check_times()),
            _ => Ok(()),
        }
    }

    /// How far a generator's addresses reach on a drive of this size.
    pub fn generated_span_bytes(&self, capacity_bytes: u64) -> Option<u64> {
        match &self.content {
            Content::Generated(spec) => Some(spec.span_bytes(capacity_bytes).min(capacity_bytes)),
            _ => None,
        }
    }

    pub(crate) fn trace(&self) -> Option<&Trace> {
        match &self.content {
            Content::Trace(trace) => Some(trace),
            _ => None,
        }
    }

    /// Fails if the workload must not, or cannot, run on a drive of this size. Tenants are checked
    /// when they are asked for.
    pub fn check_fits(&self, capacity_bytes: u64) -> Result<(), Error> {
        match &self.content {
            Content::Trace(trace) if self.options.refuses_out_of_range() => {
                trace.check_range(capacity_bytes)
            }
            Content::Fio(file) if self.options.refuses_out_of_range() => {
                file.logs().try_for_each(|log| log.check_range(capacity_bytes))
            }
            Content::Generated(spec)
                if self.options.refuses_out_of_range()
                    && spec.span_bytes(capacity_bytes) > capacity_bytes =>
            {
                let problem = format!(
                    "the generator spans {}, past the drive's {}",
                    rough_bytes(spec.span_bytes(capacity_bytes) as f64),
                    rough_bytes(capacity_bytes as f64)
                );
                Err(Diagnostic::new("out-of-range", problem)
                    .suggest("lower its span or use {}", [Setting::to("out_of_range", "wrap")])
                    .into())
            }
            Content::Generated(spec) => spec.check_fits(capacity_bytes),
            _ => Ok(()),
        }
    }

    /// A hash of what will be replayed: the same for a file however it is saved.
    pub fn fingerprint(&self) -> String {
        let mut hash = Xxh3::new();
        let Options { speed, wrap, .. } = self.options;
        let (count, has_times) = (self.request_count(), self.has_times());
        hash.update(format!("{count} {speed:?} {wrap:?} {has_times}").as_bytes());
        match &self.content {
            Content::Generated(spec) => hash.update(spec.canonical_text().as_bytes()),
            Content::Fio(file) => {
                hash.update(
                    format!("{} {:?}", file.canonical_text(), self.options.limit).as_bytes(),
                );
                file.logs().for_each(|log| hash_requests(Feed::trace(log, None), &mut hash));
            }
            Content::Flow(flow) => {
                hash.update(format!("{flow:?} {:?}", self.options.limit).as_bytes())
            }
            Content::Members(_, members) => members.iter().for_each(|(member, workload)| {
                hash.update((member.canonical_text() + &workload.fingerprint()).as_bytes());
            }),
            Content::Trace(trace) => {
                hash_requests(Feed::trace(trace, None), &mut hash);
                trace.tile_bytes.inspect(|bytes| hash.update(&bytes.to_le_bytes()));
                for tenant in &trace.tenants.list {
                    hash.update(tenant.name.as_bytes());
                    hash_requests(Feed::trace(trace, Some(tenant)), &mut hash);
                }
            }
        }
        format!("{:032x}", hash.digest128())
    }

    /// Starts a pass over the requests. For a file of tenants, the first batch is an error.
    pub fn replay(&self, draw: Draw) -> Replay<'_> {
        let feed = match &self.content {
            Content::Trace(trace) => Feed::laid_out(trace, None, draw),
            Content::Generated(spec) => Feed::Generated {
                stream: Box::new(generator::Stream::new(spec, draw)),
                left: self.request_count(),
            },
            _ => Feed::Tenants,
        };
        Replay::new(feed, self.options.speed)
    }
}

fn hash_requests(feed: Feed, hash: &mut Xxh3) {
    let (mut replay, mut bytes) = (Replay::new(feed, None), Vec::new());
    // A failing temporary file is left for the run to report.
    while let Ok(Some(batch)) = replay.next_batch() {
        bytes.clear();
        for request in batch {
            bytes.extend(request.arrival_ns.to_le_bytes());
            bytes.extend(request.offset_bytes.to_le_bytes());
            bytes.extend(request.size_bytes.to_le_bytes());
            bytes.extend([request.op as u8 | u8::from(request.fua) << 7, request.hint]);
        }
        hash.update(&bytes);
    }
}
