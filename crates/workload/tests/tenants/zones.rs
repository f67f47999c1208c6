//! Generators and fio jobs on a zoned drive, against a model of one.

use flashlane_workload::Zones;

use super::*;

const ZONES: Zones = Zones {
    size_bytes: MIB,
    capacity_bytes: 600 * KIB,
    count: 16,
    max_open: 4,
    initially_full: 0,
    are_full_where_read: false,
};

fn zoned(initially_full: u64) -> Draw {
    Draw { capacity_bytes: 16 * MIB, zones: Some(Zones { initially_full, ..ZONES }), ..DRAW }
}

/// Panics at a request that a zoned drive would refuse.
#[derive(Default)]
struct Drive {
    pointers: [u64; 16],
    written_bytes: u64,
    resets: u64,
    most_open: usize,
    reads: u64,
    unwritten_reads: u64,
}

impl Drive {
    fn new(initially_full: u64) -> Self {
        let pointer = |zone| if (zone as u64) < initially_full { ZONES.capacity_bytes } else { 0 };
        Self { pointers: std::array::from_fn(pointer), ..Self::default() }
    }

    fn serve(&mut self, request: Request) {
        let (zone, within) = ((request.offset_bytes / MIB) as usize, request.offset_bytes % MIB);
        let pointer = &mut self.pointers[zone];
        match request.op {
            Op::Read => {
                assert!(within + request.size_bytes <= ZONES.capacity_bytes, "{request:?}");
                self.reads += 1;
                self.unwritten_reads += u64::from(within + request.size_bytes > *pointer);
            }
            Op::Write | Op::Append => {
                assert!(request.op == Op::Append || within == *pointer, "{request:?} at {pointer}");
                *pointer += request.size_bytes;
                assert!(*pointer <= ZONES.capacity_bytes && request.size_bytes > 0, "{request:?}");
                self.written_bytes += request.size_bytes;
            }
            Op::Reset => {
                self.pointers[zone..][..request.size_bytes.div_ceil(MIB).max(1) as usize].fill(0);
                self.resets += 1;
            }
            Op::Flush => {}
            Op::Trim | Op::Finish => panic!("{request:?}"),
        }
        let open = self.pointers.iter().filter(|&&it| it > 0 && it < ZONES.capacity_bytes).count();
        assert!(open as u64 <= ZONES.max_open);
        self.most_open = self.most_open.max(open);
    }
}

/// Runs the phases in turn, and the jobs of each a request at a time. An endless job is cut off
/// with a request that it has drawn and never submits.
#[track_caller]
fn run(text: &str, initially_full: u64) -> Drive {
    let (workload, mut drive) = (open(text).unwrap(), Drive::new(initially_full));
    let tenants = workload.tenants(zoned(initially_full)).unwrap();
    let mut jobs: Vec<_> = tenants.into_iter().flat_map(|tenant| tenant.jobs).collect();
    jobs.sort_by_key(|job| job.schedule.phase);
    for phase in jobs.chunk_by_mut(|a, b| a.schedule.phase == b.schedule.phase) {
        for turn in 0..10_000 {
            for job in phase.iter_mut().filter(|job| !job.schedule.is_endless || turn < 1050) {
                let request = job.next_request(0).unwrap();
                request
                    .filter(|_| !job.schedule.is_endless || turn < 1049)
                    .into_iter()
                    .for_each(|it| drive.serve(it));
            }
        }
    }
    drive
}

#[test]
fn a_job_fills_its_zones_and_resets_each_before_it_writes_it_again() {
    for (initially_full, resets) in [(0, 32), (16, 48)] {
        for options in ["rw=write", "rw=write bs=64k", "rw=write zone_append=1 iodepth=8"] {
            let drive = run(&fio(&format!("[a] zonemode=zbd loops=3 {options}")), initially_full);
            assert_eq!(
                (drive.written_bytes, drive.resets, drive.most_open),
                (48 * 600 * KIB, resets, 1)
            );
        }
    }
    assert_eq!(run(&fio("[a] rw=write offset=2z size=1z"), 0).pointers[..4], [0, 0, 600 * KIB, 0]);
    assert_eq!(run(&fio("[a] rw=trim size=3z"), 4).pointers[..5], [0, 0, 0, 600 * KIB, 0]);
}

#[test]
fn jobs_share_the_open_zones_within_a_phase_and_from_one_to_the_next() {
    let most_open = |options: &str| {
        run(&fio(&format!("[global] rw=randwrite time_based {options}")), 8).most_open
    };
    assert_eq!(most_open("[a]"), 4);
    assert_eq!(most_open("[a] max_open_zones=3"), 3);
    assert_eq!(most_open("[a] numjobs=2 job_max_open_zones=1"), 2);
    assert_eq!(most_open("[a] numjobs=9 bsrange=4k-64k"), 4);
    assert_eq!(most_open("[a] numjobs=3 size=1z zone_append=1"), 1);
    assert_eq!(most_open("[a] size=8z [b] offset=8z rw=write [c] rw=randread"), 3);
    assert_eq!(
        most_open("[a] size=8z [b] stonewall offset=4z [c] stonewall rw=write numjobs=4"),
        4
    );
    assert_eq!(most_open("[a] zone_reset_threshold=0.3 zone_reset_frequency=0.01"), 4);
    let refused = |file, phrases| assert_refused_on(zoned(0), &fio(file), phrases);
    refused("[global] rw=write [a] size=8z [b] offset=4z", &["job a", "job b", "same zones"]);
    refused("[a] rw=write numjobs=5 size=1z offset_increment=1z", &["job a", "only 4 zones"]);
    refused("[a] size=512k", &["job a", "no whole zone"]);
}

