//! Records that are numbered as they come, and leave from the front.

use std::collections::VecDeque;
use std::ops::{Index, IndexMut};

/// Numbers wrap round at this many bits, which leaves the top bits of an FTL tag for its kind.
pub const NUMBER_BITS: u32 = 30;
pub const NUMBER_MASK: u32 = (1 << NUMBER_BITS) - 1;

#[derive(Clone)]
pub struct Ring<T> {
    records: VecDeque<T>,
    first: u32,
}

impl<T> Default for Ring<T> {
    fn default() -> Ring<T> {
        Ring { records: VecDeque::new(), first: 0 }
    }
}

impl<T> Ring<T> {
    #[inline]
    pub fn len(&self) -> usize {
        self.records.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    #[inline]
    pub fn next_number(&self) -> u32 {
        self.first.wrapping_add(self.records.len() as u32) & NUMBER_MASK
    }

    #[inline]
    pub fn push(&mut self, record: T) {
        self.records.push_back(record);
    }

    /// Numbers may jump only while the ring is empty.
    pub fn push_numbered(&mut self, number: u32, record: T) {
        self.first = number.wrapping_sub(self.records.len() as u32);
        self.push(record);
    }

    #[inline]
    fn position(&self, number: u32) -> usize {
        (number.wrapping_sub(self.first) & NUMBER_MASK) as usize
    }

    /// The record of this number, or `None` once it has left the ring.
    #[inline]
    pub fn get(&self, number: u32) -> Option<&T> {
        self.records.get(self.position(number))
    }

    #[inline]
    pub fn drop_front_while(&mut self, is_done: impl Fn(&T) -> bool) {
        while self.records.front().is_some_and(&is_done) {
            self.records.pop_front();
            self.first = self.first.wrapping_add(1);
        }
    }
}

impl<T> Index<u32> for Ring<T> {
    type Output = T;

    #[inline]
    fn index(&self, number: u32) -> &T {
        &self.records[self.position(number)]
    }
}

impl<T> IndexMut<u32> for Ring<T> {
    #[inline]
    fn index_mut(&mut self, number: u32) -> &mut T {
        let position = self.position(number);
        &mut self.records[position]
    }
}
