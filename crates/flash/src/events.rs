//! What will happen, in order of time and then of posting.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use flashlane_base::store::Ring;
use flashlane_base::{DieId, NEVER};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Event {
    /// A channel may have work that can now start.
    Wake { channel: u32 },
    /// A die's program, erase or copyback has ended.
    CellsDone { die: DieId },
    /// One page of a die's read has crossed the channel.
    PageOut { die: DieId },
    /// The data of a program has reached its die.
    PageIn { op: u32 },
    /// A timer that the host has set.
    Timer { id: u32, lane: Option<Lane> },
}

/// Timers that are set in the order in which they go off.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Lane(u32);

impl Lane {
    const COUNT: usize = 4;

    pub const fn new(number: usize) -> Lane {
        assert!(number < Lane::COUNT);
        Lane(number as u32)
    }
}

const KIND_BITS: u32 = 4;
const FIRST_LANE: u32 = 8;

impl Event {
    #[inline]
    fn pack(self) -> u32 {
        let (kind, id) = match self {
            Event::Wake { channel } => (0, channel),
            Event::CellsDone { die } => (1, die.0),
            Event::PageOut { die } => (2, die.0),
            Event::PageIn { op } => (3, op),
            Event::Timer { id, lane } => (lane.map_or(4, |it| FIRST_LANE + it.0), id),
        };
        id << KIND_BITS | kind
    }

    #[inline(always)]
    fn unpack(bits: u32) -> Event {
        let id = bits >> KIND_BITS;
        match bits & ((1 << KIND_BITS) - 1) {
            0 => Event::Wake { channel: id },
            1 => Event::CellsDone { die: DieId(id) },
            2 => Event::PageOut { die: DieId(id) },
            3 => Event::PageIn { op: id },
            kind => Event::Timer { id, lane: kind.checked_sub(FIRST_LANE).map(Lane) },
        }
    }
}

/// Time, posting order and event in one number, so that one comparison orders them.
type Key = u128;

const NOTHING: Key = Key::MAX;

/// Cells take so long, and so nearly the same time, that their ends are posted almost in order: a
/// sorted ring holds those. The few other events that are pending at once go in a heap. Of the timers of a
/// lane, which may be thousands, only the first is there.
#[derive(Clone)]
pub struct Events {
    /// Sorted from `first_cell` to `cells_end`, which holds `NOTHING`.
    cells: Ring<Key>,
    first_cell: u32,
    cells_end: u32,
    others: BinaryHeap<Reverse<Key>>,
    first_other: Key,
    /// The rest of each lane, and whether it has a timer in the heap.
    lanes: [(VecDeque<Key>, bool); Lane::COUNT],
    next_ns: u64,
    posted: u32,
}

impl Events {
    pub fn new(dies: u32) -> Events {
        Events {
            // A die runs one command at a time.
            cells: Ring::filled(dies + 1, NOTHING),
            first_cell: 0,
            cells_end: 0,
            others: BinaryHeap::new(),
            first_other: NOTHING,
            lanes: Default::default(),
            next_ns: NEVER,
            posted: 0,
        }
    }

    #[inline(always)]
    pub fn post(&mut self, time_ns: u64, event: Event) {
        if self.posted == u32::MAX {
            self.renumber();
        }
        self.posted += 1;
        let key = Key::from(time_ns) << 64 | Key::from(self.posted) << 32 | Key::from(event.pack());
        self.next_ns = self.next_ns.min(time_ns);
        if let Event::Timer { lane: Some(lane), .. } = event {
            let (waiting, is_in_heap) = &mut self.lanes[lane.0 as usize];
            debug_assert!(waiting.back().is_none_or(|&last| last < key));
            if std::mem::replace(is_in_heap, true) {
                return waiting.push_back(key);
            }
        }
        if !matches!(event, Event::CellsDone { .. }) {
            self.first_other = self.first_other.min(key);
            return self.others.push(Reverse(key));
        }
        let mut place = self.cells_end;
        self.cells_end = place.wrapping_add(1);
        self.cells[self.cells_end] = NOTHING;
        while place != self.first_cell
            && let before = self.cells[place.wrapping_sub(1)]
            && due_ns(before) > time_ns
        {
            self.cells[place] = before;
            place = place.wrapping_sub(1);
        }
        self.cells[place] = key;
    }

