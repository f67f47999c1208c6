//! Under partitioning, the chips that each logical block takes its physical blocks from.

use flashlane_base::{Diagnostic, Setting};
use flashlane_policy::allocation::{Chips, Striping, Units};

use super::sizes::logical_blocks;
use crate::kind::Setup;

#[derive(Clone)]
pub struct Homes {
    /// The striping of logical blocks over all chips.
    striping: Striping,
    /// The pool of each chip.
    pools: Vec<Chips>,
}

impl Homes {
    /// `None` if no tenant is confined. Any one pool may come to hold all the logs.
    pub fn new(setup: &Setup<'_>, logs: u32) -> Result<Option<Homes>, Diagnostic> {
        let (geometry, partitioning) = (&setup.spec.geometry, setup.partitioning);
        let all = Chips::all(geometry);
        let Some(confined) = partitioning.first_confined(geometry) else {
            return Ok(None);
        };
        let chip = |number| Chips::one(number % geometry.channels, number / geometry.channels);
        let chips: Vec<_> = (0..geometry.chips()).map(chip).collect();
        let block_bytes = u64::from(geometry.pages_per_block) * u64::from(geometry.page_bytes);
        let mut units =
            Units::in_equal_shares(logical_blocks(setup.spec), block_bytes, chips.len());
        // A range that starts or ends inside a logical block takes all of it.
        units.per_part += 1;

        let pools = partitioning.pools(all);
        let bad_blocks = geometry.bad_blocks().div_ceil(geometry.planes().into());
        let planes = u64::from(geometry.planes() / geometry.chips());
        let good_blocks = planes * (u64::from(geometry.blocks_per_plane) - bad_blocks);
        let fewest_chips = pools.iter().map(|it| u64::from(it.count())).min().unwrap_or(1);
        let spare_blocks = fewest_chips * good_blocks.saturating_sub(units.per_part);
        if spare_blocks <= logs.into() {
            let problem = format!(
                "{}: confinement leaves some chips {spare_blocks} spare blocks, and their logs and \
                 merges need {}",
                confined.owner,
                logs + 1
            );
            return Err(Diagnostic::new("confinement-no-room", problem).suggest(
                "Raise {}, or confine tenants to more chips",
                [Setting::named("ftl.spare_factor")],
            ));
        }
        let pool_of = |&chip| pools.iter().find(|pool| pool.contains(chip)).copied();
        let pools = chips.iter().filter_map(pool_of).collect();
        Ok(Some(Homes { striping: Striping::new(partitioning, &chips, units)?, pools }))
    }

    pub fn of(&self, block: u32) -> Chips {
        self.pools[self.striping.part_of(block.into()) as usize]
    }
}
