//! Logical pages to physical page numbers, and back.

use flashlane_nand::Geometry;

use crate::RunError;
use crate::store::{Lead, PageTable, Table, Touch};
use crate::work::Lpa;

pub struct PageMap {
    /// A page number plus one, so that untouched memory reads as unmapped.
    forward: PageTable,
    /// The last page of a drive of 2^32 pages wraps round to "unmapped", so its owner is kept here.
    last_page_owner: Option<Lpa>,
    reverse: Table<Lpa>,
}

impl PageMap {
    pub fn new(
        geometry: Geometry,
        logical_pages: u64,
        requests: u64,
        touch: Touch,
    ) -> Result<PageMap, RunError> {
        Ok(PageMap {
            forward: PageTable::new(logical_pages, requests)?,
            last_page_owner: None,
            reverse: Table::zeroed(geometry.pages(), touch)?,
        })
    }

    #[inline]
    pub fn prefetch(&self, lpa: Lpa, lead: Lead) {
        self.forward.prefetch(lpa, lead);
    }

    pub fn prefetch_owners(&self, numbers: std::ops::Range<usize>) {
        numbers.step_by(16).for_each(|number| self.reverse.prefetch(number));
    }

    #[inline]
    pub fn get(&self, lpa: Lpa) -> Option<u32> {
        self.number_in(self.forward.get(lpa), lpa)
    }

    #[inline]
    fn number_in(&self, entry: u32, lpa: Lpa) -> Option<u32> {
        (entry != 0 || self.last_page_owner == Some(lpa)).then_some(entry.wrapping_sub(1))
    }

    /// The logical page that was last written to a physical one.
    #[inline]
    pub fn owner(&self, number: u32) -> Lpa {
        self.reverse[number as usize]
    }

    /// Unlike `replace`, it need not wait for the old entry to come from memory.
    #[inline]
    pub fn set(&mut self, lpa: Lpa, number: u32) {
        *self.forward.entry(lpa) = number.wrapping_add(1);
        self.set_owner(number, lpa);
    }

    #[inline]
    fn set_owner(&mut self, number: u32, lpa: Lpa) {
        self.reverse[number as usize] = lpa;
        if number == u32::MAX {
            self.last_page_owner = Some(lpa);
        }
    }

    #[inline]
    pub fn replace(&mut self, lpa: Lpa, number: u32) -> Option<u32> {
        let entry = std::mem::replace(self.forward.entry(lpa), number.wrapping_add(1));
        let old = self.number_in(entry, lpa);
        self.set_owner(number, lpa);
        old
    }

    pub fn remove(&mut self, lpa: Lpa) -> Option<u32> {
        let old = self.get(lpa)?;
        *self.forward.entry(lpa) = 0;
        self.last_page_owner.take_if(|owner| *owner == lpa);
        Some(old)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::Device;

    #[test]
    fn the_last_page_of_the_largest_drive_is_mapped_like_any_other() {
        let device = Device::preset("ssd-mlc", &[("geometry.blocks_per_plane", "131072")]).unwrap();
        assert_eq!(device.geometry.pages(), 1 << 32);
        let Ok(mut map) = PageMap::new(device.geometry, 8, 0, Touch::Sparse) else {
            return eprintln!("skipped: this system lends no 16 GiB of address space");
        };
        assert_eq!(
            (map.replace(5, u32::MAX), map.get(5), map.get(4)),
            (None, Some(u32::MAX), None)
        );
        assert_eq!((map.replace(5, 0), map.get(5)), (Some(u32::MAX), Some(0)));
        assert_eq!((map.remove(5), map.get(5)), (Some(0), None));
    }
}
