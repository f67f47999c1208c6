//! `array.avoid_gc`: the drives take turns to collect, so that a read can go round the one that does.
//!
//! In its turn, a drive collects at full speed until it has room for the writes that it will get
//! before its next. Turns follow the array's writes and not the clock, so GC does no more work than
//! it would without them. A drive that runs out of room collects out of turn.

use flashlane_base::reached;
use flashlane_device::Device;
use flashlane_ftl::GcMode;

use crate::stack::Below;

/// Under superblocks, a turn makes room for so many program units on each die.
const PROGRAM_UNITS: u64 = 8;

#[derive(Clone)]
pub struct Turns {
    drives: usize,
    /// The room that a turn makes, in logical pages.
    pages: u64,
    /// The next turn is due once so much has been written to all drives together.
    interval_bytes: u64,
    written_bytes: u64,
    /// The drive whose turn it is, or was last.
    holder: usize,
    phase: Phase,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// The drives have not been told to wait for their turns.
    Starting,
    InTurn,
    Between,
    /// The host steers GC itself, or the FTL's GC cannot be steered.
    Off,
}

impl Turns {
    pub fn of(device: &Device) -> Option<Turns> {
        let geometry = &device.geometry;
        // A page-mapped plane collects a block at a time, and a superblock a program unit at a time.
        let plane_pages = match device.ftl_kind.striped {
            Some(_) => (PROGRAM_UNITS * u64::from(geometry.pages_per_wordline))
                .min(geometry.pages_per_block.div_ceil(4).into()),
            None => geometry.pages_per_block.div_ceil(2).into(),
        };
        let pages = plane_pages * u64::from(geometry.planes() * device.units_per_page());
        device.array.avoids_gc.then(|| Turns {
            drives: device.array.drives as usize,
            pages,
            // A third of the room is left for a drive that gets more than its share.
            interval_bytes: pages * u64::from(device.logical_page_bytes()) * 2 / 3,
            written_bytes: 0,
            holder: 0,
            phase: Phase::Starting,
        })
    }

    pub fn note_write(&mut self, bytes: u64) {
        self.written_bytes += bytes;
    }

    /// Ends or begins a turn, if that is due. Call it before each request of the host.
    pub fn update(&mut self, below: &mut Below) {
        let is_due = self.written_bytes >= self.interval_bytes;
        match self.phase {
            Phase::Starting if self.written_bytes > 0 => {
                match below.set_gc_of_all(GcMode::OutOfTurn { pages: self.pages }) {
                    true => self.begin(0, below),
                    false => self.phase = Phase::Off,
                }
            }
            Phase::InTurn if is_due || !below.is_collecting(self.holder) => {
                below.set_gc(self.holder, GcMode::OutOfTurn { pages: self.pages });
                self.phase = Phase::Between;
            }
            // The last drive gets a little time to finish what it has begun.
            Phase::Between if is_due => {
                let is_overdue = self.written_bytes >= self.interval_bytes * 3 / 2;
                if is_overdue || !below.is_collecting(self.holder) {
                    reached("the turn to collect passes to another drive");
                    self.begin((self.holder + 1) % self.drives, below);
                }
            }
            _ => {}
        }
    }

    fn begin(&mut self, drive: usize, below: &mut Below) {
        below.set_gc(drive, GcMode::InTurn { pages: self.pages });
        let late_bytes = self.written_bytes.saturating_sub(self.interval_bytes);
        self.written_bytes = late_bytes.min(self.interval_bytes / 2);
        (self.holder, self.phase) = (drive, Phase::InTurn);
    }

    /// The host's own mode holds for every drive. The turns go on once that is `Auto` again.
    pub fn set_gc(turns: &mut Option<Turns>, mode: GcMode, below: &mut Below) -> bool {
        if let Some(turns) = turns {
            if mode == GcMode::Auto && turns.phase != Phase::Off {
                return true;
            }
            turns.phase = if mode == GcMode::Auto { Phase::Starting } else { Phase::Off };
        }
        below.set_gc_of_all(mode)
    }
}
