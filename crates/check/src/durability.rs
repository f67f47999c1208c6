//! The durability checker, for a drive without power-loss protection: proof that what a flush or a FUA
//! write acknowledges is on flash at that time, and that no erase takes it off again.
//!
//! It knows nothing of any FTL or buffer. It follows the host to know what is owed, and the flash
//! commands to know where each version of a logical page lies, and since when. Versions are ordered as
//! their [`Data`] is, and a later version stands in for an earlier one.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use flashlane_base::{DieId, Fault, Lpn, NEVER, Pba, Ppa};
use flashlane_flash::{CommandKind, Data, Issued, Part, Probe, Tag, Transaction};
use flashlane_nand::{Geometry, Operation};
use flashlane_workload::{Op, Request};
use rustc_hash::FxHashMap;

/// A version of a logical page, in a block of the flash.
#[derive(Clone, Copy)]
struct Stored {
    version: u64,
    block: Pba,
    /// An index of [`Durability::program_ends_ns`].
    program: usize,
    is_erased: bool,
}

#[derive(Clone, Default)]
struct Page {
    newest: u64,
    /// Versions up to this one have been trimmed, and nothing is owed for them.
    trimmed: u64,
    /// The newest version that is known to have reached the flash.
    programmed: u64,
    copies: Vec<Stored>,
}

#[derive(Clone)]
enum Outstanding {
    Write {
        is_fua: bool,
        versions: Vec<u64>,
    },
    /// It covers so many of all the pages that were ever acknowledged.
    Flush {
        pages: u64,
    },
}

#[derive(Clone, Default)]
pub struct Durability {
    geometry: Geometry,
    /// Whether an erase must also wait for the program of a version that replaces one in its block.
    guards_replaced: bool,
    requests: FxHashMap<u64, Outstanding>,
    /// The acknowledged versions that no flush has covered, and how many came before them.
    unflushed: VecDeque<u64>,
    flushed_pages: u64,
    pages: BTreeMap<Lpn, Page>,
    lpns: FxHashMap<u64, Lpn>,
    /// The versions in each block, with their pages of the flash.
    blocks: FxHashMap<Pba, Vec<(u32, u64)>>,
    /// By place in a page of the flash, the units that are ready for its program.
    staged: FxHashMap<Ppa, BTreeMap<u32, Data>>,
    /// `NEVER` while a program is suspended.
    program_ends_ns: Vec<u64>,
    last_programs: FxHashMap<DieId, usize>,
    /// The time of the last completion. Commands may have been heard of that end later.
    host_ns: u64,
}

impl Durability {
    pub fn new(geometry: Geometry, guards_replaced: bool) -> Durability {
        Durability { geometry, guards_replaced, ..Durability::default() }
    }

    /// What a transaction puts on flash.
    fn written_by(
        &mut self,
        &Transaction { operation, at, from, data, .. }: &Transaction,
    ) -> Vec<u64> {
        if operation == Operation::Copyback {
            let source = self.blocks.get(&from.pba()).into_iter().flatten();
            return source.filter(|it| it.0 == from.page).map(|it| it.1).collect();
        } else if data != Data::UNITS {
            return vec![data.0];
        }
        let pages = self.geometry.wordline_pages(self.geometry.cell_mode(at));
        let wordline = (at.page..at.page + pages).map(|page| Ppa { page, ..at });
        let staged = wordline.filter_map(|page| self.staged.remove(&page));
        staged.flat_map(BTreeMap::into_values).map(|data| data.0).collect()
    }

    fn program(&mut self, transaction: &Transaction) {
        let (block, program) = (transaction.at.pba(), self.program_ends_ns.len() - 1);
        for version in self.written_by(transaction) {
            let Some(page) = self.lpns.get(&version).and_then(|lpn| self.pages.get_mut(lpn)) else {
                continue;
            };
            page.catch_up(&self.program_ends_ns, self.host_ns);
            page.copies.push(Stored { version, block, program, is_erased: false });
            self.blocks.entry(block).or_default().push((transaction.at.page, version));
        }
    }

    fn erase(&mut self, block: Pba, start_ns: u64) -> Result<(), Fault> {
        for (_, version) in self.blocks.remove(&block).unwrap_or_default() {
            let lpn = self.lpns[&version];
            let page = self.pages.get_mut(&lpn).expect("a page that was written has a record");
            page.copies.iter_mut().for_each(|copy| copy.is_erased |= copy.block == block);
            let is_kept = |copy: &Stored| {
                !copy.is_erased
                    && copy.version >= version
                    && self.program_ends_ns[copy.program] <= start_ns
            };
            let is_owed =
                version > page.trimmed && (self.guards_replaced || version == page.newest);
            if is_owed && start_ns != NEVER && !page.copies.iter().any(is_kept) {
                let problem = format!(
                    "an erase at {start_ns} ns leaves logical page {lpn} only in unprotected memory; it held {}",
                    Data(version)
                );
                return Err(Fault::new("not-durable", problem));
            }
        }
        Ok(())
    }

