//! The states and write pointers of a zoned drive's zones, which change as requests are admitted.
//!
//! No command opens a zone explicitly, so a zone is opened by a write, and the drive closes the zone
//! that was opened first when one too many would be open.

use std::collections::VecDeque;
use std::ops::Range;

use flashlane_base::{Diagnostic, Setting};
use flashlane_ftl::ZoneLayout;
use flashlane_workload::{Op, Request};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    Empty,
    Open,
    Closed,
    Full,
}

#[derive(Clone, Copy, Default)]
struct Zone {
    state: State,
    /// In units from the zone's start.
    pointer: u64,
}

#[derive(Clone)]
pub struct ZoneStates {
    pub layout: ZoneLayout,
    unit_bytes: u64,
    zones: Vec<Zone>,
    /// In order of opening.
    open: VecDeque<u32>,
    /// How often a zone has become active, and has ceased to be.
    activations: u64,
    deactivations: u64,
}

/// What a request does to the zones.
#[derive(Clone, Default)]
pub struct Claim {
    pub zones: Range<u32>,
    /// A reset or a finish has its zones to itself.
    pub is_exclusive: bool,
    /// If it makes a zone active, how many requests did that before it.
    pub activation: Option<u64>,
    pub deactivations: u64,
}

impl ZoneStates {
    pub fn new(layout: ZoneLayout, unit_bytes: u32) -> ZoneStates {
        let zones = vec![Zone::default(); layout.count as usize];
        ZoneStates {
            layout,
            unit_bytes: unit_bytes.into(),
            zones,
            open: VecDeque::new(),
            activations: 0,
            deactivations: 0,
        }
    }

    /// Moves a zone's write pointer without a request. Returns whether the zone was active.
    pub fn preload(&mut self, zone: u32, units: u64) -> bool {
        let state = match units {
            0 => State::Empty,
            _ if units == self.layout.capacity => State::Full,
            _ => State::Closed,
        };
        let deactivations = self.deactivations;
        self.leave_for(zone, state, units);
        self.activations += u64::from(state == State::Closed);
        self.deactivations > deactivations
    }

    fn mark_full(&mut self, zone: u32) {
        self.leave_for(zone, State::Full, self.layout.capacity);
    }

    /// Checks a request against the zones, and changes them as it will. Also returns its offset,
    /// which for an append is the one that it is given.
    pub fn accept(&mut self, request: &Request) -> Result<(Claim, u64), Diagnostic> {
        let (activations, deactivations) = (self.activations, self.deactivations);
        let (zones, offset_bytes) = self.apply(request).map_err(|refusal| {
            if request.op.is_zone_op() {
                return refusal;
            }
            let layer = [Setting::to("ftl.zoned.host_layer", true)];
            refusal.suggest(". A workload that knows nothing of zones needs {}", layer)
        })?;
        let claim = Claim {
            zones,
            is_exclusive: !request.op.carries_data(),
            activation: (self.activations > activations).then_some(activations),
            deactivations: self.deactivations - deactivations,
        };
        Ok((claim, offset_bytes))
    }

    fn apply(&mut self, request: &Request) -> Result<(Range<u32>, u64), Diagnostic> {
        let Request { offset_bytes, size_bytes, op, .. } = *request;
        let zone_bytes = self.layout.size * self.unit_bytes;
        let drive_bytes = zone_bytes * u64::from(self.layout.count);
        let reach_bytes = if matches!(op, Op::Read | Op::Reset) { size_bytes.max(1) } else { 1 };
        let end_bytes = offset_bytes.saturating_add(reach_bytes);
        if end_bytes > drive_bytes {
            let problem =
                format!("it reaches past the last zone, which ends at offset {drive_bytes}");
            return Err(Diagnostic::new("past-the-zones", problem)
                .remedy("a zoned drive does not wrap round"));
        }
        let zones = (offset_bytes / zone_bytes) as u32..end_bytes.div_ceil(zone_bytes) as u32;
        let zone = zones.start;
        match op {
            Op::Read | Op::Flush => {}
            Op::Write | Op::Append => {
                return self.write(zone, request).map(|offset_bytes| (zones, offset_bytes));
            }
            Op::Reset => zones.clone().for_each(|zone| self.leave_for(zone, State::Empty, 0)),
            Op::Finish => {
                self.check_active(zone)?;
                self.mark_full(zone);
            }
            Op::Trim => {
                return Err(Diagnostic::new("trim-of-a-zone", "a zoned drive has no trim")
                    .remedy("reset the zone"));
            }
        }
        Ok((zones, offset_bytes))
    }

