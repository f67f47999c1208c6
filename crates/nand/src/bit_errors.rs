//! The bit errors of each block as a run goes on, and how often a read of it must be retried.

use flashlane_base::{Pba, Ppa};

use crate::array::Array;
use crate::cell_mode::CellMode;
use crate::error_law::MediaSettings;
use crate::reclaim::DueBlocks;
use crate::spec::Geometry;

/// Ages are looked up by the top bits of their `f32`, which makes 32 steps of each doubling.
const AGE_SHIFT: u32 = 18;
/// Pages fall into 2 to this power classes, from the best to the worst.
const CLASS_BITS: u32 = 12;

/// What has happened to a block since its last erase, or else since the run began.
#[derive(Clone, Copy, Default)]
pub(crate) struct History {
    /// When its first page of this run was programmed.
    pub written_ns: u64,
    pub reads: u32,
    /// One more than the number of that page, or 0. The pages before it hold initial data.
    pub first_new: u16,
    /// Whether [`DueBlocks`] has heard of its reads, and whether it has a time for its refresh.
    pub is_disturbed: bool,
    pub is_scheduled: bool,
}

/// How a read of one page goes.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Decoding {
    /// The RBER of its block.
    pub rber: f32,
    pub retries: u8,
    /// Whether even the last retry does not decode.
    pub fails: bool,
}

#[derive(Clone)]
pub struct BitErrors {
    pub(crate) settings: MediaSettings,
    pub(crate) geometry: Geometry,
    /// By [`Geometry::block_index`].
    pub(crate) blocks: Vec<History>,
    pub(crate) due: DueBlocks,
    ecc_limit: f32,
    disturb_rber: f32,
    disturb_limit: u32,
    seed: u64,
    /// The law as tables: by age, by the erases of this run, and by a page's class.
    age_rbers: Vec<f32>,
    wear_factors: Vec<f32>,
    page_factors: Vec<f32>,
}

impl BitErrors {
    /// `None` if the settings ask for neither bit errors nor reclaim.
    pub fn new(geometry: Geometry, settings: MediaSettings, seed: u64) -> Option<BitErrors> {
        let ecc_limit = settings.ecc_limit_in_force();
        let age_rber = |step: u32| {
            let middle_ns = f32::from_bits(step << AGE_SHIFT | 1 << (AGE_SHIFT - 1));
            settings.law.after_retention(if step == 0 { 0.0 } else { middle_ns.into() }) as f32
        };
        let page_factor = |class: u32| {
            let share = (f64::from(class) + 0.5) / f64::from(1 << CLASS_BITS);
            (settings.page_spread * normal_quantile(share)).exp() as f32
        };
        (ecc_limit.is_some() || settings.reclaims()).then(|| BitErrors {
            settings,
            geometry,
            blocks: vec![History::default(); geometry.blocks() as usize],
            due: DueBlocks::new(&settings),
            ecc_limit: ecc_limit.map_or(f32::INFINITY, |it| it as f32),
            disturb_rber: settings.law.disturb as f32,
            disturb_limit: settings.disturb_limit.unwrap_or(u32::MAX),
            seed,
            age_rbers: (0..=age_step(u64::MAX) as u32).map(age_rber).collect(),
            wear_factors: Vec::new(),
            page_factors: (0..1 << CLASS_BITS).map(page_factor).collect(),
        })
    }

    /// Counts a read against its block, and says how it goes. Retries do not count as reads.
    #[inline(always)]
    pub fn read(&mut self, at: Ppa, now_ns: u64, array: &Array) -> Decoding {
        let index = self.geometry.block_index(at.pba());
        let (block, erases) = (&mut self.blocks[index], array.wear()[index]);
        let disturb_rber = self.disturb_rber * block.reads as f32;
        block.reads = block.reads.saturating_add(1);
        if block.reads > self.disturb_limit && !std::mem::replace(&mut block.is_disturbed, true) {
            self.due.note_disturbed(at.pba());
        }
        // The two states of a cell in SLC mode lie so far apart that it always decodes.
        if self.geometry.cell_mode(at) == CellMode::Slc {
            return Decoding::default();
        }
        let age_ns = match u32::from(block.first_new).wrapping_sub(1) <= at.page {
            true => now_ns.saturating_sub(block.written_ns),
            false => now_ns + self.settings.data_age_ns,
        };
        let rber = (self.age_rbers[age_step(age_ns)] + disturb_rber) * self.wear_factor(erases);
        let page_rber = rber * self.page_factors[self.class_of(index, at.page, erases)];
        let (retries, fails) =
            if page_rber > self.ecc_limit { self.retry(page_rber) } else { (0, false) };
        Decoding { rber, retries, fails }
    }

    #[inline(never)]
    fn retry(&self, mut rber: f32) -> (u8, bool) {
        let mut retries = 0;
        while rber > self.ecc_limit && retries < self.settings.max_retries {
            (rber, retries) = (rber * (1.0 - self.settings.retry_gain) as f32, retries + 1);
        }
        (retries as u8, rber > self.ecc_limit)
    }

    /// A page keeps its class until its block is erased, so a weak page is slow at every read.
    #[inline(always)]
    fn class_of(&self, block: usize, page: u32, erases: u32) -> usize {
        let key = ((block as u64) << 14 | u64::from(page)) ^ u64::from(erases).rotate_right(19);
        let mixed = key.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(self.seed);
        ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> (64 - CLASS_BITS)) as usize
    }

    #[inline(always)]
    fn wear_factor(&mut self, erases: u32) -> f32 {
        if erases as usize >= self.wear_factors.len() {
            self.extend_wear_factors(erases);
        }
        self.wear_factors[erases as usize]
    }

    #[cold]
    fn extend_wear_factors(&mut self, most_erases: u32) {
        let MediaSettings { law, cycles, .. } = self.settings;
        let erases = self.wear_factors.len() as u64..=most_erases.into();
        self.wear_factors.extend(erases.map(|it| law.wear_factor(it + u64::from(cycles)) as f32));
    }

    /// A block's data is as old as the first page that this run programmed there.
    pub fn programmed(&mut self, at: Ppa, now_ns: u64) {
        let page = self.geometry.without_mode(at).page;
        let block = &mut self.blocks[self.geometry.block_index(at.pba())];
        if page == 0 || block.first_new == 0 {
            (block.written_ns, block.first_new) = (now_ns, page as u16 + 1);
            self.schedule_refresh(at.pba());
        }
    }

    pub fn erased(&mut self, block: Pba, now_ns: u64) {
        let block = &mut self.blocks[self.geometry.block_index(block)];
        let is_scheduled = block.is_scheduled;
        *block = History { written_ns: now_ns, first_new: 1, is_scheduled, ..History::default() };
    }
}

#[inline(always)]
fn age_step(age_ns: u64) -> usize {
    ((age_ns.min(i64::MAX as u64) as i64 as f32).to_bits() >> AGE_SHIFT) as usize
}

/// Tukey's lambda distribution with a lambda of 0.14, which is close to the standard normal one.
fn normal_quantile(share: f64) -> f64 {
    4.91 * (share.powf(0.14) - (1.0 - share).powf(0.14))
}
