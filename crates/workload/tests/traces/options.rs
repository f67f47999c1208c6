//! What each trace option does, and how a wrong one is refused.

use crate::*;

const THREE_DISKS: &str = "0 7 0 8 1\n10000 2 4096 8 1\n20000 7 8 8 1\n30000 4 16 8 1\n";

fn offsets(requests: &[Request]) -> Vec<u64> {
    requests.iter().map(|request| request.offset_bytes).collect()
}

#[test]
fn disks_are_overlaid_chosen_or_laid_end_to_end() {
    let overlaid = open(THREE_DISKS, "disks=overlay").unwrap();
    assert_eq!(offsets(&replayed(&overlaid)), [0, 2 << 20, 4096, 8192]);
    assert_says(&said(overlaid.notes()), &["3 disks (2 4 7) are overlaid", "time in ns"]);
    assert_eq!(offsets(&read(THREE_DISKS, "disk=7")), [0, 4096]);
    // Disk 2 ends just past 2 MiB, so disk 4 starts at 3 MiB and disk 7 at 4 MiB.
    let laid_out = [4 << 20, 2 << 20, (4 << 20) + 4096, (3 << 20) + 8192];
    assert_eq!(offsets(&read(THREE_DISKS, "")), laid_out);
    assert_refused(THREE_DISKS, "disk=3", &["on disk 3", "2 4 7", "--disk"]);
}

#[test]
fn named_disks_lie_end_to_end_in_the_order_of_their_first_requests() {
    let text = "time_us,device,op,offset,size\n0,sdb,w,0,4096\n9,C,w,0,4096\n20,D,r,512,4096\n";
    assert_eq!(offsets(&read(text, "")), [0, 1 << 20, (2 << 20) + 512]);
    assert_eq!(offsets(&read(text, "disk=2")), [512]);
}

#[test]
fn a_trace_wraps_only_while_its_data_stays_apart() {
    // Two stretches of 16 MiB, at 0 and at 96 MiB, in requests of 64 KiB.
    let row = |row: u64| format!("{},w,{},65536\n", row * 100, (row / 2 + row % 2 * 1536) << 16);
    let text = "time_us,op,offset,size\n".to_owned() + &(0..512).map(row).collect::<String>();
    let fits = |settings, mib: u64| {
        open(&text, settings).unwrap().check_folding(Draw { capacity_bytes: mib << 20, ..DRAW })
    };
    assert_eq!(
        [fits("", 112), fits("", 64), fits("out_of_range=wrap", 8)],
        [Ok(()), Ok(()), Ok(())]
    );
    for (mib, lost) in [(96, "50%"), (88, "25%"), (8, "75%")] {
        assert_says(&fits("", mib).unwrap_err().to_string(), &[lost, "--out-of-range wrap"]);
    }
}

#[test]
fn the_limit_counts_chosen_requests_and_reads_no_further() {
    let text = rows(40_000).concat();
    let all = read(&text, "");
    for limit in [1, 2048, 33_333, 40_000] {
        assert!(read(format!("{text}1 2 3\n"), &format!("limit={limit}")) == all[..limit]);
    }
    assert_eq!(offsets(&read(THREE_DISKS, "disk=7 limit=2")), [0, 4096]);
    assert_eq!(read(THREE_DISKS, "limit=1e3").len(), 4);
}

#[test]
fn speed_divides_the_gaps() {
    assert_eq!(read(THREE_DISKS, "speed=4")[3].arrival_ns, 7500);
    assert_eq!(read(THREE_DISKS, "speed=0.5")[3].arrival_ns, 60_000);
    assert_refused(THREE_DISKS, "speed=1e-20", &["--speed", "limit"]);
}

