//! A number for each logical page, zero at first.
//!
//! A run that touches a large drive here and there would spend most of its time in the system, which
//! clears kilobytes of a flat table for each entry. Such a run packs what it touches into chunks.

use super::{Table, Touch, touched_bytes};
use crate::RunError;
use crate::work::Lpa;

const ENTRY_BYTES: u64 = size_of::<u32>() as u64;
/// One cache line.
const CHUNK_ENTRIES: usize = 16;
/// Unused chunks that are fetched before they are needed.
const CHUNKS_AHEAD: usize = 8;

/// How soon an entry will be needed. What is fetched from far may say what to fetch from near.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lead {
    Far,
    Near,
}

pub struct PageTable {
    entries: Table<u32>,
    /// Unless `entries` is flat: for each stretch of pages, its chunk there. Chunk 0 stays all zeros.
    directory: Option<Table<u32>>,
    last_chunk: u32,
}

impl PageTable {
    /// For a run of this many requests at most; that decides only its speed and memory.
    pub fn new(pages: u64, requests: u64) -> Result<PageTable, RunError> {
        let chunks = pages.div_ceil(CHUNK_ENTRIES as u64);
        let touch = Touch::of_scattered(requests, chunks * ENTRY_BYTES);
        Ok(PageTable {
            entries: Table::zeroed((chunks + 1) * CHUNK_ENTRIES as u64, touch)?,
            directory: (requests < chunks / 2).then(|| Table::zeroed(chunks, touch)).transpose()?,
            last_chunk: 0,
        })
    }

    /// The memory that such a run takes, if a request touches two chunks.
    pub fn bytes(pages: u64, requests: u64) -> u64 {
        let chunks = pages.div_ceil(CHUNK_ENTRIES as u64);
        touched_bytes(requests, chunks * ENTRY_BYTES)
            + requests.saturating_mul(2).min(chunks) * CHUNK_ENTRIES as u64 * ENTRY_BYTES
    }

    #[inline(always)]
    fn index(&self, lpa: Lpa) -> usize {
        let lpa = lpa as usize;
        match &self.directory {
            Some(it) => it[lpa / CHUNK_ENTRIES] as usize * CHUNK_ENTRIES + lpa % CHUNK_ENTRIES,
            None => lpa,
        }
    }

    #[inline(always)]
    pub fn get(&self, lpa: Lpa) -> u32 {
        self.entries[self.index(lpa)]
    }

    #[inline(always)]
    pub fn entry(&mut self, lpa: Lpa) -> &mut u32 {
        let mut index = lpa as usize;
        if let Some(directory) = &mut self.directory {
            let chunk = &mut directory[index / CHUNK_ENTRIES];
            if *chunk == 0 {
                self.last_chunk += 1;
                *chunk = self.last_chunk;
                self.entries.prefetch((*chunk as usize + CHUNKS_AHEAD) * CHUNK_ENTRIES);
            }
            index = *chunk as usize * CHUNK_ENTRIES + index % CHUNK_ENTRIES;
        }
        &mut self.entries[index]
    }

    #[inline(always)]
    pub fn prefetch(&self, lpa: Lpa, lead: Lead) {
        match (&self.directory, lead) {
            (Some(directory), Lead::Far) => directory.prefetch(lpa as usize / CHUNK_ENTRIES),
            _ => self.entries.prefetch(self.index(lpa)),
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::random::{Purpose, stream};

    #[test]
    fn packed_and_flat_tables_agree_with_a_plain_list() {
        const PAGES: u32 = 1001;
        for (requests, is_packed) in [(1, true), (u64::MAX, false)] {
            let mut table = PageTable::new(PAGES.into(), requests).unwrap();
            assert_eq!(table.directory.is_some(), is_packed);
            let (mut model, mut rng) = ([0; PAGES as usize], stream(1, Purpose::Ageing));
            for value in 1..5000 {
                let [written, read] = [(); 2].map(|()| rng.random_range(0..PAGES));
                (*table.entry(written), model[written as usize]) = (value, value);
                assert_eq!(table.get(read), model[read as usize]);
            }
        }
    }
}
