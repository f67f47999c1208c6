//! Small tables that every operation looks into many times.
//!
//! Bounds checks were a fifth of the engine's instructions. These tables mask the index instead, so a
//! wrong one still cannot leave the table; builds with debug assertions, as in the tests, refuse it.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Index, IndexMut};

use crate::address::{DieId, PlaneId};

/// The most channels, chips a channel, dies a chip or planes a die: a set of them is one word.
pub const MAX_FAN_OUT: u32 = 64;

pub type PerDie<T> = SmallTable<T, DieId>;
pub type PerPlane<T> = SmallTable<T, PlaneId>;

/// A value for each channel that a drive could have. Its fixed size spares lookups a bounds check.
#[derive(Debug, Clone)]
pub struct PerChannel<T>([T; MAX_FAN_OUT as usize]);

impl<T: Default> Default for PerChannel<T> {
    fn default() -> PerChannel<T> {
        PerChannel(std::array::from_fn(|_| T::default()))
    }
}

impl<T> Index<u32> for PerChannel<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, channel: u32) -> &T {
        &self.0[(channel % MAX_FAN_OUT) as usize]
    }
}

impl<T> IndexMut<u32> for PerChannel<T> {
    #[inline(always)]
    fn index_mut(&mut self, channel: u32) -> &mut T {
        &mut self.0[(channel % MAX_FAN_OUT) as usize]
    }
}

/// A value for each chip, die or plane, or for each of anything else that is numbered from 0.
#[derive(Debug, Clone)]
pub struct SmallTable<T, I = u32> {
    /// Padded with defaults to a power of two, which is `mask + 1`.
    values: Vec<T>,
    mask: u32,
    length: u32,
    index: PhantomData<I>,
}

impl<T: Default, I> SmallTable<T, I> {
    pub fn with_length(length: u32) -> Self {
        (0..length).map(|_| T::default()).collect()
    }

    /// Doubles the padded length, and makes all of it usable.
    pub fn double(&mut self) {
        self.values.resize_with(2 * self.values.len(), T::default);
        self.length = u32::try_from(self.values.len()).expect("memory runs out long before");
        self.mask = self.length - 1;
    }
}

impl<T: Default, I> FromIterator<T> for SmallTable<T, I> {
    fn from_iter<V: IntoIterator<Item = T>>(values: V) -> Self {
        let mut values: Vec<T> = values.into_iter().collect();
        let length = values.len() as u32;
        values.resize_with(length.next_power_of_two() as usize, T::default);
        SmallTable { mask: values.len() as u32 - 1, values, length, index: PhantomData }
    }
}

impl<T: Default, I> Default for SmallTable<T, I> {
    fn default() -> Self {
        SmallTable::with_length(0)
    }
}

impl<T, I> SmallTable<T, I> {
    #[inline(always)]
    pub fn count(&self) -> u32 {
        self.length
    }
}

impl<T, I> Deref for SmallTable<T, I> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.values[..self.length as usize]
    }
}

impl<T, I> DerefMut for SmallTable<T, I> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.values[..self.length as usize]
    }
}

#[allow(unsafe_code)]
impl<T, I: Into<u32>> Index<I> for SmallTable<T, I> {
    type Output = T;

    #[inline(always)]
    fn index(&self, number: I) -> &T {
        let number = number.into();
        debug_assert!(number < self.length);
        // SAFETY: `values` always has `mask + 1` elements.
        unsafe { self.values.get_unchecked((number & self.mask) as usize) }
    }
}

#[allow(unsafe_code)]
impl<T, I: Into<u32>> IndexMut<I> for SmallTable<T, I> {
    #[inline(always)]
    fn index_mut(&mut self, number: I) -> &mut T {
        let number = number.into();
        debug_assert!(number < self.length);
        // SAFETY: `values` always has `mask + 1` elements.
        unsafe { self.values.get_unchecked_mut((number & self.mask) as usize) }
    }
}

/// The table as a ring buffer. Its length is a power of two, and a rising counter indexes it.
impl<T> SmallTable<T> {
    #[inline(always)]
    pub fn wrapping(&self, counter: u32) -> &T {
        &self[counter & self.mask]
    }

    #[inline(always)]
    pub fn wrapping_mut(&mut self, counter: u32) -> &mut T {
        let index = counter & self.mask;
        &mut self[index]
    }

    /// Doubles the ring. Every counter names the same value as before.
    #[cold]
    pub fn repeat(&mut self)
    where
        T: Copy,
    {
        self.values = self.values.repeat(2);
        self.length = u32::try_from(self.values.len()).expect("memory runs out long before");
        self.mask = self.length - 1;
    }
}
