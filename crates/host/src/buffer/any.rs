//! A buffer of either kind.

use std::ops::Range;

use flashlane_base::Lpn;
use flashlane_flash::{Executor, PageRead, PageWrite, Ticket};
use flashlane_ftl::Ftl;

use super::counters::BufferCounters;
use super::eager::Eager;
use super::write_back::WriteBack;
use crate::settings::BufferPolicy;

#[derive(Clone)]
pub struct Buffer {
    kind: Kind,
    /// Pages that it never holds: their writes go straight to flash.
    pub bypassed: Vec<Range<Lpn>>,
}

#[derive(Clone)]
enum Kind {
    WriteBack(WriteBack),
    Eager(Eager),
}

macro_rules! either {
    ($self:ident.$($call:tt)*) => {
        match &mut $self.kind {
            Kind::WriteBack(buffer) => buffer.$($call)*,
            Kind::Eager(buffer) => buffer.$($call)*,
        }
    };
}

impl Buffer {
    pub fn write_back(slots: u64, policy: BufferPolicy, pages_per_block: u32) -> Buffer {
        Buffer {
            kind: Kind::WriteBack(WriteBack::new(slots, policy, pages_per_block)),
            bypassed: Vec::new(),
        }
    }

    pub fn eager(slots: u64) -> Buffer {
        Buffer { kind: Kind::Eager(Eager::new(slots)), bypassed: Vec::new() }
    }

    pub fn dirty_pages(&self) -> u64 {
        match &self.kind {
            Kind::WriteBack(buffer) => buffer.dirty_pages(),
            Kind::Eager(buffer) => buffer.dirty_pages(),
        }
    }

    /// From now on a write-back buffer flushes as if writes of so many pages were always waiting.
    pub fn flush_unasked<F: Ftl + ?Sized>(
        &mut self,
        pages: usize,
        ftl: &mut F,
        flash: &mut Executor,
    ) {
        if let Kind::WriteBack(buffer) = &mut self.kind {
            buffer.flush_unasked(pages, ftl, flash);
        }
    }

    pub fn take_counters(&mut self) -> BufferCounters {
        either!(self.take_counters())
    }

    pub fn restore_counters(&mut self, counters: BufferCounters) {
        either!(self.restore_counters(counters));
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
        if self.bypassed.iter().any(|pages| pages.contains(&write.lpn)) {
            return ftl.write(&[write], flash);
        }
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

    /// The pages of a range that it has anything of, in no order.
    pub(crate) fn lpns_in(&self, lpns: Range<Lpn>) -> Vec<Lpn> {
        match &self.kind {
            Kind::WriteBack(buffer) => buffer.lpns_in(lpns),
            Kind::Eager(buffer) => buffer.lpns_in(lpns),
        }
    }

    /// The buffer, if it would keep this page back from the FTL.
    pub(crate) fn keeping(&mut self, lpn: Lpn) -> Option<&mut WriteBack> {
        let is_bypassed = self.bypassed.iter().any(|pages| pages.contains(&lpn));
        match &mut self.kind {
            Kind::WriteBack(buffer) if !is_bypassed => Some(buffer),
            _ => None,
        }
    }

    /// A flush has reached flash.
    pub(crate) fn flushed<F: Ftl + ?Sized>(&mut self, lpn: Lpn, ftl: &mut F, flash: &mut Executor) {
        either!(self.flushed(lpn, ftl, flash));
    }
}
