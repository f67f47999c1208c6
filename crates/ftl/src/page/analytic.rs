//! Analytic preconditioning: an aged state that is computed, and then settled by a few real writes.
//!
//! Theory says how full the blocks of a plane are. It does not say how full the open ones are, or how
//! near each plane is to its next collection; the writes decide that.

use flashlane_base::random::Rng;
use flashlane_base::{Fault, Lpn, Pba, PlaneId, Ppn};
use flashlane_flash::{Cause, Data, DynamicAllocation, Flash, HostWrite, Transaction};
use rand::Rng as _;
use rand::seq::SliceRandom;

use super::layout::Scatter;
use super::space::{Stream, WritePoint};
use super::state::PageFtl;
use crate::aged::aged_shares;
use crate::ftl::Preconditioning;
use crate::trial::ModelPlane;

/// Settling fills so many blocks of each plane, and of the drive at the least.
const SETTLING_BLOCKS_PER_PLANE: u64 = 32;
const SETTLING_BLOCKS: u64 = 4096;
const SETTLING_BATCH_PAGES: usize = 256;

impl PageFtl {
    /// Computes the aged state of the host's first `pages`, beside `map_pages` that are written once and
    /// left. Returns the WAF while it settled, or `None` if no model fits the policies or the partitioning.
    pub(crate) fn compute_aged_state(
        &mut self,
        pages: u64,
        map_pages: u64,
        rng: &mut Rng,
        flash: &mut Flash,
    ) -> Result<Option<f64>, Fault> {
        if !flash.has_fixed_round() {
            return Ok(None);
        }
        let geometry = self.space.geometry;
        let valid = pages / u64::from(geometry.planes());
        let blocks = self.space.blocks_to_fill(geometry.plane_at(0, 0, 0, 0), valid.max(1));
        let valid_share = valid as f64 / (f64::from(blocks) * f64::from(geometry.pages_per_block));
        let model = ModelPlane::new(blocks, geometry.pages_per_block, valid_share);
        let Some(choices) = model.equivalent_choices(&mut *self.policy, pages) else {
            return Ok(None);
        };
        let (by_age, round) = (model.minds_age(&mut *self.policy), flash.round_of_planes()?);
        for lpn in (self.user_pages..self.user_pages + map_pages).map(Lpn) {
            let plane = flash.next_plane(lpn, |plane| self.has_room(plane, lpn))?;
            let (block, page) = self.place(plane, lpn);
            flash.submit(Transaction::program(
                Pba { plane, block }.page(page),
                Data::initial(lpn),
                Cause::Map,
            ));
        }
        let dealt = valid * u64::from(geometry.planes());
        if valid > 0 {
            let blocks =
                geometry.all_planes().map(|plane| self.space.blocks_to_fill(plane, valid)).min();
            let valid_pages = self.valid_by_age(valid, blocks.unwrap_or(0), choices, by_age);
            let mut scatter = Scatter::new(geometry, flash.allocation_classes(), &valid_pages, rng);
            let mut filled = Vec::new();
            for plane in geometry.all_planes() {
                self.prefill(
                    plane,
                    valid_pages.len() as u32,
                    by_age,
                    &mut scatter,
                    &mut filled,
                    rng,
                );
            }
            self.map.layout.deal(dealt, round, Some(scatter));
            filled.into_iter().for_each(|block| self.show_prefilled(block, flash));
        }
        let rest: Vec<_> = (dealt..pages).map(Lpn).map(HostWrite::initial).collect();
        self.write_functional(&rest, flash)?;
        let programs = self.settling_programs();
        settle(programs, pages, rng, flash, |writes, flash| self.write_functional(writes, flash))
            .map(Some)
    }

    pub(crate) fn settling_programs(&self) -> u64 {
        let geometry = self.space.geometry;
        (SETTLING_BLOCKS_PER_PLANE * u64::from(geometry.planes())).max(SETTLING_BLOCKS)
            * u64::from(geometry.pages_per_block)
    }

