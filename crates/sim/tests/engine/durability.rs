//! Flushes and FUA writes, with times that are worked out by hand.

use flashlane_device::Device;
use flashlane_sim::{Mode, RequestRecord};
use flashlane_workload::{Op, Request};

use crate::support::*;

const VOLATILE: &str = "buffer.protected=false";
/// On [`one_tlc_die`], a program unit's transfer and its program.
const UNIT_NS: u64 = 98_304 + 2_000_000;
/// On `hu2013`, those of a page: 7 cycles and 2,112 bytes at 25 ns, and 200 us.
const PAGE_NS: u64 = 52_975 + 200_000;

fn fua(request: Request) -> Request {
    Request { fua: true, ..request }
}

fn latencies_on(device: &Device, requests: &[Request]) -> Vec<u64> {
    logged(device, requests).1.iter().map(|it| it.latency_ns).collect()
}

#[test]
fn a_flush_pads_and_programs_the_unit_unless_the_buffer_is_protected() {
    let requests = [kib(Op::Write, 0, 4), Request::flush(1_000)];
    for (settings, flush_ns, programs) in [
        ("", 0, 0),
        (VOLATILE, 2_098_304, 6),
        ("controller.flush_latency=30us", 30_000, 0),
        ("buffer.protected=false controller.flush_latency=30us", 2_128_304, 6),
    ] {
        let (outcome, log) = logged(&one_tlc_die(settings), &requests);
        let figures = &outcome.summary.figures;
        assert_eq!([log[0].latency_ns, log[1].latency_ns], [0, flush_ns], "{settings}");
        assert_eq!((figures.requests.flushes, figures.flash.programs), (1, programs));
        assert_within(
            1e-3,
            1.0 + figures.latency_us.flush.mean.unwrap(),
            1.0 + flush_ns as f64 / 1e3,
        );
    }
}

#[test]
fn the_log_splits_a_flush_into_its_transfer_and_its_program() {
    let device = one_tlc_die("buffer.protected=false controller.flush_latency=30us");
    let (outcome, log) = logged(&device, &[kib(Op::Write, 0, 4), Request::flush(1_000)]);
    let RequestRecord { op, controller_ns, contention_ns, transfer_ns, cell_ns, .. } = log[1];
    assert_eq!((op, controller_ns, contention_ns), (Op::Flush, 30_000, 0));
    assert_eq!((transfer_ns, cell_ns), (98_304, 2_000_000));
    assert_eq!(commands(&outcome, "program")[0].cause, "padding");
    assert_eq!(outcome.summary.figures.write_amplification, Some(24.0));
}

#[test]
fn a_flush_waits_only_for_what_is_left_of_a_program() {
    let requests = [
        Request::flush(0),
        kib(Op::Write, 0, 96),
        Request::flush(500_000),
        Request::flush(9_000_000),
    ];
    let (outcome, log) = logged(&one_tlc_die(VOLATILE), &requests);
    assert_eq!(Vec::from_iter(log.iter().map(|it| it.latency_ns)), [0, 0, UNIT_NS - 500_000, 0]);
    assert_eq!(outcome.summary.figures.flash.programs_by_cause.padding, 0);
}

#[test]
fn flushes_that_wait_together_share_a_program() {
    let synced = |us: u64| [at(us * 1_000, kib(Op::Write, 4 * us, 4)), Request::flush(us * 1_000)];
    let (outcome, log) = logged(&one_tlc_die(VOLATILE), &[0, 10, 20, 30].map(synced).concat());
    let ends = log.iter().filter(|it| it.op == Op::Flush).map(|it| it.arrival_ns + it.latency_ns);
    assert_eq!(Vec::from_iter(ends), [UNIT_NS, 2 * UNIT_NS, 2 * UNIT_NS, 2 * UNIT_NS]);
    assert_eq!(outcome.summary.figures.flash.programs, 12);
}

#[test]
fn a_fua_write_waits_for_its_own_stream_only() {
    let hinted = |hint, offset_kib| Request { hint, ..kib(Op::Write, offset_kib, 4) };
    let requests = [hinted(1, 0), fua(hinted(2, 4)), Request::flush(5_000_000)];
    let hints = "gc.placement=hints ftl.superblock.handles=2 controller.flush_latency=7us";
    assert_eq!(latencies_on(&one_tlc_die(hints), &requests), [0, 0, 7_000]);
    let (outcome, log) = logged(&one_tlc_die(&format!("{hints} {VOLATILE}")), &requests);
    let rows = Vec::from_iter(log.iter().map(|it| (it.fua, it.latency_ns)));
    assert_eq!(rows, [(false, 0), (true, UNIT_NS), (false, UNIT_NS + 7_000)]);
    assert_eq!(outcome.summary.figures.requests.fua_writes, 1);
}

