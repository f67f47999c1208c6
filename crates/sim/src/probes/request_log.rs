//! A row for each request, handed out in order of admission.

use std::collections::VecDeque;
use std::ops::Range;

use flashlane_base::Fault;
use flashlane_flash::{Ended, Issued, Part, Probe, Tag, Transaction, Wait};
use flashlane_workload::{Op, Request};

use super::breakdown::{Breakdown, PageTimes};

/// The six parts sum to the latency. The last four follow the page that finished last.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RequestRecord {
    pub arrival_ns: u64,
    pub op: Op,
    pub fua: bool,
    pub hint: u8,
    pub offset_bytes: u64,
    pub size_bytes: u64,
    pub latency_ns: u64,
    /// Waiting for a slot in the drive's queue, and then for its zone and the controller.
    pub queue_ns: u64,
    /// The part of that which it spent waiting for the controller, and in it.
    pub controller_ns: u64,
    /// Waiting for the host link, and crossing it.
    pub link_ns: u64,
    /// Waiting behind garbage collection, merges or wear levelling.
    pub collection_ns: u64,
    /// Waiting behind other requests, its own other pages, or the map.
    pub contention_ns: u64,
    /// Its command and data on the channel.
    pub transfer_ns: u64,
    pub cell_ns: u64,
    /// The part of the last two that read retries and a rebuild from parity took.
    pub retry_ns: u64,
    /// The part of its contention that it spent waiting for power under the cap.
    pub throttle_ns: u64,
    /// Its place among the workload's tenants; 0 without any.
    pub tenant: u16,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum RowState {
    Outstanding,
    Finished,
    LeftOut,
}

#[derive(Clone)]
pub struct RequestLog {
    /// The rows from the oldest request that has not been handed out.
    rows: VecDeque<(RequestRecord, RowState)>,
    /// The tenant of each submission queue, if there are tenants.
    pub tenants: Vec<u16>,
    handed_out: u64,
    breakdown: Breakdown,
}

impl RequestLog {
    pub fn new(breakdown: Breakdown) -> RequestLog {
        RequestLog { rows: VecDeque::new(), tenants: Vec::new(), handed_out: 0, breakdown }
    }

    fn row(&mut self, number: u64) -> &mut (RequestRecord, RowState) {
        &mut self.rows[(number - self.handed_out) as usize]
    }

    pub fn row_mut(&mut self, number: u64) -> &mut RequestRecord {
        &mut self.row(number).0
    }

    /// Takes the row of a request that has just completed, from a log that hands out none.
    pub fn take_row(&mut self, number: u64) -> RequestRecord {
        self.leave_out(number);
        let record = self.row(number).0;
        self.take_finished(false);
        record
    }

    /// Drops the row of a request that has completed, before it is handed out.
    pub fn leave_out(&mut self, number: u64) {
        self.row(number).1 = RowState::LeftOut;
    }

    /// Moves out the finished rows up to the first unfinished one; with `all`, past those too.
    pub fn take_finished(&mut self, all: bool) -> Vec<RequestRecord> {
        let length =
            self.rows.iter().take_while(|row| row.1 != RowState::Outstanding || all).count();
        self.handed_out += length as u64;
        self.rows
            .drain(..length)
            .filter(|row| row.1 == RowState::Finished)
            .map(|row| row.0)
            .collect()
    }
}

impl Probe for RequestLog {
    fn request_admitted(&mut self, _: u64, request: &Request, queue: u32) {
        let record = RequestRecord {
            arrival_ns: request.arrival_ns,
            op: request.op,
            fua: request.fua,
            hint: request.hint,
            offset_bytes: request.offset_bytes,
            size_bytes: request.size_bytes,
            latency_ns: 0,
            queue_ns: 0,
            controller_ns: 0,
            link_ns: 0,
            collection_ns: 0,
            contention_ns: 0,
            transfer_ns: 0,
            cell_ns: 0,
            retry_ns: 0,
            throttle_ns: 0,
            tenant: self.tenants.get(queue as usize).copied().unwrap_or(0),
        };
        self.rows.push_back((record, RowState::Outstanding));
    }

    fn request_started(&mut self, number: u64, now_ns: u64, start_ns: u64) {
        let (row, _) = self.row(number);
        (row.queue_ns, row.controller_ns) = (start_ns - row.arrival_ns, start_ns - now_ns);
    }

    fn link_crossed(&mut self, number: u64, length_ns: u64) {
        self.row(number).0.link_ns = length_ns;
    }

    fn waited(&mut self, tag: Tag, length_ns: u64, wait: Wait) {
        self.breakdown.add_wait(tag, length_ns, wait);
    }

    fn slot_passed(&mut self, flush: Ended, write: Tag) {
        self.breakdown.pass_slot(flush, write);
    }

    fn flush_ended(&mut self, flush: Ended) {
        self.breakdown.forget_flush(flush);
    }

    fn paced(&mut self, ftl_tag: u32, length_ns: u64) {
        self.breakdown.add_pacing(ftl_tag, length_ns);
    }

    fn held_for_power(&mut self, write: &Transaction, time_ns: Range<u64>) {
        self.breakdown.add_hold(write, time_ns.end - time_ns.start);
    }

    fn command(&mut self, command: Issued, parts: &[Part]) -> Result<(), Fault> {
        parts.iter().for_each(|part| self.breakdown.add_command(command, part));
        Ok(())
    }

    /// Takes a page's times, in place of those of any page before it.
    fn pages_done(&mut self, number: u64, tag: Tag, pages: u32, at_transfer: bool) {
        let PageTimes { wait_ns, background_ns, transfer_ns, cell_ns, retry_ns, throttled_ns } =
            self.breakdown.close(tag, pages, at_transfer);
        // A flush may have been held up for longer than the write that then waited for its slot.
        let collection_ns = background_ns.min(wait_ns);
        let (row, _) = self.row(number);
        *row = RequestRecord {
            collection_ns,
            contention_ns: wait_ns - collection_ns,
            transfer_ns,
            cell_ns,
            retry_ns,
            throttle_ns: throttled_ns.min(wait_ns - collection_ns),
            ..*row
        };
    }

    fn program_awaited(&mut self, program: Ended, sync: Tag) {
        self.breakdown.await_program(program, sync);
    }

    /// The program may have begun before the wait did, so its parts count from the last backwards.
    fn request_synced(&mut self, number: u64, sync: Tag, mut waited_ns: u64, controller_ns: u64) {
        let PageTimes { background_ns, transfer_ns, cell_ns, throttled_ns, .. } =
            self.breakdown.close(sync, 1, false);
        let (row, _) = self.row(number);
        for (part_ns, most_ns) in [
            (&mut row.cell_ns, cell_ns),
            (&mut row.transfer_ns, transfer_ns),
            (&mut row.collection_ns, background_ns),
        ] {
            *part_ns += most_ns.min(waited_ns);
            waited_ns = waited_ns.saturating_sub(most_ns);
        }
        row.contention_ns += waited_ns;
        row.throttle_ns += throttled_ns.min(waited_ns);
        row.queue_ns += controller_ns;
        row.controller_ns += controller_ns;
    }

    fn request_rejected(&mut self, number: u64) {
        self.leave_out(number);
    }

    fn request_completed(&mut self, number: u64, now_ns: u64) -> Result<(), Fault> {
        let (row, state) = self.row(number);
        (row.latency_ns, *state) = (now_ns - row.arrival_ns, RowState::Finished);
        Ok(())
    }
}
