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
}

impl Controller {
    /// `None` if it takes no time.
    pub fn new(settings: &ControllerSettings) -> Option<Controller> {
        let pipeline =
            |latency_ns, interval_ns| Pipeline { latency_ns, interval_ns, next_start_ns: 0 };
        (*settings != ControllerSettings::default()).then(|| Controller {
            reads: pipeline(settings.read_latency_ns, settings.read_interval_ns),
            writes: pipeline(settings.write_latency_ns, settings.write_interval_ns),
        })
    }

    /// Takes a command, and returns when it will be done with it.
    #[inline]
    pub fn process(&mut self, now_ns: u64, op: Op) -> u64 {
        let pipeline = if op == Op::Read { &mut self.reads } else { &mut self.writes };
        let start_ns = now_ns.max(pipeline.next_start_ns);
        pipeline.next_start_ns = start_ns + pipeline.interval_ns;
        start_ns + pipeline.latency_ns
    }
}
