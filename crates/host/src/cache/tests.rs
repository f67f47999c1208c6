//! What the cache asks of the FTL, in which order, and when requests complete.

use flashlane_ftl::ZoneLayout;
use flashlane_policy::cache::{BLOCK_LRU, CacheKind, CacheSetup, LRU};
use flashlane_workload::Op::{Read, Reset, Trim, Write};

use crate::test_rig::{PAGE, Parts, Rig};
use crate::{Buffer, Device, Status};

const NONE: [u64; 0] = [];

fn unbuffered() -> Rig {
    Rig::new(Parts::default())
}

fn buffered(buffer: Buffer) -> Rig {
    Rig::new(Parts { buffer: Some(buffer), ..Parts::default() })
}

/// On flash with blocks of four pages.
fn write_back(capacity: u64, kind: &CacheKind) -> Rig {
    let policy = (kind.build)(&CacheSetup { capacity, block_pages: 4, window: 0.0 });
    let mut buffer = Buffer::eager(capacity);
    buffer.keep_pages(capacity, capacity, policy);
    buffered(buffer)
}

/// A read spends 100 ns in the controller, and all else none.
fn with_slow_reads(zones: Option<ZoneLayout>) -> Rig {
    Rig::new(Parts { read_latency_ns: 100, zones, ..Parts::default() })
}

#[test]
fn a_read_is_served_from_a_write_in_flight_and_from_flash_after_it() {
    let mut rig = unbuffered();
    assert_eq!(rig.submit(Write, 3), "write 3");
    assert_eq!(rig.submit(Read, 3), "");
    assert_eq!(rig.completed(), [1]);
    assert_eq!(rig.submit_bytes(Read, 2 * PAGE, 3 * PAGE), "read 2, read 4");
    rig.end("write 3");
    rig.end("read 4");
    assert_eq!(rig.completed(), [0]);
    rig.end("read 2");
    assert_eq!(rig.completed(), [2]);
    assert_eq!(rig.submit(Read, 3), "read 3");
}

#[test]
fn commands_take_effect_on_one_page_in_order_and_hold_up_no_other() {
    let mut rig = unbuffered();
    assert_eq!([Write, Trim, Read, Write].map(|op| rig.submit(op, 3)), ["write 3", "", "", ""]);
    assert_eq!(rig.submit(Read, 4), "read 4");
    assert_eq!(rig.end("write 3"), "trim 3");
    assert_eq!(rig.end("trim 3"), "read 3, write 3");
    for call in ["read 3", "read 4", "write 3"] {
        assert_eq!(rig.end(call), "");
    }
    assert_eq!(rig.completed().len(), 5);
    rig.drive.audit().unwrap();
}

#[test]
fn a_write_waits_for_an_earlier_read_of_its_page_that_is_still_in_the_controller() {
    let mut rig = with_slow_reads(None);
    assert_eq!([Read, Write].map(|op| rig.submit(op, 3)), ["", ""]);
    assert_eq!(rig.submit(Write, 4), "write 4");
    assert_eq!(rig.wait_until(99), "");
    assert_eq!(rig.wait_until(100), "read 3, write 3");
}

#[test]
fn a_partial_write_reads_the_old_page_unless_the_cache_holds_it() {
    let mut rig = unbuffered();
    assert_eq!(rig.submit_bytes(Write, 3 * PAGE + 512, 2 * PAGE), "read 3, write 4, read 5");
    assert_eq!(rig.submit_bytes(Write, 4 * PAGE, 512), "write 4");
    assert_eq!(rig.submit(Read, 5), "");
    assert_eq!(rig.completed(), NONE);
    assert_eq!(rig.end("read 5"), "write 5");
    assert_eq!(rig.completed(), [2]);
}

#[test]
fn an_eager_buffer_flushes_each_write_at_once_and_makes_one_without_a_slot_wait() {
    let mut rig = buffered(Buffer::eager(2));
    assert_eq!([0, 0, 1].map(|lpn| rig.submit(Write, lpn)), ["write 0", "write 0", ""]);
    assert_eq!(rig.completed(), [0, 1]);
    assert_eq!(rig.end("write 0"), "write 1");
    assert_eq!(rig.completed(), [2]);
    assert_eq!(rig.submit(Read, 0), "", "the second copy is still in the buffer");
    rig.end("write 0");
    assert_eq!(rig.submit(Read, 0), "read 0");
}

