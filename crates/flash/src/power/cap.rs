//! The power cap: every operation books its power before its cells start, and waits if it must.
//!
//! An operation books the power of its cells, and on top of it the energy of its transfers and of
//! the host's commands, spread over its length. So the cells keep the cap at every instant, and the
//! whole drive keeps it on average.

use flashlane_base::DieId;
use flashlane_base::store::SmallTable;
use flashlane_nand::{Booking, Geometry, Operation, PowerLedger, PowerSettings, nanowatts};
use flashlane_workload::Op;

use super::gate::Gate;
use crate::transaction::Cause;

/// The time over which the power of reads is averaged.
const READ_WINDOW_NS: f64 = 20e6;
/// The weight that the host's earlier commands keep at each new one.
const COMMAND_DECAY: f64 = 0.99;

#[derive(Clone)]
pub struct PowerCap {
    settings: PowerSettings,
    sector_j: f64,
    ledger: PowerLedger,
    /// By die, the booking of its program or erase. While that is suspended, what it has left.
    writes: SmallTable<Booking>,
    /// For the host's recent writes, and then for its reads: commands and bytes.
    commands: [(f64, f64); 2],
    /// At the last read: the time, the mean power of all reads, and that read's own.
    reads: (u64, f64, u64),
    /// Until when the host is taken to be reading.
    host_reads_until_ns: u64,
    pub(super) gate: Gate,
}

impl PowerCap {
    /// `None` without a cap, or if nothing draws power that it could hold back.
    pub fn new(settings: PowerSettings, geometry: &Geometry) -> Option<PowerCap> {
        Some(PowerCap {
            ledger: PowerLedger::new(settings.budget_nw().filter(|_| settings.meters_work())?),
            settings,
            sector_j: geometry.sector_bytes_on_channel() * settings.channel_j,
            writes: SmallTable::with_length(geometry.dies()),
            commands: [(0.0, 0.0); 2],
            reads: (0, 0.0, 0),
            host_reads_until_ns: 0,
            gate: Gate::new(geometry.dies()),
        })
    }

    /// The flash does not see the host's commands, so it charges them by the byte at their recent rate.
    #[inline(never)]
    pub(super) fn note_command(&mut self, op: Op, bytes: u64) {
        let (commands, all_bytes) = &mut self.commands[usize::from(op == Op::Read)];
        let bytes = if matches!(op, Op::Read | Op::Write | Op::Append) { bytes } else { 0 };
        *commands = *commands * COMMAND_DECAY + 1.0;
        *all_bytes = *all_bytes * COMMAND_DECAY + bytes as f64;
    }

    /// The energy of a transaction outside the cells, given its sectors on the channel and how many
    /// of them the host wanted.
    pub fn transfer_j(&self, operation: Operation, cause: Cause, sectors: u32, wanted: u32) -> f64 {
        let (commands, bytes) = self.commands[usize::from(operation == Operation::Read)];
        let host_bytes = if cause == Cause::Host { wanted * Geometry::SECTOR_BYTES } else { 0 };
        let byte_j = self.settings.link_j + self.settings.command_j * commands / bytes.max(512.0);
        f64::from(sectors) * self.sector_j + f64::from(host_bytes) * byte_j
    }

    pub fn power_nw(&self, operation: Operation, length_ns: u64, transfer_j: f64) -> u64 {
        nanowatts(self.settings.cells_w(operation)) + nanowatts(transfer_j * 1e9 / length_ns as f64)
    }

    /// This and the next two return when the cells may start.
    pub fn book_read(&mut self, wanted: Booking, cause: Cause, now_ns: u64) -> u64 {
        if !cause.is_background() {
            self.host_reads_until_ns = now_ns + READ_WINDOW_NS as u64;
        }
        let added_nw = wanted.power_nw as f64 * wanted.length_ns as f64 / READ_WINDOW_NS;
        self.reads = (now_ns, self.mean_read_nw(now_ns) + added_nw, wanted.power_nw);
        self.ledger.book(wanted, now_ns).start_ns
    }

    pub fn book_write(&mut self, die: DieId, wanted: Booking, now_ns: u64) -> u64 {
        self.writes[die.0] = self.ledger.book(wanted, now_ns);
        self.writes[die.0].start_ns
    }

    pub fn resume(&mut self, die: DieId, now_ns: u64) -> u64 {
        self.book_write(die, Booking { start_ns: now_ns, ..self.writes[die.0] }, now_ns)
    }

    pub fn suspend(&mut self, die: DieId, stop_ns: u64, undone_ns: u64) {
        let rest = self.ledger.cancel_from(self.writes[die.0], stop_ns);
        self.writes[die.0] = Booking { length_ns: rest.length_ns + undone_ns, ..rest };
    }

    fn mean_read_nw(&self, now_ns: u64) -> f64 {
        let (then_ns, mean_nw, _) = self.reads;
        mean_nw * (-(now_ns.saturating_sub(then_ns) as f64) / READ_WINDOW_NS).exp()
    }

    /// The power that programs and erases may take. They leave room for the mean power of reads.
    /// While the host reads, they leave room for two reads more, so that its reads seldom wait.
    pub(super) fn write_budget_nw(&self, now_ns: u64) -> u64 {
        let burst_nw = if now_ns < self.host_reads_until_ns { 2 * self.reads.2 } else { 0 };
        self.ledger.budget_nw().saturating_sub(self.mean_read_nw(now_ns) as u64 + burst_nw)
    }
}
