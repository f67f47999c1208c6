//! A drive without a buffer or a controller's delays, whose flash the reservation scheduler runs.
//!
//! It takes only reads and writes. The host interface, the commands and the FTL are those of any
//! [`Drive`], and so are the results. A write's end is known when its program starts, so the cache is
//! replaced by a list of the pages' accesses, each with the time at which it ends.

mod accesses;
mod pages;

use flashlane_base::store::Timers;
use flashlane_base::{Lpn, MAX_TIME_NS, NEVER};
use flashlane_flash::Reservations;
use flashlane_workload::{Op, Request};

use self::accesses::Accesses;
use super::Drive;
use crate::cache::Backend;
use crate::device::{Completion, Device, Halt, Wake};

/// What such a drive keeps, in place of the cache and of the flash's channels.
#[derive(Clone, Default)]
pub struct Reserved {
    pub is_in_use: bool,
    pub flash: Reservations,
    accesses: Accesses,
    /// When each write will have crossed the link: its command, and its first access.
    arriving: Timers<(u32, u32)>,
    /// The commands of reads that a write has just served, once for each page.
    served: Vec<u32>,
}

/// A [`Drive`] that has been told to [reserve](Drive::reserve), as its host sees it.
pub struct Unbuffered<'a>(&'a mut Drive);

impl Drive {
    /// From now on the reservation scheduler runs the flash, and the host uses [`Drive::unbuffered`].
    /// No request has entered yet.
    pub fn reserve(&mut self) {
        (self.reserved.is_in_use, self.reserved.flash) = (true, Reservations::new(self.flash()));
    }

    pub fn unbuffered(&mut self) -> Option<Unbuffered<'_>> {
        self.reserved.is_in_use.then_some(Unbuffered(self))
    }
}

impl Unbuffered<'_> {
    /// Runs GC to its end, or at most to a time, once no request is outstanding.
    pub(super) fn settle(&mut self, until_ns: u64) -> Halt {
        loop {
            self.dispatch(0);
            let next_ns = self.next_event_ns();
            if next_ns > MAX_TIME_NS || self.now_ns() >= until_ns {
                return Halt::Done;
            } else if let halt @ Halt::Paused = self.advance(Wake::At(next_ns.min(until_ns)), 0) {
                return halt;
            }
        }
    }

    /// As [`Drive::end_instant`].
    #[inline(never)]
    pub fn end_instant(&mut self) -> u64 {
        self.dispatch(0);
        self.next_event_ns()
    }

    #[inline(always)]
    fn dispatch(&mut self, quiet_until_ns: u64) {
        let Drive { reserved: Reserved { flash: reservations, accesses, .. }, below, .. } = self.0;
        let Backend { commands, ftl, flash } = below;
        reservations.dispatch(quiet_until_ns, flash, &mut **ftl, |access, end_ns| {
            commands.end_write_page_at(accesses.end_at(access, end_ns), end_ns);
        });
    }
}

impl Device for Unbuffered<'_> {
    #[inline(always)]
    fn now_ns(&self) -> u64 {
        self.0.now_ns()
    }

    #[inline(always)]
    fn has_slot(&self) -> bool {
        self.0.has_slot()
    }

    #[inline(always)]
    fn outstanding(&self) -> u32 {
        self.0.outstanding()
    }

    fn fetches_from_ns(&self, op: Op) -> u64 {
        self.0.fetches_from_ns(op)
    }

    #[inline(always)]
    fn submit(&mut self, request: &Request, queue: u32) -> u64 {
        let Drive { interface, below: Backend { commands, flash, .. }, work_left, .. } = self.0;
        let number = interface.admitted();
        if let Some(id) = interface.admit(request, queue, commands, flash) {
            interface.start(id, commands, flash);
            *work_left -= 1 + i64::from(commands.records[id].run.pages);
            match request.op {
                Op::Read => self.start_read(id),
                Op::Write => self.start_write(id),
                _ => unreachable!("the workload has only reads and writes"),
            }
        }
        number
    }

    #[inline(always)]
    fn prefetch(&mut self, coming: &[Request]) {
        self.0.prefetch(coming);
    }

    fn next_event_ns(&self) -> u64 {
        let Drive { reserved, below, .. } = &*self.0;
        let host_ns = reserved.arriving.first_ns().min(below.commands.first_completion_ns);
        reserved.flash.next_event_ns().min(host_ns)
    }

    #[inline(always)]
    fn advance(&mut self, wake: Wake, _: u64) -> Halt {
        let (until_ns, ignored_ns) = match wake {
            Wake::At(until_ns) => (until_ns, NEVER),
            Wake::ByCompletion(until_ns) => (until_ns, 0),
        };
        let host_ns =
            |drive: &Drive| (drive.below.commands.first_completion_ns | ignored_ns).min(until_ns);
        while host_ns(self.0) > self.0.interface.now_ns {
            if self.0.work_left < 0 {
                self.0.work_left = self.0.work_per_pause;
                return Halt::Paused;
            }
            let arrival_ns = self.0.reserved.arriving.first_ns();
            self.dispatch(host_ns(self.0).min(arrival_ns));
            let event_ns = self.0.reserved.flash.next_event_ns().min(arrival_ns);
            let now_ns = host_ns(self.0).min(event_ns);
            if now_ns > MAX_TIME_NS {
                return Halt::Silent;
            }
            let Drive { interface, reserved, below: Backend { ftl, flash, .. }, .. } = self.0;
            interface.now_ns = now_ns;
            reserved.flash.advance_to(now_ns, flash, &mut **ftl);
            if now_ns < event_ns {
                break;
            }
            self.0.work_left -= 1;
            while let Some(waiter) = self.0.reserved.flash.pop_ended_read(now_ns) {
                self.end_read(waiter);
            }
            while let Some((id, first)) = self.0.reserved.arriving.pop_due(now_ns) {
                self.write_arrived(id, first);
            }
        }
        Halt::Done
    }

    #[inline(always)]
    fn has_completion(&self) -> bool {
        self.0.has_completion()
    }

    #[inline(always)]
    fn pop_completion(&mut self) -> Option<Completion> {
        let Drive { interface, below: Backend { commands, flash, .. }, .. } = self.0;
        (commands.first_completion_ns <= interface.now_ns)
            .then(|| interface.deliver(commands, flash).1)
    }

    fn programmed(&mut self) -> &mut Vec<Lpn> {
        self.0.programmed()
    }
}
