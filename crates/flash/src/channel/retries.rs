//! Read retry: a read that does not decode senses and transfers again, and keeps its group meanwhile.
//!
//! The reads of a command are put in the order in which they will decode. Each attempt moves out
//! those that are left, reports the ones that have decoded, and senses the others again at once.

use flashlane_base::reached;
use flashlane_nand::{Decoding, Operation};

use super::state::{Batch, CellEvent, Channel, Context, Group};
use crate::counters::MediaCounters;
use crate::probe::{CommandKind, Issued, Span};
use crate::transaction::Cause;

/// How a group's command will go, and how far it has got.
#[derive(Clone, Default)]
pub struct Attempts {
    /// For each read of the command.
    decodings: Vec<Decoding>,
    retries: u8,
    finished_reads: usize,
}

impl Context {
    /// Counts the reads of a command against their blocks, and finds how often each is retried.
    #[inline(never)]
    pub(super) fn plan_retries(&mut self, group: &mut Group) {
        for index in 0..group.command.len() {
            let (Some(errors), read) = (&mut self.errors, &group.command[index]) else { return };
            let (decoding, counters) =
                (errors.model.read(read.at, self.now_ns, &self.array), &mut self.counters.media);
            counters.reads += 1;
            counters.rber_sum += f64::from(decoding.rber);
            let is_plain = decoding.retries == 0 && !decoding.fails && read.cause != Cause::Parity;
            if !is_plain || group.has_attempts {
                errors.attempts[group.first_plane].add(group, index, decoding, counters);
            }
        }
    }
}

impl Attempts {
    /// Gives the read at `index` its place among those before it.
    #[inline(never)]
    fn add(
        &mut self,
        group: &mut Group,
        index: usize,
        decoding: Decoding,
        counters: &mut MediaCounters,
    ) {
        let is_for_rebuild = group.command[index].cause == Cause::Parity;
        counters.retries += u64::from(decoding.retries);
        counters.retried_reads += u64::from(decoding.retries > 0);
        counters.failed_reads += u64::from(decoding.fails && !is_for_rebuild);
        if !std::mem::replace(&mut group.has_attempts, true) {
            (self.retries, self.finished_reads, group.is_reported_whole) = (0, 0, false);
            self.decodings.clear();
            self.decodings.resize(index, Decoding::default());
        }
        let place = self.decodings.partition_point(|it| it.retries <= decoding.retries);
        self.decodings.insert(place, decoding);
        group.command[place..=index].rotate_right(1);
    }
}

impl Channel {
    /// Moves out the data of one attempt from `start_ns` on, and starts the next attempt if any read
    /// needs it. Returns when the channel is free again.
    #[inline(never)]
    pub(super) fn move_attempt_out(
        &mut self,
        number: u32,
        issued_ns: u64,
        start_ns: u64,
        context: &mut Context,
    ) -> u64 {
        let group = &mut self.groups[number];
        let errors = context.errors.as_mut().expect("only bit errors make attempts");
        let mut attempts = std::mem::take(&mut errors.attempts[group.first_plane]);
        let (die, first) = (self.first_die + group.die, attempts.finished_reads);
        if !context.probes.is_empty() {
            let out_ns =
                group.command[first..].iter().map(|it| context.media.data_out_ns(it.sectors));
            let end_ns = start_ns + out_ns.sum::<u64>();
            let span = Span { start_ns, channel_end_ns: end_ns, end_ns };
            let command = Issued { issued_ns, die, kind: CommandKind::DataOut, span };
            context.show_reads(command, &group.command[first..]);
        }
        let mut end_ns = start_ns;
        for (read, decoding) in group.command.iter_mut().zip(&attempts.decodings).skip(first) {
            if attempts.retries == 0 {
                context.counters.count_read(read, end_ns - group.sensing_ns);
            }
            end_ns += context.media.data_out_ns(read.sectors);
            if decoding.retries == attempts.retries {
                attempts.finished_reads += 1;
                self.outgoing.set(end_ns, (number, 1));
                if let Some(id) = context.divert_to_rebuild(read, decoding.fails, end_ns) {
                    self.cell_events.set(end_ns, CellEvent::RebuildRead { id });
                }
            }
        }
        let (plane, left) = (group.first_plane, &group.command[attempts.finished_reads..]);
        group.has_attempts = !left.is_empty();
        if let Some(next) = left.first() {
            reached("a read is retried");
            attempts.retries += 1;
            let (start_ns, media) = (end_ns, &context.media);
            end_ns += left.len() as u64 * media.channel_ns(Operation::Read);
            let (cells, first_out_ns) =
                (end_ns..end_ns + media.sense_ns(next.at), media.data_out_ns(next.sectors));
            let sensed_ns = context.sense_with_power(left, die, cells, false);
            self.sensed.set(sensed_ns, Batch { first: number, others: 0, first_out_ns });
            if !context.probes.is_empty() {
                let span = Span { start_ns, channel_end_ns: end_ns, end_ns: sensed_ns };
                let command = Issued { issued_ns: start_ns, die, kind: CommandKind::Retry, span };
                context.show_reads(command, left);
            }
        }
        context.errors.as_mut().expect("only bit errors make attempts").attempts[plane] = attempts;
        end_ns
    }
}
