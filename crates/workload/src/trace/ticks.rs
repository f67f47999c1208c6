//! Spreads the requests that a coarse clock gave one time over that clock's tick.
//!
//! For dates and Unix times, the tick is the longest part of a second of which all times are
//! multiples. For other times it is what their last digit counts, or a whole step that the times
//! themselves show. Times in a column `arrival_ns` are exact, and are never spread.

use super::batch::Record;
use super::block::Block;
use super::interpretation::Clock;
use super::store::{Buffers, MEMORY_BUDGET_BYTES, Store};
use crate::Error;
use crate::monitor::Monitor;
use crate::request::BATCH_REQUESTS;

const SECOND_NS: u64 = 1_000_000_000;
/// A shorter tick is over before any flash operation is, so it hides no queueing.
const LEAST_TICK_NS: u64 = 10_000;
/// No clock that starts with its trace or its host gets as far: 31 years.
const LEAST_DATE_NS: u64 = 1_000_000_000 * SECOND_NS;
/// Fewer requests with round times were more likely written by hand than recorded.
const LEAST_REQUESTS: u64 = 32;
/// The thresholds for inferring a clock tick from the times alone.
const LEAST_HIDDEN_TICK_NS: u64 = 1_000_000;
const LEAST_HIDDEN_TICKS: u64 = 16;
const LEAST_REQUESTS_IN_A_TICK: u64 = 4;

/// Reads a sorted store one time at a time.
struct Instants<'a> {
    store: &'a Store,
    buffers: Buffers,
    next_block: usize,
    times_ns: Vec<u64>,
    taken: usize,
}

impl<'a> Instants<'a> {
    fn new(store: &'a Store) -> Self {
        Self { store, buffers: Buffers::default(), next_block: 0, times_ns: Vec::new(), taken: 0 }
    }

    fn peek(&mut self) -> Result<Option<u64>, Error> {
        if self.taken == self.times_ns.len() && self.next_block < self.store.block_count() {
            let batch = self.store.read(self.next_block, &mut self.buffers)?;
            self.times_ns.clone_from(&batch.times_ns);
            (self.next_block, self.taken) = (self.next_block + 1, 0);
        }
        Ok(self.times_ns.get(self.taken).copied())
    }

    /// The next time, and how many requests have it.
    fn next(&mut self) -> Result<Option<(u64, u64)>, Error> {
        let Some(time_ns) = self.peek()? else { return Ok(None) };
        let mut requests = 0;
        while self.peek()? == Some(time_ns) {
            (self.taken, requests) = (self.taken + 1, requests + 1);
        }
        Ok(Some((time_ns, requests)))
    }
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// The tick of the clock of a sorted trace, if it is coarse and some requests share one.
pub fn find(store: &Store, clock: Clock, monitor: &Monitor) -> Result<Option<u64>, Error> {
    let Clock::Recorded { last_digit_ns } = clock else { return Ok(None) };
    let mut instants = Instants::new(store);
    let Some((start_ns, mut requests)) = instants.next()? else { return Ok(None) };
    let (mut end_ns, mut step_ns, mut ticks) = (start_ns, 0, 1);
    let (mut previous, mut changes) = (requests, 0);
    while let Some((time_ns, sharing)) = instants.next()? {
        step_ns = gcd(time_ns - end_ns, step_ns);
        if step_ns < LEAST_TICK_NS {
            return Ok(None);
        }
        monitor.check()?;
        changes += u64::from(sharing != previous);
        (end_ns, previous, requests, ticks) = (time_ns, sharing, requests + sharing, ticks + 1);
    }
    // Finer digits may hide a coarse clock. Unlike planned bursts, its ticks hold uneven numbers.
    let is_hidden = (LEAST_HIDDEN_TICK_NS..=SECOND_NS).contains(&step_ns)
        && ticks >= LEAST_HIDDEN_TICKS
        && requests >= LEAST_REQUESTS_IN_A_TICK * ticks
        && 2 * changes > ticks;
    let tick_ns = if is_hidden {
        step_ns
    } else if start_ns >= LEAST_DATE_NS {
        gcd(gcd(start_ns, step_ns), SECOND_NS)
    } else if requests >= LEAST_REQUESTS && step_ns > 0 {
        gcd(step_ns, last_digit_ns)
    } else {
        0
    };
    let is_coarse = tick_ns >= LEAST_TICK_NS && requests > ticks;
    Ok((is_coarse && end_ns.checked_add(tick_ns).is_some()).then_some(tick_ns))
}

/// The requests of each tick follow each other evenly from its start, in the order of the file.
pub fn spread(store: &Store, tick_ns: u64, monitor: &Monitor) -> Result<Store, Error> {
    let mut spread = Store::new(if store.has_spilled() { 0 } else { MEMORY_BUDGET_BYTES });
    let (mut instants, mut buffers) = (Instants::new(store), Buffers::default());
    let (mut rank, mut sharing) = (0, 0);
    let mut records = Vec::with_capacity(BATCH_REQUESTS);
    for index in 0..store.block_count() {
        monitor.check()?;
        records.clear();
        for record in store.read(index, &mut buffers)?.records() {
            if rank == sharing {
                (rank, sharing) = (0, instants.next()?.expect("each record has its time").1);
            }
            let delay_ns = u128::from(tick_ns) * u128::from(rank) / u128::from(sharing);
            records.push(Record { time_ns: record.time_ns + delay_ns as u64, ..record });
            rank += 1;
        }
        spread.push(Block::of(&records))?;
    }
    Ok(spread)
}
