//! Analytic preconditioning: an aged state that is computed, and then settled by a few real writes.
//!
//! Theory says how full the blocks of a plane are. It does not say how full the open ones are, or how
//! near each plane is to its next collection; the writes decide that.

use std::collections::HashMap;
use std::ops::Range;

use flashlane_base::random::Rng;
use flashlane_base::store::{PerPlane, Prefetch};
use flashlane_base::{Fault, Lpn, Pba, PlaneId, Ppa, Ppn};
use flashlane_flash::{Cause, Data, DynamicAllocation, Flash, HostWrite, Transaction};
use rand::Rng as _;
use rand::seq::SliceRandom;

use super::space::{Stream, WritePoint};
use super::state::PageFtl;
use crate::aged::aged_shares;
use crate::ftl::Preconditioning;

/// Pages are shuffled in groups of this many before they take their turns at the planes.
const SHUFFLED_PAGES: usize = 1 << 14;
/// Settling fills so many blocks of each plane, and of the drive at the least.
const SETTLING_BLOCKS_PER_PLANE: u64 = 64;
const SETTLING_BLOCKS: u64 = 4096;
const SETTLING_BATCH_PAGES: usize = 256;
const LOOKAHEAD: usize = 32;

impl PageFtl {
    /// Draws the host's first `pages`, beside `map_pages` that are written once and left. Returns the
    /// WAF while it settled, or `None` if a policy has no theory.
    pub(crate) fn draw_state(
        &mut self,
        pages: u64,
        map_pages: u64,
        rng: &mut Rng,
        flash: &mut Flash,
    ) -> Result<Option<f64>, Fault> {
        let Some(choices) = self.policy.equivalent_choices().filter(|_| !flash.has_allocator())
        else {
            return Ok(None);
        };
        let ranges = [0..pages, self.user_pages..self.user_pages + map_pages];
        let ends = self.list_pages_by_plane(ranges, rng, flash)?;
        let (mut lpns, mut theories) = (Vec::new(), HashMap::new());
        for plane in self.space.geometry.all_planes() {
            lpns.clear();
            for block in 0..=ends[plane].block {
                let ppns = self.space.ppns_of(Pba { plane, block });
                let pages =
                    if block < ends[plane].block { ppns.len() } else { ends[plane].page as usize };
                lpns.extend(ppns.take(pages).map(|ppn| self.map.owner(Ppn(ppn as u64))));
            }
            let hosts = lpns.partition_point(|lpn| lpn.0 < self.user_pages);
            for lpn in lpns.drain(hosts..) {
                flash.submit(Transaction::program(
                    self.place(plane, lpn),
                    Data::initial(lpn),
                    Cause::Map,
                ));
            }
            if lpns.is_empty() {
                continue;
            }
            lpns.shuffle(rng);
            let (valid, blocks) = (hosts as u64, self.space.blocks_to_fill(plane, hosts as u64));
            let theory = || self.valid_by_age(valid, blocks, choices);
            let mut by_block = theories.entry((valid, blocks)).or_insert_with(theory).clone();
            if !self.policy.goes_by_age() {
                by_block.shuffle(rng);
            }
            self.lay_down(plane, &lpns, &by_block, rng, flash);
        }
        let programs = self.settling_programs();
        settle(programs, pages, rng, flash, |it, flash| self.write_functional(it, flash)).map(Some)
    }

    pub(crate) fn settling_programs(&self) -> u64 {
        let geometry = self.space.geometry;
        (SETTLING_BLOCKS_PER_PLANE * u64::from(geometry.planes())).max(SETTLING_BLOCKS)
            * u64::from(geometry.pages_per_block)
    }

    /// Lists each plane's pages in the P2L entries of its first blocks, and returns where each list ends.
    fn list_pages_by_plane(
        &mut self,
        ranges: [Range<u64>; 2],
        rng: &mut Rng,
        flash: &mut Flash,
    ) -> Result<PerPlane<Ppa>, Fault> {
        let (geometry, space) = (self.space.geometry, &self.space);
        let mut ends: PerPlane<_> =
            geometry.all_planes().map(|plane| Ppa { plane, block: 0, page: 0 }).collect();
        let mut lpns = Vec::new();
        for range in ranges {
            for first in range.clone().step_by(SHUFFLED_PAGES) {
                lpns.clear();
                lpns.extend((first..range.end).take(SHUFFLED_PAGES).map(Lpn));
                if flash.allocates_dynamically() {
                    lpns.shuffle(rng);
                }
                for &lpn in &lpns {
                    let has_room = |it| ends[it].block + 1 < space.planes[it].erased_blocks;
                    let plane = flash.next_plane(lpn, has_room)?;
                    let end = &mut ends[plane];
                    self.map.set_owner(space.numbers.of(*end), lpn);
                    end.page += 1;
                    if end.page == geometry.pages_per_block {
                        (end.block, end.page) = (end.block + 1, 0);
                    }
                }
            }
        }
        Ok(ends)
    }

    /// The valid pages of each block, from the oldest.
    fn valid_by_age(&self, valid: u64, blocks: u32, choices: f64) -> Vec<u32> {
        // Where victims are chosen by their counts, a count of n stands for n - 1/2 to n + 1/2.
        let block_pages = self.space.geometry.pages_per_block;
        let size = f64::from(block_pages) + if self.policy.goes_by_age() { 0.0 } else { 0.5 };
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

    /// Fills a plane's next blocks, each with so many of the pages, in random places.
    fn lay_down(
        &mut self,
        plane: PlaneId,
        lpns: &[Lpn],
        by_block: &[u32],
        rng: &mut Rng,
        flash: &mut Flash,
    ) {
        let block_pages = self.space.geometry.pages_per_block;
        let mut places: Vec<_> = (0..block_pages).collect();
        let (follows_data, mut placed) = (flash.probes().follow_data(), 0);
        for &valid in by_block {
            let (stream, &mut WritePoint { block, .. }) =
                self.space.ready(plane, Stream::Host, true);
            let at = |page| Ppa { plane, block, page };
            let ppns = self.space.ppns_of(at(0).pba());
            self.space.valid.set_all(ppns.clone(), true);
            for &mut page in places.partial_shuffle(rng, (block_pages - valid) as usize).0 {
                self.space.valid.remove(ppns.start + page as usize);
            }
            self.space.valid.for_each_in(ppns.clone(), |ppn| {
                let (lpn, page) = (lpns[placed], (ppn - ppns.start) as u32);
                placed += 1;
                lpns.get(placed + LOOKAHEAD).inspect(|&&it| self.map.prefetch(it, Prefetch::Near));
                self.map.set(lpn, Ppn(ppn as u64));
                if follows_data {
                    flash.submit(Transaction::program(at(page), Data::initial(lpn), Cause::Host));
                }
            });
            if !(follows_data && self.space.valid.contains(ppns.end - 1)) {
                flash.fill_block(at(block_pages - 1));
            }
            self.space.count_taken(at(0), stream, block_pages);
        }
        // Planes that take writes in turn would otherwise collect in step.
        if !self.space.needs_gc(plane) {
            self.space.skip_to(plane, Stream::Host, rng.random_range(0..block_pages));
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
