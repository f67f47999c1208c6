//! The tables `host` and `buffer`.

use flashlane_base::keys::{Key, byte_rate, count, flag, key, named, registered, share, size};
use flashlane_policy::cache::{CACHE_KINDS, CacheKind};
use flashlane_policy::plugin::Chosen;

#[derive(Debug, Clone, Default)]
pub struct HostSettings {
    pub queue_depth: u32,
    /// The most requests that the drive holds from one submission queue; `None` is unlimited.
    pub fetch_size: Option<u32>,
    pub arbitration: Arbitration,
    /// `None` is an unlimited link.
    pub link_bytes_per_s: Option<u64>,
    pub write_ack: WriteAck,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum WriteAck {
    #[default]
    Program,
    Transfer,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Arbitration {
    RoundRobin,
    #[default]
    Weighted,
}

impl HostSettings {
    /// The requests that the drive holds at once from one queue.
    pub fn slots(&self) -> u32 {
        self.queue_depth.min(self.fetch_size.unwrap_or(u32::MAX))
    }

    pub fn keys() -> Vec<Key<Self>> {
        let write_ack = named(&[
            ("program", WriteAck::Program, "when its pages are programmed"),
            ("transfer", WriteAck::Transfer, "when its data reaches the dies, as SSDsim reports"),
        ]);
        let arbitration = named(&[
            (
                "round-robin",
                Arbitration::RoundRobin,
                "one request from each in turn, whatever the weights",
            ),
            ("weighted", Arbitration::Weighted, "as many in each turn as its tenant's weight"),
        ]);
        let fetch_size = count(1..=65_536).or("unlimited");
        let link_rate = byte_rate().or("unlimited");
        vec![
            key("host.queue_depth", count(1..=65_536), |it: &mut Self| &mut it.queue_depth)
                .default("32")
                .help(
                    "Requests that the drive holds at once. Waiting for a slot counts as latency.",
                ),
            key("host.fetch_size", fetch_size, |it: &mut Self| &mut it.fetch_size)
                .default("unlimited")
                .help("Requests that the drive holds at once from one submission queue."),
            key("host.arbitration", arbitration, |it: &mut Self| &mut it.arbitration)
                .default("weighted")
                .help("How the drive takes requests from the queues of tenants."),
            key("host.link_rate", link_rate, |it: &mut Self| &mut it.link_bytes_per_s)
                .default("unlimited")
                .help("The speed of the host link, in each direction."),
            key("host.write_ack", write_ack, |it: &mut Self| &mut it.write_ack)
                .default("program")
                .help("When a write completes."),
        ]
    }
}

#[derive(Debug, Clone, Default)]
pub struct BufferSettings {
    pub size_bytes: u64,
    /// `None` follows the FTL.
    pub policy: Option<Chosen<&'static CacheKind>>,
    pub cflru_window: f64,
    /// `None` follows the FTL.
    pub flush: Option<BufferFlush>,
    pub is_protected: bool,
    pub read_cache_bytes: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BufferFlush {
    WhenFull,
    Eager,
}

impl BufferSettings {
    pub fn keys() -> Vec<Key<Self>> {
        let policy =
            Chosen::codec("buffer.policy", registered(CACHE_KINDS, |it| (it.name, it.help)));
        let flush = named(&[
            ("when-full", BufferFlush::WhenFull, "when the policy evicts it"),
            ("eager", BufferFlush::Eager, "as soon as it can be programmed"),
        ]);
        vec![
            key("buffer.size", size(0..=1 << 40), |it: &mut Self| &mut it.size_bytes)
                .default("0B")
                .help("DRAM for written pages. A write completes once it is there."),
            key("buffer.policy", policy.or("auto"), |it: &mut Self| &mut it.policy)
                .default("auto")
                .help("What a full cache evicts. `auto` is `block-lru` for VBP-FAST, else `lru`."),
            key("buffer.cflru_window", share(1.0), |it: &mut Self| &mut it.cflru_window)
                .default("0.5")
                .only_if(
                    |it| matches!(it.policy, Some(Chosen::BuiltIn(kind)) if kind.name == "cflru"),
                    "buffer.policy is not \"cflru\"",
                )
                .help("The oldest share of the cache, in which clean pages go first."),
            key("buffer.flush", flush.or("auto"), |it: &mut Self| &mut it.flush)
                .default("auto")
                .help(
                    "When data leaves for flash. `auto` is `eager` for superblocks without a \
                     `buffer.policy`, else `when-full`.",
                ),
            key("buffer.protected", flag(), |it: &mut Self| &mut it.is_protected)
                .default("true")
                .help(
                    "Power-loss protection. Without it, flushes and FUA writes wait for the flash.",
                ),
            key("buffer.read_cache", size(0..=1 << 40), |it: &mut Self| &mut it.read_cache_bytes)
                .default("0B")
                .help("Further DRAM, for pages that have been read."),
        ]
    }
}
