//! What a section of a job file asks for.

use super::blocks::Blocks;
use super::offsets::Distribution;
use super::placement::Placement;
use super::values::Quantity;

/// Indices of the values that fio has for each direction.
pub const READ: usize = 0;
pub const WRITE: usize = 1;
pub const TRIM: usize = 2;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Traffic {
    Only(usize),
    ReadsAndWrites,
    /// Each block is trimmed and then written.
    TrimWrite,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ZoneMode {
    None,
    Strided,
    Zbd,
}

/// The fields are fio's options, by name or in the units that their names give. Its `Debug` text is
/// hashed into fingerprints.
#[derive(Debug, Clone, PartialEq)]
pub struct Spec {
    pub traffic: Traffic,
    pub is_random: bool,
    /// What follows the colon of `rw`: a run's length if random, and otherwise bytes to skip.
    pub modifier: i64,
    pub repeats_offset: bool,
    pub read_percent: u64,
    pub random_percent: [u64; 3],
    pub blocks: [Blocks; 3],
    pub align_bytes: [Option<u64>; 3],
    pub distributions: [Distribution; 3],
    pub has_random_map: bool,
    pub randseed: u64,
    pub iodepth: u64,
    pub numjobs: u64,

    pub offset: Quantity,
    pub offset_increment: Quantity,
    pub offset_align_bytes: Option<u64>,
    pub size: Option<Quantity>,
    pub io_size: Option<Quantity>,
    pub file_bytes: Option<u64>,
    pub nrfiles: u64,
    pub number_ios: Option<u64>,
    pub loops: u64,
    pub verifies: bool,
    pub do_verify: bool,

    pub time_based: bool,
    pub runtime_ns: u64,
    pub ramp_ns: u64,
    pub delay_ns: (u64, u64),
    pub stonewall: bool,
    pub wait_for: Option<String>,
    pub exitall: bool,
    pub bytes_per_s: [u64; 3],
    pub iops: [u64; 3],
    pub is_poisson: bool,
    pub think_ns: u64,
    pub think_blocks: u64,

    pub zone_mode: ZoneMode,
    pub zone_bytes: u64,
    pub zone_capacity_bytes: u64,
    pub zone_range_bytes: u64,
    pub zone_skip: Quantity,
    pub max_open_zones: u64,
    pub job_max_open_zones: u64,
    pub appends: bool,
    pub read_beyond_wp: bool,
    pub reset_threshold: f64,
    pub reset_frequency: f64,
    pub placement: Placement,
}

impl Default for Spec {
    fn default() -> Self {
        Self {
            traffic: Traffic::Only(READ),
            is_random: false,
            modifier: 0,
            repeats_offset: false,
            read_percent: 50,
            random_percent: [100; 3],
            blocks: [(); 3].map(|()| Blocks::Range(4096, 4096)),
            align_bytes: [None; 3],
            distributions: [(); 3].map(|()| Distribution::Uniform),
            has_random_map: true,
            randseed: 0,
            iodepth: 1,
            numjobs: 1,
            offset: Quantity::Bytes(0),
            offset_increment: Quantity::Bytes(0),
            offset_align_bytes: None,
            size: None,
            io_size: None,
            file_bytes: None,
            nrfiles: 1,
            number_ios: None,
            loops: 1,
            verifies: false,
            do_verify: true,
            time_based: false,
            runtime_ns: 0,
            ramp_ns: 0,
            delay_ns: (0, 0),
            stonewall: false,
            wait_for: None,
            exitall: false,
            bytes_per_s: [0; 3],
            iops: [0; 3],
            is_poisson: false,
            think_ns: 0,
            think_blocks: 1,
            zone_mode: ZoneMode::None,
            zone_bytes: 0,
            zone_capacity_bytes: 0,
            zone_range_bytes: 0,
            zone_skip: Quantity::Bytes(0),
            max_open_zones: 0,
            job_max_open_zones: 0,
            appends: false,
            read_beyond_wp: false,
            reset_threshold: 0.0,
            reset_frequency: 0.0,
            placement: Placement::default(),
        }
    }
}

impl Spec {
    pub fn has(&self, direction: usize) -> bool {
        match (self.traffic, direction) {
            (Traffic::Only(only), _) => only == direction,
            (Traffic::ReadsAndWrites, READ) => self.read_percent > 0,
            (Traffic::ReadsAndWrites, WRITE) => self.read_percent < 100,
            (Traffic::ReadsAndWrites, _) => false,
            (Traffic::TrimWrite, _) => direction != READ,
        }
    }

    /// The least and the greatest size of its requests.
    pub fn size_bounds(&self) -> (u64, u64) {
        let bounds = (READ..=TRIM).filter(|&it| self.has(it)).map(|it| self.blocks[it].bounds());
        bounds.fold((u64::MAX, 0), |all, (least, most)| (all.0.min(least), all.1.max(most)))
    }

    pub fn changes_data(&self) -> bool {
        self.has(WRITE) || self.has(TRIM)
    }

    /// Whether each pass over its range is followed by reading back what it wrote.
    pub fn reads_back(&self) -> bool {
        self.verifies && self.do_verify && self.has(WRITE)
    }
}
