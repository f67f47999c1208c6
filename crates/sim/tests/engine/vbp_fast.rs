//! VBP-FAST, against section 3 of He et al. (ACM TACO 11(4), 2014) and cases worked by hand.

use flashlane_device::Device;
use flashlane_sim::{Outcome, TimelineEntry};
use flashlane_workload::Request;
use rand::{Rng as _, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Rng;

use crate::support::*;

/// An interleaved two-plane program: four pages cross a channel, and the last two are programmed.
const PARALLEL_WRITE_NS: u64 = 4 * 52_975 + 200_000;
const MS: u64 = 1_000_000;

/// `vbp2014` in another shape, full, and without a buffer unless `settings` give one.
fn drive(shape: [u32; 6], settings: &str) -> Device {
    device("vbp2014", &format!("{} initial.state=full buffer.size=0B {settings}", geometry(shape)))
}

fn caused<'a>(outcome: &'a Outcome, command: &str, cause: &str) -> Vec<&'a TimelineEntry> {
    commands(outcome, command).into_iter().filter(|it| it.cause == cause).collect()
}

fn span_ns(commands: &[&TimelineEntry]) -> u64 {
    commands.iter().map(|it| it.end_ns).max().unwrap() - commands[0].start_ns
}

/// The drive of section 3.4.3, where one log's worth of writes to `lpn` and one more cause a merge.
fn merges(kind: &str, count: usize) -> Outcome {
    let settings =
        format!("ftl.kind={kind} ftl.vbp-fast.channels=2 ftl.random_logs=1 ftl.spare_factor=0.6");
    logged(&drive([2, 1, 2, 2, 32, 16], &settings), &one_by_one(vec![write(1); 16 * count + 1])).0
}

#[test]
fn a_full_merge_of_sixteen_pages_takes_two_parallel_writes() {
    let outcome = merges("vbp-fast", 1);
    let programs = caused(&outcome, "program", "merge");
    assert_eq!(programs.iter().map(|it| it.planes).collect::<Vec<_>>(), [2; 8]);
    assert_eq!(span_ns(&programs), 2 * PARALLEL_WRITE_NS);
    // The old PBlock is erased, and the log is left for collection.
    assert_eq!(outcome.summary.figures.flash.erases, 1);

    let serial = merges("fast", 1);
    let copies = [caused(&serial, "program", "merge"), caused(&serial, "copyback", "merge")];
    assert_eq!(copies.concat().iter().map(|it| it.planes).collect::<Vec<_>>(), [1; 16]);
}

#[test]
fn a_vblock_is_read_in_parallel_and_not_erased_when_it_is_merged() {
    let outcome = merges("vbp-fast", 2);
    let reads = caused(&outcome, "read", "merge");
    let planes = |count| reads.iter().filter(|it| it.planes == count).count();
    // First 16 lone reads. Then pairs, but for page 0, whose partner is in the log, and that partner.
    assert_eq!((planes(1), planes(2)), (16 + 2, 7));
    assert_eq!(outcome.summary.figures.flash.erases, 1);
}

/// Writes through a buffer of one Big-page of 16, one more to flush the last, and the run's result.
fn flushed(lpns: impl IntoIterator<Item = u64>) -> Outcome {
    let writes = one_by_one(lpns.into_iter().chain([9999]).map(write));
    logged(&drive([4, 1, 2, 2, 64, 64], "buffer.size=32KiB ftl.spare_factor=0.6"), &writes).0
}

#[test]
fn a_random_flush_is_one_parallel_write() {
    // Offset 0 opens no sequential log when other pages follow it in the flush.
    let outcome = flushed((0..16).map(|it| it * 65));
    let programs = commands(&outcome, "program");
    assert_eq!(programs.iter().map(|it| (it.planes, it.page)).collect::<Vec<_>>(), [(2, 0); 8]);
    assert_eq!(span_ns(&programs), PARALLEL_WRITE_NS);
}

#[test]
fn the_buffer_sorts_a_block_for_the_sequential_log() {
    let outcome = flushed((0..4).flat_map(|row| (16 * row..16 * row + 16).rev()));
    let programs = commands(&outcome, "program");
    assert!(programs.iter().zip(0..).all(|(it, page)| (it.planes, it.page) == (1, page)));
    let merges = &outcome.summary.figures.merges;
    assert_eq!((programs.len(), merges.counts.switch, merges.copied_pages), (64, 1, 0));
}

