//! All that a small drive does in a run, for `--animation`: its state at the start, each request,
//! and each flash command with the data that it carries.
//!
//! The shadow map hands [`Data`] on from each read to the program that copies it. So the recording
//! can name the logical page of every program, under any FTL. A *slot* is the place of one logical
//! page on flash: a page, or a mapping unit of one.

use std::ops::Range;

use flashlane_base::{Fault, Lpn, Ppa};
use flashlane_device::Device;
use flashlane_flash::{CommandKind, Data, Issued, Part, Probe, Tag, Transaction};
use flashlane_host::Drive;
use flashlane_nand::{CellMode, Geometry, Operation};
use flashlane_workload::{Op, Request};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::timeline::command_name;
use crate::simulation::Simulation;

/// A logical page, and the request that wrote it. The initial state's data has none.
type Content = (u64, Option<u64>);

#[derive(Debug, Clone, Default, Serialize)]
pub struct Recording {
    pub units_per_page: u32,
    pub logical_pages: u64,
    /// The pages that each block has used up at the start.
    pub first_used_pages: Vec<u32>,
    /// The LPN that each slot holds at the start, valid or not.
    pub first_lpns: Vec<Option<u64>>,
    /// The FTL's own map at the start, from LPN to PPN. DFTL's translation pages follow the host's.
    pub first_map: Vec<Option<usize>>,
    pub bad_blocks: Vec<usize>,
    pub requests: Vec<RecordedRequest>,
    pub commands: Vec<RecordedCommand>,
    pub end_ns: u64,
    /// The FTL's own map and the blocks' erase counts at the end, to test a replay against.
    pub last_map: Vec<Option<usize>>,
    pub last_wear: Vec<u32>,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct RecordedRequest {
    pub op: &'static str,
    pub size_bytes: u64,
    pub lpns: Vec<u64>,
    pub arrival_ns: u64,
    /// When it had its slot in the drive's queue, and its turn.
    pub start_ns: Option<u64>,
    pub end_ns: Option<u64>,
}

/// A command has its channel from `start_ns` to `channel_end_ns`, and its die until `end_ns`.
#[derive(Debug, Clone, Serialize)]
pub struct RecordedCommand {
    pub name: &'static str,
    pub die: u32,
    pub start_ns: u64,
    pub channel_end_ns: u64,
    pub end_ns: u64,
    pub parts: Vec<RecordedPart>,
}

/// What a command does on one plane.
#[derive(Debug, Clone, Serialize)]
pub struct RecordedPart {
    pub cause: &'static str,
    pub ppn: usize,
    /// A copyback's source.
    pub from_ppn: Option<usize>,
    pub is_slc: bool,
    /// The request for which a page is read.
    pub reader: Option<u64>,
    /// What a program puts in each slot, from the page's first on.
    pub contents: Vec<Option<Content>>,
}

#[derive(Clone)]
pub(crate) struct Recorder {
    recording: Recording,
    geometry: Geometry,
    /// The data that is ready for each slot's program; before the run, also what slots hold.
    staged: Vec<Data>,
    contents: FxHashMap<u64, Content>,
    readers: FxHashMap<Tag, u64>,
    /// The request that started last, whose pages are admitted next.
    started: usize,
    events_left: usize,
}

impl Recorder {
    pub fn new(device: &Device, most_events: usize) -> Recorder {
        let (geometry, units_per_page) = (device.geometry, device.units_per_page());
        let logical_pages = device.addresses().user_pages();
        let initial = |lpn| (Data::initial(Lpn(lpn)).0, (lpn, None));
        Recorder {
            recording: Recording {
                units_per_page,
                logical_pages,
                first_used_pages: vec![0; geometry.blocks() as usize],
                ..Recording::default()
            },
            geometry,
            staged: vec![Data::NONE; geometry.pages() as usize * units_per_page as usize],
            contents: (0..logical_pages).map(initial).collect(),
            readers: FxHashMap::default(),
            started: 0,
            events_left: most_events,
        }
    }

    /// Notes the initial state of a drive that has a recorder.
    pub fn begin(drive: &mut Drive, device: &Device) {
        let Some(recorder) = drive.ftl_and_flash().1.probes().find::<Recorder>() else { return };
        let mut recorder = recorder.clone();
        let is_dftl = device.ftl_kind.name == "dftl";
        let map_pages = if is_dftl { flashlane_ftl::map_pages(&device.spec()) } else { 0 };
        recorder.recording.first_map = (0..recorder.recording.logical_pages + map_pages)
            .map(|lpn| drive.ftl().locate(Lpn(lpn)).map(|at| recorder.ppn(at)))
            .collect();
        recorder.recording.bad_blocks = drive.flash().array().bad_blocks().collect();
        recorder.recording.first_lpns =
            recorder.staged.iter().map(|&data| recorder.content(data).map(|it| it.0)).collect();
        // What stays staged belongs to program units that are still in memory.
        let (units, geometry) = (device.units_per_page() as usize, device.geometry);
        let blocks = recorder.staged.chunks_mut(geometry.pages_per_block as usize * units);
        for (slots, &pages) in blocks.zip(&recorder.recording.first_used_pages) {
            slots[..pages as usize * units].fill(Data::NONE);
        }
        *drive.ftl_and_flash().1.probes().find().expect("it was just found") = recorder;
    }

    pub fn recording_of(simulation: &mut Simulation) -> Option<Recording> {
        let recorder = simulation.probes().find::<Recorder>()?.clone();
        let page_bytes = u64::from(simulation.device().logical_page_bytes());
        let last_map = (0..recorder.recording.logical_pages)
            .map(|lpn| simulation.locate(lpn * page_bytes).map(|at| recorder.ppn(at)))
            .collect();
        let (end_ns, last_wear) = (simulation.now_ns(), simulation.wear().to_vec());
        Some(Recording { end_ns, last_map, last_wear, ..recorder.recording })
    }

