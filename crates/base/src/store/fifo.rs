//! A queue for what is passed on at once. It costs a third of the instructions of a `VecDeque`.

use super::small_table::SmallTable;

#[derive(Debug, Clone)]
pub struct Fifo<T> {
    ring: SmallTable<T>,
    head: u32,
    tail: u32,
}

impl<T: Copy + Default> Default for Fifo<T> {
    fn default() -> Self {
        Fifo { ring: SmallTable::with_length(4), head: 0, tail: 0 }
    }
}

impl<T: Copy> Fifo<T> {
    #[inline(always)]
    pub fn len(&self) -> u32 {
        self.tail.wrapping_sub(self.head)
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.head == self.tail
    }

    #[inline(always)]
    pub fn push_back(&mut self, value: T) {
        if self.len() == self.ring.count() {
            self.ring.repeat();
        }
        *self.ring.wrapping_mut(self.tail) = value;
        self.tail = self.tail.wrapping_add(1);
    }

    /// The value at this distance from the front.
    #[inline(always)]
    pub fn get(&self, place: u32) -> Option<&T> {
        (place < self.len()).then(|| self.ring.wrapping(self.head.wrapping_add(place)))
    }

    #[inline(always)]
    pub fn pop_front(&mut self) -> Option<T> {
        let value = *self.get(0)?;
        self.head = self.head.wrapping_add(1);
        Some(value)
    }
}
