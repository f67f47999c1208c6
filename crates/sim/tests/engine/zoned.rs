//! Zoned drives: the zones' states, the times of resets and finishes, and amplification.

use flashlane_device::Device;
use flashlane_sim::{Mode, RunOptions};
use flashlane_workload::Op::{self, Append, Finish, Read, Reset, Trim, Write};
use flashlane_workload::Request;

use crate::support::*;

/// 48 zones of 192 KiB, which start 256 KiB apart. A program unit is half a zone.
fn drive(settings: &str) -> Device {
    let times = "ftl.zoned.reset_empty=1ms ftl.zoned.reset_full=5ms";
    one_tlc_die(&format!("ftl.kind=zoned initial.state=empty {times} {settings}"))
}

fn in_zone(zone: u64, op: Op, offset_kib: u64, size_kib: u64) -> Request {
    kib(op, 256 * zone + offset_kib, size_kib)
}

#[track_caller]
fn assert_refused(settings: &str, requests: &[Request], code: &str, words: &[&str]) {
    let run =
        flashlane_sim::run(&drive(settings), &listed(requests), &checked(Mode::Timed), &mut ());
    let error = run.err().unwrap();
    assert_eq!(error.diagnostic().unwrap().code, code, "{error}");
    assert!(words.iter().all(|it| error.to_string().contains(it)), "{error}");
}

#[test]
fn a_drive_filled_and_reset_three_times_has_an_amplification_of_one() {
    let device = drive("geometry.channels=2 ftl.zoned.dies=1");
    let fill = (0..96).flat_map(|zone| (0..6).map(move |it| in_zone(zone, Write, 32 * it, 32)));
    let read_and_reset =
        (0..96).flat_map(|zone| [in_zone(zone, Read, 0, 192), in_zone(zone, Reset, 0, 0)]);
    let round: Vec<_> = fill.chain(read_and_reset).collect();
    let figures = saturated(&device, &listed(&round.repeat(3)));
    assert_eq!(
        (figures.write_amplification, figures.write_amplification_bytes),
        (Some(1.0), Some(1.0))
    );
    assert_eq!((figures.flash.programs, figures.flash.erases), (3 * 96 * 12, 3 * 96 * 2));
    assert_eq!(
        (statistic(&figures, "zones", "resets"), figures.requests.unwritten_page_reads),
        (3 * 96, 0)
    );
}

#[test]
fn the_inside_shows_what_the_zones_hold() {
    let options = RunOptions { look_inside: true, ..checked(Mode::Timed) };
    let requests = one_by_one([
        in_zone(0, Write, 0, 192),
        in_zone(1, Write, 0, 8),
        in_zone(2, Write, 0, 96),
        in_zone(2, Reset, 0, 0),
    ]);
    let inside = outcome(&drive(""), &listed(&requests), &options).inside.unwrap();
    assert_eq!(inside.samples.last().unwrap().valid_pages.iter().sum::<u64>(), 50);
}

#[test]
fn a_generator_writes_zones_in_order_and_resets_them_when_it_wraps() {
    // Three fills of 48 zones, in six writes each.
    for (state, resets) in [("empty", 96), ("reads", 96), ("full", 144), ("aged", 144)] {
        let workload = open(format!(
            "synthetic:requests={},reads=0%,size=31KiB,addresses=sequential",
            864 + resets
        ));
        let figures = saturated(&drive(&format!("initial.state={state}")), &workload);
        assert_eq!(
            (figures.write_amplification, statistic(&figures, "zones", "resets")),
            (Some(1.0), resets)
        );
    }
}

#[test]
fn a_reset_takes_longer_the_more_was_written_and_holds_up_its_zone() {
    let requests = [
        in_zone(0, Reset, 0, 0),
        in_zone(0, Write, 0, 48),
        in_zone(0, Reset, 0, 0),
        in_zone(0, Write, 0, 192),
        in_zone(0, Reset, 0, 0),
    ];
    let latencies = |requests: &[Request]| {
        Vec::from_iter(logged(&drive(""), requests).1.iter().map(|it| it.latency_ns / 1000))
    };
    assert_eq!(latencies(&one_by_one(requests)), [1000, 0, 2000, 0, 5000]);
    assert_eq!(latencies(&requests), [1000, 1000, 3000, 3000, 8000]);
    // The controller resets one zone at a time, and other zones go on meanwhile.
    assert_eq!(
        latencies(&[in_zone(0, Reset, 0, 512), in_zone(2, Reset, 0, 0), in_zone(3, Write, 0, 4)]),
        [2000, 3000, 0]
    );
}

#[test]
fn a_finish_pads_the_zone_at_the_speed_of_writing() {
    let requests = one_by_one([
        in_zone(1, Write, 0, 8),
        in_zone(1, Finish, 0, 0),
        in_zone(2, Finish, 0, 0),
        in_zone(1, Read, 4, 8),
    ]);
    let (outcome, log) = logged(&drive(""), &requests);
    // Two program units, each six pages over the channel and one program.
    assert_eq!((log[1].latency_ns, log[2].latency_ns), (2 * (6 * 16_384 + 2_000_000), 0));
    let figures = outcome.summary.figures;
    assert_eq!(
        ["finishes", "padded_bytes"].map(|it| statistic(&figures, "zones", it)),
        [2, 184 << 10]
    );
    assert_eq!((figures.flash.reads, figures.requests.unwritten_page_reads), (1, 1));
}

