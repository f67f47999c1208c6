//! Large tables that start as zeros and take memory only where they are written.
//!
//! They come straight from the system. The allocator would hand a later run the memory of an earlier
//! one, clearing and so keeping all of it.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::{MmapMut, MmapOptions};

use crate::diagnostic::{Diagnostic, Setting};
use crate::error::Error;

/// How much of a table a run is expected to touch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Density {
    /// Scattered entries: small memory pages keep the rest free.
    Sparse,
    /// Most of it, or long stretches: huge memory pages save faults and TLB misses.
    Dense,
}

const MEMORY_PAGE_BYTES: u64 = 4096;

/// The most memory that a table takes for so many scattered entries.
pub fn touched_bytes(entries: u64, table_bytes: u64) -> u64 {
    match Density::of_scattered(entries, table_bytes) {
        Density::Sparse => entries * MEMORY_PAGE_BYTES,
        Density::Dense => table_bytes,
    }
}

impl Density {
    /// Huge pages pay once there are entries enough to touch half of a table's small ones.
    pub fn of_scattered(entries: u64, table_bytes: u64) -> Density {
        let reach_bytes = entries.saturating_mul(MEMORY_PAGE_BYTES / 2);
        if reach_bytes >= table_bytes { Density::Dense } else { Density::Sparse }
    }
}

pub struct Table<T> {
    memory: MmapMut,
    length: usize,
    density: Density,
    /// Only this many entries from the start can have been written, so a clone copies only those.
    pub(super) used: usize,
    entry: PhantomData<T>,
}

impl<T: Pod> Table<T> {
    pub fn zeroed(length: u64, density: Density) -> Result<Table<T>, Error> {
        let bytes = length as usize * size_of::<T>();
        let memory =
            MmapOptions::new().len(bytes.max(1)).no_reserve_swap().map_anon().map_err(|_| {
                Diagnostic::new(
                    "out-of-memory",
                    format!(
                        "the system refused {} MiB of address space for this drive's tables",
                        bytes >> 20
                    ),
                )
                .suggest(
                    "Lower {}, or raise the limit on memory",
                    [Setting::named("geometry.blocks_per_plane")],
                )
            })?;
        // Only advice: a system without huge pages refuses it.
        #[cfg(target_os = "linux")]
        let _ = memory.advise(match density {
            Density::Sparse => memmap2::Advice::NoHugePage,
            Density::Dense => memmap2::Advice::HugePage,
        });
        #[cfg(not(target_os = "linux"))]
        let _ = density;
        Ok(Table {
            memory,
            length: length as usize,
            density,
            used: length as usize,
            entry: PhantomData,
        })
    }

    /// Starts fetching an entry that will soon be needed.
    #[inline(always)]
    pub fn prefetch(&self, index: usize) {
        prefetch(self.as_ptr().wrapping_add(index));
    }
}

#[inline(always)]
#[allow(unsafe_code)]
pub(super) fn prefetch<T>(entry: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint that accepts any address, and every x86-64 has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(entry.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = entry;
}

/// The copy takes memory only where the original holds something.
impl<T: Pod> Clone for Table<T> {
    fn clone(&self) -> Table<T> {
        let copy = Table::zeroed(self.length as u64, self.density);
        // A clone cannot fail, so the error unwinds to the caller of the run, as a policy's does.
        let mut copy = copy.unwrap_or_else(|error| std::panic::resume_unwind(Box::new(error)));
        let page_bytes = MEMORY_PAGE_BYTES as usize;
        copy.used = self.used;
        let used = &self.memory[..self.used * size_of::<T>()];
        for (to, from) in copy.memory.chunks_mut(page_bytes).zip(used.chunks(page_bytes)) {
            if from.iter().fold(0, |any, byte| any | byte) != 0 {
                to[..from.len()].copy_from_slice(from);
            }
        }
        copy
    }
}

#[allow(unsafe_code)]
impl<T: Pod> Deref for Table<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: the mapping is page-aligned and holds `length` entries, and any bits are a `Pod`.
        unsafe { std::slice::from_raw_parts(self.memory.as_ptr().cast(), self.length) }
    }
}

#[allow(unsafe_code)]
impl<T: Pod> DerefMut for Table<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `deref`, and the table is borrowed exclusively.
        unsafe { std::slice::from_raw_parts_mut(self.memory.as_mut_ptr().cast(), self.length) }
    }
}
