//! Where the time of each page went.
//!
//! Each part is measured where it passes: a wait by the layer that held the page back, and the rest
//! from the commands. None is a remainder, so a layer that hides a wait makes the sum come out short.

use std::collections::VecDeque;

use flashlane_flash::{Cause, CommandKind, Ended, Issued, Part, Tag, Transaction, Wait};
use flashlane_nand::{Geometry, Interleave, Operation};
use rustc_hash::FxHashMap;

/// Older stretches of background work are forgotten: a longer wait is put down to other requests.
const REMEMBERED_STRETCHES: usize = 4096;

#[derive(Debug, Clone, Copy, Default)]
pub struct PageTimes {
    pub wait_ns: u64,
    /// The time for which it, or a flush that it waited for, stood behind background work: GC, merges,
    /// folding or wear levelling. Parity and padding are written for requests, and so are contention.
    pub background_ns: u64,
    pub transfer_ns: u64,
    pub cell_ns: u64,
    /// The part of the last two that retries and a rebuild took.
    pub retry_ns: u64,
    /// The time for which it, or a flush that it waited for, waited for power.
    pub throttled_ns: u64,
}

#[derive(Clone, Copy, Default)]
struct PageRecord {
    times: PageTimes,
    /// The last command's wait for the other planes' transfers, and its time in the cells. They do
    /// not count if the host hears of a write as soon as its data is in.
    after_transfer_ns: (u64, u64),
    /// When its last step ended, or was to end. Any later time is a wait.
    since_ns: u64,
}

#[derive(Clone)]
pub struct Breakdown {
    /// The dies that hold each other up: those of a chip, unless they are independent.
    tied_dies: u32,
    /// For each such group, when it did background work, oldest first and without overlap.
    background: Vec<VecDeque<(u64, u64)>>,
    pages: FxHashMap<Tag, PageRecord>,
    /// By the FTL's tag: the times of each program unit, and how long GC held its data back in the FTL.
    program_units: FxHashMap<u32, (PageTimes, u64)>,
}

impl Breakdown {
    pub fn new(geometry: &Geometry, interleave: Interleave) -> Breakdown {
        let tied_dies =
            if interleave == Interleave::Independent { 1 } else { geometry.dies_per_chip };
        let background = vec![VecDeque::new(); (geometry.dies() / tied_dies) as usize];
        Breakdown {
            tied_dies,
            background,
            pages: FxHashMap::default(),
            program_units: FxHashMap::default(),
        }
    }

    pub fn add_command(&mut self, Issued { issued_ns, die, kind, span }: Issued, part: &Part) {
        let stretches = &mut self.background[(die.0 / self.tied_dies) as usize];
        if let Cause::Gc | Cause::Merge | Cause::Wear | Cause::Fold | Cause::Reclaim =
            part.transaction.cause
        {
            return match (kind, stretches.back_mut()) {
                (CommandKind::Suspend, Some((_, end_ns))) => *end_ns = span.end_ns,
                (CommandKind::Start(_) | CommandKind::DataOut, _) if part.is_gc_step => {
                    add_stretch(stretches, part.queued_ns, span.end_ns)
                }
                _ => add_stretch(stretches, issued_ns, span.end_ns),
            };
        }
        let background_ns = overlap_ns(stretches, part.queued_ns, issued_ns);
        let throttled_ns = part.throttled_ns;
        let record = match (part.transaction.tag, part.transaction.ftl_tag, kind) {
            // The host may have heard of a write, and its record be closed, before its cells stop.
            (Some(tag), _, CommandKind::Suspend | CommandKind::Resume) => self.pages.get_mut(&tag),
            (Some(tag), ..) => Some(self.pages.entry(tag).or_default()),
            (None, Some(ftl_tag), CommandKind::Start(Operation::OneShot) | CommandKind::DataIn) => {
                let (times, _) = self.program_units.entry(ftl_tag).or_default();
                times.transfer_ns += part.channel_ns.end - part.channel_ns.start;
                times.cell_ns = (span.end_ns - span.channel_end_ns).saturating_sub(throttled_ns);
                return times.background_ns = background_ns
                    .min((issued_ns - part.queued_ns).saturating_sub(times.throttled_ns));
            }
            _ => None,
        };
        let Some(PageRecord { times, after_transfer_ns, since_ns }) = record else { return };
        let own_ns = part.channel_ns.end - part.channel_ns.start;
        let cells_ns = span.channel_end_ns + throttled_ns;
        times.throttled_ns += throttled_ns;
        match kind {
            CommandKind::Retry => {
                times.wait_ns += cells_ns - *since_ns - own_ns;
                times.transfer_ns += own_ns;
                times.cell_ns += span.end_ns - cells_ns;
                times.retry_ns += own_ns + span.end_ns - cells_ns;
                *since_ns = span.end_ns;
            }
            CommandKind::Start(_) => {
                *after_transfer_ns = (cells_ns - part.channel_ns.end, span.end_ns - cells_ns);
                *since_ns = span.end_ns;
                times.wait_ns += part.channel_ns.start - part.queued_ns + after_transfer_ns.0;
                times.transfer_ns += own_ns;
                times.cell_ns += after_transfer_ns.1;
                times.background_ns += background_ns;
            }
            CommandKind::DataOut => {
                times.wait_ns += part.channel_ns.start.saturating_sub(*since_ns);
                times.transfer_ns += own_ns;
                times.retry_ns += if times.retry_ns > 0 { own_ns } else { 0 };
                *since_ns = part.channel_ns.end;
            }
            // All that puts its end off is a wait, also the work that it has to do again.
            CommandKind::Resume => {
                // Flushes of one page share a record, whose times are used only up to a wait's length.
                times.wait_ns += span.end_ns.saturating_sub(*since_ns);
                *since_ns = span.end_ns;
            }
            CommandKind::Suspend | CommandKind::DataIn => {}
        }
    }

