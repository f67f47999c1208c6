use std::ffi::OsStr;

use xxhash_rust::xxh3::xxh3_128;

use crate::request::BATCH_REQUESTS;
use crate::{Draw, Error, Options, Request, generator};

/// A trace or a generator, ready to replay.
#[derive(Debug)]
pub struct Workload {
    content: Content,
    options: Options,
    notes: Vec<String>,
    warnings: Vec<String>,
}

#[derive(Debug)]
enum Content {
    Trace(Vec<Request>),
    Generated(generator::Spec),
}

impl Workload {
    /// Opens a trace file, `-` for standard input, or a generator.
    ///
    /// `progress` gets the bytes read and their total, if known, and returns false to stop.
    pub fn open(
        name: &OsStr,
        options: &Options,
        _progress: &mut dyn FnMut(u64, Option<u64>) -> bool,
    ) -> Result<Self, Error> {
        let spec = name.to_str().and_then(generator::parse);
        let spec =
            spec.ok_or_else(|| Error::Input(format!("{}: unknown format", name.display())))??;
        let notes = spec.notes();
        let content = Content::Generated(spec);
        Ok(Self { content, options: options.clone(), notes, warnings: Vec::new() })
    }

    /// A trace of these requests, which need not be in order.
    pub fn from_requests(mut requests: Vec<Request>, options: &Options) -> Result<Self, Error> {
        requests.sort_by_key(|request| request.arrival_ns);
        let first = requests.first().ok_or_else(|| Error::Input("no requests".into()))?.arrival_ns;
        requests.iter_mut().for_each(|request| request.arrival_ns -= first);
        let content = Content::Trace(requests);
        Ok(Self { content, options: options.clone(), notes: Vec::new(), warnings: Vec::new() })
    }

    pub fn request_count(&self) -> u64 {
        let count = match &self.content {
            Content::Trace(requests) => requests.len() as u64,
            Content::Generated(spec) => spec.request_count(),
        };
        count.min(self.options.limit.unwrap_or(u64::MAX))
    }

    /// What was assumed in reading it.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    pub fn is_generated(&self) -> bool {
        matches!(self.content, Content::Generated(_))
    }

    /// Fails if the workload must not, or cannot, run on a drive of this size.
    pub fn check_fits(&self, capacity_bytes: u64) -> Result<(), Error> {
        match &self.content {
            Content::Trace(_) => Ok(()),
            Content::Generated(spec) => spec.check_fits(capacity_bytes),
        }
    }

    /// A stable hash of what will be replayed.
    pub fn fingerprint(&self) -> String {
        let content = match &self.content {
            Content::Trace(requests) => format!("{requests:?}"),
            Content::Generated(spec) => spec.canonical_text(),
        };
        format!("{:032x}", xxh3_128(format!("{content}{:?}", self.options).as_bytes()))
    }

    pub fn replay(&self, draw: Draw) -> Replay<'_> {
        let feed = match &self.content {
            Content::Trace(requests) => Feed::Trace(requests),
            Content::Generated(spec) => Feed::Generated(spec.stream(draw)),
        };
        let speed = self.options.speed;
        Replay { feed, left: self.request_count(), speed, batch: Vec::new() }
    }
}

/// One pass over a workload.
pub struct Replay<'a> {
    feed: Feed<'a>,
    left: u64,
    speed: Option<f64>,
    batch: Vec<Request>,
}

enum Feed<'a> {
    Trace(&'a [Request]),
    Generated(generator::Stream),
}

impl Replay<'_> {
    /// The next requests in order of arrival, the first at time 0. A batch is never empty.
    pub fn next_batch(&mut self) -> Result<Option<&[Request]>, Error> {
        let count = self.left.min(BATCH_REQUESTS as u64) as usize;
        self.left -= count as u64;
        self.batch.clear();
        match &mut self.feed {
            Feed::Trace(rest) => {
                self.batch.extend(&rest[..count]);
                *rest = &rest[count..];
            }
            Feed::Generated(stream) => stream.fill(&mut self.batch, count),
        }
        if let Some(speed) = self.speed {
            for request in &mut self.batch {
                request.arrival_ns = (request.arrival_ns as f64 / speed).round() as u64;
            }
        }
        Ok((count > 0).then_some(&self.batch))
    }
}
