//! The read path: a read's queue, its command, and moving its data out.

use flashlane_base::store::{low_bits, ones};
use flashlane_base::{Pba, Ppa, reached};
use flashlane_nand::{Interleave, Operation};

use super::read_queue::{Read, ReadQueue, Role};
use super::state::{Batch, Channel, Context, Phase, Site};
use crate::probe::{CommandKind, Span};
use crate::transaction::{Ended, Outcome};

impl Channel {
    /// Returns whether the channel needs a dispatch. Only a foreground read can suspend.
    #[inline(always)]
    pub fn queue_read(
        &mut self,
        read: Read,
        site: Site,
        is_foreground: bool,
        context: &mut Context,
    ) -> bool {
        let (group, target) = (&mut self.groups[site.group], &mut self.targets[site.target]);
        let bit = 1 << site.group_in_target;
        let takes = if is_foreground {
            group.foreground.push(read);
            target.foreground_waits |= bit;
            if target.phase == Phase::Running {
                return self.try_to_suspend(site.target, context);
            }
            target.takes_foreground
        } else {
            group.background.push(read);
            target.background_waits |= bit;
            target.takes_background
        };
        takes & bit & !target.reading != 0 && self.wake_if_able(site.target)
    }

    /// The groups of a target that could start a read now.
    #[inline(always)]
    pub(super) fn readable_groups(&self, number: u32) -> u64 {
        let target = &self.targets[number];
        let waits = target.foreground_waits & target.takes_foreground
            | target.background_waits & target.takes_background;
        // A chip that is reading takes more only on that one die, and only if no other die waits.
        if self.is_tied && target.reading != 0 {
            let die_of = |group: u32| self.groups[target.first_group + group].die;
            let all = target.reading | target.foreground_waits | target.background_waits;
            if waits & !target.reading == 0 || die_of(all.trailing_zeros()) != die_of(all.ilog2()) {
                return 0;
            }
        }
        waits & !target.reading
    }

    /// Gives a read command to every group that can take one, if the channel is free for it.
    /// Writes that wait elsewhere may use the chips of `wanted_ways`.
    #[inline(always)]
    pub fn start_reads(&mut self, wanted_ways: u64, context: &mut Context) {
        self.wants_read = false;
        let mut kept = 0;
        for index in 0..self.awake.len() {
            let number = self.awake[index];
            self.start_reads_of(number, wanted_ways, context);
            let target = &mut self.targets[number];
            target.is_awake = target.wants_write_pass();
            self.awake[kept] = number;
            kept += usize::from(target.is_awake);
        }
        self.awake.truncate(kept);
    }

    /// Whether read commands may start now. If so, the targets are in the order in which they get theirs.
    #[inline(always)]
    pub fn prepare_reads(&mut self, context: &mut Context) -> bool {
        self.catch_up(context);
        if !self.resuming.is_empty() {
            self.resume_all(context);
        }
        let may_start = self.wants_read && self.free_ns <= context.now_ns;
        if may_start && self.awake.len() > 1 {
            self.awake.sort_unstable();
        }
        may_start
    }

    #[inline(always)]
    fn start_reads_of(&mut self, number: u32, wanted_ways: u64, context: &mut Context) {
        if self.is_tied {
            return self.start_batches(number, wanted_ways, context);
        }
        let first_group = self.targets[number].first_group;
        for group in ones(self.readable_groups(number)) {
            if self.targets[number].spent != 0 && self.stands_back(number, wanted_ways) {
                return;
            }
            if self.take_command(first_group + group, context.partner_planes, context) {
                self.sense_alone(first_group + group, context);
            }
        }
    }

    /// The same for a chip whose dies are tied. Their like-numbered groups read as one batch.
    #[inline(never)]
    fn start_batches(&mut self, number: u32, wanted_ways: u64, context: &mut Context) {
        let mut groups = self.readable_groups(number);
        if context.commands.interleave == Interleave::Off && groups != 0 {
            groups &= self.groups_of_oldest_die(number, groups, context);
        }
        while groups != 0 {
            let target = &self.targets[number];
            if target.spent != 0 && self.stands_back(number, wanted_ways) {
                return;
            }
            if context.pairs_reads {
                return self.start_pair(number, groups, context);
            }
            let first_group = self.targets[number].first_group;
            let batch = groups & self.groups[first_group + groups.trailing_zeros()].batch;
            groups &= !batch;
            let (mut started, mut last_ns) = (None::<Batch>, 0);
            for group in ones(batch).map(|group| first_group + group) {
                if self.take_command(group, context.partner_planes, context) {
                    let (sensed_ns, first_out_ns) = self.sense(group, context);
                    match &mut started {
                        Some(batch) => batch.others |= 1 << (group - batch.first),
                        None => started = Some(Batch { first: group, others: 0, first_out_ns }),
                    }
                    last_ns = last_ns.max(sensed_ns);
                }
            }
            if let Some(batch) = started {
                self.sensed.set(last_ns, batch);
                self.note_free(number);
            }
        }
    }

