//! What the array holds: the state of every block, and what each channel, chip and die is doing.

use flashlane_base::store::{PerChannel, PerDie, PerPlane, SmallTable};

use crate::cells::Cells;
use crate::command::Operation;
use crate::counters::Counters;
use crate::layout::Layout;
use crate::spec::{CommandSet, Geometry, Timing};

/// The end of a die's work while that is not known: it waits for the channel, or is suspended.
pub(crate) const OPEN_ENDED: u64 = u64::MAX;

#[derive(Clone, Copy, Default)]
pub(crate) struct Channel {
    pub(crate) free_ns: u64,
    pub(crate) busy_ns: u64,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Chip {
    pub(crate) free_ns: u64,
    /// When the running batch was issued.
    pub(crate) batch_ns: u64,
    /// Dies that hold data, or are sensing it.
    pub(crate) loaded_dies: u32,
    /// The pages of the batch's first command, until a second die joins it.
    pub(crate) lone_pages: u32,
    pub(crate) batch: Operation,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Die {
    pub(crate) start_ns: u64,
    pub(crate) free_ns: u64,
    pub(crate) sensed_ns: u64,
    /// The length of all commands whose end is known.
    pub(crate) busy_ns: u64,
    pub(crate) loaded_pages: u32,
}

/// What a die needs besides, for read groups, suspension and one-shot programs.
#[derive(Clone, Copy, Default)]
pub(crate) struct Overlap {
    /// Groups that hold data or are sensing it, when the last of them was issued, and when the data
    /// that has begun to move will be out.
    pub(crate) open_groups: u32,
    pub(crate) group_issued_ns: u64,
    pub(crate) groups_end_ns: u64,
    /// The last operation that could be suspended: when its cells began or resumed, and will end.
    pub(crate) operation: Operation,
    pub(crate) running_since_ns: u64,
    pub(crate) end_ns: u64,
    pub(crate) suspends: u32,
    /// While it is suspended: the time that it still needs, and when the die is ready for reads.
    pub(crate) remaining_ns: Option<u64>,
    pub(crate) ready_ns: u64,
    /// The pages of a one-shot program that have been moved in.
    pub(crate) pages_in: u32,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct ReadGroup {
    pub(crate) free_ns: u64,
    pub(crate) sensed_ns: u64,
    pub(crate) loaded_pages: u32,
}

#[derive(Clone)]
pub struct Array {
    pub(crate) geometry: Geometry,
    pub(crate) layout: Layout,
    pub(crate) timing: Timing,
    pub(crate) commands: CommandSet,
    pub(crate) command_ns: u64,
    pub(crate) transfer_ns: u64,
    /// By the sectors that a partial read moves, where 0 is the whole page.
    pub(crate) sectors_ns: Vec<u64>,
    pub(crate) erase_limit: Option<u32>,
    pub(crate) cells: Cells,
    pub(crate) wear: Vec<u32>,
    pub(crate) channels: PerChannel<Channel>,
    pub(crate) chips: SmallTable<Chip>,
    pub(crate) dies: PerDie<Die>,
    pub(crate) overlaps: PerDie<Overlap>,
    /// By die, and then by group.
    pub(crate) groups: SmallTable<ReadGroup>,
    /// The block that each plane has under its die's last suspendable operation, if any.
    pub(crate) busy_blocks: PerPlane<Option<u32>>,
    pub(crate) counters: Counters,
}

impl Array {
    /// An erased array. A block goes bad at its `erase_limit`th erase.
    pub fn new(
        geometry: Geometry,
        timing: Timing,
        commands: CommandSet,
        erase_limit: Option<u32>,
    ) -> Array {
        Array {
            geometry,
            layout: Layout::new(&geometry),
            timing,
            commands,
            command_ns: timing.command_ns(),
            transfer_ns: timing.transfer_ns(&geometry),
            sectors_ns: [geometry.sectors_per_page()]
                .into_iter()
                .chain(1..=geometry.sectors_per_page())
                .map(|sectors| timing.partial_transfer_ns(&geometry, sectors))
                .collect(),
            erase_limit,
            cells: Cells::new(geometry),
            wear: vec![0; geometry.blocks() as usize],
            channels: PerChannel::default(),
            chips: SmallTable::with_length(geometry.chips()),
            dies: SmallTable::with_length(geometry.dies()),
            overlaps: PerDie::with_length(geometry.dies()),
            groups: SmallTable::with_length(geometry.dies() * commands.read_groups),
            busy_blocks: PerPlane::with_length(geometry.planes()),
            counters: Counters::new(&geometry),
        }
    }
}

impl Channel {
    #[inline(always)]
    pub(crate) fn take(&mut self, now_ns: u64, length_ns: u64) -> (u64, u64) {
        let start_ns = now_ns.max(self.free_ns);
        self.free_ns = start_ns + length_ns;
        self.busy_ns += length_ns;
        (start_ns, self.free_ns)
    }
}

impl Die {
    #[inline(always)]
    pub(crate) fn finish_at(&mut self, end_ns: u64) {
        self.free_ns = end_ns;
        self.busy_ns += end_ns - self.start_ns;
    }
}
