//! Reading a simulation's counters, for one period at a time, and sampling its blocks.

use flashlane_base::{Fault, ensure};
use flashlane_device::Device;
use flashlane_flash::{BusyTime, Cause};
use flashlane_ftl::{BlockUse, Ftl, Statistics, ZoneLog, page_map_size};
use flashlane_host::{Buffer, Drive, HostCounters};
use flashlane_workload::Op;

use crate::metrics::{BlockSampler, BlockStatistics, Counts, Period};
use crate::simulation::Simulation;
use crate::stack::Storage;

/// The drives at one time.
#[derive(Clone, Default)]
pub(crate) struct Mark {
    pub time_ns: u64,
    pub drives: Vec<DriveMark>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct DriveMark {
    pub busy: BusyTime,
    pub dirty_pages: u64,
}

impl Mark {
    /// Before anything has happened on so many drives.
    pub fn at_start(drives: usize) -> Mark {
        Mark { time_ns: 0, drives: vec![DriveMark::default(); drives] }
    }

    pub fn busy(&self) -> BusyTime {
        self.drives.iter().fold(BusyTime::default(), |sum, it| sum + it.busy)
    }

    pub fn dirty_pages(&self) -> u64 {
        self.drives.iter().map(|it| it.dirty_pages).sum()
    }
}

/// Takes the counters of one drive after another.
struct CounterReader<'a> {
    device: &'a Device,
    /// The period's start, its end, and the present.
    marks: [&'a Mark; 3],
    next_drive: usize,
    statistics: fn(&mut dyn Ftl) -> Statistics,
}

impl CounterReader<'_> {
    fn take(&mut self, storage: &mut Storage) -> Period {
        let host = std::mem::take(storage.host_counters());
        match storage {
            Storage::Drive(drive) => self.take_of_drive(host, drive),
            Storage::Stack(stack) => {
                let members = stack.members_mut().map(|member| self.take(member)).collect();
                let mut period = Period::of_stack(host, std::mem::take(stack.counters()), members);
                if let Some(log) = stack.log_mut().map(ZoneLog::ftl_mut) {
                    let statistics = (self.statistics)(log);
                    period.add_log(std::mem::take(log.counters()), statistics, log.map_size());
                }
                period
            }
        }
    }

    fn take_of_drive(&mut self, host: HostCounters, drive: &mut Drive) -> Period {
        let [start_ns, end_ns, now_ns] = self.marks.map(|it| it.time_ns);
        let [start, end, now] = self.marks.map(|it| it.drives[self.next_drive]);
        self.next_drive += 1;
        let cache = &mut drive.cache;
        let has_dram = cache.buffer.is_some() || cache.read_cache.is_some();
        let buffer = has_dram.then(|| std::mem::take(&mut cache.counters));
        let (ftl, flash) = drive.ftl_and_flash();
        let allocated = flash.allocator().map(|allocator| {
            page_map_size(&self.device.spec(), &allocator.assignments.mapped_like())
        });
        Period {
            duration_ns: end_ns - start_ns,
            worked_ns: now_ns - start_ns,
            busy: end.busy - start.busy,
            host,
            buffer,
            dirty_pages: now.dirty_pages,
            backlog_pages: end.dirty_pages,
            sustained_ns: None,
            ftl: std::mem::take(ftl.counters()),
            ftl_statistics: (self.statistics)(ftl),
            map_size: allocated.unwrap_or_else(|| ftl.map_size()),
            units_per_page: self.device.units_per_page(),
            flash: flash.replace_counters(None),
            tenants: Vec::new(),
            layer: Default::default(),
            members: Vec::new(),
        }
    }
}

fn restore_counters(storage: &mut Storage, earlier: Period) {
    *storage.host_counters() = earlier.own_host_counters();
    match storage {
        Storage::Drive(drive) => {
            drive.cache.counters = earlier.buffer.unwrap_or_default();
            let (ftl, flash) = drive.ftl_and_flash();
            *ftl.counters() = earlier.ftl;
            flash.replace_counters(Some(earlier.flash));
        }
        Storage::Stack(stack) => {
            *stack.counters() = earlier.layer;
            if let Some(log) = stack.log_mut() {
                *log.ftl_mut().counters() = earlier.ftl;
            }
            let members = stack.members_mut().zip(earlier.members);
            members.for_each(|(member, earlier)| restore_counters(member, earlier));
        }
    }
}

