//! Steady state by replay.

mod curves;
mod rounds;

pub(crate) use rounds::replay_until_steady;