    fn ppn(&self, at: Ppa) -> usize {
        let page = self.geometry.without_mode(at).page as usize;
        self.geometry.block_index(at.pba()) * self.geometry.pages_per_block as usize + page
    }

    /// The slots of so many pages from this one on.
    fn slots(&self, at: Ppa, pages: u32) -> Range<usize> {
        let (first, units) = (self.ppn(at), self.recording.units_per_page as usize);
        first * units..(first + pages as usize) * units
    }

    fn content(&self, data: Data) -> Option<Content> {
        self.contents.get(&data.0).copied()
    }

    fn use_up(&mut self, at: Ppa, pages: u32) {
        self.recording.first_used_pages[self.geometry.block_index(at.pba())] =
            self.geometry.without_mode(at).page + pages;
    }

    fn part(&mut self, transaction: &Transaction, kind: CommandKind) -> RecordedPart {
        let Transaction { operation, cause, at, from, lpn, data, tag, .. } = *transaction;
        let mode = self.geometry.cell_mode(at);
        let contents = match kind {
            CommandKind::Start(Operation::OneShot) => {
                let slots = self.slots(at, self.geometry.wordline_pages(mode));
                let staged: Vec<_> = self.staged[slots].iter_mut().map(std::mem::take).collect();
                staged.into_iter().map(|data| self.content(data)).collect()
            }
            // DFTL's translation pages carry no data.
            CommandKind::Start(Operation::Program) if lpn.0 >= self.recording.logical_pages => {
                vec![Some((lpn.0, None))]
            }
            CommandKind::Start(Operation::Program) => vec![self.content(data)],
            _ => Vec::new(),
        };
        let reader = tag.filter(|_| operation == Operation::Read);
        RecordedPart {
            cause: cause.name(),
            ppn: self.ppn(at),
            from_ppn: (operation == Operation::Copyback).then(|| self.ppn(from)),
            is_slc: mode == CellMode::Slc,
            reader: reader.and_then(|tag| self.readers.get(&tag).copied()),
            contents,
        }
    }

    /// Counts an event, and returns whether there is room for it.
    fn has_room(&mut self) -> bool {
        self.events_left = self.events_left.saturating_sub(1);
        self.events_left > 0
    }

    /// Stops a run that has become too long. The problem is the number of requests that did fit,
    /// from which the caller words its refusal.
    fn verdict(&self) -> Result<(), Fault> {
        let completed = || self.recording.requests.iter().take_while(|it| it.end_ns.is_some());
        match self.events_left {
            0 => Err(Fault::new("recording-full", completed().count().to_string())),
            _ => Ok(()),
        }
    }
}

impl Probe for Recorder {
    fn request_admitted(&mut self, _: u64, request: &Request, _: u32) {
        let Request { op, size_bytes, arrival_ns, .. } = *request;
        self.has_room();
        self.recording.requests.push(RecordedRequest {
            op: op.name(),
            size_bytes,
            arrival_ns,
            ..RecordedRequest::default()
        });
    }

    fn request_started(&mut self, number: u64, now_ns: u64, _: u64) {
        self.started = number as usize;
        self.recording.requests[self.started].start_ns.get_or_insert(now_ns);
    }

    fn request_completed(&mut self, number: u64, now_ns: u64) -> Result<(), Fault> {
        self.verdict()?;
        self.recording.requests[number as usize].end_ns = Some(now_ns);
        Ok(())
    }

    fn page_admitted(&mut self, reader: Option<Tag>, op: Op, lpn: Lpn, data: Data) {
        if self.has_room() {
            let number = self.started as u64;
            self.recording.requests[self.started].lpns.push(lpn.0);
            self.readers.extend(reader.map(|tag| (tag, number)));
            self.contents.extend((op == Op::Write).then_some((data.0, (lpn.0, Some(number)))));
        }
    }

    fn range_trimmed(&mut self, lpns: Range<Lpn>) {
        (lpns.start.0..lpns.end.0)
            .for_each(|lpn| self.page_admitted(None, Op::Trim, Lpn(lpn), Data::NONE));
    }

    fn command(&mut self, issued: Issued, parts: &[Part]) -> Result<(), Fault> {
        let Issued { die, kind, span, .. } = issued;
        let parts = parts.iter().map(|part| self.part(&part.transaction, kind)).collect();
        self.recording.commands.push(RecordedCommand {
            name: command_name(kind),
            die: die.0,
            start_ns: span.start_ns,
            channel_end_ns: span.channel_end_ns,
            end_ns: span.end_ns,
            parts,
        });
        self.has_room();
        self.verdict()
    }

    fn functional(&mut self, transaction: &Transaction, _: bool) -> Result<(), Fault> {
        let Transaction { operation, at, data, .. } = *transaction;
        match operation {
            Operation::Read => {}
            Operation::OneShot => self.use_up(at, self.geometry.pages_per_wordline),
            Operation::Erase => {
                let slots = self.slots(at, self.geometry.pages_per_block);
                self.staged[slots].fill(Data::NONE);
                self.use_up(at, 0);
            }
            Operation::Program | Operation::Copyback => {
                self.unit_staged(at, 0, data);
                self.use_up(at, 1);
            }
        }
        Ok(())
    }

    fn block_filled(&mut self, last_page: Ppa) -> Result<(), Fault> {
        self.use_up(last_page, 1);
        Ok(())
    }

    fn unit_staged(&mut self, at: Ppa, index: u32, data: Data) {
        let slot = self.slots(at, 1).start + index as usize;
        self.staged[slot] = data;
    }
}
