//! The commands that ran during a window of time.

use std::ops::Range;

use flashlane_base::{DieId, Fault};
use flashlane_flash::{CommandKind, Issued, Part, Probe, Transaction};
use flashlane_nand::{CellMode, Geometry, Operation};
use rustc_hash::FxHashMap;
use serde::Serialize;

/// A command has its channel from `start_ns` to `channel_end_ns`, and its die until `end_ns`.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct TimelineEntry {
    /// `read`, `retry`, `data out`, `data in`, `program`, `erase`, `copyback`, `suspend` or `resume`. A program
    /// or an erase that is suspended ends at its `suspend`, and goes on as a `resume`.
    pub command: &'static str,
    pub cause: &'static str,
    /// Whether it reads or programs a block in SLC mode.
    pub slc: bool,
    /// Counted across the drive, or across the drives of an array.
    pub die: u32,
    /// Its first plane, counted within the die.
    pub plane: u32,
    pub block: u32,
    pub page: u32,
    pub planes: u32,
    pub start_ns: u64,
    pub channel_end_ns: u64,
    pub end_ns: u64,
    /// How long its cells waited for power after that time on the channel.
    pub throttled_ns: u64,
}

#[derive(Debug, Clone, Serialize)]
pub struct Timeline {
    pub window_ns: Range<u64>,
    pub entries: Vec<TimelineEntry>,
    /// The times in which the power cap kept programs or erases out of their queues.
    pub held_ns: Vec<Range<u64>>,
    /// When the window was cut short at [`Timeline::MAX_ENTRIES`].
    pub cut_at_ns: Option<u64>,
    #[serde(skip)]
    geometry: Geometry,
    #[serde(skip)]
    last_entries: FxHashMap<DieId, usize>,
}

impl Timeline {
    pub const MAX_ENTRIES: usize = 250_000;

    pub fn new(window_ns: Range<u64>, geometry: Geometry) -> Timeline {
        Timeline {
            window_ns,
            entries: Vec::new(),
            held_ns: Vec::new(),
            cut_at_ns: None,
            geometry,
            last_entries: FxHashMap::default(),
        }
    }

    /// Adds the commands of another drive of an array, and ends where the first was cut short.
    pub(crate) fn add_drive(&mut self, other: &Timeline, number: u32) {
        let dies_before = number * self.geometry.dies();
        let renumbered = |it: &TimelineEntry| TimelineEntry { die: dies_before + it.die, ..*it };
        self.entries.extend(other.entries.iter().map(renumbered));
        self.entries.sort_by_key(|it| it.start_ns);
        let excess_ns = self.entries.get(Self::MAX_ENTRIES).map(|it| it.start_ns);
        self.cut_at_ns = [self.cut_at_ns, other.cut_at_ns, excess_ns].into_iter().flatten().min();
        self.entries.retain(|it| self.cut_at_ns.is_none_or(|cut_ns| it.start_ns < cut_ns));
        self.held_ns.extend(other.held_ns.iter().cloned());
        self.held_ns.sort_by_key(|it| it.start);
        self.held_ns.dedup_by(|next, last| {
            let joins = next.start <= last.end;
            last.end = if joins { last.end.max(next.end) } else { last.end };
            joins
        });
    }

    fn record(&mut self, Issued { die, kind, span, .. }: Issued, parts: &[Part]) {
        if kind == CommandKind::Suspend
            && let Some(&index) = self.last_entries.get(&die)
        {
            let stopped = &mut self.entries[index];
            stopped.end_ns = stopped.end_ns.min(span.start_ns);
        }
        if span.end_ns < self.window_ns.start || span.start_ns >= self.window_ns.end {
            return;
        }
        if self.entries.len() == Self::MAX_ENTRIES {
            self.cut_at_ns.get_or_insert(span.start_ns);
            return;
        }
        let Transaction { cause, at: first, .. } = parts[0].transaction;
        self.last_entries.insert(die, self.entries.len());
        self.entries.push(TimelineEntry {
            command: command_name(kind),
            cause: cause.name(),
            slc: self.geometry.cell_mode(first) == CellMode::Slc,
            die: die.0,
            plane: first.plane.0 % self.geometry.planes_per_die,
            block: first.block,
            page: self.geometry.without_mode(first).page,
            planes: parts.len() as u32,
            start_ns: span.start_ns,
            channel_end_ns: span.channel_end_ns,
            end_ns: span.end_ns,
            throttled_ns: parts[0].throttled_ns,
        });
    }
}

pub(super) fn command_name(kind: CommandKind) -> &'static str {
    match kind {
        CommandKind::Start(Operation::Read) => "read",
        CommandKind::Start(Operation::Program | Operation::OneShot) => "program",
        CommandKind::Start(Operation::Erase) => "erase",
        CommandKind::Start(Operation::Copyback) => "copyback",
        CommandKind::Retry => "retry",
        CommandKind::DataOut => "data out",
        CommandKind::DataIn => "data in",
        CommandKind::Suspend => "suspend",
        CommandKind::Resume => "resume",
    }
}

impl Probe for Timeline {
    fn held_for_power(&mut self, _: &Transaction, time_ns: Range<u64>) {
        let start_ns = time_ns.start.max(self.window_ns.start);
        let end_ns = time_ns.end.min(self.cut_at_ns.unwrap_or(self.window_ns.end));
        match self.held_ns.last_mut() {
            _ if start_ns >= end_ns => {}
            Some(last) if last.end >= start_ns => last.end = end_ns,
            _ => self.held_ns.push(start_ns..end_ns),
        }
    }

    fn command(&mut self, command: Issued, parts: &[Part]) -> Result<(), Fault> {
        self.record(command, parts);
        Ok(())
    }
}
