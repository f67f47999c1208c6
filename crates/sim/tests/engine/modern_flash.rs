//! Page types, partial reads, read groups, suspension and one-shot programs, worked out by hand.

use flashlane_workload::Op::{Read, Write};
use flashlane_workload::Request;

use crate::cases::Case;
use crate::support::*;

fn on_tlc(settings: &str, requests: &[Request]) -> Vec<u64> {
    logged(&one_tlc_die(settings), requests).1.iter().map(|it| it.latency_ns).collect()
}

#[test]
fn a_read_takes_its_page_types_time_and_moves_only_its_units() {
    assert_eq!(on_tlc("", &[kib(Read, 0, 4)]), [54_096]);
    assert_eq!(on_tlc("", &[kib(Read, 32, 4)]), [64_096]);
    assert_eq!(on_tlc("commands.partial_read=false", &[kib(Read, 0, 4)]), [66_384]);
    assert_eq!(on_tlc("", &[kib(Read, 0, 32)]), [82_768]);
    // Two requests do not share a read, even of one page.
    assert_eq!(on_tlc("", &[kib(Read, 0, 4), kib(Read, 4, 4)]), [54_096, 108_192]);
}

#[test]
fn read_groups_sense_side_by_side() {
    let reads = [kib(Read, 0, 4), kib(Read, 48, 4)];
    assert_eq!(on_tlc("", &reads), [54_096, 118_192]);
    assert_eq!(on_tlc("commands.read_groups=2", &reads), [54_096, 64_096]);
    // The later read is of the faster page type, so it is the first to move out.
    let crossed = [kib(Read, 64, 4), at(1000, kib(Read, 16, 4))];
    assert_eq!(on_tlc("commands.read_groups=2", &crossed), [74_096, 54_096]);
}

#[test]
fn a_write_completes_once_it_is_buffered_and_a_slot_is_free_when_its_program_ends() {
    let (outcome, log) = logged(&one_tlc_die("controller.write_latency=10us"), &[kib(Write, 0, 4)]);
    let figures = outcome.summary.figures;
    assert_eq!(
        (log[0].latency_ns, figures.flash.programs, figures.buffer.unwrap().dirty_pages),
        (10_000, 0, 1)
    );
    assert_eq!(
        on_tlc("buffer.size=96KiB", &[kib(Write, 0, 96), kib(Write, 96, 96)]),
        [0, 2_098_304]
    );
    assert_eq!(on_tlc("", &[kib(Write, 0, 96), at(500_000, kib(Read, 0, 4))]), [0, 0]);
}

#[test]
fn a_host_read_suspends_a_program() {
    let read_at = |arrival_ns| at(arrival_ns, kib(Read, 960, 4));
    let requests = [kib(Write, 0, 96), read_at(500_000), read_at(1_000_000)];
    let with = |settings: &str, count| {
        on_tlc(&format!("timing.suspend=20us {settings}"), &requests[..count]).split_off(1)
    };
    assert_eq!(with("", 2), [1_652_400]);
    assert_eq!(with("commands.suspend=erase", 2), [1_652_400]);
    assert_eq!(with("commands.suspend=all", 2), [74_096]);
    assert_eq!(with("commands.suspend=all timing.min_run=1ms", 2), [672_400]);
    assert_eq!(with("commands.suspend=all commands.max_suspends=1", 3), [74_096, 1_226_496]);

    let outcome = logged(&one_tlc_die("timing.suspend=20us commands.suspend=all"), &requests).0;
    let spans =
        |name| Vec::from_iter(commands(&outcome, name).iter().map(|it| (it.start_ns, it.end_ns)));
    assert_eq!(spans("program"), [(81_920, 500_000)]);
    assert_eq!(spans("suspend"), [(500_000, 520_000), (1_000_000, 1_020_000)]);
    assert_eq!(spans("resume"), [(574_096, 1_000_000), (1_074_096, 2_098_304 + 2 * 74_096)]);
    assert_eq!(outcome.summary.figures.suspensions.program, 2);
}

#[test]
fn read_data_passes_between_the_pages_of_a_program() {
    // Units from 96 KiB are on the second die. Its read is sensed at 50 us, during the fourth page.
    let two_dies = "geometry.chips_per_channel=2";
    let (outcome, log) = logged(&one_tlc_die(two_dies), &[kib(Write, 0, 96), kib(Read, 96, 4)]);
    assert_eq!(log[1].latency_ns, 4 * 16_384 + 4096);
    assert_eq!(commands(&outcome, "program")[0].end_ns, 6 * 16_384 + 4096 + 2_000_000);
}

