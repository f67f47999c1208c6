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
fn a_geometry_that_is_only_in_the_source_is_assumed_until_it_is_given() {
    let script = "qemu -device femu,devsz_mb=24576,femu_mode=1";
    let settings = "geometry.blocks_per_plane=512 ftl.spare_factor=0.25";
    assert_reads(script, settings, &["in its source", "geometry.blocks_per_plane=512"]);
    let with = |overrides: &[_]| Device::parse("config", script.as_bytes(), overrides);
    let given = with(&[("geometry.blocks_per_plane", "240"), ("geometry.channels", "16")]).unwrap();
    assert_eq!((given.device.capacity_bytes(), given.warnings), (24 << 30, vec![]));
    let error = with(&[("geometry.blocks_per_plane", "384")]).unwrap_err();
    assert_says(&error.to_string(), &["nothing spare of 384 blocks"]);
}

#[test]
fn of_several_drives_the_last_that_can_be_read_is_taken() {
    let script =
        "args=(-device femu,femu_mode=1,nchs=4 -device femu,femu_mode=2 -device femu,id=x)";
    assert_reads(script, "geometry.channels=4", &["3 drives", "number 1"]);
    assert_reads(
        "qemu -device nvme,id=a -device nvme,femu_mode=1,nchs=4",
        "geometry.channels=4",
        &[],
    );
    for end in [")", "&", "|tee log", ">log"] {
        assert_reads(
            &format!("args=(-m 4G -device femu,femu_mode=1,nchs=4{end}"),
            "geometry.channels=4",
            &[],
        );
    }
}

const ZONED: &str = "qemu -device femu,femu_mode=3,devsz_mb=4096,zns_num_ch=8,zns_num_lun=4";

/// The count of zones, and the capacity of each in MiB.
fn zones(properties: &str) -> (u32, u64) {
    let device = load(&format!("{ZONED},{properties}")).unwrap().device;
    let count = device.zones().unwrap().count;
    (count, (device.capacity_bytes() / u64::from(count)) >> 20)
}

#[test]
fn a_zoned_drive_has_femus_zones() {
    // 4 GiB over 32 LUNs and 32 blocks is 256 pages a block, and a zone has a block on 64 planes.
    let settings = "ftl.kind=zoned geometry.pages_per_block=256 geometry.pages_per_wordline=4 \
        timing.read=85us timing.program=12.196ms ftl.zoned.reset_full=3ms ftl.zoned.max_open=16";
    assert_reads(ZONED, settings, &[]);
    assert_eq!(zones(""), (16, 256));
    assert_eq!(zones("zns_num_blk=128,zns_num_plane=1"), (128, 32));
    assert_eq!(zones("zns_chnls_per_zone=2"), (64, 64));
    assert_eq!(zones("zns_zone_cap=192M"), (16, 192));
    assert_eq!(zones("zns_read=40000,zns_write=200000"), (32, 128));
    let with = |properties| format!("{ZONED},{properties}");
    let tlc = "geometry.pages_per_wordline=1 timing.program=312.5us timing.read=32us";
    assert_reads(&with("zns_flash_type=3"), tlc, &[]);
    assert_reads(&with("zns_max_active=9"), "ftl.zoned.max_active=9 ftl.zoned.max_open=9", &[]);
    assert_reads(&with("zns_pg_rd_lat=7000,zns_pg_wr_lat=0"), "timing.read=7us", &[]);
    assert_reads(&with("zns_zone_cap=64M"), "", &["lie 256MiB apart", "lie 64MiB apart"]);
    assert_reads(&with("zns_num_conv_zones=2"), "", &["not modelled"]);
    assert_refused(
        ZONED,
        &[
            ("lun=4", "lun=4,zns_flash_type=2", &["no times for the type 2"]),
            ("lun=4", "lun=0", &["zns_num_lun", "from 1"]),
            ("4096", "4", &["devsz_mb", "do not hold a zone"]),
        ],
    );
}

#[test]
fn the_zones_of_confzns_are_read() {
    let script = "qemu -device femu,femu_mode=3,devsz_mb=2048,zns_zonesize=67108864,zns_channels=8,\
        zns_zonecap=50331648,zns_channels_per_zone=4,zns_ways=2,zns_ways_per_zone=1,\
        zns_dies_per_chip=1,zns_planes_per_die=2,zns_page_read_latency=50000,\
        zns_page_write_latency=500000,zns_block_erasure_latency=5000000";
    let settings = "ftl.zoned.dies=4 geometry.pages_per_block=384 geometry.blocks_per_plane=8 \
        timing.program=500us timing.erase=5ms";
    assert_reads(script, settings, &["16 KiB is assumed"]);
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
            ("femu_mode=1", "femu_mode=2", &["black-box", "mode 2"]),
            ("* 3 / 4", "", &["1024 MiB leave nothing spare"]),
            ("${OPTIONS},gc", "gc", &["-device femu"]),
        ],
    );
    let doubling = format!("a=femu,x\n{}run $a", "a=$a$a\n".repeat(200));
    assert!(load(&doubling).is_err());
}
