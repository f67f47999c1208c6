//! The table `allocation`.

use flashlane_base::keys::{Key, key, listed, named};

use crate::allocation::{BlockChoice, Priority, Strategy};
use crate::plugin::Chosen;

#[derive(Debug, Clone, Default)]
pub struct AllocationSettings {
    pub strategy: Chosen<Strategy>,
    pub priority: Priority,
    pub block: BlockChoice,
}

impl AllocationSettings {
    /// The strategy; or `F` for a plug-in, which may leave any level open.
    pub fn levels(&self) -> Strategy {
        self.strategy.built_in().cloned().unwrap_or_default()
    }

    pub fn keys() -> Vec<Key<Self>> {
        let strategy = listed(
            "`F`, or one to four of the letters C, W, D and P in any order, or `S1` to `S6`",
            Strategy::all(),
            Strategy::parse,
        );
        let priority =
            listed("the letters C, W, D and P in any order", Priority::all(), Priority::parse);
        let block = named(&[
            ("first-fit", BlockChoice::FirstFit, "the next erased block, cyclically"),
            ("wear-aware", BlockChoice::WearAware, "the erased block with the fewest erases"),
        ]);
        vec![
            key(
                "allocation.strategy",
                Chosen::codec("allocation.strategy", strategy),
                |it: &mut Self| &mut it.strategy,
            )
            .default("CWDP")
            .help(
                "The levels (channel, way, die, plane) that the address fixes, in the order of \
             division. The others are chosen when a write is dispatched; `F` leaves all four free.",
            ),
            key("allocation.priority", priority, |it: &mut Self| &mut it.priority)
                .default("CDPW")
                .help("The order in which writes are spread over the free levels.")
                .only_if(|it| it.levels().degree() > 0, "allocation.strategy is static"),
            key("allocation.block", block, |it: &mut Self| &mut it.block)
                .default("first-fit")
                .help("Which block a plane opens next."),
        ]
    }
}
