//! The buffer and the FTL of a drive at rest, on the port without a clock.

use std::ops::Range;

use flashlane_base::{Fault, Lpn};
use flashlane_flash::{Data, FlashPort, PageRead, PageWrite, Ticket, Untimed};
use flashlane_ftl::Mounted;
use flashlane_workload::Op;

use crate::buffer::Buffer;

/// Pages handed to the FTL at a time, so that it can fetch their map entries ahead.
const BATCH_PAGES: usize = 2048;

pub struct UntimedBackend<'a, F: ?Sized> {
    buffer: Option<&'a mut Buffer>,
    ftl: &'a mut F,
    flash: Untimed<'a>,
    /// Whether the FTL's way of ageing serves.
    takes_batches: bool,
    writes: Vec<PageWrite>,
}

impl<'a, F: Mounted + ?Sized> UntimedBackend<'a, F> {
    pub fn new(buffer: Option<&'a mut Buffer>, ftl: &'a mut F, flash: Untimed<'a>) -> Self {
        let takes_batches = !ftl.ages_by_short_cut();
        UntimedBackend { buffer, ftl, flash, takes_batches, writes: Vec::new() }
    }

    /// Reads, writes or trims a whole page, with all the GC that this causes.
    #[inline(always)]
    pub fn play(&mut self, op: Op, lpn: Lpn, hint: u8) -> Result<(), Fault> {
        let mut data = Data::NONE;
        if !self.flash.probes().is_empty() {
            self.flash.probes().tell(|probe| probe.page_untimed(op, lpn, &mut data));
        }
        if op != Op::Write {
            return self.read_or_trim(op, lpn);
        }
        let write = PageWrite { lpn, data, ticket: Ticket::NOBODY, hint };
        match self.buffer.as_mut().and_then(|it| it.keeping(lpn)) {
            Some(buffer) => buffer.write_untimed(write, self.ftl.flush_pages(), &mut self.writes),
            None => self.writes.push(write),
        }
        if self.takes_batches && self.writes.len() < BATCH_PAGES { Ok(()) } else { self.flush() }
    }

    pub fn trim_ranges(&mut self, ranges: &[Range<Lpn>]) -> Result<(), Fault> {
        self.flush()?;
        for lpns in ranges {
            let buffered = self.buffer.as_ref().map(|it| it.lpns_in(lpns.clone()));
            buffered.into_iter().flatten().try_for_each(|lpn| self.read_or_trim(Op::Trim, lpn))?;
            self.flash.probes().tell(|probe| probe.range_trimmed(lpns.clone()));
        }
        self.ftl.trim_ranges(ranges, &mut self.flash);
        self.settle()
    }

    /// Returns the programs made. The FTL's answers to earlier tickets are left with the executor.
    pub fn finish(mut self) -> Result<u64, Fault> {
        self.flush()?;
        self.ftl.end_initial_state(&mut self.flash)?;
        Ok(self.flash.programs())
    }

    #[inline(never)]
    fn read_or_trim(&mut self, op: Op, lpn: Lpn) -> Result<(), Fault> {
        self.flush()?;
        let (buffer, ticket) =
            (self.buffer.as_mut().and_then(|it| it.keeping(lpn)), Ticket::NOBODY);
        if op == Op::Trim {
            buffer.into_iter().for_each(|it| it.trim_untimed(lpn));
            self.ftl.trim(lpn, ticket, &mut self.flash);
        } else if !buffer.is_some_and(|it| it.holds(lpn)) {
            let read =
                PageRead { lpn, ticket, sectors: 0, continues: false, precedes_write: false };
            self.ftl.read(read, &mut self.flash);
        }
        self.settle()
    }

    #[inline(never)]
    fn flush(&mut self) -> Result<(), Fault> {
        if self.writes.is_empty() {
            return Ok(());
        } else if self.takes_batches {
            self.ftl.write_untimed(&self.writes, &mut self.flash)?;
        } else {
            self.ftl.write(&self.writes, &mut self.flash);
        }
        self.writes.clear();
        self.settle()
    }

    fn settle(&mut self) -> Result<(), Fault> {
        loop {
            self.flash.settle(self.ftl.binding())?;
            let Some((token, data)) = self.flash.pop_ended() else { return Ok(()) };
            self.ftl.work_ended(token, data, &mut self.flash);
        }
    }
}
