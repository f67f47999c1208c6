//! The cache and the translation pages of an aged drive.

use flashlane_base::random::Rng;
use flashlane_base::{Fault, Lpn, Permutation};
use flashlane_flash::{Flash, HostWrite};

use super::state::Dftl;
use crate::ftl::DataPath;
use crate::page::settle;

/// Each stretch of writes is twice as long as the last. They end when the WAF and the blocks of
/// translation pages have changed by less than these shares, or with a stretch that programs the
/// whole flash this many times.
const AMPLIFICATION_TOLERANCE: f64 = 0.02;
const BLOCKS_TOLERANCE: f64 = 0.25;
const MOST_TURNS: u64 = 8;

impl Dftl {
    /// Fills the cache with random entries. Real writes then make some of them dirty, and give the
    /// translation pages their share of the spare area. That share is small and soon taken if GC
    /// prefers empty blocks, but under `fifo` it is large and takes several turns of the drive.
    pub(super) fn age_map(
        &mut self,
        pages: u64,
        rng: &mut Rng,
        flash: &mut Flash,
    ) -> Result<Option<f64>, Fault> {
        let Some(cache) = &mut self.cache else { return Ok(None) };
        let shuffle = Permutation::new(pages, rng);
        for rank in 0..pages.min(cache.capacity()) {
            cache.insert(Lpn(shuffle.forward(rank)));
        }
        let (mut amplification, mut map_blocks) = (0.0, 0.0);
        for stretch in 0.. {
            let programs = self.pages.settling_programs() << stretch;
            let before = (amplification, map_blocks);
            amplification =
                settle(programs, pages, rng, flash, |it, flash| self.write_through(it, flash))?;
            map_blocks = self.pages.full_map_blocks() as f64;
            if programs >= MOST_TURNS * self.pages.flash_pages()
                || (amplification - before.0).abs() <= AMPLIFICATION_TOLERANCE * amplification
                    && map_blocks <= (1.0 + BLOCKS_TOLERANCE) * before.1
            {
                break;
            }
        }
        Ok(Some(amplification))
    }

    /// Runs each write in functional mode, with all the reads and rewrites of the map that it causes.
    fn write_through(&mut self, writes: &[HostWrite], flash: &mut Flash) -> Result<(), Fault> {
        for &write in writes {
            self.write(&[write], flash);
            flash.settle(&mut self.pages)?;
            while let Some((ftl_tag, data)) = flash.pop_functional() {
                self.transaction_ended(ftl_tag, data, flash);
                flash.settle(&mut self.pages)?;
            }
        }
        Ok(())
    }
}
