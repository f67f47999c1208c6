//! The strategies, against sections 4.1 to 4.3 of Tavakkol et al. (2016).
//!
//! The figures' lists of requests are not in the text. Each list here has the pages that the text
//! names, and enough others to fill what it says is full.

use std::collections::HashSet;

use flashlane_policy::allocation::{Priority, Strategy};

use crate::support::*;

const EXAMPLE_DRIVE: [u32; 6] = [4, 2, 2, 2, 64, 8];
/// Longer than the first pass can take, and shorter than any two programs.
const FIRST_PASS_NS: u64 = 1_000_000_000;

/// For each of some writes that arrive together: its channel, way, die and plane, or `None` if it has
/// to wait for a second pass.
fn first_pass(settings: &str, lpns: &[u64]) -> Vec<Option<[u32; 4]>> {
    let device = shaped(EXAMPLE_DRIVE, &format!("timing.program=900ms {settings}"));
    let (mut before, mut found) = (vec![0; 32], Vec::new());
    for length in 1..=lpns.len() {
        let writes: Vec<_> = lpns[..length].iter().map(|&lpn| write(lpn)).collect();
        let waited = logged(&device, &writes).1[length - 1].latency_ns > FIRST_PASS_NS;
        // Later passes would blur the counts, so only the writes of the first are kept.
        let placed = (0..length).filter(|&it| found.get(it).map_or(!waited, Option::is_some));
        let kept: Vec<_> = placed.map(|index| writes[index]).collect();
        let programs = logged(&device, &kept).0.detail.plane_programs;
        let plane = (0..32).find(|&plane| programs[plane as usize] > before[plane as usize]);
        found.push(plane.map(|it: u32| [it / 8, it / 4 % 2, it / 2 % 2, it % 2]));
        before = programs;
    }
    found
}

#[test]
fn there_are_65_strategies_and_24_priorities() {
    let all = Strategy::all();
    assert_eq!(all.iter().map(ToString::to_string).collect::<HashSet<_>>().len(), 65);
    let of_degree =
        [0, 1, 2, 3, 4].map(|degree| all.iter().filter(|it| it.degree() == degree).count());
    assert_eq!((of_degree, Priority::all().len()), ([24, 24, 12, 4, 1], 24));
    let aliases =
        ["S1", "s2", "S3", "S4", "S5", "S6"].map(|it| Strategy::parse(it).unwrap().to_string());
    assert_eq!(aliases, ["WDPC", "CWDP", "CPWD", "CDWP", "CPDW", "CDPW"]);
}

/// Algorithms 1 and 2, on a drive whose levels all differ in size.
#[test]
fn static_levels_are_successive_remainders() {
    let (c, w, d, p) = (5, 4, 3, 2);
    for lpn in [0, 1, 7, 23, 59, 119, 121] {
        let cwdp = [lpn % c, lpn / c % w, lpn / (c * w) % d, lpn / (c * w * d) % p];
        let dpwc = [lpn / (d * p * w) % c, lpn / (d * p) % w, lpn % d, lpn / d % p];
        for (name, [channel, way, die, plane]) in [("CWDP", cwdp), ("DPWC", dpwc)] {
            let device = shaped([c, w, d, p, 16, 4], &format!("allocation.strategy={name}"));
            let programs = logged(&device, &[write(lpn.into())]).0.detail.plane_programs;
            assert_eq!(programs[(((channel * w + way) * d + die) * p + plane) as usize], 1);
        }
    }
}

/// Figure 3: pages 32, 33, 34 and 36 conflict under `CWDP`; each degree of freedom resolves more.
#[test]
fn freedom_resolves_conflicts() {
    let channel_1 = [1, 9, 17, 25];
    let channel_2 = [2, 6, 10, 14, 18, 22, 26, 30];
    let lpns = [&[0, 4, 20][..], &channel_1, &channel_2, &[32, 33, 34, 36]].concat();
    for (strategy, left_waiting) in [
        ("CWDP", &[32, 33, 34, 36][..]),
        ("CWD", &[33, 34, 36]),
        ("CW", &[33, 34]),
        ("C", &[34]),
        ("F", &[]),
    ] {
        let places = first_pass(&format!("allocation.strategy={strategy}"), &lpns);
        let waiting = lpns.iter().zip(&places).filter(|(_, place)| place.is_none());
        assert_eq!(waiting.map(|(&lpn, _)| lpn).collect::<Vec<_>>(), left_waiting, "{strategy}");
        if strategy == "CWD" {
            assert_eq!(places[15], Some([0, 0, 0, 1]));
        }
    }
}

