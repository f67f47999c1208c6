//! Flushes and forced unit access, in every format that records them.

use flashlane_workload::Op::{Flush, Read, Write};
use flashlane_workload::convert::{Target, write};

use crate::examples::{ISSUE, QUEUE, blktrace_event};
use crate::*;

/// A letter for each request: F is a flush, and a capital W a write with FUA.
pub fn letters(requests: &[Request]) -> String {
    let letter = |it: &Request| match (it.op, it.fua) {
        (Flush, false) if (it.offset_bytes, it.size_bytes) == (0, 0) => 'F',
        (Write, true) => 'W',
        (_, false) if it.op != Flush => it.op.name().as_bytes()[0].into(),
        _ => panic!("{it:?}"),
    };
    requests.iter().map(letter).collect()
}

fn numbered(start: impl Fn(usize) -> String, lines: &[&str]) -> String {
    lines.iter().enumerate().map(|(number, line)| format!("{}{line}\n", start(number))).collect()
}

#[test]
fn a_journals_commit_is_read_as_the_drive_got_it() {
    // The block layer splits the queued FWFS into a flush and a write, and completes both twice.
    let events = [
        "Q WS 80 + 8 [jbd2]",
        "D WS 80 + 8 [jbd2]",
        "Q FWFS 88 + 8 [jbd2]",
        "D FN [kworker]",
        "C FN 0 [0]",
        "D WFS 88 + 8 [kworker]",
        "C WFS 88 + 8 [0]",
        "C WFS 88 [0]",
        "Q FWS [sync]",
        "D FWS [sync]",
        "R FWS [0]",
        "D FWS [sync]",
        "C WS 0 [0]",
        "D N 0 (00 ..) [scsi]",
        "D RF 8 + 8 [cat]",
    ];
    let start = |number| format!("8,0 0 1 0.{number:03} 9 ");
    assert_eq!(letters(&read(numbered(start, &events), "")), "wFWFr");
    let queued: Vec<_> = events.into_iter().filter(|it| it.starts_with('Q')).collect();
    assert_eq!(letters(&read(numbered(start, &queued), "")), "wFWF");
    assert_eq!(letters(&read(numbered(start, &events), "limit=2")), "wFW");
}

#[test]
fn binary_events_have_the_same_flags() {
    let (flush, fua) = (1 << 18, 1 << 31);
    let event = |at, size_bytes, action| {
        blktrace_event(&request(at, Write, 512, size_bytes), action, 0, false)
    };
    let events = [
        event(0, 0, QUEUE | flush),
        event(1, 0, ISSUE | flush),
        event(2, 512, ISSUE | fua),
        event(3, 0, ISSUE),
        event(4, 512, ISSUE | flush),
    ];
    assert_eq!(letters(&read(events.concat(), "")), "FWFw");
}

