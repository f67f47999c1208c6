//! Large tables that start as zeros and take memory only where they are written.

use std::ops::{Deref, DerefMut};

use bytemuck::Pod;

use crate::RunError;

/// How much of a table a run is expected to touch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Touch {
    /// Scattered entries: small memory pages keep the rest free.
    Sparse,
    /// Most of it, or long stretches: huge memory pages save faults and TLB misses.
    Dense,
}

pub struct Table<T>(Vec<T>);

impl<T: Pod> Table<T> {
    pub fn zeroed(length: u64, touch: Touch) -> Result<Table<T>, RunError> {
        let entries = bytemuck::try_zeroed_vec(length as usize).map_err(|()| {
            let mib = (length * size_of::<T>() as u64) >> 20;
            RunError::Input(format!(
                "the system refused {mib} MiB of address space for this drive's tables. \
                 Lower geometry.blocks_per_plane, or raise the limit on memory"
            ))
        })?;
        advise(bytemuck::cast_slice(&entries), touch);
        Ok(Table(entries))
    }

    /// Starts fetching an entry that will soon be needed.
    #[inline]
    #[allow(unsafe_code)]
    pub fn prefetch(&self, index: usize) {
        let entry = self.0.as_ptr().wrapping_add(index);
        #[cfg(target_arch = "x86_64")]
        // SAFETY: a prefetch is a hint that accepts any address, and every x86-64 has it.
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(entry.cast());
        }
        #[cfg(not(target_arch = "x86_64"))]
        let _ = entry;
    }
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn advise(bytes: &[u8], touch: Touch) {
    const HUGE_PAGE_BYTES: usize = 2 << 20;
    let aligned = bytes.get(bytes.as_ptr().align_offset(HUGE_PAGE_BYTES)..).unwrap_or_default();
    let length = aligned.len() / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
    let advice = match touch {
        Touch::Sparse => libc::MADV_NOHUGEPAGE,
        Touch::Dense => libc::MADV_HUGEPAGE,
    };
    if length > 0 {
        // SAFETY: the range lies inside `bytes`, and neither advice changes what it holds.
        unsafe { libc::madvise(aligned.as_ptr().cast_mut().cast(), length, advice) };
    }
}

#[cfg(not(target_os = "linux"))]
fn advise(_: &[u8], _: Touch) {}

impl<T> Deref for Table<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for Table<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}