#[test]
fn a_write_back_buffer_absorbs_rewrites_and_flushes_the_oldest_page_when_it_is_full() {
    let mut rig = write_back(2, &LRU);
    assert_eq!([0, 1, 0, 2].map(|lpn| rig.submit(Write, lpn)), ["", "", "", "write 1"]);
    assert_eq!(rig.completed(), [0, 1, 2]);
    assert_eq!(rig.end("write 1"), "");
    assert_eq!(rig.completed(), [3]);
    assert_eq!([0, 1, 2].map(|lpn| rig.submit(Read, lpn)), ["", "read 1", ""]);
    let counters = rig.drive.cache.counters;
    assert_eq!([counters.writes, counters.write_hits], [4, 1]);
    assert_eq!([counters.reads, counters.read_hits], [3, 2]);
}

#[test]
fn block_lru_flushes_the_whole_block_that_was_written_longest_ago() {
    let mut rig = write_back(4, &BLOCK_LRU);
    assert_eq!([0, 6, 4, 1].map(|lpn| rig.submit(Write, lpn)), [""; 4]);
    assert_eq!(rig.submit(Write, 8), "write 4, write 6");
}

#[test]
fn a_trim_drops_a_dirty_page_and_frees_its_slot() {
    let mut rig = write_back(1, &LRU);
    assert_eq!([Write, Trim].map(|op| rig.submit(op, 0)), ["", "trim 0"]);
    assert_eq!(rig.submit(Write, 1), "");
    assert_eq!(rig.completed(), [0, 2]);
    rig.end("trim 0");
    assert_eq!(rig.submit(Read, 0), "read 0");
}

#[test]
fn a_long_trim_unmaps_at_once_all_but_the_pages_in_flight() {
    let mut rig = unbuffered();
    rig.submit(Write, 70);
    assert_eq!(rig.submit_bytes(Trim, 0, 512 * PAGE), "trim 0..70, trim 71..512");
    assert_eq!(rig.end("write 70"), "trim 70");
    assert_eq!(rig.completed(), [0]);
    rig.end("trim 70");
    assert_eq!(rig.completed(), [1]);
}

#[test]
fn a_long_trim_does_not_pass_a_read_that_is_still_in_the_controller() {
    // The trim leaves the controller after the read, but it unmaps as it enters.
    let mut rig =
        Rig::new(Parts { read_latency_ns: 100, write_latency_ns: 200, ..Parts::default() });
    rig.submit(Read, 3);
    assert_eq!(rig.submit_bytes(Trim, 0, 512 * PAGE), "trim 0..3, trim 4..512");
    assert_eq!(rig.wait_until(100), "read 3");
    assert_eq!(rig.wait_until(200), "trim 3");
}

#[test]
fn on_a_zoned_drive_a_write_that_waits_for_a_read_holds_up_all_later_writes() {
    let mut rig = with_slow_reads(Some(ZoneLayout {
        count: 4,
        size: 256,
        capacity: 256,
        max_open: 2,
        max_active: 2,
        reset_empty_ns: 0,
        reset_full_ns: 0,
    }));
    rig.submit(Read, 0);
    assert_eq!([0, 1, 256].map(|lpn| rig.submit(Write, lpn)), [""; 3]);
    assert_eq!(rig.wait_until(100), "read 0, write 0, write 1, write 256");
}

#[test]
fn a_rejected_request_completes_at_once_with_its_reason_and_is_in_no_figure() {
    let mut rig = unbuffered();
    assert_eq!([rig.submit(Reset, 0), rig.submit_bytes(Write, 0, 2 << 30)], ["", ""]);
    for code in ["not-a-zoned-drive", "request-too-large"] {
        let completion = rig.drive.pop_completion().unwrap();
        assert!(matches!(&completion.status, Status::Rejected(why) if why.code == code));
        assert_eq!(completion.latency_ns, 0);
    }
    assert_eq!((rig.drive.outstanding(), rig.drive.interface.counters.of(Write).bytes), (0, 0));
    rig.submit(Write, 0);
    rig.end("write 0");
    assert!(matches!(rig.drive.pop_completion().unwrap().status, Status::Success));
}
