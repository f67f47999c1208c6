//! Lays the jobs of a file out on a drive, as tenants.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use flashlane_base::{Diagnostic, Setting};
use rand::{Rng as _, SeedableRng};

use super::blocks::Blocks;
use super::course::{Course, Extent, Stride};
use super::file::JobFile;
use super::layout::{in_bytes, lay_out};
use super::offsets::Distribution;
use super::pointers::{Pointers, Reader};
use super::section::Section;
use super::sharing::{Queue, share_out};
use super::spec::{READ, Spec, TRIM, Traffic, WRITE, ZoneMode};
use super::stream::{Stream, pass_limit_bytes};
use super::values::Quantity;
use super::zoned::Zoned;
use crate::generator::Random;
use crate::tenant::{Job, Pacing, QosSettings, Requests, Schedule, Tenant};
use crate::zoning::ZoneHost;
use crate::{Draw, Error, Op, Request, Zones};

/// The most zones that `zonesize` may emulate on a drive without zones.
const MAX_EMULATED_ZONES: u64 = 1 << 22;

/// `limit` is the most requests that any job makes.
pub fn tenants(
    file: &JobFile,
    draw: Draw,
    limit: Option<u64>,
) -> Result<Vec<Tenant<'_>>, Diagnostic> {
    let (extents, pointers) = (lay_out(file, draw)?, Pointers::default());
    if let Some(zones) = draw.zones {
        (0..zones.initially_full)
            .for_each(|zone| pointers.set_full(zone * zones.size_bytes, zones.capacity_bytes));
    }
    let (tenants, written) = (Vec::new(), Vec::new());
    let mut planner = Planner { draw, limit, extents, tenants, written, pointers, phase: 0 };
    for (section, number) in file.sections.iter().zip(0..=u16::MAX) {
        let (name, qos) = (section.name.clone(), QosSettings::default());
        planner.tenants.push(Tenant { name, number, qos, range: 0..0, jobs: Vec::new() });
    }
    for phase in 0..=file.sections.iter().map(|it| it.phase).max().unwrap_or(0) {
        planner.add_phase(file, phase)?;
    }
    Ok(planner.tenants)
}

struct Planner<'a> {
    draw: Draw,
    limit: Option<u64>,
    /// The extents by section, copy and file. The sections are in the order of the tenants.
    extents: Vec<Vec<Vec<Extent>>>,
    tenants: Vec<Tenant<'a>>,
    /// The zones that earlier phases may have written.
    written: Vec<Range<u64>>,
    pointers: Pointers,
    phase: u32,
}

impl<'a> Planner<'a> {
    fn add_phase(&mut self, file: &'a JobFile, phase: u32) -> Result<(), Diagnostic> {
        let mut queues = Vec::new();
        for (section, copies) in file.sections.iter().zip(&mut self.extents) {
            let zones = zones_of(section, self.draw)?;
            for extents in copies.extract_if(.., |_| section.phase == phase) {
                let (bytes, max_open) = (extents[0].on_drive(), zones.map_or(0, |it| it.max_open));
                let range = zones.map_or(0..0, |it| {
                    bytes.start.div_ceil(it.size_bytes)..bytes.end / it.size_bytes
                });
                let whole_length = range.end - range.start;
                queues.push(Queue { section, extents, whole_length, range, copies: 1, max_open });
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
            let follows_writers = self.find_data(queue, &queues, file)?;
            self.add_job(index, queue, left_open, follows_writers)?;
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
            let requests = Box::new(Sweeper {
                zones: Arc::clone(zones),
                pointers: self.pointers.clone(),
                zone_bytes,
            });
            self.tenants[*index].jobs.push(Job { schedule, request_count: None, requests });
        }
        self.phase += u32::from(!sweepers.is_empty());
        Ok(())
    }

    /// Sees to it that a job that only reads zones can find data in them. Returns whether other jobs
    /// must write that data.
    fn find_data(
        &mut self,
        queue: &Queue,
        queues: &[Queue],
        file: &JobFile,
    ) -> Result<bool, Diagnostic> {
        let (section, range) = (queue.section, &queue.range);
        let Some(zones) = zones_of(section, self.draw)? else { return Ok(false) };
        if section.spec.changes_data() || section.spec.read_beyond_wp || section.log.is_some() {
            return Ok(false);
        }
        let writers = queues.iter().filter(|it| it.section.spec.has(WRITE)).map(|it| &it.range);
        let written = self.written.iter().chain(writers);
        let has_writer = match self.draw.zones {
            Some(_) => written.clone().any(|it| it.start < range.end && range.start < it.end),
            None => file.sections.iter().any(|it| it.phase <= section.phase && it.spec.has(WRITE)),
        };
        if zones.are_full_where_read {
            for zone in range.clone().filter(|zone| !written.clone().any(|it| it.contains(zone))) {
                self.pointers.set_full(zone * zones.size_bytes, zones.capacity_bytes);
            }
            if !has_writer {
                self.written.push(range.clone());
            }
        } else if range.start >= zones.initially_full && !has_writer {
            let problem = "its zones are empty, and fio reads only below a write pointer";
            let error = Diagnostic::new("nothing-to-read", problem);
            return Err(section.blame(match self.draw.zones {
                Some(_) => error.suggest(
                    "fill them with {}, or add read_beyond_wp=1",
                    [Setting::to("initial.state", "full")],
                ),
                None => error.remedy("write them in an earlier job, or add read_beyond_wp=1"),
            }));
        }
        Ok(has_writer && range.end > zones.initially_full)
    }

    fn add_job(
        &mut self,
        index: usize,
        queue: &Queue<'a>,
        left_open: Option<Arc<Mutex<Vec<u64>>>>,
        follows_writers: bool,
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
            let reader = Reader {
                range: queue.range.start * zones.size_bytes..queue.range.end * zones.size_bytes,
                zone_bytes: zones.size_bytes,
                unit_bytes: spec.blocks[READ].bounds().0,
                is_random: spec.is_random,
            };
            Zoned {
                host,
                pointers: self.pointers.clone(),
                reader,
                capacity_bytes: zones.capacity_bytes,
                is_emulated: self.draw.zones.is_none(),
                left_open,
                early: None,
            }
        });
        let tenant = &mut self.tenants[index];
        let mut ranges = match &zoned {
            _ if queue.section.log.is_some() => {
                std::iter::once(0..self.draw.capacity_bytes).collect()
            }
            Some(zoned) => vec![zoned.reader.range.clone()],
            None => queue.extents.iter().map(Extent::on_drive).collect(),
        };
        ranges.extend((!tenant.jobs.is_empty()).then(|| tenant.range.clone()));
        let hull =
            ranges.into_iter().reduce(|all, it| all.start.min(it.start)..all.end.max(it.end));
        tenant.range = hull.expect("a job has a file");

