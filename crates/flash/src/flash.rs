//! The flash as an FTL sees it: transactions go in, and news of their ends comes out.

use flashlane_base::store::{Fifo, Slab, SmallTable};
use flashlane_base::{Error, Fault, PlaneId, ensure};
use flashlane_nand::{Array, CommandSet, Interleave, Media, Operation, Suspend};
use flashlane_policy::allocation::{Allocator, Classes};

use crate::agenda::Agenda;
use crate::channel::{Channel, Context, Queued, Read, Site};
use crate::counters::{BusyTime, FlashCounters};
use crate::functional::Functional;
use crate::probe::{Probes, Wait};
use crate::scheduler::Scheduler;
use crate::settings::{FlashSetup, SchedulerKind};
use crate::transaction::{Data, Ended, Outcome, Tag, Transaction};

#[derive(Clone)]
pub struct Flash {
    pub(crate) context: Context,
    pub(crate) channels: SmallTable<Channel>,
    pub(crate) scheduler: Scheduler,
    pub(crate) agenda: Agenda,
    /// The channels to look at in the next dispatch.
    pub(crate) dirty: u64,
    pub(crate) submitted: u64,
    holds_reads: bool,
    is_worn_out: bool,
    /// Set while there is no clock.
    pub(crate) functional: Option<Box<Functional>>,
    /// Scratch space for a channel's write pass.
    pub(crate) heads: Vec<(u64, PlaneId)>,
}

impl Flash {
    pub fn new(array: Array, setup: FlashSetup<'_>, probes: Probes) -> Result<Flash, Error> {
        let geometry = *array.geometry();
        let is_fifo = setup.scheduler.is(SchedulerKind::Fifo) && !setup.has_one_shots;
        // In one order of arrival, no read overlaps other work on its die.
        let commands = match is_fifo {
            true => CommandSet { read_groups: 1, suspend: Suspend::Off, ..setup.commands },
            false => setup.commands,
        };
        let classes = Classes::new(&geometry, setup.strategy);
        let classes =
            classes.partitioned(setup.partitioning, setup.user_pages, geometry.page_bytes)?;
        let scheduler = Scheduler::new(
            &geometry,
            classes,
            setup.strategy,
            setup.priority,
            setup.allocator,
            is_fifo,
        );
        let group_planes = geometry.planes_per_die / commands.read_groups;
        let context = Context {
            now_ns: 0,
            geometry,
            commands,
            media: Media::new(&geometry, setup.timing, &commands),
            array,
            sites: geometry
                .all_planes()
                .map(|plane| Site::of(plane, &geometry, &commands))
                .collect(),
            read_burst: setup.scheduler.read_burst.filter(|_| !is_fifo).map_or(u64::MAX, u64::from),
            pairs_reads: setup.scheduler.pair_reads && commands.interleave == Interleave::Batch,
            partner_planes: if commands.multiplane_read { group_planes } else { 0 },
            announces_transfers: setup.announces_transfers,
            can_wear_out: setup.can_wear_out,
            most_suspends: [Operation::Program, Operation::Erase].map(|operation| {
                if commands.suspends(operation) {
                    commands.max_suspends.unwrap_or(u32::MAX)
                } else {
                    0
                }
            }),
            starts_lone_writes: !scheduler.has_queues && !setup.has_one_shots,
            unplaced: Vec::new(),
            has_asked_ftl: true,
            queued: Slab::default(),
            ended: Fifo::default(),
            has_physics: false,
            errors: None,
            cap: None,
            chooser: None,
            throttled_ns: 0,
            sensed_ns: SmallTable::with_length(geometry.dies()),
            counters: FlashCounters::new(&geometry),
            probes,
        };
        let channel = |number| Channel::new(number, &context, scheduler.has_queues);
        Ok(Flash {
            channels: (0..geometry.channels).map(channel).collect(),
            context,
            scheduler,
            agenda: Agenda::new(geometry.channels),
            dirty: 0,
            submitted: 0,
            holds_reads: setup.scheduler.is(SchedulerKind::ChannelOrder) && !setup.has_one_shots,
            is_worn_out: false,
            functional: None,
            heads: Vec::new(),
        })
    }

    #[inline(always)]
    pub fn now_ns(&self) -> u64 {
        self.context.now_ns
    }

    /// Queues a transaction that is ready to run.
    ///
    /// A plane's programs, erases and copybacks start in the order of submission, except that a
    /// scheduler policy may let a program pass those of other blocks and LPNs. Reads pass them
    /// and are passed by them, but never by the erase of their own block. So submit a read only
    /// once its page's program has ended. Transactions that are submitted at one instant share
    /// multi-plane and interleaved commands wherever the rules allow.
    #[inline(always)]
    pub fn submit(&mut self, transaction: Transaction) {
        if self.functional.is_some() {
            return self.run_at_once(transaction);
        }
        self.submitted += 1;
        if self.holds_reads && self.hold_if_read(transaction, self.submitted) {
            return;
        }
        if transaction.operation != Operation::Read || self.scheduler.is_fifo() {
            return self.queue(transaction);
        }
        self.queue_read(Read::new(&transaction, self.context.now_ns, self.submitted));
    }

    #[inline(always)]
    pub(crate) fn queue_read(&mut self, read: Read) {
        let (context, is_foreground) = (&mut self.context, !read.cause.is_background());
        let site = context.sites[read.at.plane];
        let needs_dispatch =
            self.channels[site.channel].queue_read(read, site, is_foreground, context);
        self.dirty |= u64::from(needs_dispatch) << site.channel;
    }

