//! Every key changes some result.

use flashlane_device::keys;
use flashlane_sim::Mode;
use flashlane_workload::Request;

use crate::support::*;

const SUPERBLOCK: &str = "ftl.kind=superblock ftl.superblock.unit=1KiB buffer.size=64KiB";
const SLC: &str = "ftl.kind=superblock ftl.superblock.unit=1KiB buffer.size=64KiB \
    geometry.pages_per_wordline=2 slc.size=512KiB initial.fill=0.5";
const CACHED_MAP: &str = "ftl.kind=superblock ftl.superblock.unit=1KiB buffer.size=64KiB \
    ftl.superblock.map_cache=2KiB ftl.superblock.hmb=4KiB";
const ZONED: &str = "ftl.kind=zoned buffer.size=128KiB host.queue_depth=2";
const HOST_LAYER: &str =
    "ftl.kind=zoned buffer.size=128KiB ftl.zoned.host_layer=true ftl.zoned.host_spare=0.3";
const OLD: &str = "media.cycles=5000 media.data_age=2y";
const CAPPED: &str = "power.idle=1W power.program=0.1W power.cap=1.2W";

/// A key, two values of it, and what else it takes for the key to matter.
const CHANGES: &[(&str, [&str; 2], &str)] = &[
    ("geometry.channels", ["2", "3"], ""),
    ("geometry.chips_per_channel", ["1", "2"], ""),
    ("geometry.dies_per_chip", ["1", "2"], ""),
    ("geometry.planes_per_die", ["1", "2"], ""),
    ("geometry.blocks_per_plane", ["32", "33"], ""),
    ("geometry.pages_per_block", ["8", "16"], ""),
    ("geometry.pages_per_wordline", ["1", "2"], SUPERBLOCK),
    ("geometry.page_size", ["2KiB", "4KiB"], ""),
    ("geometry.oob_size", ["0B", "64B"], ""),
    ("geometry.bad_blocks", ["0", "0.05"], ""),
    ("timing.read", ["20us", "21us"], ""),
    ("timing.program", ["200us", "201us"], ""),
    ("timing.erase", ["1ms", "2ms"], ""),
    ("timing.suspend", ["0s", "20us"], "commands.suspend=all host.queue_depth=4"),
    ("timing.min_run", ["0s", "100us"], "commands.suspend=all host.queue_depth=4"),
    ("timing.redo", ["0s", "100us"], "commands.suspend=all host.queue_depth=4"),
    ("timing.bus_rate", ["400MT/s", "500MT/s"], ""),
    ("timing.bus_width", ["8", "16"], ""),
    ("timing.command_cycles", ["7", "8"], ""),
    ("commands.interleave", ["off", "independent"], ""),
    ("commands.multiplane_write", ["off", "wise"], ""),
    ("commands.copyback", ["off", "wise"], ""),
    ("commands.multiplane_read", ["true", "false"], ""),
    (
        "commands.multiplane_erase",
        ["true", "false"],
        "commands.multiplane_same_block=false allocation.strategy=F",
    ),
    ("commands.multiplane_same_block", ["true", "false"], ""),
    ("commands.partial_read", ["true", "false"], "geometry.page_size=8KiB"),
    ("commands.read_groups", ["1", "2"], ""),
    ("commands.suspend", ["off", "erase"], "host.queue_depth=4"),
    ("commands.max_suspends", ["1", "unlimited"], "commands.suspend=all host.queue_depth=4"),
    ("commands.lone_planes", ["1", "all"], SUPERBLOCK),
    ("scheduler.read_burst", ["1", "unlimited"], ""),
    ("host.queue_depth", ["4", "8"], ""),
    ("host.fetch_size", ["4", "8"], ""),
    ("host.link_rate", ["unlimited", "1GB/s"], ""),
    ("host.write_ack", ["program", "transfer"], ""),
    ("controller.read_latency", ["0", "50ms"], ""),
    ("controller.write_latency", ["0", "50ms"], ""),
    ("controller.read_interval", ["0", "50ms"], ""),
    ("controller.write_interval", ["0", "50ms"], ""),
    ("ftl.kind", ["page", "dftl"], "ftl.dftl.cache_size=1KiB"),
    ("ftl.spare_factor", ["0.3", "0.4"], ""),
    ("ftl.capacity", ["auto", "2MiB"], ""),
    ("ftl.random_logs", ["4", "5"], "ftl.kind=fast"),
    ("ftl.sequential_logs", ["1", "2"], "ftl.kind=fast"),
    ("ftl.concurrent_merges", ["1", "2"], "ftl.kind=fast"),
    ("ftl.dftl.cache_size", ["1KiB", "2KiB"], "ftl.kind=dftl"),
    ("ftl.kast.associativity", ["2", "3"], "ftl.kind=kast"),
    ("ftl.kast.max_gap", ["0", "8"], "ftl.kind=kast"),
    ("ftl.kast.nearly_full", ["0.1", "0.9"], "ftl.kind=kast"),
    ("ftl.vbp-fast.channels", ["1", "2"], "ftl.kind=vbp-fast"),
    ("ftl.vbp-fast.virtual_share", ["0.3", "0.5"], "ftl.kind=vbp-fast"),
    ("ftl.superblock.unit", ["1KiB", "2KiB"], "ftl.kind=superblock buffer.size=64KiB"),
    ("ftl.superblock.dies", ["2", "all"], SUPERBLOCK),
    (
        "ftl.superblock.parity",
        ["true", "false"],
        "ftl.kind=superblock ftl.superblock.unit=1KiB buffer.size=64KiB ftl.spare_factor=0.5",
    ),
    ("ftl.superblock.gc_batch", ["off", "16KiB"], SUPERBLOCK),
    ("ftl.superblock.overdraft", ["1KiB", "unlimited"], SUPERBLOCK),
    ("ftl.superblock.map_cache", ["all", "2KiB"], SUPERBLOCK),
    ("ftl.superblock.hmb", ["0B", "4KiB"], CACHED_MAP),
    ("ftl.superblock.hmb_latency", ["0s", "50us"], CACHED_MAP),
    ("ftl.zoned.dies", ["1", "all"], ZONED),
    ("ftl.zoned.max_open", ["1", "2"], ZONED),
    ("ftl.zoned.max_active", ["1", "2"], ZONED),
    ("ftl.zoned.reset_empty", ["0s", "1ms"], ZONED),
    ("ftl.zoned.reset_full", ["0s", "1ms"], ZONED),
    ("ftl.zoned.host_layer", ["false", "true"], HOST_LAYER),
    ("ftl.zoned.host_spare", ["0.3", "0.4"], HOST_LAYER),
    ("slc.size", ["256KiB", "512KiB"], SLC),
    ("slc.dynamic", ["0", "0.5"], SLC),
    ("slc.read", ["10us", "20us"], SLC),
    ("slc.program", ["50us", "100us"], SLC),
    ("slc.bypass", ["true", "false"], SLC),
    ("gc.placement", ["none", "separate"], SUPERBLOCK),
    ("initial.fill", ["0.5", "1"], ""),
    (
        "initial.ageing",
        ["simulated", "drawn"],
        "ftl.kind=superblock ftl.superblock.unit=1KiB buffer.size=64KiB initial.state=aged",
    ),
    (
        "ftl.superblock.handles",
        ["1", "8"],
        "ftl.kind=superblock ftl.superblock.unit=1KiB buffer.size=64KiB gc.placement=hints ftl.spare_factor=0.4",
    ),
    (
        "ftl.superblock.isolation",
        ["initial", "persistent"],
        "ftl.kind=superblock ftl.superblock.unit=1KiB buffer.size=64KiB gc.placement=hints ftl.superblock.handles=1",
    ),
    ("allocation.strategy", ["CWDP", "D"], ""),
    ("allocation.priority", ["CDPW", "PDWC"], "allocation.strategy=F"),
    ("allocation.block", ["first-fit", "wear-aware"], "gc.threshold=0.2"),
    ("scheduler.pair_reads", ["true", "false"], "allocation.strategy=PDWC"),
    ("initial.placement", ["even", "allocator"], "initial.state=reads allocation.strategy=P"),
    ("scheduler.policy", ["read-first", "fifo"], ""),
    ("gc.policy", ["greedy", "fifo"], ""),
    ("gc.threshold", ["0.1", "0.2"], ""),
    ("gc.choices", ["2", "4"], "gc.policy=d-choices"),
    ("gc.separate_block", ["true", "false"], ""),
    ("gc.preemptible", ["true", "false"], "gc.threshold=0.2"),
    ("media.cycles", ["1", "9000"], OLD),
    ("media.data_age", ["1d", "1y"], OLD),
    ("media.ecc_limit", ["off", "0.001"], OLD),
    ("media.max_retries", ["1", "2"], OLD),
    ("media.retry_gain", ["0.2", "0.5"], OLD),
    ("media.page_spread", ["0", "1"], OLD),
    ("media.fresh_rber", ["0", "0.001"], OLD),
    ("media.retention_rber", ["0", "0.001"], OLD),
    ("media.retention_exponent", ["0.3", "1"], OLD),
    ("media.disturb_rber", ["0", "0.001"], OLD),
    ("media.wear_factor", ["1", "2"], OLD),
    ("media.wear_exponent", ["0.5", "1"], OLD),
    ("media.disturb_limit", ["off", "2"], ""),
    ("media.refresh_after", ["off", "1y"], OLD),
    ("power.cap", ["off", "1.2W"], CAPPED),
    ("power.idle", ["0.9W", "1W"], CAPPED),
    ("power.read", ["0W", "0.1W"], CAPPED),
    ("power.program", ["0.1W", "0.2W"], CAPPED),
    ("power.erase", ["0W", "0.1W"], CAPPED),
    ("power.channel_energy", ["0J", "1nJ"], CAPPED),
    ("power.link_energy", ["0J", "1nJ"], CAPPED),
    ("power.command_energy", ["0J", "1uJ"], CAPPED),
    ("wear.static_threshold", ["off", "1"], ""),
    ("wear.erase_limit", ["off", "2"], ""),
    ("buffer.size", ["0B", "64KiB"], ""),
    ("buffer.read_cache", ["0B", "1MiB"], ""),
    ("buffer.policy", ["lru", "block-lru"], "buffer.size=64KiB host.queue_depth=1"),
    (
        "buffer.cflru_window",
        ["0", "1"],
        "buffer.size=64KiB buffer.read_cache=64KiB buffer.policy=cflru host.queue_depth=1",
    ),
    ("buffer.flush", ["when-full", "eager"], "buffer.size=64KiB"),
    ("initial.state", ["full", "aged"], ""),
    ("array.drives", ["1", "2"], ""),
    ("array.level", ["0", "5"], "array.drives=3"),
    ("array.chunk", ["2KiB", "auto"], "array.drives=2"),
    ("array.avoid_gc", ["true", "false"], "array.drives=2 array.level=1"),
];

