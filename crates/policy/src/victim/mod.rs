//! Which block GC takes. A policy is one file, and one line in the list below.

mod candidates;
mod policy;

pub use candidates::Candidates;
pub use greedy::KIND as GREEDY;
pub use policy::{VictimKind, VictimPolicy};

macro_rules! register {
    ($($module:ident,)*) => {
        $(mod $module;)*
        pub const VICTIM_KINDS: &[&VictimKind] = &[$(&$module::KIND),*];
    };
}

register! {
    greedy,
    fifo,
    random,
    d_choices,
    cost_benefit,
}
