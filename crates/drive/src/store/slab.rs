//! A pool of records with stable numbers, and first-in first-out lists threaded through it.

use std::ops::{Index, IndexMut};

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

    /// The record of a list that has just one.
    #[inline]
    pub fn only(&self) -> Option<u32> {
        self.front().filter(|&head| head == self.tail)
    }

    #[inline]
    pub fn front(&self) -> Option<u32> {
        (self.head != END).then_some(self.head)
    }
}

struct Node<T> {
    value: T,
    next: u32,
}

pub struct Slab<T> {
    nodes: Vec<Node<T>>,
    free: u32,
    length: u32,
}

impl<T> Default for Slab<T> {
    fn default() -> Slab<T> {
        Slab { nodes: Vec::new(), free: END, length: 0 }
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

    #[inline(always)]
    pub fn insert(&mut self, value: T) -> u32 {
        let id = self.free;
        self.length += 1;
        match self.nodes.get_mut(id as usize) {
            Some(node) => (self.free, node.value) = (node.next, value),
            None => {
                self.nodes.push(Node { value, next: END });
                return self.length - 1;
            }
        }
        id
    }

    /// Frees a record that is in no list. It stays readable until the next `insert`.
    #[inline]
    pub fn release(&mut self, id: u32) {
        self.nodes[id as usize].next = std::mem::replace(&mut self.free, id);
        self.length -= 1;
    }

    #[inline]
    pub fn push(&mut self, list: &mut List, id: u32) {
        self.nodes[id as usize].next = END;
        match list.head {
            END => list.head = id,
            _ => self.nodes[list.tail as usize].next = id,
        }
        list.tail = id;
    }

    #[inline]
    pub fn pop(&self, list: &mut List) -> Option<u32> {
        let id = list.front()?;
        list.head = self.nodes[id as usize].next;
        Some(id)
    }

    /// Takes the first record that matches out of a list.
    #[inline]
    pub fn extract(&mut self, list: &mut List, matches: impl Fn(&T) -> bool) -> Option<u32> {
        let (mut before, mut id) = (END, list.head);
        while id != END && !matches(&self[id]) {
            (before, id) = (id, self.nodes[id as usize].next);
        }
        let after = self.nodes.get(id as usize)?.next;
        match before {
            END => list.head = after,
            _ => self.nodes[before as usize].next = after,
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
        &self.nodes[id as usize].value
    }
}

impl<T> IndexMut<u32> for Slab<T> {
    #[inline]
    fn index_mut(&mut self, id: u32) -> &mut T {
        &mut self.nodes[id as usize].value
    }
}