#[test]
fn every_other_tracer_gives_its_flushes() {
    let issues =
        ["WS 4096 () 8 + 8 [a]", "FF 0 () 18446744073709551615 + 0 [a]", "WFSM 4096 () 8 + 8 [a]"];
    let iosnoop = ["WS 8,0 8 4096 0.1", "FF 8,0 18446744073709551615 0 0.1", "WFS 8,0 8 4096 0.1"];
    let biosnoop = ["W 8 4096 0.1", "R 0 0 0.1", "W 18446744073709551615 0 0.1"];
    let iolog =
        ["write 0 4096", "datasync 18446744073709551615 0", "sync_file_range 0 0", "sync 0 0"];
    let etw = "BeginHeader\nDiskFlush, TimeStamp, Process, ThreadID, IrpPtr, ElapsedTime, DiskNum\nEndHeader\n\
               DiskWrite, 100, a (4), 9, 0xf, 0x200, 0x200, 20, 0\nDiskFlush, 300, a (4), 9, 0xf, 50, 0\n";
    let open_cas = "header.timestamp,io.flush,io.fua,io.lba,io.len,io.operation\n\
                    5,true,false,0,0,Write\n9,true,true,2,8,Write\n12,false,false,0,0,Read\n";
    for (text, expected) in [
        (numbered(|at| format!("a-7 [001] .... 9.{at:03}: block_rq_issue: 8,0 "), &issues), "wFW"),
        (
            "STARTs COMM PID TYPE DEV BLOCK BYTES LATms\n".to_owned()
                + &numbered(|at| format!("1.{at} a 7 "), &iosnoop),
            "wFW",
        ),
        (
            "TIME(s) COMM PID DISK T SECTOR BYTES LAT(ms)\n".to_owned()
                + &numbered(|at| format!("1.{at} a 7 sda "), &biosnoop),
            "wF",
        ),
        ("fio version 3 iolog\n".to_owned() + &numbered(|at| format!("{at} file "), &iolog), "wFF"),
        ("start;sector;length;op\n0.1;8;8;FWFS\n0.2;0;0;W\n0.3;0;0;FN\n0.4;0;0;N\n".into(), "FWFF"),
        ("time_us,rwbs,sector,sectors\n1,WSM,8,8\n200,FF,0,0\n300,WF,8,8\n".into(), "wFW"),
        (etw.into(), "wF"),
        (open_cas.into(), "FFW"),
    ] {
        assert_eq!(letters(&read(&text, "")), expected, "{text}");
    }
    assert_eq!(read(etw, "")[1].arrival_ns, 170_000);
}

#[test]
fn a_table_has_the_op_flush_and_the_column_fua() {
    let rows = [
        "flush,,,",
        "write,0,512,1",
        "Flush",
        "w,0,512,TRUE",
        "read,0,512,1",
        "fsync,-1,7,0",
        "w,0,512,",
    ];
    let text = "time_ms,op,offset,size,FUA\n".to_owned() + &numbered(|at| format!("{at},"), &rows);
    assert_eq!(letters(&read(&text, "")), "FWFWrFw");
    assert_eq!(letters(&read(text.replace("FUA", "sure"), "columns=fua=sure")), "FWFWrFw");
    assert_refused(text.replace("TRUE", "2"), "", &["line 5", "its fua, '2'"]);
    let json =
        "{\"op\": \"write\", \"offset\": 0, \"size\": 512, \"fua\": true}\n{\"op\": \"flush\"}\n";
    assert_eq!(letters(&read(json, "")), "WF");
    // Clean rows take the fast path, and a flush on another disk still has no address.
    let clean = "time_ms,disk,op,offset,size\n".to_owned()
        + &numbered(|at| format!("{at},{at},"), &["w,0,512", "flush,512,512"]);
    assert_eq!(letters(&read(clean, "")), "wF");
}

#[test]
fn flushes_are_counted_apart_and_only_tables_keep_them() {
    let durable = Request { fua: true, ..request(3_000_000, Write, 0, 4096) };
    let requests = [
        Request::flush(0),
        request(1_000_000, Read, 512, 4096),
        durable,
        Request::flush(9_000_000),
    ];
    let workload = Workload::from_requests(requests.to_vec(), &options("")).unwrap();
    let found = stats(&workload);
    assert_eq!(
        (found.requests, found.flushes, found.fua_writes, found.mean_gap_s),
        (2, 2, 1, Some(0.002))
    );
    let converted = |target| {
        let mut text = Vec::new();
        let warning = write(&workload, DRAW, target, &mut text, &mut |_, _| true).unwrap();
        (text, said(warning.as_slice()))
    };
    assert_eq!(read(converted(Target::Csv).0, ""), requests);
    let (text, warning) = converted(Target::Mqsim);
    assert_eq!(text, b"1000000 0 1 8 1\n3000000 0 0 8 0\n");
    assert_says(&warning, &["leave out flushes, FUA"]);
    let with =
        |requests: &[Request]| Workload::from_requests(requests.to_vec(), &options("")).unwrap();
    let plain = [requests[1], Request { fua: false, ..durable }];
    assert_ne!(with(&plain).fingerprint(), with(&requests[1..3]).fingerprint());
    assert_eq!(
        [&plain, &requests[1..3], &requests[..2]].map(|it| with(it).is_plain()),
        [true, false, false]
    );
}
