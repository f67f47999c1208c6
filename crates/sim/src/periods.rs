//! Reading a simulation's counters, for one period at a time, and sampling its blocks.

use flashlane_base::{Fault, ensure};
use flashlane_flash::BusyTime;
use flashlane_ftl::{BlockUse, Ftl, Statistics, page_map_size};
use flashlane_host::Buffer;
use flashlane_workload::Op;

use crate::metrics::{BlockSampler, BlockStatistics, Counts, Period};
use crate::simulation::Simulation;

/// The drive at one time.
#[derive(Clone, Copy, Default)]
pub(crate) struct Mark {
    pub time_ns: u64,
    pub busy: BusyTime,
    pub dirty_pages: u64,
}

impl Simulation {
    pub(crate) fn mark(&mut self) -> Mark {
        Mark {
            time_ns: self.now_ns(),
            busy: self.drive.busy_time(),
            dirty_pages: self.dirty_pages(),
        }
    }

    pub(crate) fn dirty_pages(&self) -> u64 {
        self.drive.cache.buffer.as_ref().map_or(0, Buffer::dirty_pages)
    }

    /// Hands over all counters, and starts a new period. After a drain, the period's length leaves
    /// out the GC that followed its last request.
    pub(crate) fn take_period(&mut self) -> Result<Period, Fault> {
        self.sample_blocks(false);
        let period = self.take_counters(|ftl| ftl.take_statistics());
        (self.period_start, self.drained_at) = (self.mark(), None);
        self.sample_afresh();
        self.probes().verdict()?;
        let by_cause: u64 = period.flash.programs.iter().sum();
        ensure(period.programs() == by_cause, "programs by plane and by cause have one sum")?;
        Ok(period)
    }

    /// The period so far, which goes on.
    pub(crate) fn period(&mut self) -> Period {
        let period = self.take_counters(|ftl| ftl.statistics());
        self.restore_counters(period.clone());
        period
    }

    fn take_counters(&mut self, statistics: fn(&mut dyn Ftl) -> Statistics) -> Period {
        let now = self.mark();
        let (start, end) = (self.period_start, self.drained_at.unwrap_or(now));
        let host = std::mem::take(&mut self.drive.interface.counters);
        let cache = &mut self.drive.cache;
        let has_dram = cache.buffer.is_some() || cache.read_cache.is_some();
        let buffer = has_dram.then(|| std::mem::take(&mut cache.counters));
        let (ftl, flash) = self.drive.ftl_and_flash();
        let allocated = flash.allocator().map(|allocator| {
            page_map_size(&self.device.spec(), &allocator.assignments.mapped_like())
        });
        Period {
            duration_ns: end.time_ns - start.time_ns,
            worked_ns: now.time_ns - start.time_ns,
            busy: end.busy - start.busy,
            host,
            buffer,
            dirty_pages: now.dirty_pages,
            backlog_pages: end.dirty_pages,
            sustained_ns: None,
            ftl: std::mem::take(ftl.counters()),
            ftl_statistics: statistics(ftl),
            map_size: allocated.unwrap_or_else(|| ftl.map_size()),
            units_per_page: self.device.units_per_page(),
            flash: flash.replace_counters(None),
            tenants: Vec::new(),
        }
    }

    fn restore_counters(&mut self, earlier: Period) {
        self.drive.interface.counters = earlier.host;
        self.drive.cache.counters = earlier.buffer.unwrap_or_default();
        let (ftl, flash) = self.drive.ftl_and_flash();
        *ftl.counters() = earlier.ftl;
        flash.replace_counters(Some(earlier.flash));
    }

    /// Forgets what has been counted since `earlier` was taken, and counts on from there.
    pub(crate) fn resume_period(&mut self, earlier: Period) -> Result<(), Fault> {
        self.take_period()?;
        let start = &mut self.period_start;
        (start.time_ns, start.busy) =
            (start.time_ns - earlier.duration_ns, start.busy - earlier.busy);
        self.restore_counters(earlier);
        self.sample_afresh();
        Ok(())
    }

    pub(crate) fn start_sampling(&mut self) {
        self.drive.pause_often();
        self.sampler = Some(BlockSampler::new(&self.device.geometry, self.counts()));
        self.sample_blocks(false);
    }

    fn counts(&self) -> Counts {
        let units = u64::from(self.device.units_per_page());
        let programs = self.drive.flash().counters().programs.map(|pages| pages * units);
        Counts::new(
            self.host().counters.of(Op::Write).pages,
            programs.into(),
            &self.drive.ftl().streams(),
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
        let erases = |used: &BlockUse| self.wear()[self.device.geometry.block_index(used.block)];
        Some(sampler.finish(self.drive.ftl().streams(), &self.blocks(), erases))
    }
}
