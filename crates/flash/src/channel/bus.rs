//! The channel's own time: the transfers that follow by themselves, and its next event.
//!
//! Of what wants an idle channel, read commands go first, then sensed data, then the next page of
//! a one-shot program, and last new programs and erases.

use flashlane_base::NEVER;
use flashlane_nand::Operation;

use super::state::{CellEvent, Channel, Context};
use crate::allocation::DynamicAllocation;
use crate::probe::{CommandKind, Span};
use crate::transaction::{Ended, Outcome};

impl Channel {
    /// Takes the channel, after whatever already has it. Returns when that is.
    #[inline(always)]
    pub(super) fn take_bus(&mut self, from_ns: u64, length_ns: u64) -> u64 {
        let start_ns = from_ns.max(self.free_ns);
        self.free_ns = start_ns + length_ns;
        self.busy_ns += length_ns;
        start_ns
    }

    /// Whether a new program or erase could have the channel now.
    #[inline(always)]
    pub fn is_idle(&self, now_ns: u64) -> bool {
        self.free_ns <= now_ns && self.sensed.first_ns() > now_ns && self.loading.is_empty()
    }

    /// Accounts for the transfers that have started before now.
    #[inline(always)]
    pub fn catch_up(&mut self, context: &mut Context) {
        self.start_transfers_before(context.now_ns, context);
    }

    #[inline(always)]
    fn start_transfers_before(&mut self, until_ns: u64, context: &mut Context) {
        while self.free_ns < until_ns {
            let sensed_ns = self.sensed.first_ns();
            if !self.loading.is_empty() && sensed_ns > self.free_ns {
                self.load_pages(self.pages_before(until_ns.min(sensed_ns), context), context);
            } else if sensed_ns < until_ns {
                self.move_data_out(context);
            } else {
                break;
            }
        }
    }

    /// How many pages of the die that is loading start before a time, if nothing comes between.
    #[inline(always)]
    fn pages_before(&self, time_ns: u64, context: &Context) -> u32 {
        let (page_ns, left) = (context.media.channel_ns(Operation::OneShot), self.loading[0].1);
        match time_ns.saturating_sub(self.free_ns) {
            0 => 0,
            gap_ns if gap_ns >= u64::from(left) * page_ns => left,
            gap_ns => gap_ns.div_ceil(page_ns) as u32,
        }
    }

    #[inline(never)]
    fn load_pages(&mut self, pages: u32, context: &mut Context) {
        let (die, left) = self.loading[0];
        self.loading[0].1 -= pages;
        if pages == left {
            self.loading.pop_front();
        }
        self.move_data_in(die, self.free_ns, pages, pages == left, context);
    }

    /// Moves in so many pages of a die's one-shot program. The last one starts the cells.
    #[inline(always)]
    pub(super) fn move_data_in(
        &mut self,
        die: u32,
        from_ns: u64,
        pages: u32,
        are_last: bool,
        context: &mut Context,
    ) {
        let page_ns = context.media.channel_ns(Operation::OneShot);
        let first_ns = self.take_bus(from_ns, u64::from(pages) * page_ns);
        let start_ns = |page: u32| first_ns + u64::from(page) * page_ns;
        let issued_ns = |page: u32| if page == 0 { from_ns } else { start_ns(page) };
        if !context.probes.is_empty() {
            for page in 0..pages - u32::from(are_last) {
                let end_ns = start_ns(page + 1);
                let span = Span { start_ns: start_ns(page), channel_end_ns: end_ns, end_ns };
                self.show_write(die, CommandKind::DataIn, issued_ns(page), span, context);
            }
        }
        if are_last {
            self.end_loading(die, issued_ns(pages - 1), start_ns(pages - 1), context);
        }
    }

    /// Handles all that is due now.
    #[inline(always)]
    pub fn on_timer(&mut self, context: &mut Context, ftl: &mut dyn DynamicAllocation) {
        let now_ns = context.now_ns;
        // On a bus so fast that a transfer takes no time, its start and its end are one instant.
        let is_instant = context.media.has_instant_transfers;
        self.start_transfers_before(now_ns + u64::from(is_instant), context);
        while let Some((group, reads)) = self.outgoing.pop_due(now_ns) {
            self.report_reads(group, reads, context);
        }
        while let Some(event) = self.cell_events.pop_due(now_ns) {
            match event {
                CellEvent::Done { die } => self.end_cells(die, context, ftl),
                CellEvent::Stopped { target } => self.stop(target),
                CellEvent::RebuildRead { id } => context.end_rebuild_read(id, ftl),
                CellEvent::Transferred { id } => {
                    let tag = context.queued[id].transaction.tag;
                    let outcome = Outcome::Transferred;
                    context.ended.push_back(Ended { tag, pages: 1, outcome, ..Ended::default() });
                }
            }
        }
    }

    /// The time of its next event. Writes that wait elsewhere may use the chips of `wanted_ways`.
    #[inline(always)]
    pub fn next_event_ns(&self, wanted_ways: u64, context: &Context) -> u64 {
        let (free_ns, sensed_ns) = (self.free_ns, self.sensed.first_ns());
        let out_ns = |start_ns: u64| start_ns.saturating_add(self.sensed.first().first_out_ns);
        let wants_write = !self.awake.is_empty() | (wanted_ways & self.free_chips != 0);
        let is_wanted =
            self.wants_read | wants_write & (sensed_ns > free_ns) & self.loading.is_empty();
        let bus_ns = if is_wanted & (free_ns > context.now_ns) {
            free_ns
        } else if let Some(&(_, left)) = self.loading.front() {
            let pages = self.pages_before(sensed_ns, context);
            let end_ns = free_ns + u64::from(pages) * context.media.channel_ns(Operation::OneShot);
            if pages == left { end_ns } else { out_ns(end_ns) }
        } else {
            debug_assert!(sensed_ns == NEVER || out_ns(free_ns.max(sensed_ns)) >= context.now_ns);
            out_ns(free_ns.max(sensed_ns))
        };
        bus_ns.min(self.outgoing.first_ns()).min(self.cell_events.first_ns())
    }
}
