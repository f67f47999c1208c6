//! A row for each request, handed out in order of arrival.

use std::collections::VecDeque;

use flashlane_workload::{Op, Request};

use crate::watch::Parts;

/// The six parts sum to the latency. The last four follow the page that finished last.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RequestRecord {
    pub arrival_ns: u64,
    pub op: Op,
    pub offset_bytes: u64,
    pub size_bytes: u32,
    pub latency_ns: u64,
    /// Waiting for a slot in the drive's queue.
    pub queue_ns: u64,
    /// Waiting for the host link, and crossing it.
    pub link_ns: u64,
    /// Waiting behind garbage collection, merges or wear levelling.
    pub collection_ns: u64,
    /// Waiting behind other requests, its own other pages, or the map.
    pub contention_ns: u64,
    /// Its command and data on the channel.
    pub transfer_ns: u64,
    pub cell_ns: u64,
}

#[derive(Default)]
pub struct RequestLog {
    /// From the oldest request not yet handed out; each is finished once it has its flag.
    rows: VecDeque<(RequestRecord, bool)>,
    handed_out: u64,
}

impl RequestLog {
    /// Returns the row's number.
    pub fn admit(&mut self, request: &Request, now_ns: u64) -> u64 {
        let record = RequestRecord {
            arrival_ns: request.arrival_ns,
            op: request.op,
            offset_bytes: request.offset_bytes,
            size_bytes: request.size_bytes,
            latency_ns: 0,
            queue_ns: now_ns - request.arrival_ns,
            link_ns: 0,
            collection_ns: 0,
            contention_ns: 0,
            transfer_ns: 0,
            cell_ns: 0,
        };
        self.rows.push_back((record, false));
        self.handed_out + self.rows.len() as u64 - 1
    }

    pub fn row(&mut self, number: u64) -> &mut RequestRecord {
        &mut self.rows[(number - self.handed_out) as usize].0
    }

    /// Takes a page's parts, in place of those of any page before it.
    pub fn page_finished(&mut self, number: u64, parts: Parts) {
        let row = self.row(number);
        row.collection_ns = parts.upkeep_ns;
        (row.transfer_ns, row.cell_ns) = (parts.transfer_ns, parts.cell_ns);
    }

    pub fn complete(&mut self, number: u64, now_ns: u64) {
        let (row, finished) = &mut self.rows[(number - self.handed_out) as usize];
        *finished = true;
        row.latency_ns = now_ns - row.arrival_ns;
        // A flush may have been held up for longer than the write that then waited for its slot.
        let mut rest_ns = row.latency_ns - row.queue_ns - row.link_ns;
        for part_ns in [&mut row.transfer_ns, &mut row.cell_ns, &mut row.collection_ns] {
            *part_ns = rest_ns.min(*part_ns);
            rest_ns -= *part_ns;
        }
        row.contention_ns = rest_ns;
    }

    /// Moves out the finished rows up to the first unfinished one; with `all`, past those too.
    pub fn drain_into(&mut self, records: &mut Vec<RequestRecord>, all: bool) {
        let length = self.rows.iter().take_while(|(_, finished)| *finished || all).count();
        records.extend(self.rows.drain(..length).filter(|row| row.1).map(|row| row.0));
        self.handed_out += length as u64;
    }
}
