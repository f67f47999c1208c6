//! Stripe locks, which keep the accesses to a stripe in order where they would disturb each other.
//!
//! A *column* is the pages at one offset of every chunk of a stripe, which share a page of parity.
//! Two changes conflict if they share a column. A read conflicts only with a change of its own pages.

use std::ops::{Index, IndexMut, Range};

use flashlane_base::store::Slab;
use flashlane_workload::{Op, Request};
use rustc_hash::FxHashMap;

use super::layout::Stripe;
use crate::stack::{HostId, Token};

const END: u32 = u32::MAX;

/// What a request of the host does in one stripe.
#[derive(Clone, Default)]
pub struct Access {
    pub host: HostId,
    /// It has only the bytes in this stripe.
    pub request: Request,
    pub stripe: Stripe,
    /// On each drive: the bytes of its columns, and the pages.
    pub columns: Range<u64>,
    pub column_pages: Range<u64>,
    /// The host's pages.
    pub pages: Range<u64>,
    pub step: Step,
    pub parts_left: u32,
    /// Under `--check`: for each column, the exclusive or of what it has read.
    pub sum: Vec<Token>,
    /// The next access to its stripe.
    pub next: u32,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Step {
    #[default]
    Waiting,
    ReadingOld,
    Writing,
    /// A read that is served from the other drives.
    Rebuilding,
}

pub fn overlap(one: &Range<u64>, other: &Range<u64>) -> bool {
    one.start < other.end && other.start < one.end
}

impl Access {
    fn conflicts_with(&self, other: &Access) -> bool {
        match [self, other].map(|it| it.request.op == Op::Read) {
            [true, true] => false,
            [false, false] => overlap(&self.column_pages, &other.column_pages),
            _ => overlap(&self.pages, &other.pages),
        }
    }
}

/// The accesses that hold or await a lock, in a list for each stripe, oldest first.
#[derive(Clone, Default)]
pub struct Locks {
    accesses: Slab<Access>,
    firsts: FxHashMap<u64, u32>,
}

impl Locks {
    pub fn is_empty(&self) -> bool {
        self.accesses.is_empty()
    }

    fn list_from(&self, first: u32) -> impl Iterator<Item = u32> {
        let existing = |id: u32| (id != END).then_some(id);
        std::iter::successors(existing(first), move |&id| existing(self[id].next))
    }

    /// Whether any write or trim of a stripe, running or waiting, passes a test.
    #[inline]
    pub fn any_change(&self, stripe: u64, test: impl Fn(&Access) -> bool) -> bool {
        let is_hit = |id: u32| self[id].request.op != Op::Read && test(&self[id]);
        self.firsts.get(&stripe).is_some_and(|&first| self.list_from(first).any(is_hit))
    }

    /// Those of these stripes that have an access, in order.
    pub fn locked_among(&self, stripes: Range<u64>) -> Vec<u64> {
        let mut locked: Vec<u64> = match stripes.end - stripes.start < self.firsts.len() as u64 {
            true => stripes.filter(|it| self.firsts.contains_key(it)).collect(),
            false => self.firsts.keys().copied().filter(|it| stripes.contains(it)).collect(),
        };
        locked.sort_unstable();
        locked
    }

    /// Puts an access last in its stripe. Returns its number, and whether it may start.
    #[inline]
    pub fn add(&mut self, access: Access) -> (u32, bool) {
        let stripe = access.stripe.number;
        let id = self.accesses.insert(Access { next: END, ..access });
        let first = *self.firsts.entry(stripe).or_insert(id);
        if first == id {
            return (id, true);
        }
        let may_start = self.may_start(first, id);
        let last = self.list_from(first).last().unwrap_or(first);
        self[last].next = id;
        (id, may_start)
    }

    fn may_start(&self, first: u32, id: u32) -> bool {
        let mut earlier = self.list_from(first).take_while(|&it| it != id);
        !earlier.any(|it| self[it].conflicts_with(&self[id]))
    }

    /// Removes an access, and lists the accesses that waited only for it.
    #[inline]
    pub fn remove(&mut self, id: u32, freed: &mut Vec<u32>) {
        let (stripe, next) = (self[id].stripe.number, self[id].next);
        let mut first = self.firsts.remove(&stripe).expect("an access is in its stripe's list");
        if first == id {
            first = next;
        } else {
            let before = self.list_from(first).find(|&it| self[it].next == id);
            self[before.expect("an access is in its stripe's list")].next = next;
        }
        if first != END {
            self.firsts.insert(stripe, first);
            let waited = self.list_from(next).filter(|&it| self[it].conflicts_with(&self[id]));
            freed.extend(waited.filter(|&it| self.may_start(first, it)));
        }
        self.accesses.release(id);
    }
}

impl Index<u32> for Locks {
    type Output = Access;

    #[inline(always)]
    fn index(&self, id: u32) -> &Access {
        &self.accesses[id]
    }
}

impl IndexMut<u32> for Locks {
    #[inline(always)]
    fn index_mut(&mut self, id: u32) -> &mut Access {
        &mut self.accesses[id]
    }
}
