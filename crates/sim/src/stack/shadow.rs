//! The shadow map of a stack: every read of the host must get the last write before it.
//!
//! Each drive's own shadow map proves that it returns the last data that it was sent. So a member is
//! modelled here as a table, and the data travels through the layer as it would in a real one.

use std::collections::BTreeMap;
use std::ops::Range;

use flashlane_base::{Fault, Lpn};
use flashlane_host::Completion;
use flashlane_workload::{Op, Request};
use rustc_hash::FxHashMap;

use super::below::{Part, Payload};
use super::layer::HostId;

/// The contents of a logical page. A page that was trimmed, or that the run has not written, has 0.
/// Parity is the exclusive or of tokens.
pub type Token = u64;

/// What a member, or the whole stack, holds.
#[derive(Clone, Default)]
pub struct Pages(BTreeMap<u64, Token>);

impl Pages {
    /// The pages that have been written, and not trimmed.
    pub fn written(&self) -> impl Iterator<Item = u64> {
        self.0.keys().copied()
    }

    pub fn get(&self, page: u64) -> Token {
        self.0.get(&page).copied().unwrap_or(0)
    }

    fn clear(&mut self, pages: Range<u64>) {
        let held: Vec<u64> = self.0.range(pages).map(|it| *it.0).collect();
        held.iter().for_each(|page| _ = self.0.remove(page));
    }
}

/// A read of the host.
#[derive(Clone, Default)]
struct Expected {
    number: u64,
    /// What each page must hold, and how often it has yet to be delivered.
    pages: FxHashMap<u64, (Token, u32)>,
}

#[derive(Clone)]
pub(super) struct Shadow {
    page_bytes: u64,
    last_writes: Pages,
    pub members: Vec<Pages>,
    numbers: FxHashMap<HostId, u64>,
    reads: FxHashMap<HostId, Expected>,
    /// The reads and appends in flight, by member and number: the host's first page, and the data.
    parts: FxHashMap<(usize, u64), (Option<Lpn>, Vec<Token>)>,
}

impl Shadow {
    pub fn new(members: usize, page_bytes: u64) -> Shadow {
        let (last_writes, numbers, reads, parts) = Default::default();
        let members = vec![Pages::default(); members];
        Shadow { page_bytes, last_writes, members, numbers, reads, parts }
    }

    /// From now on, all that has been written counts as initial data.
    pub fn forget_data(&mut self) {
        self.members.iter_mut().chain([&mut self.last_writes]).for_each(|pages| pages.0.clear());
    }

    /// The data that a request writes to a page. It is well mixed, so that no wrong parity is right by chance.
    pub fn token(number: u64, lpn: Lpn) -> Token {
        let mix = |bits: u64| (bits ^ bits >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        mix(mix(mix(number + 1) ^ lpn.0))
    }

    /// A write of part of a page replaces its token. A trim is of whole pages.
    fn pages_of(&self, request: &Request) -> Range<u64> {
        let end_bytes = request.offset_bytes + request.size_bytes;
        request.offset_bytes / self.page_bytes..end_bytes.div_ceil(self.page_bytes)
    }

    /// An extent of a host's request takes its place in the order of requests.
    #[inline(never)]
    pub fn admit(&mut self, host: HostId, number: u64, extent: &Request) {
        let pages = self.pages_of(extent);
        self.numbers.insert(host, number);
        match extent.op {
            Op::Read => {
                let expected = self.reads.entry(host).or_default();
                expected.number = number;
                for page in pages {
                    expected.pages.entry(page).or_insert((self.last_writes.get(page), 0)).1 += 1;
                }
            }
            Op::Write => {
                self.last_writes.0.extend(pages.map(|it| (it, Shadow::token(number, Lpn(it)))))
            }
            _ => self.last_writes.clear(pages),
        }
    }

    /// A part takes effect in its member in the order of sending.
    pub fn sent(&mut self, part: &Part, number: u64, payload: &Payload) {
        let pages = self.pages_of(&part.request);
        let host_lpn = if let Payload::Host(first) = *payload { Some(first) } else { None };
        let written = || match payload {
            Payload::Own(data) => data.clone(),
            Payload::Host(first) => {
                let number = self.numbers[&part.host.expect("the host's data has its request")];
                let lpns = first.0..first.0 + pages.end - pages.start;
                lpns.map(|lpn| Shadow::token(number, Lpn(lpn))).collect()
            }
        };
        match part.request.op {
            Op::Read => {
                let data = pages.map(|page| self.members[part.member].get(page)).collect();
                self.parts.insert((part.member, number), (host_lpn, data));
            }
            Op::Write => {
                let data = written();
                self.members[part.member].0.extend(pages.zip(data))
            }
            Op::Append => _ = self.parts.insert((part.member, number), (None, written())),
            Op::Trim | Op::Reset => self.members[part.member].clear(pages),
            Op::Finish | Op::Flush => {}
        }
    }

    /// For a read, the host's first page if it is the host's data, and the data.
    pub fn part_done(
        &mut self,
        member: usize,
        done: &Completion,
    ) -> Option<(Option<Lpn>, Vec<Token>)> {
        let (host_lpn, data) = self.parts.remove(&(member, done.number))?;
        if done.op == Op::Append {
            self.members[member].0.extend((done.offset_bytes / self.page_bytes..).zip(data));
            return None;
        }
        Some((host_lpn, data))
    }

    pub fn deliver(&mut self, host: HostId, first: Lpn, data: &[Token]) -> Result<(), Fault> {
        let expected = self.reads.entry(host).or_default();
        for (page, &found) in (first.0..).zip(data) {
            let problem = match expected.pages.get_mut(&page) {
                Some((token, left @ 1..)) if *token == found => {
                    *left -= 1;
                    continue;
                }
                Some((_, 1..)) => "did not get the last write of",
                _ => "was given data that it did not ask for, in",
            };
            return Err(wrong_data(expected.number, problem, page));
        }
        Ok(())
    }

    pub fn completed(&mut self, host: HostId) -> Result<(), Fault> {
        let Expected { number, pages } = self.reads.remove(&host).unwrap_or_default();
        let missing = pages.into_iter().filter(|(_, (_, left))| *left > 0).map(|it| it.0).min();
        missing.map_or(Ok(()), |page| Err(wrong_data(number, "completed without", page)))
    }
}

fn wrong_data(number: u64, problem: &str, page: u64) -> Fault {
    let request = number + 1;
    Fault::new("wrong-data", format!("above the drives, request {request} {problem} page {page}"))
}
