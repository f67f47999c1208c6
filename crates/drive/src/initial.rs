//! The drive before the first request: its bad blocks and its data, outside time and every counter.

use std::panic::resume_unwind;
use std::sync::mpsc::{self, SyncSender};
use std::thread;

use flashlane_nand::{Array, Page};
use flashlane_workload::{Draw, Op, Replay, Workload};
use rand::Rng as _;
use rand::seq::index::sample;

use crate::device::{Device, InitialState};
use crate::drive::Drive;
use crate::ftl::Ftl;
use crate::host::AddressSpace;
use crate::metrics::Ageing;
use crate::random::{self, Purpose};
use crate::run::report;
use crate::scheduler::Untimed;
use crate::store::{Bits, Touch};
use crate::watch::Ledger;
use crate::work::{Data, Lpa};
use crate::{Observer, Phase, RunError};

/// Pages handed to the FTL at a time. Few, because one write of a hybrid FTL may merge many blocks.
const BATCH_PAGES: u64 = 2048;
/// Ageing ends here even if write amplification still moves, as it does on a drive of a few blocks.
const MAX_AGEING_HALF_DRIVES: u64 = 60;

/// Erased flash with its factory bad blocks. Every plane gets its share, give or take one, so whether
/// a drive has spare enough does not depend on the seed.
pub fn new_array(device: &Device, seed: u64) -> Array {
    let geometry = device.geometry;
    let mut array = Array::new(geometry, device.timing, device.commands, device.wear.erase_limit);
    let mut rng = random::stream(seed, Purpose::BadBlocks);
    let planes = geometry.planes() as usize;
    let (each, extra) =
        (device.bad_blocks() as usize / planes, device.bad_blocks() as usize % planes);
    let mut counts = vec![each; planes];
    sample(&mut rng, planes, extra).iter().for_each(|plane| counts[plane] += 1);
    for (plane, count) in (0..).zip(counts) {
        for block in sample(&mut rng, geometry.blocks_per_plane as usize, count) {
            array.mark_bad(Page { plane, block: block as u32, page: 0 });
        }
    }
    array
}

pub fn prepare<F: Ftl + ?Sized>(
    drive: &mut Drive<F>,
    device: &Device,
    workload: &Workload,
    draw: Draw,
    observer: &mut dyn Observer,
) -> Result<Option<Ageing>, RunError> {
    let mut preparation = Preparation {
        ftl: &mut *drive.below.ftl,
        flash: Untimed::new(&mut drive.below.scheduler),
        ledger: drive.host.ledger.as_deref_mut(),
        observer,
        user_pages: device.user_pages(),
    };
    match device.initial_state {
        InitialState::Empty => {}
        InitialState::Reads => preparation.load_reads(workload, draw, drive.host.addresses)?,
        InitialState::Full | InitialState::Aged => preparation.fill()?,
    }
    preparation.ftl.end_preload(&mut preparation.flash)?;
    let is_aged = device.initial_state == InitialState::Aged;
    let ageing = is_aged.then(|| preparation.age(draw.seed)).transpose()?;
    std::mem::take(drive.below.ftl.counters());
    Ok(ageing)
}

struct Preparation<'a, F: ?Sized> {
    ftl: &'a mut F,
    flash: Untimed<'a>,
    ledger: Option<&'a mut Ledger>,
    observer: &'a mut dyn Observer,
    user_pages: u64,
}

