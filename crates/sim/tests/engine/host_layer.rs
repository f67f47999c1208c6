//! The host layer for zones: latencies by hand, and WAF against theory and a conventional drive.

use flashlane_device::Device;
use flashlane_ftl::GcMode;
use flashlane_sim::metrics::Figures;
use flashlane_sim::{Mode, RunOptions, Simulation};
use flashlane_workload::Op::{Read, Reset, Trim, Write};
use flashlane_workload::Request;

use crate::support::*;

const LAYER: &str = "ftl.kind=zoned ftl.zoned.host_layer=true";

/// 48 zones of 48 blocks, of which the host gets 36. A block crosses the link in 4,096 ns.
fn tiny(settings: &str) -> Device {
    let zones = "ftl.zoned.host_spare=0.25 ftl.zoned.reset_full=5ms host.link_rate=1GB/s";
    one_tlc_die(&format!("{LAYER} {zones} {settings}"))
}

fn latencies_on(device: &Device, requests: &[Request]) -> Vec<u64> {
    logged(device, requests).1.iter().map(|it| it.latency_ns).collect()
}

/// A zoned and a conventional drive of 400 superblocks of 128 blocks, each with 20% kept back.
fn pair(settings: &str) -> [Device; 2] {
    let flash = "geometry.page_size=8KiB buffer.size=256KiB initial.state=aged";
    [
        format!("{LAYER} ftl.spare_factor=0 ftl.zoned.host_spare=0.2"),
        "ftl.kind=superblock ftl.spare_factor=0.2".into(),
    ]
    .map(|ftl| shaped([2, 1, 1, 2, 400, 16], &format!("{flash} {ftl} {settings}")))
}

fn writes(device: &Device, requests: u64, keys: &str) -> Figures {
    let workload = open(format!("synthetic:requests={requests},reads=0%,size=4KiB{keys}"));
    figures(device, &workload, Mode::Saturated)
}

fn waf(figures: &Figures) -> f64 {
    figures.write_amplification.unwrap()
}

#[test]
fn a_request_takes_what_its_commands_take() {
    let requests = [
        (kib(Read, 0, 4), 50_000 + 4_096 + 4_096),
        // The second wordline's last page, and half of the link's time.
        (kib(Read, 188, 2), 70_000 + 4_096 + 2_048),
        (kib(Write, 400, 4), 4_096),
        // From the drive's buffer.
        (kib(Read, 400, 4), 4_096),
        // The old block comes up the link, and the new one goes down.
        (kib(Write, 1, 1), 50_000 + 4_096 + 2 * 4_096),
        (kib(Trim, 8, 8), 0),
        (kib(Read, 8, 4), 0),
        (kib(Write, 13, 1), 4_096),
    ];
    let found = latencies_on(&tiny(""), &one_by_one(requests.map(|it| it.0)));
    assert_eq!(found, requests.map(|it| it.1));
}

#[test]
fn a_read_waits_for_the_write_before_it_and_a_write_for_that_read() {
    // The first write is sent at 58,192 ns. Then each crosses the link, whose directions are apart.
    let found = latencies_on(&tiny(""), &[kib(Write, 0, 1), kib(Read, 0, 4), kib(Write, 0, 4)]);
    assert_eq!(found, [62_288, 66_384, 66_384]);
}

#[test]
fn a_write_that_waits_for_cleaning_lends_its_data_and_counts_the_wait_as_gc() {
    // Twelve zones are empty, so the host gets no further before the first reset has ended.
    let requests = [kib(Write, 0, 13 * 192), kib(Write, 0, 4), kib(Read, 0, 4)];
    let (_, log) = logged(&tiny("host.link_rate=unlimited buffer.size=4MiB"), &requests);
    assert!(log[1].collection_ns >= 5_000_000, "{:?}", log[1]);
    assert_eq!(log[2].latency_ns, 0);
}

#[test]
fn resets_that_set_the_pace_get_a_note() {
    let workload = open("synthetic:requests=300,reads=0%,size=96KiB,addresses=sequential");
    // A zone is programmed in 4.2 ms, and erased in 5 ms.
    for (reset, is_noted) in [("30ms", true), ("3ms", false)] {
        let device = tiny(&format!("ftl.zoned.reset_full={reset} host.queue_depth=4"));
        let notes = outcome(&device, &workload, &checked(Mode::Saturated)).notes;
        assert_eq!(notes.iter().any(|it| it.code == "slow-resets"), is_noted);
    }
}

#[test]
fn a_flush_and_a_fua_write_wait_for_the_flash_of_an_unprotected_drive() {
    let (device, program_ns) = (tiny("buffer.protected=false"), 98_304 + 2_000_000);
    let flushed = latencies_on(&device, &[kib(Write, 0, 4), Request::flush(10_000)]);
    assert_eq!(flushed, [4_096, program_ns]);
    let forced = latencies_on(&device, &[Request { fua: true, ..kib(Write, 0, 4) }]);
    assert_eq!(forced, [4_096 + program_ns]);
}

