//! The length of each command, worked out from the settings apart from the media model.

use flashlane_flash::{CommandKind, Part};
use flashlane_nand::{CellMode, CommandSet, Geometry, Operation, Timing};

#[derive(Clone)]
pub struct DataSheet {
    pub geometry: Geometry,
    pub timing: Timing,
    pub commands: CommandSet,
}

impl DataSheet {
    /// The time on the channel, and then in the cells. A resumed operation needs `remaining_ns`.
    pub fn lengths_ns(&self, kind: CommandKind, parts: &[Part], remaining_ns: u64) -> (u64, u64) {
        let (timing, first, pages) = (&self.timing, parts[0].transaction, parts.len() as u64);
        let (address_ns, page_ns) =
            (self.bus_ns(timing.command_cycles.into(), 1), self.transfer_ns(0));
        let program_ns = timing.program.of_page_ns(first.at.page);
        let is_slc = self.geometry.cell_mode(first.at) == CellMode::Slc;
        match kind {
            CommandKind::Start(Operation::Read) if is_slc => {
                (pages * address_ns, timing.slc_read_ns)
            }
            CommandKind::Start(Operation::OneShot) if is_slc => {
                (address_ns + page_ns, timing.slc_program_ns)
            }
            CommandKind::Start(Operation::Read) | CommandKind::Retry => {
                (pages * address_ns, timing.read.of_page_ns(first.at.page))
            }
            CommandKind::Start(Operation::Program) => (pages * (address_ns + page_ns), program_ns),
            CommandKind::Start(Operation::OneShot) => {
                (address_ns + page_ns, timing.program.one_shot_ns())
            }
            CommandKind::Start(Operation::Erase) => (pages * address_ns, timing.erase_ns),
            CommandKind::Start(Operation::Copyback) => {
                (pages * 2 * address_ns, timing.read.of_page_ns(first.from.page) + program_ns)
            }
            CommandKind::DataOut => {
                (parts.iter().map(|part| self.transfer_ns(part.transaction.sectors)).sum(), 0)
            }
            CommandKind::DataIn => (address_ns + page_ns, 0),
            CommandKind::Suspend => (0, timing.suspend_ns),
            CommandKind::Resume => (0, remaining_ns),
        }
    }

    /// The transfer time of so many sectors with their share of the out-of-band bytes, or with 0 of a
    /// whole page.
    fn transfer_ns(&self, sectors: u16) -> u64 {
        let Geometry { page_bytes, oob_bytes, .. } = self.geometry;
        let is_partial = sectors > 0 && self.commands.partial_read;
        let data_bytes =
            if is_partial { u32::from(sectors) * Geometry::SECTOR_BYTES } else { page_bytes };
        let page_bits = 8 * u128::from(page_bytes + oob_bytes);
        self.bus_ns(
            page_bits * u128::from(data_bytes),
            u128::from(page_bytes) * u128::from(self.timing.bus_width_bits),
        )
    }

    /// The time of a fraction of bus cycles, with halves of a nanosecond rounded up.
    fn bus_ns(&self, cycles: u128, divisor: u128) -> u64 {
        let half_ns =
            2_000_000_000 * cycles / (divisor * u128::from(self.timing.bus_transfers_per_s));
        half_ns.div_ceil(2) as u64
    }
}