#[test]
fn out_of_range_error_names_the_first_request_past_the_end() {
    let mut rows = rows(40_000);
    rows[20_000] = "2000000000 0 20479 1 1\n".into();
    rows[30_000] = "3000000000 1 20479 2 1\n".into();
    rows[35_000] = "3500000000 0 99999 1 1\n".into();
    let workload = open(rows.concat(), "out_of_range=error disks=overlay").unwrap();
    let refusal = |sectors: u64| workload.check_fits(sectors * 512).unwrap_err().to_string();
    assert_says(&refusal(20_479), &["line 20001:", "ends at byte 10485760", "--out-of-range wrap"]);
    assert_says(&refusal(20_480), &["line 30001:"]);
    assert_says(&refusal(20_481), &["line 35001:"]);
    assert_eq!(workload.check_fits(100_000 * 512), Ok(()));
    assert_eq!(open(rows.concat(), "").unwrap().check_fits(512), Ok(()));

    let laid_out = open(THREE_DISKS, "out_of_range=error disks=concat").unwrap();
    assert_says(&laid_out.check_fits((4 << 20) + 4096).unwrap_err().to_string(), &["line 3:"]);
}

#[test]
fn out_of_range_error_refuses_a_generator_that_spans_more_than_the_drive() {
    let workload = open_path(Path::new("synthetic:span=2GiB"), "out_of_range=error").unwrap();
    assert_eq!(workload.check_fits(2 << 30), Ok(()));
    assert_says(&workload.check_fits(1 << 30).unwrap_err().to_string(), &["spans 2 GiB"]);
}

#[test]
fn the_fingerprint_follows_the_requests_and_not_the_file() {
    let print = |content: &[u8], settings| open(content, settings).unwrap().fingerprint();
    let plain = print(THREE_DISKS.as_bytes(), "");
    assert_eq!(
        plain,
        print(&gzip(THREE_DISKS.replace(' ', ";").as_bytes()), "time_unit=ns speed=1")
    );
    assert_ne!(plain, print(THREE_DISKS.replace("16 8 1", "16 8 0").as_bytes(), ""));
    for settings in ["speed=2", "limit=3", "disks=overlay", "time_unit=us", "out_of_range=error"] {
        assert_ne!(plain, print(THREE_DISKS.as_bytes(), settings));
    }
}

#[test]
fn several_threads_replay_one_workload() {
    let workload = open(rows(20_000).concat(), "").unwrap();
    let replays = std::thread::scope(|scope| {
        [(); 3].map(|()| scope.spawn(|| replayed(&workload))).map(|thread| thread.join().unwrap())
    });
    assert!(replays[0] == replays[1] && replays[1] == replays[2]);
}

#[test]
fn an_option_without_effect_is_reported() {
    let generated =
        open_path(Path::new("synthetic:requests=9"), "disk=1 time_unit=us limit=3").unwrap();
    assert_eq!(
        said(generated.warnings()),
        "2 options have no effect on a generator; remove --time-unit, --disk"
    );
    assert_eq!(replayed(&generated).len(), 3);
}

#[test]
fn a_wrong_option_is_refused_with_the_remedy() {
    for (name, value, remedy) in [
        ("time_units", "us", "did you mean 'time_unit'"),
        ("format", "blkprase", "did you mean 'blkparse'"),
        ("time_unit", "0", "'0' is not a unit of time"),
        ("time_unit", "", "ns, us, ms, s"),
        ("size_unit", "pages", "bytes, sectors"),
        ("offset_unit", "", "bytes, sectors"),
        ("columns", "time", "time=0,op=1"),
        ("columns", "ofset=1", "did you mean 'offset'"),
        ("columns", "op=1,op=2", "twice"),
        ("read_op", "", "op column"),
        ("disk", "-1", "8,16"),
        ("disks", "stripe", "overlay, concat"),
        ("out_of_range", "clip", "wrap, error"),
        ("limit", "0", "above 0"),
        ("limit", "1.5", "whole"),
        ("speed", "inf", "above 0"),
    ] {
        let error = Options::default().set(name, value).unwrap_err().diagnostic().unwrap().clone();
        let names_option =
            error.to_string().starts_with(&format!("--{}: ", name.replace('_', "-")));
        assert!(names_option || error.code == "unknown-option", "{error}");
        assert_says(&said(&[error]), &[remedy]);
    }
    assert_says(&options("read_op=R").set("write_op", "r").unwrap_err().to_string(), &["both"]);
}