#[test]
fn a_job_that_writes_reads_only_what_is_written() {
    assert_eq!(run(&fio("[a] rw=randwrite size=4z verify=md5"), 0).unwritten_reads, 0);
    assert_eq!(run(&fio("[a] rw=randrw time_based"), 0).unwritten_reads, 0);
    let mixed = run(&fio("[a] rw=rw rwmixread=90 ioengine=libaio size=2z"), 0);
    assert_eq!((mixed.unwritten_reads, mixed.reads + mixed.written_bytes / 4096), (0, 300));
    assert!(run(&fio("[a] rw=randrw time_based read_beyond_wp=1"), 0).unwritten_reads > 100);
}

#[test]
fn a_job_that_only_reads_keeps_below_the_write_pointers_of_the_others() {
    let reads = |file: &str, initially_full| {
        let drive = run(&fio(&format!("[global] zonemode=zbd {file}")), initially_full);
        assert_eq!(drive.unwritten_reads, 0, "{file}");
        drive.reads
    };
    assert_eq!(reads("time_based [w] rw=write bs=64k [r] rw=randread", 0), 1049);
    assert_eq!(reads("time_based [w] rw=randwrite [r] rw=randread bsrange=4k-64k", 0), 1049);
    assert_eq!(reads("[w] rw=write offset=3z io_size=1m [r] stonewall rw=read", 0), 256);
    assert_eq!(reads("[w] rw=write io_size=8k [r] stonewall rw=randread number_ios=99", 0), 99);
    assert_eq!(reads("[r] rw=read", 2), 2 * 150);
    assert_eq!(reads("[t] rw=trim size=1z [r] stonewall rw=read", 2), 150);
    assert_refused_on(zoned(2), &fio("[r] offset=2z"), &["job r", "empty", "initial.state"]);
    assert_eq!(run(&fio("[r] size=1z read_beyond_wp=1"), 0).unwritten_reads, 150);
}

#[test]
fn generators_keep_the_rules_alone_in_a_mix_and_from_round_to_round() {
    for keys in ["addresses=sequential,size=64KiB", "addresses=zipf,size=12KiB", "trims=1%"] {
        let workload = format!("synthetic:requests=5000,{keys}");
        let mix = format!("[tenants]\na.workload = '{workload}'\nb.workload = '{workload}'");
        assert!(run(&mix, 12).resets > 0);
        let workload =
            Workload::open(workload.as_ref(), &Options::default(), &mut |_, _| true).unwrap();
        let mut drive = Drive::new(12);
        for round in 0..2 {
            let mut replay = workload.replay(Draw { round, ..zoned(12) });
            while let Some(batch) = replay.next_batch().unwrap() {
                batch.iter().for_each(|&request| drive.serve(request));
            }
        }
        assert!(drive.resets > 16 && drive.written_bytes > 16 * MIB);
    }
}

#[test]
fn zones_that_fio_emulates_are_written_in_order_and_never_reset() {
    let job =
        "[a] rw=randwrite zonemode=zbd zonesize=16k zonecapacity=8k size=1z offset=1z loops=2";
    let requests = jobs_on(DRAW, &open(&fio(job)).unwrap(), 9).concat();
    let steps: Vec<_> = requests.iter().map(|it| (it.op, it.offset_bytes / KIB)).collect();
    assert_eq!(steps, [16, 20, 16, 20].map(|kib| (Op::Write, kib)));
}

#[test]
#[ignore = "needs FLASHLANE_TEST_DATA"]
fn real_data_jobs_of_a_zoned_drive_stay_within_its_capacity() {
    let data = std::env::var_os("FLASHLANE_TEST_DATA").expect("set FLASHLANE_TEST_DATA");
    let zones = Zones {
        size_bytes: 2 * GIB,
        capacity_bytes: 1077 * MIB,
        count: 904,
        max_open: 14,
        initially_full: 904,
        are_full_where_read: false,
    };
    let draw = Draw { capacity_bytes: 904 * 2 * GIB, zones: Some(zones), ..DRAW };
    let files = std::path::Path::new(&data).join("drives/zn540/jobs").read_dir().unwrap();
    let check = |file: std::io::Result<std::fs::DirEntry>| {
        let workload = open(&std::fs::read_to_string(file.unwrap().path()).unwrap()).unwrap();
        let requests = jobs_on(draw, &workload, 10_000).concat();
        assert!(requests.len() >= 10_000);
        assert!(
            requests.iter().all(|it| it.offset_bytes % (2 * GIB) + it.size_bytes <= 1077 * MIB)
        );
    };
    assert!(files.map(check).count() > 0);
}
