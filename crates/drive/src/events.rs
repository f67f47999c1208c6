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

    #[inline]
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

#[derive(Default)]
pub struct Events {
    /// Time, posting order and event in one number, so that one comparison orders them.
    heap: BinaryHeap<Reverse<u128>>,
    posted: u32,
}

impl Events {
    #[inline]
    pub fn post(&mut self, time_ns: u64, event: Event) {
        self.posted = self.posted.wrapping_add(1);
        let key = u128::from(time_ns) << 64 | u128::from(self.posted) << 32;
        self.heap.push(Reverse(key | u128::from(event.pack())));
    }

    #[inline]
    pub fn next_ns(&self) -> u64 {
        self.heap.peek().map_or(NEVER, |key| (key.0 >> 64) as u64)
    }

    #[inline]
    pub fn pop_due(&mut self, now_ns: u64) -> Option<Event> {
        if self.next_ns() > now_ns {
            return None;
        }
        self.heap.pop().map(|key| Event::unpack(key.0 as u32))
    }
}
