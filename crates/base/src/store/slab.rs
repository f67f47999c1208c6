//! A pool of records with stable numbers, and first-in first-out lists threaded through it.

use std::ops::{Index, IndexMut};

use super::small_table::SmallTable;

const END: u32 = u32::MAX;

/// A queue of a [`Slab`]'s records. A record is in at most one list at a time.
#[derive(Debug, Clone, Copy)]
pub struct List {
    head: u32,
    tail: u32,
}

impl Default for List {
    fn default() -> List {
        List { head: END, tail: END }
    }
}

impl List {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.head == END
    }

    /// The list's record, if it has exactly one.
    #[inline]
    pub fn only(&self) -> Option<u32> {
        self.front().filter(|&head| head == self.tail)
    }

    #[inline]
    pub fn front(&self) -> Option<u32> {
        (self.head != END).then_some(self.head)
    }
}

#[derive(Clone, Default)]
struct Node<T> {
    value: T,
    next: u32,
}

#[derive(Clone)]
pub struct Slab<T> {
    nodes: SmallTable<Node<T>>,
    free: u32,
    length: u32,
}

impl<T: Default> Default for Slab<T> {
    fn default() -> Slab<T> {
        Slab { nodes: SmallTable::with_length(0), free: END, length: 0 }
    }
}

impl<T: Default> Slab<T> {
    #[inline(always)]
    pub fn insert(&mut self, value: T) -> u32 {
        if self.free == END {
            self.grow();
        }
        let id = self.free;
        let node = &mut self.nodes[id];
        (self.free, node.value) = (node.next, value);
        self.length += 1;
        id
    }

    #[cold]
    fn grow(&mut self) {
        self.nodes.double();
        for id in (self.length..self.nodes.len() as u32).rev() {
            self.nodes[id].next = std::mem::replace(&mut self.free, id);
        }
    }
}

impl<T> Slab<T> {
    #[inline]
    pub fn len(&self) -> u32 {
        self.length
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// Frees a record that is in no list. It stays readable until the next `insert`.
    #[inline]
    pub fn release(&mut self, id: u32) {
        self.nodes[id].next = std::mem::replace(&mut self.free, id);
        self.length -= 1;
    }

    #[inline]
    pub fn push(&mut self, list: &mut List, id: u32) {
        self.nodes[id].next = END;
        match list.head {
            END => list.head = id,
            _ => self.nodes[list.tail].next = id,
        }
        list.tail = id;
    }

    #[inline(always)]
    pub fn push_front(&mut self, list: &mut List, id: u32) {
        self.nodes[id].next = std::mem::replace(&mut list.head, id);
        if self.nodes[id].next == END {
            list.tail = id;
        }
    }

    #[inline(always)]
    pub fn members(&self, mut list: List) -> impl Iterator<Item = u32> {
        std::iter::from_fn(move || self.pop(&mut list))
    }

    #[inline]
    pub fn pop(&self, list: &mut List) -> Option<u32> {
        let id = list.front()?;
        list.head = self.nodes[id].next;
        Some(id)
    }

    /// Takes a record off a list. Unless it is the first, it follows `before`.
    #[inline(always)]
    pub fn unlink(&mut self, list: &mut List, before: Option<u32>, id: u32) {
        let after = self.nodes[id].next;
        match before {
            None => list.head = after,
            Some(before) => {
                self.nodes[before].next = after;
                list.tail = if after == END { before } else { list.tail };
            }
        }
    }

    /// Takes the first record that matches out of a list.
    #[inline]
    pub fn extract(&mut self, list: &mut List, matches: impl Fn(&T) -> bool) -> Option<u32> {
        let (mut before, mut id) = (END, list.head);
        while id != END && !matches(&self[id]) {
            (before, id) = (id, self.nodes[id].next);
        }
        let after = (id != END).then(|| self.nodes[id].next)?;
        match before {
            END => list.head = after,
            _ => self.nodes[before].next = after,
        }
        if after == END {
            list.tail = before;
        }
        Some(id)
    }
}

impl<T> Index<u32> for Slab<T> {
    type Output = T;

    #[inline]
    fn index(&self, id: u32) -> &T {
        &self.nodes[id].value
    }
}

impl<T> IndexMut<u32> for Slab<T> {
    #[inline]
    fn index_mut(&mut self, id: u32) -> &mut T {
        &mut self.nodes[id].value
    }
}
