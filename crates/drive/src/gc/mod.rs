//! Which block a plane collects. A policy is one file, and one line in the list below.

mod candidates;

pub use candidates::Candidates;

/// A value of `gc.policy`.
#[derive(Debug)]
pub struct Policy {
    pub name: &'static str,
    pub help: &'static str,
    /// The keys that only this policy reads.
    pub keys: &'static [&'static str],
    /// Returns one of the candidates; there is always at least one.
    pub choose: fn(&mut Candidates<'_>) -> u32,
}

macro_rules! register {
    ($($module:ident,)*) => {
        $(mod $module;)*
        pub const POLICIES: &[&Policy] = &[$(&$module::POLICY),*];
    };
}

register! {
    greedy,
    fifo,
    random,
    d_choices,
    cost_benefit,
}

pub(crate) use greedy::POLICY as GREEDY;
