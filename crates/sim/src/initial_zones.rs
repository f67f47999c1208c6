//! Which zones of a zoned drive are full before the first request. The rest are empty.

use std::ops::Range;

use flashlane_base::{Error, Lpn};
use flashlane_device::{Device, InitialState};
use flashlane_ftl::ZoneLayout;
use flashlane_host::Drive;
use flashlane_workload::{Draw, Op, Request, Workload, Zones};

/// A generated job that goes on for longer is taken to do the same all over its range.
const REQUESTS_FOLLOWED: u64 = 1 << 16;

pub fn zones_for_host(device: &Device) -> Option<Zones> {
    let (layout, unit_bytes) = (device.zones()?, u64::from(device.logical_page_bytes()));
    let starts_full = matches!(device.initial.state, InitialState::Full | InitialState::Aged);
    Some(Zones {
        size_bytes: layout.size * unit_bytes,
        capacity_bytes: layout.capacity * unit_bytes,
        count: layout.count.into(),
        max_open: layout.max_open.into(),
        initially_full: if starts_full { device.filled_pages() / layout.capacity } else { 0 },
        are_full_where_read: device.initial.state == InitialState::Reads,
    })
}

/// The zones that start full. Under `reads`, they are those that the workload reads and does not expect
/// to find empty.
pub fn full_zones(
    device: &Device,
    workload: Option<&Workload>,
    draw: Draw,
) -> Result<Vec<u32>, Error> {
    let Some(zones) = draw.zones else { return Ok(Vec::new()) };
    let Some(workload) = workload.filter(|_| device.initial.state == InitialState::Reads) else {
        return Ok((0..zones.initially_full as u32).collect());
    };
    let limit = if workload.is_generated() { REQUESTS_FOLLOWED } else { u64::MAX };
    let mut survey =
        Survey { zone_bytes: zones.size_bytes, needs: vec![Need::Nothing; zones.count as usize] };
    if workload.has_tenants() {
        for tenant in workload.tenants(draw)? {
            for mut job in tenant.jobs {
                let limit = if job.schedule.is_endless { REQUESTS_FOLLOWED } else { limit };
                survey.follow(|| job.next_request(0), limit, &tenant.range)?;
            }
        }
    } else {
        let mut replay = workload.replay(draw).one_by_one();
        survey.follow(|| replay.next().transpose(), limit, &(0..draw.capacity_bytes))?;
    }
    Ok((0..).zip(survey.needs).filter(|it| it.1 == Need::Full).map(|it| it.0).collect())
}

/// What a workload needs of a zone at the start. A later one overrules an earlier one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    Nothing,
    Full,
    Empty,
}

struct Survey {
    zone_bytes: u64,
    needs: Vec<Need>,
}

impl Survey {
    fn follow(
        &mut self,
        mut next: impl FnMut() -> Result<Option<Request>, Error>,
        limit: u64,
        range: &Range<u64>,
    ) -> Result<(), Error> {
        let (mut was_reset, mut most) = (vec![false; self.needs.len()], Need::Nothing);
        for _ in 0..limit {
            let Some(Request { op, offset_bytes, size_bytes, .. }) = next()? else { return Ok(()) };
            if op == Op::Flush {
                continue;
            }
            let zones =
                self.zones_of(&(offset_bytes..offset_bytes.saturating_add(size_bytes.max(1))));
            let need = if op == Op::Read { Need::Full } else { Need::Empty };
            most = most.max(need);
            for zone in zones {
                was_reset[zone] |= op == Op::Reset;
                if !was_reset[zone] {
                    self.needs[zone] = self.needs[zone].max(need);
                }
            }
        }
        self.zones_of(range).for_each(|zone| self.needs[zone] = self.needs[zone].max(most));
        Ok(())
    }

    fn zones_of(&self, bytes: &Range<u64>) -> Range<usize> {
        let within = |zone: u64| zone.min(self.needs.len() as u64) as usize;
        within(bytes.start / self.zone_bytes)..within(bytes.end.div_ceil(self.zone_bytes))
    }
}

pub fn preload_zones(zones: &[u32], device: &Device, drive: &mut Drive) {
    let Some(layout) = device.zones() else { return };
    zones.iter().for_each(|&zone| preload_zone(zone, layout.capacity, &layout, drive));
}

/// Gives an empty zone so many units, in whole program units. The flash is in functional mode.
pub fn preload_zone(zone: u32, units: u64, layout: &ZoneLayout, drive: &mut Drive) {
    drive.interface.preload_zone(zone, units);
    let (ftl, flash) = drive.ftl_and_flash();
    ftl.zones().into_iter().for_each(|commands| commands.preload_zone(zone, units, flash));
    let first = u64::from(zone) * layout.size;
    flash.probes().tell(|probe| probe.preloaded(Lpn(first)..Lpn(first + units)));
}
