//! How a job file is read, and what is refused.

use flashlane_workload::{Pacing, Schedule, Zones};

use super::*;

fn same(first: &str, second: &str) -> bool {
    open(&fio(first)).unwrap().fingerprint() == open(&fio(second)).unwrap().fingerprint()
}

#[test]
fn spellings_that_fio_takes_for_one_job_are_one_job() {
    assert!(same("[a] bs=4096 size=1048576", "[a] blocksize=4KB size=0x100000"));
    assert!(same("[a] bs=4000", "[a] bs=4kib"));
    assert!(same("[a] bs=4096 size=1000000", "[a] bs=4kib size=1mi kb_base=1000"));
    assert!(same("[a] bs=4096 size=8388608", "[a] bs=4Ki size=8Mi"));
    assert!(same("[a] size=50%", "[a] size=50%%"));
    assert!(same("[a] size=12800 runtime=120", "[a] size=(4k*3+2^9) timeout=2m"));
    assert!(same("[a] bs=16k", "[a] bs=4*$pagesize"));
    assert!(same("[a] bs=4k,8k,4k", "[a] bs=,8k,"));
    assert!(same("[a] rwmixread=30", "[a] rwmixread=60 rwmixwrite=70"));
    assert!(same("[a] bssplit=4k/50:1k/25:32k/25", "[a] bssplit=4k/50:1k/:32k/ bs=1m"));
    assert!(same("[a] bs=8k [b] bs=1k", "[global] bs=8k [a] [global] bs=1k [x] name=b"));
    assert!(same("[a]", "[a] ioengine=sync filename=${NOT_SET} direct=1 write_bw_log flow=0"));
    assert!(!same("[a] bs=4k", "[a] bs=8k"));
    let plain = open("[a]\nbs=8k\nrw=write\n").unwrap().fingerprint();
    let saved = "\u{feff}; a job\r\n [a] \r\n\tbs = 8k ; why\r\ninclude more.fio\r\n";
    let saved = open_files(&[("job", saved.as_bytes()), ("more.fio", b"rw=write # too")], "");
    assert_eq!(saved.unwrap().fingerprint(), plain);
}

#[test]
fn sections_are_tenants_with_their_times_and_phases() {
    let file = "[global] ioengine=libaio iodepth=4 [a] numjobs=2 runtime=3 ramp_time=500ms time_based [b] stonewall \
                [b] startdelay=1 runtime=2 [c] stonewall [d] wait_for=c time_based";
    let workload = open(&fio(file)).unwrap();
    let tenants = workload.tenants(DRAW).unwrap();
    let outline: Vec<_> =
        tenants.iter().map(|it| (&*it.name, it.jobs.len(), it.jobs[0].schedule.phase)).collect();
    assert_eq!(outline, [("a", 2, 0), ("b", 1, 1), ("b.2", 1, 1), ("c", 1, 2), ("d", 1, 3)]);
    let pacing = Pacing::Saturated { queue_depth: Some(4) };
    let (ramp_ns, runtime_ns) = (SECOND_NS / 2, Some(3 * SECOND_NS));
    assert_eq!(
        tenants[0].jobs[1].schedule,
        Schedule { ramp_ns, runtime_ns, is_endless: true, ..Schedule::once(pacing) }
    );
    let Schedule { delay_ns, runtime_ns, .. } = tenants[2].jobs[0].schedule;
    assert_eq!((delay_ns, runtime_ns), (SECOND_NS, Some(2 * SECOND_NS)));
    assert!(workload.needs_duration());
    assert!(open(&fio("[a] time_based exitall [b] time_based")).unwrap().needs_duration());
    assert!(!open(&fio("[a] time_based exitall [b]")).unwrap().needs_duration());
    assert!(!open(&fio("[a] time_based runtime=1")).unwrap().needs_duration());
}

