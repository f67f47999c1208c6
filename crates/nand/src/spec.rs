//! What a data sheet says about the flash: its shape, its speed and the commands that it takes.

use flashlane_base::Ppa;

use crate::cell_times::CellTimes;

/// The shape of the flash. Every count is at least one, and need not be a power of two.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Geometry {
    pub channels: u32,
    pub chips_per_channel: u32,
    pub dies_per_chip: u32,
    pub planes_per_die: u32,
    pub blocks_per_plane: u32,
    pub pages_per_block: u32,
    /// The page types. Page p of a block has type p modulo this.
    pub pages_per_wordline: u32,
    pub page_bytes: u32,
    pub oob_bytes: u32,
    pub bad_block_share: f64,
}

impl Geometry {
    /// The most pages in a drive, so that a page number fits in five bytes with room to spare.
    pub const MAX_PAGES: u64 = 1 << 38;
    /// The most blocks in a drive, so that a block number fits in four.
    pub const MAX_BLOCKS: u64 = 1 << 31;

    pub const SECTOR_BYTES: u32 = 512;

    pub fn sectors_per_page(&self) -> u32 {
        self.page_bytes / Geometry::SECTOR_BYTES
    }

    /// A sector takes its share of the out-of-band bytes with it.
    pub fn sector_bytes_on_channel(&self) -> f64 {
        f64::from(self.page_bytes + self.oob_bytes) / f64::from(self.sectors_per_page())
    }

    pub fn chips(&self) -> u32 {
        self.channels * self.chips_per_channel
    }

    pub fn dies(&self) -> u32 {
        self.chips() * self.dies_per_chip
    }

    pub fn planes(&self) -> u32 {
        self.dies() * self.planes_per_die
    }

    pub fn blocks(&self) -> u64 {
        u64::from(self.planes()) * u64::from(self.blocks_per_plane)
    }

    /// The factory bad blocks of the whole drive.
    pub fn bad_blocks(&self) -> u64 {
        (self.blocks() as f64 * self.bad_block_share).round() as u64
    }

    pub fn pages_per_plane(&self) -> u64 {
        u64::from(self.blocks_per_plane) * u64::from(self.pages_per_block)
    }

    pub fn pages(&self) -> u64 {
        self.blocks() * u64::from(self.pages_per_block)
    }
}

/// The speed of the cells and of the bus.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Timing {
    pub read: CellTimes,
    pub program: CellTimes,
    /// tR and tPROG of a block in SLC mode.
    pub slc_read_ns: u64,
    pub slc_program_ns: u64,
    pub erase_ns: u64,
    pub suspend_ns: u64,
    pub min_run_ns: u64,
    pub redo_ns: u64,
    pub bus_transfers_per_s: u64,
    pub bus_width_bits: u32,
    pub command_cycles: u32,
}

impl Timing {
    /// The work that a stop undoes, in an operation that has run for so long since it began or resumed.
    pub fn undone_ns(&self, run_ns: u64) -> u64 {
        self.redo_ns.min(run_ns - self.min_run_ns)
    }
}

/// What a die's cells do.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Operation {
    #[default]
    Read,
    Program,
    Erase,
    Copyback,
    /// The program of a whole wordline.
    OneShot,
}

/// How the dies of one chip may overlap.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Interleave {
    /// A chip runs one die at a time.
    #[default]
    Off,
    /// Dies start together, with one kind of operation; the chip is busy until all have finished.
    Batch,
    /// Each die takes a command whenever it is idle.
    Independent,
}

/// How a controller uses a command that puts conditions on its addresses.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Use {
    #[default]
    Off,
    /// Only when the addresses already fit.
    Wise,
    /// Skipping pages to make them fit.
    Blind,
}

/// What a waiting host read may stop.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Suspend {
    #[default]
    Off,
    Erase,
    All,
}

/// The advanced commands that the flash takes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct CommandSet {
    pub interleave: Interleave,
    pub multiplane_write: Use,
    pub copyback: Use,
    pub multiplane_read: bool,
    pub multiplane_erase: bool,
    pub multiplane_same_block: bool,
    pub partial_read: bool,
    /// The groups of planes in a die that read independently. It divides the planes.
    pub read_groups: u32,
    pub suspend: Suspend,
    pub max_suspends: Option<u32>,
    /// `None` is all of a die's.
    pub lone_planes: Option<u32>,
}

impl CommandSet {
    #[inline]
    pub fn has_multiplane(&self, operation: Operation) -> bool {
        match operation {
            Operation::Read => self.multiplane_read,
            Operation::Program | Operation::Copyback => self.multiplane_write != Use::Off,
            Operation::Erase => self.multiplane_erase,
            Operation::OneShot => true,
        }
    }

    pub fn suspends(&self, operation: Operation) -> bool {
        match operation {
            Operation::Erase => self.suspend != Suspend::Off,
            Operation::Program | Operation::OneShot => self.suspend == Suspend::All,
            Operation::Read | Operation::Copyback => false,
        }
    }

    /// Whether two pages, on different planes of a die, fit the multi-plane rule.
    #[inline]
    pub fn same_row(&self, one: Ppa, other: Ppa) -> bool {
        one.page == other.page && (one.block == other.block || !self.multiplane_same_block)
    }
}