#[test]
fn a_flush_that_breaks_a_sequential_log_is_merged_with_it_and_the_rest_is_logged() {
    let random = |blocks: std::ops::Range<u64>| blocks.map(|block| block * 64 + 5);
    let outcome = flushed((0..16).chain([20, 30, 40]).chain(random(1..14)).chain(random(20..36)));
    let figures = &outcome.summary.figures;
    assert_eq!((figures.merges.counts.full, figures.merges.copied_pages), (1, 61));
    // The next flush does not fit in the three pages left of that Big-page, and takes its own.
    let programs = caused(&outcome, "program", "host");
    let last = &programs[programs.len() - 8..];
    assert!(last.iter().all(|it| (it.planes, it.page) == (2, 1)));
    assert_eq!(figures.flash.wasted_pages, 3);
}

/// Two channel groups, and 16 sets of 4 VBlocks. The writes use 23 logs, so 6 sets, and 22 VBlocks
/// for merges: 18 of 64 stay free. The reads follow `silence_ns` after the last write ends.
fn after_silence(keys: &str, silence_ns: u64, reads: &[u64]) -> (Outcome, Vec<u64>) {
    let settings = format!("ftl.vbp-fast.channels=2 ftl.random_logs=1 ftl.spare_factor=0.6 {keys}");
    let device = drive([4, 1, 1, 2, 16, 8], &settings);
    let mut requests = vec![write(1); 22 * 8 + 1];
    let end_ns = logged(&device, &requests).1.iter().map(|it| it.latency_ns).max().unwrap();
    requests.extend(reads.iter().map(|&lpn| at(end_ns + silence_ns, read(lpn))));
    let (outcome, log) = logged(&device, &requests);
    (outcome, log[22 * 8 + 1..].iter().map(|it| it.latency_ns).collect())
}

#[test]
fn an_idle_drive_collects_until_two_fifths_are_free() {
    let collections =
        |silence_ns| after_silence("", silence_ns, &[0]).0.summary.figures.gc.collections;
    assert_eq!([99 * MS, 101 * MS, 1000 * MS].map(collections), [0, 1, 2]);
}

#[test]
fn keys_say_when_idle_collection_begins_and_ends() {
    let collections =
        |keys, silence_ns| after_silence(keys, silence_ns, &[0]).0.summary.figures.gc.collections;
    assert_eq!(collections("ftl.vbp-fast.idle_after=0s", MS), 1);
    // Each set frees 4 VBlocks, so four sets take the 18 free ones past half of the 64.
    assert_eq!(collections("ftl.vbp-fast.idle_threshold=50%", 1000 * MS), 4);
}

#[test]
fn a_set_is_erased_at_once_while_the_other_channel_group_works() {
    // Logical blocks 1 and 2 are on channels 1 and 2; the set is on channels 0 and 1.
    let (outcome, latencies) = after_silence("", 101 * MS, &[8, 16]);
    let erases = caused(&outcome, "erase", "collection");
    let erase_ns = 2 * 175 + 1_500_000;
    assert_eq!(erases.iter().map(|it| (it.die, it.planes)).collect::<Vec<_>>(), [(0, 2), (1, 2)]);
    assert_eq!(span_ns(&erases), erase_ns);
    assert_eq!(latencies, [erase_ns - MS + 72_975, 72_975]);
}

#[test]
fn a_busy_drive_collects_once_under_a_fifth_is_free() {
    let settings = "ftl.vbp-fast.channels=2 ftl.random_logs=1 ftl.spare_factor=0.6";
    let collections = |merges: usize| {
        let writes = listed(&vec![write(1); 8 * merges + 1]);
        saturated(&drive([4, 1, 1, 2, 16, 8], settings), &writes).gc.collections
    };
    // 7 sets of logs and 24 merges leave 12 of 64 free, which the next merge finds too few.
    assert_eq!([24, 25].map(collections), [0, 1]);
}

