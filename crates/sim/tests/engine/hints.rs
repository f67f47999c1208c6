//! Placement by the host's hints.

use flashlane_sim::Mode;
use flashlane_workload::Request;

use crate::support::*;

#[test]
fn a_hint_past_the_handles_is_refused_and_one_without_effect_is_noted() {
    let writes = |hint| listed(&[write(0), Request { hint, ..write(2) }]);
    let hinted = one_tlc_die("gc.placement=hints ftl.superblock.handles=2");
    let run =
        |device, hint| flashlane_sim::run(device, &writes(hint), &checked(Mode::Timed), &mut ());
    let error = run(&hinted, 3).err().unwrap().to_string();
    assert!(error.contains("request 2") && error.contains("ftl.superblock.handles"), "{error}");
    let plain = one_tlc_die("");
    let is_noted =
        |device, hint| run(device, hint).unwrap().notes.iter().any(|it| it.code == "hints-ignored");
    assert_eq!(
        [is_noted(&hinted, 2), is_noted(&plain, 0), is_noted(&plain, 1)],
        [false, false, true]
    );
}
