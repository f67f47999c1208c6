use super::examples::MQSIM;
use super::*;

/// The example with these elements more.
fn with(elements: &str) -> String {
    edited(MQSIM, "<Seed>7</Seed>", elements)
}

#[test]
fn settings_become_ours() {
    let settings = "geometry.channels=2 geometry.chips_per_channel=3 geometry.planes_per_die=1 \
        geometry.blocks_per_plane=1000 geometry.pages_per_block=384 geometry.pages_per_wordline=2 \
        timing.read=[40us,60us] timing.program=900us host.queue_depth=512 host.fetch_size=128 \
        gc.policy=d-choices gc.choices=9 ftl.kind=dftl ftl.dftl.cache_size=64KiB \
        allocation.strategy=DPWC buffer.flush=eager commands.partial_read=true";
    assert_reads(MQSIM, settings, &[]);
    // 3.94 GB/s, of which 128 bytes in 156 are data.
    assert_eq!(load(MQSIM).unwrap().device.host.link_bytes_per_s, Some(3_232_820_513));
    assert_notes(MQSIM, &["once 192KiB"]);
    assert_notes(MQSIM, &["not modelled: Seed=7, Page_Read_Latency_CSB=1"]);
}

#[test]
fn what_is_left_out_is_as_mqsim_has_it() {
    let text = "<Execution_Parameter_Set><Device_Parameter_Set/></Execution_Parameter_Set>";
    let settings = "geometry.channels=8 geometry.chips_per_channel=4 geometry.dies_per_chip=2 \
        geometry.page_size=8KiB timing.read=75us timing.erase=3.8ms \
        commands.suspend=off ftl.kind=dftl ftl.dftl.cache_size=2MiB buffer.size=512MiB \
        gc.policy=d-choices gc.choices=11 gc.threshold=0.05 gc.preemptible=true \
        wear.static_threshold=100 host.queue_depth=512 initial.state=aged";
    assert_reads(text, settings, &[]);
    assert_notes(text, &["as MQSim has them", "Enabled_Preconditioning=true"]);
}

#[test]
fn what_mqsim_overrules_is_overruled_with_a_note() {
    for (name, value, settings, as_written) in [
        ("CMD_Suspension_Support", "ERASE", "commands.suspend=off", "commands.suspend=erase"),
        ("CMD_Suspension_Support", "PROGRAM", "commands.suspend=off", "commands.suspend=all"),
        // Ten of the example's 1,000 blocks.
        ("GC_Exec_Threshold", "0.002", "gc.threshold=0.01", "gc.threshold=0.002"),
        ("Dynamic_Wearleveling_Enabled", "false", "allocation.block=wear-aware", "first-fit"),
        ("Static_Wearleveling_Enabled", "false", "wear.static_threshold=100", "threshold=off"),
        ("Static_Wearleveling_Threshold", "7", "wear.static_threshold=100", "threshold=7"),
    ] {
        let text = with(&format!("<{name}>{value}</{name}>"));
        assert_reads(&text, settings, &[]);
        assert_notes(&text, &[&format!("{name}={value}"), as_written]);
    }
}

#[test]
fn a_transfer_takes_whole_nanoseconds_and_moves_no_metadata() {
    let text = with("<Page_Metadat_Capacity>2048</Page_Metadat_Capacity>");
    // 8,192 transfers of two bytes. Above 1,000 MT/s they take no time in MQSim.
    for (rate, expected_ns) in
        [(">500<", 16_384), (">400<", 16_384), (">333<", 24_576), (">1200<", 82)]
    {
        let device = load(&edited(&text, ">500<", rate)).unwrap().device;
        assert_eq!(device.media().transfer_ns, expected_ns);
    }
    assert_notes(&edited(MQSIM, ">500<", ">400<"), &["down to 2 ns", "timing.bus_rate=400MT/s"]);
}

#[test]
fn a_value_or_name_that_is_not_known_draws_a_warning() {
    for (name, value, settings) in [
        ("Transaction_Scheduling_Policy", "FLIN", "scheduler.policy=read-first"),
        ("Address_Mapping", "HYBRID", "ftl.kind=dftl"),
        ("Use_Copyback_for_GC", "0", "commands.copyback=wise"),
        ("HostInterface_Type", "UFS", "host.fetch_size=128"),
        ("Mapping_Unit", "4096", ""),
    ] {
        let text = with(&format!("<{name}>{value}</{name}>"));
        assert_reads(&text, settings, &["line 11", &format!("{name}={value}")]);
    }
}

#[test]
fn xml_that_only_mqsim_would_take_gives_the_same_drive() {
    let expected = load(MQSIM).unwrap().device.to_json();
    for (old, new) in [
        ("</Page_Capacity>", "</Page>"),
        ("</Page_Capacity>", "</<Page_Capacity>"),
        ("<Seed>", "a & b <!-- x -- y --> <Seed>"),
        ("<Seed>7</Seed>", "\n<<<<<<< HEAD\n<Seed>7</Seed>\n=======\n>>>>>>> main\n"),
        ("<?xml", "<!-- first -->\n<?xml"),
    ] {
        assert_eq!(load(&edited(MQSIM, old, new)).unwrap().device.to_json(), expected, "{new}");
    }
}

#[test]
fn errors_name_the_setting_and_its_line() {
    assert_refused(
        MQSIM,
        &[
            (">16384<", ">16000<", &["line 24", "Page_Capacity", "multiple of 512"]),
            ("</Page_No_Per_Block>", "", &["line 23", "closing tag"]),
            ("?>", "?><!DOCTYPE a [<!ENTITY b 'c'>]>", &["line 1", "not expanded"]),
            ("Device_Parameter_Set", "IO_Scenario", &["ssdconfig.xml"]),
        ],
    );
    assert_says(&load(&"<a>".repeat(300_000)).unwrap_err(), &["too many"]);
}

#[test]
fn a_file_that_is_cut_short_is_never_filled_up_with_defaults() {
    assert!((1..MQSIM.len()).all(|length| load(&MQSIM[..length]).is_err()));
}
