//! The drive before the first request: its bad blocks and its data, outside time and every counter.

use flashlane_base::random::{Purpose, Rng, stream};
use flashlane_base::{Error, Lpn, Pba, Permutation};
use flashlane_device::{AgeingMethod, Device, InitialState};
use flashlane_flash::{Flash, HostWrite};
use flashlane_ftl::Ftl;
use flashlane_host::Drive;
use flashlane_nand::Array;
use flashlane_workload::Draw;
use rand::Rng as _;
use rand::seq::index::sample;

use crate::first_reads::load_first_reads;
use crate::initial_zones::{full_zones, preload_zones, zones_for_host};
use crate::metrics::Ageing;
use crate::observer::{Observer, Phase, report};
use crate::options::RunOptions;
use crate::stack::Needs;

/// Pages handed to the FTL at a time. Few, because one write of a hybrid FTL may merge many blocks.
const BATCH_PAGES: u64 = 2048;
/// Ageing ends here even if write amplification still moves, as it does on a drive of a few blocks.
const MAX_AGEING_HALF_DRIVES: u64 = 60;

/// Erased flash with its factory bad blocks. Every plane gets its share, give or take one, so whether
/// a drive has spare enough does not depend on the seed.
pub fn new_array(device: &Device, seed: u64) -> Array {
    let geometry = device.geometry;
    let mut array = Array::new(geometry);
    let mut rng = stream(seed, Purpose::BadBlocks);
    let planes = geometry.planes() as usize;
    let (each, extra) =
        (geometry.bad_blocks() as usize / planes, geometry.bad_blocks() as usize % planes);
    let mut counts = vec![each; planes];
    sample(&mut rng, planes, extra).iter().for_each(|plane| counts[plane] += 1);
    for (plane, count) in geometry.all_planes().zip(counts) {
        for block in sample(&mut rng, geometry.blocks_per_plane as usize, count) {
            array.mark_bad(Pba { plane, block: block as u32 });
        }
    }
    array
}

/// What a generated workload is drawn for in its first round.
pub fn first_draw(device: &Device, seed: u64) -> Draw {
    Draw {
        capacity_bytes: device.addressable_bytes(),
        page_bytes: device.logical_page_bytes(),
        channels: device.geometry.channels,
        chips_per_channel: device.geometry.chips_per_channel,
        zones: zones_for_host(device),
        seed,
        round: 0,
        repeats: false,
    }
}

pub fn prepare(
    drive: &mut Drive,
    device: &Device,
    needs: &Needs<'_>,
    options: &RunOptions,
    observer: &mut dyn Observer,
) -> Result<Option<Ageing>, Error> {
    let (seed, workload) = (options.seed, needs.workload);
    drive.ftl_and_flash().1.enter_functional_mode(None);
    preload_zones(&full_zones(device, workload, first_draw(device, seed))?, device, drive);
    let (ftl, flash) = drive.ftl_and_flash();
    let mut preparation = Preparation {
        ftl,
        flash,
        observer,
        user_pages: device.user_pages(),
        filled_pages: device.filled_pages(),
        units_per_page: device.units_per_page().into(),
        writes: Vec::new(),
    };
    let is_zoned = device.zones().is_some();
    let is_aged =
        !is_zoned && device.initial.state == InitialState::Aged && device.filled_pages() > 0;
    let is_drawn = is_aged && device.ageing_method() == AgeingMethod::Drawn;
    let rng = &mut stream(seed, Purpose::Ageing);
    let drawn = if is_drawn { preparation.age_analytically(rng)? } else { None };
    match (device.initial.state, workload) {
        _ if drawn.is_some() || is_zoned => {}
        (InitialState::Empty, _) => {}
        (InitialState::Reads, None) => {
            if device.initial.follows_cursors && !needs.reads.is_empty() {
                preparation.flash.follow_cursors();
            }
            for lpns in needs.reads.chunks(BATCH_PAGES as usize) {
                preparation.preload(lpns, 0, None)?;
            }
        }
        (InitialState::Reads, Some(workload)) => {
            if device.initial.follows_cursors {
                preparation.flash.follow_cursors();
            }
            // With tenants or a time limit, it is not known how many requests will be searched.
            let is_whole = !workload.has_tenants() && options.duration_ns.is_none();
            let total = is_whole.then(|| workload.request_count_on(first_draw(device, seed)));
            let load = |lpns: &[Lpn], requests| preparation.preload(lpns, requests, total);
            load_first_reads(workload, first_draw(device, seed), device, options, load)?
        }
        _ if is_aged && preparation.ftl.gains_from_order() => preparation.fill_at_random(rng)?,
        (InitialState::Aged, _) => preparation.fill()?,
        (InitialState::Full, _) => {
            preparation.fill()?;
            preparation.ftl.end_fill(preparation.flash);
        }
    }
    preparation.ftl.end_preload(preparation.flash)?;
    let mut ageing = if is_aged && drawn.is_none() { Some(preparation.age(rng)?) } else { drawn };
    if let Some(Ageing { write_amplification, .. }) = &mut ageing {
        let settled = preparation.ftl.end_ageing(device.filled_pages(), rng, preparation.flash)?;
        *write_amplification = settled.unwrap_or(*write_amplification);
    }
    preparation.ftl.end_initial_state(preparation.flash)?;
    std::mem::take(preparation.ftl.counters());
    preparation.ftl.take_statistics();
    preparation.flash.leave_functional_mode();
    preparation.flash.probes().verdict()?;
    Ok(ageing)
}