#[test]
fn the_engine_decides_the_depth() {
    for (options, depth, refill_depth) in [
        ("", 1, None),
        ("ioengine=pvsync2", 1, None),
        ("io_submit_mode=offload", 32, None),
        ("ioengine=libaio", 32, None),
        ("ioengine=libaio rw=trim", 1, None),
        ("ioengine=io_uring_cmd rw=trim", 32, None),
        ("ioengine=libaio iodepth_low=4", 32, Some(4)),
        ("ioengine=libaio iodepth_batch_complete=8", 32, Some(24)),
        ("ioengine=libaio iodepth_batch_complete=8 iodepth_low=20", 32, Some(16)),
    ] {
        let workload = open(&fio(&format!("[a] iodepth=32 {options}"))).unwrap();
        let schedule = workload.tenants(DRAW).unwrap()[0].jobs[0].schedule;
        let pacing = Pacing::Saturated { queue_depth: Some(depth) };
        assert_eq!((schedule.pacing, schedule.refill_depth), (pacing, refill_depth), "{options}");
    }
}

#[test]
fn a_job_replays_the_log_beside_it() {
    let opened = |options: &str, offset: u64| {
        let job = fio(&format!("[a] read_iolog=log {options}"));
        let log =
            format!("fio version 3 iolog\n0 d add\n0 d write 0 512\n40 d read {offset} 1024\n");
        open_files(&[("job", job.as_bytes()), ("log", log.as_bytes())], "").unwrap()
    };
    for (options, last_ns) in
        [("", 40_000), ("replay_time_scale=200", 20_000), ("replay_no_stall=1", 0)]
    {
        let requests = jobs_on(DRAW, &opened(options, 4096), 9).concat();
        let steps: Vec<_> =
            requests.iter().map(|it| (it.arrival_ns, it.op, it.offset_bytes)).collect();
        assert_eq!(steps, [(0, Op::Write, 0), (last_ns, Op::Read, 4096)]);
    }
    assert_ne!(opened("", 4096).fingerprint(), opened("", 8192).fingerprint());
    assert_refused(&fio("[a] read_iolog=."), &["job a", "not a plain file"]);
    assert_refused(&fio("[a] read_iolog=input"), &["job a", "no log"]);
}

#[test]
fn what_differs_from_fio_is_said_and_no_command_is_run() {
    let folder = tempfile::tempdir().unwrap();
    let mark = folder.path().join("mark");
    let file = format!(
        "[a]\nioengine=psync\niodepth=4\ndirect=0\nfilename={0}\nexec_prerun=touch {0}\n[b]\nrw=write\nsync=1\nrate_min=1m",
        mark.display()
    );
    let workload = open(&file).unwrap();
    jobs_on(DRAW, &workload, 1);
    assert_eq!(codes(workload.warnings()), ["command-not-run"]);
    assert_eq!(
        codes(workload.notes()),
        ["synchronous-engine", "no-page-cache", "limit-not-checked"]
    );
    assert_eq!(open(&fio("[a] fdatasync=1")).unwrap().notes(), []);
    assert!(!mark.exists());
}

#[test]
fn bad_input_names_the_line_or_the_job() {
    for (file, phrases) in [
        ("[a] iodpeth=4", &["line 2", "did you mean 'iodepth'"][..]),
        ("[a] bs=4k flow=32", &["line 3", "flow=32", "not supported"]),
        ("[a] verify_backlog=1", &["verify_backlog", "not supported"]),
        ("[a] random_distribution=normal:5", &["random_distribution=normal", "not supported"]),
        ("[a] ioengine=exec", &["ioengine=exec", "no requests"]),
        ("[a] bs=1.5k", &["line 2", "bs: '1.5k'"]),
        ("[a] bs=0", &["above 0"]),
        ("[a] bs=2g", &["job a", "1 GiB"]),
        ("[a] rw=random", &["one of read, write"]),
        ("[a] bssplit=4k/70:8k/70", &["at most 100"]),
        ("[a] size=${NOT_SET}", &["line 2", "NOT_SET is not set"]),
        ("[a] size=(1/0)", &["line 2"]),
        ("[a] numjobs=$ncpus", &["$ncpus"]),
        ("[a] rate=1m rate_iops=5", &["job a", "both"]),
        ("[a] [b] size=65g", &["line 2", "job b", "past the drive"]),
        ("[a] numjobs=3 size=30g offset_increment=30g", &["job a", "60GiB to 90GiB"]),
        ("[a] size=1k", &["job a", "cannot hold"]),
        ("[a] size=4z", &["job a", "zones"]),
        ("[a] exitall [b] new_group", &["job b", "exitall"]),
        ("[a] startdelay=1 [b] stonewall", &["job b", "startdelay"]),
        ("[a] [b] stonewall startdelay=1 [c]", &["job b", "startdelay"]),
        ("[a] runtime=60sec", &["line 2", "microseconds"]),
        ("[a] zonesize=1m", &["job a", "zonemode"]),
        ("[a] opendir=data", &["opendir", "not supported"]),
        ("[a] read_iolog=log replay_skip=read", &["replay_skip", "not supported"]),
        ("[a] [b] [c] wait_for=a", &["job c", "wait_for"]),
        ("[global] bs=4k", &["no job"]),
        ("bs=4k [a] rw=read", &["line 1", "outside any section"]),
    ] {
        assert_refused(&fio(file), phrases);
    }
    assert_refused("[a]\ninclude gone.fio", &["line 2", "gone.fio", "no such file"]);
    assert_refused("[a]\ninclude .", &["line 2", "not a plain file"]);
    let circle = open_files(&[("job", b"[a]\ninclude x"), ("x", b"include x")], "");
    assert!(circle.unwrap_err().to_string().contains("include itself"));
}

