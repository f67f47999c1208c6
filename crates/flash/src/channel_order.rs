//! `scheduler.policy = "channel-order"`: a read is held back while an older write waits for its channel.
//!
//! Once it is let go, it joins its channel's reads, and all else is as under `read-first`.

use flashlane_base::store::ones;
use flashlane_nand::Operation;

use crate::channel::{Queued, Read};
use crate::flash::Flash;
use crate::transaction::Transaction;

impl Flash {
    /// Takes a transaction whose place among all submissions is `order`. Returns whether it is held.
    #[inline(never)]
    pub(crate) fn hold_if_read(&mut self, transaction: Transaction, order: u64) -> bool {
        let Flash { context, scheduler, .. } = self;
        if transaction.operation == Operation::Read {
            let channel = context.sites[transaction.at.plane].channel;
            let queued =
                Queued { transaction, order, queued_ns: context.now_ns, is_gc_step: false };
            let id = context.queued.insert(queued);
            context.queued.push(&mut scheduler.held_reads[channel], id);
            scheduler.holding_channels |= 1 << channel;
            return true;
        }
        // An erase must not pass a read of its block.
        while transaction.operation == Operation::Erase
            && let Some(id) =
                self.scheduler.take_read_of(&[transaction.at.pba()], &mut self.context)
        {
            self.let_go(id);
        }
        false
    }

    /// Lets go of the held reads for which no older write waits any more.
    #[inline(never)]
    pub(crate) fn release_reads(&mut self) {
        for number in ones(self.scheduler.holding_channels) {
            let oldest_write = match self.scheduler.has_queues {
                true => self.scheduler.oldest_write(number, &self.context),
                false => self.channels[number].oldest_write(&self.context),
            };
            while let Some(id) = self.scheduler.held_reads[number].front()
                && self.context.queued[id].order < oldest_write
            {
                self.context.queued.pop(&mut self.scheduler.held_reads[number]);
                self.let_go(id);
            }
            if self.scheduler.held_reads[number].is_empty() {
                self.scheduler.holding_channels &= !(1 << number);
            }
        }
    }

    fn let_go(&mut self, id: u32) {
        let Queued { transaction, order, queued_ns, .. } = self.context.queued[id];
        self.context.queued.release(id);
        self.queue_read(Read::new(&transaction, queued_ns, order));
    }
}
