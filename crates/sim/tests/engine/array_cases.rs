//! The soak's drives as members of arrays.

use flashlane_device::{Device, keys};
use flashlane_sim::metrics::Figures;
use flashlane_sim::{Mode, Outcome, RequestRecord, RunOptions};
use rand::seq::IndexedRandom;
use rand::{Rng as _, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Rng;

use crate::cases::{Case, draw_mix};
use crate::reservation::compare_schedulers;
use crate::stepping::compare_with_stepping;
use crate::support::*;

/// An array of a case's drives, with requests all over it. A zoned drive needs a host layer.
pub fn as_array(case: &Case) -> Option<Case> {
    let (rng, drive) = (&mut Rng::seed_from_u64(case.seed.rotate_left(48)), case.device());
    let (level, least) = *[(0, 2), (1, 2), (5, 3), (5, 3)].choose(rng).unwrap();
    let chunk_pages = *[1, 2, 7, 64, 1 << 16].choose(rng).unwrap();
    let drawn = format!(
        "array.drives={} array.level={level} array.chunk={}B array.avoid_gc={}",
        rng.random_range(least..=least + 2),
        chunk_pages * drive.logical_page_bytes(),
        rng.random::<bool>()
    );
    assert!(keys().iter().all(|it| !it.is_within("array") || drawn.contains(it.name)));
    drive.zones().is_none().then(|| case.redrawn(format!("{} {drawn}", case.settings), rng))
}

pub fn conform_as_array(case: &Case) {
    let Some(case) = as_array(case) else { return };
    let (device, seed) = (case.device(), case.seed);
    println!("as an array: {}", &case.settings[case.settings.find("array.").unwrap()..]);
    let requests = case.requests(&device);
    let (workload, mut log) = (listed(&requests), Vec::new());
    let options = RunOptions { seed, log_requests: true, ..checked(case.mode) };
    let watched = flashlane_sim::run(&device, &workload, &options, &mut log).unwrap();
    judge(&device, &watched, &log, requests.len() as u64);
    match seed.count_ones() % 4 {
        0 => {
            let json = |outcome: &Outcome| serde_json::to_string(&outcome.summary).unwrap();
            let plain = outcome(&device, &workload, &case.options());
            assert_eq!(json(&plain), json(&watched), "watching changed the result");
        }
        1 => compare_with_stepping(&Case { mode: Mode::Timed, ..case }),
        2 if device.ftl_kind.name == "page" => _ = compare_schedulers(&case),
        _ => conform_with_tenants(&device, &options),
    }
}

fn conform_with_tenants(device: &Device, options: &RunOptions) {
    let (workload, mut log) = (draw_mix(options.seed, device), Vec::new());
    let duration_ns = options.seed.is_multiple_of(5).then_some(20_000_000);
    let options = RunOptions { duration_ns, ..options.clone() };
    match flashlane_sim::run(device, &workload, &options, &mut log) {
        Ok(outcome) => {
            let served = duration_ns.map_or(workload.request_count(), |_| log.len() as u64);
            judge(device, &outcome, &log, served);
        }
        Err(error) => {
            let refusals = ["confinement-no-room", "cannot-confine", "bad-tenant-range"];
            assert!(error.diagnostic().is_some_and(|it| refusals.contains(&it.code)), "{error}");
        }
    }
}

fn judge(device: &Device, outcome: &Outcome, log: &[RequestRecord], requests: u64) {
    let whole = &outcome.summary.figures;
    let drives = &whole.array.as_ref().unwrap().drives;
    assert_eq!(drives.len(), device.array.drives as usize);
    let counts: [fn(&Figures) -> u64; 4] =
        [|it| it.flash.reads, |it| it.flash.programs, |it| it.flash.erases, |it| it.gc.collections];
    for count in counts {
        assert_eq!(count(whole), drives.iter().map(count).sum::<u64>());
    }
    let drives_j: f64 = drives.iter().map(|it| it.energy.total_j).sum();
    assert!((whole.energy.total_j - drives_j).abs() <= 1e-9 * drives_j, "{:?}", whole.energy);
    for it in drives.iter().chain([whole]) {
        let shares = [it.utilization.channel, it.utilization.die];
        assert!(shares.into_iter().flatten().all(|share| (0.0..=1.0).contains(&share)));
    }
    for it in log {
        let waits_ns = it.queue_ns + it.link_ns + it.collection_ns + it.contention_ns;
        assert_eq!(waits_ns + it.transfer_ns + it.cell_ns, it.latency_ns, "{it:?}");
    }
    if !outcome.summary.lifetime.as_ref().is_some_and(|it| it.worn_out) {
        assert_eq!((whole.requests.total, log.len() as u64), (requests, requests));
    }
}
