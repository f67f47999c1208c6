//! The simulated drive at the start. A store keeps the data and not the drive, so the two have to meet.

use flashlane_base::units::rough_bytes;
use flashlane_base::{Diagnostic, Error, Setting};
use flashlane_device::{Device, InitialState};
use flashlane_sim::{Observer, RunOptions, Simulation};
use flashlane_workload::{Options, Request, Workload};

use crate::store::Store;

/// The drive in its initial state, and notes on it. One that would start empty gets the store's data,
/// as otherwise reads of that would take no flash time, and GC would not move it.
pub fn prepare(
    device: &Device,
    store: &Store,
    options: &RunOptions,
    observer: &mut dyn Observer,
) -> Result<(Simulation, Option<Diagnostic>), Error> {
    let starts_empty = matches!(device.initial.state, InitialState::Empty | InitialState::Reads);
    let is_filled = !starts_empty && device.filled_pages() == device.user_pages();
    let extents = if is_filled { Vec::new() } else { store.extents()? };
    let note = store.has_been_written().then(|| {
        let problem = "the store keeps only data, so the drive's layout and wear start afresh";
        Diagnostic::new("store-reopened", problem)
    });
    if !starts_empty || extents.is_empty() {
        let filled_bytes = device.filled_pages() * u64::from(device.logical_page_bytes());
        if extents.last().is_some_and(|it| it.end > filled_bytes) {
            return Err(beyond_fill().into());
        }
        return Ok((Simulation::new(device, options, None, observer)?, note));
    }
    let stored_bytes: u64 = extents.iter().map(|it| it.end - it.start).sum();
    let problem = format!(
        "the drive starts with the store's {} of data, as if written once in order",
        rough_bytes(stored_bytes as f64)
    );
    let note = Some(Diagnostic::new("store-reopened", problem));
    let reads = extents.into_iter().map(|it| Request {
        offset_bytes: it.start,
        size_bytes: it.end - it.start,
        ..Request::default()
    });
    let reads = Workload::from_requests(reads.collect(), &Options::default())?;
    let device = device.with(&[("initial.state", "reads")])?.device;
    Ok((Simulation::new(&device, options, Some(&reads), observer)?, note))
}

fn beyond_fill() -> Diagnostic {
    let problem = "the store has data beyond initial.fill, where the drive would start without any";
    let settings = [Setting::to("initial.fill", "100%"), Setting::to("initial.state", "reads")];
    Diagnostic::new("store-beyond-fill", problem)
        .suggest("use {}, or start with just the store's data by {}", settings)
}
