//! Where submitted work waits.

use flashlane_base::store::low_bits;
use flashlane_nand::Operation;

use super::records::Op;
use super::state::Executor;
use crate::port::{Answer, FlashPort};
use crate::probe::{Probes, Wait};
use crate::work::{Data, Ticket, Work};

impl FlashPort for Executor {
    #[inline(always)]
    fn now_ns(&self) -> u64 {
        self.now_ns
    }

    #[inline(always)]
    fn submit(&mut self, work: Work) {
        if work.is_late_bound && self.allocator.is_some() {
            self.allocate(work.lpn);
        }
        let id = self.new_op(work, false);
        if let Some(queue) = &mut self.in_order {
            self.ops.push(queue, id);
            self.fresh_channels = low_bits(self.geometry.channels);
        } else if work.operation == Operation::Read {
            if self.reads_overlap {
                self.queue_group_read(id, work.at)
            } else {
                self.queue_read(id, work.at)
            }
        } else {
            let class = self.class_of(&work);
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

    #[inline]
    fn widen_last_read(&mut self, sectors: u16) -> bool {
        let Some(id) = self.last_read.filter(|&id| {
            (self.ops[id].order, self.ops[id].queued_ns) == (self.submitted, self.now_ns)
        }) else {
            return false;
        };
        let asked = &mut self.ops[id].work.sectors;
        // A request that wraps round a tiny drive can ask for a unit twice.
        *asked = (*asked + sectors).min(self.geometry.sectors_per_page() as u16);
        true
    }

    #[inline(always)]
    fn probes(&mut self) -> &mut Probes {
        &mut self.probes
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
        self.ops.insert(Op {
            work,
            order,
            queued_ns,
            is_gc_step,
            is_indexed: false,
            before: 0,
            next_in_row: 0,
        })
    }
}
