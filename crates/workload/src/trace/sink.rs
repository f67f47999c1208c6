//! Where a parser puts the rows of one chunk of a file.

use flashlane_base::Diagnostic;
use flashlane_base::units::SECTOR_BYTES;
use rustc_hash::FxHashMap;

use super::batch::{Batch, Labels, Record};
use super::block::Block;
use super::notice::{Notice, NoticeCount};
use super::observations::Observations;
use super::row::{Action, Event, Row, check_extent};
use crate::request::BATCH_REQUESTS;
use crate::tenant::MAX_JOBS;

use crate::{Op, Options};

/// What one chunk of a file held.
#[derive(Debug, Default)]
pub struct Part {
    pub blocks: Vec<Block>,
    pub observed: Observations,
    pub notice_counts: Vec<NoticeCount>,
    pub has_hints: bool,
    pub has_long_sizes: bool,
    /// The names of the tenants that it is the first to number.
    pub new_tenants: Vec<String>,
    /// With their lines. The builder chooses requests among them.
    pub events: Vec<(u64, Event)>,
}

pub struct Sink {
    /// The number of the line, row or event being read.
    pub line: u64,
    /// The line of the last row, even if `--disk` left it out; 0 before the first.
    pub last_row_line: u64,
    disk: Option<u32>,
    room: u64,

    keeps_marks: bool,
    tenants: FxHashMap<String, u16>,
    disks: FxHashMap<String, u32>,
    batch: Batch,
    lines: Vec<u64>,
    part: Part,
}

impl Sink {
    pub fn new(options: &Options) -> Self {
        Self {
            line: 0,
            last_row_line: 0,
            disk: options.disk,
            room: options.limit.unwrap_or(u64::MAX),

            keeps_marks: options.refuses_out_of_range(),
            tenants: FxHashMap::default(),
            disks: FxHashMap::default(),
            batch: Batch::default(),
            lines: Vec::new(),
            part: Part::default(),
        }
    }

    /// Whether `--limit` has been reached.
    pub fn is_full(&self) -> bool {
        self.room == 0
    }

    /// Takes a checked record from each of the next lines, and counts those lines.
    pub fn push_lines(&mut self, batch: &Batch) {
        let count = batch.len() as u64;
        if self.disk.is_some() || count >= self.room {
            for record in batch.records() {
                if !self.is_full() {
                    self.line += 1;
                    self.push_record(record);
                }
            }
            return;
        }
        self.flush_from(BATCH_REQUESTS);
        self.batch.append(batch);
        self.lines.extend(self.line + 1..self.line + 1 + count);
        self.line += count;
        self.last_row_line = self.line;
        self.room -= count;
    }

    fn push_record(&mut self, record: Record) {
        self.last_row_line = self.line;
        if self.disk.is_some_and(|disk| disk != record.disk) {
            self.part.observed.other_disk(record.disk);
        } else if self.room > 0 {
            self.room -= u64::from(record.op != Op::Flush);
            self.flush_from(BATCH_REQUESTS);
            self.batch.push(record);
            self.lines.push(self.line);
        }
    }

    pub fn push(&mut self, row: Row) -> Result<(), Diagnostic> {
        self.push_labelled(row, Labels::default())
    }

    pub fn push_labelled(&mut self, row: Row, labels: Labels) -> Result<(), Diagnostic> {
        let Row { time_ns, offset_bytes, size_bytes, disk, op } = row;
        if op == Op::Flush || labels.preflush {
            let labels = Labels { tenant: labels.tenant, ..Labels::default() };
            let (offset_bytes, size_bytes, op) = (0, 0, Op::Flush);
            self.push_record(Record { time_ns, offset_bytes, size_bytes, disk, op, labels });
            if row.op == Op::Flush || row.size_bytes == 0 {
                return Ok(());
            }
        }
        check_extent(op, offset_bytes, size_bytes)?;
        let labels = Labels { fua: labels.fua && matches!(op, Op::Write | Op::Append), ..labels };
        self.part.has_hints |= labels.hint != 0;
        self.part.has_long_sizes |= size_bytes > u32::MAX.into();
        self.push_record(Record { time_ns, offset_bytes, size_bytes, disk, op, labels });
        Ok(())
    }

    pub fn push_event(&mut self, mut event: Event) -> Result<(), Diagnostic> {
        if event.action == Action::Other && event.labels.preflush {
            event.action = Action::FLUSH;
        }
        if let Action::Request(op, offset_bytes, size_bytes) = event.action {
            check_extent(op, offset_bytes, size_bytes)?;
            self.last_row_line = self.line;
        }
        self.part.events.push((self.line, event));
        Ok(())
    }

    /// The number of a tenant. All of a file with tenants must go through one sink.
    pub fn tenant(&mut self, name: &str) -> Result<u16, Diagnostic> {
        if let Some(&number) = self.tenants.get(name) {
            return Ok(number);
        } else if self.tenants.len() == MAX_JOBS {
            return Err(Diagnostic::new(
                "too-many-jobs",
                format!("over the limit of {MAX_JOBS} tenants"),
            ));
        }
        let number = self.tenants.len() as u16;
        self.tenants.insert(name.into(), number);
        self.part.new_tenants.push(name.into());
        Ok(number)
    }

    /// Numbers named disks as they appear. All of a file with such names must go through one sink.
    pub fn disk(&mut self, name: &str) -> u32 {
        let next = self.disks.len() as u32;
        *self.disks.entry(name.to_lowercase()).or_insert(next)
    }

    /// Whether this line gave a request such as a number that lost its last digits would make.
    pub fn line_looks_cut(&self) -> bool {
        let is_early = matches!(self.batch.times_ns[..], [.., before, last] if last < before);
        let is_ragged =
            self.batch.sizes.last().is_some_and(|size| !size.is_multiple_of(SECTOR_BYTES));
        self.lines.last() == Some(&self.line) && (is_early || is_ragged)
    }

    pub fn notify(&mut self, notice: Notice) {
        NoticeCount { notice, first_line: self.line, count: 1 }
            .add_to(&mut self.part.notice_counts);
    }

    pub fn take_part(&mut self) -> Part {
        self.flush_from(1);

        std::mem::take(&mut self.part)
    }

    fn flush_from(&mut self, records: usize) {
        if self.batch.len() >= records {
            self.part.observed.append(Observations::of(&self.batch, &self.lines, self.keeps_marks));
            self.part.blocks.push(Block::pack(&self.batch));
            self.batch.clear();
            self.lines.clear();
        }
    }
}
