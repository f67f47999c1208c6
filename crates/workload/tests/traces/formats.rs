//! Each format is detected and read, and its own rules hold.

use flashlane_workload::Op::{Read, Trim, Write};

use crate::examples::{
    COMPLETE, EXAMPLES, ISSUE, QUEUE, blktrace, blktrace_event, random_requests,
};
use crate::*;

#[test]
fn any_requests_written_in_any_format_read_back() {
    for example in &EXAMPLES {
        for (seed, count) in (0..20).map(|seed| (seed, 1 + seed as usize * 3)).chain([(20, 30_000)])
        {
            let requests = random_requests(seed, count, example.tick_ns);
            let workload = open(example.write(&requests), "").unwrap();
            assert_eq!(workload.format(), example.format);
            assert!(replayed(&workload) == requests, "{}, seed {seed}", example.format);
            assert_eq!(workload.warnings(), [], "{}, seed {seed}", example.format);
        }
    }
}

#[test]
fn a_file_in_another_format_than_the_one_named_is_refused_at_its_first_row() {
    for written in &EXAMPLES {
        let text = written.write(&random_requests(1, 50, written.tick_ns));
        for named in
            EXAMPLES.iter().filter(|named| !["table", written.format].contains(&named.format))
        {
            let Err(error) = open(&text, &format!("format={}", named.format)) else {
                panic!("{} was read as {}", written.format, named.format)
            };
            assert_says(&error.to_string(), &[", line "]);
        }
        assert_refused(&text, "format=blktrace", &["event 1", "not a blktrace event"]);
        assert_refused(&text, "format=parquet", &["not a Parquet file"]);
    }
}

#[test]
fn one_trace_in_any_unit_of_time_is_one_trace() {
    let expected = [request(0, Write, 4096, 4096), request(242_504_709_548, Read, 512, 1024)];
    for (time, settings) in [
        ("242504709548", ""),
        ("242504709.548", "time_unit=us"),
        ("242504.709548", ""),
        ("242.504709548", "time_unit=s"),
        ("2.42504709548e2", "time_unit=s"),
        ("2425047095.48", "time_unit=100ns"),
    ] {
        assert_eq!(read(format!("0 0 8 8 0\n{time} 0 1 2 1\n"), settings), expected, "{time}");
    }
}

#[test]
fn windows_ticks_keep_every_digit() {
    let text = "128166385295514663,hm,0,Write,0,512,1\n128166385295514664,hm,0,Read,512,512,1\n";
    assert_eq!(read(text, "")[1].arrival_ns, 100);
}

#[test]
fn a_member_of_the_five_column_family_fixes_the_units() {
    let text = "0 0 1024 4096 1\n5 0 512 512 0\n";
    assert_eq!(read(text, "format=disksim")[1], request(5_000_000, Write, 262_144, 262_144));
    assert_eq!(read(text, "format=mqsim")[1], request(5, Write, 262_144, 262_144));
    assert_eq!(read(text, "format=ssdsim"), read(text, "format=mqsim"));
    assert_eq!(read(text, "format=ioda")[1], request(5_000_000, Write, 512, 512));
    assert_eq!(read(text, "offset_unit=sectors"), read(text, "format=mqsim"));
}

#[test]
fn five_columns_in_the_second_second_are_not_tencent() {
    assert_eq!(
        read("1500000000 0 8 1 1\n1600000000 0 9 1 0\n", "")[1],
        request(100_000_000, Write, 4608, 512)
    );
}

#[test]
fn spc_allows_blanks_extra_fields_and_any_size() {
    let requests = read("0, 20, 100, R, 0.5,extra,7\n1,30,0,w,0.75\n", "disks=overlay");
    assert_eq!(requests, [request(0, Read, 10_240, 100), request(250_000_000, Write, 15_360, 0)]);
}

#[test]
fn a_systor_row_without_a_type_is_reported() {
    let text =
        "1456095145.1,0.1,R,0,0,512\n1456095145.2,,,0,512,512\n1456095145.3,0.1,W,0,1024,512\n";
    assert_eq!(assert_warned(text, "", &["line 2", "empty IOType"]).len(), 2);
}

#[test]
fn etw_without_its_header_has_the_usual_columns() {
    let text = "DiskWrite, 10, System (4), 1, 0x1, 0x1000, 0x200, 9, 3, 0x0\nCSwitch, 11, x\n\
                DiskRead, 12, System (4), 1, 0x1, 0x0, 0x400, 9, 4, 0x0\n";
    assert_eq!(
        read(text, "disks=overlay"),
        [request(0, Write, 4096, 512), request(2000, Read, 0, 1024)]
    );
    assert_eq!(read(text, "disk=4").len(), 1);
}

