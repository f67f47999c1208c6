//! The checkers can fail: an FTL with a planted fault is caught, for each kind of fault.

use flashlane_nand::Page;
use flashlane_workload::{Op, Options, Request, Workload};

use crate::allocation::MapSize;
use crate::device::Device;
use crate::error::Fault;
use crate::ftl::{Ftl, FtlCounters};
use crate::scheduler::{Placer, Port, Untimed};
use crate::work::{Cause, Data, Lpa, PageWrite, Ticket, Work};
use crate::{RunOptions, initial};

#[derive(Clone, Copy, PartialEq)]
enum Planted {
    Nothing,
    KeepsOldAddress,
    ErasesLiveData,
    IgnoresTrims,
    ProgramsInPlace,
    LosesReads,
}

/// Keeps one logical page, as a log in block 0 of plane 0.
struct Faulty {
    planted: Planted,
    next_page: u32,
    newest: Option<Page>,
    counters: FtlCounters,
}

impl Placer for Faulty {}

impl Ftl for Faulty {
    fn read(&mut self, _: Lpa, ticket: Ticket, port: &mut Port<'_>) {
        match self.newest {
            _ if self.planted == Planted::LosesReads => {}
            Some(at) => port.submit(Work::read(at, Cause::Host).answering(ticket)),
            None => port.answer_unwritten(ticket),
        }
    }

    fn write(&mut self, writes: &[PageWrite], port: &mut Port<'_>) {
        let at = Page { page: self.next_page, ..Page::default() };
        self.next_page += u32::from(self.planted != Planted::ProgramsInPlace);
        if self.newest.is_none() || self.planted != Planted::KeepsOldAddress {
            self.newest = Some(at);
        }
        port.submit(Work::program(at, writes[0].data, Cause::Host).answering(writes[0].ticket));
        if self.planted == Planted::ErasesLiveData {
            port.submit(Work::erase(Page::default(), Cause::Collection));
        }
    }

    fn trim(&mut self, _: Lpa, ticket: Ticket, port: &mut Port<'_>) {
        self.newest.take_if(|_| self.planted != Planted::IgnoresTrims);
        port.answer(ticket, Data::NONE);
    }

    fn preload(&mut self, _: &[Lpa], _: &mut Untimed<'_>) -> Result<(), Fault> {
        Ok(())
    }

    fn overwrite(&mut self, _: &[Lpa], _: &mut Untimed<'_>) -> Result<(), Fault> {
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
    let device = Device::preset("hu2013", &[("initial.state", "empty")]).unwrap();
    let ops = [Op::Write, Op::Write, Op::Read, Op::Trim, Op::Read];
    let request = |(second, op): (u64, Op)| Request {
        arrival_ns: second << 30,
        offset_bytes: 0,
        size_bytes: 2048,
        op,
    };
    let workload =
        Workload::from_requests((0..).zip(ops).map(request).collect(), &Options::default())
            .unwrap();
    let ftl: Box<dyn Ftl> =
        Box::new(Faulty { planted, next_page: 0, newest: None, counters: FtlCounters::default() });
    let (options, array) =
        (RunOptions { check, ..RunOptions::default() }, initial::new_array(&device, 1));
    let result = crate::run::simulate(&device, &workload, &options, &mut (), array, ftl);
    result.err().map(|error| error.to_string()).unwrap_or_default()
}

#[test]
fn the_shadow_map_catches_wrong_data_that_an_unchecked_run_misses() {
    assert_eq!(complaint(Planted::Nothing, true), "");
    for (planted, expected) in [
        (Planted::KeepsOldAddress, "got page write 1, not page write 2"),
        (Planted::ErasesLiveData, "got nothing, not page write 2"),
        (Planted::IgnoresTrims, "got page write 2, not nothing"),
    ] {
        assert!(complaint(planted, true).contains(expected), "{expected}");
        assert_eq!(complaint(planted, false), "");
    }
}

#[test]
fn a_broken_rule_or_an_unserved_request_fails_even_an_unchecked_run() {
    assert!(complaint(Planted::ProgramsInPlace, false).contains("the flash refused a command"));
    assert!(complaint(Planted::LosesReads, false).contains("2 requests unserved"));
}

#[test]
fn the_auditor_catches_an_array_that_lets_dies_overlap() {
    let strict = Device::preset("hu2013", &[("commands.interleave", "off")]).unwrap();
    let lax = Device::preset("hu2013", &[("commands.interleave", "independent")]).unwrap();
    let options = RunOptions { check: true, ..RunOptions::default() };
    let array = initial::new_array(&lax, 1);
    let setup = crate::ftl::Setup { device: &lax, array: &array, seed: 1, requests: 0 };
    let ftl = (lax.ftl.kind.build)(&setup).unwrap();
    let mut drive = crate::drive::Drive::new(&lax, &options, array, ftl).unwrap();
    let auditor =
        crate::watch::Auditor::new(strict.geometry, strict.timing, strict.commands.interleave);
    drive.below.scheduler.watch.as_mut().unwrap().auditor = Some(auditor);
    drive
        .admit(&Request { arrival_ns: 0, offset_bytes: 0, size_bytes: 17 * 2048, op: Op::Write })
        .unwrap();
    assert!(drive.step(u64::MAX).unwrap_err().to_string().contains("a chip used twice at once"));
}
