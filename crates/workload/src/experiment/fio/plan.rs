//! Lays the jobs of a file out on a drive, as tenants.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use flashlane_base::Diagnostic;
use flashlane_base::units::{format_bytes, rough_bytes};
use rand::{Rng as _, SeedableRng};

use super::cursor::{Course, Stride, Zoned};
use super::file::{JobFile, Section};
use super::spec::{Spec, TRIM, Traffic, WRITE, ZoneMode};
use super::stream::Stream;
use super::values::Quantity;
use super::zones::{Queue, share_out};
use crate::generator::Random;
use crate::tenant::{Job, Pacing, Requests, Schedule, Tenant, Terms};
use crate::zoning::ZoneHost;
use crate::{Draw, Error, Op, Request, Zones};

/// Of zones that `zonesize` makes on a drive without any.
const MAX_EMULATED_ZONES: u64 = 1 << 22;

/// `limit` is the most requests that any job makes.
pub fn tenants(
    file: &JobFile,
    draw: Draw,
    limit: Option<u64>,
) -> Result<Vec<Tenant<'_>>, Diagnostic> {
    let mut planner = Planner { draw, limit, tenants: Vec::new(), written: Vec::new(), phase: 0 };
    for section in &file.sections {
        let (name, terms) = (section.name.clone(), Terms::default());
        planner.tenants.push(Tenant { name, terms, range: 0..0, jobs: Vec::new() });
    }
    for phase in 0..=file.sections.iter().map(|it| it.phase).max().unwrap_or(0) {
        planner.add_phase(file, phase)?;
    }
    Ok(planner.tenants)
}

struct Planner<'a> {
    draw: Draw,
    limit: Option<u64>,
    /// One for each section.
    tenants: Vec<Tenant<'a>>,
    /// The zones that earlier phases may have written.
    written: Vec<Range<u64>>,
    phase: u32,
}

impl<'a> Planner<'a> {
    fn add_phase(&mut self, file: &'a JobFile, phase: u32) -> Result<(), Diagnostic> {
        let mut queues = Vec::new();
        for section in file.sections.iter().filter(|it| it.phase == phase) {
            let zones = zones_of(section, self.draw)?;
            for copy in 0..section.spec.numjobs {
                let range = range_of(section, copy, self.draw.capacity_bytes, zones)?;
                let max_open = zones.map_or(0, |zones| zones.max_open);
                queues.push(Queue {
                    section,
                    whole_length: range.end - range.start,
                    range,
                    copies: 1,
                    max_open,
                });
            }
        }
        if let Some(zones) = self.draw.zones {
            queues = share_out(queues, zones.max_open)?;
        }
        let is_followed = file.sections.iter().any(|it| it.phase > phase && it.spec.has(WRITE));
        let mut sweepers = Vec::new();
        for queue in &queues {
            let index = file.sections.iter().position(|it| std::ptr::eq(it, queue.section));
            let index = index.expect("a queue is of one of the sections");
            let may_leave_open =
                is_followed && self.draw.zones.is_some() && queue.section.spec.has(WRITE);
            let left_open = may_leave_open.then(Arc::default);
            sweepers.extend(left_open.clone().map(|zones| (index, zones)));
            self.add_job(index, queue, left_open)?;
        }
        let writers =
            queues.iter().filter(|it| it.section.spec.has(WRITE) && self.draw.zones.is_some());
        self.written.extend(writers.map(|it| it.range.clone()));
        self.phase += 1;
        // The next writers need the open zones, so a phase of its own resets those that are left.
        for (index, zones) in &sweepers {
            let zone_bytes = self.draw.zones.map_or(0, |zones| zones.size_bytes);
            let schedule = Schedule {
                phase: self.phase,
                ..Schedule::once(Pacing::Saturated { queue_depth: Some(1) })
            };
            let requests = Box::new(Sweeper { zones: Arc::clone(zones), zone_bytes });
            self.tenants[*index].jobs.push(Job { schedule, request_count: None, requests });
        }
        self.phase += u32::from(!sweepers.is_empty());
        Ok(())
    }

