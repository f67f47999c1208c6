//! `scheduler.pair_reads`: a chip interleaves two plain reads or makes a multi-plane one, never both.

use flashlane_base::store::ones;

use super::state::{Batch, Channel, Context};

impl Channel {
    /// Starts the oldest read among these groups of a target, and its pair if one waits.
    #[inline(never)]
    pub(super) fn start_pair(&mut self, number: u32, groups: u64, context: &mut Context) {
        let first_group = self.targets[number].first_group;
        let oldest_of = |channel: &Channel, groups: u64, context: &Context| {
            let of_die = groups & channel.groups_of_oldest_die(number, groups, context);
            ones(of_die).next().map(|bit| first_group + bit)
        };
        let Some(one) = oldest_of(self, groups, context) else { return };
        if !self.take_command(one, context.partner_planes, context) {
            return;
        }
        let group = &self.groups[one];
        let others = if group.command.len() == 1 { groups & group.batch & !group.bit } else { 0 };
        let other = oldest_of(self, others, context);
        let Some(other) = other.filter(|&it| self.take_command(it, 0, context)) else {
            return self.sense_alone(one, context);
        };
        let (first, second) = (one.min(other), one.max(other));
        let (first_ns, first_out_ns) = self.sense(first, context);
        let (second_ns, _) = self.sense(second, context);
        let batch = Batch { first, others: 1 << (second - first), first_out_ns };
        self.sensed.set(first_ns.max(second_ns), batch);
        self.note_free(number);
    }
}
