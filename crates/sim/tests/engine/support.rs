//! Short ways to say a drive, some requests and a run.

use std::ffi::OsStr;

use flashlane_device::Device;
use flashlane_sim::metrics::{Figures, TenantFigures};
use flashlane_sim::{Mode, Outcome, RequestRecord, RunOptions, TimelineEntry};
use flashlane_workload::{Op, Options, Request, Workload};

/// The page size of `hu2013`.
pub const PAGE: u64 = 2048;

/// `settings` is `key=value` pairs, separated by blanks. Unless they name another state, the drive
/// holds only what is read, which is what the figures that are worked out by hand assume.
pub fn try_device(preset: &str, settings: &str) -> Result<Device, String> {
    let settings = format!("initial.state=reads {settings}");
    let pairs: Vec<_> = settings.split_whitespace().map(|it| it.split_once('=').unwrap()).collect();
    Device::preset(preset, &pairs).map_err(|error| error.to_string())
}

pub fn device(preset: &str, settings: &str) -> Device {
    try_device(preset, settings).unwrap()
}

/// `hu2013` with channels, chips, dies, planes, blocks and pages as given.
pub fn shaped(shape: [u32; 6], settings: &str) -> Device {
    device("hu2013", &format!("{} {settings}", geometry(shape)))
}

/// The settings that put an FTL of any kind on `hu2013`.
pub fn of_kind(kind: &flashlane_ftl::FtlKind) -> String {
    let needs =
        if kind.striped.is_some() { "ftl.superblock.unit=2KiB buffer.size=64KiB" } else { "" };
    format!("ftl.kind={} {needs}", kind.name)
}

pub fn geometry([channels, chips, dies, planes, blocks, pages]: [u32; 6]) -> String {
    format!(
        "geometry.channels={channels} geometry.chips_per_channel={chips} \
         geometry.dies_per_chip={dies} geometry.planes_per_die={planes} \
         geometry.blocks_per_plane={blocks} geometry.pages_per_block={pages}"
    )
}

pub fn request(op: Op, arrival_ns: u64, offset_bytes: u64, size_bytes: u64) -> Request {
    Request { arrival_ns, offset_bytes, size_bytes, op, ..Request::default() }
}

/// One page of `hu2013`, at time 0.
pub fn page(op: Op, lpn: u64) -> Request {
    request(op, 0, lpn * PAGE, PAGE)
}

pub fn read(lpn: u64) -> Request {
    page(Op::Read, lpn)
}

pub fn write(lpn: u64) -> Request {
    page(Op::Write, lpn)
}

pub fn at(arrival_ns: u64, request: Request) -> Request {
    Request { arrival_ns, ..request }
}

pub fn sized(size_bytes: u64, request: Request) -> Request {
    Request { size_bytes, ..request }
}

pub fn listed(requests: &[Request]) -> Workload {
    Workload::from_requests(requests.to_vec(), &Options::default()).unwrap()
}

pub fn open(source: impl AsRef<OsStr>) -> Workload {
    Workload::open(source.as_ref(), &Options::default(), &mut |_, _| true).unwrap()
}

/// A file of tenants that has this text.
pub fn experiment(ending: &str, text: &str) -> Workload {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("experiment").with_extension(ending);
    std::fs::write(&path, text).unwrap();
    open(path)
}

/// Tenants `t0`, `t1` and so on: the keys of each one's generator, and its own, separated by `;`.
pub fn mix(tenants: &[(&str, &str)]) -> Workload {
    let table = |(number, (generator, keys)): (usize, &(&str, &str))| {
        let keys = keys.replace(';', "\n");
        format!("[tenants.t{number}]\nworkload = \"synthetic:{generator}\"\n{keys}\n")
    };
    experiment("toml", &tenants.iter().enumerate().map(table).collect::<String>())
}

pub fn tenants_of(outcome: &Outcome) -> Vec<&TenantFigures> {
    outcome.summary.tenants.as_ref().unwrap().0.iter().map(|it| &it.1).collect()
}

pub fn checked(mode: Mode) -> RunOptions {
    RunOptions { mode, check: true, ..RunOptions::default() }
}

pub fn outcome(device: &Device, workload: &Workload, options: &RunOptions) -> Outcome {
    flashlane_sim::run(device, workload, options, &mut ()).unwrap()
}

/// Without the checkers, for long runs.
pub fn figures(device: &Device, workload: &Workload, mode: Mode) -> Figures {
    outcome(device, workload, &RunOptions { mode, ..RunOptions::default() }).summary.figures
}

/// A checked, saturated run.
pub fn saturated(device: &Device, workload: &Workload) -> Figures {
    outcome(device, workload, &checked(Mode::Saturated)).summary.figures
}

/// A checked, timed run, with its log and its whole timeline.
pub fn logged(device: &Device, requests: &[Request]) -> (Outcome, Vec<RequestRecord>) {
    let options =
        RunOptions { log_requests: true, timeline_ns: Some(0..u64::MAX), ..checked(Mode::Timed) };
    let mut log = Vec::new();
    (flashlane_sim::run(device, &listed(requests), &options, &mut log).unwrap(), log)
}

/// A checked run of `synthetic:` one-page writes, uniform unless `keys` say otherwise.
pub fn random_writes(device: &Device, drive_writes: f64, keys: &str) -> Outcome {
    let requests = (drive_writes * device.user_pages() as f64) as u64;
    let workload = open(format!("synthetic:requests={requests},reads=0%,size=2KiB{keys}"));
    outcome(device, &workload, &checked(Mode::Saturated))
}

/// The same requests, each a second after the one before: the drive is idle for each.
pub fn one_by_one(requests: impl IntoIterator<Item = Request>) -> Vec<Request> {
    (0..).zip(requests).map(|(second, request)| at(second * 1_000_000_000, request)).collect()
}

/// The commands of a [`logged`] run that have this name, in order of issue.
pub fn commands<'a>(outcome: &'a Outcome, name: &str) -> Vec<&'a TimelineEntry> {
    outcome.timeline.as_ref().unwrap().entries.iter().filter(|it| it.command == name).collect()
}

/// The latencies of some requests on `hu2013`, in nanoseconds.
pub fn latencies(settings: &str, requests: &[Request]) -> Vec<u64> {
    logged(&device("hu2013", settings), requests).1.iter().map(|it| it.latency_ns).collect()
}

/// A count among the statistics that a kind of FTL declares.
pub fn statistic(figures: &Figures, group: &str, name: &str) -> u64 {
    figures.ftl[group][name].as_u64().unwrap()
}

#[track_caller]
pub fn assert_within(share: f64, found: f64, expected: f64) {
    assert!((found / expected - 1.0).abs() <= share, "{found} is not within {share} of {expected}");
}

/// One die of TLC flash, for latencies that are worked out by hand: a page crosses the channel in
/// 16,384 ns, a unit in 4,096, and a program unit is 96 KiB.
pub fn one_tlc_die(settings: &str) -> Device {
    let flash = "geometry.pages_per_wordline=3 geometry.page_size=16KiB geometry.oob_size=0B \
        timing.bus_rate=1000MT/s timing.command_cycles=0 timing.read=[50us,60us,70us] \
        timing.program=2ms timing.erase=5ms commands.interleave=independent commands.partial_read=true";
    let drive = "ftl.kind=superblock ftl.spare_factor=0.25 buffer.size=1MiB initial.state=full";
    shaped([1, 1, 1, 2, 64, 6], &format!("{flash} {drive} {settings}"))
}

pub fn kib(op: Op, offset_kib: u64, size_kib: u64) -> Request {
    request(op, 0, offset_kib << 10, size_kib << 10)
}
