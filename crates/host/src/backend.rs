//! Everything under the host interface: the buffer, the FTL and the executor with its flash.

use flashlane_base::Lpn;
use flashlane_flash::{Executor, PageRead, PageWrite, Ticket};
use flashlane_ftl::Ftl;

use crate::buffer::Buffer;

pub struct Backend<F: ?Sized> {
    pub buffer: Option<Buffer>,
    pub ftl: Box<F>,
    pub flash: Executor,
}

impl<F: Ftl + ?Sized> Clone for Backend<F> {
    fn clone(&self) -> Self {
        Backend {
            buffer: self.buffer.clone(),
            ftl: dyn_clone::clone_box(&*self.ftl),
            flash: self.flash.clone(),
        }
    }
}

impl<F: Ftl + ?Sized> Backend<F> {
    #[inline(always)]
    pub(crate) fn read(&mut self, read: PageRead) {
        let (ftl, flash) = (&mut *self.ftl, &mut self.flash);
        match &mut self.buffer {
            None => ftl.read(read, flash),
            Some(buffer) => buffer.read(read, ftl, flash),
        }
    }

    #[inline(always)]
    pub(crate) fn write(&mut self, write: PageWrite) {
        let (ftl, flash) = (&mut *self.ftl, &mut self.flash);
        match &mut self.buffer {
            None => ftl.write(&[write], flash),
            Some(buffer) => buffer.write(write, ftl, flash),
        }
    }

    pub(crate) fn trim(&mut self, lpn: Lpn, ticket: Ticket) {
        let (ftl, flash) = (&mut *self.ftl, &mut self.flash);
        match &mut self.buffer {
            None => ftl.trim(lpn, ticket, flash),
            Some(buffer) => buffer.trim(lpn, ticket, ftl, flash),
        }
    }

    #[inline(never)]
    pub(crate) fn flushed(&mut self, lpn: Lpn) {
        let buffer = self.buffer.as_mut().expect("only a buffer flushes");
        buffer.flushed(lpn, &mut *self.ftl, &mut self.flash);
    }
}
