//! Joins the parts of a file into a trace: sorted, its disks laid out, its remarks worded.

use flashlane_base::units::{rough_bytes, rough_duration};
use rustc_hash::FxHashMap;

use super::origin::{Origin, Reading};
use super::sink::{Part, Remark, Tally};
use super::store::{Buffers, MEMORY_BUDGET_BYTES, Store};
use super::survey::{Mark, Survey};
use super::{Trace, advice, sort};
use crate::monitor::Monitor;
use crate::request::MAX_ARRIVAL_NS;
use crate::{Error, Options};

const MAX_DISKS: usize = 1 << 20;
/// Disks laid end to end start on this boundary, so that aligned requests stay aligned.
const DISK_ALIGNMENT_BYTES: u64 = 1 << 20;

pub struct Builder {
    pub origin: Origin,
    pub reading: Reading,
    store: Store,
    survey: Survey,
    tallies: Vec<Tally>,
}

impl Builder {
    pub fn new(origin: Origin, reading: Reading) -> Self {
        let store = Store::new(MEMORY_BUDGET_BYTES);
        Self { origin, reading, store, survey: Survey::default(), tallies: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.survey.count == 0 && self.survey.other_disks.is_empty()
    }

    /// Adds the next part of the file.
    pub fn append(&mut self, part: Part) -> Result<(), Error> {
        if part.restarts {
            self.store = Store::new(MEMORY_BUDGET_BYTES);
            self.survey = Survey::default();
            self.tallies.clear();
        }
        self.survey.append(part.survey);
        if self.survey.disks.len() > MAX_DISKS {
            let text = format!("over the limit of {MAX_DISKS} disks; check --format or --columns");
            return Err(self.origin.error(text));
        }
        part.tallies.into_iter().for_each(|tally| tally.add_to(&mut self.tallies));
        part.blocks.into_iter().try_for_each(|block| self.store.push(block))
    }

    pub fn finish(mut self, options: &Options, monitor: &Monitor) -> Result<Trace, Error> {
        if self.survey.count == 0 {
            return Err(self.no_requests(options));
        }
        if self.survey.backward_steps > 0 {
            self.store = sort::by_time(self.store, MEMORY_BUDGET_BYTES, monitor)?;
        }
        let (start_ns, span_ns) = self.time_range()?;
        self.word_reading();
        self.word_tallies();
        let disk_starts = self.lay_out_disks(options)?;
        let Self { origin, mut reading, store, survey, .. } = self;
        reading.warnings.extend(advice::warnings(&survey, span_ns, &origin, &reading));
        let place = |mark: &Mark| Mark {
            end_bytes: mark.end_bytes + disk_starts.get(&mark.disk).unwrap_or(&0),
            ..*mark
        };
        let marks = survey.marks.iter().chain(survey.disks.values()).map(place).collect();
        let (count, disk_count) = (survey.count, survey.disks.len());
        Ok(Trace {
            origin,
            reading,
            count,
            disk_count,
            span_ns,
            start_ns,
            store,
            disk_starts,
            marks,
        })
    }

    fn no_requests(&self, options: &Options) -> Error {
        self.origin.error(match options.disk {
            Some(disk) if !self.survey.other_disks.is_empty() => format!(
                "no requests are on --disk {}; the disks are {}",
                self.reading.disk_name(disk),
                self.reading.disk_list(self.survey.other_disks.iter().copied())
            ),
            _ => format!("holds no requests (read as {})", self.reading.format),
        })
    }

    fn time_range(&self) -> Result<(u64, u64), Error> {
        let mut buffers = Buffers::default();
        let start_ns = self.store.read(0, &mut buffers)?.times_ns[0];
        let last_block = self.store.read(self.store.block_count() - 1, &mut buffers)?;
        let end_ns = last_block.times_ns[last_block.len() - 1];
        let span_ns = end_ns - start_ns;
        match self.survey.long_steps.first() {
            Some(step) if span_ns > MAX_ARRIVAL_NS => {
                let text = format!(
                    "the clock jumps by {} and the trace spans more than the limit of {}; correct \
                     the time or set --time-unit",
                    rough_duration(step.ns as f64),
                    rough_duration(MAX_ARRIVAL_NS as f64)
                );
                Err(self.origin.error_at(step.line, text))
            }
            _ => Ok((start_ns, span_ns)),
        }
    }

    fn word_reading(&mut self) {
        let Reading { format, units, doubts, notes, warnings, .. } = &mut self.reading;
        if !units.is_empty() {
            notes.insert(0, self.origin.say(format!("read as {format}: {units}")));
        }
        warnings.splice(0..0, doubts.drain(..).map(|doubt| self.origin.say(doubt)));
    }

    fn word_tallies(&mut self) {
        for &Tally { remark, first_line, count } in &self.tallies {
            let (text, list) = match remark {
                Remark::Note(text) => (text, &mut self.reading.notes),
                Remark::Warning(text) => (text, &mut self.reading.warnings),
            };
            let more = if count > 1 { format!(" ({count} in all)") } else { String::new() };
            list.push(self.origin.say_at(first_line, format!("{text}{more}")));
        }
    }

    /// Where each disk starts in the one address space. Empty if all start at 0.
    fn lay_out_disks(&mut self, options: &Options) -> Result<FxHashMap<u32, u64>, Error> {
        let mut disks: Vec<_> = self.survey.disks.values().collect();
        disks.sort_by_key(|mark| mark.disk);
        let mut starts = FxHashMap::default();
        if disks.len() == 1 {
            return Ok(starts);
        }
        let list = self.reading.disk_list(disks.iter().map(|mark| mark.disk));
        let layout = if options.concat_disks {
            let mut end_bytes = 0u64;
            for mark in &disks {
                starts.insert(mark.disk, end_bytes);
                end_bytes = (end_bytes.checked_add(mark.end_bytes))
                    .and_then(|end| end.checked_next_multiple_of(DISK_ALIGNMENT_BYTES))
                    .ok_or_else(|| self.origin.error("--disks concat passes 2^64 bytes"))?;
            }
            format!("laid end to end, over {}", rough_bytes(end_bytes as f64))
        } else {
            "overlaid on one address space; see --disks concat and --disk".to_owned()
        };
        let note = format!("{} disks ({list}) are {layout}", disks.len());
        self.reading.notes.push(self.origin.say(note));
        Ok(starts)
    }
}
