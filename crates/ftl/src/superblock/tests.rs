//! The initial layout, the map and the collector, each alone.

use flashlane_base::keys::Options;
use flashlane_base::random::{Purpose, stream};
use flashlane_base::{Lpn, Ppn};
use flashlane_nand::Array;
use flashlane_policy::allocation::BlockChoice;
use flashlane_policy::victim::GREEDY;

use super::collector::Collector;
use super::layout::{InitialLayout, Scatter, Shuffled};
use super::map::UnitMap;
use super::region::Region;
use super::space::Space;
use crate::stripes::{Shape, Stripes};
use crate::test_rig::geometry;

/// Eight superblocks of so many units, on one die.
fn shape(units: u32) -> Shape {
    Shape::new(geometry(1, 8, units), 4096, 1, false)
}

#[test]
fn a_fill_in_order_gives_each_group_of_dies_a_round_in_turn() {
    // Two groups of two dies: a round is two units, and a superblock six.
    let layout = InitialLayout::InOrder(Shape::new(geometry(4, 8, 3), 4096, 2, false));
    let homes = [(0, 0, 0), (1, 0, 1), (2, 1, 0), (4, 0, 2), (11, 1, 5), (12, 2, 0), (15, 3, 1)];
    for (lpn, superblock, offset) in homes {
        assert_eq!(layout.home(Lpn(lpn)), (superblock.into(), offset));
        assert_eq!(layout.unit_at(superblock, offset), Some(Lpn(lpn)));
    }
}

#[test]
fn a_shuffle_gives_each_superblock_its_share_and_each_unit_a_home_of_its_own() {
    let rng = &mut stream(1, Purpose::Ageing);
    let scatters = vec![Scatter::new(0..6, rng), Scatter::new(1..4, rng)];
    let shuffled = Shuffled::new(vec![0, 2, 6, 9], scatters, rng);
    let (mut layout, mut owners) = (InitialLayout::Shuffled(Box::new(shuffled)), [[None; 6]; 3]);
    for lpn in (0..9).map(Lpn) {
        let (superblock, offset) = layout.home(lpn);
        owners[superblock as usize][offset as usize] = Some(lpn);
    }
    assert_eq!(owners.map(|units| units.iter().flatten().count()), [2, 4, 3]);
    assert!(owners[2][1..4].iter().all(Option::is_some));
    for (superblock, owners) in (0..).zip(owners) {
        assert!((0..6).map(|offset| layout.unit_at(superblock, offset)).eq(owners));
        let mut are_homes = [false; 5];
        layout.for_each_offset(superblock, 1..6, |index, is_home| are_homes[index] = is_home);
        assert_eq!(are_homes, owners.map(|owner| owner.is_some())[1..]);
    }
}

/// Units 0 to 11, of 24, fill superblocks 0 and 1. Superblock s has the six PPNs from 8 s.
fn half_full_map() -> UnitMap {
    let mut map = UnitMap::new(shape(6), 24, 100, false).unwrap();
    map.set_initial(InitialLayout::InOrder(shape(6)), 12);
    map.prepare(2);
    map
}

fn ppn_of(map: &UnitMap, lpn: u64) -> Option<u64> {
    map.get(map.key_of(Lpn(lpn))).map(|ppn| ppn.0)
}

/// Returns where the unit was.
fn write(map: &mut UnitMap, lpn: u64, ppn: u64) -> Option<u64> {
    map.remap(map.key_of(Lpn(lpn)), Ppn(ppn), map.owner_cell(Ppn(ppn))).map(|old| old.0)
}

fn valid_unit_at(map: &UnitMap, ppn: u64) -> Option<u64> {
    map.valid_owner(map.owner_cell(Ppn(ppn)), Ppn(ppn)).map(|(key, _)| map.lpn_of(key).0)
}

#[test]
fn a_unit_is_at_home_until_it_is_written_and_only_its_last_copy_is_valid() {
    let map = &mut half_full_map();
    assert_eq!([0, 7, 11, 12].map(|lpn| ppn_of(map, lpn)), [Some(0), Some(9), Some(13), None]);
    let old = [(7, 16), (19, 17), (7, 18)].map(|(lpn, ppn)| write(map, lpn, ppn));
    assert_eq!(old, [Some(9), None, Some(16)]);
    assert_eq!([16, 17, 18].map(|ppn| valid_unit_at(map, ppn)), [None, Some(19), Some(7)]);
    assert_eq!((map.count_at_home(1, 0..6), map.count_valid(2, 0..3)), (5, 2));
}