#[test]
fn a_write_back_buffer_gives_up_all_pages_for_a_flush_and_one_for_a_fua_write() {
    let device = device("hu2013", "buffer.size=64KiB buffer.protected=false");
    let (outcome, log) = logged(&device, &[write(0), fua(write(1))]);
    let figures = &outcome.summary.figures;
    assert_eq!((log[0].latency_ns, log[1].latency_ns, log[1].cell_ns), (0, PAGE_NS, 200_000));
    assert_eq!((figures.flash.programs, figures.buffer.as_ref().unwrap().dirty_pages), (1, 1));
    // The two pages are on different channels.
    assert_eq!(latencies_on(&device, &[write(0), write(1), Request::flush(5)]), [0, 0, PAGE_NS]);
}

#[test]
fn a_write_that_is_acknowledged_at_its_transfer_is_not_yet_durable() {
    let requests = [write(0), Request::flush(60_000), at(1_000_000, fua(write(1)))];
    let settings = "host.write_ack=transfer buffer.protected";
    assert_eq!(latencies(&format!("{settings}=true"), &requests), [52_975, 0, 52_975]);
    assert_eq!(
        latencies(&format!("{settings}=false"), &requests),
        [52_975, PAGE_NS - 60_000, PAGE_NS]
    );
}

#[test]
fn every_ftl_programs_for_a_flush_and_for_a_fua_write() {
    for kind in flashlane_ftl::KINDS {
        let settings = format!(
            "{} buffer.size=64KiB initial.state=empty ftl.spare_factor=0.4 {VOLATILE}",
            of_kind(kind)
        );
        let requests = one_by_one([write(0), Request::flush(0), Request::flush(0), fua(write(1))]);
        let found = latencies_on(&shaped([2, 1, 2, 2, 32, 16], &settings), &requests);
        assert!(
            found.chunks(2).all(|it| it[0] == 0 && it[1] >= PAGE_NS),
            "{}: {found:?}",
            kind.name
        );
    }
}

#[test]
fn a_zone_keeps_its_addresses_while_its_last_data_is_saved_apart() {
    let device = one_tlc_die("ftl.kind=zoned initial.state=empty buffer.protected=false");
    let synced = (0..30).flat_map(|unit| [kib(Op::Write, 4 * unit, 4), Request::flush(0)]);
    let (outcome, log) = logged(&device, &one_by_one(synced.chain([kib(Op::Read, 0, 120)])));
    // The 24th write fills the zone's own program unit, which leaves its flush nothing to do.
    let flushes = log.iter().filter(|it| it.op == Op::Flush).map(|it| it.latency_ns);
    assert!(flushes.eq((0..30).map(|unit| if unit == 23 { 0 } else { UNIT_NS })));
    let causes = &outcome.summary.figures.flash.programs_by_cause;
    assert_eq!((causes.host, causes.padding), (6, 29 * 6));
}

/// The ranges are those of 19 drives in TheJJ/ceph-diskbench (CC0).
#[test]
fn a_synced_write_takes_as_long_as_on_real_drives_of_each_presets_class() {
    let synced =
        open("synthetic:requests=300,reads=0%,size=4KiB,addresses=sequential,flush_every=1");
    for (presets, range_us) in
        [(["nvme-tlc", "pm9a3"], 16.0..79.0), (["client-tlc", "client-dramless"], 570.0..2604.0)]
    {
        for preset in presets {
            let device = Device::preset(preset, &[("host.queue_depth", "1")]).unwrap();
            let found = figures(&device, &synced, Mode::Saturated).latency_us;
            let synced_us = found.write.mean.unwrap() + found.flush.mean.unwrap();
            assert!(range_us.contains(&synced_us), "{preset}: {synced_us}");
        }
    }
}

#[test]
fn tenants_count_their_own_flushes_and_their_iops_leave_them_out() {
    let writer = |keys| (keys, "mode='saturated';queue_depth=1");
    let tenants =
        ["requests=48,reads=0%,size=4KiB,flush_every=4", "requests=48,reads=0%,size=4KiB"];
    let outcome =
        outcome(&one_tlc_die(VOLATILE), &mix(&tenants.map(writer)), &checked(Mode::Timed));
    let (synced, plain) = (tenants_of(&outcome)[0], tenants_of(&outcome)[1]);
    assert_eq!(
        [synced, plain].map(|it| (it.requests.flushes, it.requests.total)),
        [(12, 60), (0, 48)]
    );
    assert!(synced.latency_us.flush.mean > Some(2098.0) && plain.latency_us.flush.mean.is_none());
    assert_within(0.05, synced.iops.unwrap(), 48.0 / synced.duration_s);
}

#[test]
fn without_flushes_an_unprotected_drive_collects_as_a_protected_one_does() {
    let [protected, volatile] = ["", VOLATILE].map(|settings| {
        let device = one_tlc_die(&format!("geometry.pages_per_block=48 {settings}"));
        let writes = open("synthetic:requests=60000,reads=0%,size=4KiB");
        outcome(&device, &writes, &checked(Mode::Saturated)).summary.figures
    });
    assert!(protected.write_amplification > Some(1.8));
    assert_within(
        0.03,
        volatile.write_amplification.unwrap(),
        protected.write_amplification.unwrap(),
    );
    assert_within(0.05, volatile.iops.unwrap(), protected.iops.unwrap());
}
