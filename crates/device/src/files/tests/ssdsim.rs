use super::examples::SSDSIM;
use super::*;

#[test]
fn settings_become_ours() {
    let settings = "geometry.chips_per_channel=2 geometry.planes_per_die=4 geometry.page_size=4KiB \
        timing.program=300us ftl.spare_factor=0.25 gc.threshold=0.1 allocation.strategy=CDWP \
        commands.copyback=wise commands.multiplane_write=blind commands.interleave=batch \
        commands.multiplane_read=false host.queue_depth=5 host.write_ack=transfer";
    assert_reads(SSDSIM, settings, &[]);
    let device = load(SSDSIM).unwrap().device;
    assert_eq!((device.media().transfer_ns, device.buffer_pages()), (4096 * 30, 32));
    let notes = ["t_R -> timing.read=25000ns", "not modelled: t_RC=25, gc threshold=0.30"];
    assert_notes(SSDSIM, &notes);
}

#[test]
fn it_is_read_as_ssdsim_reads_it_with_a_warning_where_that_may_surprise() {
    let cases: [(&str, &str, &str, &[&str]); 14] = [
        ("allocation=1;", "", "allocation.strategy=F allocation.priority=CDPW", &[]),
        ("allocation=1;", "advanced command priority2=1", "allocation.priority=DPCW", &[]),
        (
            "allocation=1;",
            "advanced command priority=1",
            "allocation.priority=CDPW",
            &["never uses"],
        ),
        ("allocation=1;", "allocation_mode=1", "allocation.strategy=F", &["mean allocation?"]),
        (
            "allocation=1;",
            "dynamic_allocation=3",
            "allocation.strategy=F",
            &["dynamic_allocation=3"],
        ),
        ("allocation=1;", "allocation=2;", "allocation.strategy=F", &["line 22", "allocation=2"]),
        ("t_RC = 25;", "address mapping=2;", "ftl.kind=page", &["address mapping=2"]),
        ("t_RC = 25;", " queue_length=9;", "host.queue_depth=5", &["queue_length", "indented"]),
        ("t_RC = 25;", "t_RC=1; queue_length=9;", "host.queue_depth=5", &["not the first"]),
        ("t_RC = 25;", "Queue_Length=9;", "host.queue_depth=9", &["would pass over"]),
        ("t_RC = 25;", "t_R = 7;", "timing.read=7ns", &["line 18", "replaces", "25000"]),
        ("t_RC = 25;", "t_RC 25", "", &["line 18", "name = value"]),
        ("chip number = 6", "chip number = 4", "geometry.chips_per_channel=2", &["chip number=4"]),
        ("\n", "\n    ", "geometry.channels=3 gc.threshold=0.1", &[]),
    ];
    for (old, new, settings, warning) in cases {
        assert_reads(&edited(SSDSIM, old, new), settings, warning);
    }
}

#[test]
fn advice_that_has_been_taken_is_not_given() {
    let text = format!("{SSDSIM}aged=1;\naddress mapping=3;\n");
    let heard = |overrides: &[(&str, &str)]| {
        let loaded = Device::parse("config", text.as_bytes(), overrides).unwrap();
        let all = worded(&[loaded.notes, loaded.warnings].concat()).concat();
        ["initial.state=aged", "address mapping"].map(|it| all.contains(it))
    };
    assert_eq!(heard(&[]), [true, true]);
    assert_eq!(heard(&[("initial.state", "aged"), ("ftl.kind", "page")]), [false, false]);
}

#[test]
fn errors_name_the_setting_and_its_line() {
    assert_refused(
        SSDSIM,
        &[
            ("[1] = 2", "[1] = 3", &["line 5", "chip number[1]", "same number"]),
            ("die number = 2", "die number = 0", &["line 8", "die number", "1 to 64"]),
            ("t_WC = 30", "t_WC = 0", &["line 17", "t_WC"]),
            ("25000", "25e3", &["line 14", "in digits"]),
            ("t_R = 25000;", "", &["SSDsim", "no `t_R`"]),
        ],
    );
}
