//! Takes each request once from the events of Linux's block layer, which tell of it at every stage.
//!
//! A device's issues (`D`) are its requests. Without any, its queue events (`Q`) are, or else its
//! completions (`C`). A request that is requeued counts once, at its first issue.

use std::collections::VecDeque;

use flashlane_base::Diagnostic;
use rustc_hash::{FxHashMap, FxHashSet};

use super::batch::Labels;
use super::notice::Notice;
use super::row::{Action, Event, Row, Stage};
use super::sink::Sink;
use crate::{Op, Options};

/// A device that shows no issue among this many events has none.
const MAX_HELD_EVENTS: usize = 1 << 18;
/// A request is requeued within this many issues of its own.
const RECENT_ISSUES: usize = 4096;

const REQUEUED: Notice =
    Notice::note("requeue-skipped", "a request that was requeued and issued again counts once");
const STAGE_CHANGED: Notice = Notice::warning(
    "stage-changed",
    "from here a device's requests are taken from another kind of event, so a few may count twice",
);

#[derive(Default)]
struct Device {
    /// The best that it has shown.
    stage: Option<Stage>,
    /// Whether its events no longer wait for a better stage.
    is_settled: bool,
    end_bytes: u64,
}

/// Uses the best stage that each device has.
pub struct Selection {
    pub sink: Sink,
    devices: FxHashMap<u32, Device>,
    held: VecDeque<(u64, Event)>,
    recent: VecDeque<(u32, u64, Op)>,
    requeued: FxHashSet<(u32, u64, Op)>,
}

impl Selection {
    pub fn new(options: &Options) -> Self {
        let (devices, held, recent, requeued) = Default::default();
        Self { sink: Sink::new(options), devices, held, recent, requeued }
    }

    /// Takes the events of a file in order. An error is of the line that the sink is at.
    pub fn take(&mut self, line: u64, event: Event) -> Result<(), Diagnostic> {
        let device = self.devices.entry(event.disk).or_default();
        if event.stage != Stage::Requeued
            && ![Action::Other, Action::FLUSH].contains(&event.action)
            && Some(event.stage) > device.stage
        {
            if device.is_settled && device.stage.is_some() {
                self.sink.line = line;
                self.sink.notify(STAGE_CHANGED);
            }
            device.stage = Some(event.stage);
            device.is_settled = event.stage == Stage::Issued;
        }
        if event.stage == Stage::Requeued || Some(event.stage) >= device.stage {
            self.held.push_back((line, event));
        }
        self.release(MAX_HELD_EVENTS)
    }

    /// Passes on the oldest events while their stage is known, or more than `kept` are held.
    pub fn release(&mut self, kept: usize) -> Result<(), Diagnostic> {
        while let Some(&(line, event)) = self.held.front().filter(|_| !self.sink.is_full()) {
            let device = self.devices.entry(event.disk).or_default();
            device.is_settled |= self.held.len() > kept;
            if !device.is_settled {
                break;
            }
            self.held.pop_front();
            let Event { stage, action, disk, time_ns, labels } = event;
            let (op, offset_bytes, size_bytes) = match action {
                Action::Request(op, offset_bytes, size_bytes) => (op, offset_bytes, size_bytes),
                // Neither the drive's size nor its zones are known here.
                Action::ResetAll => (Op::Reset, 0, device.end_bytes),
                Action::Other => (Op::Read, 0, 0),
            };
            let is_used = device.stage.unwrap_or(Stage::Issued) == stage;
            device.end_bytes = device.end_bytes.max(offset_bytes + size_bytes);
            self.sink.line = line;
            let key = (disk, offset_bytes, op);
            match stage {
                // A driver may also turn a request back before it is issued.
                Stage::Requeued if self.recent.iter().rev().any(|&it| it == key) => {
                    _ = self.requeued.insert(key)
                }
                Stage::Requeued => {}
                _ if !is_used => {}
                _ if action == Action::Other => self.sink.notify(Notice::NO_DATA),
                _ => self.pass_on(
                    stage,
                    Row { time_ns, offset_bytes, size_bytes, disk, op },
                    labels,
                )?,
            }
        }
        Ok(())
    }

    fn pass_on(&mut self, stage: Stage, row: Row, labels: Labels) -> Result<(), Diagnostic> {
        if stage == Stage::Issued {
            let key = (row.disk, row.offset_bytes, row.op);
            if self.recent.len() == RECENT_ISSUES {
                self.recent.pop_front();
            }
            self.recent.push_back(key);
            if !self.requeued.is_empty() && self.requeued.remove(&key) {
                self.sink.notify(REQUEUED);
                return Ok(());
            }
        }
        self.sink.notify(match stage {
            Stage::Issued => Notice::note("issue-events-used", "requests are the issue (D) events"),
            Stage::Completed => Notice::warning(
                "completions-used",
                "a device has only completion (C) events, so those are taken as its arrivals",
            ),
            _ => Notice::note(
                "queue-events-used",
                "there are no issue (D) events for a device, so its requests are the queue (Q) events",
            ),
        });
        self.sink.push_labelled(row, labels)
    }
}
