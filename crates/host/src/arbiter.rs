//! Which submission queue the drive fetches from next.

use std::collections::VecDeque;

use crate::settings::{Arbitration, HostSettings};

#[derive(Clone, Copy)]
struct Queue {
    /// Requests that it may give in one turn.
    burst: u32,
    /// Submitted, and not yet fetched.
    waiting: u32,
    /// Fetched, and not yet completed.
    held: u32,
}

/// Queues are numbered from 0. No call looks at any queue but the one that it concerns.
#[derive(Clone)]
pub struct Arbiter {
    queues: Vec<Queue>,
    /// Exactly those that have a request waiting and are under the fetch size, in order of turn.
    ready: VecDeque<u32>,
    /// What the first of them has given in this turn.
    given: u32,
    fetch_size: u32,
}

impl Arbiter {
    pub fn new(settings: &HostSettings, weights: impl Iterator<Item = u32>) -> Arbiter {
        let is_weighted = settings.arbitration == Arbitration::Weighted;
        let queue =
            |weight| Queue { burst: if is_weighted { weight } else { 1 }, waiting: 0, held: 0 };
        Arbiter {
            queues: weights.map(queue).collect(),
            ready: VecDeque::new(),
            given: 0,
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

    /// The queue whose turn it is.
    #[inline]
    pub fn next_queue(&self) -> Option<u32> {
        self.ready.front().copied()
    }

    /// The drive has taken a request from that queue.
    #[inline]
    pub fn fetched(&mut self) {
        let number = self.ready[0];
        let queue = &mut self.queues[number as usize];
        (queue.waiting, queue.held, self.given) =
            (queue.waiting - 1, queue.held + 1, self.given + 1);
        let is_ready = queue.waiting > 0 && queue.held < self.fetch_size;
        if !is_ready || self.given == queue.burst {
            self.ready.pop_front();
            self.given = 0;
            if is_ready {
                self.ready.push_back(number);
            }
        }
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