        let seed = self.draw.seed ^ spec.randseed.unwrap_or(0).rotate_left(32);
        let job =
            (index as u64) << 48 | (tenant.jobs.len() as u64) << 32 | u64::from(self.draw.round);
        let mut random = Random::seed_from_u64(Random::seed_from_u64(seed).random::<u64>() ^ job);
        let schedule = Schedule {
            phase: self.phase,
            delay_ns: random.random_range(spec.delay_ns.0..=spec.delay_ns.1),
            ramp_ns: spec.ramp_ns,
            runtime_ns: (spec.runtime_ns > 0).then_some(spec.runtime_ns),
            is_endless: spec.time_based && self.limit.is_none(),
            ends_with_others: spec.exitall,
            ends_with_flush: spec.closing_flushes() > 0
                && (spec.may_write() || queue.section.log.is_some()),
            follows_writers,
            refill_depth: refill_depth(spec).map(|depth| (depth * queue.copies) as u32),
            pacing: Pacing::Saturated { queue_depth: Some((spec.iodepth * queue.copies) as u32) },
        };
        let (count, mut requests): (_, Box<dyn Requests + Send>) = match &queue.section.log {
            Some(log) => (Some(log.trace().count), Box::new(log.requests(spec))),
            None => {
                let course = course_of(queue, zones)?;
                let count = request_count(spec, &course).filter(|_| zoned.is_none());
                (count, Box::new(Stream::new(spec, course, zoned, random)))
            }
        };
        if let Some(left) = self.limit {
            requests = Box::new(Limited { requests, left });
        }
        let request_count = count
            .filter(|_| !spec.exitall && !spec.may_flush())
            .map(|it| it.min(self.limit.unwrap_or(it)));
        tenant.jobs.push(Job { schedule, request_count, requests });
        Ok(())
    }
}

/// fio empties a full queue by whole batches, until it is down to `iodepth_low`.
fn refill_depth(spec: &Spec) -> Option<u64> {
    let low = if spec.iodepth_low == 0 { spec.iodepth } else { spec.iodepth_low };
    let reaped = spec.iodepth.saturating_sub(low).max(1).next_multiple_of(spec.least_reaped);
    (reaped > 1).then(|| spec.iodepth.saturating_sub(reaped))
}

/// Known only for the plainest jobs.
fn request_count(spec: &Spec, course: &Course) -> Option<u64> {
    let (block_bytes, most_bytes) = course.block_bounds();
    let is_whole = |bytes: u64| bytes.is_multiple_of(block_bytes);
    let is_plain = block_bytes == most_bytes
        && matches!(course.extents[..], [extent] if extent.length == course.size_bytes)
        && is_whole(course.size_bytes)
        && is_whole(course.amount_bytes())
        && course.stride.is_none();
    let is_steady = spec.modifier == 0
        && spec.random_percent == [100; 3]
        && spec.align_bytes == [None; 3]
        && !matches!(spec.distribution, Distribution::Zoned(_))
        && !spec.uses_lfsr
        && (spec.is_random || spec.traffic != Traffic::ReadsAndWrites);
    let is_single = !spec.verifies() && spec.traffic != Traffic::TrimWrite;
    (is_plain && is_steady && is_single && !spec.time_based && spec.ramp_ns == 0).then(|| {
        let is_free = spec.is_random && spec.is_without_map();
        let pass_bytes = if is_free { pass_limit_bytes(spec, course) } else { course.size_bytes };
        let amount_bytes = course.amount_bytes();
        let passes = course.loops.max(amount_bytes.div_ceil(pass_bytes));
        let bytes =
            pass_bytes.saturating_mul(passes).min(amount_bytes.saturating_mul(course.loops));
        let most = course.number_ios.map_or(u64::MAX, |it| it.saturating_mul(course.loops));
        most.min(bytes / block_bytes)
    })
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
    } else if spec.nrfiles > 1 && (draw.zones.is_some() || spec.zone_mode == ZoneMode::Zbd) {
        let problem = "a job on zones takes only one file";
        return Err(section.error("conflicting-fio-options", problem, "give it one filename"));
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
        are_full_where_read: false,
    }))
}

