//! A drive or a stack, built from its description from the top layer down.

use flashlane_base::{Diagnostic, Error, Lpn, Setting};
use flashlane_device::{Device, InitialState};
use flashlane_workload::{Tenant, Workload};

use super::storage::Storage;
use crate::array::prepared_array;
use crate::assembly::prepared_drive;
use crate::first_reads::load_first_reads;
use crate::host_layer::prepared_host_layer;
use crate::initial::first_draw;
use crate::memory::{most_requests, refuse_if_too_large};
use crate::metrics::Ageing;
use crate::observer::{Observer, Phase, report};
use crate::options::RunOptions;

/// What a run asks of the storage that is being built, in the addresses of that storage.
#[derive(Default)]
pub struct Needs<'a> {
    /// Only the top layer has it.
    pub workload: Option<&'a Workload>,
    /// Without a workload, the pages that `initial.state = "reads"` loads, each once.
    pub reads: Vec<Lpn>,
    /// Only their ranges and their settings matter.
    pub tenants: Vec<Tenant<'a>>,
    /// The most requests that it serves, which sizes the tables.
    pub requests: u64,
}

impl<'a> Needs<'a> {
    /// The needs of a whole run, unless it would not fit in memory.
    pub fn of_run(
        device: &Device,
        options: &RunOptions,
        workload: Option<&'a Workload>,
    ) -> Result<Needs<'a>, Error> {
        let requests = most_requests(device, workload, options);
        refuse_if_too_large(device, requests, options)?;
        let tenants = workload.map(|it| it.tenants(first_draw(device, options.seed)));
        let tenants = tenants.transpose()?.unwrap_or_default();
        Ok(Needs { workload, reads: Vec::new(), tenants, requests })
    }

    /// The pages that `initial.state = "reads"` loads. Any other state has none.
    pub fn first_reads(
        &self,
        device: &Device,
        options: &RunOptions,
        observer: &mut dyn Observer,
    ) -> Result<Vec<Lpn>, Error> {
        let mut all = self.reads.clone();
        if let Some(workload) =
            self.workload.filter(|_| device.initial.state == InitialState::Reads)
        {
            let draw = first_draw(device, options.seed);
            load_first_reads(workload, draw, device, options, |lpns, requests| {
                all.extend(lpns);
                report(observer, Phase::Preparing, requests, None)
            })?;
        }
        Ok(all)
    }
}

/// The storage in its initial state, and what it took to age it.
pub fn prepared(
    device: &Device,
    options: &RunOptions,
    needs: &Needs<'_>,
    observer: &mut dyn Observer,
) -> Result<(Storage, Option<Ageing>), Error> {
    if options.recorded_events.is_some() && device.member().is_some() {
        let problem = "an animation shows one drive, with no array or host layer above it";
        let settings = [Setting::named("animation"), Setting::named("timeline")];
        return Err(Diagnostic::new("conflicting-options", problem)
            .suggest("Leave out {}, or use {}", settings)
            .into());
    }
    if let Some(member) = device.member().filter(|_| device.array.drives > 1) {
        return prepared_array(device, &member, options, needs, observer);
    } else if device.has_host_layer() {
        return prepared_host_layer(device, options, needs, observer);
    }
    let (drive, ageing) = prepared_drive(device, options, needs, observer)?;
    Ok((Storage::Drive(Box::new(drive)), ageing))
}
