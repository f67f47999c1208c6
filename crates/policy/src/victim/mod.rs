//! Which block GC takes. A policy is one file, which is named in the two lists below.

mod candidates;
mod cost_benefit;
mod d_choices;
mod fifo;
mod greedy;
mod policy;
mod random;
mod watchdog;

pub use candidates::{Candidates, Ranks};
pub use greedy::KIND as GREEDY;
pub use policy::{VictimKind, VictimPolicy};
pub use watchdog::Watchdog;

pub const VICTIM_KINDS: &[&VictimKind] =
    &[&greedy::KIND, &fifo::KIND, &random::KIND, &d_choices::KIND, &cost_benefit::KIND];
