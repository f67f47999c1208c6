//! The settings that several FTLs share: the capacity, and the tables `gc` and `wear`.

use flashlane_base::keys::{Codec, Key, Options, count, flag, key, registered, share, within};
use flashlane_policy::placement::{AUTO, PLACEMENT_KINDS, PlacementKind};
use flashlane_policy::plugin::Chosen;
use flashlane_policy::victim::{GREEDY, VICTIM_KINDS, VictimKind};

use crate::capacity::Capacity;
use crate::superblock::SlcSettings;

#[derive(Debug, Clone, Default)]
pub struct FtlSettings {
    pub spare_factor: f64,
    pub capacity: Capacity,
    pub slc: SlcSettings,
    /// The settings that only some kinds of FTL read.
    pub options: Options,
}

#[derive(Debug, Clone)]
pub struct GcSettings {
    pub policy: Chosen<&'static VictimKind>,
    /// The settings that only some policies read.
    pub options: Options,
    /// `gc.threshold`, or `None` for `auto`, which follows the spare factor.
    pub threshold: Option<f64>,
    pub placement: Chosen<&'static PlacementKind>,
    pub separate_block: bool,
    pub preemptible: bool,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct WearSettings {
    pub static_threshold: Option<u32>,
    pub erase_limit: Option<u32>,
    pub rated_cycles: Option<u32>,
}

impl FtlSettings {
    pub fn keys() -> Vec<Key<Self>> {
        vec![
            key("ftl.spare_factor", share(0.99), |it: &mut Self| &mut it.spare_factor)
                .default("0.07")
                .help("The share of the flash that the host cannot address: 1 - user / raw."),
            key("ftl.capacity", Capacity::codec(), |it: &mut Self| &mut it.capacity)
                .default("auto")
                .help(
                    "Changes the blocks a plane to give this capacity, and keeps the \
                     over-provisioning in effect. `workload` is the least that suits the workload.",
                ),
        ]
    }
}

impl Default for GcSettings {
    fn default() -> GcSettings {
        GcSettings {
            policy: Chosen::BuiltIn(&GREEDY),
            options: Options::default(),
            threshold: None,
            placement: Chosen::BuiltIn(&AUTO),
            separate_block: false,
            preemptible: false,
        }
    }
}

impl GcSettings {
    pub fn policy_name(&self) -> &str {
        match &self.policy {
            Chosen::BuiltIn(kind) => kind.name,
            Chosen::Plugin(plugin) => &plugin.name,
        }
    }

    pub fn placement_name(&self) -> &str {
        match &self.placement {
            Chosen::BuiltIn(kind) => kind.name,
            Chosen::Plugin(plugin) => &plugin.name,
        }
    }

    pub fn keys() -> Vec<Key<Self>> {
        let policy =
            Chosen::codec("gc.policy", registered(VICTIM_KINDS, |kind| (kind.name, kind.help)));
        let mut keys = vec![
            key("gc.policy", policy, |it: &mut Self| &mut it.policy)
                .default("greedy")
                .help("Which full block is collected."),
            key("gc.threshold", share(0.99).or("auto"), |it: &mut Self| &mut it.threshold)
                .default("auto")
                .help(
                    "A plane collects when its share of free pages falls below this. `auto` is \
                     5%, or half the spare factor if that is less. Superblocks are collected when \
                     the share of erased ones falls to this, and `auto` is just above the floor.",
                ),
        ];
        let of_policies = VICTIM_KINDS.iter().flat_map(|kind| (kind.keys)()).collect();
        keys.extend(within(|it: &mut Self| &mut it.options, of_policies));
        let placement = Chosen::codec("gc.placement", placement_codec());
        keys.extend([
            key("gc.placement", placement, |it: &mut Self| &mut it.placement).default("auto").help(
                "Which stream, or open superblock, each unit goes to. `auto` is `hints` if the \
                     workload has any, else `separate`.",
            ),
            key("gc.separate_block", flag(), |it: &mut Self| &mut it.separate_block)
                .default("false")
                .help("Moved pages get an open block of their own, apart from the host's."),
            key("gc.preemptible", flag(), |it: &mut Self| &mut it.preemptible)
                .default("false")
                .help("Host work may run between the moves of a collection."),
        ]);
        keys
    }
}

fn placement_codec() -> Codec<&'static PlacementKind> {
    let Codec { accepts, choices, parse, show } =
        registered(PLACEMENT_KINDS, |kind| (kind.name, kind.help)).or(AUTO.name);
    Codec {
        accepts,
        choices,
        parse: Box::new(move |text| Ok(parse(text)?.unwrap_or(&AUTO))),
        show: Box::new(move |&kind| show(&Some(kind).filter(|it| it.name != AUTO.name))),
    }
}

impl WearSettings {
    pub fn keys() -> Vec<Key<Self>> {
        let erases = || count(1..=1_000_000_000).or("off");
        vec![
            key("wear.static_threshold", erases(), |it: &mut Self| &mut it.static_threshold)
                .default("off")
                .help(
                    "Move the coldest data when a plane's erase counts differ by more than this.",
                ),
            key("wear.erase_limit", erases(), |it: &mut Self| &mut it.erase_limit)
                .default("off")
                .help("The erases after which a block goes bad, `media.cycles` included."),
            key("wear.rated_cycles", count(1..=1_000_000_000).or("auto"), |it: &mut Self| {
                &mut it.rated_cycles
            })
            .default("auto")
            .help(
                "The erases that a block is rated for, from which `endurance` is projected. `auto` \
                 is `wear.erase_limit`, or else 3000.",
            ),
        ]
    }
}