    fn add_job(
        &mut self,
        index: usize,
        queue: &Queue<'a>,
        left_open: Option<Arc<Mutex<Vec<u64>>>>,
    ) -> Result<(), Diagnostic> {
        let spec = &queue.section.spec;
        let zones = zones_of(queue.section, self.draw)?;
        let zoned = zones.map(|zones| {
            let is_full = |zone| {
                zone < zones.initially_full || self.written.iter().any(|it| it.contains(&zone))
            };
            let host = ZoneHost::new(
                Zones { max_open: queue.max_open, ..zones },
                queue.range.clone(),
                is_full,
            );
            Zoned {
                host,
                capacity_bytes: zones.capacity_bytes,
                is_emulated: self.draw.zones.is_none(),
                left_open,
            }
        });
        let course = course_of(queue, zones, zoned)?;

        let tenant = &mut self.tenants[index];
        let unit_bytes = zones.map_or(1, |zones| zones.size_bytes);
        let (start, end) = (queue.range.start * unit_bytes, queue.range.end * unit_bytes);
        let earlier = if tenant.jobs.is_empty() { start..end } else { tenant.range.clone() };
        tenant.range = earlier.start.min(start)..earlier.end.max(end);

        let mut seeds = Random::seed_from_u64(self.draw.seed ^ spec.randseed.rotate_left(32));
        let layout_seed: u64 = seeds.random();
        let job =
            (index as u64) << 48 | (tenant.jobs.len() as u64) << 32 | u64::from(self.draw.round);
        let mut random = Random::seed_from_u64(seeds.random::<u64>() ^ job);
        let start_ns = random.random_range(spec.delay_ns.0..=spec.delay_ns.1);
        let request_count = request_count(spec, &course).map(|it| it.min(self.limit.unwrap_or(it)));
        let mut schedule = schedule(spec, queue.copies, start_ns);
        (schedule.phase, schedule.is_endless) =
            (self.phase, schedule.is_endless && self.limit.is_none());
        let stream = Stream::new(spec, course, start_ns, layout_seed, random);
        let requests: Box<dyn Requests + Send> = match self.limit {
            Some(left) => Box::new(Limited { stream, left }),
            None => Box::new(stream),
        };
        tenant.jobs.push(Job { schedule, request_count, requests });
        Ok(())
    }
}

fn schedule(spec: &Spec, copies: u64, start_ns: u64) -> Schedule {
    let depth = if spec.think_ns > 0 { 1 } else { spec.iodepth };
    let ramp_ns = if spec.ramp_ns > 0 { start_ns + spec.ramp_ns } else { 0 };
    Schedule {
        pacing: Pacing::Saturated { queue_depth: Some((depth * copies) as u32) },
        phase: 0,
        ramp_ns,
        runtime_ns: (spec.runtime_ns > 0)
            .then(|| start_ns + spec.ramp_ns + spec.runtime_ns - ramp_ns),
        is_endless: spec.time_based && spec.number_ios.is_none(),
    }
}

/// Known only for the plainest jobs.
fn request_count(spec: &Spec, course: &Course) -> Option<u64> {
    let (least_bytes, most_bytes) = spec.size_bounds();
    let is_plain = least_bytes == most_bytes && course.zoned.is_none() && course.stride.is_none();
    let is_single = spec.modifier == 0 && !spec.reads_back() && spec.traffic != Traffic::TrimWrite;

    let blocks = match spec.io_size {
        Some(_) => course.amount_bytes.div_ceil(most_bytes),
        None => (course.amount_bytes.min(course.range_bytes) / most_bytes).max(1),
    };
    let is_sure = spec.file_bytes.is_none() && !spec.time_based && is_plain && is_single;
    is_sure.then(|| blocks.min(spec.number_ios.unwrap_or(blocks)).saturating_mul(spec.loops))
}

