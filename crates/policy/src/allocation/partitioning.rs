//! Tenants whose data must stay on some channels and chips.
//!
//! No chip gets more than its share of the capacity, so each keeps its over-provisioning. These
//! tenants are placed first, and other data is striped over the chips that have room left. Where
//! ranges overlap, the data lies on the chips that their tenants have in common.

use std::ops::Range;

use flashlane_base::Diagnostic;
use flashlane_base::store::low_bits;
use flashlane_nand::Geometry;

/// A set of chips: the same ways on each of some channels. Both fields are bit sets.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Chips {
    pub channels: u64,
    pub ways: u64,
}

impl Chips {
    pub fn all(geometry: &Geometry) -> Chips {
        Chips { channels: low_bits(geometry.channels), ways: low_bits(geometry.chips_per_channel) }
    }

    pub fn one(channel: u32, way: u32) -> Chips {
        Chips { channels: 1 << channel, ways: 1 << way }
    }

    pub fn count(self) -> u32 {
        self.channels.count_ones() * self.ways.count_ones()
    }

    pub fn contains(self, other: Chips) -> bool {
        self.shared_with(other) == other
    }

    fn shared_with(self, other: Chips) -> Chips {
        Chips { channels: self.channels & other.channels, ways: self.ways & other.ways }
    }
}

/// A stretch of the host's addresses, and where its data may lie.
#[derive(Debug, Clone)]
pub struct Claim {
    /// What an error calls its owners, such as `tenant db`.
    pub owner: String,
    pub bytes: Range<u64>,
    pub chips: Chips,
}

/// The chips on which each range of addresses may lie. It is empty unless some tenant is confined.
#[derive(Debug, Clone, Default)]
pub struct Partitioning {
    /// The claims, disjoint and in order of address. A tenant that is not confined claims all chips.
    claims: Vec<Claim>,
}

impl Partitioning {
    /// Where the ranges of tenants overlap, the data lies on the chips that they have in common.
    pub fn new(geometry: &Geometry, tenants: &[Claim]) -> Result<Partitioning, Diagnostic> {
        let all = Chips::all(geometry);
        if tenants.iter().all(|it| it.chips == all) {
            return Ok(Partitioning::default());
        }
        let mut edges: Vec<_> =
            tenants.iter().flat_map(|it| [it.bytes.start, it.bytes.end]).collect();
        edges.sort_unstable();
        edges.dedup();
        let mut claims = Vec::new();
        for bytes in edges.windows(2).map(|pair| pair[0]..pair[1]) {
            let owners = tenants.iter().filter(|it| it.bytes.contains(&bytes.start));
            let chips = owners.clone().fold(all, |chips, it| chips.shared_with(it.chips));
            let named = owners.filter(|it| chips == all || it.chips != all);
            let owner = named.map(|it| &*it.owner).collect::<Vec<_>>().join(" and ");
            if chips.count() == 0 {
                let problem = format!("the ranges of {owner} overlap, but they share no chip");
                return Err(Diagnostic::new("confinement-no-room", problem).remedy(
                    "move their ranges apart, or give them a channel and a chip in common",
                ));
            }
            claims.extend((!owner.is_empty()).then_some(Claim { owner, bytes, chips }));
        }
        Ok(Partitioning { claims })
    }

    pub fn is_empty(&self) -> bool {
        self.claims.is_empty()
    }

    pub fn first_confined(&self, geometry: &Geometry) -> Option<&Claim> {
        self.claims.iter().find(|it| it.chips != Chips::all(geometry))
    }

    pub fn claims(&self) -> &[Claim] {
        &self.claims
    }

    /// Cuts `chips` into pools: the largest parts that no claim's border runs through.
    pub fn pools(&self, chips: Chips) -> Vec<Chips> {
        let cut = |whole: u64, side: fn(&Chips) -> u64| {
            self.claims.iter().map(|it| side(&it.chips)).fold(vec![whole], |parts, inside| {
                let halves = parts.into_iter().flat_map(|it| [it & inside, it & !inside]);
                halves.filter(|&it| it != 0).collect()
            })
        };
        let ways = cut(chips.ways, |it| it.ways);
        let channels = cut(chips.channels, |it| it.channels).into_iter();
        channels
            .flat_map(|channels| ways.iter().map(move |&ways| Chips { channels, ways }))
            .collect()
    }
}