#[test]
fn collection_moves_vblocks_by_two_plane_copyback() {
    let mut rng = Rng::seed_from_u64(1);
    let writes: Vec<Request> = (0..400).map(|_| write(rng.random_range(0..3000))).collect();
    let settings = "ftl.vbp-fast.channels=2 ftl.random_logs=2 ftl.sequential_logs=0 \
                    ftl.spare_factor=0.25";
    let outcome = logged(&drive([2, 1, 1, 2, 128, 8], settings), &one_by_one(writes)).0;
    let (moved, copybacks) =
        (outcome.summary.figures.gc.moved_pages, caused(&outcome, "copyback", "collection"));
    assert_eq!(copybacks.iter().map(|it| u64::from(it.planes)).sum::<u64>(), moved);
    // A page that is newer in a log stays behind, and leaves its partner alone.
    assert!(moved > 1000 && (copybacks.len() as f64) < 0.52 * moved as f64, "{moved}");
}

#[test]
fn first_writes_go_to_the_random_logs_once_the_pblocks_are_taken() {
    let device = drive([4, 1, 2, 2, 128, 16], "initial.state=empty");
    let all = |request| sized(device.user_pages() * PAGE, request);
    let figures =
        logged(&device, &[all(write(0)), at(100_000 * MS, all(read(0)))]).0.summary.figures;
    // Four of the 1,024 PBlocks are kept for sequential logs.
    assert_eq!(
        statistic(&figures, "fallbacks", "pages_to_random_logs"),
        device.user_pages() - 1020 * 16
    );
    assert_eq!(figures.requests.unwritten_page_reads, 0);
}

#[test]
fn merges_on_a_full_drive_take_vblocks_until_only_their_share_of_spare_is_left() {
    // Of 1,024 VBlocks, data has 1,844 - 1,020 and the log one, and 103 are over a tenth: 97 to take.
    let device = drive([4, 1, 2, 2, 128, 16], "ftl.random_logs=1");
    let writes: Vec<_> = (0..=160).map(|block| write(block * 16 + 1)).collect();
    let figures = saturated(&device, &listed(&writes));
    assert_eq!(
        (figures.merges.counts.full, statistic(&figures, "fallbacks", "merges_to_pblocks")),
        (160, 63)
    );
}

#[test]
fn a_completely_full_drive_survives_five_drive_writes() {
    // Blocks of 64 pages get larger writes, to keep the test short.
    for (pages, size) in [(16, 2), (64, 64)] {
        let device = drive([4, 1, 2, 2, 128, pages], "buffer.size=256KiB");
        let requests = 5 * device.capacity_bytes() / (size << 10);
        let workload = open(format!("synthetic:requests={requests},reads=0%,size={size}KiB"));
        let figures = saturated(&device, &workload);
        assert_eq!(figures.requests.total, requests);
        assert!(
            figures.gc.moved_pages > 0 && statistic(&figures, "fallbacks", "merges_to_pblocks") > 0
        );
    }
}

#[test]
fn a_bad_block_turns_the_rest_of_its_set_into_pblocks() {
    // Every block is in a set, and four sets in five have a bad one: the data fits only as PBlocks.
    let settings = "ftl.vbp-fast.virtual_share=1 geometry.bad_blocks=0.1 ftl.spare_factor=0.2";
    let figures = random_writes(&drive([4, 1, 2, 2, 64, 16], settings), 1.0, "").summary.figures;
    assert!(statistic(&figures, "fallbacks", "merges_to_pblocks") > figures.merges.counts.full / 2);
    assert!(figures.gc.collections > 0);
}

#[test]
fn a_geometry_without_whole_big_pages_or_enough_sets_is_refused() {
    let cases = [
        (
            "ftl.vbp-fast.channels=3",
            "does not divide geometry.channels = 8; set ftl.vbp-fast.channels to 1 or 2 or 4 or 8",
        ),
        (
            "geometry.pages_per_block=24",
            "not a multiple of 16 (4 channels x 2 dies x 2 planes); set ftl.vbp-fast.channels to 1 or 2",
        ),
        ("geometry.planes_per_die=3", "make geometry.pages_per_block a multiple of 6"),
        ("ftl.vbp-fast.virtual_share=0", "makes 0 block sets, and the minimum is 3"),
    ];
    for (setting, reason) in cases {
        let refusal = try_device("vbp2014", setting).unwrap_err();
        assert!(refusal.contains(reason), "{refusal}");
    }
    assert!(
        try_device("vbp2014", "geometry.pages_per_block=24 ftl.vbp-fast.channels=auto").is_ok()
    );
}
