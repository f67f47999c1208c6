//! Wear levelling, bad blocks and the end of a drive's life.

use flashlane_sim::{Mode, RunOptions};

use crate::support::*;

const PLANE: [u32; 6] = [1, 1, 1, 1, 64, 16];

#[test]
fn static_levelling_moves_cold_data_and_bounds_the_range_of_erases() {
    let hot_tenth = |settings: &str| {
        let device = shaped(PLANE, &format!("initial.state=full {settings}"));
        random_writes(&device, 40.0, ",span=160KiB").summary.figures
    };
    let (plain, levelled) = (hot_tenth(""), hot_tenth("wear.static_threshold=8"));
    assert!(plain.erase_counts.range > 80 && plain.flash.programs_by_cause.wear == 0);
    assert!(levelled.erase_counts.range <= 16 && levelled.flash.programs_by_cause.wear > 0);
}

#[test]
fn wear_aware_opens_the_least_erased_block_and_first_fit_the_next() {
    for choice in ["first-fit", "wear-aware"] {
        let settings = format!(
            "initial.state=empty gc.threshold=0.3 ftl.spare_factor=0.5 gc.policy=random allocation.block={choice}"
        );
        let requests: Vec<_> = (0..1500).map(|it| write(it * it % 61)).collect();
        let (outcome, _) = logged(&shaped([1, 1, 1, 1, 32, 4], &settings), &requests);
        // A block is opened when the one before it fills, so the choice is made at that moment.
        let (mut erases, mut erased, mut expected) = ([0; 32], [true; 32], 0);
        for it in &outcome.timeline.unwrap().entries {
            let block = it.block as usize;
            match (it.command, it.page) {
                ("erase", _) => (erases[block], erased[block]) = (erases[block] + 1, true),
                ("program", 0) => {
                    assert_eq!(block, expected, "{choice}");
                    erased[block] = false;
                }
                ("program", 3) => {
                    let free = (1..32).map(|step| (block + step) % 32).filter(|&it| erased[it]);
                    expected = free
                        .min_by_key(|&it| if choice == "first-fit" { 0 } else { erases[it] })
                        .unwrap();
                }
                _ => {}
            }
        }
        assert!(erases.iter().sum::<u32>() > 200);
    }
}

#[test]
fn bad_blocks_take_spare_space_and_follow_the_seed() {
    let used_blocks = |seed| {
        let device = shaped(PLANE, "geometry.bad_blocks=0.125 initial.state=empty gc.policy=fifo");
        let options =
            RunOptions { seed, timeline_ns: Some(0..u64::MAX), ..checked(Mode::Saturated) };
        let outcome =
            outcome(&device, &open("synthetic:requests=3000,reads=0%,size=2KiB"), &options);
        commands(&outcome, "program").iter().fold(0_u64, |used, it| used | 1 << it.block)
    };
    assert_eq!([1, 2].map(|seed| used_blocks(seed).count_ones()), [56, 56]);
    assert!(used_blocks(1) == used_blocks(1) && used_blocks(1) != used_blocks(2));
}

#[test]
fn a_worn_out_drive_ends_the_run_with_its_lifetime() {
    // Sequential writes move nothing, so each block takes ten fills before the first few retire.
    let device = shaped(PLANE, "wear.erase_limit=10 gc.policy=fifo");
    let outcome = random_writes(&device, 50.0, ",addresses=sequential");
    let lifetime = outcome.summary.lifetime.unwrap();
    assert!(lifetime.worn_out && lifetime.retired_blocks > 0);
    assert_within(0.03, lifetime.host_bytes_written as f64, (10 * 64 * 16 * PAGE) as f64);
    assert_eq!(lifetime.host_bytes_written, outcome.summary.figures.requests.write_bytes);
    assert!(outcome.warnings.iter().any(|it| it.to_string().contains("wore out")));

    let young = random_writes(&device, 2.0, "").summary.lifetime.unwrap();
    assert_eq!((young.worn_out, young.retired_blocks), (false, 0));
}

#[test]
fn a_drive_that_wears_out_counts_no_move_of_the_next_victim() {
    let device = shaped(PLANE, "initial.state=full ftl.spare_factor=0.15 wear.erase_limit=3");
    let workload = open("synthetic:requests=10000,reads=0%,size=2KiB");
    let options = RunOptions { timeline_ns: Some(0..u64::MAX), ..checked(Mode::Saturated) };
    let watched = outcome(&device, &workload, &options);
    assert!(watched.summary.lifetime.as_ref().unwrap().worn_out);
    // The last erase retired a block, so GC goes straight on to its next victim as the drive stops.
    let end_ns = commands(&watched, "erase").last().unwrap().end_ns;
    assert_eq!(commands(&watched, "read").last().unwrap().start_ns, end_ns);
    let programs = commands(&watched, "program");
    let moves = programs.iter().filter(|it| it.cause == "collection" && it.start_ns < end_ns);
    assert_eq!(figures(&device, &workload, Mode::Saturated).gc.moved_pages, moves.count() as u64);
}

#[test]
fn a_drive_wears_out_when_retirement_leaves_no_room_for_any_victim() {
    let device = shaped(PLANE, "initial.state=full ftl.spare_factor=0.3 wear.erase_limit=3");
    let lifetime = random_writes(&device, 10.0, "").summary.lifetime.unwrap();
    // The data and the floor need 47 of the 64 blocks, and that many are still good.
    assert!(lifetime.worn_out && lifetime.retired_blocks <= 17, "{lifetime:?}");
}

#[test]
fn erase_statistics_by_hand() {
    // One erase among the 16 blocks of two planes.
    let device = shaped([2, 1, 1, 1, 8, 4], "initial.state=full ftl.spare_factor=0.25");
    let counts = logged(&device, &[write(0)]).0.summary.figures.erase_counts;
    assert_eq!((counts.mean, counts.range, counts.plane_std), (1.0 / 16.0, 1, 0.5));
    assert_within(1e-12, counts.std, 15.0_f64.sqrt() / 16.0);
}
