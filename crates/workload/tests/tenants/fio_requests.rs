//! The requests of a fio job on a drive without zones.

use super::*;

#[track_caller]
fn requests(options: &str) -> Vec<Request> {
    jobs_on(DRAW, &open(&fio(&format!("[a] {options}"))).unwrap(), 100_000).concat()
}

#[track_caller]
fn offsets_kib(options: &str) -> Vec<u64> {
    requests(options).iter().map(|it| it.offset_bytes / KIB).collect()
}

#[test]
fn sequences_cover_their_range() {
    assert_eq!(offsets_kib("offset=8k size=14k"), [8, 12, 16]);
    assert_eq!(offsets_kib("size=8k loops=2"), [0, 4, 0, 4]);
    assert_eq!(offsets_kib("rw=write size=8k io_size=20k"), [0, 4, 0, 4, 0]);
    assert_eq!(offsets_kib("size=16k io_size=50%"), [0, 4]);
    assert_eq!(offsets_kib("number_ios=2 time_based"), [0, 4]);
    assert_eq!(offsets_kib("number_ios=2 loops=2"), [0, 4, 8, 12]);
    // As fio 3.33 does, a sequence with holes goes round until it has done its size.
    assert_eq!(offsets_kib("rw=write:4k size=16k"), [0, 8, 0, 8]);
    assert_eq!(offsets_kib("rw=read:-8k size=16k"), [0, 8, 4, 0]);
    assert_eq!(
        offsets_kib("filename=x size=4k numjobs=3 offset=4k offset_increment=1m"),
        [4, 1028, 2052]
    );
    assert_eq!(offsets_kib("offset=50% size=25% bs=1g")[..2], [32 << 20, 33 << 20]);
    assert_eq!(requests("offset=50% size=25% bs=1g").len(), 16);
    assert_eq!(
        offsets_kib("size=40k io_size=28k zonemode=strided zonesize=8k zoneskip=8k"),
        [0, 4, 16, 20, 32, 36, 0]
    );
    assert_eq!(requests("size=8k time_based").len(), 100_000);
}

#[test]
fn trimwrite_trims_each_block_first_and_verify_reads_it_back() {
    let steps =
        |options| requests(options).iter().map(|it| (it.op, it.offset_bytes)).collect::<Vec<_>>();
    assert_eq!(
        steps("rw=trimwrite size=8k"),
        [(Op::Trim, 0), (Op::Write, 0), (Op::Trim, 4096), (Op::Write, 4096)]
    );
    let verified = steps("rw=randwrite size=1m verify=crc32c");
    let as_reads: Vec<_> = verified[..256].iter().map(|&(_, offset)| (Op::Read, offset)).collect();
    assert_eq!(verified[256..], as_reads);
    assert_eq!(requests("rw=trim bs=16g").iter().map(|it| it.size_bytes).sum::<u64>(), 64 * GIB);
}

#[test]
fn the_random_map_visits_each_block_once_a_pass() {
    let distinct = |mut offsets: Vec<u64>| {
        offsets.sort_unstable();
        offsets.dedup();
        offsets.len() as f64
    };
    let repeats = |options: &str| {
        let offsets = offsets_kib(&format!("rw=randwrite size=400k {options}"));
        offsets[..100] == offsets[100..200]
    };
    assert!(repeats("loops=2") && repeats("io_size=800k"));
    assert!(repeats("time_based randrepeat=0 random_generator=lfsr"));
    assert!(!repeats("time_based") && !repeats("loops=2 randseed=1"));
    let mut mixed = requests("rw=randwrite size=40m bssplit=4k/50:64k/50");
    mixed.sort_by_key(|it| it.offset_bytes);
    let end = |end, it: &Request| (it.offset_bytes == end).then_some(end + it.size_bytes);
    assert_eq!(mixed.iter().try_fold(0, end), Some(40 * MIB));
    let passes = offsets_kib("rw=randwrite size=40000k loops=2 randrepeat=0");
    assert_eq!(
        [distinct(passes[..10_000].into()), distinct(passes[10_000..].into())],
        [10_000.0; 2]
    );
    assert!(passes[..10_000] != passes[10_000..] && !passes[..20].is_sorted());
    assert_eq!(distinct(offsets_kib("rw=randrw size=400k")), 100.0);
    // With replacement, n draws from n blocks touch 1 - 1/e of them.
    assert_near(distinct(offsets_kib("rw=randwrite size=40000k norandommap")), 6321.0, 0.02);
    let runs = offsets_kib("rw=randread:4 number_ios=8");
    assert_eq!([runs[3] - runs[0], runs[7] - runs[4]], [12, 12]);
}

