//! The reservation scheduler against the flash's own channels, which run whenever a run is watched.

use flashlane_device::find_key;
use flashlane_sim::{Outcome, RunOptions, can_reserve, is_followed};
use flashlane_workload::{Op, Request};

use crate::cases::Case;
use crate::support::*;

/// The same case, without the settings that the scheduler does not follow.
fn reservable(case: &Case) -> Option<Case> {
    let is_kept = |pair: &&str| {
        let key = pair.split_once('=').and_then(|(name, _)| find_key(name).ok());
        key.is_some_and(is_followed) && !pair.ends_with("=blind") && !pair.ends_with("cycles=0")
    };
    let settings = case.settings.split_whitespace().filter(is_kept).collect::<Vec<_>>().join(" ");
    let is_reservable = try_device("hu2013", &settings).is_ok_and(|it| can_reserve(&it));
    is_reservable.then_some(Case { settings, ..case.clone() })
}

/// Returns whether the case gave a drive to compare.
pub fn compare_schedulers(case: &Case) -> bool {
    let Some(case) = reservable(case) else { return false };
    let seed = case.seed;
    let (device, mut options) = (case.device(), case.options());
    let plain = |it: Request| Request { fua: false, ..it };
    let requests =
        case.requests(&device).into_iter().filter(|it| matches!(it.op, Op::Read | Op::Write));
    let workload = listed(&requests.map(plain).collect::<Vec<_>>());
    match seed % 8 {
        0 => options.duration_ns = Some(1_000_000 << (seed / 8 % 12)),
        1 => (options.steady_state, options.max_drive_writes) = (true, 2.0),
        2 => {
            (options.steady_state, options.fast_forward, options.max_drive_writes) =
                (true, true, 4.0)
        }
        _ => {}
    }
    let result = |options: &RunOptions| {
        let text = |it: Outcome| serde_json::to_string_pretty(&(it.summary, it.detail)).unwrap();
        flashlane_sim::run(&device, &workload, options, &mut ())
            .map(text)
            .map_err(|it| it.to_string())
    };
    let (reserved, checked) = (result(&options), result(&RunOptions { check: true, ..options }));
    let lines = |result: &Result<String, String>| match result {
        Ok(text) | Err(text) => text.lines().map(String::from).collect::<Vec<_>>(),
    };
    let pairs = lines(&reserved).into_iter().zip(lines(&checked));
    let differences: Vec<_> = pairs.filter(|it| it.0 != it.1).take(8).collect();
    assert_eq!(differences, [], "seed {seed}: {:?} on hu2013 with {}", case.mode, case.settings);
    true
}

/// The soak compares many more.
#[test]
fn both_schedulers_give_the_same_results() {
    let compared = (0..30).filter(|&seed| compare_schedulers(&Case::draw(seed, "page"))).count();
    assert!(compared > 20, "only {compared} drives were compared");
}

#[test]
fn the_papers_drives_are_reserved_and_other_features_are_not() {
    assert!(["ssd-mlc", "ssd-slc", "hu2013"].iter().all(|preset| can_reserve(&device(preset, ""))));
    for setting in
        ["buffer.size=1MiB", "commands.suspend=all", "ftl.kind=dftl", "gc.preemptible=true"]
    {
        assert!(!can_reserve(&device("ssd-mlc", setting)), "{setting}");
    }
}
