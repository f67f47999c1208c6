//! The invariants of an executor that has nothing left to do.

use flashlane_base::store::low_bits;
use flashlane_base::{Fault, ensure};

use super::records::{Chip, Die};
use super::state::Executor;

impl Executor {
    /// For when no event is pending.
    pub fn audit(&self) -> Result<(), Fault> {
        ensure(self.ops.is_empty(), "all flash work is done once no event is pending")?;
        ensure(self.answers.is_empty() && self.fresh.is_empty(), "nothing is left in hand")?;
        let is_at_rest = |die: &Die| die.command.is_empty() && die.reads.is_empty();
        ensure(self.dies.iter().all(is_at_rest), "an idle die has no operations")?;
        let is_free = |chip: &Chip| {
            chip.free == chip.all
                && chip.busy
                    | chip.suspended
                    | chip.sensing
                    | chip.reading
                    | chip.stepping
                    | chip.claimed
                    == 0
        };
        ensure(self.chips.iter().all(is_free), "every die of an idle chip is free")?;
        let all_chips = low_bits(self.geometry.chips_per_channel);
        let is_quiet = |number| {
            let channel = &self.channels[number];
            channel.free_chips == all_chips
                && channel.sensing.is_empty()
                && !self.is_in_demand(number)
        };
        ensure((0..self.geometry.channels).all(is_quiet), "nothing waits for an idle channel")
    }
}