    /// For a target that has read a whole burst: whether its next read must wait for a write.
    #[inline(always)]
    pub(super) fn stands_back(&mut self, number: u32, wanted_ways: u64) -> bool {
        let target = &mut self.targets[number];
        let may_have_write = target.spent & target.write_waits != 0
            || target.wants_gc
            || wanted_ways >> target.way & 1 == 1;
        let stands_back = may_have_write || target.phase == Phase::Stopped;
        if stands_back {
            reached("reads stand back for a write after a burst");
            target.owes_write = target.phase == Phase::Idle;
            (target.takes_foreground, target.takes_background) = (0, 0);
        }
        stands_back
    }

    /// The groups of the die with the oldest read, or with the one that a policy has chosen.
    #[cold]
    pub(super) fn groups_of_oldest_die(&self, number: u32, groups: u64, context: &Context) -> u64 {
        let target = &self.targets[number];
        let heads = ones(groups).flat_map(|bit| {
            let group = &self.groups[target.first_group + bit];
            let queues = [&group.foreground, &group.background].into_iter();
            let queues = queues.take(if target.phase == Phase::Stopped { 1 } else { 2 });
            queues.filter_map(move |queue| {
                Some((queue.get(self.first_runnable(queue, group.die, context)?), bit))
            })
        });
        let oldest =
            heads.reduce(|one, other| if other.0.is_older_than(one.0) { other } else { one });
        let per_die = context.commands.read_groups;
        let promised = context.chooser.as_ref().and_then(|it| self.promised_read(number, it));
        let chosen =
            promised.map(|it| it.0 - target.first_group).filter(|bit| groups >> bit & 1 == 1);
        chosen.or(oldest.map(|it| it.1)).map_or(0, |bit| low_bits(per_die) << (bit - bit % per_die))
    }

    /// The oldest read that is not of a block under its die's program or erase.
    #[inline]
    pub(super) fn first_runnable(
        &self,
        queue: &ReadQueue,
        die: u32,
        context: &Context,
    ) -> Option<u32> {
        queue
            .counters()
            .find(|&counter| !context.is_under(self.dies[die].command, queue.get(counter).at))
    }

    /// Makes a group's oldest read its command, with the oldest that fits it on each other of its
    /// first so many `planes`.
    #[inline(always)]
    pub(super) fn take_command(&mut self, number: u32, planes: u32, context: &mut Context) -> bool {
        if context.chooser.is_some() {
            return self.take_chosen_command(number, planes, context);
        }
        let group = &self.groups[number];
        let target = &self.targets[group.target];
        let (foreground, background) = (&group.foreground, &group.background);
        let is_stopped = target.phase == Phase::Stopped;
        let is_background = target.background_waits & target.takes_background & group.bit != 0
            && (foreground.is_empty()
                || background
                    .get(background.oldest())
                    .is_older_than(foreground.get(foreground.oldest())));
        let oldest = if is_stopped {
            let Some(counter) = self.first_runnable(foreground, group.die, context) else {
                return false;
            };
            counter
        } else if is_background {
            background.oldest()
        } else {
            foreground.oldest()
        };
        self.take_with_partners(number, is_background, oldest, planes, context);
        true
    }

    #[inline(always)]
    pub(super) fn take_with_partners(
        &mut self,
        number: u32,
        is_background: bool,
        first: u32,
        planes: u32,
        context: &Context,
    ) {
        let group = &mut self.groups[number];
        let target = &mut self.targets[group.target];
        let (queue, waits) = match is_background {
            true => (&mut group.background, &mut target.background_waits),
            false => (&mut group.foreground, &mut target.foreground_waits),
        };
        let first = queue.take(first);
        group.command.push(first);
        if !queue.is_empty() {
            let suspended = self.dies[group.die].command;
            for plane in (0..planes).map(|plane| group.first_plane + plane) {
                let may_run = |read: &Read| !context.is_under(suspended, read.at);
                if plane != first.at.plane
                    && let Some(partner) = queue.find_in_row(Ppa { plane, ..first.at }, may_run)
                {
                    group.command.push(queue.take(partner));
                }
            }
            group.is_reported_whole =
                is_background && group.command.iter().all(|read| read.cause.is_background());
            if group.command.len() > 2 {
                group.command[1..]
                    .sort_unstable_by_key(|read| read.order.wrapping_sub(first.order) as i32);
            }
        }
        *waits &= !if queue.is_empty() { group.bit } else { 0 };
    }

