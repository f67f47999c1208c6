//! Bit errors in the flash, and the rebuild of a page that no retry decodes.
//!
//! A failed read gives its tags to a rebuild. That reads the same page of every other die of its
//! stripe, and reports the tags once they have all come.

use flashlane_base::store::{PerPlane, Slab};
use flashlane_base::{NEVER, Pba, reached};
use flashlane_nand::{BitErrors, Reclaim};

use crate::allocation::DynamicAllocation;
use crate::channel::{Attempts, Context, Read, Role};
use crate::flash::Flash;
use crate::probe::Wait;
use crate::transaction::{Cause, Data, Ended, Outcome, Transaction};

#[derive(Clone)]
pub struct Errors {
    pub model: BitErrors,
    /// By the first plane of each read group.
    pub attempts: PerPlane<Attempts>,
    has_parity: bool,
    rebuilds: Slab<Rebuild>,
    /// The reads of stripes that the next dispatch queues, and whether a request waits for each.
    unqueued: Vec<(Read, bool)>,
}

#[derive(Clone, Copy, Default)]
struct Rebuild {
    failed: Read,
    failed_ns: u64,
    data: Data,
    /// The reads of the stripe that have yet to end, or 0 before they are asked for.
    reads_left: u32,
}

impl Context {
    /// Takes a read whose last attempt ends at `end_ns`. If it starts a rebuild or is part of one,
    /// returns that rebuild, which must hear of that end.
    pub(crate) fn divert_to_rebuild(
        &mut self,
        read: &mut Read,
        fails: bool,
        end_ns: u64,
    ) -> Option<u32> {
        let errors = self.errors.as_mut().filter(|it| it.has_parity)?;
        if read.cause == Cause::Parity {
            return Some(read.ftl_tag);
        }
        fails.then(|| {
            let rebuild = Rebuild { failed: *read, failed_ns: end_ns, ..Rebuild::default() };
            read.tag = None;
            if read.role == Role::Reported {
                read.role = Role::Plain;
            }
            errors.rebuilds.insert(rebuild)
        })
    }

    /// The failed read of a rebuild has ended, or one of the reads of its stripe.
    #[cold]
    pub(crate) fn end_rebuild_read(&mut self, id: u32, ftl: &dyn DynamicAllocation) {
        let Some(errors) = &mut self.errors else { return };
        let Rebuild { failed, failed_ns, data, reads_left } = &mut errors.rebuilds[id];
        if *reads_left == 0 {
            *data = self.probes.page_contents(failed.at);
            for block in ftl.rest_of_stripe(failed.at.pba()) {
                reached("a page is rebuilt from parity");
                let peer = Transaction::read(block.page(failed.at.page), Cause::Parity);
                let mut read = Read::new(&peer, self.now_ns, 0);
                (read.sectors, read.ftl_tag, read.tenant) = (failed.sectors, id, failed.tenant);
                errors.unqueued.push((read, !failed.cause.is_background()));
                (*reads_left, self.has_asked_ftl) = (*reads_left + 1, true);
            }
        } else {
            *reads_left -= 1;
        }
        if *reads_left == 0 {
            let (Transaction { tag, ftl_tag, pages, .. }, length_ns) =
                (failed.transaction(), self.now_ns - *failed_ns);
            if let Some(tag) = tag {
                self.probes.tell(|probe| probe.waited(tag, length_ns, Wait::Rebuild));
            }
            let (pages, data, outcome) = (pages.into(), *data, Outcome::Done);
            self.ended.push_back(Ended { tag, ftl_tag, pages, data, outcome });
            errors.rebuilds.release(id);
        }
    }
}

impl Flash {
    /// Gives the flash bit errors, before its first transaction.
    pub fn model_errors(&mut self, model: Option<BitErrors>, has_parity: bool) {
        let attempts = PerPlane::with_length(self.context.geometry.planes());
        let (rebuilds, unqueued) = Default::default();
        self.context.has_physics |= model.is_some();
        self.context.errors =
            model.map(|model| Box::new(Errors { model, attempts, has_parity, rebuilds, unqueued }));
    }

    #[inline(never)]
    pub(crate) fn queue_rebuild_reads(&mut self) {
        while let Some((mut read, is_foreground)) =
            self.context.errors.as_mut().and_then(|it| it.unqueued.pop())
        {
            self.submitted += 1;
            read.order = self.submitted as u32;
            let site = self.context.sites[read.at.plane];
            let channel = &mut self.channels[site.channel];
            let needs_dispatch = channel.queue_read(read, site, is_foreground, &mut self.context);
            self.dirty |= u64::from(needs_dispatch) << site.channel;
        }
    }

    /// Whether blocks fall due to be moved, for their reads or for their age.
    pub fn reclaims(&self) -> bool {
        self.context.errors.as_ref().is_some_and(|it| it.model.reclaims())
    }

    /// When [`Flash::offer_due_blocks`] should next be called. The time may be past.
    #[inline]
    pub fn next_due_ns(&self) -> u64 {
        self.context.errors.as_ref().map_or(NEVER, |it| it.model.next_due_ns())
    }

    /// Offers an FTL the blocks that are due to be moved.
    pub fn offer_due_blocks(&mut self, offer: impl FnMut(Pba) -> Reclaim) {
        if let Some(errors) = &mut self.context.errors {
            errors.model.offer_due(self.context.now_ns, offer);
        }
    }
}