/// The drive's zones, or those that `zonemode=zbd` makes on a drive without any.
fn zones_of(section: &Section, draw: Draw) -> Result<Option<Zones>, Diagnostic> {
    let spec = &section.spec;
    if draw.zones.is_some()
        && (spec.zone_mode == ZoneMode::Strided || spec.traffic == Traffic::TrimWrite)
    {
        let problem = "a zoned drive takes neither zonemode=strided nor trimwrite";
        return Err(section.error(
            "conflicting-fio-options",
            problem,
            "use zonemode=zbd and write",
        ));
    } else if draw.zones.is_some() || spec.zone_mode != ZoneMode::Zbd || spec.zone_bytes == 0 {
        return Ok(draw.zones);
    }
    let count = draw.capacity_bytes / spec.zone_bytes;
    if !(1..=MAX_EMULATED_ZONES).contains(&count) {
        let problem = format!(
            "its zonesize makes {count} zones of the drive, and not 1 to {MAX_EMULATED_ZONES}"
        );
        return Err(section.error("bad-tenant-range", &problem, "change zonesize"));
    }
    let limits = [spec.max_open_zones.div_ceil(spec.numjobs), spec.job_max_open_zones];
    Ok(Some(Zones {
        size_bytes: spec.zone_bytes,
        capacity_bytes: if spec.zone_capacity_bytes > 0 {
            spec.zone_capacity_bytes
        } else {
            spec.zone_bytes
        },
        count,
        max_open: limits.into_iter().filter(|&limit| limit > 0).min().unwrap_or(u64::MAX),
        initially_full: 0,
    }))
}

/// `whole_bytes` is 100%, and `zone_bytes` is `1z`.
fn in_bytes(
    quantity: Quantity,
    whole_bytes: u64,
    zone_bytes: Option<u64>,
    section: &Section,
) -> Result<u64, Diagnostic> {
    match (quantity, zone_bytes) {
        (Quantity::Bytes(bytes), _) => Ok(bytes),
        (Quantity::Percent(percent), _) => {
            Ok((u128::from(whole_bytes) * u128::from(percent) / 100) as u64)
        }
        (Quantity::Zones(count), Some(zone_bytes)) => Ok(count.saturating_mul(zone_bytes)),
        (Quantity::Zones(_), None) => Err(section.error(
            "not-a-zoned-drive",
            "it counts in zones, and this drive has none",
            "run it on a zoned drive, or add zonemode=zbd and a zonesize",
        )),
    }
}

/// The bytes of one copy of a job, or its zones if it has zones.
fn range_of(
    section: &Section,
    copy: u64,
    capacity_bytes: u64,
    zones: Option<Zones>,
) -> Result<Range<u64>, Diagnostic> {
    let (spec, (least_bytes, most_bytes)) = (&section.spec, section.spec.size_bounds());
    let bytes =
        |quantity| in_bytes(quantity, capacity_bytes, zones.map(|it| it.size_bytes), section);
    let is_share = |quantity| matches!(quantity, Quantity::Percent(_));
    let mut start =
        bytes(spec.offset)?.saturating_add(bytes(spec.offset_increment)?.saturating_mul(copy));
    if is_share(spec.offset) || is_share(spec.offset_increment) {
        start = start
            .checked_next_multiple_of(spec.offset_align_bytes.unwrap_or(least_bytes))
            .unwrap_or(start);
    }
    let room_bytes = capacity_bytes.saturating_sub(start);
    let length = match (spec.file_bytes, spec.size) {
        (Some(file_bytes), _) => file_bytes.saturating_mul(spec.nrfiles).saturating_sub(start),
        (None, Some(size)) if is_share(size) => {
            bytes(size)?.min(room_bytes) / least_bytes * least_bytes
        }
        (None, Some(size)) => bytes(size)?,
        (None, None) => room_bytes,
    };
    let end = start.saturating_add(length);
    let refuse = |what: String, remedy| {
        let [start, end] = [start, end].map(format_bytes);
        Err(section.error(
            "bad-tenant-range",
            &format!("its range, {start} to {end}, {what}"),
            remedy,
        ))
    };
    if end > capacity_bytes {
        let drive = rough_bytes(capacity_bytes as f64);
        let what = format!("ends past the drive's {capacity_bytes} bytes ({drive})");
        return refuse(what, "lower its offset or size, or use a larger drive");
    }
    match zones.map(|it| start.div_ceil(it.size_bytes)..end / it.size_bytes) {
        Some(range) if range.is_empty() => {
            refuse("holds no whole zone".into(), "raise its size, as in size=1z")
        }
        Some(range) => Ok(range),
        None if length < most_bytes => refuse(
            format!("cannot hold a block of {}", format_bytes(most_bytes)),
            "raise its size or lower bs",
        ),
        None => Ok(start..end),
    }
}