    /// The valid pages of each block, from the oldest.
    fn valid_by_age(&self, valid: u64, blocks: u32, choices: f64, by_age: bool) -> Vec<u32> {
        // Where victims are chosen by their counts, a count of n stands for n - 1/2 to n + 1/2.
        let block_pages = self.space.geometry.pages_per_block;
        let size = f64::from(block_pages) + if by_age { 0.0 } else { 0.5 };
        let count = |share: f64| ((share * size).round() as u32).min(block_pages);
        let shares = aged_shares(valid, blocks, size, choices);
        let mut counts: Vec<_> = shares.into_iter().rev().map(count).collect();
        // What rounding has left over, or taken too much, is spread evenly.
        let mut over = valid as i64 - counts.iter().map(|&it| i64::from(it)).sum::<i64>();
        let stride = (counts.len() / over.unsigned_abs().max(1) as usize).max(1);
        let order = (0..stride).flat_map(|first| (first..blocks as usize).step_by(stride));
        for index in order.cycle() {
            if over == 0 {
                break;
            }
            let changed = counts[index].checked_add_signed(over.signum() as i32);
            if let Some(changed) = changed.filter(|&it| it <= block_pages) {
                (counts[index], over) = (changed, over - over.signum());
            }
        }
        counts
    }

    /// Fills so many of a plane's blocks with its stretches, and adds them to `filled`.
    fn prefill(
        &mut self,
        plane: PlaneId,
        blocks: u32,
        by_age: bool,
        scatter: &mut Scatter,
        filled: &mut Vec<Pba>,
        rng: &mut Rng,
    ) {
        let (block_pages, mut stretches) =
            (self.space.geometry.pages_per_block, Vec::from_iter(0..blocks));
        if !by_age {
            stretches.shuffle(rng);
        }
        for stretch in stretches {
            let (stream, &mut WritePoint { block, .. }) =
                self.space.ready(plane, Stream::Host, true);
            let block = Pba { plane, block };
            let ppns = self.space.ppns_of(block);
            self.space.valid.set_all(ppns.clone(), true);
            scatter
                .assign(stretch, block)
                .for_each(|page| self.space.valid.remove(ppns.start + page as usize));
            self.space.count_taken(block.page(0), stream, block_pages);
            filled.push(block);
        }
        // Planes that take writes in turn would otherwise collect in step.
        if !self.space.needs_gc(plane) {
            self.space.skip_to(plane, Stream::Host, rng.random_range(0..block_pages));
        }
    }

    /// Tells the checkers what the initial state has put in a full block.
    pub(super) fn show_prefilled(&self, block: Pba, flash: &mut Flash) {
        if !flash.probes().follow_data() {
            return;
        }
        let ppns = self.space.ppns_of(block);
        self.space.valid.for_each_in(ppns.clone(), |ppn| {
            let (at, lpn) =
                (block.page((ppn - ppns.start) as u32), self.map.owner(Ppn(ppn as u64)));
            flash.submit(Transaction::program(at, Data::initial(lpn), Cause::Host));
        });
        if !self.space.valid.contains(ppns.end - 1) {
            flash.fill_block(block.page(ppns.len() as u32 - 1));
        }
    }
}

/// Makes uniform writes over the first `pages`, until they have caused so many programs. Returns the
/// WAF of all but the first quarter.
pub fn settle(
    programs: u64,
    pages: u64,
    rng: &mut Rng,
    flash: &mut Flash,
    mut write_all: impl FnMut(&[HostWrite], &mut Flash) -> Result<(), Fault>,
) -> Result<f64, Fault> {
    let (mut amplification, mut writes) = (0.0, Vec::new());
    for quarters in [1, 3] {
        let (start, mut written) = (flash.programs(), 0);
        while flash.programs() - start < quarters * programs / 4 {
            let write = |_| HostWrite::initial(Lpn(rng.random_range(0..pages)));
            writes.clear();
            writes.extend((0..SETTLING_BATCH_PAGES).map(write));
            write_all(&writes, flash)?;
            written += writes.len();
        }
        amplification = (flash.programs() - start) as f64 / written as f64;
    }
    Ok(amplification)
}