#[test]
fn appends_land_at_the_write_pointer_in_order() {
    let (outcome, log) = logged(
        &drive(""),
        &[
            in_zone(1, Write, 0, 4),
            in_zone(1, Append, 0, 8),
            in_zone(1, Append, 0, 4),
            in_zone(1, Write, 16, 4),
        ],
    );
    let landed = log.iter().map(|it| (it.op, it.offset_bytes >> 10));
    assert_eq!(Vec::from_iter(landed), [(Write, 256), (Append, 260), (Append, 268), (Write, 272)]);
    assert_eq!(outcome.summary.figures.requests.writes, 4);
}

#[test]
fn what_a_zone_cannot_do_is_refused_with_the_request_and_the_pointer() {
    let (first, named) = (in_zone(1, Write, 0, 8), ["request 2", "offset 270336"]);
    assert_refused("", &[first, in_zone(1, Write, 12, 4)], "off-the-write-pointer", &named);
    assert_refused("", &[first, in_zone(1, Write, 0, 4)], "off-the-write-pointer", &named);
    assert_refused("", &[first, in_zone(1, Append, 0, 188)], "past-the-zone-capacity", &named);
    assert_refused("", &[first, in_zone(1, Write, 8, 3)], "part-of-a-block", &named);
    assert_refused(
        "",
        &[first, in_zone(1, Finish, 0, 0), in_zone(1, Append, 0, 4)],
        "zone-is-full",
        &["request 3"],
    );
    assert_refused("initial.state=full", &[first], "zone-is-full", &["request 1", "reset"]);
    assert_refused("", &[in_zone(48, Write, 0, 4)], "past-the-zones", &[]);
    assert_refused("", &[in_zone(47, Read, 252, 8)], "past-the-zones", &[]);
    assert_refused("", &[in_zone(47, Reset, 0, 512)], "past-the-zones", &[]);
    assert_refused("", &[in_zone(0, Trim, 0, 4)], "trim-of-a-zone", &["reset"]);
}

#[test]
fn a_closed_zone_stays_active_until_it_is_full_or_reset() {
    let limits = "ftl.zoned.max_open=1 ftl.zoned.max_active=2";
    let two = [0, 1, 0, 1].map(|zone| in_zone(zone, Append, 0, 4));
    for third in [in_zone(2, Write, 0, 4), in_zone(2, Finish, 0, 0)] {
        assert_refused(
            limits,
            &[&two[..], &[third]].concat(),
            "too-many-active-zones",
            &["request 5", "zone 2", "max_active"],
        );
        for frees in [in_zone(0, Reset, 0, 0), in_zone(1, Finish, 0, 0), in_zone(0, Write, 8, 184)]
        {
            assert_eq!(logged(&drive(limits), &[&two[..], &[frees, third]].concat()).1.len(), 6);
        }
    }
}

#[test]
fn a_write_does_not_take_the_buffer_from_a_zone_that_is_still_to_be_finished() {
    let requests = [
        in_zone(0, Reset, 0, 0),
        in_zone(0, Write, 0, 92),
        in_zone(0, Finish, 0, 0),
        in_zone(1, Write, 0, 8),
    ];
    assert_eq!(logged(&drive("buffer.size=96KiB"), &requests).1.len(), 4);
}

#[test]
fn reads_loads_the_zones_that_are_read_and_never_expected_empty() {
    let requests = one_by_one([
        in_zone(0, Read, 0, 4),
        in_zone(1, Read, 0, 4),
        in_zone(1, Write, 0, 4),
        in_zone(2, Read, 0, 4),
        in_zone(2, Reset, 0, 0),
        in_zone(2, Write, 0, 4),
        in_zone(3, Reset, 0, 0),
        in_zone(3, Read, 0, 4),
    ]);
    let log = logged(&drive("initial.state=reads"), &requests).1;
    let reads = log.iter().filter(|it| it.op == Read).map(|it| it.latency_ns);
    assert_eq!(Vec::from_iter(reads), [54_096, 0, 54_096, 0]);
}

#[test]
fn the_zone_that_was_opened_first_is_closed_to_open_another() {
    // Only a refusal shows whether an active zone is open or closed.
    let limits = "ftl.zoned.max_open=2 ftl.zoned.max_active=3 buffer.size=1MiB";
    let writes = [(0, 0), (0, 4), (1, 0), (2, 0)].map(|(zone, at)| in_zone(zone, Write, at, 4));
    for (count, zone, state) in [(3, 0, "open"), (4, 0, "closed"), (4, 1, "open")] {
        let stray = in_zone(zone, Write, 64, 4);
        let requests = one_by_one(writes[..count].iter().copied().chain([stray]));
        let words = format!("zone {zone} is {state}");
        assert_refused(limits, &requests, "off-the-write-pointer", &[&words]);
    }
}

#[test]
fn a_tenants_resets_are_not_trims() {
    let table =
        "arrival_ns,op,offset,size,tenant\n0,write,0,4096,a\n1,finish,0,0,a\n2,reset,0,0,a\n";
    let outcome = outcome(&drive(""), &experiment("csv", table), &checked(Mode::Timed));
    let requests = &tenants_of(&outcome)[0].requests;
    assert_eq!((requests.total, requests.writes, requests.trims), (3, 1, 0));
}
