//! Which submission queue the drive fetches from next.

use std::collections::VecDeque;

use crate::settings::{Arbitration, HostSettings};

#[derive(Clone, Copy)]
struct Queue {
    /// Requests that it may give in one turn.
    burst: u32,
    /// What it has given in this turn.
    given: u32,
    /// Submitted, and not yet fetched.
    waiting: u32,
    /// Fetched, and not yet completed.
    held: u32,
}

/// What the drive has for a queue's next request.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Room {
    None,
    Contended,
    /// The queues compete for something else, so this request uses up none of a turn.
    Spare,
}

/// Queues are numbered from 0.
#[derive(Clone)]
pub struct Arbiter {
    queues: Vec<Queue>,
    /// Exactly those that have a request waiting and are under the fetch size, in order of turn.
    ready: VecDeque<u32>,
    fetch_size: u32,
}

impl Arbiter {
    pub fn new(settings: &HostSettings, weights: impl Iterator<Item = u32>) -> Arbiter {
        let is_weighted = settings.arbitration == Arbitration::Weighted;
        let queue = |weight| Queue {
            burst: if is_weighted { weight } else { 1 },
            given: 0,
            waiting: 0,
            held: 0,
        };
        Arbiter {
            queues: weights.map(queue).collect(),
            ready: VecDeque::new(),
            fetch_size: settings.fetch_size.unwrap_or(u32::MAX),
        }
    }

    #[inline]
    pub fn submitted(&mut self, number: u32) {
        let queue = &mut self.queues[number as usize];
        queue.waiting += 1;
        if queue.waiting == 1 && queue.held < self.fetch_size {
            self.ready.push_back(number);
        }
    }

    /// Whether some queue has a longer turn than another.
    pub fn is_uneven(&self) -> bool {
        self.queues.iter().any(|it| it.burst != self.queues[0].burst)
    }

    /// Takes a request from the first queue in turn whose next one has room, and returns that queue.
    /// Those that are passed over keep their turns.
    #[inline]
    pub fn fetch(&mut self, room_for: impl Fn(u32) -> Room) -> Option<u32> {
        let mut rooms = self.ready.iter().map(|&number| room_for(number)).enumerate();
        let (place, room) = rooms.find(|&(_, room)| room != Room::None)?;
        let (number, cost) = (self.ready[place], u32::from(room == Room::Contended));
        let queue = &mut self.queues[number as usize];
        (queue.waiting, queue.held, queue.given) =
            (queue.waiting - 1, queue.held + 1, queue.given + cost);
        let is_ready = queue.waiting > 0 && queue.held < self.fetch_size;
        if !is_ready || queue.given == queue.burst {
            self.ready.remove(place);
            queue.given = 0;
            if is_ready {
                self.ready.push_back(number);
            }
        }
        Some(number)
    }

    #[inline]
    pub fn completed(&mut self, number: u32) {
        let queue = &mut self.queues[number as usize];
        if queue.held == self.fetch_size && queue.waiting > 0 {
            self.ready.push_back(number);
        }
        queue.held -= 1;
    }
}
