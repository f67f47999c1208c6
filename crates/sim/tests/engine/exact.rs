//! Latencies worked out by hand, on an idle `hu2013`.

use flashlane_ftl::page_map_size;
use flashlane_policy::allocation::Strategy;
use flashlane_workload::Op;

use crate::support::*;

const X: u64 = 52_800;
const C: u64 = 175;
const WRITE: u64 = C + X + 200_000;
const READ: u64 = C + 20_000 + X;

#[test]
fn one_request() {
    assert_eq!(latencies("", &[write(0)]), [252_975]);
    assert_eq!(latencies("", &[read(0)]), [72_975]);
    assert_eq!(latencies("", &[sized(4 * PAGE, write(0))]), [252_975]);
    assert_eq!(latencies("allocation.strategy=PDWC", &[sized(4 * PAGE, write(0))]), [411_900]);
    assert_eq!(latencies("host.write_ack=transfer", &[write(0)]), [52_975]);
    assert_eq!(
        latencies("initial.state=full geometry.blocks_per_plane=16", &[sized(512, write(0))]),
        [325_950]
    );
    assert_eq!(latencies("timing.bus_width=16", &[write(0)]), [WRITE - X / 2]);
}

#[test]
fn two_writes() {
    let pair = [write(0), write(1)];
    assert_eq!(latencies("", &[write(0), write(64)]), [252_975, 505_950]);
    assert_eq!(latencies("allocation.strategy=F", &[write(0), write(64)]), [252_975, 252_975]);
    assert_eq!(latencies("allocation.strategy=DPWC", &pair), [252_975, 305_950]);
    assert_eq!(
        latencies("allocation.strategy=DPWC commands.interleave=off", &pair),
        [252_975, 505_950]
    );
    assert_eq!(latencies("allocation.strategy=PDWC", &pair), [305_950, 305_950]);
    assert_eq!(
        latencies("allocation.strategy=PDWC commands.multiplane_write=off", &pair),
        [WRITE, 2 * WRITE]
    );
    assert_eq!(
        latencies("allocation.strategy=PDWC host.write_ack=transfer", &pair),
        [C + X, 2 * (C + X)]
    );

    let staggered = [write(0), at(100_000, write(1))];
    assert_eq!(latencies("allocation.strategy=DPWC", &staggered)[1], 405_950);
    assert_eq!(
        latencies("allocation.strategy=DPWC commands.interleave=independent", &staggered)[1],
        252_975
    );
}

#[test]
fn two_reads() {
    let pair = [read(0), read(1)];
    assert_eq!(latencies("allocation.strategy=WCDP", &pair), [72_975, 125_775]);
    assert_eq!(latencies("allocation.strategy=PDWC", &pair), [73_150, 125_950]);
    assert_eq!(
        latencies("allocation.strategy=PDWC commands.multiplane_read=false", &pair),
        [READ, 2 * READ]
    );
    assert_eq!(
        latencies("allocation.strategy=DPWC commands.interleave=off", &pair),
        [READ, 2 * READ]
    );
}

#[test]
fn reads_pass_writes_unless_the_scheduler_keeps_their_order() {
    let requests = [write(0), at(1, write(64)), at(2, read(128)), at(3, read(1))];
    assert_eq!(latencies("", &requests), [WRITE, 2 * WRITE + READ - 1, WRITE + READ - 2, READ]);
    // The last read is on an idle channel, but may not start before the read ahead of it.
    let in_order = [WRITE, 2 * WRITE - 1, 2 * WRITE + READ - 2, 2 * WRITE + READ - 3];
    assert_eq!(latencies("scheduler.policy=fifo", &requests), in_order);
    let batched =
        latencies("scheduler.policy=fifo allocation.strategy=PDWC", &[sized(4 * PAGE, write(0))]);
    assert_eq!(batched, [411_900]);
}

#[test]
fn the_wait_for_a_slot_counts() {
    let requests = [write(0), write(1), write(2)];
    assert_eq!(latencies("host.queue_depth=2", &requests), [WRITE, WRITE, 2 * WRITE]);
}

