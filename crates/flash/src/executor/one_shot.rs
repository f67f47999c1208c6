//! Loading one-shot programs. Their pages cross the channel one by one, after any read data.
//!
//! A channel loads one die at a time, or one batch. A die that is loading cannot read or be
//! suspended, so it should not stand half loaded behind others.

use flashlane_base::{DieId, Fault, Ppa};
use flashlane_nand::{Command, Interleave, Location};

use super::state::Executor;

impl Executor {
    /// Whether a one-shot program of this page's die can be claimed in this pass.
    #[inline]
    pub(super) fn may_load(&self, at: Ppa) -> bool {
        let location = self.array.layout().of_plane(at.plane);
        let channel = &self.channels[location.channel.into()];
        channel.loading_dies == 0
            || channel.first_loading_die == self.first_die(location.chip)
                && (self.commands.interleave == Interleave::Batch
                    || channel.loading_dies >> location.die_in_chip & 1 == 1)
    }

    pub(super) fn reserve_for_loading(&mut self, location: Location) {
        let first_die = self.first_die(location.chip);
        let channel = &mut self.channels[location.channel.into()];
        channel.first_loading_die = first_die;
        channel.loading_dies |= 1 << location.die_in_chip;
    }

    pub(super) fn begin_loading(&mut self, location: Location) -> Result<(), Fault> {
        self.reserve_for_loading(location);
        let mut rest = self.dies[location.die].command;
        let planes = std::iter::from_fn(|| self.ops.pop(&mut rest)).count() as u32;
        self.dies[location.die].pages_to_load = planes * self.geometry.pages_per_wordline;
        self.load_page(location.die)
    }

    /// Moves the next page in, if the channel is still idle after reads have had their turn.
    #[inline]
    pub(super) fn go_on_loading(&mut self, number: u32) -> Result<(), Fault> {
        let channel = &mut self.channels[number];
        channel.overlap_demand = channel.loading_dies;
        let (first_die, dies) = (channel.first_loading_die, channel.loading_dies);
        if dies != 0 && self.is_idle(number) {
            self.load_page(first_die + dies.trailing_zeros())
        } else {
            Ok(())
        }
    }

    #[inline(never)]
    fn load_page(&mut self, die: DieId) -> Result<(), Fault> {
        let state = &mut self.dies[die];
        state.pages_to_load -= 1;
        let (location, is_last) = (state.location, state.pages_to_load == 0);
        if is_last {
            let span = self.issue_pages(die, |wordlines, _| Command::OneShot(wordlines))?;
            self.channels[location.channel.into()].loading_dies &= !(1 << location.die_in_chip);
            self.await_cells(location, span);
        } else {
            self.issue(die, Command::DataIn { die }, None)?;
        }
        let channel = &mut self.channels[location.channel.into()];
        channel.overlap_demand |= channel.loading_dies;
        // On a bus so fast that a page takes no time, no wake-up would bring the executor back.
        self.dirty |= u64::from(self.is_idle(location.channel.into())) << location.channel;
        Ok(())
    }
}
