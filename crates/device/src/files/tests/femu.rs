use super::examples::FEMU;
use super::*;

#[test]
fn the_device_that_the_script_starts_becomes_ours() {
    let settings = "geometry.channels=4 geometry.chips_per_channel=2 geometry.dies_per_chip=1 \
        geometry.blocks_per_plane=128 geometry.pages_per_block=256 geometry.page_size=4KiB \
        timing.read=50us timing.program=200us timing.erase=2ms ftl.spare_factor=0.25 \
        gc.threshold=0.15 allocation.strategy=F buffer.size=0B";
    assert_reads(FEMU, settings, &[]);
    assert_notes(FEMU, &["nchs -> geometry.channels=4", "pg_wr_lat=200000", "modelled: queues=4"]);
}

#[test]
fn a_bare_command_line_takes_femus_defaults() {
    let device = load("qemu -device femu,devsz_mb=12345,femu_mode=1").unwrap().device;
    assert_eq!((device.geometry.pages(), device.capacity_bytes()), (4 << 20, 12_345 << 20));
}

#[test]
fn its_options_are_followed_or_warned_of() {
    let cases: [(&str, &str, &str, &[&str]); 11] = [
        ("pcent=85", "pcent=75", "gc.threshold=0.05", &[]),
        ("queues=4", "op_pcent=25", "ftl.spare_factor=0.2", &[]),
        ("queues=4", "mapping=dftl", "ftl.kind=dftl ftl.dftl.cache_size=4MiB", &[]),
        ("queues=4", "pcie_bandwidth_mbps=900", "host.link_rate=900MB/s", &[]),
        ("queues=4", "nand_cell_type=3", "", &["line 10", "nand_cell_type=3", "not modelled"]),
        ("queues=4", "my_option=1", "", &["my_option=1", "fork"]),
        ("${OPTIONS},gc", "${OPTIONS},serial=$(cat id),gc", "gc.threshold=0.15", &[]),
        ("queues=4", "serial=a;b,op_pcent=25", "ftl.spare_factor=0.2", &[]),
        ("nchs=4", "nchs=$((2+$((${N:=7} % 4))))", "geometry.channels=5", &[]),
        ("# channels", "\nnchs=8", "geometry.channels=8", &[]),
        ("# channels", "\nif true; then nchs=8; fi", "geometry.channels=8", &["not run"]),
    ];
    for (old, new, settings, warning) in cases {
        assert_reads(&edited(FEMU, old, new), settings, warning);
    }
}

#[test]
fn what_only_running_would_tell_is_refused() {
    assert_refused(
        FEMU,
        &[
            ("=50000", "=$(cat latency)", &["line 10", "pg_rd_lat", "when the script runs"]),
            ("nchs=4", "nchs=$1", &["when the script runs"]),
            ("/ 256", "/ 0", &["devsz_mb", "when the script runs"]),
            ("femu_mode=1", "femu_mode=3", &["black-box", "mode 3"]),
            ("* 3 / 4", "", &["1024 MiB leave nothing spare"]),
            ("${OPTIONS},gc", "gc", &["-device femu"]),
        ],
    );
    let doubling = format!("a=femu,x\n{}run $a", "a=$a$a\n".repeat(200));
    assert!(load(&doubling).is_err());
}
