//! The commands that ran during a window of time.

use std::ops::Range;

use flashlane_base::Fault;
use flashlane_flash::{Issued, Part, Probe, Work};
use flashlane_nand::Operation;
use serde::Serialize;

/// A command has its channel from `start_ns` to `channel_end_ns`, and its die until `end_ns`.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct TimelineEntry {
    /// `read`, `data out`, `program`, `erase` or `copyback`.
    pub command: &'static str,
    pub cause: &'static str,
    /// Counted across the drive.
    pub die: u32,
    pub block: u32,
    pub page: u32,
    pub planes: u32,
    pub start_ns: u64,
    pub channel_end_ns: u64,
    pub end_ns: u64,
}

#[derive(Debug, Clone, Serialize)]
pub struct Timeline {
    pub window_ns: Range<u64>,
    pub entries: Vec<TimelineEntry>,
    /// When the window was cut short at [`Timeline::MAX_ENTRIES`].
    pub cut_at_ns: Option<u64>,
}

impl Timeline {
    pub const MAX_ENTRIES: usize = 250_000;

    pub fn new(window_ns: Range<u64>) -> Timeline {
        Timeline { window_ns, entries: Vec::new(), cut_at_ns: None }
    }

    fn record(&mut self, Issued { die, operation, span, .. }: Issued, parts: &[Part]) {
        if span.end_ns < self.window_ns.start || span.start_ns >= self.window_ns.end {
            return;
        }
        if self.entries.len() == Self::MAX_ENTRIES {
            self.cut_at_ns.get_or_insert(span.start_ns);
            return;
        }
        let command = match operation {
            None => "data out",
            Some(Operation::Read) => "read",
            Some(Operation::Program) => "program",
            Some(Operation::Erase) => "erase",
            Some(Operation::Copyback) => "copyback",
        };
        let Work { cause, at: first, .. } = parts[0].work;
        self.entries.push(TimelineEntry {
            command,
            cause: cause.name(),
            die: die.0,
            block: first.block,
            page: first.page,
            planes: parts.len() as u32,
            start_ns: span.start_ns,
            channel_end_ns: span.channel_end_ns,
            end_ns: span.end_ns,
        });
    }
}

impl Probe for Timeline {
    fn command(&mut self, command: Issued, parts: &mut [Part]) -> Result<(), Fault> {
        self.record(command, parts);
        Ok(())
    }
}