fn course_of(
    queue: &Queue,
    zones: Option<Zones>,
    zoned: Option<Zoned>,
) -> Result<Course, Diagnostic> {
    let (section, spec) = (queue.section, &queue.section.spec);
    let (unit_bytes, usable_bytes) = zones.map_or((1, 1), |it| (it.size_bytes, it.capacity_bytes));
    let range_bytes = (queue.range.end - queue.range.start) * usable_bytes;
    let whole_bytes = queue.whole_length * usable_bytes;
    let amount = spec.io_size.or(spec.size.filter(|_| spec.file_bytes.is_some()));
    let amount_bytes =
        amount.map(|it| in_bytes(it, whole_bytes, zones.map(|_| usable_bytes), section));
    let stride = match spec.zone_mode {
        ZoneMode::Strided => {
            let window_bytes =
                if spec.zone_range_bytes > 0 { spec.zone_range_bytes } else { spec.zone_bytes };
            let skip_bytes = in_bytes(spec.zone_skip, whole_bytes, Some(spec.zone_bytes), section)?;
            let step_bytes = window_bytes.saturating_add(skip_bytes);
            Some(Stride {
                window_bytes: window_bytes.min(range_bytes),
                amount_bytes: spec.zone_bytes,
                step_bytes,
            })
        }
        _ => None,
    };
    let room_bytes = stride.map(|it| it.window_bytes).or(zones.map(|it| it.capacity_bytes));
    let resets_zones = zones.is_some() && spec.traffic == Traffic::Only(TRIM);
    if room_bytes.is_some_and(|room_bytes| room_bytes < spec.size_bounds().1) && !resets_zones {
        return Err(section.error(
            "bad-tenant-range",
            "its blocks are larger than a zone",
            "lower bs",
        ));
    } else if spec.is_random
        && spec.distributions.iter().any(|it| it.least_range_bytes() > range_bytes)
    {
        let problem = "the parts of its zoned_abs add up to more than its range";
        return Err(section.error("bad-tenant-range", problem, "make them smaller"));
    }
    Ok(Course {
        start_bytes: queue.range.start * unit_bytes,
        range_bytes,
        amount_bytes: amount_bytes
            .transpose()?
            .unwrap_or(whole_bytes)
            .max(1)
            .saturating_mul(queue.copies),
        copies: queue.copies,
        stride,
        zoned,
    })
}

struct Limited<'a> {
    stream: Stream<'a>,
    left: u64,
}

impl Requests for Limited<'_> {
    fn next(&mut self, now_ns: u64) -> Result<Option<Request>, Error> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        self.stream.next(now_ns)
    }
}

/// Resets the zones that a job left open.
struct Sweeper {
    zones: Arc<Mutex<Vec<u64>>>,
    zone_bytes: u64,
}

impl Requests for Sweeper {
    fn next(&mut self, _: u64) -> Result<Option<Request>, Error> {
        let zone = self.zones.lock().unwrap_or_else(PoisonError::into_inner).pop();
        Ok(zone.map(|zone| Request {
            offset_bytes: zone * self.zone_bytes,
            op: Op::Reset,
            ..Request::default()
        }))
    }
}
