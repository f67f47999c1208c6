//! An aged drive is in equilibrium from its first request.

use flashlane_base::random::Rng;
use flashlane_device::Device;
use flashlane_sim::metrics::Figures;
use flashlane_sim::{Mode, RunOptions};
use rand::seq::IndexedRandom;
use rand::{Rng as _, SeedableRng};

use crate::support::*;

fn uniform_writes(device: &Device, requests: u64) -> Figures {
    let (size, span) = (device.logical_page_bytes(), device.filled_pages());
    let span = span * u64::from(size);
    let keys = format!("synthetic:requests={requests},reads=0%,size={size}B,span={span}B");
    figures(device, &open(keys), Mode::Saturated)
}

/// What the FTL has placed for each write that reached it, so parity and the buffer play no part.
fn amplification(figures: &Figures) -> f64 {
    let Some(streams) = figures.ftl["streams"].as_object() else {
        return figures.flash.programs as f64 / figures.requests.writes as f64;
    };
    let sum = |name| streams.values().map(|it| it[name].as_f64().unwrap()).sum::<f64>();
    1.0 + sum("moves") / sum("writes")
}

/// The amplification of a short run from a drawn and from a simulated state, over that of a long run.
fn short_over_long(settings: &str, short_writes: u64) -> [f64; 2] {
    let [drawn, simulated] = ["drawn", "simulated"]
        .map(|it| device("hu2013", &format!("{settings} initial.state=aged initial.ageing={it}")));
    let long = amplification(&uniform_writes(&simulated, simulated.filled_pages()));
    [drawn, simulated].map(|it| amplification(&uniform_writes(&it, short_writes)) / long)
}

/// `COUNT` in the environment asks for more drives.
fn assert_short_and_long_agree(count: u64, draw: impl Fn(&mut Rng) -> (String, u64)) {
    let count = std::env::var("COUNT").map_or(count, |it| it.parse().unwrap());
    let mut wrong = Vec::new();
    for seed in 0..count {
        let (settings, short_writes) = draw(&mut Rng::seed_from_u64(seed));
        // The victims of `d-choices` differ by chance, so it takes many of them to show their mean.
        let short_writes = if settings.contains("d-choices") { 10_000 } else { short_writes };
        let ratios = short_over_long(&settings, short_writes);
        println!("{seed}: {ratios:.3?} {settings}");
        wrong.extend(ratios.iter().any(|it| (it - 1.0).abs() > 0.05).then_some((seed, ratios)));
    }
    assert!(wrong.is_empty(), "{wrong:.3?}");
}

fn pick<T: Copy>(rng: &mut Rng, values: &[T]) -> T {
    *values.choose(rng).unwrap()
}

#[test]
fn short_and_long_runs_agree_on_random_superblock_drives() {
    assert_short_and_long_agree(10, |rng| {
        let (dies, width) = pick(rng, &[(2, 2), (4, 4), (8, 8), (4, 1), (4, 2), (8, 2), (8, 4)]);
        let has_parity = width >= 4 && rng.random();
        let data_share = if has_parity { 1.0 - 1.0 / f64::from(width) } else { 1.0 };
        let policy = pick(rng, &["greedy", "greedy", "fifo", "cost-benefit", "d-choices"]);
        let settings = format!(
            "{} geometry.page_size=8KiB ftl.kind=superblock ftl.superblock.dies={width} \
             ftl.superblock.parity={has_parity} ftl.spare_factor={:.3} gc.policy={policy} \
             gc.placement={} buffer.size={} initial.fill={}",
            geometry([dies, 1, 1, 1, pick(rng, &[96, 128, 256]), 256 / dies]),
            1.0 - data_share * rng.random_range(0.65..0.85),
            pick(rng, &["none", "separate", "dac", "sepbit", "hints"]),
            pick(rng, &["128KiB", "1MiB", "8MiB"]),
            pick(rng, &["100%", "100%", "80%"]),
        );
        (settings, 1000)
    });
}

#[test]
fn short_and_long_runs_agree_on_random_page_mapped_drives() {
    assert_short_and_long_agree(4, |rng| {
        let settings = format!(
            "{} geometry.page_size=512B host.queue_depth=1 \
             ftl.kind={} ftl.dftl.cache_size={} ftl.spare_factor={:.3} gc.policy={} \
             gc.separate_block={} allocation.strategy={}",
            geometry([2, 1, 1, pick(rng, &[1, 2]), 256, 32]),
            pick(rng, &["dftl", "dftl", "page"]),
            pick(rng, &["256B", "4KiB", "64KiB"]),
            rng.random_range(0.15..0.35),
            pick(rng, &["greedy", "fifo", "cost-benefit", "d-choices"]),
            rng.random::<bool>(),
            pick(rng, &["CWDP", "F"]),
        );
        (settings, 2000)
    });
}

/// Greedy GC of large superblocks moves a share u of each, where u = exp(-(1 - u) / used) and `used`
/// is the share of the space outside parity and the free superblocks that holds data.
#[test]
fn the_presets_collect_at_the_pace_of_theory_from_their_first_writes() {
    for (preset, settings, expected) in [
        // used = 0.8714 x 32/31 x 684/679, and 0.8664 x 64/63 x 11,008/10,982.
        ("nvme-tlc", "", 5.50),
        ("nvme-tlc", "buffer.size=512MiB", 5.50),
        ("nvme-qlc", "", 4.42),
    ] {
        let device = device(preset, &format!("initial.state=aged {settings}"));
        for writes in [1000, 20_000] {
            assert_within(0.03, amplification(&uniform_writes(&device, writes)), expected);
        }
    }
}

#[test]
fn the_first_write_sets_off_no_burst_of_gc() {
    let device = device("nvme-tlc", "initial.state=aged");
    let workload = open("synthetic:requests=1,reads=0%,size=4KiB");
    let figures = outcome(&device, &workload, &RunOptions::default()).summary.figures;
    // GC reads a program unit of 48 units at a time.
    assert!(amplification(&figures) <= 1.0 + 48.0);
}

#[test]
fn a_drive_whose_parity_takes_nearly_all_the_spare_is_refused_with_a_spare_factor_that_works() {
    let refusal = try_device("nvme-tlc", "ftl.superblock.dies=8").unwrap_err();
    for words in ["parity takes one part in 8", "over-provisioning", "ftl.superblock.dies"] {
        assert!(refusal.contains(words), "{refusal}");
    }
    // 2,727 of 2,736 superblocks, 7/8 of each, hold 1.02 times the data.
    assert!(refusal.contains("The minimum for this geometry is 0.145"), "{refusal}");
    assert!(try_device("nvme-tlc", "ftl.superblock.dies=8 ftl.spare_factor=0.145").is_ok());
    assert!(try_device("nvme-tlc", "ftl.superblock.dies=16").is_ok());
}
