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
    let plain = one_tlc_die("gc.placement=separate");
    let is_noted =
        |device, hint| run(device, hint).unwrap().notes.iter().any(|it| it.code == "hints-ignored");
    assert_eq!(
        [is_noted(&hinted, 2), is_noted(&plain, 0), is_noted(&plain, 1)],
        [false, false, true]
    );
}

#[test]
fn hints_are_obeyed_unless_another_placement_was_chosen() {
    let tenants = mix(&[
        ("requests=3000,reads=0%,size=4KiB", "span='5%';hint=1"),
        ("requests=3000,reads=0%,size=4KiB,addresses=sequential", "span='95%';hint=2"),
    ]);
    let streams = |settings| {
        let device = one_tlc_die(&format!("geometry.blocks_per_plane=256 {settings}"));
        let figures = figures(&device, &tenants, Mode::Timed);
        ["0", "1", "2"].map(|it| figures.ftl["streams"][it]["writes"].as_u64().unwrap_or(0))
    };
    assert_eq!(streams(""), [0, 3000, 3000]);
    assert_eq!(streams("gc.placement=separate"), [6000, 0, 0]);

    let cramped = one_tlc_die("buffer.size=96KiB");
    let run = flashlane_sim::run(&cramped, &tenants, &checked(Mode::Timed), &mut ());
    let error = run.err().unwrap().to_string();
    assert!(error.contains("buffer.size") && error.contains("gc.placement"), "{error}");
}
