//! The checkers can fail: an FTL with a planted fault is caught, for each kind of fault.

use std::ops::Range;

use flashlane_base::{Fault, Lpn, Pba, Ppa};
use flashlane_check::Auditor;
use flashlane_device::Device;
use flashlane_flash::{Cause, DynamicAllocation, Flash, HostRead, HostWrite, Tag, Transaction};
use flashlane_ftl::{DataPath, Ftl, FtlCounters, Inspection, MapSize, Preconditioning};
use flashlane_workload::{Op, Request, Workload};

use crate::assembly::Parts;
use crate::initial::new_array;
use crate::options::RunOptions;
use crate::run::replay_on;
use crate::simulation::Simulation;
use crate::stack::Storage;

#[derive(Clone, Copy, PartialEq)]
enum Planted {
    Nothing,
    KeepsOldAddress,
    ErasesLiveData,
    IgnoresTrims,
    ProgramsInPlace,
    LosesReads,
    /// It takes a write over from the buffer before its program has ended, and ignores flushes.
    IgnoresFlushes,
}

/// Keeps one logical page, as a log in block 0 of plane 0.
#[derive(Clone)]
struct Faulty {
    planted: Planted,
    next_page: u32,
    newest: Option<Ppa>,
    counters: FtlCounters,
}

impl DynamicAllocation for Faulty {}

impl DataPath for Faulty {
    fn read(&mut self, read: HostRead, flash: &mut Flash) {
        match self.newest {
            _ if self.planted == Planted::LosesReads => {}
            Some(at) => flash.submit(Transaction::host_read(at, read)),
            None => flash.complete_unwritten(read.tag),
        }
    }

    fn write(&mut self, writes: &[HostWrite], flash: &mut Flash) {
        let at = Ppa { page: self.next_page, ..Ppa::default() };
        self.next_page += u32::from(self.planted != Planted::ProgramsInPlace);
        if self.newest.is_none() || self.planted != Planted::KeepsOldAddress {
            self.newest = Some(at);
        }
        let program = Transaction::program(at, writes[0].data, Cause::Host);
        if self.planted == Planted::IgnoresFlushes {
            flash.complete(writes[0].tag);
            return flash.submit(program);
        }
        flash.submit(program.completing(writes[0].tag));
        if self.planted == Planted::ErasesLiveData {
            flash.submit(Transaction::erase(Pba::default(), Cause::Gc));
        }
    }

    fn trim_ranges(&mut self, ranges: &[Range<Lpn>], _: &mut Flash) {
        assert!(ranges.is_empty(), "these tests trim one page at a time");
    }

    fn trim(&mut self, _: Lpn, tag: Tag, flash: &mut Flash) {
        self.newest.take_if(|_| self.planted != Planted::IgnoresTrims);
        flash.complete(tag);
    }
}

impl Preconditioning for Faulty {}

impl Inspection for Faulty {
    fn audit(&self) -> Result<(), Fault> {
        Ok(())
    }

    fn counters(&mut self) -> &mut FtlCounters {
        &mut self.counters
    }

    fn map_size(&self) -> MapSize {
        MapSize { entry_bits: 0, bytes: 0 }
    }
}

fn complaint(planted: Planted, check: bool) -> String {
    let ops = [Op::Write, Op::Write, Op::Read, Op::Trim, Op::Read];
    let request = |(second, op): (u64, Op)| Request {
        arrival_ns: second << 30,
        offset_bytes: 0,
        size_bytes: 2048,
        op,
        ..Request::default()
    };
    complaint_about((0..).zip(ops).map(request).collect(), &[], planted, check)
}

fn complaint_about(
    requests: Vec<Request>,
    settings: &[(&str, &str)],
    planted: Planted,
    check: bool,
) -> String {
    let device =
        Device::preset("hu2013", &[&[("initial.state", "empty")], settings].concat()).unwrap();
    let workload = Workload::from_requests(requests, &Default::default()).unwrap();
    let ftl: Box<dyn Ftl> =
        Box::new(Faulty { planted, next_page: 0, newest: None, counters: FtlCounters::default() });
    let (options, array) = (RunOptions { check, ..RunOptions::default() }, new_array(&device, 1));
    let parts = Parts {
        device: &device,
        options: &options,
        array,
        partitioning: Default::default(),
        requests: 5,
    };
    let storage = Storage::Drive(Box::new(parts.assemble(ftl).unwrap()));
    let simulation = Simulation::on(storage, &device, &options);
    let result = replay_on(simulation, &workload, &options, &mut ());
    result.err().map(|error| error.to_string()).unwrap_or_default()
}

#[test]
fn the_checkers_catch_what_an_unchecked_run_misses() {
    assert_eq!(complaint(Planted::Nothing, true), "");
    for (planted, expected) in [
        (Planted::KeepsOldAddress, "got page 0 of request 1, not page 0 of request 2"),
        (Planted::ErasesLiveData, "got nothing, not page 0 of request 2"),
        (Planted::IgnoresTrims, "got page 0 of request 2, not nothing"),
        (Planted::ProgramsInPlace, "again without an erase"),
    ] {
        assert!(complaint(planted, true).contains(expected), "{expected}");
        assert_eq!(complaint(planted, false), "");
    }
}

#[test]
fn the_durability_checker_catches_data_that_is_acknowledged_and_not_on_flash() {
    let write = Request { op: Op::Write, size_bytes: 2048, ..Request::default() };
    let (flushed, forced) = ([write, Request::flush(1_000)], [Request { fua: true, ..write }]);
    let complaint = |requests: &[Request], protected, planted, check| {
        let settings = [("buffer.size", "8KiB"), ("buffer.protected", protected)];
        complaint_about(requests.to_vec(), &settings, planted, check)
    };
    for (requests, planted, expected) in [
        (
            &flushed[..],
            Planted::IgnoresFlushes,
            "request 2 completes at 1000 ns, while logical page 0",
        ),
        (&forced, Planted::IgnoresFlushes, "request 1 completes at 0 ns, while logical page 0"),
        (&flushed, Planted::ErasesLiveData, "leaves logical page 0 only in unprotected memory"),
    ] {
        let found = complaint(requests, "false", planted, true);
        assert!(found.contains(expected), "{found}");
        assert_eq!(complaint(requests, "false", planted, false), "");
        assert_eq!(complaint(requests, "true", planted, true), "");
        assert_eq!(complaint(requests, "false", Planted::Nothing, true), "");
    }
}

#[test]
fn an_unserved_request_fails_even_an_unchecked_run() {
    assert!(complaint(Planted::LosesReads, false).contains("2 requests unserved"));
}

#[test]
fn the_auditor_catches_an_array_that_lets_dies_overlap() {
    let strict = Device::preset("hu2013", &[("commands.interleave", "off")]).unwrap();
    let lax = Device::preset("hu2013", &[("commands.interleave", "independent")]).unwrap();
    let mut drive = Simulation::new(&lax, &RunOptions::default(), None, &mut ()).unwrap();
    drive.probes().attach(Auditor::new(strict.geometry, strict.timing, strict.commands));
    drive.submit(Request { size_bytes: 17 * 2048, op: Op::Write, ..Request::default() });
    assert!(drive.drain(&mut ()).unwrap_err().to_string().contains("a chip used twice at once"));
}