#[test]
fn cleaning_reads_and_writes_over_the_link_and_then_resets_the_zone() {
    // The zone's last block is read, written, and on an unprotected drive saved by a flush.
    let moved_ns = 70_000 + 4_096 + 2 * 4_096;
    for (settings, flush_ns) in [("", 0), ("buffer.protected=false", 98_304 + 2_000_000)] {
        let options = checked(Mode::Timed);
        let mut drive = Simulation::new(&tiny(settings), &options, None, &mut ()).unwrap();
        drive.submit(kib(Trim, 0, 188));
        drive.advance(0, &mut ()).unwrap();
        drive.set_gc(GcMode::Now).unwrap();
        let end_ns = moved_ns + flush_ns + 5_000_000;
        drive.advance(end_ns - 1, &mut ()).unwrap();
        assert!(drive.is_collecting());
        drive.advance(end_ns, &mut ()).unwrap();
        assert!(!drive.is_collecting());
        drive.drain(&mut ()).unwrap();
        let figures = drive.take_figures().unwrap();
        let bytes = ["cleaning_read_bytes", "cleaning_write_bytes"];
        assert_eq!(bytes.map(|it| statistic(&figures, "host_layer", it)), [4096, 4096]);
        assert_eq!((figures.gc.collections, statistic(&figures, "zones", "resets")), (1, 1));
        // 1,728 entries, each of which names one of 2,304 blocks.
        assert_eq!(statistic(&figures, "host_layer", "map_bytes"), 1728 * 2);
    }
}

/// Cleaning in order moves a share u of each zone, where u = exp(-(1 - u) / used) and `used` is the
/// share of the zones in use that holds data. About 5 of the 400 are empty, or being filled.
#[test]
fn uniform_writes_have_the_waf_of_theory() {
    for spare in [0.1, 0.2, 0.4] {
        let used: f64 = (1.0 - spare) * 400.0 / 395.0;
        let share = (0..1000).fold(0.0_f64, |share, _| (-(1.0 - share) / used).exp());
        let [zoned, _] = pair(&format!("gc.policy=fifo ftl.zoned.host_spare={spare}"));
        let figures = writes(&zoned, 30_000, "");
        assert_within(0.03, waf(&figures), 1.0 / (1.0 - share));
        let moved = figures.gc.moved_pages as f64 / figures.flash.programs as f64;
        assert_within(0.03, moved, share);
    }
}

#[test]
fn the_waf_is_that_of_a_conventional_drive_with_as_much_spare() {
    for (settings, keys) in [
        ("", ""),
        ("initial.state=full", ""),
        ("initial.fill=70%", ""),
        ("ftl.capacity=40MiB", ""),
        ("gc.placement=none gc.policy=cost-benefit", ",addresses=zipf"),
        ("gc.placement=sepbit", ",addresses=zipf"),
        ("ftl.zoned.dies=1 ftl.superblock.dies=1", ""),
    ] {
        let [zoned, conventional] = pair(settings);
        assert_eq!(zoned.capacity_bytes(), conventional.capacity_bytes(), "{settings}");
        let [found, expected] = [zoned, conventional].map(|it| waf(&writes(&it, 30_000, keys)));
        assert!(expected > 1.2, "{settings}");
        assert_within(0.02, found, expected);
    }
}

#[test]
fn a_queue_that_spans_the_drive_does_not_reorder_the_writes() {
    let zones = "ftl.spare_factor=0 host.link_rate=unlimited";
    for size in ["16KiB,align=4KiB", "6KiB"] {
        let workload = open(format!("synthetic:requests=8000,reads=20%,size={size}"));
        let [found, expected] = [tiny(zones), one_tlc_die("")]
            .map(|device| waf(&figures(&device, &workload, Mode::Saturated)));
        assert_within(0.05, found, expected);
    }
}

#[test]
fn hints_keep_a_log_apart_and_each_tenant_has_its_own_waf() {
    let workload = mix(&[
        ("requests=30000,reads=0%,size=4KiB", "span='4%';hint=1"),
        ("requests=30000,reads=0%,size=4KiB,addresses=sequential", "span='96%';hint=2"),
    ]);
    let waf_of_log = |settings: &str| {
        pair(&format!("initial.state=full ftl.superblock.handles=2 {settings}")).map(|device| {
            let outcome = outcome(&device, &workload, &checked(Mode::Saturated));
            tenants_of(&outcome)[1].write_amplification.unwrap()
        })
    };
    let ([hinted, _], [mixed, conventional]) = (waf_of_log(""), waf_of_log("gc.placement=none"));
    assert!(hinted < 1.01 && mixed > 1.2, "{hinted} {mixed}");
    assert_within(0.05, mixed, conventional);
}

#[test]
fn a_steady_state_is_reached_from_a_full_drive() {
    let workload = open("synthetic:requests=10000,reads=0%,size=4KiB");
    let [zoned, conventional] = pair("initial.state=full ftl.capacity=20MiB").map(|device| {
        let options =
            RunOptions { steady_state: true, mode: Mode::Saturated, ..Default::default() };
        let summary = outcome(&device, &workload, &options).summary;
        assert!(summary.steady_state.unwrap().converged);
        waf(&summary.figures)
    });
    assert_within(0.02, zoned, conventional);
}

