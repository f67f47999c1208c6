//! Joins the parts of a file into a trace: sorted, its disks laid out, its notes worded.

use flashlane_base::units::{format_duration_ns, rough_bytes, rough_duration};
use flashlane_base::{Diagnostic, Setting};
use rustc_hash::FxHashMap;

use super::batch::Batch;
use super::decoded::Trace;
use super::events::Selection;
use super::interpretation::{Clock, Interpretation};
use super::notice::NoticeCount;
use super::observations::{HighWaterMark, Observations};
use super::origin::Origin;
use super::sink::Part;
use super::store::{Buffers, MEMORY_BUDGET_BYTES, Store};
use super::tenants::Tenants;
use super::{compaction, plausibility, sort, ticks};
use crate::monitor::Monitor;
use crate::options::Layout;
use crate::request::MAX_ARRIVAL_NS;
use crate::{Error, Options};

const MAX_DISKS: usize = 1 << 20;
/// Disks laid end to end start on this boundary, so that aligned requests stay aligned.
const DISK_ALIGNMENT_BYTES: u64 = 1 << 20;
/// If this many requests or more all have one time, the column of times was left blank.
const LEAST_UNTIMED_REQUESTS: u64 = 1024;

pub struct Builder {
    pub origin: Origin,
    pub interpretation: Interpretation,
    store: Store,
    observed: Observations,
    notice_counts: Vec<NoticeCount>,
    has_hints: bool,
    has_long_sizes: bool,
    selection: Selection,
    tenant_names: Vec<String>,
}

