//! A row for each request, handed out in order of admission.

use std::collections::VecDeque;

use flashlane_base::Fault;
use flashlane_flash::{Issued, Part, Probe, Ticket, Wait};
use flashlane_workload::{Op, Request};

use super::breakdown::{Breakdown, PageTimes};

/// The six parts sum to the latency. The last four follow the page that finished last.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RequestRecord {
    pub arrival_ns: u64,
    pub op: Op,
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
    /// Its place among the workload's tenants; 0 without any.
    pub tenant: u16,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Outstanding,
    Finished,
    LeftOut,
}

#[derive(Clone)]
pub struct RequestLog {
    /// From the oldest request not yet handed out.
    rows: VecDeque<(RequestRecord, Stage)>,
    /// The tenant of the request that is admitted next.
    pub next_tenant: u16,
    handed_out: u64,
    breakdown: Breakdown,
}

impl RequestLog {
    pub fn new(breakdown: Breakdown) -> RequestLog {
        RequestLog { rows: VecDeque::new(), next_tenant: 0, handed_out: 0, breakdown }
    }

    fn row(&mut self, number: u64) -> &mut (RequestRecord, Stage) {
        &mut self.rows[(number - self.handed_out) as usize]
    }

    /// Drops the row of a request that has just completed.
    pub fn leave_out(&mut self, number: u64) {
        self.row(number).1 = Stage::LeftOut;
    }

    /// Moves out the finished rows up to the first unfinished one; with `all`, past those too.
    pub fn take_finished(&mut self, all: bool) -> Vec<RequestRecord> {
        let length = self.rows.iter().take_while(|row| row.1 != Stage::Outstanding || all).count();
        self.handed_out += length as u64;
        self.rows.drain(..length).filter(|row| row.1 == Stage::Finished).map(|row| row.0).collect()
    }
}

impl Probe for RequestLog {
    fn request_admitted(&mut self, _: u64, request: &Request) {
        let record = RequestRecord {
            arrival_ns: request.arrival_ns,
            op: request.op,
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
            tenant: self.next_tenant,
        };
        self.rows.push_back((record, Stage::Outstanding));
    }

    fn request_started(&mut self, number: u64, now_ns: u64, start_ns: u64) {
        let (row, _) = self.row(number);
        (row.queue_ns, row.controller_ns) = (start_ns - row.arrival_ns, start_ns - now_ns);
    }

    fn link_crossed(&mut self, number: u64, length_ns: u64) {
        self.row(number).0.link_ns = length_ns;
    }

    fn waited(&mut self, ticket: Ticket, length_ns: u64, wait: Wait) {
        self.breakdown.add_wait(ticket, length_ns, wait);
    }

    fn flushed(&mut self, flush: Ticket, unblocked: &[(Ticket, u64)]) {
        self.breakdown.pass_on(flush, unblocked.iter().map(|write| write.0));
    }

    fn served(&mut self, token: u32, tickets: &mut dyn Iterator<Item = Ticket>) {
        self.breakdown.share_out(token, tickets);
    }

    fn command(&mut self, command: Issued, parts: &mut [Part]) -> Result<(), Fault> {
        parts.iter().for_each(|part| self.breakdown.add_command(command, part));
        Ok(())
    }

    /// Takes a page's times, in place of those of any page before it.
    fn page_done(&mut self, number: u64, ticket: Ticket, at_transfer: bool) {
        let PageTimes { wait_ns, background_ns, transfer_ns, cell_ns } =
            self.breakdown.close(ticket, at_transfer);
        // A flush may have been held up for longer than the write that then waited for its slot.
        let collection_ns = background_ns.min(wait_ns);
        let (row, _) = self.row(number);
        *row = RequestRecord {
            collection_ns,
            contention_ns: wait_ns - collection_ns,
            transfer_ns,
            cell_ns,
            ..*row
        };
    }

    fn request_completed(&mut self, number: u64, now_ns: u64) {
        let (row, stage) = self.row(number);
        (row.latency_ns, *stage) = (now_ns - row.arrival_ns, Stage::Finished);
    }
}