#[test]
fn fast_forward_leaves_the_drive_as_a_timed_replay_does() {
    let workload = open("synthetic:requests=500,reads=20%,trims=2%,size=6KiB");
    for settings in ["", "buffer.protected=false", "array.drives=2"] {
        let device = tiny(&format!("geometry.channels=2 geometry.blocks_per_plane=40 {settings}"));
        let [timed, skipped] = [false, true].map(|fast_forward| {
            let options =
                RunOptions { steady_state: true, fast_forward, ..checked(Mode::Saturated) };
            let summary = outcome(&device, &workload, &options).summary;
            let steady = summary.steady_state.unwrap();
            assert_eq!(steady.timed_rounds < steady.rounds, fast_forward);
            (waf(&summary.figures), steady.erase_counts.mean / steady.drive_writes)
        });
        assert_within(0.05, skipped.0, timed.0);
        assert_within(0.05, skipped.1, timed.1);
    }
}

#[test]
fn the_presets_start_aged_with_every_block_on_flash() {
    for preset in ["zns", "zn540"] {
        let device = device(preset, "ftl.zoned.host_layer=true initial.state=aged");
        let workload = open("synthetic:requests=12000,reads=50%,size=4KiB");
        let summary = outcome(&device, &workload, &RunOptions::default()).summary;
        assert_eq!(summary.figures.requests.unwritten_page_reads, 0);
        assert_within(0.05, waf(&summary.figures), summary.ageing.unwrap().write_amplification);
    }
}

#[test]
fn the_inside_shows_the_blocks_that_the_host_still_needs() {
    let options = RunOptions { look_inside: true, ..checked(Mode::Timed) };
    let requests = one_by_one([kib(Write, 0, 96), kib(Trim, 400, 112)]);
    let inside = outcome(&tiny(""), &listed(&requests), &options).inside.unwrap();
    let last = inside.samples.last().unwrap();
    assert_eq!((last.pages, last.valid_pages.iter().sum::<u64>()), (2304, 1728 - 28));
    assert_eq!(last.invalid_pages.iter().sum::<u64>(), 24 + 28);
}

#[test]
fn an_array_of_such_drives_cleans_each() {
    let device = tiny("array.drives=3 array.level=5 initial.state=aged");
    assert_eq!(device.user_pages(), 2 * 1728);
    let figures = saturated(&device, &open("synthetic:requests=3000,reads=30%,size=6KiB"));
    let drives = &figures.array.as_ref().unwrap().drives;
    assert!(drives.iter().all(|it| it.gc.collections > 10 && it.gc.moved_pages > 0));
    assert_eq!(figures.gc.collections, statistic(&figures, "zones", "resets"));
}

#[test]
fn what_cannot_work_is_refused_with_the_remedy() {
    let refusal = |settings: &str| try_device("zns", &format!("{LAYER} {settings}")).unwrap_err();
    // 633 of the 636 zones have to hold 1.02 times the data.
    assert!(refusal("ftl.zoned.host_spare=0.01").contains("ftl.zoned.host_spare=0.0243"));
    assert!(try_device("zns", &format!("{LAYER} ftl.zoned.host_spare=0.0243")).is_ok());
    let many = refusal("gc.placement=hints ftl.superblock.isolation=persistent");
    assert!(many.contains("18 streams") && many.contains("ftl.superblock.handles"), "{many}");

    let error = |device: &Device, request| {
        let run = flashlane_sim::run(device, &listed(&[request]), &checked(Mode::Timed), &mut ());
        run.err().unwrap().to_string()
    };
    let bare = tiny("ftl.zoned.host_layer=false");
    for request in [kib(Write, 8, 4), kib(Trim, 0, 4), kib(Read, 1 << 30, 4)] {
        assert!(error(&bare, request).contains("ftl.zoned.host_layer=true"));
    }
    assert!(error(&tiny(""), kib(Reset, 0, 0)).contains("ftl.zoned.host_layer"));
}

/// The log has a geometry of its own, which must not decide where a tenant's range lies.
#[test]
fn the_first_reads_of_a_tenant_that_names_its_channels_are_loaded() {
    let device = tiny("initial.state=reads geometry.channels=2 geometry.dies_per_chip=2");
    let workload = mix(&[("requests=50,reads=100%,size=4KiB", "channels=[0,1];chips=[0]")]);
    let figures = outcome(&device, &workload, &checked(Mode::Timed)).summary.figures;
    assert_eq!((figures.requests.reads, figures.requests.unwritten_page_reads), (50, 0));
}

#[test]
fn a_preloaded_drive_that_gets_no_request_passes_its_audit() {
    let device = tiny("initial.state=reads geometry.channels=2 ftl.zoned.dies=all");
    let (workload, options) = (listed(&[kib(Read, 0, 96)]), checked(Mode::Timed));
    let mut simulation = Simulation::new(&device, &options, Some(&workload), &mut ()).unwrap();
    simulation.drain(&mut ()).unwrap();
}