    fn write(&mut self, zone: u32, request: &Request) -> Result<u64, Diagnostic> {
        let Zone { state, pointer } = self.zones[zone as usize];
        let bytes_at = |units: u64| (u64::from(zone) * self.layout.size + units) * self.unit_bytes;
        let (pointer_bytes, end_bytes) = (bytes_at(pointer), bytes_at(self.layout.capacity));
        let refuse = |code, problem: &str, remedy: String| {
            let state = format!("{state:?}").to_lowercase();
            let zone =
                format!("zone {zone} is {state}, with its write pointer at offset {pointer_bytes}");
            Err(Diagnostic::new(code, format!("{problem}: {zone}")).remedy(remedy))
        };
        if state == State::Full {
            return refuse("zone-is-full", "there is no room", "reset the zone first".into());
        }
        if request.op == Op::Write && request.offset_bytes != pointer_bytes {
            return refuse(
                "off-the-write-pointer",
                "it is off the write pointer",
                "write there, or append".into(),
            );
        }
        if !request.size_bytes.is_multiple_of(self.unit_bytes) {
            return refuse(
                "part-of-a-block",
                "it ends inside a logical block",
                format!("write multiples of {} bytes", self.unit_bytes),
            );
        }
        if pointer_bytes + request.size_bytes > end_bytes {
            return refuse(
                "past-the-zone-capacity",
                "it goes past the zone's capacity",
                format!("end it at offset {end_bytes}"),
            );
        }
        if request.size_bytes == 0 {
            return Ok(pointer_bytes);
        }
        self.check_active(zone)?;
        if state != State::Open {
            if self.open.len() == self.layout.max_open as usize
                && let Some(oldest) = self.open.pop_front()
            {
                self.zones[oldest as usize].state = State::Closed;
            }
            self.open.push_back(zone);
            self.activations += u64::from(state == State::Empty);
        }
        self.zones[zone as usize] =
            Zone { state: State::Open, pointer: pointer + request.size_bytes / self.unit_bytes };
        if pointer_bytes + request.size_bytes == end_bytes {
            self.mark_full(zone);
        }
        Ok(pointer_bytes)
    }

    /// An empty zone becomes active on its way to any other state.
    fn check_active(&self, zone: u32) -> Result<(), Diagnostic> {
        if self.zones[zone as usize].state != State::Empty
            || self.activations - self.deactivations < self.layout.max_active.into()
        {
            return Ok(());
        }
        let pointer_bytes = u64::from(zone) * self.layout.size * self.unit_bytes;
        let problem = format!(
            "zone {zone}, with its write pointer at offset {pointer_bytes}, would be one too \
             many: {} zones are active",
            self.layout.max_active
        );
        let settings = ["ftl.zoned.max_open", "ftl.zoned.max_active"].map(Setting::named);
        Err(Diagnostic::new("too-many-active-zones", problem)
            .suggest("fill, finish or reset another first, or raise {} and {}", settings))
    }

    fn leave_for(&mut self, zone: u32, state: State, pointer: u64) {
        let old = std::mem::replace(&mut self.zones[zone as usize], Zone { state, pointer });
        if matches!(old.state, State::Open | State::Closed) {
            self.open.retain(|&open| open != zone);
            self.deactivations += 1;
        }
    }
}
