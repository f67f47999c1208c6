//! What will happen, in order of time and then of posting.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

pub const NEVER: u64 = u64::MAX;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Event {
    /// A channel may have work that can now start.
    Wake { channel: u32 },
    /// A die's program, erase or copyback has ended.
    CellsDone { die: u32 },
    /// One page of a die's read has crossed the channel.
    PageOut { die: u32 },
    /// The data of a host page has reached its die.
    PageIn { task: u32 },
    /// A request's data has crossed the host link.
    LinkDone { request: u32 },
}

impl Event {
    #[inline]
    fn pack(self) -> u32 {
        let (kind, id) = match self {
            Event::Wake { channel } => (0, channel),
            Event::CellsDone { die } => (1, die),
            Event::PageOut { die } => (2, die),
            Event::PageIn { task } => (3, task),
            Event::LinkDone { request } => (4, request),
        };
        id << 3 | kind
    }

    #[inline(always)]
    fn unpack(bits: u32) -> Event {
        let id = bits >> 3;
        match bits & 7 {
            0 => Event::Wake { channel: id },
            1 => Event::CellsDone { die: id },
            2 => Event::PageOut { die: id },
            3 => Event::PageIn { task: id },
            _ => Event::LinkDone { request: id },
        }
    }
}

/// Time, posting order and event in one number, so that one comparison orders them.
type Key = u128;

const NOTHING: Key = Key::MAX;

/// Cells take so long, and so nearly the same time, that their ends are posted almost in order: a
/// sorted queue holds those. The few other events that are pending at once go in a heap.
pub struct Events {
    /// Sorted from `first_cell` on, and closed by `NOTHING`.
    cells: Vec<Key>,
    first_cell: usize,
    others: BinaryHeap<Reverse<Key>>,
    first_other: Key,
    next_ns: u64,
    posted: u32,
}

impl Default for Events {
    fn default() -> Events {
        Events {
            cells: vec![NOTHING],
            first_cell: 0,
            others: BinaryHeap::new(),
            first_other: NOTHING,
            next_ns: NEVER,
            posted: 0,
        }
    }
}

impl Events {
    #[inline(always)]
    pub fn post(&mut self, time_ns: u64, event: Event) {
        self.posted = self.posted.wrapping_add(1);
        let key = Key::from(time_ns) << 64 | Key::from(self.posted) << 32 | Key::from(event.pack());
        self.next_ns = self.next_ns.min(time_ns);
        if !matches!(event, Event::CellsDone { .. }) {
            self.first_other = self.first_other.min(key);
            return self.others.push(Reverse(key));
        }
        self.cells.push(NOTHING);
        let pending = &mut self.cells[self.first_cell..];
        let mut place = pending.len() - 2;
        while place > 0 && (pending[place - 1] >> 64) as u64 > time_ns {
            pending[place] = pending[place - 1];
            place -= 1;
        }
        pending[place] = key;
    }

    #[inline(always)]
    pub fn next_ns(&self) -> u64 {
        self.next_ns
    }

    #[inline(always)]
    pub fn pop_due(&mut self, now_ns: u64) -> Option<Event> {
        if self.next_ns > now_ns {
            return None;
        }
        let (cell, other) = (self.cells[self.first_cell], self.first_other);
        let (due, next) = if cell < other {
            self.first_cell += 1;
            if self.first_cell >= 256 {
                self.drop_past_cells();
            }
            (cell, self.cells[self.first_cell].min(other))
        } else {
            self.others.pop();
            self.first_other = self.others.peek().map_or(NOTHING, |it| it.0);
            (other, self.first_other.min(cell))
        };
        self.next_ns = (next >> 64) as u64;
        Some(Event::unpack(due as u32))
    }

    #[cold]
    fn drop_past_cells(&mut self) {
        self.cells.drain(..std::mem::take(&mut self.first_cell));
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::random::{Purpose, stream};

    #[test]
    fn events_come_in_order_of_time_and_then_of_posting() {
        let (mut events, mut model) = (Events::default(), Vec::new());
        let mut rng = stream(1, Purpose::Ageing);
        for now_ns in 0..5000 {
            let event = if rng.random() {
                Event::CellsDone { die: now_ns }
            } else {
                Event::PageOut { die: now_ns }
            };
            let (now_ns, delay_ns) = (u64::from(now_ns), rng.random_range(0..40));
            events.post(now_ns + delay_ns, event);
            model.push((now_ns + delay_ns, event));
            let due: Vec<_> = model.extract_if(.., |it| it.0 == now_ns).map(|it| it.1).collect();
            assert_eq!(std::iter::from_fn(|| events.pop_due(now_ns)).collect::<Vec<_>>(), due);
            assert_eq!(events.next_ns(), model.iter().map(|it| it.0).min().unwrap_or(NEVER));
        }
    }
}