/// Figure 4.
#[test]
fn cd_fills_a_chip_before_it_moves_to_the_next() {
    let lpns = [1, 2, 6, 9, 10, 11, 14, 15, 17, 18, 22, 25, 26, 30, 33, 34];
    let places = first_pass("allocation.strategy=CD", &lpns);
    let place = |lpn| places[lpns.iter().position(|&it| it == lpn).unwrap()];
    assert_eq!(place(11), Some([3, 0, 0, 0]));
    assert_eq!(place(15), Some([3, 0, 1, 0]), "channel 3's way cursor has stayed");
    assert_eq!(place(14), Some([2, 0, 1, 1]));
    assert_eq!(place(18), Some([2, 1, 0, 0]), "channel 2's has moved");
    assert_eq!(place(17), Some([1, 1, 0, 0]), "channel 1's has moved early");
    assert_eq!(place(30), Some([2, 1, 1, 1]));
    assert_eq!((place(33), place(34)), (None, None));
}

#[test]
fn the_priority_order_says_which_level_changes_fastest() {
    let size = |letter| if letter == 'C' { 4 } else { 2 };
    for priority in ["CDPW", "CWDP", "PDWC", "DPCW", "WCPD"] {
        let device =
            shaped(EXAMPLE_DRIVE, &format!("allocation.strategy=F allocation.priority={priority}"));
        // However the levels are ranked, 32 writes to an idle drive visit each plane once...
        let programs =
            |count| logged(&device, &one_by_one((0..count).map(write))).0.detail.plane_programs;
        assert_eq!(programs(32), [1; 32], "{priority}");
        // ...and the first few differ only in the level that ranks first.
        let first = priority.chars().next().unwrap();
        let stride = [8, 4, 2, 1]["CWDP".find(first).unwrap()];
        let early = programs(size(first));
        assert!((0..size(first) as usize).all(|step| early[step * stride] == 1), "{priority}");
    }
}

#[test]
fn a_dynamic_write_is_placed_when_it_is_dispatched() {
    // Both dies are busy when the third write arrives; the one that its cursor does not name frees first.
    let device = shaped([2, 1, 1, 1, 16, 4], "allocation.strategy=F initial.state=full");
    let (outcome, log) =
        logged(&device, &[write(0), at(1, read(1)), at(2, write(2)), at(3, write(3))]);
    assert_eq!(log[2].latency_ns, 1 + 72_975 + 252_975 - 2);
    assert_eq!(outcome.detail.plane_programs, [2, 1]);
}

#[test]
fn a_dynamic_write_passes_over_a_busy_channel_that_has_an_idle_chip() {
    // The first write moves the cursor to channel 1, where the read's data is then moving out.
    let device = shaped([2, 2, 1, 1, 16, 4], "allocation.strategy=F initial.state=full");
    let (_, log) = logged(&device, &[write(0), at(1_000_000, read(1)), at(1_030_000, write(2))]);
    assert_eq!(log[2].latency_ns, 252_975);
}

#[test]
fn waiting_writes_get_the_channel_oldest_first_whatever_their_queues() {
    for (strategy, lpns) in [("CWDP", [0, 1, 2, 3]), ("CWDP", [0, 3, 2, 1]), ("D", [0, 2, 1, 4])] {
        let settings = format!("allocation.strategy={strategy} commands.interleave=off");
        let writes: Vec<_> = (0..).zip(lpns).map(|(ns, lpn)| at(ns, write(lpn))).collect();
        let (_, log) = logged(&shaped([1, 4, 2, 1, 16, 4], &settings), &writes);
        let ends_ns: Vec<_> = (0..).zip(log).map(|(ns, it)| ns + it.latency_ns).collect();
        assert_eq!(
            ends_ns,
            [0, 1, 2, 3].map(|turn| turn * 52_975 + 252_975),
            "{strategy} {lpns:?}"
        );
    }
}

#[test]
fn initial_pages_are_dealt_round_in_priority_order() {
    let device = shaped(EXAMPLE_DRIVE, "allocation.strategy=C");
    let reads = one_by_one([4, 8, 1, 12, 16, 20].map(read));
    let dies: Vec<_> =
        commands(&logged(&device, &reads).0, "read").iter().map(|it| it.die).collect();
    assert_eq!(dies, [0, 1, 4, 0, 1, 2]);
}

/// Under `P` an even page and an odd one are of different classes, but they share the cursors.
#[test]
fn the_allocator_deals_initial_pages_from_one_set_of_cursors() {
    let dies = |placement: &str| -> Vec<_> {
        let settings = format!("allocation.strategy=P initial.placement={placement}");
        let (outcome, _) =
            logged(&shaped(EXAMPLE_DRIVE, &settings), &one_by_one([0, 1, 2, 3, 5].map(read)));
        commands(&outcome, "read").iter().map(|it| it.die).collect()
    };
    assert_eq!(dies("even"), [0, 0, 4, 4, 8]);
    assert_eq!(dies("allocator"), [0, 4, 8, 12, 1]);
}
