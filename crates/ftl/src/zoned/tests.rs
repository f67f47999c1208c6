//! Four zones of four pages, on eight blocks.

use flashlane_flash::Cause;

use super::KIND;
use crate::test_rig::Rig;

#[test]
fn a_zone_gets_the_next_erased_block_at_its_first_write() {
    let mut rig = Rig::new(&KIND, 8, "");
    rig.write([8, 0, 9]);
    assert_eq!(
        [8, 9, 10, 0, 4].map(|lpn| rig.place_of(lpn)),
        [Some((0, 0)), Some((0, 1)), None, Some((1, 0)), None]
    );
}

#[test]
fn a_finish_pads_the_rest_of_a_zone_and_the_padding_holds_no_data() {
    let mut rig = Rig::new(&KIND, 8, "");
    rig.write([0]);
    rig.run(|ftl, tag, flash| ftl.zones().unwrap().finish(0, tag, flash));
    assert_eq!([Cause::Host, Cause::Padding].map(|cause| rig.programs(cause)), [1, 3]);
    (0..4).for_each(|lpn| rig.read(lpn));
    assert_eq!(rig.reads(), 1);
}

#[test]
fn a_reset_erases_only_a_zone_that_was_written_and_moves_nothing() {
    let mut rig = Rig::new(&KIND, 8, "");
    rig.write(0..6);
    for zone in [0, 2] {
        rig.run(|ftl, tag, flash| ftl.zones().unwrap().reset(zone, tag, flash));
    }
    assert_eq!((rig.place_of(0), rig.reads(), rig.erases()), (None, 0, 1));
    rig.write([0]);
    assert_eq!([0, 5].map(|lpn| rig.place_of(lpn)), [Some((2, 0)), Some((1, 1))]);
}