#[test]
fn gc_finds_the_units_that_are_still_at_home_and_moves_them() {
    let map = &mut half_full_map();
    write(map, 7, 16);
    assert_eq!([9, 9].map(|lpn| map.trim(map.key_of(Lpn(lpn)))), [Some(Ppn(11)), None]);
    map.spell_out(1, 0..6, 0);
    let valid: Vec<_> = (8..14).filter_map(|ppn| valid_unit_at(map, ppn)).collect();
    assert_eq!(valid, [6, 8, 10, 11]);
    let unit = map.valid_owner(map.owner_cell(Ppn(10)), Ppn(10)).unwrap();
    map.relocate(unit, Ppn(17), map.owner_cell(Ppn(17)));
    assert_eq!(ppn_of(map, 8), Some(17));
    assert_eq!([10, 17].map(|ppn| valid_unit_at(map, ppn)), [None, Some(8)]);
}

#[test]
fn a_long_trim_drops_each_valid_unit_once_from_the_superblock_that_holds_it() {
    let map = &mut half_full_map();
    let trim = |map: &mut UnitMap, start, end| {
        let at_home = |map: &UnitMap, it| if it < 2 { map.count_at_home(it, 0..6) } else { 0 };
        map.trim_ranges(&[Lpn(start)..Lpn(end)], at_home)[..3].to_vec()
    };
    write(map, 7, 16);
    assert_eq!(trim(map, 4, 8), [2, 1, 1]);
    assert_eq!([3, 4, 7, 8].map(|lpn| ppn_of(map, lpn)), [Some(3), None, None, Some(10)]);
    assert_eq!([(4, 17), (20, 18)].map(|(lpn, ppn)| write(map, lpn, ppn)), [None; 2]);
    assert_eq!(trim(map, 0, 24), [4, 4, 2]);
    assert_eq!(trim(map, 0, 24), [0; 3]);
}

/// Superblocks of 16 units, the first of which are full with so many invalid. The threshold is two.
fn collector(invalid_units: &[u32]) -> (Collector, Region) {
    let shape = shape(16);
    let mut space = Space::new(shape, BlockChoice::FirstFit, None);
    for &units in invalid_units {
        let number = space.open(0, 0, 0).unwrap();
        space.note_placed(number, 16, true);
        space.close(number, 0);
        space.invalidate(number, units);
    }
    let (policy, rng) = ((GREEDY.build)(&Options::default()), stream(1, Purpose::Victims));
    let stripes = Stripes::new(shape, &Array::new(shape.geometry));
    (Collector::new(&shape, 1, 2, None, policy, rng), Region::new(space, stripes, 1, false))
}

#[test]
fn gc_starts_at_the_threshold_if_a_superblock_has_anything_to_reclaim() {
    let victim_and_allowance = |invalid_units: &[u32]| {
        let (mut collector, mut region) = collector(invalid_units);
        (collector.take_victim(&mut region), collector.allowance(&region.space))
    };
    assert_eq!(victim_and_allowance(&[0, 4, 0, 6, 0]), (None, u64::MAX));
    assert_eq!(victim_and_allowance(&[0, 4, 0, 6, 0, 0]), (Some(3), 0));
    // The host leaves one of the two erased superblocks for a later victim's moves.
    assert_eq!(victim_and_allowance(&[0; 6]), (None, 16));
}

#[test]
fn each_move_earns_the_host_its_share_of_what_the_victim_gives_back() {
    let (mut collector, mut region) = collector(&[0, 0, 0, 4, 0, 0]);
    assert_eq!(collector.take_victim(&mut region), Some(3));
    let credits = [12, 9, 6, 3].map(|valid_units| {
        collector.victims[0].reading_units = 3;
        (collector.reading_units, collector.buffered_units) = (3, 3);
        collector.note_moves(3, valid_units, 3, 3);
        collector.credit_units
    });
    assert_eq!(credits, [1, 2, 3, 4]);
}
