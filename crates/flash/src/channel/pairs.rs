//! `scheduler.pair_reads`: a chip interleaves two plain reads or makes a multi-plane one, never both.

use flashlane_base::store::ones;

use super::state::{Batch, Channel, Context};

impl Channel {
    /// Starts the oldest read among these groups of a target, and its pair if one waits.
    #[inline(never)]
    pub(super) fn start_pair(&mut self, number: u32, groups: u64, context: &mut Context) {
        let first_group = self.targets[number].first_group;
        // A group gives no command if all its reads are of a block whose work is suspended.
        let take_oldest =
            |channel: &mut Channel, groups: u64, planes: u32, context: &mut Context| {
                let of_die = groups & channel.groups_of_oldest_die(number, groups, context);
                let mut numbers = ones(of_die).map(|bit| first_group + bit);
                numbers.find(|&group| channel.take_command(group, planes, context))
            };
        let Some(one) = take_oldest(self, groups, context.partner_planes, context) else { return };
        let group = &self.groups[one];
        let others = if group.command.len() == 1 { groups & group.batch & !group.bit } else { 0 };
        let Some(other) = take_oldest(self, others, 0, context) else {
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
