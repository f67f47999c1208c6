//! Garbage collection.

/// A value of `gc.policy`.
#[derive(Debug)]
pub struct Policy {
    pub name: &'static str,
    pub help: &'static str,
    /// The keys that only this policy reads.
    pub keys: &'static [&'static str],
}

pub const POLICIES: &[&Policy] =
    &[&Policy { name: "greedy", help: "the block with the most invalid pages", keys: &[] }];
