//! A table of page numbers, at four bytes each unless the drive has too many pages for that.

use super::table::{Density, Table};
use crate::error::Error;

#[derive(Clone)]
pub struct WideTable {
    low: Table<u32>,
    /// The fifth byte, if any value needs it.
    high: Option<Table<u8>>,
}

impl WideTable {
    /// A table for values up to `largest`, which is under 2^40.
    pub fn zeroed(length: u64, largest: u64, density: Density) -> Result<WideTable, Error> {
        assert!(largest >> 40 == 0);
        let high = (largest > u32::MAX.into()).then(|| Table::zeroed(length, density));
        Ok(WideTable { low: Table::zeroed(length, density)?, high: high.transpose()? })
    }

    pub fn entry_bytes(largest: u64) -> u64 {
        4 + u64::from(largest > u32::MAX.into())
    }

    /// Notes that only the first `entries` have been written, so that a clone copies only those.
    pub fn note_used(&mut self, entries: usize) {
        self.low.used = entries;
        self.high.iter_mut().for_each(|high| high.used = entries);
    }

    /// An entry that is known to fit in four bytes.
    #[inline(always)]
    pub fn low(&self, index: usize) -> u32 {
        self.low[index]
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> u64 {
        let low = u64::from(self.low[index]);
        self.high.as_ref().map_or(low, |high| u64::from(high[index]) << 32 | low)
    }

    #[inline(always)]
    pub fn set(&mut self, index: usize, value: u64) {
        self.low[index] = value as u32;
        match &mut self.high {
            Some(high) => high[index] = (value >> 32) as u8,
            None => debug_assert!(value >> 32 == 0),
        }
    }

    #[inline(always)]
    pub fn replace(&mut self, index: usize, value: u64) -> u64 {
        let old = self.get(index);
        self.set(index, value);
        old
    }

    #[inline(always)]
    pub fn prefetch(&self, index: usize) {
        self.low.prefetch(index);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_values_beyond_32_bits_take_a_fifth_byte() {
        for (largest, is_wide) in [(u32::MAX.into(), false), (1 << 32, true), ((1 << 40) - 1, true)]
        {
            let mut table = WideTable::zeroed(3, largest, Density::Sparse).unwrap();
            assert_eq!(table.high.is_some(), is_wide);
            table.set(1, largest);
            assert_eq!([0, 1, 2].map(|index| table.clone().get(index)), [0, largest, 0]);
            assert_eq!((table.replace(1, 7), table.get(1)), (largest, 7));
        }
    }
}
