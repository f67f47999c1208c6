//! Reads requests that a program made.

use crate::monitor::Monitor;
use crate::trace::{Builder, Clock, Interpretation, Labels, Origin, Row, Sink, Trace};
use crate::{Error, Options, Request};

pub fn read_requests(requests: Vec<Request>, options: &Options) -> Result<Trace, Error> {
    let origin = Origin { name: "the workload".into(), item: "request" };
    let mut sink = Sink::new(options);
    for Request { arrival_ns, offset_bytes, size_bytes, op, hint, fua, .. } in requests {
        if sink.is_full() {
            break;
        }
        sink.line += 1;
        let row = Row { time_ns: arrival_ns, offset_bytes, size_bytes, disk: 0, op };
        sink.push_labelled(row, Labels { hint, fua, ..Labels::default() })
            .map_err(|why| origin.error_at(sink.line, why))?;
    }
    let mut builder = Builder::new(
        origin,
        Interpretation { format: "table", clock: Clock::Exact, ..Interpretation::default() },
        options,
    );
    builder.append(sink.take_part())?;
    builder.finish(options, &Monitor::default())
}
