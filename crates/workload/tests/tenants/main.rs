//! Mixes, fio jobs and MQSim workloads, judged by the requests that their jobs give.

mod fio_files;
mod fio_layout;
mod fio_requests;
mod mixes;
mod mqsim;
mod tables;
mod zones;

use flashlane_workload::{Draw, Error, Job, Op, Options, Request, Workload};

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;
const SECOND_NS: u64 = 1_000_000_000;
const DRAW: Draw = Draw {
    capacity_bytes: 64 * GIB,
    page_bytes: 8192,
    channels: 8,
    chips_per_channel: 4,
    zones: None,
    seed: 1,
    round: 0,
    repeats: false,
};

/// Opens the first of these files, which lie in one folder. Options are `name=value name=value`.
fn open_files(files: &[(&str, &[u8])], settings: &str) -> Result<Workload, Error> {
    let folder = tempfile::tempdir().unwrap();
    files
        .iter()
        .for_each(|(name, content)| std::fs::write(folder.path().join(name), content).unwrap());
    let mut options = Options::default();
    for (name, value) in settings.split_whitespace().map(|pair| pair.split_once('=').unwrap()) {
        options.set(name, value).unwrap();
    }
    Workload::open(folder.path().join(files[0].0).as_os_str(), &options, &mut |_, _| true)
}

fn open(text: &str) -> Result<Workload, Error> {
    open_files(&[("input", text.as_bytes())], "")
}

/// A job file, written with spaces for line ends.
fn fio(words: &str) -> String {
    words.split_whitespace().flat_map(|word| [word, "\n"]).collect()
}

/// Up to `most` requests, for a drive that takes no time.
fn drawn(job: &mut Job, most: usize) -> Vec<Request> {
    let mut now_ns = 0;
    let next =
        || job.next_request(now_ns).unwrap().inspect(|it| now_ns = it.arrival_ns.max(now_ns));
    std::iter::from_fn(next).take(most).collect()
}

/// The requests of each job of each tenant.
#[track_caller]
fn jobs_on(draw: Draw, workload: &Workload, most: usize) -> Vec<Vec<Request>> {
    let jobs = workload.tenants(draw).unwrap().into_iter().flat_map(|tenant| tenant.jobs);
    let checked = |mut job: Job| {
        let requests = drawn(&mut job, most);
        let count = requests.len() as u64;
        assert_eq!(job.request_count.map_or(count, |it| it.min(most as u64)), count);
        requests
    };
    jobs.map(checked).collect()
}

fn share(requests: &[Request], test: impl Fn(&Request) -> bool) -> f64 {
    requests.iter().filter(|it| test(it)).count() as f64 / requests.len() as f64
}

fn is_read(request: &Request) -> bool {
    request.op == Op::Read
}

#[track_caller]
fn assert_near(measured: f64, expected: f64, tolerance: f64) {
    assert!((measured - expected).abs() <= tolerance * expected, "{measured} is not {expected}");
}

/// The file must be refused when it is read, or when it is laid out on the drive.
#[track_caller]
fn assert_refused_on(draw: Draw, text: &str, phrases: &[&str]) {
    let error = open(text).and_then(|workload| workload.tenants(draw).map(drop));
    let said = error.expect_err("it was accepted").to_string();
    phrases.iter().for_each(|phrase| assert!(said.contains(phrase), "no '{phrase}' in: {said}"));
}

#[track_caller]
fn assert_refused(text: &str, phrases: &[&str]) {
    assert_refused_on(DRAW, text, phrases);
}

fn codes(diagnostics: &[flashlane_base::Diagnostic]) -> Vec<&'static str> {
    diagnostics.iter().map(|it| it.code).collect()
}

#[test]
fn damaged_files_are_read_or_refused() {
    use rand::Rng;
    let job = fio(
        "[global] bs=(4k*2) size=1m [a] rw=randrw bssplit=4k/50:8k/ rate=1m,2m [b] stonewall fdp=1 plids=1-3",
    );
    let mix =
        "[tenants.a]\nworkload = 'synthetic:requests=9'\nspan = '25%'\nchips = [0]\nrate = 5.5\n";
    let files = [job, mix.into(), mqsim::file(&[&["Chip_IDs=0,1", "Working_Set_Percentage=1"]])];
    let splinters = [
        "\n",
        "=",
        "[",
        "<",
        ">",
        "/",
        "(",
        "${",
        ",",
        "0",
        "-",
        "é",
        "\0",
        "18446744073709551615",
        "'",
    ];
    let random = &mut flashlane_base::random::stream(2, flashlane_base::random::Purpose::Ageing);
    let mut accepted = 0;
    for round in 0..1500 {
        let mut bytes = files[round % 3].clone().into_bytes();
        let at = random.random_range(0..bytes.len() - 3);
        bytes.splice(
            at..at + random.random_range(0..3),
            splinters[random.random_range(0..splinters.len())].bytes(),
        );
        let read = open_files(&[("input", &bytes)], "").and_then(|workload| {
            let mut jobs = workload.tenants(DRAW)?.into_iter().flat_map(|tenant| tenant.jobs);
            jobs.try_for_each(|mut job| (0..9).try_for_each(|_| job.next_request(0).map(drop)))
        });
        accepted += usize::from(read.is_ok());
        assert!(
            read.err().is_none_or(|error| error.diagnostic().unwrap().place.is_some()),
            "{round}"
        );
    }
    assert!((100..1400).contains(&accepted), "{accepted}");
}
