//! The read or write that is alone in its instant, as most are under a light load.
//!
//! It can share no command. If its chip is free it starts without being queued, with the same outcome.

use flashlane_base::{Lpn, PlaneId, Ppa};

use super::state::Reservations;
use crate::allocation::DynamicAllocation;
use crate::flash::Flash;

/// The first submission of an instant, until a second one comes or the instant ends.
#[derive(Clone, Copy, Default)]
pub(super) enum Lone {
    #[default]
    Awaited,
    Read {
        at: Ppa,
        sectors: u16,
        waiter: u32,
    },
    Write {
        lpn: Lpn,
        waiter: u32,
    },
    /// The instant has had several, and all are queued.
    Several,
}

impl Reservations {
    /// Submits a host's read of so many sectors of a page, where 0 is all of them.
    #[inline(always)]
    pub fn read(&mut self, at: Ppa, sectors: u16, waiter: u32, flash: &Flash) {
        match self.lone {
            Lone::Awaited => return self.lone = Lone::Read { at, sectors, waiter },
            Lone::Several => {}
            _ => self.queue_lone(flash),
        }
        self.queue_read(at, sectors, waiter, flash);
    }

    /// Submits a host's write of one page.
    #[inline(always)]
    pub fn write(&mut self, lpn: Lpn, waiter: u32, flash: &Flash) {
        match self.lone {
            Lone::Awaited => return self.lone = Lone::Write { lpn, waiter },
            Lone::Several => {}
            _ => self.queue_lone(flash),
        }
        self.queue_write(lpn, waiter, flash);
    }

    #[inline(never)]
    fn queue_lone(&mut self, flash: &Flash) {
        match self.lone {
            Lone::Read { at, sectors, waiter } => self.queue_read(at, sectors, waiter, flash),
            Lone::Write { lpn, waiter } => self.queue_write(lpn, waiter, flash),
            Lone::Awaited | Lone::Several => {}
        }
        self.lone = Lone::Several;
    }

    /// Starts or queues the instant's lone submission. Returns whether a write has started.
    #[inline(always)]
    pub(super) fn dispatch_lone(
        &mut self,
        flash: &mut Flash,
        ftl: &mut dyn DynamicAllocation,
        programmed: &mut impl FnMut(u32, u64),
    ) -> bool {
        let is_alone = self.dirty == 0 && !flash.context.has_asked_ftl;
        let mut has_written = false;
        match self.lone {
            Lone::Awaited => return false,
            Lone::Several => {}
            Lone::Read { at, sectors, waiter } if is_alone && self.is_clear(at.plane, flash) => {
                let channel = self.sense_lone(at, sectors, Some(waiter), &mut flash.context);
                self.set_wakes(1 << channel, flash.context.now_ns);
            }
            Lone::Write { lpn, waiter }
                if is_alone && let Some(plane) = self.clear_plane(lpn, flash, ftl) =>
            {
                let (context, channel) = (&mut flash.context, self.planes[plane].channel);
                let page = ftl.place(plane, lpn).1;
                let (start_ns, end_ns) = self.reserve_program(plane, page, 1, false, context);
                context.count_host_program(plane, start_ns - context.now_ns);
                programmed(waiter, end_ns);
                (context.has_asked_ftl, has_written) = (true, true);
                if self.sleeping >> channel & 1 | self.buses[channel].wanted != 0 {
                    self.set_wakes(1 << channel, context.now_ns);
                }
            }
            _ => self.queue_lone(flash),
        }
        self.lone = Lone::Awaited;
        has_written
    }

    /// Whether a plane's channel is idle, and its chip free and without other work.
    #[inline(always)]
    fn is_clear(&self, plane: PlaneId, flash: &Flash) -> bool {
        let (plane, now_ns) = (&self.planes[plane], flash.context.now_ns);
        let bus = &self.buses[plane.channel];
        bus.free_ns.max(self.chips[plane.chip].free_ns) <= now_ns
            && (bus.reading | bus.writing | bus.held) >> plane.way & 1 == 0
    }

    /// The plane on which a write can start now, if no other waits for it.
    #[inline(always)]
    fn clear_plane(
        &self,
        lpn: Lpn,
        flash: &mut Flash,
        ftl: &dyn DynamicAllocation,
    ) -> Option<PlaneId> {
        let class = flash.scheduler.classes().of(lpn);
        match &self.classes {
            None => Some(PlaneId(class))
                .filter(|&plane| self.is_clear(plane, flash) && ftl.has_room(plane, lpn)),
            Some(classes) if classes.is_empty() => self.allocate_lone(lpn, class, flash, ftl),
            Some(_) => None,
        }
    }
}
