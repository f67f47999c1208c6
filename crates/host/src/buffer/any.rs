//! A buffer of either kind.

use flashlane_base::Lpn;
use flashlane_flash::{Executor, PageRead, PageWrite, Ticket};
use flashlane_ftl::Ftl;

use super::counters::BufferCounters;
use super::eager::Eager;
use super::write_back::WriteBack;
use crate::settings::BufferPolicy;

#[derive(Clone)]
pub enum Buffer {
    WriteBack(WriteBack),
    Eager(Eager),
}

macro_rules! either {
    ($self:ident.$($call:tt)*) => {
        match $self {
            Buffer::WriteBack(buffer) => buffer.$($call)*,
            Buffer::Eager(buffer) => buffer.$($call)*,
        }
    };
}

impl Buffer {
    pub fn write_back(slots: u64, policy: BufferPolicy, pages_per_block: u32) -> Buffer {
        Buffer::WriteBack(WriteBack::new(slots, policy, pages_per_block))
    }

    pub fn eager(slots: u64) -> Buffer {
        Buffer::Eager(Eager::new(slots))
    }

    pub fn take_counters(&mut self) -> BufferCounters {
        either!(self.take_counters())
    }

    #[inline(never)]
    pub(crate) fn read<F: Ftl + ?Sized>(
        &mut self,
        read: PageRead,
        ftl: &mut F,
        flash: &mut Executor,
    ) {
        either!(self.read(read, ftl, flash));
    }

    #[inline(never)]
    pub(crate) fn write<F: Ftl + ?Sized>(
        &mut self,
        write: PageWrite,
        ftl: &mut F,
        flash: &mut Executor,
    ) {
        either!(self.write(write, ftl, flash));
    }

    pub(crate) fn trim<F: Ftl + ?Sized>(
        &mut self,
        lpn: Lpn,
        ticket: Ticket,
        ftl: &mut F,
        flash: &mut Executor,
    ) {
        either!(self.trim(lpn, ticket, ftl, flash));
    }

    /// A flush has reached flash.
    pub(crate) fn flushed<F: Ftl + ?Sized>(&mut self, lpn: Lpn, ftl: &mut F, flash: &mut Executor) {
        either!(self.flushed(lpn, ftl, flash));
    }
}
