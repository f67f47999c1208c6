//! The invariants of page mapping, checked against each other.

use flashlane_base::{Fault, Pba, PlaneId, Ppn, ensure};

use super::space::Space;
use super::state::PageFtl;

impl PageFtl {
    pub(super) fn audit_tables(&self) -> Result<(), Fault> {
        let Space { geometry, valid, .. } = &self.space;
        let mut is_mapped = true;
        valid.for_each_in(0..geometry.pages() as usize, |ppn| {
            let ppn = Ppn(ppn as u64);
            is_mapped &= self.map.get(self.map.owner(ppn)) == Some(ppn);
        });
        ensure(is_mapped, "the L2P and P2L tables agree on every valid page")?;
        geometry.all_planes().try_for_each(|plane| self.audit_plane(plane))
    }

    fn audit_plane(&self, plane: PlaneId) -> Result<(), Fault> {
        let (space, state) = (&self.space, &self.space.planes[plane]);
        let block_pages = space.geometry.pages_per_block;
        let (mut erased_blocks, mut invalid_pages) = (0, 0);
        for block in 0..space.geometry.blocks_per_plane {
            let valid = space.valid.count_in(space.ppns_of(Pba { plane, block }));
            let invalid = space.invalid_pages(Pba { plane, block });
            ensure(
                invalid.is_none_or(|it| it + valid == block_pages),
                "a full block's rank counts its invalid pages",
            )?;
            invalid_pages += u64::from(invalid.unwrap_or(0));
            if space.is_erased(plane, block) {
                ensure(valid == 0 && invalid.is_none(), "an erased block holds nothing")?;
                erased_blocks += 1;
            }
        }
        let open = state.open.iter().flatten().chain(&state.parked);
        let open_pages: u64 = open.map(|point| u64::from(block_pages - point.page)).sum();
        ensure(
            (state.erased_blocks, state.reclaimable_pages) == (erased_blocks, invalid_pages)
                && state.free_pages
                    == u64::from(erased_blocks) * u64::from(block_pages) + open_pages,
            "a plane's counts of erased blocks, and of free and invalid pages, match its blocks",
        )
    }
}
