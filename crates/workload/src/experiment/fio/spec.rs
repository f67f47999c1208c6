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

/// Which of its files a job turns to next.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Service {
    RoundRobin,
    Sequential,
    Random,
    Skewed,
}

/// The jobs that `exitall` ends.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Exit {
    Group,
    Running,
    All,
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
    pub distribution: Distribution,
    pub norandommap: bool,
    pub uses_lfsr: bool,
    pub randrepeat: bool,
    pub randseed: Option<u64>,
    /// The requests that the job keeps outstanding: 1 under a synchronous engine.
    pub iodepth: u64,
    /// Whether its engine completes a request in the call that submits it.
    pub completes_inline: bool,
    pub iodepth_low: u64,
    /// `iodepth_batch_complete_min`.
    pub least_reaped: u64,
    pub numjobs: u64,

    pub offset: Quantity,
    pub offset_increment: Quantity,
    pub offset_align_bytes: Option<u64>,
    pub size: Option<Quantity>,
    pub io_size: Option<Quantity>,
    /// The least `filesize` and the greatest.
    pub file_bytes: Option<(u64, u64)>,
    pub nrfiles: u64,
    pub open_files: Option<u64>,
    pub service: Service,
    pub service_turns: u64,
    pub fills_device: bool,
    pub number_ios: Option<u64>,
    pub loops: u64,
    pub verify: Option<bool>,
    pub has_verify_pattern: bool,
    pub do_verify: bool,
    /// `fsync` and `fdatasync`, in writes. 0 is never.
    pub flush_every: [u64; 2],
    pub end_fsync: bool,
    pub fsync_on_close: bool,
    pub end_syncfs: bool,
    /// `sync`, which on a device that has FUA asks for that.
    pub opens_with_sync: bool,
    pub writefua: bool,
    pub replay_stalls: bool,
    /// `replay_time_scale`.
    pub replay_percent: u64,
    pub replay_redirects: bool,

    pub time_based: bool,
    pub runtime_ns: u64,
    pub ramp_ns: u64,
    pub delay_ns: (u64, u64),
    pub stonewall: bool,
    pub wait_for: Option<String>,
    pub exitall: bool,
    pub exit: Exit,
    pub starts_group: bool,
    pub bytes_per_s: [u64; 3],
    pub iops: [u64; 3],
    pub is_poisson: bool,
    pub think_ns: u64,
    pub think_blocks: u64,
    pub thinks_by_issue: bool,
    pub rate_ignores_thinking: bool,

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
            distribution: Distribution::Uniform,
            norandommap: false,
            uses_lfsr: false,
            randrepeat: true,
            randseed: None,
            iodepth: 1,
            completes_inline: true,
            iodepth_low: 0,
            least_reaped: 1,
            numjobs: 1,
            offset: Quantity::Bytes(0),
            offset_increment: Quantity::Bytes(0),
            offset_align_bytes: None,
            size: None,
            io_size: None,
            file_bytes: None,
            nrfiles: 1,
            open_files: None,
            service: Service::RoundRobin,
            service_turns: 1,
            fills_device: false,
            number_ios: None,
            loops: 1,
            verify: None,
            has_verify_pattern: false,
            do_verify: true,
            flush_every: [0; 2],
            end_fsync: false,
            fsync_on_close: false,
            end_syncfs: false,
            opens_with_sync: false,
            writefua: false,
            replay_stalls: true,
            replay_percent: 100,
            replay_redirects: false,
            time_based: false,
            runtime_ns: 0,
            ramp_ns: 0,
            delay_ns: (0, 0),
            stonewall: false,
            wait_for: None,
            exitall: false,
            exit: Exit::Group,
            starts_group: false,
            bytes_per_s: [0; 3],
            iops: [0; 3],
            is_poisson: false,
            think_ns: 0,
            think_blocks: 1,
            thinks_by_issue: false,
            rate_ignores_thinking: false,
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

    /// Even of directions that it does not use.
    pub fn least_block_bytes(&self) -> u64 {
        self.blocks.iter().map(|it| it.bounds().0).fold(u64::MAX, u64::min)
    }

    /// Whether its `rw` has writes, whatever their share.
    pub fn may_write(&self) -> bool {
        !matches!(self.traffic, Traffic::Only(READ | TRIM))
    }

    /// How many requests go with each random offset.
    pub fn run_length(&self) -> u64 {
        if self.is_random { self.modifier.max(1) as u64 } else { 1 }
    }

    /// Whether `norandommap` is set, or an option that implies it.
    pub fn is_without_map(&self) -> bool {
        let is_off_grid = |it: usize| {
            self.align_bytes[it].is_some_and(|bytes| bytes != self.blocks[it].bounds().0)
        };
        self.norandommap
            || self.distribution != Distribution::Uniform
            || (READ..=TRIM).any(is_off_grid)
    }

    pub fn uses_random_map(&self) -> bool {
        self.is_random && !self.uses_lfsr && !self.is_without_map()
    }

    /// Whether each pass draws the same random numbers. A `randseed` turns that off.
    pub fn repeats_passes(&self) -> bool {
        self.randrepeat && self.randseed.is_none()
    }

    pub fn never_ends(&self) -> bool {
        self.time_based && self.runtime_ns == 0
    }

    pub fn is_rate_limited(&self) -> bool {
        self.bytes_per_s.iter().chain(&self.iops).any(|&rate| rate > 0)
    }

    /// A `verify_pattern` is enough, unless `verify` is off.
    pub fn verifies(&self) -> bool {
        self.verify.unwrap_or(self.has_verify_pattern)
    }

    pub fn has_fua(&self) -> bool {
        self.opens_with_sync || self.writefua
    }

    pub fn may_flush(&self) -> bool {
        self.flush_every != [0; 2] || self.closing_flushes() > 0
    }

    /// Whether so many writes call for a flush. In `trimwrite`, fio never sends one.
    pub fn flushes_after(&self, writes: u64) -> bool {
        let is_due = |&every: &u64| every > 0 && writes.is_multiple_of(every);
        self.flush_every.iter().any(is_due) && writes > 0 && self.traffic != Traffic::TrimWrite
    }

    /// How many flushes end a pass of a job that writes.
    pub fn closing_flushes(&self) -> u64 {
        if self.end_syncfs {
            1
        } else if self.end_fsync || self.fsync_on_close {
            self.nrfiles
        } else {
            0
        }
    }

    pub fn changes_data(&self) -> bool {
        self.has(WRITE) || self.has(TRIM)
    }

    /// Whether each pass over its range is followed by reading back what it wrote.
    pub fn reads_back(&self) -> bool {
        self.verifies() && self.do_verify && self.has(WRITE)
    }
}
