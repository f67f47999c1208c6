//! Damaged and doubtful files: each gets an error or a warning that names the line.

use flashlane_workload::Op::{Read, Write};

use crate::examples::{EXAMPLES, random_requests};
use crate::*;

#[test]
fn a_bad_row_is_an_error_wherever_it_is() {
    for (row, why) in [
        ("5 0 abc 8 1\n", "the offset 'abc' is not a number"),
        ("5 0 -8 8 1\n", "negative"),
        ("5 0 8 8.5 1\n", "the size '8.5'"),
        ("5 0 1,000 8 1\n", "thousands"),
        ("5 0 1,234,567 8 1\n", "thousands"),
        ("nan 0 8 8 1\n", "the time 'nan'"),
        ("#N/A 0 8 8 1\n", "the time '#N/A'"),
        ("5 0 #DIV/0! 8 1\n", "the offset '#DIV/0!'"),
        ("5 0 8 8 x\n", "the op 'x'"),
        ("5 0 8 8\n", "4 fields"),
        ("5 0 8 8 1 1\n", "6 fields"),
        ("5 0 99999999999999999 8 1\n", "2^64"),
        ("128166385295514663,hm,0,Write,0,512,1\n", "1 field"),
    ] {
        for (count, at) in [(5, 0), (5, 2), (5, 5), (40_000, 31_234)] {
            let mut rows = rows(count);
            rows.insert(at, row.into());
            assert_refused(rows.concat(), "", &[&format!("line {}:", at + 1), why, "--format"]);
        }
    }
}

#[test]
fn the_first_of_several_bad_rows_is_named() {
    let mut rows = rows(100_000);
    (20_000..100_000).step_by(5000).for_each(|at| rows[at] = "1 2 3\n".into());
    assert_refused(rows.concat(), "", &["line 20001:"]);
}

#[test]
fn prose_between_rows_is_an_error_and_after_them_a_summary() {
    for example in &EXAMPLES {
        let text = example.write(&random_requests(1, 5, example.tick_ns));
        let line = format!("line {}:", text.lines().count() + 1);
        let last_rows: Vec<_> = text.lines().rev().take(3).collect();
        assert_refused(format!("{text}disk is full\n{}\n", last_rows.join("\n")), "", &[&line]);
        assert_eq!(
            assert_warned(format!("{text}disk is full\n"), "", &[&line, "summary"]).len(),
            5
        );
    }
    let far_apart = rows(10).concat() + "oops\n" + &"#\n".repeat(400_000) + "9999999 0 8 8 1\n";
    assert_refused(far_apart, "", &["line 11:"]);
}

#[test]
fn a_cut_off_last_line_is_a_warning() {
    for example in &EXAMPLES {
        let text = example.write(&random_requests(1, 6, example.tick_ns));
        let last = text.trim_end().rfind('\n').unwrap() + 1;
        let line = format!("line {}:", text.lines().count());
        let requests = assert_warned(&text[..last + 15], "", &[&line, "cut off"]);
        assert!(requests.len() >= 5, "{}", example.format);
    }
    assert_warned(
        "time_ns,op,offset,size\n0,r,0,4096\n9000,r,0,40",
        "",
        &["line 3", "may be cut off"],
    );
    assert_refused("0 0 8 8 1\n5 0 x 8 1", "", &["line 2"]);
}

#[test]
fn rows_out_of_order_are_sorted_stably_and_counted() {
    let text = "3000 0 1 8 1\n1000 0 2 8 1\n3000 0 3 8 1\n2000 0 4 8 1\n1000 0 5 8 1\n";
    let requests = assert_warned(text, "", &["line 2:", "3 requests are out of time order"]);
    assert_eq!(requests.iter().map(|r| r.offset_bytes / 512).collect::<Vec<_>>(), [2, 5, 4, 1, 3]);

    let mut rows = rows(50_000);
    let expected = read(rows.concat(), "");
    rows.reverse();
    assert!(assert_warned(rows.concat(), "", &["49999 requests"]) == expected);
}

#[test]
fn a_clock_jump_is_named_and_kept() {
    let mut rows = rows(30_000);
    rows[25_000] = "1398396860000000000 0 8 8 1\n".into();
    let requests = assert_warned(rows.concat(), "", &["line 25001: the clock jumps by 44.3 years"]);
    assert_eq!(requests[29_999].arrival_ns, 1_398_396_860_000_000_000);
    rows[25_000] = "13983968600000000000 0 8 8 1\n".into();
    assert_refused(rows.concat(), "", &["line 25001", "146.2 years"]);
}

#[test]
fn a_spreadsheets_exponent_is_read_with_a_warning() {
    let text =
        "128166465299039000\tRead\t32256\t8192\n128166465299119000\tRead\t1.82083E+11\t4096\n";
    assert_eq!(
        assert_warned(text, "", &["line 2", "lost digits"])[1].offset_bytes,
        182_083_000_000
    );
}

#[test]
fn a_caveat_about_a_few_rows_is_a_warning() {
    for (text, flag, settings) in [
        ("0 0 8 8 1\n2 0 8 8 1\n", "--time-unit", "time_unit=ns"),
        ("0.000000000 0 8 8 1\n2.000000001 0 8 8 1\n", "--time-unit s", "time_unit=ms"),
        ("0 0 8 1 1\n", "--size-unit", "size_unit=sectors"),
        ("0 0 7 16384 1\n", "--size-unit", "size_unit=sectors"),
        ("0 0 1024 2048 1\n", "--offset-unit bytes", "format=mqsim"),
    ] {
        assert_warned(text, "", &[flag]);
        assert_eq!(open(text, settings).unwrap().warnings(), []);
    }
}