fn dirty_pages_of(drive: &Drive) -> u64 {
    drive.cache.buffer.as_ref().map_or(0, Buffer::dirty_pages)
}

impl Simulation {
    pub(crate) fn mark(&mut self) -> Mark {
        let of_drive =
            |it: &mut Drive| DriveMark { busy: it.busy_time(), dirty_pages: dirty_pages_of(it) };
        let drives = self.drive.drives_mut().into_iter().map(of_drive).collect();
        Mark { time_ns: self.now_ns(), drives }
    }

    pub(crate) fn dirty_pages(&self) -> u64 {
        self.drive.drives().into_iter().map(dirty_pages_of).sum()
    }

    /// Hands over all counters, and starts a new period. After a drain, the period's length leaves
    /// out the GC that followed its last request.
    pub(crate) fn take_period(&mut self) -> Result<Period, Fault> {
        self.sample_blocks(false);
        let period = self.take_counters(|ftl| ftl.take_statistics());
        (self.period_start, self.drained_at) = (self.mark(), None);
        self.sample_afresh();
        self.drive.verdict()?;
        let by_cause: u64 = period.flash.programs.iter().sum();
        ensure(period.programs() == by_cause, "programs by plane and by cause have one sum")?;
        Ok(period)
    }

    /// The period so far, which goes on.
    pub(crate) fn period(&mut self) -> Period {
        let period = self.take_counters(|ftl| ftl.statistics());
        restore_counters(&mut self.drive, period.clone());
        period
    }

    fn take_counters(&mut self, statistics: fn(&mut dyn Ftl) -> Statistics) -> Period {
        let now = self.mark();
        let marks = [&self.period_start, self.drained_at.as_ref().unwrap_or(&now), &now];
        CounterReader { device: &self.device, marks, next_drive: 0, statistics }
            .take(&mut self.drive)
    }

    /// Forgets what has been counted since `earlier` was taken, and counts on from there.
    pub(crate) fn resume_period(&mut self, earlier: Period) -> Result<(), Fault> {
        self.take_period()?;
        let start = &mut self.period_start;
        start.time_ns -= earlier.duration_ns;
        for (start, earlier) in start.drives.iter_mut().zip(earlier.of_drives()) {
            start.busy = start.busy - earlier.busy;
        }
        restore_counters(&mut self.drive, earlier);
        self.sample_afresh();
        Ok(())
    }

    pub(crate) fn start_sampling(&mut self) {
        self.drive.drives_mut().into_iter().for_each(Drive::pause_often);
        self.sampler = Some(BlockSampler::new(&self.device.geometry, self.counts()));
        self.sample_blocks(false);
    }

    fn counts(&self) -> Counts {
        let units = u64::from(self.device.units_per_page());
        let drives = self.drive.drives();
        let programs = |cause: usize| {
            drives.iter().map(|it| it.flash().counters().programs[cause] * units).sum()
        };
        Counts::new(
            self.host().counters.of(Op::Write).pages,
            (0..Cause::COUNT).map(programs).collect(),
            &self.drive.streams(),
        )
    }

    pub(crate) fn sample_blocks(&mut self, is_last: bool) {
        if let Some(mut sampler) = self.sampler.take() {
            sampler.count(self.counts());
            if is_last || sampler.is_due() {
                sampler.sample(self.now_ns(), &self.blocks());
            }
            self.sampler = Some(sampler);
        }
    }

    /// Follows any change to the counters that no request made.
    fn sample_afresh(&mut self) {
        if let Some(mut sampler) = self.sampler.take() {
            sampler.count_from(self.counts());
            self.sampler = Some(sampler);
        }
    }

    pub(crate) fn take_block_statistics(&mut self) -> Option<BlockStatistics> {
        self.sample_blocks(true);
        let sampler = self.sampler.take()?;
        let wear = self.wear();
        let erases = |used: &BlockUse| wear[self.device.geometry.block_index(used.block)];
        Some(sampler.finish(self.drive.streams(), &self.blocks(), erases))
    }
}
