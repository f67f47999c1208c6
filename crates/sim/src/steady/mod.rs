//! Steady state by replay.

mod convergence;
mod curves;
mod drift;
mod fast_forward;
mod rounds;
mod search;
mod verdict;
mod window;

pub(crate) use search::replay_until_steady;