    pub fn add_pacing(&mut self, ftl_tag: u32, length_ns: u64) {
        let (_, paced_ns) = self.program_units.entry(ftl_tag).or_default();
        *paced_ns = length_ns.max(*paced_ns);
    }

    pub fn add_hold(&mut self, write: &Transaction, length_ns: u64) {
        match (write.tag, write.ftl_tag, write.operation) {
            (Some(tag), ..) => self.pages.entry(tag).or_default().times.throttled_ns += length_ns,
            (None, Some(ftl_tag), Operation::OneShot) => {
                self.program_units.entry(ftl_tag).or_default().0.throttled_ns = length_ns;
            }
            _ => {}
        }
    }

    pub fn add_wait(&mut self, tag: Tag, length_ns: u64, wait: Wait) {
        let times = &mut self.pages.entry(tag).or_default().times;
        if wait == Wait::Rebuild {
            times.cell_ns += length_ns;
            return times.retry_ns += length_ns;
        }
        times.wait_ns += length_ns;
        times.background_ns += if wait == Wait::Background { length_ns } else { 0 };
    }

    /// A write that waited for a flush's slot waited for whatever held the flush up.
    pub fn pass_slot(&mut self, flush: Ended, write: Tag) {
        let PageTimes { background_ns, throttled_ns, .. } =
            self.times_of(flush).unwrap_or_default();
        let times = &mut self.pages.entry(write).or_default().times;
        times.background_ns += background_ns;
        times.throttled_ns += throttled_ns;
    }

    /// A flush command or a FUA write takes the times of the last program that it has waited for.
    pub fn await_program(&mut self, program: Ended, sync: Tag) {
        let times = self.times_of(program).unwrap_or_default();
        self.pages.entry(sync).or_default().times = times;
    }

    fn times_of(&self, flush: Ended) -> Option<PageTimes> {
        if let Some(tag) = flush.tag {
            return Some(self.pages.get(&tag)?.times);
        }
        let &(times, paced_ns) = self.program_units.get(&flush.ftl_tag?)?;
        Some(PageTimes { background_ns: times.background_ns + paced_ns, ..times })
    }

    pub fn forget_flush(&mut self, flush: Ended) {
        match flush.tag {
            Some(tag) => _ = self.pages.remove(&tag),
            None => _ = flush.ftl_tag.map(|ftl_tag| self.program_units.remove(&ftl_tag)),
        }
    }

    /// Pages that end together have spent their time alike, so the first stands for all.
    pub fn close(&mut self, tag: Tag, pages: u32, at_transfer: bool) -> PageTimes {
        (1..pages).for_each(|page| _ = self.pages.remove(&tag.plus(page)));
        let PageRecord { mut times, after_transfer_ns, .. } =
            self.pages.remove(&tag).unwrap_or_default();
        if at_transfer {
            times.wait_ns -= after_transfer_ns.0;
            times.cell_ns -= after_transfer_ns.1;
        }
        times
    }
}

/// Stretches come in order of their start.
fn add_stretch(stretches: &mut VecDeque<(u64, u64)>, from_ns: u64, until_ns: u64) {
    match stretches.back_mut() {
        Some((_, end_ns)) if *end_ns >= from_ns => *end_ns = until_ns.max(*end_ns),
        _ => stretches.push_back((from_ns, until_ns)),
    }
    if stretches.len() > REMEMBERED_STRETCHES {
        stretches.pop_front();
    }
}

fn overlap_ns(stretches: &VecDeque<(u64, u64)>, from_ns: u64, until_ns: u64) -> u64 {
    let recent = stretches.iter().rev().take_while(|&&(_, end_ns)| end_ns > from_ns);
    recent
        .map(|&(start_ns, end_ns)| end_ns.min(until_ns).saturating_sub(start_ns.max(from_ns)))
        .sum()
}
