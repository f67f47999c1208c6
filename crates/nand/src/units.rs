//! Small tables that every operation looks into many times.
//!
//! Bounds checks were a fifth of the engine's instructions. These tables mask the index instead, so a
//! wrong one still cannot leave the table; builds with debug assertions, as in the tests, refuse it.

use std::iter::repeat_n;
use std::ops::{Deref, Index, IndexMut};

use crate::Geometry;

/// A value for each channel that a drive could have. Its fixed size spares lookups a bounds check.
#[derive(Debug, Clone)]
pub struct PerChannel<T>([T; Geometry::MAX_FAN_OUT as usize]);

impl<T: Default> Default for PerChannel<T> {
    fn default() -> PerChannel<T> {
        PerChannel(std::array::from_fn(|_| T::default()))
    }
}

impl<T> PerChannel<T> {
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.0.iter()
    }
}

impl<T> Index<u32> for PerChannel<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, channel: u32) -> &T {
        &self.0[(channel % Geometry::MAX_FAN_OUT) as usize]
    }
}

impl<T> IndexMut<u32> for PerChannel<T> {
    #[inline(always)]
    fn index_mut(&mut self, channel: u32) -> &mut T {
        &mut self.0[(channel % Geometry::MAX_FAN_OUT) as usize]
    }
}

/// A value for each chip, die or plane, or for each of anything else that is numbered from 0.
#[derive(Debug, Clone)]
pub struct Units<T> {
    /// Padded with defaults to a power of two, which is `mask + 1`.
    values: Vec<T>,
    mask: u32,
    length: u32,
}

impl<T: Default> Units<T> {
    pub fn with_length(length: u32) -> Units<T> {
        (0..length).map(|_| T::default()).collect()
    }

    /// Doubles the padded length, and makes all of it usable.
    pub fn double(&mut self) {
        self.values.resize_with(2 * self.values.len(), T::default);
        self.length = u32::try_from(self.values.len()).expect("memory runs out long before");
        self.mask = self.length - 1;
    }
}

impl<T: Default> FromIterator<T> for Units<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Units<T> {
        let mut values: Vec<T> = values.into_iter().collect();
        let length = values.len() as u32;
        values.resize_with(length.next_power_of_two() as usize, T::default);
        Units { mask: values.len() as u32 - 1, values, length }
    }
}

impl<T> Deref for Units<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.values[..self.length as usize]
    }
}

#[allow(unsafe_code)]
impl<T> Index<u32> for Units<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, number: u32) -> &T {
        debug_assert!(number < self.length);
        // SAFETY: `values` always has `mask + 1` elements.
        unsafe { self.values.get_unchecked((number & self.mask) as usize) }
    }
}

#[allow(unsafe_code)]
impl<T> IndexMut<u32> for Units<T> {
    #[inline(always)]
    fn index_mut(&mut self, number: u32) -> &mut T {
        debug_assert!(number < self.length);
        // SAFETY: `values` always has `mask + 1` elements.
        unsafe { self.values.get_unchecked_mut((number & self.mask) as usize) }
    }
}

/// A table whose indexes go round and round: any number names an entry.
pub struct Ring<T>(Units<T>);

impl<T: Default + Clone> Ring<T> {
    /// With room for at least `length` entries.
    pub fn filled(length: u32, value: T) -> Ring<T> {
        Ring(repeat_n(value, length.next_power_of_two() as usize).collect())
    }
}

impl<T> Index<u32> for Ring<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, number: u32) -> &T {
        &self.0[number & self.0.mask]
    }
}

impl<T> IndexMut<u32> for Ring<T> {
    #[inline(always)]
    fn index_mut(&mut self, number: u32) -> &mut T {
        let index = number & self.0.mask;
        &mut self.0[index]
    }
}