    /// Starts a group's command. Returns when it will have sensed, and the time from the start of
    /// its data until its first read is reported.
    #[inline(always)]
    pub(super) fn sense(&mut self, number: u32, context: &mut Context) -> (u64, u64) {
        let (group, media) = (&mut self.groups[number], &context.media);
        let planes = group.command.len() as u32;
        let (start_ns, length_ns) =
            (context.now_ns.max(self.free_ns), u64::from(planes) * media.command_ns);
        (self.free_ns, self.busy_ns) = (start_ns + length_ns, self.busy_ns + length_ns);
        let mut end_ns = self.free_ns + media.sense_ns(group.command[0].at);
        if context.has_physics {
            end_ns = context.begin_sensing(group, self.first_die + group.die, self.free_ns..end_ns);
        }
        let (first, media) = (&group.command[0], &context.media);
        let first_out_ns = match group.is_reported_whole {
            true => group.command.iter().map(|read| media.data_out_ns(read.sectors)).sum(),
            false => media.data_out_ns(first.sectors),
        };
        group.sensing_ns = length_ns + media.sense_ns(first.at);
        let (die, target) = (&mut self.dies[group.die], &mut self.targets[group.target]);
        die.reads_in_row += u64::from(first.role != Role::GcStep);
        target.spent |= if die.reads_in_row >= context.read_burst { die.bit } else { 0 };
        target.reading |= group.bit;
        die.occupy(&mut self.chips, start_ns, Operation::Read, planes, &mut context.counters);
        let span = Span { start_ns, channel_end_ns: self.free_ns, end_ns };
        self.show_read(number, CommandKind::Start(Operation::Read), context.now_ns, span, context);
        (end_ns, first_out_ns)
    }

    /// Starts the data of the batch that sensed first.
    #[inline(always)]
    pub(super) fn move_data_out(&mut self, context: &mut Context) {
        let (sensed_ns, Batch { first, others, .. }) = self.sensed.pop();
        let issued_ns = sensed_ns.max(self.free_ns);
        let mut end_ns = issued_ns;
        for number in ones(others | 1) {
            let (number, start_ns) = (first + number, end_ns);
            let group = &self.groups[number];
            if group.has_attempts {
                end_ns = self.move_attempt_out(number, issued_ns, start_ns, context);
                continue;
            }
            let is_whole = group.is_reported_whole;
            for read in &group.command {
                context.counters.count_read(read, end_ns - group.sensing_ns);
                end_ns += context.media.data_out_ns(read.sectors);
                if !is_whole {
                    self.outgoing.set(end_ns, (number, 1));
                }
            }
            if is_whole {
                self.outgoing.set(end_ns, (number, group.command.len() as u32));
            }
            let span = Span { start_ns, channel_end_ns: end_ns, end_ns };
            self.show_read(number, CommandKind::DataOut, issued_ns, span, context);
        }
        self.take_bus(issued_ns, end_ns - issued_ns);
    }

    /// So many more reads of a group's command have crossed the channel.
    #[inline(always)]
    pub(super) fn report_reads(&mut self, number: u32, reads: u32, context: &mut Context) {
        let group = &mut self.groups[number];
        let target_number = group.target;
        for read in &group.command[group.reported as usize..][..reads as usize] {
            let data = context.probes.page_contents(read.at);
            if read.role == Role::GcStep {
                self.collections[target_number].loaded = Some(data);
            } else {
                let (tag, ftl_tag) = (read.tag, read.reported_as());
                let pages = read.pages.into();
                context.ended.push_back(Ended {
                    tag,
                    ftl_tag,
                    pages,
                    data,
                    outcome: Outcome::Done,
                });
            }
        }
        group.reported += reads;
        if (group.reported as usize) < group.command.len() {
            return;
        }
        group.command.clear();
        (group.reported, group.is_reported_whole) = (0, false);
        let (die, target) = (group.die, &mut self.targets[target_number]);
        target.reading &= !group.bit;
        let has_work = target.has_work();
        if target.phase == Phase::Stopped && target.reading == 0 {
            self.resuming.push(target_number);
        }
        self.vacate(die, context.now_ns);
        self.note_free(target_number);
        if has_work {
            self.wake_if_able(target_number);
        }
    }

    /// A read that waits for one of these blocks of a die: its group, its queue and its counter.
    pub(super) fn find_read_of(
        &self,
        blocks: &[Pba],
        context: &Context,
    ) -> Option<(u32, bool, u32)> {
        blocks.iter().find_map(|&block| {
            let number = context.sites[block.plane].group;
            let group = &self.groups[number];
            [(false, &group.foreground), (true, &group.background)].into_iter().find_map(
                |(is_background, queue)| {
                    let counter =
                        queue.counters().find(|&counter| queue.get(counter).at.pba() == block)?;
                    Some((number, is_background, counter))
                },
            )
        })
    }

    /// Starts a read that waits for one of these blocks, whatever else waits. Returns whether there was one.
    pub(super) fn start_read_of(&mut self, blocks: &[Pba], context: &mut Context) -> bool {
        let Some((group, is_background, counter)) = self.find_read_of(blocks, context) else {
            return false;
        };
        self.take_with_partners(group, is_background, counter, context.partner_planes, context);
        self.sense_alone(group, context);
        true
    }

    /// Starts a group's command, and puts it in line for the channel.
    #[inline(always)]
    pub(super) fn sense_alone(&mut self, number: u32, context: &mut Context) {
        let (sensed_ns, first_out_ns) = self.sense(number, context);
        self.sensed.set(sensed_ns, Batch { first: number, others: 0, first_out_ns });
        if self.tracks_free {
            self.note_free(self.groups[number].target);
        }
    }

    /// Starts the reads that are queued on a target, which the scheduler has picked.
    pub(super) fn start_picked_reads(&mut self, target: u32, context: &mut Context) {
        self.start_reads_of(target, 0, context);
    }
}
