//! A host layer without a clock, for fast-forward.
//!
//! The log runs by itself. Afterwards each zone of the drive is filled and reset as often as the log
//! has done that, which gives the flash its programs and its wear.

use flashlane_base::{Fault, Lpn};
use flashlane_flash::HostWrite;
use flashlane_ftl::ZoneLog;
use flashlane_host::{AddressSpace, FunctionalDrive};
use flashlane_workload::{Op, Request};

/// Blocks handed to the log at a time, so that it can prefetch their entries.
const BATCH_BLOCKS: usize = 2048;

pub struct FunctionalLog<'a> {
    log: &'a mut ZoneLog,
    writes: Vec<HostWrite>,
    /// Each zone's count when the clock stopped.
    resets: Vec<u32>,
}

impl<'a> FunctionalLog<'a> {
    pub fn new(log: &'a mut ZoneLog) -> Self {
        FunctionalLog { resets: log.resets().collect(), log, writes: Vec::new() }
    }

    pub fn play(&mut self, addresses: &AddressSpace, request: &Request) -> Result<(), Fault> {
        if request.op == Op::Write {
            let write = |lpn: Lpn| HostWrite { hint: request.hint, ..HostWrite::initial(lpn) };
            self.writes.extend(addresses.lpns(addresses.split(request)).map(write));
        }
        if request.op == Op::Trim || self.writes.len() >= BATCH_BLOCKS {
            self.log.write_functional(&self.writes)?;
            self.writes.clear();
        }
        if let Some(ranges) = addresses.long_trim(request) {
            ranges.into_iter().for_each(|lpns| self.log.trim(lpns));
        } else if request.op == Op::Trim {
            addresses.lpns(addresses.split(request)).for_each(|lpn| self.log.trim(lpn..lpn + 1));
        }
        Ok(())
    }

    pub fn finish(self, drive: &mut FunctionalDrive<'_>) -> Result<(), Fault> {
        self.log.write_functional(&self.writes)?;
        self.log.end_functional()?;
        let resets = self.log.resets().zip(self.resets).map(|(now, before)| now - before);
        let resets = Vec::from_iter(resets);
        for pass in 0..resets.iter().copied().max().unwrap_or(0) {
            for (zone, _) in (0..).zip(&resets).filter(|it| *it.1 > pass) {
                drive.fill_zone(zone, u64::MAX)?;
                drive.reset_zone(zone)?;
            }
        }
        let mut zones = (0..).zip(self.log.written_blocks());
        zones.try_for_each(|(zone, blocks)| drive.fill_zone(zone, blocks))
    }
}
