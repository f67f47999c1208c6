//! The memory that a run will take, and the memory that there is.

use std::fs::read_to_string;

use flashlane_workload::Workload;

use crate::device::{Device, InitialState};
use crate::ftl::{dftl, hybrid};
use crate::store::{PageTable, touched_bytes};
use crate::{RunError, RunOptions};

const MAP_ENTRY_BYTES: u64 = 4;
const CHECK_ENTRY_BYTES: u64 = 8;
/// The state, queues and counters that the engine keeps for each of these.
const BLOCK_BYTES: u64 = 32;
const PLANE_BYTES: u64 = 512;
const CACHED_PAGE_BYTES: u64 = 160;
/// Before the workload is read, each of its requests is taken to touch this many pages.
const PAGES_PER_REQUEST: u64 = 16;

/// The requests that a run will serve; no end of them, if it is sure to use most of the drive.
pub(crate) fn most_requests(device: &Device, workload: &Workload, options: &RunOptions) -> u64 {
    let starts_full = matches!(device.initial_state, InitialState::Full | InitialState::Aged);
    if options.steady_state || starts_full { u64::MAX } else { workload.request_count() }
}

/// A generous estimate of a run's memory, its workload aside.
pub fn estimate_bytes(device: &Device, workload: &Workload, options: &RunOptions) -> u64 {
    let geometry = &device.geometry;
    let requests = most_requests(device, workload, options);
    let touched_pages = requests.saturating_mul(PAGES_PER_REQUEST).min(geometry.pages());
    let map_bytes =
        PageTable::bytes(device.user_pages(), requests) + touched_pages * MAP_ENTRY_BYTES;
    let check_bytes = touched_bytes(requests, device.user_pages() * CHECK_ENTRY_BYTES)
        + touched_pages * CHECK_ENTRY_BYTES;
    let is_dftl = device.ftl.kind.name == dftl::KIND.name;
    let cached_entries = dftl::partial_cache_entries(device).filter(|_| is_dftl);
    let cached_pages = device.buffer_pages() + cached_entries.unwrap_or(0);
    let ftl_bytes = match device.ftl.kind.places_at_dispatch {
        // DFTL finds its cached entries through a second table.
        true => map_bytes * (1 + u64::from(cached_entries.is_some())),
        false => hybrid::merge_bytes(device, touched_pages),
    };
    ftl_bytes
        + if options.check { check_bytes } else { 0 }
        + touched_pages / 4
        + cached_pages.min(touched_pages) * CACHED_PAGE_BYTES
        + geometry.blocks() * BLOCK_BYTES
        + u64::from(geometry.planes()) * PLANE_BYTES
}

/// The memory that this process may still take, where the system says.
pub fn available_bytes() -> Option<u64> {
    let field = |path: &str, name: &str| {
        let text = read_to_string(path).ok()?;
        let line = text.lines().find_map(|line| line.strip_prefix(name))?;
        line.split_whitespace().next()?.parse::<u64>().ok()
    };
    let in_use = |name| field("/proc/self/status", name).unwrap_or(0) << 10;
    let less = |limit: Option<u64>, name| limit.map(|bytes| bytes.saturating_sub(in_use(name)));
    let limits = [
        field("/proc/meminfo", "MemAvailable:").map(|kib| kib << 10),
        less(field("/sys/fs/cgroup/memory.max", ""), "VmRSS:"),
        less(field("/proc/self/limits", "Max address space"), "VmSize:"),
    ];
    limits.into_iter().flatten().min()
}

pub(crate) fn refuse_if_too_large(
    device: &Device,
    workload: &Workload,
    options: &RunOptions,
) -> Result<(), RunError> {
    let needed = estimate_bytes(device, workload, options);
    match available_bytes() {
        Some(available) if available < needed => Err(RunError::Input(format!(
            "this run would need about {} MiB of memory, and {} MiB are available. Lower \
             geometry.blocks_per_plane, or start from initial.state = reads with a shorter workload",
            needed >> 20,
            available >> 20
        ))),
        _ => Ok(()),
    }
}
