//! A drive's settings, resolved and in the engine's units.

use flashlane_nand::{CommandSet, Geometry, Timing};

use crate::allocation::{Priority, Strategy};
use crate::{ftl, gc};

#[derive(Debug, Clone)]
pub struct Device {
    pub geometry: Geometry,
    pub bad_block_share: f64,
    pub timing: Timing,
    pub commands: CommandSet,
    pub host: HostSettings,
    pub ftl: FtlSettings,
    pub allocation: AllocationSettings,
    pub scheduler: SchedulerPolicy,
    pub gc: GcSettings,
    pub wear: WearSettings,
    pub buffer: BufferSettings,
    pub initial_state: InitialState,
}

impl Device {
    /// The pages that the host can address.
    pub fn user_pages(&self) -> u64 {
        // The nudge keeps a product that is whole on paper, such as 640 x 0.7, from rounding down.
        (self.geometry.pages() as f64 * (1.0 - self.ftl.spare_factor) + 1e-6) as u64
    }

    pub fn capacity_bytes(&self) -> u64 {
        self.user_pages() * u64::from(self.geometry.page_bytes)
    }

    /// The share of a plane's pages below which its free pages start collection.
    pub fn gc_threshold(&self) -> f64 {
        self.gc.threshold.unwrap_or(0.05_f64.min(self.ftl.spare_factor / 2.0))
    }

    /// The whole pages that the write buffer holds.
    pub fn buffer_pages(&self) -> u64 {
        self.buffer.size_bytes / u64::from(self.geometry.page_bytes)
    }

    pub fn buffer_policy(&self) -> BufferPolicy {
        self.buffer.policy.unwrap_or(self.ftl.kind.buffer_policy)
    }

    /// The factory bad blocks of the whole drive.
    pub fn bad_blocks(&self) -> u64 {
        (self.geometry.blocks() as f64 * self.bad_block_share).round() as u64
    }
}

#[derive(Debug, Clone, Default)]
pub struct HostSettings {
    pub queue_depth: u32,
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

#[derive(Debug, Clone, Default)]
pub struct FtlSettings {
    pub kind: &'static ftl::Kind,
    pub spare_factor: f64,
    pub random_logs: u32,
    pub sequential_logs: u32,
    pub concurrent_merges: u32,
    pub dftl_cache_bytes: u64,
    pub kast: KastSettings,
    pub vbp_fast: VbpFastSettings,
}

#[derive(Debug, Clone, Default)]
pub struct KastSettings {
    pub associativity: u32,
    pub max_gap: u32,
    pub nearly_full: f64,
}

#[derive(Debug, Clone, Default)]
pub struct VbpFastSettings {
    /// `None` is as many as fit the geometry, up to four.
    pub channels: Option<u32>,
    pub virtual_share: f64,
}

#[derive(Debug, Clone)]
pub struct AllocationSettings {
    pub strategy: Strategy,
    pub priority: Priority,
    pub block: BlockChoice,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BlockChoice {
    FirstFit,
    WearAware,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SchedulerPolicy {
    ReadFirst,
    Fifo,
}

#[derive(Debug, Clone, Default)]
pub struct GcSettings {
    pub policy: &'static gc::Policy,
    /// `None` follows the spare factor: see [`Device::gc_threshold`].
    pub threshold: Option<f64>,
    pub choices: u32,
    pub separate_block: bool,
    pub preemptible: bool,
}

#[derive(Debug, Clone, Default)]
pub struct WearSettings {
    pub static_threshold: Option<u32>,
    pub erase_limit: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum InitialState {
    Reads,
    Empty,
    Full,
    Aged,
}

#[derive(Debug, Clone, Default)]
pub struct BufferSettings {
    pub size_bytes: u64,
    /// `None` follows the FTL: see [`Device::buffer_policy`].
    pub policy: Option<BufferPolicy>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BufferPolicy {
    Lru,
    BlockLru,
}
