//! One part's timers, in order of time and then of setting.

use super::small_table::SmallTable;
use crate::time::NEVER;

/// A sorted ring. A part sets its timers almost in order, so a new one seldom passes another.
#[derive(Debug, Clone)]
pub struct Timers<T> {
    ring: SmallTable<(u64, T)>,
    head: u32,
    tail: u32,
    first_ns: u64,
}

impl<T: Copy + Default> Default for Timers<T> {
    fn default() -> Self {
        Timers { ring: SmallTable::with_length(4), head: 0, tail: 0, first_ns: NEVER }
    }
}

impl<T: Copy + Default> Timers<T> {
    /// The time of the earliest timer, or [`NEVER`] if none is set.
    #[inline(always)]
    pub fn first_ns(&self) -> u64 {
        self.first_ns
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.head == self.tail
    }

    /// The earliest timer's value. It means nothing if none is set.
    #[inline(always)]
    pub fn first(&self) -> &T {
        &self.ring.wrapping(self.head).1
    }

    #[inline(always)]
    pub fn latest_first(&self) -> impl Iterator<Item = (u64, T)> {
        let ages = 0..self.tail.wrapping_sub(self.head);
        ages.map(|age| *self.ring.wrapping(self.tail.wrapping_sub(age + 1)))
    }

    #[inline(always)]
    pub fn set(&mut self, time_ns: u64, value: T) {
        self.set_before(time_ns, value, |_| false);
    }

    /// Sets a timer that goes off before those of the same time that it `precedes`.
    #[inline(always)]
    pub fn set_before(&mut self, time_ns: u64, value: T, precedes: impl Fn(&T) -> bool) {
        if self.tail.wrapping_sub(self.head) == self.ring.count() {
            self.ring.repeat();
        }
        let mut place = self.tail;
        self.tail = place.wrapping_add(1);
        while place != self.head
            && let before = *self.ring.wrapping(place.wrapping_sub(1))
            && (before.0 > time_ns || before.0 == time_ns && precedes(&before.1))
        {
            *self.ring.wrapping_mut(place) = before;
            place = place.wrapping_sub(1);
        }
        *self.ring.wrapping_mut(place) = (time_ns, value);
        self.first_ns = self.first_ns.min(time_ns);
    }

    /// Takes the earliest timer, which must be set.
    #[inline(always)]
    pub fn pop(&mut self) -> (u64, T) {
        debug_assert!(!self.is_empty());
        let first = *self.ring.wrapping(self.head);
        self.head = self.head.wrapping_add(1);
        let next_ns = self.ring.wrapping(self.head).0;
        self.first_ns = if self.is_empty() { NEVER } else { next_ns };
        first
    }

    #[inline(always)]
    pub fn pop_due(&mut self, now_ns: u64) -> Option<T> {
        (self.first_ns <= now_ns).then(|| self.pop().1)
    }

    /// Takes back the earliest timer that matches.
    pub fn cancel(&mut self, matches: impl Fn(&T) -> bool) {
        let mut place = self.head;
        while !matches(&self.ring.wrapping(place).1) {
            place = place.wrapping_add(1);
            assert!(place != self.tail, "only a timer that is set is cancelled");
        }
        while place != self.head {
            *self.ring.wrapping_mut(place) = *self.ring.wrapping(place.wrapping_sub(1));
            place = place.wrapping_sub(1);
        }
        self.pop();
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::random::{Purpose, stream};

    #[test]
    fn timers_go_off_in_order_of_time_and_then_of_setting() {
        // The counters wrap round on the way.
        let start = u32::MAX - 100;
        let mut timers = Timers { head: start, tail: start, ..Timers::default() };
        let (mut model, mut rng) = (Vec::new(), stream(1, Purpose::Ageing));
        for now_ns in 0..3000 {
            let time_ns = now_ns + rng.random_range(0..40);
            timers.set(time_ns, now_ns);
            model.push((time_ns, now_ns));
            if now_ns % 7 == 0 {
                let (_, cancelled) = model.remove(rng.random_range(0..model.len()));
                timers.cancel(|&value| value == cancelled);
            }
            let due = model.extract_if(.., |timer| timer.0 == now_ns).map(|timer| timer.1);
            assert!(due.eq(std::iter::from_fn(|| timers.pop_due(now_ns))));
            assert_eq!(timers.first_ns(), model.iter().map(|it| it.0).min().unwrap_or(NEVER));
        }
    }
}
