//! `read_iolog`: a job that replays a log.

use std::path::PathBuf;

use super::spec::Spec;
use crate::replay::{Feed, OneByOne, Replay};
use crate::tenant::Requests;
use crate::trace::Trace;
use crate::{Error, Op, Request};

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
        Replayed {
            requests,
            keeps_times: spec.replay_stalls,
            fua: spec.has_fua(),
            left: self.trace().count,
            owes_flush: spec.closing_flushes() > 0,
        }
    }
}

struct Replayed<'a> {
    requests: OneByOne<'a>,
    keeps_times: bool,
    fua: bool,
    left: u64,
    owes_flush: bool,
}

impl Requests for Replayed<'_> {
    fn next(&mut self, now_ns: u64) -> Result<Option<Request>, Error> {
        let Some(request) = self.requests.next(now_ns)? else {
            return Ok(std::mem::take(&mut self.owes_flush).then_some(Request::flush(0)));
        };
        self.left -= 1;
        let arrival_ns = if self.keeps_times { request.arrival_ns } else { 0 };
        let fua = request.fua || self.fua && matches!(request.op, Op::Write | Op::Append);
        Ok(Some(Request { arrival_ns, fua, ..request }))
    }

    fn waits_for_all(&self) -> bool {
        self.left == 0 && self.owes_flush
    }
}
