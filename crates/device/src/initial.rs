//! The table `initial`: what is on flash when a run starts.

use flashlane_base::keys::{Key, key, named};

#[derive(Debug, Clone, Default)]
pub struct InitialSettings {
    pub state: InitialState,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum InitialState {
    #[default]
    Reads,
    Empty,
    Full,
    Aged,
}

impl InitialSettings {
    pub fn keys() -> Vec<Key<Self>> {
        let state = named(&[
            ("reads", InitialState::Reads, "each page that the workload reads before it writes it"),
            ("empty", InitialState::Empty, "nothing"),
            ("full", InitialState::Full, "the whole user capacity, written once in order"),
            (
                "aged",
                InitialState::Aged,
                "`full`, then overwritten at random until collection settles",
            ),
        ]);
        vec![key("initial.state", state, |it: &mut Self| &mut it.state).default("reads").help(
            "What is on flash when the run starts. Putting it there takes no simulated time.",
        )]
    }
}
