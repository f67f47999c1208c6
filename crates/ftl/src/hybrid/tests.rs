//! What each kind of merge costs, with blocks of four pages and one log.

use flashlane_flash::Cause;

use super::{bast, block, fast};
use crate::kind::FtlKind;
use crate::test_rig::Rig;

/// Fills two logical blocks, and overwrites some pages. Returns the switch, partial and full
/// merges, the pages that they copied, and the erases.
fn cost(kind: &FtlKind, overwritten: &[u64]) -> ([u64; 3], u64, u64) {
    let mut rig = Rig::new(kind, 16, "ftl.random_logs=1 ftl.sequential_logs=0");
    rig.write((0..8).chain(overwritten.iter().copied()));
    assert_eq!(rig.programs(Cause::Host), 8 + overwritten.len() as u64);
    let merges = rig.ftl.counters().merges;
    ([merges.switch, merges.partial, merges.full], rig.programs(Cause::Merge), rig.erases())
}

#[test]
fn a_whole_log_in_order_is_switched() {
    assert_eq!(cost(&bast::KIND, &[0, 1, 2, 3, 4]), ([1, 0, 0], 0, 1));
}

#[test]
fn a_log_that_starts_in_order_is_filled_up() {
    assert_eq!(cost(&bast::KIND, &[0, 1, 4]), ([0, 1, 0], 2, 1));
}

#[test]
fn a_log_out_of_order_is_copied_with_its_data_block_and_both_are_erased() {
    assert_eq!(cost(&bast::KIND, &[1, 0, 4]), ([0, 0, 1], 4, 2));
}

#[test]
fn a_shared_log_takes_a_full_merge_for_each_of_its_logical_blocks() {
    assert_eq!(cost(&fast::KIND, &[1, 5, 2, 3]), ([0; 3], 0, 0));
    assert_eq!(cost(&fast::KIND, &[1, 5, 2, 3, 6]), ([0, 0, 2], 8, 3));
}

#[test]
fn block_mapping_copies_the_rest_of_a_block_for_each_overwrite() {
    assert_eq!(cost(&block::KIND, &[1, 1]), ([0, 0, 2], 6, 2));
}
