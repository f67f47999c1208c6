//! A drive at rest, playing requests through its buffer and its FTL in functional mode.

use std::ops::Range;

use flashlane_base::{Fault, Lpn};
use flashlane_flash::{Data, HostRead, HostWrite, Tag};
use flashlane_workload::Op;

use crate::cache::Backend;
use crate::drive::Drive;

/// Pages handed to the FTL at a time, so that it can prefetch their L2P entries.
const BATCH_PAGES: usize = 2048;
/// The data of these writes is numbered from here, apart from that of timed requests.
const FIRST_NUMBER: u64 = 1 << 39;

pub struct FunctionalDrive<'a> {
    drive: &'a mut Drive,
    /// Whether the FTL's way of preconditioning serves.
    takes_batches: bool,
    writes: Vec<HostWrite>,
    next_data: Data,
}

impl<'a> FunctionalDrive<'a> {
    /// Each stretch of a run has a `seed` of its own.
    pub fn new(drive: &'a mut Drive, seed: u64) -> Self {
        drive.below.flash.enter_functional_mode(Some(seed));
        drive.cache.invalidate(Lpn(0)..Lpn(drive.interface.addresses.user_pages()));
        let takes_batches = !drive.below.ftl.ages_by_short_cut();
        FunctionalDrive {
            drive,
            takes_batches,
            writes: Vec::new(),
            next_data: Data::written_by(FIRST_NUMBER + (seed << 10)),
        }
    }

    /// Reads, writes or trims a whole page, with all the GC that this causes.
    #[inline(always)]
    pub fn play(&mut self, op: Op, lpn: Lpn, hint: u8) -> Result<(), Fault> {
        let (data, Drive { cache, below, .. }) = (self.next_data, &mut *self.drive);
        self.next_data = data.plus(1);
        below.flash.probes().tell(move |probe| probe.page_admitted(None, op, lpn, data));
        if op != Op::Write {
            return self.read_or_trim(op, lpn);
        }
        let write = HostWrite { data, hint, ..HostWrite::initial(lpn) };
        if cache.keeps(lpn) {
            cache.write_functional(
                write,
                below.ftl.flush_pages(),
                below.flash.probes().follow_data(),
                &mut self.writes,
            );
        } else {
            self.writes.push(write);
        }
        if self.takes_batches && self.writes.len() < BATCH_PAGES { Ok(()) } else { self.flush() }
    }

    pub fn trim_ranges(&mut self, ranges: &[Range<Lpn>]) -> Result<(), Fault> {
        self.flush()?;
        let Drive { cache, below: Backend { ftl, flash, .. }, .. } = &mut *self.drive;
        for lpns in ranges {
            cache.trim_functional(lpns.clone());
            flash.probes().tell(|probe| probe.range_trimmed(lpns.clone()));
        }
        ftl.trim_ranges(ranges, flash);
        self.settle()
    }

    /// On a zoned drive, writes to a zone until it has so many units, or is full.
    pub fn fill_zone(&mut self, zone: u32, units: u64) -> Result<(), Fault> {
        let turns = self.drive.interface.turns.as_mut().expect("the drive has zones");
        let (first, units) =
            (u64::from(zone) * turns.zones.layout.size, units.min(turns.zones.layout.capacity));
        let lpns = Lpn(first + turns.preload(zone, units))..Lpn(first + units);
        self.drive.below.flash.probes().tell(|probe| probe.preloaded(lpns.clone()));
        let pages = (lpns.end - lpns.start) as u32;
        self.writes
            .extend((pages > 0).then(|| HostWrite { pages, ..HostWrite::initial(lpns.start) }));
        self.flush()
    }

    pub fn reset_zone(&mut self, zone: u32) -> Result<(), Fault> {
        let Drive { interface, below: Backend { ftl, flash, .. }, .. } = &mut *self.drive;
        let (turns, zones) =
            interface.turns.as_mut().zip(ftl.zones()).expect("the drive has zones");
        let first = u64::from(zone) * turns.zones.layout.size;
        let lpns = Lpn(first)..Lpn(first + turns.preload(zone, 0));
        flash.probes().tell(|probe| probe.range_trimmed(lpns.clone()));
        zones.reset(zone, Tag::NOBODY, flash);
        self.settle()
    }

    /// Starts the clock again, and returns the programs that were made.
    pub fn finish(mut self) -> Result<u64, Fault> {
        self.flush()?;
        let Backend { ftl, flash, .. } = &mut self.drive.below;
        ftl.end_initial_state(flash)?;
        let programs = flash.programs();
        flash.leave_functional_mode();
        self.drive.take_news();
        Ok(programs)
    }

    #[inline(never)]
    fn read_or_trim(&mut self, op: Op, lpn: Lpn) -> Result<(), Fault> {
        self.flush()?;
        let (tag, Drive { cache, below: Backend { ftl, flash, .. }, .. }) =
            (Tag::NOBODY, &mut *self.drive);
        if op == Op::Trim {
            if cache.holds(lpn) {
                cache.trim_functional(lpn..lpn + 1);
            }
            ftl.trim(lpn, tag, flash);
        } else if !cache.holds(lpn) {
            ftl.read(HostRead::of_page(lpn, tag), flash);
        }
        self.settle()
    }

    #[inline(never)]
    fn flush(&mut self) -> Result<(), Fault> {
        let Backend { ftl, flash, .. } = &mut self.drive.below;
        if self.writes.is_empty() {
            return Ok(());
        } else if self.takes_batches {
            ftl.write_functional(&self.writes, flash)?;
        } else {
            ftl.write(&self.writes, flash);
        }
        self.writes.clear();
        self.settle()
    }

    fn settle(&mut self) -> Result<(), Fault> {
        let Backend { ftl, flash, .. } = &mut self.drive.below;
        loop {
            flash.settle(&mut **ftl)?;
            let Some((ftl_tag, data)) = flash.pop_functional() else { return Ok(()) };
            ftl.transaction_ended(ftl_tag, data, flash);
        }
    }
}
