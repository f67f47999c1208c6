//! Where the time of each page went.
//!
//! Each part is measured where it passes: a wait by the layer that held the page back, and the rest
//! from the commands. None is a remainder, so a layer that hides a wait makes the sum come out short.

use std::collections::VecDeque;

use flashlane_flash::{Cause, Issued, Part, Ticket, Wait};
use flashlane_nand::{CommandKind, Geometry, Interleave, Operation};
use rustc_hash::FxHashMap;

/// Older stretches of background work are forgotten: a longer wait is put down to other requests.
const REMEMBERED_STRETCHES: usize = 4096;

#[derive(Debug, Clone, Copy, Default)]
pub struct PageTimes {
    pub wait_ns: u64,
    /// The time for which it, or a flush that it waited for, stood behind background work: GC, merges
    /// or wear levelling. Parity and padding are written for requests, and so are contention.
    pub background_ns: u64,
    pub transfer_ns: u64,
    pub cell_ns: u64,
}

#[derive(Clone, Copy, Default)]
struct Account {
    times: PageTimes,
    /// The last command's wait for the other planes' transfers, and its time in the cells. They do
    /// not count if the host hears of a write as soon as its data is in.
    after_transfer_ns: (u64, u64),
    /// When it began to wait in mid-command: once sensed, or once suspended.
    since_ns: u64,
}

#[derive(Clone)]
pub struct Breakdown {
    /// The dies that hold each other up: those of a chip, unless they are independent.
    tied_dies: u32,
    /// For each such group, when it did background work, oldest first and without overlap.
    background: Vec<VecDeque<(u64, u64)>>,
    accounts: FxHashMap<Ticket, Account>,
    /// By token: work that serves several tickets.
    shared: FxHashMap<u32, Account>,
}

impl Breakdown {
    pub fn new(geometry: &Geometry, interleave: Interleave) -> Breakdown {
        let tied_dies =
            if interleave == Interleave::Independent { 1 } else { geometry.dies_per_chip };
        let background = vec![VecDeque::new(); (geometry.dies() / tied_dies) as usize];
        Breakdown {
            tied_dies,
            background,
            accounts: FxHashMap::default(),
            shared: FxHashMap::default(),
        }
    }

    pub fn add_command(&mut self, Issued { issued_ns, die, kind, span }: Issued, part: &Part) {
        let stretches = &mut self.background[(die.0 / self.tied_dies) as usize];
        if matches!(part.work.cause, Cause::Gc | Cause::Merge | Cause::Wear) {
            return match (kind, stretches.back_mut()) {
                (CommandKind::Suspend, Some((_, end_ns))) => *end_ns = span.end_ns,
                (CommandKind::Start(_) | CommandKind::DataOut, _) if part.is_gc_step => {
                    add_stretch(stretches, part.queued_ns, span.end_ns)
                }
                _ => add_stretch(stretches, issued_ns, span.end_ns),
            };
        }
        let background_ns = overlap_ns(stretches, part.queued_ns, issued_ns);
        let account = match (part.work.ticket, part.work.token, kind) {
            // The host may have heard of a write, and its account be closed, before its cells stop.
            (Some(ticket), _, CommandKind::Suspend | CommandKind::Resume) => {
                self.accounts.get_mut(&ticket)
            }
            (Some(ticket), ..) => Some(self.accounts.entry(ticket).or_default()),
            (None, Some(token), _) if part.work.cause == Cause::Host => {
                Some(self.shared.entry(token).or_default())
            }
            _ => None,
        };
        let Some(Account { times, after_transfer_ns, since_ns }) = account else { return };
        let own_ns = part.channel_ns.end - part.channel_ns.start;
        match kind {
            // Only the buffer waits for one of these, and it passes on nothing but this.
            CommandKind::Start(Operation::OneShot) => times.background_ns = background_ns,
            CommandKind::Start(_) => {
                *after_transfer_ns =
                    (span.channel_end_ns - part.channel_ns.end, span.end_ns - span.channel_end_ns);
                *since_ns = span.end_ns;
                times.wait_ns += part.channel_ns.start - part.queued_ns + after_transfer_ns.0;
                times.transfer_ns += own_ns;
                times.cell_ns += after_transfer_ns.1;
                times.background_ns += background_ns;
            }
            CommandKind::DataOut | CommandKind::Resume => {
                // Flushes of one page share an account, of which only the background time is used.
                times.wait_ns += part.channel_ns.start.saturating_sub(*since_ns);
                times.transfer_ns += own_ns;
            }
            CommandKind::Suspend => *since_ns = span.start_ns,
            CommandKind::DataIn => {}
        }
    }

    /// Each of the tickets spent the time of the work that served them all.
    pub fn share_out(&mut self, token: u32, tickets: impl Iterator<Item = Ticket>) {
        let shared = self.shared.remove(&token).unwrap_or_default().times;
        for ticket in tickets {
            let times = &mut self.accounts.entry(ticket).or_default().times;
            times.wait_ns += shared.wait_ns;
            times.background_ns += shared.background_ns;
            times.transfer_ns += shared.transfer_ns;
            times.cell_ns += shared.cell_ns;
        }
    }

    pub fn add_wait(&mut self, ticket: Ticket, length_ns: u64, wait: Wait) {
        let times = &mut self.accounts.entry(ticket).or_default().times;
        times.wait_ns += length_ns;
        times.background_ns += if wait == Wait::Background { length_ns } else { 0 };
    }

    /// A write that waited for a flush's slot waited for whatever held the flush up.
    pub fn pass_on(&mut self, flush: Ticket, unblocked: impl Iterator<Item = Ticket>) {
        let background_ns = self.close(flush, false).background_ns;
        unblocked.for_each(|it| {
            self.accounts.entry(it).or_default().times.background_ns += background_ns
        });
    }

    pub fn close(&mut self, ticket: Ticket, at_transfer: bool) -> PageTimes {
        let Account { mut times, after_transfer_ns, .. } =
            self.accounts.remove(&ticket).unwrap_or_default();
        if at_transfer {
            times.wait_ns -= after_transfer_ns.0;
            times.cell_ns -= after_transfer_ns.1;
        }
        times
    }
}

/// Stretches come in order of their start.
fn add_stretch(stretches: &mut VecDeque<(u64, u64)>, from_ns: u64, until_ns: u64) {
    match stretches.back_mut() {
        Some((_, end_ns)) if *end_ns >= from_ns => *end_ns = until_ns.max(*end_ns),
        _ => stretches.push_back((from_ns, until_ns)),
    }
    if stretches.len() > REMEMBERED_STRETCHES {
        stretches.pop_front();
    }
}

fn overlap_ns(stretches: &VecDeque<(u64, u64)>, from_ns: u64, until_ns: u64) -> u64 {
    let recent = stretches.iter().rev().take_while(|&&(_, end_ns)| end_ns > from_ns);
    recent
        .map(|&(start_ns, end_ns)| end_ns.min(until_ns).saturating_sub(start_ns.max(from_ns)))
        .sum()
}
