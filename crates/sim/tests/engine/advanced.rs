//! Copyback and multi-plane commands, wise and blind: Hu et al. (2013), section 4.1.

use flashlane_policy::allocation::Priority;
use flashlane_sim::metrics::Flash;

use crate::support::*;

/// Figure 7: page 26 is the victim's one valid page, and the next free page is 1,217.
fn figure_7(copyback: &str) -> (Flash, Vec<(&'static str, u32)>) {
    // Collection starts with fewer than 320 of the 1,536 pages free, which is after 1,217 writes.
    let settings = format!("commands.copyback={copyback} gc.threshold=0.208 ftl.spare_factor=0.22");
    let overwrites = (0..64).filter(|&lpn| lpn != 26);
    let lpns = (0..1154).chain(overwrites);
    let (outcome, _) =
        logged(&shaped([1, 1, 1, 1, 24, 64], &settings), &one_by_one(lpns.map(write)));
    let moves = outcome.timeline.unwrap().entries.into_iter().filter(|it| it.cause == "collection");
    (outcome.summary.figures.flash, moves.map(|it| (it.command, it.block * 64 + it.page)).collect())
}

#[test]
fn blind_copyback_wastes_page_1217() {
    let (flash, moves) = figure_7("blind");
    assert_eq!(moves, [("copyback", 1218), ("erase", 0)]);
    assert_eq!((flash.wasted_pages, flash.copybacks), (1, 1));
}

#[test]
fn wise_copyback_sends_that_page_over_the_bus() {
    let (flash, moves) = figure_7("wise");
    assert_eq!(moves, [("read", 26), ("data out", 26), ("program", 1217), ("erase", 0)]);
    assert_eq!((flash.wasted_pages, flash.copybacks), (0, 0));
}

/// Writes some pages to each of two planes, then one to both at once; returns the last programs as
/// planes, block and page, and the wasted pages.
fn uneven_pair(settings: &str, pages: [u64; 2], after: &[u64]) -> (Vec<(u32, u32, u32)>, u64) {
    let lpns = (0..2).flat_map(|plane| (0..pages[plane as usize]).map(move |it| 2 * it + plane));
    let mut requests = one_by_one(lpns.chain([400]).chain(after.iter().copied()).map(write));
    requests[(pages[0] + pages[1]) as usize].size_bytes *= 2;
    let (outcome, _) = logged(&shaped([1, 1, 1, 2, 16, 64], settings), &requests);
    let programs = commands(&outcome, "program").into_iter().skip((pages[0] + pages[1]) as usize);
    (
        programs.map(|it| (it.planes, it.block, it.page)).collect(),
        outcome.summary.figures.flash.wasted_pages,
    )
}

/// Figure 9.
#[test]
fn a_blind_multiplane_write_wastes_pages_24_and_25() {
    assert_eq!(
        uneven_pair("commands.multiplane_write=blind", [26, 24], &[]),
        (vec![(2, 0, 26)], 2)
    );
    assert_eq!(uneven_pair("", [26, 24], &[]), (vec![(1, 0, 26), (1, 0, 24)], 0));
    assert_eq!(uneven_pair("", [24, 24], &[]), (vec![(2, 0, 24)], 0));
}

#[test]
fn a_blind_write_moves_to_a_common_block_and_the_one_it_left_stays_usable() {
    // Plane 0 is at page 2 of block 1, plane 1 at page 5 of block 0, to which it later returns.
    let later: Vec<_> = (0..62).map(|it| 2 * it + 1).collect();
    let (programs, wasted) = uneven_pair("commands.multiplane_write=blind", [66, 5], &later);
    assert_eq!(
        (programs[0], programs[61], programs[62], wasted),
        ((2, 1, 2), (1, 1, 63), (1, 0, 5), 2)
    );
}

#[test]
fn without_the_block_rule_only_the_pages_must_match() {
    assert_eq!(uneven_pair("", [69, 5], &[]).0, [(1, 1, 5), (1, 0, 5)]);
    assert_eq!(uneven_pair("commands.multiplane_same_block=false", [69, 5], &[]).0, [(2, 1, 5)]);
}

#[test]
fn victims_of_one_block_number_are_erased_together() {
    let requests = one_by_one((0..100).map(|it| sized(2 * PAGE, write(it % 24 * 2))));
    for (setting, planes) in [("true", 2), ("false", 1)] {
        let settings = format!("ftl.spare_factor=0.25 commands.multiplane_erase={setting}");
        let (outcome, _) = logged(&shaped([1, 1, 1, 2, 8, 4], &settings), &requests);
        let erases = commands(&outcome, "erase");
        assert!(erases.len() > 10 && erases.iter().all(|it| it.planes == planes));
    }
}

#[test]
fn a_copyback_takes_time_but_no_transfer() {
    let device = shaped([1, 1, 1, 1, 16, 8], "commands.copyback=wise initial.state=aged");
    let (outcome, _) = logged(&device, &one_by_one((0..20).map(write)));
    let copybacks = commands(&outcome, "copyback");
    assert!(!copybacks.is_empty());
    for it in copybacks {
        assert_eq!((it.channel_end_ns - it.start_ns, it.end_ns - it.start_ns), (350, 220_350));
    }
}

#[test]
fn on_an_aged_drive_blind_commands_waste_pages_and_wear_it_and_wise_ones_do_not() {
    for same_block in [true, false] {
        let flash = |commands: &str| {
            let settings = format!(
                "initial.state=aged allocation.strategy=F commands.multiplane_same_block={same_block} \
                 commands.multiplane_write=off {commands}"
            );
            random_writes(&shaped([1, 4, 2, 2, 64, 64], &settings), 1.0, "").summary.figures.flash
        };
        let basic = flash("");
        for command in ["copyback", "multiplane_write"] {
            let [wise, blind] =
                ["wise", "blind"].map(|it| flash(&format!("commands.{command}={it}")));
            assert_eq!((basic.wasted_pages, wise.wasted_pages), (0, 0));
            assert_within(0.02, wise.erases as f64, basic.erases as f64);
            assert!(
                blind.wasted_pages > 0 && blind.erases > basic.erases.max(wise.erases),
                "{command}"
            );
        }
    }
}

#[test]
fn every_combination_of_commands_runs_under_every_priority() {
    let uses = ["off", "wise", "blind"];
    for priority in Priority::all() {
        for case in 0..54 {
            let settings = format!(
                "initial.state=full ftl.spare_factor=0.4 allocation.strategy=F allocation.priority={priority} \
                 commands.copyback={} commands.multiplane_write={} commands.interleave={} \
                 commands.multiplane_same_block={}",
                uses[case % 3],
                uses[case / 3 % 3],
                ["off", "batch", "independent"][case / 9 % 3],
                case < 27
            );
            let flash = random_writes(&shaped([2, 2, 2, 2, 8, 4], &settings), 1.0, "")
                .summary
                .figures
                .flash;
            assert!(flash.erases > 0 && (flash.wasted_pages == 0 || settings.contains("blind")));
            assert_eq!(flash.copybacks > 0, case % 3 > 0, "{settings}");
        }
    }
}
