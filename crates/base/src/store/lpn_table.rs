//! A number for each logical page, zero at first.
//!
//! A run that touches a large drive here and there would spend most of its time in the system, which
//! clears kilobytes of a flat table for each entry. Such a run packs what it touches into chunks.

use std::ops::Range;

use super::bits::Bits;
use super::table::{Density, Table, touched_bytes};
use super::wide_table::WideTable;
use crate::address::Lpn;
use crate::error::Error;

const DIRECTORY_ENTRY_BYTES: u64 = size_of::<u32>() as u64;
/// One cache line.
const CHUNK_ENTRIES: usize = 16;
/// Unused chunks that are fetched before they are needed.
const CHUNKS_AHEAD: usize = 8;

/// The chunks that one bit of a packed table's summary stands for: a memory page of its directory.
const CHUNKS_PER_REGION: usize = 1024;

/// How soon an entry will be needed. A `Far` prefetch loads what a `Near` one needs for its address.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Prefetch {
    Far,
    Near,
}

#[derive(Clone)]
pub struct LpnTable {
    entries: WideTable,
    /// The chunk of `entries` for each stretch of LPNs, or `None` if the table is flat. Chunk 0 stays
    /// all zeros.
    directory: Option<Table<u32>>,
    last_chunk: u32,
    /// The regions of the directory that have a chunk.
    regions: Bits,
}

impl LpnTable {
    /// A table for values up to `largest`. The run's `requests` affect only its speed and memory.
    pub fn new(pages: u64, largest: u64, requests: u64) -> Result<LpnTable, Error> {
        let chunks = pages.div_ceil(CHUNK_ENTRIES as u64);
        let density = Density::of_scattered(requests, chunks * DIRECTORY_ENTRY_BYTES);
        Ok(LpnTable {
            entries: WideTable::zeroed((chunks + 1) * CHUNK_ENTRIES as u64, largest, density)?,
            directory: (requests < chunks / 2 && chunks < u32::MAX.into())
                .then(|| Table::zeroed(chunks, density))
                .transpose()?,
            last_chunk: 0,
            regions: Bits::new(chunks.div_ceil(CHUNKS_PER_REGION as u64), Density::Sparse)?,
        })
    }

    /// The table's memory in a run of so many requests, if each touches two chunks.
    pub fn bytes(pages: u64, largest: u64, requests: u64) -> u64 {
        let chunks = pages.div_ceil(CHUNK_ENTRIES as u64);
        touched_bytes(requests, chunks * DIRECTORY_ENTRY_BYTES)
            + requests.saturating_mul(2).min(chunks)
                * CHUNK_ENTRIES as u64
                * WideTable::entry_bytes(largest)
    }

    #[inline(always)]
    fn index(&self, lpn: Lpn) -> usize {
        let lpn = lpn.index();
        match &self.directory {
            Some(it) => it[lpn / CHUNK_ENTRIES] as usize * CHUNK_ENTRIES + lpn % CHUNK_ENTRIES,
            None => lpn,
        }
    }

    #[inline(always)]
    pub fn get(&self, lpn: Lpn) -> u64 {
        self.entries.get(self.index(lpn))
    }

    /// Sets an entry without loading the old one, which spares the cache miss of `replace`.
    #[inline(always)]
    pub fn set(&mut self, lpn: Lpn, value: u64) {
        let index = self.index_to_write(lpn);
        self.entries.set(index, value);
    }

    #[inline(always)]
    pub fn replace(&mut self, lpn: Lpn, value: u64) -> u64 {
        let index = self.index_to_write(lpn);
        self.entries.replace(index, value)
    }

    #[inline(always)]
    fn index_to_write(&mut self, lpn: Lpn) -> usize {
        let mut index = lpn.index();
        if let Some(directory) = &mut self.directory {
            let chunk = &mut directory[index / CHUNK_ENTRIES];
            if *chunk == 0 {
                self.last_chunk += 1;
                *chunk = self.last_chunk;
                self.regions.insert(index / CHUNK_ENTRIES / CHUNKS_PER_REGION);
                self.entries.prefetch((*chunk as usize + CHUNKS_AHEAD) * CHUNK_ENTRIES);
            }
            index = *chunk as usize * CHUNK_ENTRIES + index % CHUNK_ENTRIES;
        }
        index
    }

    /// The first page of a range whose entry is not zero. A packed table passes over what was never
    /// written without looking at it.
    pub fn first_set_in(&self, lpns: Range<Lpn>) -> Option<Lpn> {
        const REGION_ENTRIES: usize = CHUNKS_PER_REGION * CHUNK_ENTRIES;
        let (mut next, end) = (lpns.start.index(), lpns.end.index());
        while next < end {
            next = match &self.directory {
                Some(_) if !self.regions.contains(next / REGION_ENTRIES) => {
                    self.regions.first_in(next / REGION_ENTRIES..end.div_ceil(REGION_ENTRIES))?
                        * REGION_ENTRIES
                }
                Some(directory) if directory[next / CHUNK_ENTRIES] == 0 => {
                    (next + 1).next_multiple_of(CHUNK_ENTRIES)
                }
                _ if self.get(Lpn(next as u64)) != 0 => return Some(Lpn(next as u64)),
                _ => next + 1,
            };
        }
        None
    }

    #[inline(always)]
    pub fn prefetch(&self, lpn: Lpn, distance: Prefetch) {
        match (&self.directory, distance) {
            (Some(directory), Prefetch::Far) => directory.prefetch(lpn.index() / CHUNK_ENTRIES),
            _ => self.entries.prefetch(self.index(lpn)),
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::random::{Purpose, stream};

    #[test]
    fn the_entries_of_a_range_are_found_in_order() {
        for requests in [1, u64::MAX] {
            let mut table = LpnTable::new(100_000, 9, requests).unwrap();
            [5, 6, 40, 16_384, 70_001, 99_999].into_iter().for_each(|lpn| table.set(Lpn(lpn), 9));
            let found = std::iter::successors(Some(Lpn(5)), |&last| {
                table.first_set_in(last + 1..Lpn(99_999))
            });
            assert_eq!(Vec::from_iter(found.map(|lpn| lpn.0)), [5, 6, 40, 16_384, 70_001]);
        }
    }

    #[test]
    fn packed_and_flat_tables_agree_with_a_plain_list() {
        const PAGES: u64 = 1001;
        for (requests, is_packed) in [(1, true), (u64::MAX, false)] {
            let mut table = LpnTable::new(PAGES, 5000, requests).unwrap();
            assert_eq!(table.directory.is_some(), is_packed);
            let (mut model, mut rng) = ([0; PAGES as usize], stream(1, Purpose::Ageing));
            for value in 1..5000 {
                let [written, read] = [(); 2].map(|()| rng.random_range(0..PAGES));
                table.set(Lpn(written), value);
                model[written as usize] = value;
                assert_eq!(table.get(Lpn(read)), model[read as usize]);
            }
        }
    }
}
