//! When each channel next needs attention. A channel overwrites its own slot, so there is no queue
//! of events.

use flashlane_base::NEVER;
use flashlane_base::store::MAX_FAN_OUT;

const NODES: usize = 2 * MAX_FAN_OUT as usize;

/// A tournament tree, whose leaves are the channels. Node 1 is the root.
#[derive(Clone)]
pub struct Agenda {
    times_ns: [u64; NODES],
    leaves: usize,
}

impl Agenda {
    pub fn new(channels: u32) -> Agenda {
        Agenda { times_ns: [NEVER; NODES], leaves: channels.next_power_of_two() as usize }
    }

    #[inline(always)]
    pub fn first_ns(&self) -> u64 {
        self.times_ns[1]
    }

    /// The lowest of the channels that are due first.
    #[inline(always)]
    pub fn first_channel(&self) -> u32 {
        let mut node = 1;
        while node < self.leaves {
            node = 2 * node + usize::from(self.times_ns[2 * node % NODES] != self.first_ns());
        }
        (node - self.leaves) as u32
    }

    #[inline(always)]
    pub fn set(&mut self, channel: u32, mut time_ns: u64) {
        let mut node = (self.leaves + channel as usize) % NODES;
        self.times_ns[node] = time_ns;
        while node > 1 {
            time_ns = time_ns.min(self.times_ns[node ^ 1]);
            node /= 2;
            self.times_ns[node] = time_ns;
        }
    }
}
