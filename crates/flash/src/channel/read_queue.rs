//! The reads that wait for one read group, oldest first, with an index to find multi-plane partners.

use flashlane_base::Ppa;
use flashlane_base::store::SmallTable;

use crate::transaction::{Cause, Tag, Transaction};

const PUSHES_PER_RESIZE: u32 = 1 << 10;

/// A [`Transaction`] that reads, in few enough bytes to be held by value.
#[derive(Clone, Copy, Default)]
pub struct Read {
    pub at: Ppa,
    pub ftl_tag: u32,
    pub tag: Option<Tag>,
    pub queued_ns: u64,
    /// Its place among all submissions, which wraps round.
    pub order: u32,
    /// The counter of the last read before it in the same bucket of the index.
    previous: u32,
    pub sectors: u16,
    pub pages: u16,
    pub tenant: u16,
    pub cause: Cause,
    pub role: Role,
}

const _: () = assert!(size_of::<Read>() == 48);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Plain,
    /// Its end is reported to the FTL, with its `ftl_tag`.
    Reported,
    /// It is half of a move of page mapping's GC, and is never queued.
    GcStep,
    /// It has left from the middle of the queue.
    Taken,
}

impl Read {
    #[inline(always)]
    pub fn new(transaction: &Transaction, queued_ns: u64, order: u64) -> Read {
        let Transaction { at, cause, sectors, pages, tag, ftl_tag, tenant, .. } = *transaction;
        let (role, ftl_tag) = ftl_tag.map_or((Role::Plain, 0), |it| (Role::Reported, it));
        Read {
            at,
            ftl_tag,
            tag,
            queued_ns,
            order: order as u32,
            sectors,
            pages,
            cause,
            tenant,
            role,
            ..Read::default()
        }
    }

    /// The tag under which the FTL hears of its end, if it does.
    #[inline(always)]
    pub fn reported_as(&self) -> Option<u32> {
        (self.role == Role::Reported).then_some(self.ftl_tag)
    }

    #[inline]
    pub fn transaction(&self) -> Transaction {
        let Read { at, cause, sectors, pages, tag, tenant, .. } = *self;
        let ftl_tag = self.reported_as();
        Transaction { sectors, pages, tag, ftl_tag, tenant, ..Transaction::read(at, cause) }
    }

    #[inline(always)]
    pub fn is_older_than(&self, other: &Read) -> bool {
        (self.order.wrapping_sub(other.order) as i32) < 0
    }
}

/// Reads are named by counters that only rise, so the index needs no removal: an entry that has
/// left the queue shows by its counter.
#[derive(Clone)]
pub struct ReadQueue {
    ring: SmallTable<Read>,
    head: u32,
    tail: u32,
    /// Its greatest length since it was last resized, or might have been.
    longest: u32,
    /// By a hash of plane and row, the newest read.
    index: SmallTable<u32>,
    /// Which bits of a block's number belong to its row: all, or none.
    block_mask: u32,
}

impl Default for ReadQueue {
    fn default() -> ReadQueue {
        ReadQueue::new(true)
    }
}

impl ReadQueue {
    pub fn new(needs_same_block: bool) -> ReadQueue {
        let (ring, index) = (SmallTable::with_length(1), SmallTable::with_length(4));
        ReadQueue {
            ring,
            head: 0,
            tail: 0,
            longest: 0,
            index,
            block_mask: if needs_same_block { u32::MAX } else { 0 },
        }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.head == self.tail
    }

    /// The oldest read's counter, if the queue is not empty.
    #[inline(always)]
    pub fn oldest(&self) -> u32 {
        self.head
    }

    #[inline(always)]
    pub fn get(&self, counter: u32) -> &Read {
        self.ring.wrapping(counter)
    }

    /// The counters of the waiting reads, oldest first.
    #[inline]
    pub fn counters(&self) -> impl Iterator<Item = u32> {
        let all = (0..self.tail.wrapping_sub(self.head)).map(|age| self.head.wrapping_add(age));
        all.filter(|&counter| self.get(counter).role != Role::Taken)
    }

    /// Whether the read of this counter still waits.
    pub fn holds(&self, counter: u32) -> bool {
        counter.wrapping_sub(self.head) < self.tail.wrapping_sub(self.head)
            && self.get(counter).role != Role::Taken
    }

    #[inline(always)]
    fn bucket(&self, at: Ppa) -> u32 {
        let row = (at.block & self.block_mask) << 8 ^ at.page;
        (row.wrapping_mul(0x9e37_79b1) >> 10).wrapping_add(at.plane.0)
    }

    #[inline(always)]
    pub fn push(&mut self, read: Read) {
        let length = self.tail.wrapping_sub(self.head);
        self.longest = self.longest.max(length);
        if length == self.ring.count() || self.tail.is_multiple_of(PUSHES_PER_RESIZE) {
            self.resize();
        }
        self.store(self.tail, read);
        self.tail = self.tail.wrapping_add(1);
    }

    #[inline(always)]
    fn store(&mut self, counter: u32, read: Read) {
        let bucket = self.bucket(read.at);
        let previous = std::mem::replace(self.index.wrapping_mut(bucket), counter);
        *self.ring.wrapping_mut(counter) = Read { previous, ..read };
    }

    /// Doubles a full ring. Halves one that has long been nearly empty, since its reads would
    /// otherwise go on sweeping through memory that one burst needed.
    #[cold]
    fn resize(&mut self) {
        let (size, longest) = (self.ring.count(), std::mem::take(&mut self.longest));
        let size = match longest {
            _ if longest == size => 2 * size,
            _ if longest < size / 4 => size / 2,
            _ => return,
        };
        let old = std::mem::replace(&mut self.ring, SmallTable::with_length(size));
        self.index = SmallTable::with_length(4 * size);
        for age in 0..self.tail.wrapping_sub(self.head) {
            let counter = self.head.wrapping_add(age);
            self.store(counter, *old.wrapping(counter));
        }
    }

    #[inline(always)]
    pub fn take(&mut self, counter: u32) -> Read {
        let read = *self.get(counter);
        self.ring.wrapping_mut(counter).role = Role::Taken;
        while self.head != self.tail && self.get(self.head).role == Role::Taken {
            self.head = self.head.wrapping_add(1);
        }
        read
    }

    /// The oldest read of this plane and row that `may_run`.
    #[inline(always)]
    pub fn find_in_row(&self, at: Ppa, may_run: impl Fn(&Read) -> bool) -> Option<u32> {
        let (mut counter, mut last_age, mut found) =
            (*self.index.wrapping(self.bucket(at)), 0, None);
        while let age = self.tail.wrapping_sub(counter)
            && age > last_age
            && age <= self.tail.wrapping_sub(self.head)
        {
            let read = self.get(counter);
            let fits = (read.at.plane, read.at.page) == (at.plane, at.page)
                && (read.at.block ^ at.block) & self.block_mask == 0;
            if fits && read.role != Role::Taken && may_run(read) {
                found = Some(counter);
            }
            (counter, last_age) = (read.previous, age);
        }
        found
    }
}
