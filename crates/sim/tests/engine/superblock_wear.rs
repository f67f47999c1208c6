//! What the superblock FTL's GC costs, against an independent model and against itself when aged.

use flashlane_device::Device;
use flashlane_sim::{Mode, RunOptions, Simulation};
use flashlane_workload::{Draw, Op, Request, Workload};
use rand::{Rng as _, SeedableRng};

use crate::support::*;

/// 2,048 superblocks of 128 units.
fn drive(settings: &str) -> Device {
    let flash = "geometry.page_size=16KiB timing.bus_rate=1000MT/s commands.interleave=independent";
    let drive = "ftl.kind=superblock ftl.spare_factor=0.125 buffer.size=1MiB initial.state=full";
    shaped([2, 1, 1, 2, 2048, 8], &format!("{flash} {drive} {settings}"))
}

fn writes(device: &Device, drive_writes: f64, pattern: &str) -> Workload {
    let requests = (drive_writes * device.user_pages() as f64) as u64;
    open(format!("synthetic:requests={requests},reads=0%,size=4KiB,gap=1ns,addresses={pattern}"))
}

/// The WAF of a workload's last quarter.
fn late_amplification(simulation: &mut Simulation, workload: &Workload) -> f64 {
    let capacity_bytes = simulation.device().capacity_bytes();
    let mut replay = workload.replay(Draw {
        capacity_bytes,
        page_bytes: 4096,
        channels: 2,
        chips_per_channel: 1,
        seed: 1,
        round: 0,
        repeats: false,
        zones: None,
    });
    let mut early = workload.request_count() / 4 * 3;
    while let Some(batch) = replay.next_batch().unwrap() {
        batch.iter().for_each(|&request| _ = simulation.submit(request));
        simulation.drain(&mut ()).unwrap();
        simulation.take_completions();
        if early > 0 && early <= batch.len() as u64 {
            simulation.take_figures().unwrap();
        }
        early = early.saturating_sub(batch.len() as u64);
    }
    simulation.take_figures().unwrap().write_amplification.unwrap()
}

fn start(device: &Device) -> Simulation {
    Simulation::new(device, &RunOptions::default(), None, &mut ()).unwrap()
}

const PLACEMENTS: [&str; 4] = ["none", "separate", "dac", "sepbit"];
/// From a model without a clock that keeps four superblocks erased.
const TABLE: [(&str, [f64; 4]); 4] = [
    ("uniform", [4.11, 4.12, 4.15, 4.15]),
    ("hot-cold:80%:20%", [4.48, 4.40, 4.42, 4.25]),
    ("hot-cold:90%:10%", [5.11, 4.71, 4.69, 4.23]),
    ("zipf:0.9", [5.61, 4.48, 3.76, 3.82]),
];

fn compare(rows: &[(&str, [f64; 4])], drive_writes: f64) {
    for (pattern, expected) in rows {
        let found = PLACEMENTS.map(|placement| {
            let device = drive(&format!("gc.placement={placement}"));
            late_amplification(&mut start(&device), &writes(&device, drive_writes, pattern))
        });
        println!("{pattern}: {found:.2?} against {expected:?}");
        found
            .into_iter()
            .zip(expected)
            .for_each(|(found, &expected)| assert_within(0.05, found, expected));
    }
}

#[test]
fn amplification_under_each_placement_matches_an_independent_model() {
    compare(&TABLE[3..], 8.0);
}

#[test]
#[ignore = "run it with `make validate`"]
fn the_whole_table() {
    compare(&TABLE, 24.0);
}

#[test]
fn hints_take_a_flash_caches_amplification_to_about_one() {
    let rng = &mut rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
    for (placement, expected, allowed) in
        [("separate", 5.66, 0.1), ("hints ftl.superblock.handles=2", 1.04, 0.05)]
    {
        let device = drive(&format!("ftl.spare_factor=0.07 gc.placement={placement}"));
        // Half the writes are uniform over 4% of the space, and half go in order over the rest.
        let (units, small) = (device.user_pages(), device.user_pages() / 25);
        let writes = (0..8 * units).map(|number| {
            let lpn = if number % 2 == 0 {
                rng.random_range(0..small)
            } else {
                small + number / 2 % (units - small)
            };
            Request { hint: 1 + (number % 2) as u8, ..kib(Op::Write, 4 * lpn, 4) }
        });
        let found = late_amplification(&mut start(&device), &listed(&Vec::from_iter(writes)));
        println!("{placement}: {found:.3}");
        assert_within(allowed, found, expected);
    }
}

