//! What Linux's and Windows's tracers write, and files that only look like traces.

use flashlane_workload::Op::{Append, Finish, Read, Reset, Trim, Write};

use crate::saves::tar;
use crate::*;

/// blkparse's text, from events written as `minor microseconds action rwbs sector sectors`.
fn blkparse(events: &[&str]) -> String {
    let line = |event: &&str| {
        let [minor, us, action, rwbs, sector, sectors] = event.split(' ').collect::<Vec<_>>()[..]
        else {
            panic!()
        };
        format!("8,{minor} 0 1 0.{us:0>6}000 9 {action} {rwbs} {sector} + {sectors} [a]\n")
    };
    events.iter().map(line).collect()
}

fn times_us(requests: &[Request]) -> Vec<u64> {
    requests.iter().map(|it| it.arrival_ns / 1000).collect()
}

#[test]
fn a_requeued_request_counts_once_wherever_the_file_is_cut_among_threads() {
    let events = [
        "0 1 D W 8 8",
        "0 2 R W 8 8",
        "0 3 D W 8 8",
        "0 4 D W 8 8",
        "0 5 R R 64 8",
        "0 6 D R 64 8",
    ];
    assert_eq!(times_us(&read(blkparse(&events), "")), [0, 3, 5]);
    assert_eq!(
        read(blkparse(&["0 1 D W 8 8", "0 1 R W 8 8", "0 1 D W 8 8"]).repeat(20_000), "").len(),
        20_000
    );
}

#[test]
fn each_device_has_its_own_kind_of_event_and_the_order_is_kept() {
    let events = [
        "0 0 C W 0 8",
        "0 1 Q W 8 8",
        "16 2 Q R 8 8",
        "32 3 C R 8 8",
        "0 4 D W 8 8",
        "16 5 C R 8 8",
        "16 6 Q R 0 8",
    ];
    let workload = open(blkparse(&events), "").unwrap();
    assert_eq!((times_us(&replayed(&workload)), workload.disk_count()), (vec![0, 1, 2, 4], 3));
    assert_eq!(
        workload.warnings().iter().map(|it| it.code).collect::<Vec<_>>(),
        ["completions-used"]
    );
    assert_eq!(
        read(blkparse(&["0 1 D W 8 8", "0 2 D W 8 8"]) + "8,0 0 1 x 9 D W 8 + 8 [a]\n", "limit=2")
            .len(),
        2
    );
}

#[test]
fn zone_ops_are_read_from_text_and_from_version_2_events() {
    let expected = [
        request(0, Append, 1 << 20, 4096),
        request(1000, Finish, 1 << 20, 0),
        request(2000, Reset, 1 << 21, 0),
        request(4000, Reset, 0, 1 << 21),
    ];
    let events = [
        "0 0 D ZAS 2048 8",
        "0 1 D ZF 2048 0",
        "0 2 D ZRS 4096 0",
        "0 3 D ZO 0 0",
        "0 4 D ZRA 0 0",
    ];
    assert_eq!(read(blkparse(&events), ""), expected);
    // `blk_io_trace2`, with the categories append, finish, reset, open and reset all.
    let event = |(us, (category, sector, bytes)): (u64, (u64, u64, u64))| {
        let action = (1 << category | 1 << 1) << 16 | 7;
        [0x6561_7408, us * 1000, sector, bytes, action, 8 << 20, 0, 0]
            .map(u64::to_le_bytes)
            .concat()
    };
    let events = [(16, 2048, 4096), (19, 2048, 0), (17, 4096, 0), (20, 0, 0), (18, 0, 0)];
    assert_eq!(read((0..).zip(events).flat_map(event).collect::<Vec<_>>(), ""), expected);
}

#[test]
fn traces_of_completions_give_arrivals_without_a_warning() {
    let expected = [request(0, Read, 4096, 512), request(700_000, Write, 0, 1024)];
    for text in [
        "DiskWrite, 900, a (4), 1, 0x1, 0x0, 0x400, 100, 3\nDiskRead, 1000, a (4), 1, 0x1, 0x1000, 0x200, 900, 3\n",
        "TIME(s) COMM PID DISK T SECTOR BYTES QUE(ms) LAT(ms)\n0.000000 a b 1 sda W 0 1024 5.00 0.10\n\
         0.000050 ? 0 sda R 18446744073709551615 0 0.00 0.01\n0.000100 1 sda R 8 512 0.00 0.90\n",
        "Tracing block I/O.\nENDs COMM PID TYPE DEV BLOCK BYTES LATms\n7.0009 a 1 WS 8,0 0 1024 0.10\n\
         7.0010 a 1 RM 8,0 8 512 0.90\n^C\nEnding tracing...\n",
    ] {
        let workload = open(text, "").unwrap();
        assert_eq!(
            (replayed(&workload), workload.warnings()),
            (expected.into(), &[][..]),
            "{text}"
        );
    }
    let untimed = "COMM PID TYPE DEV BLOCK BYTES LATms\na 1 W 8,0 0 512 0.1\nb 1 W 8,0 0 512 0.3\n";
    assert!(!open(untimed, "").unwrap().has_times());
}