#[test]
fn mixes_sizes_and_skews_have_their_shares() {
    let mixed = requests("rw=randrw rwmixread=70 bssplit=4k/25:64k/75,8k norandommap");
    assert_near(share(&mixed, is_read), 0.7, 0.01);
    assert_near(share(&mixed, |it| it.size_bytes == 64 * KIB), 0.7 * 0.75, 0.02);
    assert_eq!(share(&mixed, |it| it.size_bytes == 8 * KIB), share(&mixed, |it| !is_read(it)));
    assert_near(
        share(&requests("rw=randread bsrange=4k-16k"), |it| it.size_bytes == 12 * KIB),
        0.25,
        0.03,
    );
    let zoned = requests("rw=randread random_distribution=zoned:60/25:30/25:10/");
    assert_near(share(&zoned, |it| it.offset_bytes < 16 * GIB), 0.6, 0.02);
    assert_near(share(&zoned, |it| it.offset_bytes >= 32 * GIB), 0.1, 0.04);
    let counts = |options| {
        let mut offsets = offsets_kib(options);
        offsets.sort_unstable();
        let mut counts: Vec<_> =
            offsets.chunk_by(u64::eq).map(|it| it.len() as f64 / offsets.len() as f64).collect();
        counts.sort_by(|a, b| b.total_cmp(a));
        counts
    };
    // The first rank of Zipf's law with exponent 2 has 6 / pi^2 of the draws.
    assert_near(counts("rw=randread random_distribution=zipf:2")[0], 0.6079, 0.01);
    // Under pareto:0.2, the hottest fifth of the blocks has four fifths of the requests.
    let pareto = counts("rw=randread size=4m time_based random_distribution=pareto:0.2");
    assert_near(pareto[..205].iter().sum(), 0.8, 0.01);
}

#[test]
fn each_direction_keeps_its_own_rate() {
    let first_second = |options: &str| {
        let mut requests = requests(options);
        requests.retain(|it| it.arrival_ns < SECOND_NS);
        let reads = requests.iter().filter(|it| is_read(it)).count();
        [reads, requests.len() - reads]
    };
    assert_eq!(first_second("rw=randrw rwmixread=1 rate_iops=5000,800"), [5000, 800]);
    assert_eq!(first_second("rw=write bs=128k rate=100m"), [0, 800]);
    let poisson = requests("rw=randread rate_iops=1000 rate_process=poisson");
    assert_near(poisson[99_999].arrival_ns as f64, 100e9, 0.01);
    let long_gaps = poisson.windows(2).filter(|it| it[1].arrival_ns - it[0].arrival_ns > 1_000_000);
    assert_near(long_gaps.count() as f64 / 1e5, (-1.0f64).exp(), 0.02);
    assert_eq!(requests("thinktime=250 number_ios=3")[2].arrival_ns, 500_000);
}

#[test]
fn a_direction_without_a_rate_takes_the_turns_that_the_other_cannot() {
    let workload = open(&fio("[a] rw=randrw rate_iops=,100")).unwrap();
    let job = &mut workload.tenants(DRAW).unwrap()[0].jobs[0];
    let each_100_us = (0..10_000).map(|turn| job.next_request(turn * 100_000).unwrap().unwrap());
    assert_eq!(each_100_us.filter(|it| !is_read(it)).count(), 100);
}

#[test]
fn placement_gives_hints_to_writes() {
    let hints = |options: &str| {
        requests(&format!("size=20k {options}")).iter().map(|it| it.hint).collect::<Vec<_>>()
    };
    assert_eq!(hints("rw=write fdp=1 fdp_pli=1,4-5"), [1, 4, 5, 1, 4]);
    assert_eq!(hints("rw=write dataplacement=fdp"), [0, 1, 2, 3, 4]);
    assert_eq!(hints("rw=write plids=3"), [0; 5]);
    assert_eq!(hints("rw=read fdp=1 plids=3"), [0; 5]);
    assert_eq!(hints("rw=write write_hint=long"), [3; 5]);
    let job = fio("[a] rw=write size=12k fdp=1 plid_select=scheme dp_scheme=s");
    let schemed =
        open_files(&[("job", job.as_bytes()), ("s", b"0, 4096, 2\n4096, 8192, 7\n")], "").unwrap();
    assert_eq!(
        jobs_on(DRAW, &schemed, 9)[0].iter().map(|it| it.hint).collect::<Vec<_>>(),
        [2, 7, 0]
    );
}
