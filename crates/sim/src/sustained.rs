//! The time that a drive takes for a saturated run's requests, when it has a write buffer.
//!
//! A write completes once it is in the buffer, so the host finishes before the flash does. Under a
//! lasting load the flash sets the pace, so the time to flush that backlog is part of the run.

use flashlane_base::Error;
use flashlane_device::Device;
use flashlane_flash::BusyTime;
use flashlane_host::{BufferFlush, OpCounters};
use flashlane_workload::Op;

use crate::metrics::Period;
use crate::observer::{Observer, ProgressOnly};
use crate::simulation::Simulation;

/// The flush is looked at whenever it has lasted longer by one part in this many.
const SAMPLING: u64 = 32;

impl Simulation {
    /// The time that the drive takes for the requests of a period that has just been cut short. It
    /// goes on unwatched to find that out, so all else must have been read from it.
    pub(crate) fn sustained_ns_of_cut(
        mut self,
        cut: &Period,
        depth: u32,
        observer: &mut dyn Observer,
    ) -> Result<u64, Error> {
        if self.dirty_pages() == 0 || cut.host.of(Op::Write).pages == 0 {
            return Ok(cut.duration_ns);
        }
        self.drive.stop_watching();
        self.resume_period(cut.clone())?;
        self.flush_backlog(depth, &mut ProgressOnly(observer))?;
        let whole = self.take_period()?;
        let [done, all] = [cut, &whole].map(|it| u128::from(it.host.all_latencies().count()));
        Ok(cut.duration_ns.max((u128::from(whole.duration_ns) * done / all) as u64))
    }

    /// Serves every request, empties the buffer, and lengthens the period by the time that it returns.
    /// The host has kept `depth` requests outstanding.
    pub(crate) fn flush_backlog(
        &mut self,
        depth: u32,
        observer: &mut dyn Observer,
    ) -> Result<u64, Error> {
        self.serve_all(observer)?;
        let writes = self.host().counters.of(Op::Write);
        let served = self.drained_at.clone().unwrap_or_default();
        if served.dirty_pages() == 0 || writes.pages == 0 || self.is_worn_out() {
            return Ok(0);
        }
        // Under load, a write-back buffer flushes a page for each one that waits.
        let host_writes = writes.latency.count();
        let (served_ns, mut overlap_ns) = (self.now_ns(), 0);
        for (drive, mark) in self.drive.drives_mut().into_iter().zip(&served.drives) {
            let writes = drive.interface.counters.of(Op::Write);
            overlap_ns = overlap_ns.max(filling_ns(&self.device, writes, mark.dirty_pages));
            drive.flush_unasked((writes.pages * u64::from(depth)).div_ceil(host_writes) as usize);
        }
        let flush_ns = self.time_flush(observer)?.saturating_sub(overlap_ns);
        self.drive.drives_mut().into_iter().for_each(|drive| drive.flush_unasked(0));

        // No die or channel can have been busy for longer than the period.
        let (mut end, start, geometry) = (self.mark(), &self.period_start, &self.device.geometry);
        let mut end_ns = served_ns + flush_ns;
        for (end, begun) in end.drives.iter().zip(&start.drives) {
            let BusyTime { dies_ns, channels_ns, .. } = end.busy - begun.busy;
            let busy_ns = dies_ns
                .div_ceil(geometry.dies().into())
                .max(channels_ns.div_ceil(geometry.channels.into()));
            end_ns = end_ns.max(start.time_ns + busy_ns as u64);
        }
        for ((end, begun), served) in end.drives.iter_mut().zip(&start.drives).zip(served.drives) {
            end.busy.elapsed_ns = begun.busy.elapsed_ns + end_ns - start.time_ns;
            end.dirty_pages = served.dirty_pages;
        }
        end.time_ns = end_ns;
        self.drained_at = Some(end);
        Ok(end_ns - served_ns)
    }

    /// Lets the flash finish, and returns how long that work takes under a lasting load.
    ///
    /// Towards the end, dies fall idle that further writes would keep busy. So the time is twice that
    /// of the first half of the work. Half a program is under way even on a drive that keeps up, and
    /// is left out.
    fn time_flush(&mut self, observer: &mut dyn Observer) -> Result<u64, Error> {
        let program = self.device.timing.program;
        let is_one_shot = self.device.ftl_kind.striped.is_some();
        let program_ns = if is_one_shot { program.one_shot_ns() } else { program.mean_ns() };
        let (start_ns, before) = (self.now_ns(), self.mark().busy());
        let mut progress = vec![(0.0, 0.0)];
        loop {
            let step_ns = (self.now_ns() - start_ns).max(program_ns) / SAMPLING + 1;
            let until_ns = self.now_ns() + step_ns;
            self.settle(until_ns, observer)?;
            let (now_ns, busy) = (self.now_ns(), self.mark().busy());
            progress.push(((now_ns - start_ns) as f64, (busy.dies_ns - before.dies_ns) as f64));
            if now_ns < until_ns {
                return Ok(((2.0 * halfway_ns(&progress)) as u64).saturating_sub(program_ns / 2));
            }
        }
    }
}

/// The time in which the link and the controller filled a write-back buffer with its backlog.
/// The flash had to wait for that, whereas under a lasting load they work side by side.
fn filling_ns(device: &Device, writes: &OpCounters, backlog_pages: u64) -> u64 {
    if device.buffer_flush() == BufferFlush::Eager {
        return 0;
    }
    let link_ns =
        device.host.link_bytes_per_s.map_or(0.0, |it| writes.bytes as f64 * 1e9 / it as f64);
    let controller_ns = writes.latency.count() as f64 * device.controller.write_interval_ns as f64;
    (link_ns.max(controller_ns) * (backlog_pages as f64 / writes.pages as f64).min(1.0)) as u64
}

/// When half of the work was done, given rising times with the work done by each.
fn halfway_ns(progress: &[(f64, f64)]) -> f64 {
    let half = progress[progress.len() - 1].1 / 2.0;
    progress.windows(2).find(|pair| pair[1].1 > half).map_or(0.0, |pair| {
        let [(from_ns, from), (to_ns, to)] = [pair[0], pair[1]];
        from_ns + (to_ns - from_ns) * (half - from) / (to - from)
    })
}