impl Builder {
    pub fn new(origin: Origin, interpretation: Interpretation, options: &Options) -> Self {
        let store = Store::new(MEMORY_BUDGET_BYTES);
        Self {
            origin,
            interpretation,
            store,
            observed: Observations::default(),
            notice_counts: Vec::new(),
            has_hints: false,
            has_long_sizes: false,
            selection: Selection::new(options),
            tenant_names: Vec::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.observed.count == 0 && self.observed.other_disks.is_empty()
    }

    /// The line at which events reached `--limit`, if they have.
    pub fn full_line(&self) -> Option<u64> {
        self.selection.sink.is_full().then_some(self.selection.sink.line)
    }

    /// Adds the next part of the file.
    pub fn append(&mut self, mut part: Part) -> Result<(), Error> {
        for (line, event) in std::mem::take(&mut part.events) {
            if self.full_line().is_none() {
                let taken = self.selection.take(line, event);
                taken.map_err(|why| self.origin.error_at(self.selection.sink.line, why))?;
            }
        }
        self.append_rows(part)?;
        self.append_selected()
    }

    /// Chooses among the events that still wait, since no more will come.
    pub fn end_events(&mut self) -> Result<(), Error> {
        self.selection
            .release(0)
            .map_err(|why| self.origin.error_at(self.selection.sink.line, why))?;
        self.append_selected()
    }

    fn append_selected(&mut self) -> Result<(), Error> {
        let part = self.selection.sink.take_part();
        self.append_rows(part)
    }

    fn append_rows(&mut self, part: Part) -> Result<(), Error> {
        self.has_hints |= part.has_hints;
        self.has_long_sizes |= part.has_long_sizes;
        self.tenant_names.extend(part.new_tenants);
        self.observed.append(part.observed);
        if self.observed.disks.len() > MAX_DISKS {
            let error =
                Diagnostic::new("too-many-disks", format!("over the limit of {MAX_DISKS} disks"))
                    .suggest("check {} or {}", ["format", "columns"].map(Setting::named));
            return Err(self.origin.error(error));
        }
        part.notice_counts.into_iter().for_each(|counted| counted.add_to(&mut self.notice_counts));
        part.blocks.into_iter().try_for_each(|block| self.store.push(block))
    }

    pub fn finish(mut self, options: &Options, monitor: &Monitor) -> Result<Trace, Error> {
        self.end_events()?;
        if self.observed.count == 0 {
            return Err(self.no_requests(options));
        }
        if self.observed.backward_steps > 0 {
            self.store =
                sort::by_time(self.store, MEMORY_BUDGET_BYTES, sort::RUN_RECORDS, monitor)?;
        }
        // Times that only rise share no tick, which spares most traces a pass.
        if self.observed.has_stalls {
            self.spread_over_ticks(monitor)?;
        }
        let (start_ns, span_ns) = self.time_range()?;
        let has_times = self.has_times(span_ns);
        self.report_caveats(span_ns)?;
        self.gather_diagnostics();
        let mut disk_starts = self.lay_out_disks(options)?;
        let place = |mark: &HighWaterMark| HighWaterMark {
            end_bytes: mark.end_bytes + disk_starts.get(&mark.disk).unwrap_or(&0),
            ..*mark
        };
        let mut marks: Vec<_> =
            self.observed.marks.iter().chain(self.observed.disks.values()).map(place).collect();
        let mut tile_bytes = None;
        if options.layout != Layout::Recorded {
            let bytes = self.compact(&std::mem::take(&mut disk_starts), &mut marks, monitor)?;
            tile_bytes = (options.layout == Layout::Tiled).then_some(bytes);
        }
        let Self {
            origin,
            mut interpretation,
            store,
            observed,
            has_hints,
            has_long_sizes,
            tenant_names,
            ..
        } = self;
        let tenants = Tenants::of(&store, tenant_names, monitor)?;
        interpretation.warnings.extend(plausibility::warnings(&observed, &origin, &interpretation));
        let corrupt_time = plausibility::corrupt_time(&observed, &origin);
        let (count, disk_count) = (observed.count, observed.disks.len());
        Ok(Trace {
            origin,
            interpretation,
            count,
            disk_count,
            span_ns,
            has_times,
            corrupt_time,
            moved_bytes: observed.moved_bytes,
            has_hints,
            has_fua: Batch::has_fua(observed.tag_bits),
            is_plain: Batch::is_plain(observed.tag_bits),
            has_long_sizes,
            tenants,
            start_ns,
            store,
            disk_starts,
            marks,
            tile_bytes,
        })
    }

    /// Returns the size of the compacted trace.
    fn compact(
        &mut self,
        disk_starts: &FxHashMap<u32, u64>,
        marks: &mut [HighWaterMark],
        monitor: &Monitor,
    ) -> Result<u64, Error> {
        let compaction = compaction::compact(&mut self.store, disk_starts, &self.origin, monitor)?;
        let recorded_bytes = marks.iter().map(|mark| mark.end_bytes).max().unwrap_or(0);
        marks.iter_mut().for_each(|mark| mark.end_bytes = compaction.moved(mark.end_bytes));
        self.interpretation.notes.push(compaction.note(recorded_bytes).at(self.origin.file()));
        Ok(compaction.bytes())
    }

    fn spread_over_ticks(&mut self, monitor: &Monitor) -> Result<(), Error> {
        let Some(tick_ns) = ticks::find(&self.store, self.interpretation.clock, monitor)? else {
            return Ok(());
        };
        self.store = ticks::spread(&self.store, tick_ns, monitor)?;
        let text = format!(
            "the clock ticks every {}, so the requests of each tick are spread evenly over it",
            format_duration_ns(tick_ns)
        );
        self.interpretation
            .notes
            .push(Diagnostic::new("ticks-spread", text).at(self.origin.file()));
        Ok(())
    }

    fn has_times(&mut self, span_ns: u64) -> bool {
        let is_absent = match self.interpretation.clock {
            Clock::Absent => true,
            Clock::Exact => false,
            Clock::Recorded { .. } => self.observed.count >= LEAST_UNTIMED_REQUESTS,
        };
        if span_ns > 0 || !is_absent {
            return true;
        }
        let note = Diagnostic::new("no-times", "it gives no times, so it runs saturated");
        self.interpretation.notes.push(note.at(self.origin.file()));
        false
    }

    fn report_caveats(&mut self, span_ns: u64) -> Result<(), Error> {
        let mut caveats = plausibility::caveats(&self.observed, span_ns, &self.interpretation);
        if !caveats.is_empty() && self.observed.count >= plausibility::LEAST_REQUESTS_TO_REFUSE {
            return Err(self.origin.error(caveats.swap_remove(0)));
        }
        self.interpretation.setup_warnings.extend(caveats);
        Ok(())
    }

    fn no_requests(&self, options: &Options) -> Error {
        self.origin.error(match options.disk {
            Some(disk) if !self.observed.other_disks.is_empty() => {
                let problem = format!(
                    "no requests are on disk {}; the disks are {}",
                    self.interpretation.disk_name(disk),
                    self.interpretation.disk_list(self.observed.other_disks.iter().copied())
                );
                Diagnostic::new("no-such-disk", problem)
                    .suggest("Set {} to one of them", [Setting::named("disk")])
            }
            _ => Diagnostic::new(
                "no-requests",
                format!("holds no requests (read as {})", self.interpretation.format),
            ),
        })
    }

    fn time_range(&self) -> Result<(u64, u64), Error> {
        let mut buffers = Buffers::default();
        let start_ns = self.store.read(0, &mut buffers)?.times_ns[0];
        let last_block = self.store.read(self.store.block_count() - 1, &mut buffers)?;
        let end_ns = last_block.times_ns[last_block.len() - 1];
        let span_ns = end_ns - start_ns;
        match self.observed.long_steps.first() {
            Some(step) if span_ns > MAX_ARRIVAL_NS => {
                let text = format!(
                    "the clock jumps by {} and the trace spans more than the limit of {}",
                    rough_duration(step.ns as f64),
                    rough_duration(MAX_ARRIVAL_NS as f64)
                );
                let error = Diagnostic::new("workload-too-long", text)
                    .suggest("correct the time or set {}", [Setting::named("time_unit")]);
                Err(self.origin.error_at(step.line, error))
            }
            _ => Ok((start_ns, span_ns)),
        }
    }

    fn gather_diagnostics(&mut self) {
        let units_note = self.interpretation.units_note();
        let Interpretation { setup_warnings, notes, warnings, .. } = &mut self.interpretation;
        let of_file = |diagnostic: Diagnostic| diagnostic.at(self.origin.file());
        notes.splice(0..0, units_note.map(of_file));
        warnings.splice(0..0, setup_warnings.drain(..).map(of_file));
        for counted in &self.notice_counts {
            let list = if counted.notice.is_warning { &mut *warnings } else { &mut *notes };
            list.push(counted.diagnostic().at(self.origin.place(counted.first_line)));
        }
    }

    /// Where each disk starts in the one address space. Empty if all start at 0.
    fn lay_out_disks(&mut self, options: &Options) -> Result<FxHashMap<u32, u64>, Error> {
        let mut disks: Vec<_> = self.observed.disks.values().collect();
        disks.sort_by_key(|mark| mark.disk);
        let mut starts = FxHashMap::default();
        if disks.len() == 1 {
            return Ok(starts);
        }
        let list = self.interpretation.disk_list(disks.iter().map(|mark| mark.disk));
        let count = disks.len();
        let note = if options.overlay_disks != Some(true) {
            let mut end_bytes = 0u64;
            for mark in &disks {
                starts.insert(mark.disk, end_bytes);
                end_bytes = (end_bytes.checked_add(mark.end_bytes))
                    .and_then(|end| end.checked_next_multiple_of(DISK_ALIGNMENT_BYTES))
                    .ok_or_else(|| {
                        let error = Diagnostic::new(
                            "disks-too-large",
                            "laid end to end, the disks pass 2^64 bytes",
                        );
                        self.origin
                            .error(error.suggest("use {}", [Setting::to("disks", "overlay")]))
                    })?;
            }
            let size = rough_bytes(end_bytes as f64);
            Diagnostic::new(
                "disks-joined",
                format!("{count} disks ({list}) are laid end to end, over {size}"),
            )
        } else {
            let text = format!("{count} disks ({list}) are overlaid on one address space");
            Diagnostic::new("disks-overlaid", text)
        };
        self.interpretation.notes.push(note.at(self.origin.file()));
        Ok(starts)
    }
}
