//! Input past a limit is refused without reading on, and long reads can be stopped.

use std::io::{self, Write as _};
use std::os::fd::AsRawFd;

use flashlane_workload::Op::{Trim, Write};
use flashlane_workload::Progress;

use crate::*;

const START: &str = "time_ns,op,offset,size\n0,r,0,512\n";

/// Opens a pipe that holds `start`, and then `rest` for ever.
fn open_endless(
    start: &'static str,
    rest: &str,
    settings: &str,
    progress: Progress,
) -> Result<Workload, Error> {
    let (reader, mut writer) = io::pipe().unwrap();
    let rest = rest.repeat(4096);
    std::thread::spawn(move || -> io::Result<()> {
        writer.write_all(start.as_bytes())?;
        loop {
            writer.write_all(rest.as_bytes())?;
        }
    });
    Workload::open(format!("/dev/fd/{}", reader.as_raw_fd()).as_ref(), &options(settings), progress)
}

#[test]
fn a_line_may_have_64_kib_and_no_more() {
    let line = |bytes: usize| format!("0 0 8 8 1\n{}9000 0 8 8 1\n", " ".repeat(bytes - 12));
    assert_eq!(read(line(65_536), "").len(), 2);
    assert_refused(line(65_537), "", &["line 2", "64 KiB"]);
    assert_refused(rows(20_000).concat() + &"7".repeat(1 << 20), "", &["line 20001", "64 KiB"]);
}

#[test]
fn a_read_or_write_may_have_1_gib_and_no_more() {
    assert_eq!(read("0 0 1 2097152 0\n", ""), [request(0, Write, 512, GIB)]);
    assert_refused(
        rows(900).concat() + "0 0 1 2097153 0\n",
        "",
        &["line 901", "1 GiB", "--size-unit"],
    );
    let too_large = Workload::from_requests(vec![request(0, Write, 0, GIB + 1)], &options(""));
    assert_says(&too_large.unwrap_err().to_string(), &["request 1", "1 GiB"]);
}

#[test]
fn a_trim_of_any_size_is_one_request() {
    let log = |bytes: u64| format!("fio version 3 iolog\n1 f trim 512 {bytes}\n");
    for bytes in [(2 << 30) + 4096, 1 << 62] {
        assert_eq!(read(log(bytes), ""), [request(0, Trim, 512, bytes)]);
    }
}

#[test]
fn endless_input_without_requests_is_refused() {
    for (rest, limit) in
        [("\0", "64 KiB"), ("\n", "8 MiB"), ("# a\n", "8 MiB"), ("yes\n", ", line ")]
    {
        for start in ["", START] {
            assert_says(
                &open_endless(start, rest, "", &mut |_, _| true).unwrap_err().to_string(),
                &[limit],
            );
        }
    }
    assert_refused(gzip(&vec![0; 1 << 20]).repeat(10_000), "", &["line 1", "64 KiB"]);
    assert_refused((0..6).fold(b"0 0 8 8 1".to_vec(), |inner, _| gzip(&inner)), "", &["layers"]);
}

#[test]
fn endless_requests_end_at_the_limit_or_when_interrupted() {
    assert_eq!(
        open_endless(START, "5,w,0,512\n", "limit=100000", &mut |_, _| true)
            .unwrap()
            .request_count(),
        100_000
    );
    let mut stop = |done_bytes, _| done_bytes == 0;
    let stopped = open_endless(START, "5,w,0,512\n", "", &mut stop);
    assert_eq!(stopped.unwrap_err(), Error::Interrupted);
}

#[test]
fn progress_ends_at_the_size_of_the_file() {
    let (file, bytes) =
        (tempfile::NamedTempFile::new().unwrap(), gzip(rows(20_000).concat().as_bytes()));
    std::fs::write(&file, &bytes).unwrap();
    let mut last = (0, None);
    let mut progress = |done, total| {
        last = (done, total);
        true
    };
    Workload::open(file.path().as_os_str(), &options(""), &mut progress).unwrap();
    assert_eq!(last, (bytes.len() as u64, Some(bytes.len() as u64)));
}
