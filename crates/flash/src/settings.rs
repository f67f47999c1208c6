//! The table `scheduler`, and what else the flash is built from.

use flashlane_base::keys::{Key, count, flag, key, named};
use flashlane_nand::{CommandSet, Timing};
use flashlane_policy::allocation::{Allocator, Partitioning, Priority, Strategy};
use flashlane_policy::plugin::Chosen;

#[derive(Debug, Clone, Default)]
pub struct SchedulerSettings {
    pub policy: Chosen<SchedulerKind>,
    pub read_burst: Option<u32>,
    pub pair_reads: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum SchedulerKind {
    #[default]
    ReadFirst,
    OldestFirst,
    Fair,
    ChannelOrder,
    Fifo,
}

impl SchedulerSettings {
    pub fn is(&self, kind: SchedulerKind) -> bool {
        self.policy.built_in() == Some(&kind)
    }

    pub fn keys() -> Vec<Key<Self>> {
        let policy = named(&[
            (
                "read-first",
                SchedulerKind::ReadFirst,
                "reads pass writes; what is blocked is passed",
            ),
            ("oldest-first", SchedulerKind::OldestFirst, "each die starts its oldest operation"),
            ("fair", SchedulerKind::Fair, "each die serves the tenant that is slowed most"),
            (
                "channel-order",
                SchedulerKind::ChannelOrder,
                "a read waits until the older writes that may use its channel start",
            ),
            ("fifo", SchedulerKind::Fifo, "one order of arrival for the whole drive"),
        ]);
        let policy = Chosen::codec("scheduler.policy", policy);

        vec![
            key("scheduler.policy", policy, |it: &mut Self| &mut it.policy)
                .default("read-first")
                .help("The order in which waiting flash operations start."),
            key("scheduler.read_burst", count(1..=1_000_000).or("unlimited"), |it: &mut Self| {
                &mut it.read_burst
            })
            .default("unlimited")
            .help(
                "The reads of one die in a row after which its waiting program or erase goes next.",
            ),
            key("scheduler.pair_reads", flag(), |it: &mut Self| &mut it.pair_reads)
                .default("false")
                .help("A chip interleaves two plain reads or makes one multi-plane read, no more."),
        ]
    }
}

pub struct FlashSetup<'a> {
    pub timing: Timing,
    pub commands: CommandSet,
    pub scheduler: &'a SchedulerSettings,
    /// Places the programs that name no page. All other transactions need a static strategy.
    pub strategy: &'a Strategy,
    pub priority: &'a Priority,
    /// For those programs too, whose first `user_pages` logical pages are the host's.
    pub partitioning: &'a Partitioning,
    pub user_pages: u64,
    /// A policy that takes the strategy's place.
    pub allocator: Option<Allocator>,
    /// Whether a write's tag is also reported when its data has reached the die.
    pub announces_transfers: bool,
    /// Whether the FTL submits one-shot programs, which rule out `fifo` and `channel-order`.
    pub has_one_shots: bool,
    /// Whether blocks retire after some number of erases.
    pub can_wear_out: bool,
}
