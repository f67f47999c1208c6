//! `read_iolog`: a job that replays a log.

use std::path::PathBuf;

use super::spec::Spec;
use crate::replay::{Feed, OneByOne, Replay};
use crate::tenant::Requests;
use crate::trace::Trace;
use crate::{Error, Request};

#[derive(Debug)]
pub struct Log {
    pub path: PathBuf,
    /// Whoever opens the job file reads it.
    pub trace: Option<Box<Trace>>,
}

impl Log {
    pub fn trace(&self) -> &Trace {
        self.trace.as_ref().expect("a log is read when its job file is opened")
    }

    pub fn requests(&self, spec: &Spec) -> impl Requests + Send + use<'_> {
        let speed = Some(spec.replay_percent as f64 / 100.0).filter(|&speed| speed != 1.0);
        let requests = OneByOne::new(Replay::new(Feed::trace(self.trace(), None), speed));
        Replayed { requests, keeps_times: spec.replay_stalls }
    }
}

struct Replayed<'a> {
    requests: OneByOne<'a>,
    keeps_times: bool,
}

impl Requests for Replayed<'_> {
    fn next(&mut self, now_ns: u64) -> Result<Option<Request>, Error> {
        let request = self.requests.next(now_ns)?;
        Ok(request.map(|it| if self.keeps_times { it } else { Request { arrival_ns: 0, ..it } }))
    }
}
