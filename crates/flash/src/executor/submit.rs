//! Where submitted work waits.

use flashlane_base::store::low_bits;
use flashlane_nand::Operation;

use super::records::Op;
use super::state::Executor;
use crate::port::{Answer, FlashPort};
use crate::probe::Wait;
use crate::work::{Data, Ticket, Work};

impl FlashPort for Executor {
    #[inline(always)]
    fn now_ns(&self) -> u64 {
        self.now_ns
    }

    #[inline(always)]
    fn submit(&mut self, work: Work) {
        let id = self.new_op(work, false);
        if let Some(queue) = &mut self.in_order {
            self.ops.push(queue, id);
            self.fresh_channels = low_bits(self.geometry.channels);
        } else if work.operation == Operation::Read {
            self.queue_read(id, work.at);
        } else {
            let class = self.writes.class_of(&work);
            self.fresh.push((id, class));
            self.fresh_channels |= self.writes.classes.allowed(class)[0];
        }
    }

    #[inline]
    fn answer(&mut self, ticket: Ticket, data: Data) {
        self.answers.push_back(Answer { ticket, data, unwritten: false });
    }

    #[inline]
    fn answer_unwritten(&mut self, ticket: Ticket) {
        self.answers.push_back(Answer { ticket, data: Data::NONE, unwritten: true });
    }

    #[inline(always)]
    fn waited(&mut self, ticket: Ticket, since_ns: u64, wait: Wait) {
        let length_ns = self.now_ns - since_ns;
        self.probes.tell(move |probe| probe.waited(ticket, length_ns, wait));
    }
}

impl Executor {
    #[inline(always)]
    pub fn has_answers(&self) -> bool {
        !self.answers.is_empty()
    }

    /// The oldest answer that took no flash work.
    #[inline]
    pub fn pop_answer(&mut self) -> Option<Answer> {
        self.answers.pop_front()
    }

    #[inline(always)]
    pub(super) fn new_op(&mut self, work: Work, is_gc_step: bool) -> u32 {
        self.submitted += 1;
        let (order, queued_ns) = (self.submitted, self.now_ns);
        self.ops.insert(Op { work, order, queued_ns, is_gc_step, is_filtered: false })
    }
}
