//! The initial state: the same allocation and victims as in a run, with plain commands and no clock.

use super::PageFtl;
use crate::error::Fault;
use crate::scheduler::{Placer, Untimed};
use crate::store::Lead;
use crate::work::Lpa;

/// How many writes ahead a map entry is fetched. Half way there, it says what else to fetch.
const LOOKAHEAD: usize = 32;

impl PageFtl {
    pub(super) fn write_untimed(
        &mut self,
        lpas: &[Lpa],
        flash: &mut Untimed<'_>,
    ) -> Result<(), Fault> {
        let mut numbers = Vec::new();
        for (index, &lpa) in lpas.iter().enumerate() {
            if let Some(&coming) = lpas.get(index + LOOKAHEAD) {
                self.map.prefetch(coming, Lead::Far);
                if let Some(number) = self.map.get(lpas[index + LOOKAHEAD / 2]) {
                    self.space.valid_pages().prefetch(number as usize);
                }
            }
            let plane = self.plane_for(lpa, &mut numbers, flash)?;
            flash.program(self.place(plane, lpa), lpa)?;
            if self.space.needs_collection(plane) {
                self.collect_untimed(plane, &mut numbers, flash)?;
            }
        }
        // A page that moved to another plane may have given its old one something to collect.
        while let Some(plane) = self.space.pop_wishing_plane() {
            self.collect_untimed(plane, &mut numbers, flash)?;
        }
        Ok(())
    }

    #[inline]
    fn plane_for(
        &mut self,
        lpa: Lpa,
        numbers: &mut Vec<u32>,
        flash: &mut Untimed<'_>,
    ) -> Result<u32, Fault> {
        let stream = self.stream_of(lpa, false);
        for _ in 0..2 {
            if let Some(plane) = self.dealer.deal(lpa, |plane| self.space.has_room(plane, stream)) {
                return Ok(plane);
            }
            // A plane that was full of valid pages has not been written to, so has not collected.
            for plane in 0..self.space.geometry.planes() {
                self.collect_untimed(plane, numbers, flash)?;
            }
        }
        Err(Fault::new(format!("the initial state has no room for logical page {lpa}")))
    }

    #[inline(never)]
    fn collect_untimed(
        &mut self,
        plane: u32,
        numbers: &mut Vec<u32>,
        flash: &mut Untimed<'_>,
    ) -> Result<(), Fault> {
        while self.space.needs_collection(plane) {
            let victim = self.choose_victim(plane, self.gc.policy);
            self.space.condemn(victim);
            self.prefetch_entries(victim);
            numbers.clear();
            let pages = self.space.pages_of(victim);
            self.space.valid_pages().for_each_in(pages, |number| numbers.push(number as u32));
            for &number in numbers.iter() {
                let (to, lpa) = self.relocate(plane, number);
                flash.program(to, lpa)?;
            }
            flash.erase(victim)?;
            self.space.release(victim);
            self.space.planes[plane].collecting = false;
            self.space.review(plane);
        }
        Ok(())
    }
}
