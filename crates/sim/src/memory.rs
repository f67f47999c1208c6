//! The memory that a run will take.

use flashlane_base::store::touched_bytes;
use flashlane_base::{Diagnostic, Error, Setting};
use flashlane_device::{AgeingMethod, Device, InitialState};
use flashlane_workload::Workload;

use crate::initial::first_draw;
use crate::memory_limits::available_bytes;
use crate::options::RunOptions;
use crate::partitioning::partitioning_of;

const CHECK_ENTRY_BYTES: u64 = 8;
/// The state, queues and counters that the engine keeps for each of these.
const BLOCK_BYTES: u64 = 32;
const PLANE_BYTES: u64 = 512;
const CACHED_PAGE_BYTES: u64 = 160;
/// Before the workload is read, each of its requests is taken to touch this many pages.
const PAGES_PER_REQUEST: u64 = 16;

/// What a drive without a workload is sized for. It can serve more, only a little more slowly.
const STEPPED_REQUESTS: u64 = 1 << 20;

/// The requests that a run will serve; no end of them, if it is sure to use most of the drive.
pub(crate) fn most_requests(
    device: &Device,
    workload: Option<&Workload>,
    options: &RunOptions,
) -> u64 {
    let starts_full = matches!(device.initial.state, InitialState::Full | InitialState::Aged);
    let is_simulated = device.initial.state == InitialState::Aged
        && device.ageing_method() == AgeingMethod::Simulated;
    let is_aged = device.initial.state == InitialState::Aged;
    let is_tried = is_aged && device.filled_pages() >= flashlane_ftl::LEAST_TRIED_PAGES;
    let asks_plugin = !is_tried
        && device
            .plugins()
            .any(|it| !it.has_analytic_model && (is_aged || it.key == "gc.placement"));
    let is_computed =
        device.ftl_kind.striped.is_some() || !is_aged && fills_in_rounds(device, workload);
    let writes_all = starts_full && (!is_computed || is_simulated || asks_plugin);
    if writes_all || options.steady_state {
        return u64::MAX;
    }
    workload.map_or(STEPPED_REQUESTS, Workload::request_count)
}

/// Whether page mapping can compute where a full drive has its pages.
fn fills_in_rounds(device: &Device, workload: Option<&Workload>) -> bool {
    let tenants = workload.and_then(|it| it.tenants(first_draw(device, 0)).ok());
    device.ftl_kind.allocates_dynamically
        && device.geometry.bad_blocks() == 0
        && device.allocation.strategy.plugin().is_none()
        && partitioning_of(&tenants.unwrap_or_default(), device).is_ok_and(|it| it.is_empty())
}

/// A generous estimate of a run's memory, its workload aside.
pub fn estimate_bytes(device: &Device, workload: &Workload, options: &RunOptions) -> u64 {
    bytes_for(device, most_requests(device, Some(workload), options), options)
}

/// About how many of an array's requests reach each drive, as writes where that is more.
pub(crate) fn requests_per_drive(device: &Device, requests: u64) -> u64 {
    let copies = match device.array.level {
        _ if requests == u64::MAX => return requests,
        0 => 1,
        1 => device.array.drives,
        _ => 2,
    };
    requests.div_ceil(device.array.drives.into()).saturating_mul(copies.into())
}

fn bytes_for(device: &Device, requests: u64, options: &RunOptions) -> u64 {
    if let Some(member) = device.member().filter(|_| device.array.drives > 1) {
        let each = bytes_for(&member, requests_per_drive(device, requests), options);
        return each * u64::from(device.array.drives);
    }
    if let Some((log, drive)) = device.host_log().zip(device.member()) {
        let unchecked = RunOptions { check: false, ..options.clone() };
        return bytes_for(&log, requests, &unchecked) + bytes_for(&drive, requests, options);
    }
    let geometry = &device.geometry;
    let touched_pages = requests.saturating_mul(PAGES_PER_REQUEST).min(geometry.pages());

    // The shadow map holds all of the initial state, however that was made.
    let starts_full = matches!(device.initial.state, InitialState::Full | InitialState::Aged);
    let (checked_requests, checked_pages) =
        if starts_full { (u64::MAX, geometry.pages()) } else { (requests, touched_pages) };
    let entries_per_page =
        1 + device.ftl_kind.striped.as_ref().map_or(0, |_| u64::from(device.units_per_page()));
    let check_bytes = touched_bytes(checked_requests, device.user_pages() * CHECK_ENTRY_BYTES)
        + checked_pages * entries_per_page * CHECK_ENTRY_BYTES;
    (device.ftl_kind.memory_bytes)(&device.spec(), requests, touched_pages)
        + if options.check { check_bytes } else { 0 }
        + touched_pages / 4
        + (device.buffer_pages() + device.read_cache_pages()).min(touched_pages) * CACHED_PAGE_BYTES
        + geometry.blocks() * BLOCK_BYTES
        + u64::from(geometry.planes()) * PLANE_BYTES
}

pub(crate) fn refuse_if_too_large(
    device: &Device,
    requests: u64,
    options: &RunOptions,
) -> Result<(), Error> {
    let needed = bytes_for(device, requests, options);
    let Some(available) = available_bytes().filter(|&it| it < needed) else { return Ok(()) };
    let problem = format!(
        "this run would need about {} MiB of memory, and {} MiB are available",
        needed >> 20,
        available >> 20
    );
    let error = Diagnostic::new("out-of-memory", problem)
        .suggest("Lower {}", [Setting::named("geometry.blocks_per_plane")]);
    Err(match device.initial.state {
        InitialState::Full | InitialState::Aged => error.suggest(
            ", or start from {} = reads with a shorter workload",
            [Setting::named("initial.state")],
        ),
        _ if options.steady_state => error,
        _ => error.remedy(", or shorten the workload"),
    }
    .into())
}