    /// Takes back the end of a die's cells.
    pub fn cancel_cells_done(&mut self, die: DieId) {
        let (mut place, packed) = (self.first_cell, Event::CellsDone { die }.pack());
        while self.cells[place] as u32 != packed {
            assert!(place != self.cells_end, "only a running operation is suspended");
            place = place.wrapping_add(1);
        }
        while place != self.first_cell {
            self.cells[place] = self.cells[place.wrapping_sub(1)];
            place = place.wrapping_sub(1);
        }
        self.first_cell = place.wrapping_add(1);
        self.next_ns = due_ns(self.cells[self.first_cell]).min(due_ns(self.first_other));
    }

    /// Posts what is pending again from 1, so that ties keep their order however long the run is.
    #[cold]
    fn renumber(&mut self) {
        let next =
            || (self.next_ns != NEVER).then(|| Some((self.next_ns, self.pop_due(NEVER)?)))?;
        let pending: Vec<_> = std::iter::from_fn(next).collect();
        self.posted = 0;
        pending.into_iter().for_each(|(time_ns, event)| self.post(time_ns, event));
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
        if cell < other {
            self.first_cell = self.first_cell.wrapping_add(1);
            self.next_ns = due_ns(self.cells[self.first_cell]).min(due_ns(other));
            return Some(Event::CellsDone { die: DieId(cell as u32 >> KIND_BITS) });
        }
        let (event, mut successor) = (Event::unpack(other as u32), None);
        if let Event::Timer { lane: Some(lane), .. } = event {
            let (waiting, is_in_heap) = &mut self.lanes[lane.0 as usize % Lane::COUNT];
            successor = waiting.pop_front();
            *is_in_heap = successor.is_some();
        }
        match successor {
            Some(key) => _ = self.others.peek_mut().map(|mut first| *first = Reverse(key)),
            None => _ = self.others.pop(),
        }
        self.first_other = self.others.peek().map_or(NOTHING, |it| it.0);
        self.next_ns = due_ns(self.first_other).min(due_ns(cell));
        Some(event)
    }
}

#[inline(always)]
fn due_ns(key: Key) -> u64 {
    (key >> 64) as u64
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use flashlane_base::random::{Purpose, stream};

    #[test]
    fn events_come_in_order_of_time_and_then_of_posting() {
        let (mut events, mut model) = (Events::new(40), Vec::new());
        // The count of postings runs out half way.
        events.posted = u32::MAX - 2500;
        let mut rng = stream(1, Purpose::Ageing);
        for now_ns in 0..5000 {
            let (event, delay_ns) = match rng.random_range(0..4) {
                0 => (Event::CellsDone { die: DieId(now_ns) }, rng.random_range(0..40)),
                1 => (Event::PageOut { die: DieId(now_ns) }, rng.random_range(0..40)),
                lane => (Event::Timer { id: now_ns, lane: Some(Lane::new(lane)) }, 5 * lane as u64),
            };
            let now_ns = u64::from(now_ns);
            events.post(now_ns + delay_ns, event);
            model.push((now_ns + delay_ns, event));
            let due: Vec<_> = model.extract_if(.., |it| it.0 == now_ns).map(|it| it.1).collect();
            assert_eq!(std::iter::from_fn(|| events.pop_due(now_ns)).collect::<Vec<_>>(), due);
            assert_eq!(events.next_ns(), model.iter().map(|it| it.0).min().unwrap_or(NEVER));
        }
    }
}
