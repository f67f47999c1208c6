//! Page mapping's space and GC, on one plane of eight blocks of four pages.

use flashlane_base::{Pba, PlaneId};
use flashlane_flash::Cause;

use super::KIND;
use super::space::{Space, Stream};
use crate::test_rig::{Rig, with_setup};

const PLANE: PlaneId = PlaneId(0);

/// For 16 logical pages and a floor of two blocks.
fn space(settings: &str) -> Space {
    with_setup(8, settings, |setup| Space::new(setup, 2, 16).unwrap())
}

fn block(block: u32) -> Pba {
    Pba { plane: PLANE, block }
}

#[test]
fn streams_fill_blocks_of_their_own_and_only_a_full_block_is_a_candidate() {
    let mut space = space("");
    let [host, moved] = [Stream::Host, Stream::Moved];
    let taken = [host, moved, host, host, host, host].map(|it| space.take(PLANE, it, it == moved));
    assert_eq!(
        taken.map(|(at, _)| (at.block, at.page)),
        [(0, 0), (1, 0), (0, 1), (0, 2), (0, 3), (2, 0)]
    );
    [0, 1, 2].into_iter().for_each(|index| space.invalidate(taken[index].1));
    assert_eq!([0, 1, 2].map(|it| space.invalid_pages(block(it))), [Some(2), None, None]);
    let plane = &space.planes[PLANE];
    assert_eq!((plane.free_pages, plane.erased_blocks, plane.reclaimable_pages), (26, 5, 2));
}

#[test]
fn only_a_move_may_take_the_last_erased_block() {
    let (mut space, mut taken) = (space(""), Vec::new());
    while space.has_room(PLANE, Stream::Host) {
        taken.push(space.take(PLANE, Stream::Host, false).1);
    }
    assert_eq!(taken.len(), 7 * 4);
    assert!(!space.needs_gc(PLANE), "nothing can be reclaimed");
    space.invalidate(taken[0]);
    assert!(space.needs_gc(PLANE));
    assert_eq!(space.take(PLANE, Stream::Host, true).0, block(7).page(0));
}

#[test]
fn a_plane_wears_out_with_fewer_good_blocks_than_its_data_and_its_floor_need() {
    let mut space = space("wear.erase_limit=1");
    (0..12).for_each(|_| _ = space.take(PLANE, Stream::Host, false));
    assert_eq!([0, 1, 2].map(|it| space.wear_and_release(block(it))), [true, true, false]);
    assert!(!space.is_erased(PLANE, 0));
}

/// One write short of GC. With that write, of page 1, blocks 0 to 3 have 2, 1, 2 and 3 valid pages.
fn at_the_floor(settings: &str) -> Rig {
    let mut rig = Rig::new(&KIND, 8, settings);
    rig.write((0..16).chain([4, 5, 6, 0, 8, 9, 12]));
    assert_eq!(rig.erases(), 0);
    rig
}

#[test]
fn greedy_gc_moves_the_emptiest_block_and_fifo_the_oldest() {
    for (policy, moved) in [("greedy", &[7][..]), ("fifo", &[2, 3])] {
        let mut rig = at_the_floor(&format!("gc.policy={policy}"));
        rig.write([1]);
        (0..).zip(moved).for_each(|(page, &lpn)| assert_eq!(rig.place_of(lpn), Some((6, page))));
        let moves = moved.len() as u64;
        assert_eq!((rig.reads(), rig.programs(Cause::Gc), rig.erases()), (moves, moves, 1));
        let counters = rig.ftl.counters();
        assert_eq!((counters.collections, counters.invalidated_pages), (1, 8 + moves));
    }
}

#[test]
fn gc_does_not_move_a_trimmed_page() {
    let mut rig = at_the_floor("");
    rig.trim(7);
    rig.write([1]);
    assert_eq!((rig.place_of(7), rig.programs(Cause::Gc), rig.erases()), (None, 0, 1));
}