#[test]
fn blkparse_takes_discards_and_passes_over_what_moves_no_data() {
    let text = "Input file sda.blktrace.0 added\n\
        8,0 0 1 0.000000000 9 D FWS [kworker]\n8,0 0 2 0.000000001 9 D R 36 (12 00 00) [sg_inq]\n\
        8,0 0 3 0.000000010 9 D DS 2048 + 16 [fstrim]\n8,0 0 4 0.000000011 9 D FN [kworker]\n\
        8,0 0 5 0.000000012 9 U N [a b] 1\n8,0 0 6 0.000000015 9 D WFS 8 + 8 [a b]\n\
        CPU0 (8,0):\n Reads Queued: 0, 0KiB\n\nEvents (8,0): 6 entries\n";
    let workload = open(text, "disk=8,0").unwrap();
    assert_eq!(
        replayed(&workload),
        [
            Request::flush(0),
            request(10, Trim, 1 << 20, 8192),
            Request::flush(11),
            Request { fua: true, ..request(15, Write, 4096, 4096) }
        ]
    );
    assert_says(&said(workload.notes()), &["line 3: a command without data"]);
    assert_eq!(workload.warnings(), []);
}

#[test]
fn queue_events_are_used_only_if_there_is_no_issue_event() {
    let queued: String =
        (0..20_000).map(|n| format!("8,0 0 {n} 0.{n:09} 9 Q W {n} + 8 [dd]\n")).collect();
    assert_eq!(read(&queued, "").len(), 20_000);
    assert_eq!(read(&queued, "limit=5").len(), 5);
    let issued = queued + "8,0 0 1 1.0 9 D W 0 + 64 [dd]\n8,0 0 2 1.5 9 Q W 64 + 8 [dd]\n";
    for settings in ["", "limit=5"] {
        assert_eq!(read(&issued, settings), [request(0, Write, 0, 32_768)]);
    }
}

#[test]
fn any_requests_read_back_from_binary_blktrace() {
    for seed in 0..12 {
        let mut requests = random_requests(seed, 1 + 600 * seed as usize, 1);
        requests.iter_mut().step_by(5).for_each(|request| request.op = Trim);
        let actions: &[u32] =
            if seed % 3 == 0 { &[QUEUE, COMPLETE] } else { &[QUEUE, ISSUE, COMPLETE] };
        let workload = open(blktrace(&requests, actions, 0, seed % 2 == 0), "").unwrap();
        assert_eq!(workload.format(), "blktrace");
        assert!(replayed(&workload) == requests, "seed {seed}");
    }
}

#[test]
fn a_capture_is_merged_from_the_files_of_its_cpus() {
    let (folder, requests) = (tempfile::tempdir().unwrap(), random_requests(1, 90, 1));
    let path = |name: &str| folder.path().join(name);
    let of_cpu = |cpu: u32| {
        let own: Vec<_> = requests.iter().copied().skip(cpu as usize % 3).step_by(3).collect();
        blktrace(&own, &[ISSUE], cpu, false)
    };
    for (name, content) in [
        ("sda.blktrace.0", Vec::new()),
        ("sda.blktrace.1", of_cpu(1)),
        ("sda.blktrace.2.gz", gzip(&of_cpu(2))),
        ("sda.blktrace.12", of_cpu(12)),
        ("sdb.blktrace.3", of_cpu(3)),
    ] {
        std::fs::write(path(name), content).unwrap();
    }
    for name in ["sda", "sda.blktrace", "sda.blktrace.0", "sda.blktrace.2.gz", "sda.blktrace.12"] {
        let workload = open_path(&path(name), "").unwrap();
        assert!(replayed(&workload) == requests && workload.warnings().is_empty(), "{name}");
    }

    let merged = requests.iter().zip(0..).flat_map(|(r, n)| blktrace_event(r, ISSUE, n % 3, false));
    std::fs::write(path("sda.blktrace.0"), merged.collect::<Vec<_>>()).unwrap();
    assert!(replayed(&open_path(&path("sda.blktrace.0"), "").unwrap()) == requests);
}

#[test]
fn a_damaged_blktrace_names_the_event() {
    let mut bytes = blktrace(&random_requests(1, 3, 1), &[ISSUE], 0, false);
    assert_eq!(assert_warned(&bytes[..bytes.len() - 9], "", &["event 3", "cut off"]).len(), 2);
    bytes[51] = 0;
    assert_refused(bytes, "", &["event 2", "damaged"]);
}

#[test]
fn fio_version_2_waits_and_its_files_are_disks() {
    let text = "fio version 2 iolog\n/a b add\n/c add\n/a b open\n/a b write 0 512\n/a b wait 300 0\n\
                /a b sync 0 0\n/c trim 512 1024\n/c wait 200 0\n/c read 0 512\n/c close\n";
    let expected = [
        request(0, Write, 0, 512),
        Request::flush(300_000),
        request(300_000, Trim, 512, 1024),
        request(500_000, Read, 0, 512),
    ];
    assert_eq!(read(text, "disks=overlay"), expected);
    assert_eq!(read(text, "disk=1").len(), 2);
    assert_refused("fio version 4 iolog\n1 f read 0 512\n", "", &["line 1", "version 4"]);
}

#[test]
fn an_appended_fio_log_plays_after_the_first() {
    let log = "fio version 3 iolog\n1 f read 0 512\n5 f write 0 512\n";
    assert_eq!(assert_warned(log.repeat(2), "", &["line 4", "appended"])[3].arrival_ns, 9_000);
}