#[test]
fn a_list_of_program_times_is_summed_in_one_shot_and_taken_by_page_otherwise() {
    let times = "timing.program=[100us,300us,600us]";
    let writes = [kib(Write, 0, 96), kib(Write, 96, 96)];
    assert_eq!(on_tlc(&format!("{times} buffer.size=96KiB"), &writes), [0, 1_098_304]);
    let paged = format!("{times} ftl.kind=page buffer.size=0B initial.state=empty");
    let expected = [100_000, 300_000, 600_000, 100_000].map(|cell_ns| 16_384 + cell_ns);
    assert_eq!(on_tlc(&paged, &one_by_one([kib(Write, 0, 16); 4])), expected);
}

#[test]
fn the_papers_ftls_read_sectors_and_suspend_too() {
    for kind in ["page", "dftl", "block", "fast"] {
        let drive = format!("ftl.kind={kind} buffer.size=0B ftl.random_logs=2 initial.state=reads");
        // 1,000 bytes from offset 300 touch three sectors.
        assert_eq!(on_tlc(&drive, &[request(Read, 0, 300, 1000)]), [50_000 + 3 * 512], "{kind}");
    }
    // The read is of block 0 of the other plane. The program has 2,016,384 - 500,000 ns left.
    let drive = "ftl.kind=page buffer.size=0B commands.suspend=all timing.suspend=20us";
    let requests = [kib(Write, 0, 16), at(500_000, kib(Read, 16, 4))];
    assert_eq!(on_tlc(drive, &requests), [2_016_384 + 74_096, 74_096]);
}

#[test]
fn a_block_under_a_program_is_not_read() {
    let drive = "ftl.kind=page buffer.size=0B initial.state=reads commands.suspend=all";
    // Page 0 is the first of the block in which page 2 is being programmed.
    let requests = [kib(Write, 32, 16), at(500_000, kib(Read, 0, 4))];
    assert_eq!(on_tlc(drive, &requests), [2_016_384, 2_016_384 + 54_096 - 500_000]);
}

#[test]
fn a_program_goes_next_after_a_burst_of_reads() {
    let mut requests = vec![kib(Read, 960, 4); 5];
    requests.push(kib(Write, 0, 96));
    let ends = |reads: [u64; 5], held: usize| {
        Vec::from_iter(
            (0..)
                .zip(reads)
                .map(|(index, count)| count * 54_096 + if index >= held { 2_098_304 } else { 0 }),
        )
    };
    assert_eq!(on_tlc("", &requests)[..5], ends([1, 2, 3, 4, 5], 5));
    assert_eq!(on_tlc("scheduler.read_burst=2", &requests)[..5], ends([1, 2, 3, 4, 5], 2));
    // With suspension: two reads, the load, two reads in a stop, and then the program runs to its end.
    let suspending = on_tlc("scheduler.read_burst=2 commands.suspend=all", &requests);
    assert_eq!(
        suspending[2..5],
        [3 * 54_096 + 98_304, 4 * 54_096 + 98_304, 5 * 54_096 + 2_098_304]
    );
}

#[test]
fn a_feature_that_never_comes_into_play_changes_no_result() {
    let plain = "commands.read_groups=1 commands.suspend=off scheduler.read_burst=unlimited \
                 geometry.pages_per_wordline=2 timing.read=20us timing.program=200us";
    for seed in 0..60 {
        let case = Case::draw(seed, ["page", "dftl", "fast"][seed as usize % 3]);
        let figures = |settings: &str| {
            let device = device("hu2013", &format!("{} {plain} {settings}", case.settings));
            let outcome = outcome(&device, &listed(&case.requests(&device)), &case.options());
            let figures = outcome.summary.figures;
            format!("{:?} {:?}", figures.latency_us, figures.flash)
        };
        let expected = figures("");
        for idle in [
            "scheduler.read_burst=1000000",
            "commands.suspend=all commands.max_suspends=0",
            "timing.read=[20us,20us] timing.program=[200us,200us]",
        ] {
            assert_eq!(figures(idle), expected, "seed {seed} with {idle}");
        }
    }
}