impl<F: Ftl + ?Sized> Preparation<'_, F> {
    fn preload(&mut self, lpas: &[Lpa], done: u64, total: u64) -> Result<(), RunError> {
        self.ftl.preload(lpas, &mut self.flash)?;
        if let Some(ledger) = &mut self.ledger {
            lpas.iter().for_each(|&lpa| ledger.set(lpa, Data::initial(lpa)));
        }
        report(self.observer, Phase::Preparing, done, Some(total))
    }

    /// Each page that the workload reads before it writes or trims it. A second thread finds them.
    fn load_reads(
        &mut self,
        workload: &Workload,
        draw: Draw,
        addresses: AddressSpace,
    ) -> Result<(), RunError> {
        let touch = if self.user_pages < 1 << 27 { Touch::Dense } else { Touch::Sparse };
        let touched = Bits::new(self.user_pages, touch)?;
        let (sender, found) = mpsc::sync_channel(16);
        thread::scope(|scope| {
            let find = move || find_first_reads(workload.replay(draw), addresses, touched, &sender);
            let finder = thread::Builder::new().spawn_scoped(scope, find).map_err(|error| {
                RunError::Failed(format!("the system refused a thread: {error}"))
            })?;
            for (lpas, done) in found {
                self.preload(&lpas, done, workload.request_count())?;
            }
            finder.join().unwrap_or_else(|panic| resume_unwind(panic))
        })
    }

    fn fill(&mut self) -> Result<(), RunError> {
        for first in (0..self.user_pages).step_by(BATCH_PAGES as usize) {
            let end = self.user_pages.min(first + BATCH_PAGES);
            self.preload(
                &(first..end).map(|lpa| lpa as Lpa).collect::<Vec<_>>(),
                end,
                self.user_pages,
            )?;
        }
        Ok(())
    }

    /// Random overwrites, until write amplification over half a drive-write changes by under 1%.
    fn age(&mut self, seed: u64) -> Result<Ageing, RunError> {
        let mut rng = random::stream(seed, Purpose::Ageing);
        let (half_drive, last_lpa) = (self.user_pages.div_ceil(2), (self.user_pages - 1) as Lpa);
        let (programs_when_full, mut written) = (self.flash.programs, 0);
        let mut previous_programs = None;
        loop {
            let (before, end) = (self.flash.programs, written + half_drive);
            while written < end {
                let pages = BATCH_PAGES.min(end - written);
                let lpas: Vec<_> = (0..pages).map(|_| rng.random_range(0..=last_lpa)).collect();
                self.ftl.overwrite(&lpas, &mut self.flash)?;
                written += pages;
                report(self.observer, Phase::Ageing, written, None)?;
            }
            let programs = self.flash.programs - before;
            if previous_programs.is_some_and(|it| programs.abs_diff(it) * 100 < programs)
                || written >= MAX_AGEING_HALF_DRIVES * half_drive
            {
                return Ok(Ageing {
                    drive_writes: written as f64 / self.user_pages as f64,
                    moved_pages: (self.flash.programs - programs_when_full).saturating_sub(written),
                    write_amplification: programs as f64 / half_drive as f64,
                });
            }
            // With a large spare area, amplification is steady at 1 until collection begins.
            previous_programs = (self.flash.erases > 0).then_some(programs);
        }
    }
}

/// Sends the pages in batches, each with the requests seen so far, until nobody listens.
fn find_first_reads(
    mut replay: Replay<'_>,
    addresses: AddressSpace,
    mut touched: Bits,
    sender: &SyncSender<(Vec<Lpa>, u64)>,
) -> Result<(), RunError> {
    let (mut lpas, mut kept, mut done, mut unsent_work) = (Vec::new(), 0, 0, 0);
    while let Some(batch) = replay.next_batch()? {
        batch.iter().for_each(|request| touched.prefetch(addresses.first_page(request) as usize));
        for request in batch {
            let run = addresses.split(request);
            if lpas.len() < kept + run.pages as usize {
                lpas.resize(kept + run.pages as usize, 0);
            }
            // Every page is noted and only some are kept, as a branch on that could not be foreseen.
            for lpa in addresses.lpas(run) {
                lpas[kept] = lpa;
                kept += usize::from(touched.insert(lpa as usize) & (request.op == Op::Read));
            }
            (done, unsent_work) = (done + 1, unsent_work + 1 + u64::from(run.pages));
            if unsent_work > 16 * BATCH_PAGES {
                if sender.send((lpas[..kept].to_vec(), done)).is_err() {
                    return Ok(());
                }
                (kept, unsent_work) = (0, 0);
            }
        }
    }
    lpas.truncate(kept);
    _ = sender.send((lpas, done));
    Ok(())
}
