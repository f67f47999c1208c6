//! The L2P table, from logical to physical page numbers, and the P2L table back.

use std::ops::Range;

use flashlane_base::store::{Density, LpnTable, Prefetch, WideTable};
use flashlane_base::{Error, Lpn, Ppn};
use flashlane_nand::Geometry;

use super::layout::InitialLayout;

#[derive(Clone)]
pub struct PageMap {
    /// Each entry of either table is a page's number plus one. Zero means that `layout` has the mapping.
    l2p: LpnTable,
    p2l: WideTable,
    pub layout: InitialLayout,
}

impl PageMap {
    pub fn new(
        geometry: Geometry,
        logical_pages: u64,
        requests: u64,
        density: Density,
    ) -> Result<PageMap, Error> {
        Ok(PageMap {
            l2p: LpnTable::new(logical_pages, geometry.pages(), requests)?,
            p2l: WideTable::zeroed(geometry.pages(), logical_pages, density)?,
            layout: InitialLayout::new(&geometry, logical_pages)?,
        })
    }

    #[inline]
    pub fn prefetch(&self, lpn: Lpn, distance: Prefetch) {
        self.l2p.prefetch(lpn, distance);
    }

    pub fn prefetch_owners(&self, ppns: Range<usize>) {
        ppns.step_by(16).for_each(|ppn| self.p2l.prefetch(ppn));
    }

    #[inline(always)]
    pub fn get(&self, lpn: Lpn) -> Option<Ppn> {
        self.decode(lpn, self.l2p.get(lpn))
    }

    #[inline(always)]
    fn decode(&self, lpn: Lpn, entry: u64) -> Option<Ppn> {
        entry.checked_sub(1).map(Ppn).or_else(|| self.layout.ppn_of(lpn))
    }

    /// The logical page that was last written to a physical one.
    #[inline(always)]
    pub fn owner(&self, ppn: Ppn) -> Lpn {
        self.p2l.get(ppn.index()).checked_sub(1).map_or_else(|| self.layout.owner(ppn), Lpn)
    }

    /// Sets the P2L entry of a physical page, and leaves the L2P table alone.
    #[inline(always)]
    pub fn set_owner(&mut self, ppn: Ppn, lpn: Lpn) {
        self.p2l.set(ppn.index(), lpn.0 + 1);
    }

    /// Maps a page without loading its old L2P entry, which spares the cache miss of `replace`.
    #[inline(always)]
    pub fn set(&mut self, lpn: Lpn, ppn: Ppn) {
        self.l2p.set(lpn, ppn.0 + 1);
        self.set_owner(ppn, lpn);
    }

    #[inline(always)]
    pub fn replace(&mut self, lpn: Lpn, ppn: Ppn) -> Option<Ppn> {
        self.set_owner(ppn, lpn);
        let entry = self.l2p.replace(lpn, ppn.0 + 1);
        self.decode(lpn, entry)
    }

    pub fn first_mapped_in(&self, lpns: Range<Lpn>) -> Option<Lpn> {
        let untrimmed = self.layout.first_untrimmed_in(lpns.clone());
        self.l2p.first_set_in(lpns.start..untrimmed.unwrap_or(lpns.end)).or(untrimmed)
    }

    pub fn remove(&mut self, lpn: Lpn) -> Option<Ppn> {
        let old = self.get(lpn)?;
        if self.l2p.get(lpn) != 0 {
            self.l2p.set(lpn, 0);
        }
        self.layout.trim(lpn);
        Some(old)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_rig::geometry;

    #[test]
    fn numbers_beyond_32_bits_are_mapped_like_any_other() {
        let geometry = geometry(8, 1 << 20, 1 << 10);
        let mut map = PageMap::new(geometry, geometry.pages(), 0, Density::Sparse).unwrap();
        let (lpn, ppn) = (Lpn((1 << 32) + 5), Ppn(geometry.pages() - 1));
        assert_eq!((map.replace(lpn, ppn), map.get(lpn), map.get(Lpn(5))), (None, Some(ppn), None));
        assert_eq!(map.owner(ppn), lpn);
        assert_eq!((map.replace(lpn, Ppn(0)), map.get(lpn)), (Some(ppn), Some(Ppn(0))));
        assert_eq!((map.remove(lpn), map.get(lpn)), (Some(Ppn(0)), None));
    }
}