#[test]
fn a_drawn_drive_matches_a_simulated_one() {
    for settings in [
        "",
        "gc.placement=none initial.fill=80%",
        "gc.policy=d-choices gc.choices=2",
        "gc.policy=random ftl.superblock.dies=1",
    ] {
        let [simulated, drawn] = ["simulated", "drawn"].map(|ageing| {
            let sizes =
                "geometry.blocks_per_plane=512 geometry.pages_per_block=16 ftl.spare_factor=0.2";
            let device =
                drive(&format!("{sizes} {settings} initial.state=aged initial.ageing={ageing}"));
            let simulation = start(&device);
            let full = simulation.blocks().into_iter().filter(|it| it.is_full);
            let mut shares =
                Vec::from_iter(full.map(|it| f64::from(it.valid_pages) / f64::from(it.pages)));
            shares.sort_by(f64::total_cmp);
            let deciles = [1, 3, 5, 7, 9].map(|decile| shares[shares.len() * decile / 10]);
            // So short a run that it shows the state, and not what the state would settle to.
            let span = device.filled_pages() * 4096;
            let workload =
                open(format!("synthetic:requests=60000,reads=0%,size=4KiB,gap=1ns,span={span}B"));
            (
                deciles,
                figures(&device, &workload, flashlane_sim::Mode::Saturated)
                    .write_amplification
                    .unwrap(),
            )
        });
        println!("{settings}: {simulated:.3?} simulated, {drawn:.3?} drawn");
        // Random victims vary so much that the WAF of this run has a deviation of 3% itself.
        assert_within(if settings.contains("random") { 0.1 } else { 0.04 }, drawn.1, simulated.1);
        simulated
            .0
            .into_iter()
            .zip(drawn.0)
            .for_each(|(one, other)| assert!((one - other).abs() < 0.03));
    }
}

#[test]
fn levelling_narrows_the_spread_of_erases_and_the_limit_ends_the_drive() {
    let run = |settings: &str| {
        let device =
            drive(&format!("geometry.blocks_per_plane=64 ftl.spare_factor=0.25 {settings}"));
        let workload = open("synthetic:requests=100000,reads=0%,size=4KiB,span=2MiB");
        outcome(&device, &workload, &checked(flashlane_sim::Mode::Saturated)).summary
    };
    let [plain, levelled] = ["", "wear.static_threshold=4"].map(|it| run(it).figures);
    assert!(plain.erase_counts.range > 30 && plain.flash.programs_by_cause.wear == 0);
    assert!(
        5.0 * levelled.erase_counts.std < plain.erase_counts.std
            && levelled.flash.programs_by_cause.wear > 0,
        "{:?}",
        levelled.erase_counts
    );
    // Superblocks of four blocks retire whole.
    let lifetime = run("wear.erase_limit=10").lifetime.unwrap();
    assert!(
        lifetime.worn_out
            && lifetime.retired_blocks > 0
            && lifetime.retired_blocks.is_multiple_of(4)
    );
}

#[test]
fn a_drive_that_runs_out_of_room_during_a_read_is_worn_out() {
    // Reads are so slow that one is the last work to end.
    let timing = "timing.read=5ms timing.program=1us timing.erase=3us";
    let sizes = "geometry.blocks_per_plane=32 ftl.spare_factor=0.3";
    let device = drive(&format!("{sizes} {timing} wear.erase_limit=1"));
    let workload = open("synthetic:requests=20000,reads=50%,size=4KiB");
    for seed in 1..12 {
        let options = RunOptions { seed, ..checked(Mode::Saturated) };
        assert!(outcome(&device, &workload, &options).summary.lifetime.unwrap().worn_out);
    }
}

fn small_tlc(settings: &str) -> Device {
    let small = "geometry.channels=2 geometry.chips_per_channel=1 geometry.pages_per_block=6 \
        geometry.blocks_per_plane=200 ftl.spare_factor=0.15 ftl.superblock.parity=false";
    device("nvme-tlc", &format!("{small} {settings}"))
}

#[test]
fn a_drawn_drive_has_the_hosts_superblocks_among_those_of_moves() {
    // Under uniform writes, one superblock in WAF was filled by the host.
    let workload = open("synthetic:requests=12000,reads=0%,size=4KiB");
    let figures = saturated(&small_tlc("initial.state=aged gc.placement=separate"), &workload);
    let of_host = figures.ftl["streams"]["0"]["collections"].as_f64().unwrap();
    let share = of_host / figures.gc.collections as f64;
    assert_within(0.15, share, 1.0 / figures.write_amplification.unwrap());
}

#[test]
fn moves_are_put_down_to_the_tenant_whose_data_they_are() {
    let writes = "requests=100000,reads=0%,size=4KiB";
    let in_order = format!("{writes},addresses=sequential");
    let tenants = mix(&[(writes, "hint=1"), (&in_order, "hint=2")]);
    let drive = small_tlc("initial.state=full gc.placement=hints ftl.superblock.handles=2");
    let outcome = outcome(&drive, &tenants, &checked(Mode::Saturated));
    let found: Vec<_> =
        tenants_of(&outcome).into_iter().map(|it| it.write_amplification.unwrap()).collect();
    // A log that is rewritten in order leaves little to move. Shared evenly, the two would be equal.
    assert!(found[0] > 1.5 * found[1], "{found:?}");
}