    #[inline(always)]
    fn queue(&mut self, transaction: Transaction) {
        if self.context.cap.is_none() || !self.hold_for_power(transaction) {
            self.enqueue(transaction, self.context.now_ns);
        }
    }

    #[inline(always)]
    pub(crate) fn enqueue(&mut self, transaction: Transaction, queued_ns: u64) {
        let Flash { context, channels, scheduler, .. } = self;
        if transaction.is_unplaced && scheduler.allocator.is_some() {
            scheduler.allocate(transaction.lpn, channels, context);
        }
        let order = self.submitted;
        let id = context.queued.insert(Queued { transaction, order, queued_ns, is_gc_step: false });
        if scheduler.has_queues {
            return scheduler.push(id, context);
        }
        let site = context.sites[PlaneId(scheduler.class_of(&transaction))];
        self.dirty |=
            u64::from(channels[site.channel].queue_write(id, site, context)) << site.channel;
    }

    /// Tells the layers above of something that took no transaction of its own.
    #[inline(always)]
    pub fn report(&mut self, ended: Ended) {
        if ended.tag != Some(Tag::NOBODY) {
            self.context.ended.push_back(ended);
        }
    }

    /// Completes the tag of one logical page, which needs no flash.
    #[inline]
    pub fn complete(&mut self, tag: Tag) {
        self.report(Ended { tag: Some(tag), pages: 1, ..Ended::default() });
    }

    /// Completes a read of one logical page that holds nothing.
    #[inline]
    pub fn complete_unwritten(&mut self, tag: Tag) {
        let outcome = Outcome::Unwritten;
        self.report(Ended { tag: Some(tag), ftl_tag: None, pages: 1, data: Data::NONE, outcome });
    }

    /// Has the FTL woken at a time that lies ahead.
    pub fn set_alarm(&mut self, time_ns: u64) {
        self.report(Ended { data: Data(time_ns), outcome: Outcome::Alarm, ..Ended::default() });
    }

    /// The oldest news for the layers above.
    #[inline(always)]
    pub fn pop_ended(&mut self) -> Option<Ended> {
        self.context.ended.pop_front()
    }

    /// Tells the probes that a tag has been held back since then, and goes on now. A request's
    /// latency is the sum of its parts only if every such wait is told.
    #[inline(always)]
    pub fn waited(&mut self, tag: Tag, since_ns: u64, wait: Wait) {
        let now_ns = self.context.now_ns;
        if tag != Tag::NOBODY {
            self.context.probes.tell(move |probe| probe.waited(tag, now_ns - since_ns, wait));
        }
    }

    /// The FTL has changed the urgency of some die's GC, outside any call from the flash.
    #[inline]
    pub fn note_urgency_change(&mut self) {
        self.context.has_asked_ftl = true;
    }

    /// Whether the end of the open instant may start anything.
    pub fn awaits_dispatch(&self) -> bool {
        self.dirty | self.scheduler.fresh_channels != 0 || self.context.has_asked_ftl
    }

    /// `wear.erase_limit` has left the FTL too few blocks to go on.
    pub fn wear_out(&mut self) {
        self.is_worn_out = true;
    }

    #[inline(always)]
    pub fn is_worn_out(&self) -> bool {
        self.is_worn_out
    }

    #[inline(always)]
    pub fn probes(&mut self) -> &mut Probes {
        &mut self.context.probes
    }

    pub fn array(&self) -> &Array {
        &self.context.array
    }

    pub fn allocator(&mut self) -> Option<&mut Allocator> {
        self.scheduler.allocator.as_deref_mut()
    }

    pub fn has_waiting_writes(&self) -> bool {
        self.scheduler
            .waiting(&self.context)
            .any(|id| self.context.queued[id].transaction.is_unplaced)
    }

    pub fn counters(&self) -> &FlashCounters {
        &self.context.counters
    }

    /// Hands over what has been counted, and counts on from `next`, or else from zero.
    pub fn replace_counters(&mut self, next: Option<FlashCounters>) -> FlashCounters {
        self.channels.iter_mut().for_each(Channel::forget_lone_commands);
        let next = next.unwrap_or_else(|| FlashCounters::new(&self.context.geometry));
        // What the cells have yet to do belongs to the next period's energy.
        self.count_unfinished(-1);
        let counted = std::mem::replace(&mut self.context.counters, next);
        self.count_unfinished(1);
        counted
    }

    fn count_unfinished(&mut self, sign: i64) {
        for channel in self.channels.iter() {
            channel.count_unfinished(sign * i64::from(self.context.has_physics), &mut self.context);
        }
    }

    /// The busy time from the start until now. Every channel catches up first, so call this before
    /// reading the counters.
    pub fn busy_time(&mut self) -> BusyTime {
        let mut busy = BusyTime { elapsed_ns: self.now_ns(), ..BusyTime::default() };
        for channel in self.channels.iter_mut() {
            let (channel_ns, dies_ns) = channel.busy_ns(&mut self.context);
            (busy.channels_ns, busy.dies_ns) =
                (busy.channels_ns + channel_ns, busy.dies_ns + dies_ns);
        }
        busy
    }

    /// For when no event is pending.
    pub fn audit(&self) -> Result<(), Fault> {
        let is_at_rest =
            self.context.queued.is_empty() && self.channels.iter().all(Channel::is_at_rest);
        ensure(
            is_at_rest && self.context.ended.is_empty(),
            "no transaction is left once no event is pending",
        )
    }
}
