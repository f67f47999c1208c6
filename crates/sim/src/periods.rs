//! Reading a simulation's counters, for one period at a time.

use flashlane_base::{Fault, ensure};
use flashlane_ftl::{Ftl, Statistics, page_map_size};
use flashlane_host::{Backend, Buffer};
use flashlane_nand::BusyTime;

use crate::metrics::Period;
use crate::simulation::{Engine, Simulation, with_drive};

impl Simulation {
    /// Hands over all counters, and starts a new period. After a drain, the period's length leaves
    /// out the GC that followed its last request.
    pub(crate) fn take_period(&mut self) -> Result<Period, Fault> {
        self.take_stock(false);
        let period = self.take_counters(|ftl| ftl.take_statistics());
        (self.period_start, self.drained_at) = (self.mark(), None);
        self.count_stock_afresh();
        let sent: u64 = period.executor.programs.iter().sum();
        ensure(period.programs() == sent, "the flash counts the programs that were sent to it")?;
        Ok(period)
    }

    /// The period so far, which goes on.
    pub(crate) fn period(&mut self) -> Period {
        let period = self.take_counters(|ftl| ftl.statistics());
        self.restore_counters(period.clone());
        period
    }

    fn take_counters(&mut self, statistics: fn(&mut dyn Ftl) -> Statistics) -> Period {
        let (end_ns, busy) = self.drained_at.unwrap_or_else(|| self.mark());
        let backlog_pages = self.drained_at.map_or(self.dirty_pages(), |_| self.backlog_pages);
        let (start_ns, busy_before) = self.period_start;
        with_drive!(&mut self.engine, drive => {
            let Backend { flash, ftl, buffer } = &mut drive.below;
            let allocated = flash.allocator().map(|it| page_map_size(&self.device.spec(), &it.assignments.mapped_like()));
            let (executor, flash) = flash.take_counters();
            Period {
                duration_ns: end_ns - start_ns,
                busy: BusyTime {
                    channels_ns: busy.channels_ns - busy_before.channels_ns,
                    dies_ns: busy.dies_ns - busy_before.dies_ns,
                },
                host: std::mem::take(&mut drive.host.counters),
                backlog_pages,
                sustained_ns: None,
                buffer: buffer.as_mut().map(Buffer::take_counters),
                ftl: std::mem::take(ftl.counters()),
                ftl_statistics: statistics(&mut **ftl),
                map_size: allocated.unwrap_or_else(|| ftl.map_size()),
                units_per_page: self.device.units_per_page(),
                executor,
                flash,
            }
        })
    }

    fn restore_counters(&mut self, earlier: Period) {
        with_drive!(&mut self.engine, drive => {
            let Backend { flash, ftl, buffer } = &mut drive.below;
            flash.restore_counters(earlier.executor, earlier.flash);
            (drive.host.counters, *ftl.counters()) = (earlier.host, earlier.ftl);
            if let Some((buffer, counters)) = buffer.as_mut().zip(earlier.buffer) {
                buffer.restore_counters(counters);
            }
        });
    }

    /// Forgets what has been counted since `earlier` was taken, and counts on from there.
    pub(crate) fn resume_period(&mut self, earlier: Period) -> Result<(), Fault> {
        self.take_period()?;
        let (start_ns, busy) = &mut self.period_start;
        *start_ns -= earlier.duration_ns;
        busy.channels_ns -= earlier.busy.channels_ns;
        busy.dies_ns -= earlier.busy.dies_ns;
        self.restore_counters(earlier);
        self.count_stock_afresh();
        Ok(())
    }
}
