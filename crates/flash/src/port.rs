//! All that an FTL can do to the rest of the drive. It cannot move the clock or count its own work.

use crate::probe::{Probes, Wait};
use crate::work::{Data, Ticket, Work};

/// A ticket's answer.
#[derive(Debug, Clone, Copy)]
pub struct Answer {
    pub ticket: Ticket,
    pub data: Data,
    /// A read found that its page was never written, or was trimmed.
    pub unwritten: bool,
}

pub trait FlashPort {
    fn now_ns(&self) -> u64;

    /// Queues work that is ready to run.
    ///
    /// A plane's programs, erases and copybacks start in the order of submission, but reads pass
    /// them and are passed by them. So submit a read only once its page's program has ended, and an
    /// erase only once its block's reads have. Work submitted at one instant shares multi-plane and
    /// interleaved commands wherever the rules allow.
    fn submit(&mut self, work: Work);

    /// Answers a ticket without flash work: a read with its data, anything else with `Data::NONE`.
    fn answer(&mut self, ticket: Ticket, data: Data);

    /// Answers a read of a page that holds nothing.
    fn answer_unwritten(&mut self, ticket: Ticket);

    /// Tells the probes that a ticket has been held back since then, and goes on now. A request's
    /// latency is the sum of its parts only if every such wait is told.
    fn waited(&mut self, ticket: Ticket, since_ns: u64, wait: Wait);

    /// Adds sectors to the read that was submitted last, if that was at this instant, and it has
    /// not started. Returns whether it did.
    fn widen_last_read(&mut self, sectors: u16) -> bool;

    /// For an FTL whose pages hold several units, to tell them what goes where.
    fn probes(&mut self) -> &mut Probes;
}
