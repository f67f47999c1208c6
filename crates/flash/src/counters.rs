//! What the flash counts. Erases are in blocks, all else in pages.

use flashlane_base::store::PerPlane;
use flashlane_nand::{Geometry, Operation};

use crate::channel::Read;
use crate::power::Work;
use crate::transaction::Cause;

/// Pages by the kind of command that carried them: plain, interleaved, multi-plane, and both.
pub type Mix = [u64; 4];

/// A copyback counts as a read and a program too.
#[derive(Debug, Clone)]
pub struct FlashCounters {
    pub plane_reads: PerPlane<u64>,
    pub plane_programs: PerPlane<u64>,
    pub plane_erases: PerPlane<u64>,
    /// By [`Geometry::block_index`].
    pub block_erases: Vec<u32>,
    /// By [`Cause`].
    pub programs: [u64; Cause::COUNT],
    pub copybacks: u64,
    pub suspended_programs: u64,
    pub suspended_erases: u64,
    pub read_mix: Mix,
    pub program_mix: Mix,
    /// The host's page reads, and how long they and the host's programs waited.
    pub host_reads: u64,
    pub read_wait_ns: u128,
    pub program_wait_ns: u128,
    /// The programs in SLC mode, each of which uses up a whole wordline.
    pub slc_programs: u64,
    /// All programs, and the host's, when the first erase ended.
    pub programs_before_erase: Option<(u64, u64)>,
    pub media: MediaCounters,
    pub work: Work,
}

/// What bit errors have led to. A retry is not counted as a read.
#[derive(Debug, Clone, Copy, Default)]
pub struct MediaCounters {
    /// The pages that were read, and the sum of their blocks' raw bit error rates.
    pub reads: u64,
    pub rber_sum: f64,
    pub retries: u64,
    pub retried_reads: u64,
    pub failed_reads: u64,
    pub reclaimed_blocks: u64,
}

impl FlashCounters {
    pub(crate) fn new(geometry: &Geometry) -> FlashCounters {
        FlashCounters {
            plane_reads: PerPlane::with_length(geometry.planes()),
            plane_programs: PerPlane::with_length(geometry.planes()),
            plane_erases: PerPlane::with_length(geometry.planes()),
            block_erases: vec![0; geometry.blocks() as usize],
            programs: [0; Cause::COUNT],
            copybacks: 0,
            suspended_programs: 0,
            suspended_erases: 0,
            read_mix: [0; 4],
            program_mix: [0; 4],
            host_reads: 0,
            read_wait_ns: 0,
            program_wait_ns: 0,
            slc_programs: 0,
            programs_before_erase: None,
            media: MediaCounters::default(),
            work: Work::default(),
        }
    }

    /// Adds the counters of another drive, whose planes and blocks follow these.
    pub fn append(&mut self, more: &FlashCounters) {
        let joined = |own: &[u64], more: &[u64]| own.iter().chain(more).copied().collect();
        let any_erase = self.programs_before_erase.or(more.programs_before_erase);
        let [own, other] = [&*self, more].map(|it| {
            let all = (it.programs.iter().sum(), it.programs[Cause::Host as usize]);
            it.programs_before_erase.unwrap_or(all)
        });
        self.programs_before_erase = any_erase.map(|_| (own.0 + other.0, own.1 + other.1));
        self.plane_reads = joined(&self.plane_reads, &more.plane_reads);
        self.plane_programs = joined(&self.plane_programs, &more.plane_programs);
        self.plane_erases = joined(&self.plane_erases, &more.plane_erases);
        self.block_erases.extend(&more.block_erases);
        for (own, more) in [
            (&mut self.programs[..], &more.programs[..]),
            (&mut self.read_mix, &more.read_mix),
            (&mut self.program_mix, &more.program_mix),
        ] {
            own.iter_mut().zip(more).for_each(|(own, more)| *own = own.wrapping_add(*more));
        }
        self.copybacks += more.copybacks;
        self.suspended_programs += more.suspended_programs;
        self.suspended_erases += more.suspended_erases;
        self.host_reads += more.host_reads;
        self.read_wait_ns += more.read_wait_ns;
        self.program_wait_ns += more.program_wait_ns;
        self.slc_programs += more.slc_programs;
        self.media.reads += more.media.reads;
        self.media.rber_sum += more.media.rber_sum;
        self.media.retries += more.media.retries;
        self.media.retried_reads += more.media.retried_reads;
        self.media.failed_reads += more.media.failed_reads;
        self.media.reclaimed_blocks += more.media.reclaimed_blocks;
        self.work.add(&more.work);
    }

    /// Counts a read that has waited until this time, leaving out its own command and sensing.
    #[inline(always)]
    pub(crate) fn count_read(&mut self, read: &Read, waited_until_ns: u64) {
        let is_host = u64::from(read.cause == Cause::Host);
        self.plane_reads[read.at.plane] += 1;
        self.host_reads += is_host;
        self.read_wait_ns += u128::from(is_host * (waited_until_ns - read.queued_ns));
    }

    /// For the end of each erase. Its start would not do, as the commands of one instant have no order.
    #[inline]
    pub(crate) fn note_erase(&mut self) {
        let programs = &self.programs;
        self.programs_before_erase
            .get_or_insert_with(|| (programs.iter().sum(), programs[Cause::Host as usize]));
    }

    /// Adds `pages` to the mix, as parts of commands on so many `planes`. They may be negative.
    #[inline(always)]
    pub(crate) fn count_mix(
        &mut self,
        operation: Operation,
        planes: u32,
        pages: i64,
        interleaved: bool,
    ) {
        let kind = 2 * usize::from(planes > 1) + usize::from(interleaved);
        if matches!(operation, Operation::Read | Operation::Copyback) {
            self.read_mix[kind] = self.read_mix[kind].wrapping_add_signed(pages);
        }
        if matches!(operation, Operation::Program | Operation::Copyback | Operation::OneShot) {
            self.program_mix[kind] = self.program_mix[kind].wrapping_add_signed(pages);
        }
    }
}

/// Time spent busy, summed over all channels and over all dies, and the time that has passed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct BusyTime {
    pub channels_ns: u128,
    pub dies_ns: u128,
    pub elapsed_ns: u64,
}

/// The sum over several drives, whose elapsed times add up too.
impl std::ops::Add for BusyTime {
    type Output = BusyTime;

    fn add(self, more: BusyTime) -> BusyTime {
        BusyTime {
            channels_ns: self.channels_ns + more.channels_ns,
            dies_ns: self.dies_ns + more.dies_ns,
            elapsed_ns: self.elapsed_ns.saturating_add(more.elapsed_ns),
        }
    }
}

impl std::ops::Sub for BusyTime {
    type Output = BusyTime;

    fn sub(self, earlier: BusyTime) -> BusyTime {
        BusyTime {
            channels_ns: self.channels_ns - earlier.channels_ns,
            dies_ns: self.dies_ns - earlier.dies_ns,
            elapsed_ns: self.elapsed_ns - earlier.elapsed_ns,
        }
    }
}