#[test]
fn the_link_carries_one_request_at_a_time_each_way() {
    const LINK: u64 = 20_480;
    let found = latencies("host.link_rate=100MB/s", &[write(0), write(1), read(2), read(3)]);
    assert_eq!(found, [LINK + WRITE, 2 * LINK + WRITE, READ + LINK, READ + 2 * LINK]);
}

#[test]
fn the_controller_serves_the_pages_that_it_holds() {
    let full = "initial.state=full geometry.blocks_per_plane=16";
    assert_eq!(latencies(full, &[write(0), at(5, read(0))]), [WRITE, 0]);
    assert_eq!(latencies(full, &[write(0), sized(512, write(0))]), [WRITE, 2 * WRITE]);
    // The read and the whole write both wait for the old page that the partial write is fetching.
    let behind = latencies(full, &[sized(512, write(0)), read(0), write(0)]);
    assert_eq!(behind, [READ + WRITE, READ, READ + 2 * WRITE]);
    assert_eq!(latencies(full, &[write(0), at(WRITE, read(0))]), [WRITE, READ]);
}

#[test]
fn unwritten_and_trimmed_pages_take_no_flash_time() {
    assert_eq!(latencies("initial.state=empty", &[read(0), sized(512, write(1))]), [0, WRITE]);
    let requests = [
        read(0),
        read(1),
        at(READ, sized(PAGE + 512, page(Op::Trim, 0))),
        at(READ, read(0)),
        at(READ, read(1)),
    ];
    let (outcome, log) = logged(&device("hu2013", ""), &requests);
    assert_eq!(log.iter().map(|it| it.latency_ns).collect::<Vec<_>>(), [READ, READ, 0, 0, READ]);
    let figures = outcome.summary.figures;
    assert_eq!((figures.requests.unwritten_page_reads, figures.flash.invalidated_pages), (1, 1));
}

#[test]
fn the_summary_of_two_queued_writes() {
    let figures =
        logged(&device("hu2013", ""), &[write(0), sized(512, write(64))]).0.summary.figures;
    let seconds = 2.0 * WRITE as f64 / 1e9;
    assert_eq!(figures.iops, Some(2.0 / seconds));
    assert_eq!(figures.throughput_bytes_per_s.write, Some(2560.0 / seconds));
    assert_eq!(
        (figures.write_amplification, figures.write_amplification_bytes),
        (Some(1.0), Some(1.6))
    );
    assert_eq!((figures.wait_us.program, figures.wait_us.read), (Some(WRITE as f64 / 2e3), None));
    assert_eq!(figures.latency_us.write.mean, Some(1.5 * WRITE as f64 / 1e3));
    assert_eq!(figures.utilization.die, Some(1.0 / 32.0));
    assert_within(1e-12, figures.utilization.channel.unwrap(), (C + X) as f64 / WRITE as f64 / 4.0);
    // One plane of 64 has both programs.
    assert_within(1e-12, figures.fairness.program_std, (4.0_f64 / 64.0 - 1.0 / 1024.0).sqrt());
    assert_eq!(figures.operation_mix.program.plain, Some(1.0));
}

#[test]
fn a_read_waits_for_its_command_and_again_for_the_channel() {
    let device = device("hu2013", "allocation.strategy=WCDP");
    let figures = logged(&device, &[read(0), read(1)]).0.summary.figures;
    assert_eq!(figures.wait_us.read, Some((C + (X - C)) as f64 / 2e3));
}

/// Table V of Tavakkol et al. (2016), for 700 GB where it assumes 704.
#[test]
fn mapping_tables() {
    for (preset, sizes) in [
        ("ssd-mlc", [(19, 176), (24, 176), (25, 234), (26, 234)]),
        ("ssd-slc", [(18, 256), (25, 342), (26, 342), (27, 342)]),
    ] {
        let found = ["CWDP", "D", "P", "F"].map(|name| {
            let size = page_map_size(&device(preset, "").spec(), &Strategy::parse(name).unwrap());
            (size.entry_bits, (size.bytes + 500_000) / 1_000_000)
        });
        assert_eq!(found, sizes);
    }
}