#[test]
fn a_guess_that_is_implausible_is_refused_until_its_option_is_given() {
    type Row = fn(u64) -> String;
    let cases: [(&str, Row, &str, &str); 8] = [
        ("", |n| format!("{} 0 {n} 8 1", n * 300), "--time-unit", "time_unit=us"),
        ("", |n| format!("{n}.000000001 0 {n} 8 1"), "--time-unit s", "time_unit=s"),
        ("", |n| format!("{n}.5 0 {n} 1 1"), "--size-unit", "size_unit=4KiB"),
        (
            "",
            |n| format!("{n}.5 0 {n} 16384 1"),
            "--size-unit",
            "size_unit=bytes offset_unit=sectors",
        ),
        ("", |n| format!("{n}.5 0 {} 1024 1", n * 512), "--offset-unit bytes", "offset_unit=bytes"),
        ("time,op,offset,size", |n| format!("{n}.5,r,0,4096"), "--time-unit", "time_unit=ms"),
        ("time_ms,op,lba,size", |n| format!("{n},r,{n},8"), "--size-unit", "size_unit=sectors"),
        (
            "time_ms,op,offset,bytes",
            |n| format!("{n},r,{n},512"),
            "--offset-unit",
            "offset_unit=4KiB",
        ),
    ];
    for (header, row, flag, settings) in cases {
        let text = (0..10).fold(format!("{header}\n"), |text, n| text + &row(n) + "\n");
        assert_refused(&text, "", &[flag]);
        assert_eq!(open(&text, settings).unwrap().warnings(), [], "{text}");
    }
    let late_sectors = "0 0 4096 4096 1\n".repeat(5000) + "0 0 8 8 1\n";
    assert_refused(late_sectors, "", &["not multiples of 512", "--size-unit"]);
}

#[test]
fn small_requests_are_in_bytes_if_no_disk_has_so_many_sectors() {
    let text = "0.5 0 400000000000 1024 0\n".repeat(10);
    assert_eq!(read(text, "")[9], request(0, Write, 400_000_000_000, 1024));
}

#[test]
fn the_flag_two_is_read_as_its_simulator_reads_it() {
    assert_eq!(read("0 0 8 8 2\n", "format=mqsim")[0].op, Read);
    assert_eq!(read("0 0 8 8 2\n", "format=disksim")[0].op, Write);
    assert_eq!(read("0.5 0 8 8 2\n", "")[0].op, Write);
    assert_refused("0 0 8 8 2\n", "", &["line 1", "--format"]);
}

#[test]
fn a_table_of_events_has_each_request_once() {
    for [queue, other, issue, complete] in [
        ["Q", "G", "D", "C"],
        ["queue", "m", "issue", "complete"],
        ["block_bio_queue", "block_getrq", "block_rq_issue", "block_rq_complete"],
    ] {
        let rows = |n: u64| {
            [(queue, 0), (other, 1), (issue, 5), (complete, 90)]
                .map(|(event, us)| format!("{},{event},W,{},8\n", 100 * n + us, 8 * n))
                .concat()
        };
        let text = "time_us,what,rw,sector,sectors\n".to_owned() + &rows(0) + &rows(1);
        let expected = [request(0, Write, 0, 4096), request(100_000, Write, 4096, 4096)];
        assert_eq!(read(&text, ""), expected);
        assert_eq!(read(&text, "limit=1"), expected[..1]);
        assert_refused(text + &rows(2).repeat(9) + "7,?,W,8,8\n", "", &["not an event"]);
    }
}

#[test]
fn flashlanes_own_columns_are_no_guess() {
    let text = "arrival_ns,op,offset,size\n".to_owned() + &"5,write,100,7\n".repeat(20);
    let notes = said(open(text, "").unwrap().notes());
    assert!(notes.contains("sizes in bytes") && !notes.contains("guessed"), "{notes}");
}

#[test]
fn what_holds_no_requests_is_refused() {
    assert_refused("", "", &["no requests"]);
    assert_refused("\n# nothing\n", "", &["no requests"]);
    assert_refused("time,op,offset,size\n", "", &["line 1", "no requests"]);
    assert_refused("<html>\n<body>Not found</body>\n", "", &["line 1", "'<html>'"]);
    assert_refused("fio version 3 iolog\n1 f add\n", "", &["no requests"]);
    assert_refused("5;R;89.202.720;8.192;1.577.808.000.000.000\n", "", &["line 1", "thousands"]);
    assert_refused("1 2 3\n4 5 6\n", "", &["line 1", "--columns"]);
    assert_refused(b"\x7fELF\x02\x01\x1b[2J\n\x00\x01\x02", "", &["line 1", "a binary file"]);
    assert_says(
        &open_path(Path::new("absent.csv"), "").unwrap_err().to_string(),
        &["absent.csv: no such"],
    );
    assert_says(&open_path(Path::new("."), "").unwrap_err().to_string(), &["folder"]);
}

#[test]
fn the_smallest_traces_are_read() {
    assert_eq!(read("7 0 8 8 1", ""), [request(0, Read, 4096, 4096)]);
    assert_eq!(read("7 0 8 0 0\n", ""), [request(0, Write, 4096, 0)]);
}