    fn demand(&mut self, version: u64, number: u64) -> Result<(), Fault> {
        let lpn = self.lpns[&version];
        let page = self.pages.get_mut(&lpn).expect("a page that was written has a record");
        page.catch_up(&self.program_ends_ns, self.host_ns);
        if version <= page.programmed.max(page.trimmed) {
            return Ok(());
        }
        let problem = format!(
            "request {} completes at {} ns, while logical page {lpn} has {} only in unprotected memory",
            number + 1,
            self.host_ns,
            Data(version)
        );
        Err(Fault::new("not-durable", problem))
    }
}

impl Page {
    /// Notes the programs that have ended by a time, and forgets those of them that were erased.
    fn catch_up(&mut self, program_ends_ns: &[u64], time_ns: u64) {
        self.copies.retain(|copy| {
            let has_ended = program_ends_ns[copy.program] <= time_ns;
            self.programmed = self.programmed.max(if has_ended { copy.version } else { 0 });
            !(has_ended && copy.is_erased)
        });
    }
}

impl Probe for Durability {
    fn request_admitted(&mut self, number: u64, request: &Request, _: u32) {
        let outstanding = match request.op {
            Op::Write | Op::Append => {
                Outstanding::Write { is_fua: request.fua, versions: Vec::new() }
            }
            Op::Flush => {
                Outstanding::Flush { pages: self.flushed_pages + self.unflushed.len() as u64 }
            }
            _ => return,
        };
        self.requests.insert(number, outstanding);
    }

    fn request_rejected(&mut self, number: u64) {
        self.requests.remove(&number);
    }

    fn page_admitted(&mut self, _: Option<Tag>, op: Op, lpn: Lpn, data: Data) {
        let writer = (data.0 / Data::written_by(0).0).wrapping_sub(1);
        match (op, self.requests.get_mut(&writer)) {
            (Op::Write, Some(Outstanding::Write { versions, .. })) => {
                versions.push(data.0);
                self.lpns.insert(data.0, lpn);
                self.pages.entry(lpn).or_default().newest = data.0;
            }
            // Nobody hears of a write in functional mode, so it ends what was owed, as a trim does.
            (Op::Write | Op::Trim, _) => self.range_trimmed(lpn..lpn + 1),
            _ => {}
        }
    }

    fn range_trimmed(&mut self, lpns: Range<Lpn>) {
        self.pages.range_mut(lpns).for_each(|(_, page)| page.trimmed = page.newest);
    }

    fn request_completed(&mut self, number: u64, now_ns: u64) -> Result<(), Fault> {
        self.host_ns = self.host_ns.max(now_ns);
        let owed = match self.requests.remove(&number) {
            Some(Outstanding::Write { is_fua: true, versions }) => versions,
            Some(Outstanding::Write { versions, .. }) => {
                self.unflushed.extend(versions);
                Vec::new()
            }
            Some(Outstanding::Flush { pages }) => {
                let further = pages.saturating_sub(self.flushed_pages);
                self.flushed_pages += further;
                self.unflushed.drain(..further as usize).collect()
            }
            None => Vec::new(),
        };
        owed.into_iter().try_for_each(|version| self.demand(version, number))
    }

    fn command(
        &mut self,
        Issued { die, kind, span, .. }: Issued,
        parts: &[Part],
    ) -> Result<(), Fault> {
        match (kind, parts[0].transaction.operation) {
            (CommandKind::Start(_), Operation::Erase) => {
                return parts
                    .iter()
                    .try_for_each(|it| self.erase(it.transaction.at.pba(), span.start_ns));
            }
            (_, Operation::Read | Operation::Erase) => {}
            (CommandKind::Start(_), _) => {
                self.last_programs.insert(die, self.program_ends_ns.len());
                self.program_ends_ns.push(span.end_ns);
                parts.iter().for_each(|part| self.program(&part.transaction));
            }
            (CommandKind::Suspend, _) => self.program_ends_ns[self.last_programs[&die]] = NEVER,
            (CommandKind::Resume, _) => {
                self.program_ends_ns[self.last_programs[&die]] = span.end_ns
            }
            _ => {}
        }
        Ok(())
    }

    fn functional(&mut self, transaction: &Transaction, _: bool) -> Result<(), Fault> {
        match transaction.operation {
            Operation::Read => {}
            Operation::Erase => return self.erase(transaction.at.pba(), NEVER),
            _ if self.pages.is_empty() => {}
            _ => {
                self.program_ends_ns.push(0);
                self.program(transaction);
            }
        }
        Ok(())
    }

    fn unit_staged(&mut self, at: Ppa, index: u32, data: Data) {
        if self.lpns.contains_key(&data.0) {
            self.staged.entry(at).or_default().insert(index, data);
        } else if let Some(units) = self.staged.get_mut(&at) {
            units.remove(&index);
        }
    }

    fn follows_data(&self) -> bool {
        true
    }
}
