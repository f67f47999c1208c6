//! Everything under the host interface: the buffer, the FTL and the scheduler with its flash.

use crate::buffer::Buffer;
use crate::ftl::Ftl;
use crate::scheduler::{Port, Scheduler};
use crate::work::{Lpa, PageWrite, Ticket};

pub(crate) struct Backend<F: ?Sized> {
    pub buffer: Option<Buffer>,
    pub ftl: Box<F>,
    pub scheduler: Scheduler,
}

impl<F: Ftl + ?Sized> Backend<F> {
    #[inline(always)]
    pub fn read(&mut self, lpa: Lpa, ticket: Ticket) {
        let (ftl, port) = (&mut *self.ftl, &mut Port(&mut self.scheduler));
        match &mut self.buffer {
            None => ftl.read(lpa, ticket, port),
            Some(buffer) => buffer.read(lpa, ticket, ftl, port),
        }
    }

    #[inline(always)]
    pub fn write(&mut self, write: PageWrite) {
        let (ftl, port) = (&mut *self.ftl, &mut Port(&mut self.scheduler));
        match &mut self.buffer {
            None => ftl.write(&[write], port),
            Some(buffer) => buffer.write(write, ftl, port),
        }
    }

    pub fn trim(&mut self, lpa: Lpa, ticket: Ticket) {
        let (ftl, port) = (&mut *self.ftl, &mut Port(&mut self.scheduler));
        match &mut self.buffer {
            None => ftl.trim(lpa, ticket, port),
            Some(buffer) => buffer.trim(lpa, ticket, ftl, port),
        }
    }

    #[inline(never)]
    pub fn flushed(&mut self, lpa: Lpa) {
        let parts = self.scheduler.blame().map(|blame| blame.take(Ticket::Flush { lpa }));
        if let Some(buffer) = &mut self.buffer {
            let upkeep_ns = parts.unwrap_or_default().upkeep_ns;
            buffer.flushed(lpa, upkeep_ns, &mut *self.ftl, &mut Port(&mut self.scheduler));
        }
    }
}
