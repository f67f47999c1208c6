//! A stable sort by time, in bounded memory: sorted runs, then one merge.

use std::cmp::Reverse;
use std::collections::binary_heap::{BinaryHeap, PeekMut};
use std::ops::Range;

use super::batch::Record;
use super::block::Block;
use super::store::{Buffers, Store};
use crate::Error;
use crate::monitor::Monitor;
use crate::request::BATCH_REQUESTS;

/// The records that are sorted in memory at a time. The merge holds a block of each such run.
pub const RUN_RECORDS: usize = 1 << 20;

pub fn by_time(
    store: Store,
    budget_bytes: usize,
    run_records: usize,
    monitor: &Monitor,
) -> Result<Store, Error> {
    // A trace that already fills the budget is sorted on disk, leaving the memory to the drive.
    let budget_bytes = if store.has_spilled() { 0 } else { budget_bytes };
    let (sorted, runs) = sort_runs(store, run_records, budget_bytes, monitor)?;
    if runs.len() == 1 { Ok(sorted) } else { merge(&sorted, runs, budget_bytes, monitor) }
}

/// Returns the runs, and the blocks that each one takes.
fn sort_runs(
    store: Store,
    run_records: usize,
    budget_bytes: usize,
    monitor: &Monitor,
) -> Result<(Store, Vec<Range<usize>>), Error> {
    let (mut sorted, mut runs) = (Store::new(budget_bytes), Vec::new());
    let (mut run, mut buffers) = (Vec::new(), Buffers::default());
    for index in 0..store.block_count() {
        monitor.check()?;
        run.extend(store.read(index, &mut buffers)?.records());
        if run.len() >= run_records || index + 1 == store.block_count() {
            run.sort_by_key(|record| record.time_ns);
            let first_block = sorted.block_count();
            for records in run.chunks(BATCH_REQUESTS) {
                sorted.push(Block::of(records))?;
            }
            runs.push(first_block..sorted.block_count());
            run.clear();
        }
    }
    Ok((sorted, runs))
}

fn merge(
    store: &Store,
    mut runs: Vec<Range<usize>>,
    budget_bytes: usize,
    monitor: &Monitor,
) -> Result<Store, Error> {
    let mut buffers = Buffers::default();
    // Each run's current block, reversed so that its earliest record pops off the end.
    let mut waiting: Vec<Vec<Record>> = vec![Vec::new(); runs.len()];
    let mut refill = |run: usize, records: &mut Vec<Record>| {
        if records.is_empty()
            && let Some(block) = runs[run].next()
        {
            records.extend(store.read(block, &mut buffers)?.records().rev());
        }
        Ok::<_, Error>(records.last().map(|record| Reverse((record.time_ns, run))))
    };
    let mut earliest = BinaryHeap::new();
    for (run, records) in waiting.iter_mut().enumerate() {
        earliest.extend(refill(run, records)?);
    }
    let (mut merged, mut records) = (Store::new(budget_bytes), Vec::new());
    while let Some(mut top) = earliest.peek_mut() {
        let Reverse((_, run)) = *top;
        records.extend(waiting[run].pop());
        match refill(run, &mut waiting[run])? {
            Some(next) => *top = next,
            None => drop(PeekMut::pop(top)),
        }
        if records.len() == BATCH_REQUESTS {
            monitor.check()?;
            merged.push(Block::of(&records))?;
            records.clear();
        }
    }
    if !records.is_empty() {
        merged.push(Block::of(&records))?;
    }
    Ok(merged)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Op;

    #[test]
    fn spilled_runs_merge_into_a_stable_order() {
        let record = |row: u64| Record {
            time_ns: row * 7919 % 1000,
            offset_bytes: row,
            size_bytes: 512,
            disk: 0,
            op: Op::Read,
            labels: Default::default(),
        };
        let mut records: Vec<_> = (0..50_001).map(record).collect();
        for budget_bytes in [0, 50_000, 1 << 20, 1 << 30] {
            let mut store = Store::new(budget_bytes);
            records.sort_by_key(|record| record.offset_bytes);
            records.chunks(700).for_each(|block| store.push(Block::of(block)).unwrap());
            let store =
                by_time(store, budget_bytes, budget_bytes / 200, &Monitor::default()).unwrap();
            let mut sorted = Vec::new();
            for block in 0..store.block_count() {
                sorted.extend(store.read(block, &mut Buffers::default()).unwrap().records());
            }
            records.sort_by_key(|record| (record.time_ns, record.offset_bytes));
            assert!(sorted == records, "budget of {budget_bytes} bytes");
        }
    }
}
