//! The controller's latency and command rate, worked out by hand on `hu2013`.

use flashlane_workload::Op;

use crate::support::*;

const WRITE: u64 = 252_975;
const READ: u64 = 72_975;

#[test]
fn two_reads_of_an_empty_drive() {
    let settings = "initial.state=empty controller.read_latency=10us controller.read_interval=5us";
    let (_, log) = logged(&device("hu2013", settings), &[read(0), read(0)]);
    let times: Vec<_> = log.iter().map(|it| (it.latency_ns, it.queue_ns)).collect();
    assert_eq!(times, [(10_000, 10_000), (15_000, 15_000)]);
}

#[test]
fn each_kind_has_its_own_interval_and_a_trim_counts_as_a_write() {
    let settings = "initial.state=empty controller.read_interval=5us controller.write_interval=7us";
    let requests = [read(0), write(1), read(2), page(Op::Trim, 3), at(20_000, read(4))];
    assert_eq!(latencies(settings, &requests), [0, WRITE, 5_000, 7_000, 0]);
}

#[test]
fn the_controller_comes_before_the_link_and_the_buffer() {
    let settings = "controller.write_latency=10us controller.read_latency=4us";
    let linked = latencies(&format!("{settings} host.link_rate=100MB/s"), &[write(0), read(1)]);
    assert_eq!(linked, [10_000 + 20_480 + WRITE, 4_000 + READ + 20_480]);
    assert_eq!(latencies(&format!("{settings} buffer.size=1MiB"), &[write(0)]), [10_000]);
}

#[test]
fn a_quicker_kind_does_not_pass_a_slower_one_on_the_same_page() {
    assert_eq!(
        latencies("controller.write_latency=10us", &[write(0), read(0)]),
        [10_000 + WRITE, 10_000]
    );
    assert_eq!(
        latencies("controller.read_latency=10us", &[read(0), write(0)]),
        [10_000 + READ, 10_000 + READ + WRITE]
    );
}

#[test]
fn a_read_goes_to_flash_if_the_write_ended_while_it_was_in_the_controller() {
    let found = latencies("controller.read_latency=1ms", &[write(0), read(0)]);
    assert_eq!(found, [WRITE, 1_000_000 + READ]);
}