/// Options in random combinations, on drives with and without zones.
#[test]
fn no_combination_panics_or_leaves_the_tenants_range() {
    use rand::seq::IndexedRandom;
    let words: Vec<_> = "[b] [c] rw=write rw=randrw rw=randwrite:3 rw=read:-8k rw=write:1p rw=trim rw=randtrim \
        rw=trimwrite rw=randtrimwrite rw=rw bs=512 bs=1m,3k bsrange=1k-70k bssplit=512/1:64k ba=1 ba=1p size=64k size=1% \
        size=2z io_size=1 io_size=3z offset=99% offset=1z offset=777 offset_increment=10% offset_increment=1z numjobs=3 \
        numjobs=20 loops=2 number_ios=3 verify=md5 time_based stonewall norandommap rw_sequencer=identical \
        percentage_random=40 rwmixread=0 random_distribution=pareto:0.9 \
        random_distribution=zoned:99/100:1/ random_distribution=zoned_abs:100/1k rate=1 rate_iops=,16000p \
        rate_process=poisson thinktime=5 ramp_time=1 zonemode=zbd zonemode=strided zonesize=64k zonesize=3m zonerange=100k \
        zoneskip=16000p zonecapacity=5k zone_append max_open_zones=1 zone_reset_frequency=0.5 filesize=1m fdp \
        nrfiles=3 filesize=8k-1m openfiles=1 file_service_type=random random_generator=lfsr ioengine=libaio \
        filename=/dev/x verify_pattern=1 exitall random_distribution=zipf:1.5 size=1m"
        .split_whitespace()
        .collect();
    let random = &mut flashlane_base::random::stream(1, flashlane_base::random::Purpose::Ageing);
    let zones = Zones {
        size_bytes: MIB,
        capacity_bytes: 600 * KIB,
        count: 16,
        max_open: 4,
        initially_full: 8,
        are_full_where_read: false,
    };
    let mut accepted = 0;
    for _ in 0..3000 {
        let chosen: Vec<_> = (0..7).map(|_| *words.choose(random).unwrap()).collect();
        let file = format!("[a] {}", chosen.join(" "));
        let Ok(workload) = open(&fio(&file)) else { continue };
        for zones in [None, Some(zones)] {
            let tenants = workload.tenants(Draw { capacity_bytes: 16 * MIB, zones, ..DRAW });
            for mut tenant in tenants.into_iter().flatten() {
                for it in tenant.jobs.iter_mut().flat_map(|job| drawn(job, 100)) {
                    let end_bytes = it.offset_bytes + it.size_bytes;
                    assert!(
                        tenant.range.contains(&it.offset_bytes) && end_bytes <= tenant.range.end,
                        "{file}"
                    );
                }
                accepted += 1;
            }
        }
    }
    assert!(accepted > 1500, "{accepted}");
}