fn course_of(queue: &Queue, zones: Option<Zones>) -> Result<Course, Diagnostic> {
    let (section, spec) = (queue.section, &queue.section.spec);
    let (mut extents, mut blocks) = (queue.extents.clone(), spec.blocks.clone());
    let mut whole_bytes = extents.iter().map(|it| it.length).sum();
    if let Some(Zones { capacity_bytes, .. }) = zones {
        let length = (queue.range.end - queue.range.start) * capacity_bytes;
        extents = vec![Extent { shift: 0, start: 0, length, end: length, limit: length }];
        whole_bytes = queue.whole_length * capacity_bytes;
        if spec.traffic == Traffic::Only(TRIM) {
            blocks = blocks.map(|_| Blocks::Range(capacity_bytes, capacity_bytes));
        }
    }
    let bytes = |it| in_bytes(it, whole_bytes, zones.map(|it| it.capacity_bytes), section);
    // A share of `io_size` only makes `size` smaller.
    let (most_bytes, io_size_bytes) = match spec.io_size {
        Some(share @ Quantity::Percent(_)) => (bytes(share)?, None),
        io_size => (whole_bytes, io_size.map(bytes).transpose()?),
    };
    let size = spec.size.filter(|it| !matches!(it, Quantity::Percent(_)));
    let size_bytes = size.map_or(Ok(most_bytes), bytes)?.min(most_bytes).max(1);
    let range_bytes = extents.iter().map(|it| it.length).fold(u64::MAX, u64::min);
    let stride = match spec.zone_mode {
        ZoneMode::Strided => {
            let window_bytes =
                if spec.zone_range_bytes > 0 { spec.zone_range_bytes } else { spec.zone_bytes };
            let skip_bytes = in_bytes(spec.zone_skip, whole_bytes, Some(spec.zone_bytes), section)?;
            let step_bytes = window_bytes.saturating_add(skip_bytes);
            Some(Stride { window_bytes, amount_bytes: spec.zone_bytes, step_bytes })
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
    } else if spec.is_random && spec.distribution.least_range_bytes() > range_bytes {
        let problem = "the parts of its zoned_abs add up to more than its range";
        return Err(section.error("bad-tenant-range", problem, "make them smaller"));
    }
    let (copies, pair) = (queue.copies, 1 + u64::from(spec.traffic == Traffic::TrimWrite));
    let number_ios = spec.number_ios.map(|count| count.saturating_mul(copies * pair));
    let loops = spec.loops;
    let mut course =
        Course { extents, blocks, size_bytes, io_size_bytes, loops, number_ios, copies, stride };
    if copies > 1 || queue.whole_length > queue.range.end - queue.range.start {
        // A queue with a share of its zones, or one that merges copies, still does all the work.
        let all_bytes = course.amount_bytes().saturating_mul(copies).saturating_mul(loops);
        course.number_ios = number_ios.map(|count| count.saturating_mul(loops));
        (course.io_size_bytes, course.loops) = (Some(all_bytes), 1);
    }
    Ok(course)
}

struct Limited<'a> {
    requests: Box<dyn Requests + Send + 'a>,
    left: u64,
}

impl Requests for Limited<'_> {
    fn next(&mut self, now_ns: u64) -> Result<Option<Request>, Error> {
        let request = if self.left > 0 { self.requests.next(now_ns)? } else { None };
        self.left -= u64::from(request.is_some_and(|it| it.op != Op::Flush));
        Ok(request)
    }

    fn waits_for_all(&self) -> bool {
        self.requests.waits_for_all()
    }
}

/// Resets the zones that a job left open.
struct Sweeper {
    zones: Arc<Mutex<Vec<u64>>>,
    pointers: Pointers,
    zone_bytes: u64,
}

impl Requests for Sweeper {
    fn next(&mut self, _: u64) -> Result<Option<Request>, Error> {
        let zone = self.zones.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let reset = zone.map(|zone| Request {
            offset_bytes: zone * self.zone_bytes,
            op: Op::Reset,
            ..Request::default()
        });
        Ok(reset.inspect(|it| self.pointers.follow(it, self.zone_bytes)))
    }
}
