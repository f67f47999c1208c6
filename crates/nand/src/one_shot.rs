//! One-shot programs: the pages of a wordline on each plane go in one by one, and are programmed at once.

use flashlane_base::{DieId, Ppa};

use crate::command::{Operation, Span, Violation};
use crate::state::Array;

impl Array {
    pub(crate) fn move_data_in(&mut self, now_ns: u64, die: DieId) -> Result<Span, Violation> {
        let location = self.layout.of_die(die);
        if self.overlaps[die].pages_in == 0 {
            self.take_die(now_ns, Operation::OneShot, location, 0)?;
            self.reopen(now_ns, location);
        }
        self.overlaps[die].pages_in += 1;
        let length_ns = self.channel_ns(Operation::OneShot);
        let (start_ns, end_ns) = self.channels[location.channel.into()].take(now_ns, length_ns);
        Ok(Span { start_ns, channel_end_ns: end_ns, end_ns })
    }

    pub(crate) fn program_one_shot(
        &mut self,
        now_ns: u64,
        wordlines: &[Ppa],
    ) -> Result<Span, Violation> {
        self.check_pages(Operation::OneShot, wordlines, true)?;
        let (first, planes) = (wordlines[0], wordlines.len() as u32);
        let (location, types) =
            (self.layout.of_plane(first.plane), self.geometry.pages_per_wordline);
        if !first.page.is_multiple_of(types)
            || first.page + types > self.geometry.pages_per_block
            || self.overlaps[location.die].pages_in + 1 != planes * types
        {
            return Err(Violation::NotLoaded(first));
        }
        let last_page = self.move_data_in(now_ns, location.die)?;
        let span =
            Span { end_ns: last_page.end_ns + self.timing.program.one_shot_ns(), ..last_page };
        self.overlaps[location.die].pages_in = 0;
        let chip = &self.chips[location.chip];
        let interleaved = chip.loaded_dies > 1 || chip.free_ns > now_ns;
        self.close(location, span.end_ns);
        self.note_cells_at_work(Operation::OneShot, wordlines, span);
        for page_type in 0..types {
            self.counters.count_mix(Operation::OneShot, planes, interleaved);
            wordlines
                .iter()
                .for_each(|at| self.program(&[Ppa { page: at.page + page_type, ..*at }]));
        }
        Ok(span)
    }
}
