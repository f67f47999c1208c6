//! The table `initial`: what is on flash when a run starts.

use flashlane_base::keys::{Key, key, named, share};

#[derive(Debug, Clone, Default)]
pub struct InitialSettings {
    pub state: InitialState,
    /// The share of the capacity that `Full` and `Aged` write.
    pub fill: f64,
    /// `None` follows the FTL.
    pub ageing: Option<AgeingMethod>,
    /// Whether the allocator's cursors place the pages of `Reads`.
    pub follows_cursors: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AgeingMethod {
    Simulated,
    Drawn,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum InitialState {
    Reads,
    Empty,
    #[default]
    Full,
    Aged,
}

impl InitialSettings {
    pub fn keys() -> Vec<Key<Self>> {
        let state = named(&[
            ("reads", InitialState::Reads, "each page that the workload reads before it writes it"),
            ("empty", InitialState::Empty, "nothing"),
            (
                "full",
                InitialState::Full,
                "the capacity, or `initial.fill` of it, written once in order",
            ),
            (
                "aged",
                InitialState::Aged,
                "`full`, then overwritten at random until collection settles",
            ),
        ]);
        let ageing = named(&[
            ("simulated", AgeingMethod::Simulated, "the writes are made, without a clock"),
            (
                "drawn",
                AgeingMethod::Drawn,
                "the state that they would leave is drawn from theory, at once",
            ),
        ]);
        let placement = named(&[
            ("even", false, "pages with equal static levels take their planes in turn"),
            ("allocator", true, "by the cursors that place the run's writes"),
        ]);
        vec![
            key("initial.state", state, |it: &mut Self| &mut it.state).default("full").help(
                "What is on flash when the run starts. Putting it there takes no simulated time.",
            ),
            key("initial.fill", share(1.0), |it: &mut Self| &mut it.fill)
                .default("100%")
                .help("The share of the capacity, from its start, that `full` and `aged` write.")
                .only_if(
                    |it| matches!(it.state, InitialState::Full | InitialState::Aged),
                    "initial.state is neither \"full\" nor \"aged\"",
                ),
            key("initial.ageing", ageing.or("auto"), |it: &mut Self| &mut it.ageing)
                .default("auto")
                .help(
                    "How `aged` is reached. `auto` draws for superblocks, and for page mapping \
                     and DFTL on over 2^24 pages. It simulates otherwise.",
                )
                .only_if(|it| it.state == InitialState::Aged, "initial.state is not \"aged\""),
            key("initial.placement", placement, |it: &mut Self| &mut it.follows_cursors)
                .default("even")
                .help("How a dynamic strategy places the pages of `reads`.")
                .only_if(|it| it.state == InitialState::Reads, "initial.state is not \"reads\""),
        ]
    }
}
