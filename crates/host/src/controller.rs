//! The controller's own time: how often it starts a command, and how long it spends on one.

use flashlane_base::keys::{Key, delay, key};
use flashlane_workload::Op;

/// The table `controller`. Whatever is not a read counts as a write.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ControllerSettings {
    pub read_latency_ns: u64,
    pub write_latency_ns: u64,
    pub read_interval_ns: u64,
    pub write_interval_ns: u64,
    pub append_interval_ns: u64,
    pub flush_latency_ns: u64,
}

impl ControllerSettings {
    pub fn keys() -> Vec<Key<Self>> {
        vec![
            key("controller.read_latency", delay(), |it: &mut Self| &mut it.read_latency_ns)
                .default("0ns")
                .help("The controller's time for a read, before anything else happens to it."),
            key("controller.write_latency", delay(), |it: &mut Self| &mut it.write_latency_ns)
                .default("0ns")
                .help("The same for a write, and for any other command."),
            key("controller.read_interval", delay(), |it: &mut Self| &mut it.read_interval_ns)
                .default("0ns")
                .help("The least time between the starts of two reads, which caps their IOPS."),
            key("controller.write_interval", delay(), |it: &mut Self| &mut it.write_interval_ns)
                .default("0ns")
                .help("The same for writes, and all other commands with them."),
            key("controller.append_interval", delay(), |it: &mut Self| &mut it.append_interval_ns)
                .default("0ns")
                .help(
                    "The least time between the starts of two zone appends, which are writes too.",
                ),
            key("controller.flush_latency", delay(), |it: &mut Self| &mut it.flush_latency_ns)
                .default("0ns")
                .help("The controller's further time for a flush, once the data is durable."),
        ]
    }
}

/// Commands of one kind start in order, and any number may be under way at once.
#[derive(Clone, Copy)]
struct Pipeline {
    latency_ns: u64,
    interval_ns: u64,
    next_start_ns: u64,
}

#[derive(Clone)]
pub struct Controller {
    reads: Pipeline,
    writes: Pipeline,
    /// An append is first given its address, one at a time.
    appends: Pipeline,
}

/// The commands of one kind that a controller fetches ahead of their start. With fewer, a queue of
/// reads and writes would leave one pipeline idle while its next request waited for the other.
const FETCHED_AHEAD: u64 = 8;

impl Pipeline {
    fn fetches_from_ns(&self) -> u64 {
        self.next_start_ns.saturating_sub(FETCHED_AHEAD * self.interval_ns)
    }

    #[inline(always)]
    fn pass(&mut self, now_ns: u64) -> u64 {
        let start_ns = now_ns.max(self.next_start_ns);
        self.next_start_ns = start_ns + self.interval_ns;
        start_ns + self.latency_ns
    }
}

impl Controller {
    pub fn new(settings: &ControllerSettings) -> Controller {
        let pipeline =
            |latency_ns, interval_ns| Pipeline { latency_ns, interval_ns, next_start_ns: 0 };
        Controller {
            reads: pipeline(settings.read_latency_ns, settings.read_interval_ns),
            writes: pipeline(settings.write_latency_ns, settings.write_interval_ns),
            appends: pipeline(0, settings.append_interval_ns),
        }
    }

    /// No command is done with sooner than this.
    pub fn least_latency_ns(&self) -> u64 {
        self.reads.latency_ns.min(self.writes.latency_ns)
    }

    /// When it next has room for a command of this kind.
    pub fn fetches_from_ns(&self, op: Op) -> u64 {
        match op {
            Op::Read => self.reads.fetches_from_ns(),
            Op::Append => self.appends.fetches_from_ns().max(self.writes.fetches_from_ns()),
            _ => self.writes.fetches_from_ns(),
        }
    }

    /// Takes a command, and returns when it will be done with it.
    #[inline]
    pub fn process(&mut self, now_ns: u64, op: Op) -> u64 {
        match op {
            Op::Read => self.reads.pass(now_ns),
            Op::Append => self.writes.pass(self.appends.pass(now_ns)),
            _ => self.writes.pass(now_ns),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn appends_keep_their_own_interval_and_that_of_writes() {
        let settings = ControllerSettings {
            write_latency_ns: 10,
            write_interval_ns: 5,
            append_interval_ns: 8,
            ..Default::default()
        };
        let mut controller = Controller::new(&settings);
        let ops = [Op::Write, Op::Write, Op::Append, Op::Append, Op::Append, Op::Read];
        assert_eq!(ops.map(|op| controller.process(0, op)), [10, 15, 20, 25, 30, 0]);
        assert_eq!([Op::Append; 3].map(|op| controller.process(100, op)), [110, 118, 126]);
    }
}