#[test]
fn tracepoints_are_read_among_other_events_and_lost_ones_are_told() {
    let text = "cpus=2\n a b-7 [001] d..1. 5.000001: block_bio_queue: 8,0 W 8 + 8 [a b]\n\
        a 7 [001] 5.000002: 1 block:block_rq_issue: 8,0 DS 8192 () 16 + 16 [a]\n\t ffffffff8100 submit_bio ([kernel])\n\
        a-7 [001] 5.000003: sched_switch: prev_comm=a\nCPU:1 [LOST 9 EVENTS]\n\
        a-7 [001] 5.000004: block_rq_issue: 8,0 FF 0 () 18446744073709551615 + 0 [a]\n\
        a-7 [001] 5.000005: block_rq_issue: 8,0 RA 512 (28 00 00) 1 + 1 be,0,4 [a]\n";
    assert_eq!(
        assert_warned(text, "", &["line 6", "lost"]),
        [request(0, Trim, 8192, 8192), Request::flush(2000), request(3000, Read, 512, 512)]
    );
}

#[test]
fn json_lines_keep_every_digit_and_open_cas_has_its_units() {
    let text = "[\n{\"ts\": 1700000000.000000001, \"op\": \"R\", \"lba\": 1, \"size\": 512, \"x\": [1]},\n\
                {\"size\": \"512\", \"lba\": 0, \"op\": \"W\", \"ts\": 1700000000.000000008}\n]\n";
    assert_eq!(read(text, ""), [request(0, Read, 512, 512), request(7, Write, 0, 512)]);
    assert_eq!(read(text.replace("lba", "at"), "columns=offset=at")[0].offset_bytes, 1);
    assert_refused(text.replace("\"lba\": 1,", ""), "", &["line 2", "offset is missing"]);
    assert_refused(text.replace("8}", "8,}"), "", &["line 3", "not a JSON object"]);
    let expected = [request(0, Trim, 1024, 4096)];
    let table = "header.timestamp,io.flush,io.lba,io.len,io.operation\n9,false,2,8,Discard\n";
    assert_eq!(read(table, ""), expected);
    assert_eq!(
        read(r#"{"header":{"timestamp":"9"},"io":{"lba":"2","len":8,"operation":"Discard"}}"#, ""),
        expected
    );
}

#[test]
fn open_cas_logs_events_of_files_among_its_requests() {
    let expected = [request(0, Write, 1024, 4096), request(4, Read, 0, 512)];
    let table = "device.id,file.eventType,file.id,header.timestamp,io.flags.flush,io.lba,io.len,io.operation\n\
        7,Create,12,3,,,,\n7,Access,12,5,false,2,8,Write\n\
        7,Delete,12,8,,,,\n7,,,9,false,0,1,Read\n";
    assert_eq!(read(table, ""), expected);
    let lines = r#"{"header":{"timestamp":"3"},"file":{"id":"12","eventType":"Create"}}
        {"header":{"timestamp":"5"},"io":{"lba":"2","len":8,"operation":"Write","flags":{"flush":false}}}
        {"header":{"timestamp":"9"},"io":{"lba":"0","len":1,"operation":"Read","flags":{"flush":false}}}"#;
    assert_eq!(read(lines, ""), expected);
}

#[test]
fn biosnoop_may_give_the_time_of_day_and_run_a_long_size_into_the_next_column() {
    let expected = [request(0, Write, 512, 1 << 20), request(1_502_000_000, Read, 0, 512)];
    for text in [
        "TIMESTAMP COMM PID DISK T SECTOR BYTES LAT(ms)\n23:59:59.999 a 1 sda WS 1 1048576 1500.000\n\
         00:00:00.002 a 1 sda RA 0 512 1.000\n",
        "TIME(s) COMM PID DISK T SECTOR BYTES  P LAT(ms)\n0.000 a 1 sda W 1 1048576S 1500.00\n\
         0.003 a 1 sda R 0 512    R    1.00\n",
        "TIME(s) COMM PID DISK T SECTOR BYTES  LAT(ms)\n0.000 a 1 sda W 1 10485761500.00\n\
         0.003 a 1 sda R 0 512       1.00\n",
    ] {
        assert_eq!(read(text, ""), expected, "{text}");
    }
}

#[test]
fn a_tracepoints_count_of_ticks_is_not_taken_for_seconds() {
    let text = "a-7 [001] 377000000000: block_rq_issue: 8,0 R 512 () 1 + 1 [a]\n\
                a-7 [001] 377000090000: block_rq_issue: 8,0 R 512 () 1 + 1 [a]\n";
    let workload = open(text, "").unwrap();
    assert_eq!(replayed(&workload)[1].arrival_ns, 90_000);
    assert!(workload.has_guessed_time_unit());
}

#[test]
fn files_made_of_blkparses_text_keep_its_letters() {
    let expected = [request(0, Write, 512, 1024), request(1000, Trim, 0, 512)];
    let load =
        "start ; sector; length ; op\n0.1 ; 1 ; 2 ; WSM\n0.1 ; 0 ; 0 ; N\n0.100001 ; 0 ; 1 ; DS\n";
    assert_eq!(read(load, ""), expected);
    assert_refused(load.replace("DS", "dbserver"), "", &["line 4", "'dbserver'"]);
    let events = "7 A write 512 1024 0.05 NA True\n7 G write 512 1024 0.06 NA True\n\
                  7 D write 512 1024 0.1 NA True\n7 D discard 0 512 0.100001 NA False\n";
    assert_eq!(read(events, ""), expected);
}

#[test]
fn unix_times_are_told_from_nanoseconds_by_their_steps() {
    let step_ns = |first: &str, second: &str| {
        let five = read(format!("{first} 0 8 8 1\n{second} 0 8 8 1\n"), "")[1].arrival_ns;
        (
            five,
            read(format!("time,op,offset,size\n{first},r,0,512\n{second},r,0,512\n"), "")[1]
                .arrival_ns,
        )
    };
    assert_eq!(step_ns("1700000000", "1700000002"), (2_000_000_000, 2_000_000_000));
    assert_eq!(step_ns("1700000000.5", "1700000001"), (500_000_000, 500_000_000));
    assert_eq!(step_ns("1700000000000000", "1700000000001500"), (1_500_000, 1_500_000));
    assert_eq!(step_ns("1700000000", "1700500000"), (500_000, 500_000));
    assert_warned("0 0 8 1 1\n700 0 8 1 1\n1400 0 8 1 1\n", "", &["--time-unit"]);
}

#[test]
fn numbers_that_are_no_trace_are_refused() {
    let table = |row: fn(u64) -> String| (1..30).map(|it| row(it) + "\n").collect::<String>();
    let logs: [fn(u64) -> String; 5] = [
        |it| format!("{it}, {}, {}, 4096, 0", 70_000 + it * 37, it % 2),
        |it| format!("{}, 90, 1, 0, 0", it * 500),
        |it| format!("{it};{};0;4096;{};0x4004", 900 + it, it * 4096),
        |it| format!("{it}, {}, 1, 4096", 900 + it),
        |it| format!("{it}000, 0, 4096{}", ", 0".repeat(40)),
    ];
    for row in logs {
        assert_refused(table(row), "", &["fio", "write_iolog"]);
    }
    assert_eq!(read(table(logs[0]), "format=ssdsim").len(), 29);
    let non_traces: [fn(u64) -> String; 3] = [
        |it| format!("{it} {} 77 8 1", it * 10_007),
        |it| format!("{it} 0 77 8 {}", if it == 3 { 1 } else { 4096 }),
        |it| format!("{} 0 77 8 1 5", 99 - it),
    ];
    for row in non_traces {
        assert_refused(table(row), "", &["line 1", "--columns"]);
    }
    assert_refused(
        (0..400u64).flat_map(|it| (it * 7919).to_le_bytes()).collect::<Vec<_>>(),
        "",
        &["binary"],
    );
    assert_refused("0 0 8 8 1\n5 0 8 8 1\n9 0 8 8 1 12 0 8 8 1\n", "", &["line 3", "10 fields"]);
}

#[test]
fn a_damaged_first_row_with_a_date_is_no_title() {
    let rest = "\n2024-03-01 12:00:01,read,0,512\n";
    for first in [
        "2024-03-01 12:00:00,writ,0,512",
        "2024-03-01T12:00:00Z,write,x,512",
        "2024-13-01 12:00:00,w,0",
    ] {
        assert_refused(format!("time,op,offset,size\n{first}{rest}"), "", &["line 2"]);
    }
    assert_eq!(read(format!("2024-03-01 12:00:00 on db1\ntime,op,offset,size{rest}"), "").len(), 1);
}

#[test]
fn the_trace_is_found_among_an_archives_other_files() {
    for trace in [rows(3).concat(), rows(9000).concat()] {
        let files = [
            ("README.md", "0 0 8 8 1\n"),
            ("sizes.csv", "0,500\n1,700\n"),
            ("t", &trace),
            ("z.txt", "Thanks."),
        ];
        let workload = open(tar(&files), "").unwrap();
        assert_eq!(replayed(&workload), read(&trace, ""));
        assert_says(&said(workload.notes()), &["\"t\" was read"]);
    }
    assert_refused(tar(&[("a", "Thanks.")]), "", &["'Thanks.' is not a request"]);
}

#[test]
fn a_files_name_cannot_steer_the_terminal() {
    let error = open_path(Path::new("gone\u{1b}[2J\n"), "").unwrap_err().to_string();
    assert!(error.starts_with("gone\\x1b[2J\\x0a: no such file"), "{error}");
}
