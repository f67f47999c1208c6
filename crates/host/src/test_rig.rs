//! A drive over a fake FTL, which notes what it is asked and ends a page only when the test says so.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use flashlane_base::{Fault, Lpn};
use flashlane_flash::{
    DynamicAllocation, Flash, FlashSetup, HostRead, HostWrite, Probes, SchedulerSettings, Tag,
};
use flashlane_ftl::{DataPath, FtlCounters, Inspection, MapSize, Preconditioning, ZoneLayout};
use flashlane_nand::{Array, CellTimes, CommandSet, Geometry, Timing};
use flashlane_policy::allocation::{Partitioning, Strategy};
use flashlane_workload::{Op, Request};

use crate::{
    AddressSpace, Buffer, Cache, ControllerSettings, Device, Drive, Halt, HostInterface,
    HostSettings, Wake,
};

pub const PAGE: u64 = 4096;
const USER_PAGES: u64 = 1024;

#[derive(Default)]
struct Calls {
    /// Since the test last looked, as in `write 3`.
    new: Vec<String>,
    unfinished: Vec<(String, Tag)>,
}

#[derive(Clone, Default)]
struct FakeFtl {
    calls: Arc<Mutex<Calls>>,
    counters: FtlCounters,
}

impl FakeFtl {
    fn note(&self, call: String, tag: Option<Tag>) {
        let mut calls = self.calls.lock().unwrap();
        calls.unfinished.extend(tag.map(|tag| (call.clone(), tag)));
        calls.new.push(call);
    }
}

impl DynamicAllocation for FakeFtl {}

impl DataPath for FakeFtl {
    fn read(&mut self, read: HostRead, _: &mut Flash) {
        read.page_by_page().for_each(|it| self.note(format!("read {}", it.lpn.0), Some(it.tag)));
    }

    fn write(&mut self, writes: &[HostWrite], _: &mut Flash) {
        for write in writes.iter().flat_map(|write| write.page_by_page()) {
            self.note(format!("write {}", write.lpn.0), Some(write.tag));
        }
    }

    fn trim(&mut self, lpn: Lpn, tag: Tag, _: &mut Flash) {
        self.note(format!("trim {}", lpn.0), Some(tag));
    }

    fn trim_ranges(&mut self, ranges: &[Range<Lpn>], _: &mut Flash) {
        ranges.iter().for_each(|it| self.note(format!("trim {}..{}", it.start.0, it.end.0), None));
    }
}

impl Preconditioning for FakeFtl {}

impl Inspection for FakeFtl {
    fn counters(&mut self) -> &mut FtlCounters {
        &mut self.counters
    }

    fn map_size(&self) -> MapSize {
        MapSize { entry_bits: 0, bytes: 0 }
    }

    fn audit(&self) -> Result<(), Fault> {
        Ok(())
    }
}

/// It only carries the fake FTL's reports, so its size and its times do not matter.
fn idle_flash() -> Flash {
    let geometry = Geometry {
        channels: 1,
        chips_per_channel: 1,
        dies_per_chip: 1,
        planes_per_die: 1,
        blocks_per_plane: 64,
        pages_per_block: 32,
        pages_per_wordline: 1,
        page_bytes: PAGE as u32,
        oob_bytes: 0,
        bad_block_share: 0.0,
    };
    let timing = Timing {
        read: CellTimes::uniform(1),
        program: CellTimes::uniform(1),
        erase_ns: 1,
        suspend_ns: 0,
        min_run_ns: 0,
        redo_ns: 0,
        slc_read_ns: 0,
        slc_program_ns: 0,
        bus_transfers_per_s: 1_000_000_000,
        bus_width_bits: 8,
        command_cycles: 0,
    };
    let setup = FlashSetup {
        timing,
        commands: CommandSet { read_groups: 1, ..CommandSet::default() },
        scheduler: &SchedulerSettings::default(),
        strategy: &Strategy::all_static(),
        priority: &Default::default(),
        partitioning: &Partitioning::default(),
        user_pages: USER_PAGES,
        allocator: None,
        announces_transfers: false,
        has_one_shots: false,
        can_wear_out: false,
    };
    Flash::new(Array::new(geometry), setup, Probes::default()).unwrap()
}

/// What sets one test's drive apart.
#[derive(Default)]
pub struct Parts {
    pub buffer: Option<Buffer>,
    pub read_latency_ns: u64,
    pub write_latency_ns: u64,
    pub zones: Option<ZoneLayout>,
}

pub struct Rig {
    pub drive: Drive,
    calls: Arc<Mutex<Calls>>,
}

impl Rig {
    pub fn new(Parts { buffer, read_latency_ns, write_latency_ns, zones }: Parts) -> Rig {
        let host = HostSettings { queue_depth: 32, ..HostSettings::default() };
        let controller = ControllerSettings {
            read_latency_ns,
            write_latency_ns,
            ..ControllerSettings::default()
        };
        let (addresses, ftl) = (AddressSpace::new(PAGE as u32, USER_PAGES), FakeFtl::default());
        let interface = HostInterface::new(&host, &controller, addresses, None, zones);
        let (cache, calls) = (Cache::new(addresses, buffer, false), ftl.calls.clone());
        Rig { drive: Drive::new(&host, interface, cache, Box::new(ftl), idle_flash()), calls }
    }

    /// The methods that act return the calls that this made to the FTL, with commas between them.
    fn new_calls(&self) -> String {
        std::mem::take(&mut self.calls.lock().unwrap().new).join(", ")
    }

    pub fn submit_bytes(&mut self, op: Op, offset_bytes: u64, size_bytes: u64) -> String {
        let arrival_ns = self.drive.now_ns();
        self.drive
            .submit(&Request { arrival_ns, offset_bytes, size_bytes, op, ..Request::default() }, 0);
        self.new_calls()
    }

    /// Submits a request of one page.
    pub fn submit(&mut self, op: Op, lpn: u64) -> String {
        self.submit_bytes(op, lpn * PAGE, PAGE)
    }

    /// Ends the oldest unfinished call of this name.
    pub fn end(&mut self, call: &str) -> String {
        let mut calls = self.calls.lock().unwrap();
        let index = calls.unfinished.iter().position(|it| it.0 == call).unwrap();
        self.drive.below.flash.complete(calls.unfinished.remove(index).1);
        drop(calls);
        self.drive.take_news();
        self.new_calls()
    }

    /// Take the completions first, as the clock stops at one.
    pub fn wait_until(&mut self, time_ns: u64) -> String {
        assert_eq!(self.drive.advance(Wake::At(time_ns), time_ns), Halt::Done);
        assert_eq!(self.drive.now_ns(), time_ns);
        self.new_calls()
    }

    /// The numbers of the requests that have completed since it was last asked.
    pub fn completed(&mut self) -> Vec<u64> {
        std::iter::from_fn(|| self.drive.pop_completion()).map(|it| it.number).collect()
    }
}