struct Preparation<'a> {
    ftl: &'a mut dyn Ftl,
    flash: &'a mut Flash,
    observer: &'a mut dyn Observer,
    user_pages: u64,
    filled_pages: u64,
    units_per_page: u64,
    writes: Vec<HostWrite>,
}

impl Preparation<'_> {
    fn preload(&mut self, lpns: &[Lpn], done: u64, total: Option<u64>) -> Result<(), Error> {
        self.writes.clear();
        self.writes.extend(lpns.iter().copied().map(HostWrite::initial));
        self.ftl.preload(&self.writes, self.flash)?;
        self.flash
            .probes()
            .tell(|probe| lpns.iter().for_each(|&lpn| probe.preloaded(lpn..lpn + 1)));
        report(self.observer, Phase::Preparing, done, total)
    }

    fn fill(&mut self) -> Result<(), Error> {
        let taken = self.ftl.preload_in_bulk(self.filled_pages, self.flash)?;
        self.flash.probes().tell(|probe| probe.preloaded(Lpn(0)..Lpn(taken)));
        for first in (taken..self.filled_pages).step_by(BATCH_PAGES as usize) {
            let end = self.filled_pages.min(first + BATCH_PAGES);
            self.preload(&(first..end).map(Lpn).collect::<Vec<_>>(), end, Some(self.filled_pages))?;
        }
        Ok(())
    }

    /// The order of a first fill outlasts the ageing that its WAF calls for.
    fn fill_at_random(&mut self, rng: &mut Rng) -> Result<(), Error> {
        let shuffle = Permutation::new(self.filled_pages, rng);
        for first in (0..self.filled_pages).step_by(BATCH_PAGES as usize) {
            let end = self.filled_pages.min(first + BATCH_PAGES);
            let lpns: Vec<_> = (first..end).map(|rank| Lpn(shuffle.forward(rank))).collect();
            self.preload(&lpns, end, Some(self.filled_pages))?;
        }
        Ok(())
    }

    fn age_analytically(&mut self, rng: &mut Rng) -> Result<Option<Ageing>, Error> {
        let Some(write_amplification) =
            self.ftl.age_analytically(self.filled_pages, rng, self.flash)?
        else {
            return Ok(None);
        };
        self.flash.probes().tell(|probe| probe.preloaded(Lpn(0)..Lpn(self.filled_pages)));
        Ok(Some(Ageing { drive_writes: 0.0, moved_pages: 0, write_amplification }))
    }

    /// Random overwrites, until write amplification over half a drive-write changes by under 1%.
    fn age(&mut self, rng: &mut Rng) -> Result<Ageing, Error> {
        let (half_drive, last_lpn) = (self.user_pages.div_ceil(2), self.filled_pages - 1);
        let (programs_when_full, mut written) = (self.flash.programs(), 0);
        let mut previous_programs = None;
        loop {
            let (before, end) = (self.flash.programs(), written + half_drive);
            while written < end {
                let pages = BATCH_PAGES.min(end - written);
                // Draws of 32 and of 64 bits differ, so the narrow one is kept wherever it fits.
                let mut draw = || match u32::try_from(last_lpn) {
                    Ok(last_lpn) => rng.random_range(0..=last_lpn).into(),
                    Err(_) => rng.random_range(0..=last_lpn),
                };
                self.writes.clear();
                self.writes.extend((0..pages).map(|_| HostWrite::initial(Lpn(draw()))));
                self.ftl.write_functional(&self.writes, self.flash)?;
                written += pages;
                report(self.observer, Phase::Ageing, written, None)?;
            }
            let programs = self.flash.programs() - before;
            if previous_programs.is_some_and(|it| programs.abs_diff(it) * 100 < programs)
                || written >= MAX_AGEING_HALF_DRIVES * half_drive
            {
                return Ok(Ageing {
                    drive_writes: written as f64 / self.user_pages as f64,
                    moved_pages: (self.flash.programs() - programs_when_full)
                        .saturating_sub(written / self.units_per_page),
                    write_amplification: (programs * self.units_per_page) as f64
                        / half_drive as f64,
                });
            }
            // With a large spare area, amplification is steady at 1 until collection begins.
            previous_programs = (self.flash.erases() > 0).then_some(programs);
        }
    }
}
