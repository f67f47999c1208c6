//! The recent accesses to logical pages: every write, and each read that waits behind one.
//!
//! They lie in a ring, named by counters that only rise. Nothing is removed from its index, since an
//! access that has left the ring shows by its counter.

use std::ops::{Index, IndexMut};

use flashlane_base::store::SmallTable;
use flashlane_base::{Lpn, NEVER};

const BUCKETS_PER_ACCESS: u32 = 16;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Read,
    Write,
    /// A write of part of its page, which needs the old page.
    PartialWrite,
}

#[derive(Clone, Copy, Default)]
pub struct Access {
    lpn: Lpn,
    /// A write's data is in the controller until then. [`NEVER`] while that is not known.
    end_ns: u64,
    /// The last access before it in the same bucket of the index.
    previous: u32,
    /// How far on the next access to its page is, if that waits for this one, or else 0.
    pub to_successor: u32,
    pub command: u32,
    pub kind: Kind,
    /// It waits for so many things: its own data, and the access before it.
    pub obstacles: u8,
    /// Whether it has taken effect, so that the next access to its page may.
    pub has_acted: bool,
}

/// What earlier accesses mean for a new one to their page.
#[derive(Clone, Copy)]
pub enum Hazard {
    None,
    /// The controller has the page's newest data.
    Held,
    /// This access has yet to take effect.
    Behind(u32),
}

#[derive(Clone)]
pub struct Accesses {
    ring: SmallTable<Access>,
    head: u32,
    tail: u32,
    /// By a hash of the LPN, the newest access.
    index: SmallTable<u32>,
}

impl Default for Accesses {
    fn default() -> Accesses {
        let (ring, index) =
            (SmallTable::with_length(16), SmallTable::with_length(16 * BUCKETS_PER_ACCESS));
        Accesses { ring, head: 1, tail: 1, index }
    }
}

impl Accesses {
    /// The counter that the next access will have.
    #[inline(always)]
    pub fn next(&self) -> u32 {
        self.tail
    }

    #[inline(always)]
    fn bucket(lpn: Lpn) -> u32 {
        (lpn.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
    }

    /// The accesses of a page's bucket that have not ended, newest first.
    #[inline(always)]
    fn in_bucket(&self, lpn: Lpn, now_ns: u64) -> impl Iterator<Item = u32> {
        let (mut counter, mut last_age) = (*self.index.wrapping(Accesses::bucket(lpn)), 0);
        let all = std::iter::from_fn(move || {
            let age = self.tail.wrapping_sub(counter);
            (age <= self.tail.wrapping_sub(self.head) && age > last_age).then(|| {
                last_age = age;
                let previous = self[counter].previous;
                std::mem::replace(&mut counter, previous)
            })
        });
        all.filter(move |&counter| self[counter].end_ns > now_ns)
    }

    #[inline(always)]
    pub fn hazard(&self, lpn: Lpn, now_ns: u64) -> Hazard {
        match self.in_bucket(lpn, now_ns).find(|&counter| self[counter].lpn == lpn) {
            None => Hazard::None,
            Some(newest) if self[newest].has_acted => Hazard::Held,
            Some(newest) => Hazard::Behind(newest),
        }
    }

    /// Whether the controller has data of an access's page.
    #[inline(always)]
    pub fn is_held(&self, counter: u32, now_ns: u64) -> bool {
        let lpn = self[counter].lpn;
        self.in_bucket(lpn, now_ns).any(|other| self[other].lpn == lpn && self[other].has_acted)
    }

    #[inline(always)]
    pub fn lpn(&self, counter: u32) -> Lpn {
        self[counter].lpn
    }

    /// Adds an access that waits for its data, unless it is a read, and for the one before it on its page.
    #[inline(always)]
    pub fn push(&mut self, lpn: Lpn, command: u32, kind: Kind, now_ns: u64) {
        if self.tail.wrapping_sub(self.head) == self.ring.count() {
            self.make_room(now_ns);
        }
        let (counter, mut obstacles) = (self.tail, u8::from(kind != Kind::Read));
        // Accesses that have ended are left out of the chain, or a hot page would make it long.
        let newest = self.in_bucket(lpn, now_ns).next();
        if newest.is_some()
            && let Hazard::Behind(before) = self.hazard(lpn, now_ns)
        {
            self[before].to_successor = counter.wrapping_sub(before);
            obstacles += 1;
        }
        let previous = newest.unwrap_or(counter);
        self[counter] =
            Access { lpn, end_ns: NEVER, previous, command, kind, obstacles, ..Access::default() };
        *self.index.wrapping_mut(Accesses::bucket(lpn)) = counter;
        self.tail = counter.wrapping_add(1);
    }

    /// Drops the oldest accesses as far as they have ended, and doubles a ring that stays half full.
    #[inline(never)]
    fn make_room(&mut self, now_ns: u64) {
        while self.head != self.tail && self[self.head].end_ns <= now_ns {
            self.head = self.head.wrapping_add(1);
        }
        let length = self.tail.wrapping_sub(self.head);
        if length > self.ring.count() / 2 {
            self.ring.repeat();
            let gone = self.head.wrapping_sub(1);
            self.index = (0..self.ring.count() * BUCKETS_PER_ACCESS).map(|_| gone).collect();
            for counter in (0..length).map(|age| gone.wrapping_add(1 + age)) {
                let access = self.ring.wrapping_mut(counter);
                let newest = self.index.wrapping_mut(Accesses::bucket(access.lpn));
                access.previous = std::mem::replace(newest, counter);
            }
        }
    }

    /// Returns the access's command.
    #[inline(always)]
    pub fn end_at(&mut self, counter: u32, end_ns: u64) -> u32 {
        self[counter].end_ns = end_ns;
        self[counter].command
    }
}

impl Index<u32> for Accesses {
    type Output = Access;

    #[inline(always)]
    fn index(&self, counter: u32) -> &Access {
        self.ring.wrapping(counter)
    }
}

impl IndexMut<u32> for Accesses {
    #[inline(always)]
    fn index_mut(&mut self, counter: u32) -> &mut Access {
        self.ring.wrapping_mut(counter)
    }
}
