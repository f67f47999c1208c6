use super::examples::SIMPLESSD;
use super::*;

#[test]
fn settings_become_ours() {
    let settings = "geometry.channels=3 geometry.chips_per_channel=2 geometry.dies_per_chip=2 \
        geometry.planes_per_die=2 geometry.blocks_per_plane=256 geometry.pages_per_block=96 \
        geometry.page_size=4KiB geometry.pages_per_wordline=3 timing.read=[30us,45us,60us] \
        timing.program=700us timing.erase=5ms timing.bus_rate=209.7152MT/s host.link_rate=1000MB/s \
        allocation.strategy=PC allocation.priority=PCDW ftl.spare_factor=0.2 gc.threshold=0.05 \
        gc.policy=d-choices gc.choices=5 buffer.size=2MiB initial.state=full initial.fill=0.6";
    assert_reads(SIMPLESSD, settings, &[]);
    let notes = ["pal.Channel -> geometry.channels=3", "pal.Die=2", "not modelled: dram.Channel=1"];
    assert_notes(SIMPLESSD, &notes);
}

#[test]
fn its_switches_are_followed() {
    let cases: [(&str, &str, &str, &[&str]); 6] = [
        ("CacheSize = 2097152", "EnableWriteCache = false", "buffer.size=0B", &[]),
        ("NANDType = 2", "NANDType: 0", "timing.read=30us geometry.pages_per_wordline=1", &[]),
        ("SuperblockSize = C", "EnableMultiPlaneOperation = 0", "allocation.strategy=F", &[]),
        ("PCIELane = 2", "PCIELane = 16", "host.link_rate=4GB/s", &[]),
        (
            "EvictPolicy = 2",
            "EvictPolicy = 1",
            "buffer.policy=lru",
            &["line 30", "icl.EvictPolicy=1"],
        ),
        ("Package =", "Packages =", "geometry.chips_per_channel=4", &["mean pal.Package?"]),
    ];
    for (old, new, settings, warning) in cases {
        assert_reads(&edited(SIMPLESSD, old, new), settings, warning);
    }
}

#[test]
fn only_random_overwrites_that_reach_gc_age_the_drive() {
    // GC starts after 0.95 / 0.8 = 1.1875 capacities, of which the filling writes 0.6.
    for (ratio, mode, state) in
        [(0.01, 1, "full"), (0.4, 1, "full"), (0.6, 1, "aged"), (0.6, 0, "full")]
    {
        let lines = format!("InvalidPageRatio = {ratio}\nFillingMode = {mode}\n[icl]");
        assert_reads(&edited(SIMPLESSD, "[icl]", &lines), &format!("initial.state={state}"), &[]);
    }
    let text = edited(SIMPLESSD, "[icl]", "InvalidPageRatio = 0.01\n[icl]");
    assert_notes(&text, &["starts full", "1.0% of the capacity"]);
}

#[test]
fn errors_name_the_setting_and_its_line() {
    assert_refused(
        SIMPLESSD,
        &[
            ("CSBRead = 45000000", "CSBRead = 45", &["line 14", "picoseconds"]),
            ("Block = 256", "Block 256", &["line 9", "Name = value"]),
            ("= CDWP", "= CDW", &["line 22", "PageAllocation"]),
            ("[pal]", "[generator]", &["SimpleSSD", "not that of the simulation"]),
        ],
    );
}
