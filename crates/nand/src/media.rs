//! The media model: how long each step of a command takes.
//!
//! The scheduler asks here for every time, and names the page. Wear and age add retries, which
//! `bit_errors.rs` counts, and change no time.

use flashlane_base::Ppa;
use flashlane_base::store::SmallTable;

use crate::cell_mode::CellMode;
use crate::cell_times::CellTimes;
use crate::spec::{CommandSet, Geometry, Operation, Timing};

#[derive(Clone)]
pub struct Media {
    pub timing: Timing,
    /// The time for which naming one page or block holds a channel.
    pub command_ns: u64,
    /// The time for which one page, with its out-of-band bytes, holds a channel.
    pub transfer_ns: u64,
    /// Whether the bus is so fast that some transfer takes under half a nanosecond.
    pub has_instant_transfers: bool,
    /// tR and tPROG, by the page's number in its block. Those of SLC mode follow the dense ones.
    sense_ns: SmallTable<u64>,
    program_ns: SmallTable<u64>,
    first_slc_page: u32,
    /// A read's time on the channel, by the sectors asked for. Index 0 is the whole page.
    data_out_ns: SmallTable<u64>,
    /// The sectors that cross the channel, by the same index.
    sectors_out: SmallTable<u32>,
}

impl Media {
    pub fn new(geometry: &Geometry, timing: Timing, commands: &CommandSet) -> Media {
        let transfers_per_s = u128::from(timing.bus_transfers_per_s);
        let page_bits = 8 * (u128::from(geometry.page_bytes) + u128::from(geometry.oob_bytes));
        let page_sectors = geometry.sectors_per_page();
        let moved =
            |sectors| if sectors > 0 && commands.partial_read { sectors } else { page_sectors };
        // A sector takes its share of the out-of-band bytes with it.
        let data_out_ns = |sectors: u32| {
            let bits_per_s = transfers_per_s * u128::from(timing.bus_width_bits);
            nearest_ns(
                page_bits * u128::from(moved(sectors)),
                bits_per_s * u128::from(page_sectors),
            )
        };
        let by_page = |dense: CellTimes, slc_ns: u64| {
            let pages = 0..geometry.pages_per_block;
            pages.clone().map(|page| dense.of_page_ns(page)).chain(pages.map(|_| slc_ns)).collect()
        };
        Media {
            timing,
            command_ns: nearest_ns(timing.command_cycles.into(), transfers_per_s),
            transfer_ns: data_out_ns(0),
            has_instant_transfers: data_out_ns(1) == 0,
            sense_ns: by_page(timing.read, timing.slc_read_ns),
            program_ns: by_page(timing.program, timing.slc_program_ns),
            first_slc_page: geometry.first_page(CellMode::Slc),
            data_out_ns: (0..=page_sectors).map(data_out_ns).collect(),
            sectors_out: (0..=page_sectors).map(moved).collect(),
        }
    }

    #[inline(always)]
    pub fn sense_ns(&self, at: Ppa) -> u64 {
        self.sense_ns[at.page]
    }

    #[inline(always)]
    pub fn data_out_ns(&self, sectors: u16) -> u64 {
        self.data_out_ns[u32::from(sectors)]
    }

    #[inline(always)]
    pub fn sectors_out(&self, sectors: u16) -> u32 {
        self.sectors_out[u32::from(sectors)]
    }

    /// The time for which each page of a command holds the channel, before the cells start.
    #[inline(always)]
    pub fn channel_ns(&self, operation: Operation) -> u64 {
        match operation {
            Operation::Read | Operation::Erase => self.command_ns,
            Operation::Program | Operation::OneShot => self.command_ns + self.transfer_ns,
            Operation::Copyback => 2 * self.command_ns,
        }
    }

    /// The time in the cells. Only a copyback looks at `from`.
    #[inline(always)]
    pub fn cell_ns(&self, operation: Operation, at: Ppa, from: Ppa) -> u64 {
        match operation {
            Operation::Read => self.sense_ns(at),
            Operation::Program => self.program_ns[at.page],
            Operation::OneShot if at.page >= self.first_slc_page => self.program_ns[at.page],
            Operation::OneShot => self.timing.program.one_shot_ns(),
            Operation::Erase => self.timing.erase_ns,
            Operation::Copyback => self.sense_ns(from) + self.program_ns[at.page],
        }
    }
}

fn nearest_ns(amount: u128, amount_per_s: u128) -> u64 {
    ((amount * 1_000_000_000 + amount_per_s / 2) / amount_per_s) as u64
}