#[test]
fn every_key_changes_some_result() {
    let generated = open("synthetic:requests=3000,reads=30%,size=6KiB");
    let with_resets = open("synthetic:requests=3000,reads=30%,trims=2%,size=6KiB");
    // These take tenants, appends, flushes, idle time or a plug-in, and their own tests show what they change.
    let tested_apart = [
        "host.arbitration",
        "wear.rated_cycles",
        "controller.append_interval",
        "controller.flush_latency",
        "buffer.protected",
        "ftl.superblock.map",
        "slc.idle_after",
        "ftl.vbp-fast.idle_after",
        "ftl.vbp-fast.idle_threshold",
        "slc.idle_after",
    ];
    for key in keys().iter().filter(|key| !tested_apart.contains(&key.name)) {
        let change = CHANGES.iter().find(|(name, ..)| *name == key.name);
        let (name, values, context) =
            change.unwrap_or_else(|| panic!("add {} to the list", key.name));
        let [one, other] = values.map(|value| {
            let settings =
                format!("initial.state=full ftl.spare_factor=0.3 {context} {name}={value}");
            let device = shaped([2, 1, 2, 2, 32, 16], &settings);
            let hinted = |it: u64| Request { hint: (it % 2) as u8, ..write(it * it % 1000) };
            let hinted =
                context.contains("hints").then(|| listed(&Vec::from_iter((0..3000).map(hinted))));
            let plain = if *context == ZONED { &with_resets } else { &generated };
            let figures = figures(&device, hinted.as_ref().unwrap_or(plain), Mode::Saturated);
            (figures.latency_us.all.mean, figures.erase_counts.std)
        });
        assert_ne!(one, other, "{name}");
    }
}
