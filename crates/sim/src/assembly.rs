//! A drive, built from its description and brought to its initial state.

use flashlane_base::Error;
use flashlane_check::{AddressRules, Auditor, CapAuditor, Durability, ShadowMap};
use flashlane_device::Device;
use flashlane_flash::{Flash, FlashSetup, Probes};
use flashlane_ftl::{Ftl, Setup};
use flashlane_host::{Buffer, Cache, Drive, HostInterface, Syncs, WriteAck};
use flashlane_nand::{Array, BitErrors};
use flashlane_policy::allocation::{Partitioning, Strategy};

use crate::aged_drive::{AgedState, ageing_key};
use crate::caches::set_up_cache;
use crate::initial::{new_array, prepare};
use crate::metrics::Ageing;
use crate::observer::Observer;
use crate::options::RunOptions;
use crate::partitioning::partitioning_of;
use crate::plugins::{allocator_for, blamed};
use crate::probes::{Breakdown, PowerMeter, Recorder, RequestLog, Timeline};
use crate::stack::Needs;

/// All that a drive is built from, but for its FTL.
pub struct Parts<'a> {
    pub device: &'a Device,
    pub options: &'a RunOptions,
    pub array: Array,
    pub partitioning: Partitioning,
    /// The most requests that the run serves, which sizes the tables.
    pub requests: u64,
}

/// A drive in its initial state, and what it took to age it.
pub fn prepared_drive(
    device: &Device,
    options: &RunOptions,
    needs: &Needs<'_>,
    observer: &mut dyn Observer,
) -> Result<(Drive, Option<Ageing>), Error> {
    let (seed, requests, tenants) = (options.seed, needs.requests, &needs.tenants);
    let parts = Parts {
        device,
        options,
        array: new_array(device, seed),
        partitioning: partitioning_of(tenants, device)?,
        requests,
    };
    let mut from_scratch = || {
        let setup = Setup {
            spec: &device.spec(),
            array: &parts.array,
            partitioning: &parts.partitioning,
            seed,
            requests,
        };
        let mut drive = parts.assemble((device.ftl_kind.build)(&setup)?)?;
        let ageing = prepare(&mut drive, device, needs, options, observer)
            .map_err(|error| blamed(error, device))?;
        Ok((drive, ageing))
    };
    // The checkers have to see the ageing for themselves.
    let shared = options.aged_drive.as_ref().filter(|_| !options.check);
    let (mut drive, ageing) = match shared.and_then(|shared| Some((shared, ageing_key(device)?))) {
        None => from_scratch()?,
        Some((shared, key)) => {
            let age = || {
                from_scratch().map(|(drive, ageing)| AgedState { ftl: drive.into_ftl(), ageing })
            };
            let aged = shared.copy_or_age(format!("{key}{seed} {:?}", parts.partitioning), age)?;
            (parts.assemble(aged.ftl)?, aged.ageing)
        }
    };
    set_up_cache(&mut drive.cache, device, tenants, seed);
    Recorder::begin(&mut drive, device);
    Ok((drive, ageing))
}

impl Parts<'_> {
    pub fn assemble(&self, ftl: Box<dyn Ftl>) -> Result<Drive, Error> {
        let (device, is_dynamic) = (self.device, self.device.ftl_kind.allocates_dynamically);
        let buffer = (device.buffer_pages() > 0).then(|| Buffer::eager(device.buffer_pages()));
        let announces_transfers = device.host.write_ack == WriteAck::Transfer && buffer.is_none();
        let setup = FlashSetup {
            timing: device.timing,
            commands: device.commands,
            scheduler: &device.scheduler,
            strategy: &if is_dynamic { device.allocation.levels() } else { Strategy::all_static() },
            priority: &device.allocation.priority,
            partitioning: if is_dynamic { &self.partitioning } else { &Partitioning::default() },
            user_pages: device.user_pages(),
            allocator: allocator_for(device, &self.partitioning, self.options.seed, self.requests)?,
            announces_transfers,
            has_one_shots: device.ftl_kind.striped.is_some(),
            can_wear_out: device.wear.erase_limit.is_some(),
        };
        let mut flash = Flash::new(self.array.clone(), setup, self.probes()?)?;
        let errors = BitErrors::new(device.geometry, device.media, self.options.seed);
        flash.model_errors(errors, device.has_parity());
        flash.model_power(device.power);
        flash.model_scheduler(&device.scheduler, device.user_pages(), self.options.seed);
        let interface = HostInterface::new(
            &device.host,
            &device.controller,
            device.addresses(),
            device.highest_hint(),
            device.zones(),
        );
        let mut cache = Cache::new(device.addresses(), buffer, announces_transfers);
        cache.syncs = Syncs::new(device.buffer.is_protected, device.controller.flush_latency_ns);
        Ok(Drive::new(&device.host, interface, cache, ftl, flash))
    }

    fn probes(&self) -> Result<Probes, Error> {
        let (device, options, mut probes) = (self.device, self.options, Probes::default());
        let Device { geometry, timing, commands, .. } = *device;
        let units_per_page = device.ftl_kind.striped.is_some().then(|| device.units_per_page());
        let shadow_map =
            || ShadowMap::new(geometry, device.addresses().user_pages(), units_per_page);
        if options.check {
            // First, so that the others see only addresses that exist.
            probes.attach(AddressRules::new(&self.array, commands, device.erases_left()));
            probes.attach(shadow_map()?);
            let (mut auditor, media) = (Auditor::new(geometry, timing, commands), &device.media);
            auditor.max_retries = media.ecc_limit_in_force().map_or(0, |_| media.max_retries);
            auditor.is_capped = device.power.cap_w.is_some();
            probes.attach(auditor);
            if device.power.cap_w.is_some() {
                probes.attach(CapAuditor::new(device.power));
            }
            if !device.buffer.is_protected {
                probes.attach(Durability::new(geometry, units_per_page.is_some()));
            }
        }
        if options.look_inside && device.power.meters_work() {
            probes.attach(PowerMeter::new(device.power, geometry, device.media()));
        }
        if options.log_requests {
            probes.attach(RequestLog::new(Breakdown::new(&geometry, commands.interleave)));
        }
        if let Some(window_ns) = options.timeline_ns.clone() {
            probes.attach(Timeline::new(window_ns, geometry));
        }
        if let Some(most_events) = options.recorded_events {
            if !options.check {
                probes.attach(shadow_map()?);
            }
            probes.attach(Recorder::new(device, most_events));
        }
        Ok(probes)
    }
}
