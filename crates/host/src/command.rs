//! The one record of a request that holds a slot, and the one way in which it completes.

use flashlane_base::store::{Slab, Timers};
use flashlane_flash::{Flash, MapKey, Tag};
use flashlane_workload::Op;

use crate::link::Link;
use crate::split::PageRun;

#[derive(Clone, Copy, Default)]
pub struct Command {
    pub number: u64,
    pub arrival_ns: u64,
    /// When it leaves the controller and, if it is a write, the link. Where the ends of its
    /// pages are known ahead, it is then the latest of those.
    pub ready_ns: u64,
    pub offset_bytes: u64,
    pub size_bytes: u64,
    pub run: PageRun,
    /// Of its first page, if the FTL was asked ahead.
    pub key: Option<MapKey>,
    pub queue: u32,
    pub tenant: u16,
    /// Its pages that have not ended, and one more until it is ready.
    pub parts_left: u32,
    /// Its pages that have been acknowledged at their transfer, and are still being programmed.
    pub programs_left: u32,
    /// An append is a write here.
    pub op: Op,
    pub hint: u8,
    pub is_append: bool,
    pub is_fua: bool,
    /// Whether, once its parts have ended, it still has to wait for data to be durable.
    pub needs_sync: bool,
    /// For a reset or a finish: the FTL has been told of it.
    pub is_ready: bool,
    /// Whether it has accesses in the cache's table. A read that nothing can conflict with has none.
    pub is_ordered: bool,
    /// For a read: a later write has seen to it that it cannot be passed.
    pub is_guarded: bool,
    pub is_rejected: bool,
    /// It has given up its slot, and its record stays only for `programs_left`.
    pub is_delivered: bool,
}

/// What a tag stands for.
#[derive(Debug, Clone, Copy)]
pub enum Waiter {
    /// A command's page of this index.
    Page { command: u32, index: u32 },
    /// A page of one of the cache's lines, on its way from the buffer to flash. A flush command
    /// ends each epoch.
    Flush { line: u32, page: u32, epoch: u32 },
    /// A flush command, or a FUA write, that waits for data to be durable.
    Sync { command: u32 },
}

impl Waiter {
    const FLUSH: u64 = 1 << 61;
    const SYNC: u64 = 3 << 60;
    /// Epochs are numbered modulo this, which is more than a drive has slots.
    pub const EPOCHS: u32 = 1 << 20;

    #[inline(always)]
    pub fn tag(self) -> Tag {
        Tag::new(match self {
            Waiter::Page { command, index } => u64::from(command) << 32 | u64::from(index),
            Waiter::Flush { line, page, epoch } => {
                Waiter::FLUSH | u64::from(epoch) << 40 | u64::from(line) << 8 | u64::from(page)
            }
            Waiter::Sync { command } => Waiter::SYNC | u64::from(command),
        })
    }

    #[inline(always)]
    pub fn of(tag: Tag) -> Waiter {
        match tag.number() {
            number @ ..Waiter::FLUSH => {
                Waiter::Page { command: (number >> 32) as u32, index: number as u32 }
            }
            number @ ..Waiter::SYNC => Waiter::Flush {
                line: (number >> 8) as u32,
                page: u32::from(number as u8),
                epoch: (number >> 40) as u32 % Waiter::EPOCHS,
            },
            number => Waiter::Sync { command: number as u32 },
        }
    }
}

#[derive(Clone)]
pub struct Commands {
    pub records: Slab<Command>,
    pub link: Option<Link>,
    /// When the commands whose parts have all ended complete: reads, which first cross the link,
    /// and all others.
    pub finished: [Timers<u32>; 2],
    /// The earliest of those times.
    pub first_completion_ns: u64,
}

impl Commands {
    pub fn new(link: Option<Link>) -> Commands {
        Commands {
            records: Slab::default(),
            link,
            finished: Default::default(),
            first_completion_ns: u64::MAX,
        }
    }

    /// So many pages of a command have ended, from the tag's on.
    #[inline(always)]
    pub fn end_pages(&mut self, tag: Tag, pages: u32, at_transfer: bool, flash: &mut Flash) {
        let Waiter::Page { command, .. } = Waiter::of(tag) else {
            unreachable!("a flush has no command")
        };
        let number = self.records[command].number;
        flash.probes().tell(move |probe| probe.pages_done(number, tag, pages, at_transfer));
        self.end_parts(command, pages, flash);
    }

    #[inline(always)]
    pub fn end_parts(&mut self, id: u32, parts: u32, flash: &mut Flash) {
        let command = &mut self.records[id];
        command.parts_left -= parts;
        if command.parts_left > 0 {
            return;
        } else if command.needs_sync {
            return flash.complete(Waiter::Sync { command: id }.tag());
        }
        let (Command { number, op, size_bytes, .. }, now_ns) = (*command, flash.now_ns());
        let mut end_ns = now_ns;
        if let Some(link) = self.link.as_mut().filter(|_| op == Op::Read && size_bytes > 0) {
            end_ns = link.carry(now_ns, size_bytes, true);
            flash.probes().tell(move |probe| probe.link_crossed(number, end_ns - now_ns));
        }
        self.complete_at(id, op, end_ns);
    }

    /// A page of a write that is ready will end at this time, which lies ahead.
    #[inline(always)]
    pub fn end_write_page_at(&mut self, id: u32, end_ns: u64) {
        let command = &mut self.records[id];
        let end_ns = command.ready_ns.max(end_ns);
        (command.ready_ns, command.parts_left) = (end_ns, command.parts_left - 1);
        if command.parts_left == 0 {
            self.complete_at(id, Op::Write, end_ns);
        }
    }

    #[inline(always)]
    pub fn complete_at(&mut self, id: u32, op: Op, end_ns: u64) {
        self.finished[usize::from(op != Op::Read)].set(end_ns, id);
        self.first_completion_ns = self.first_completion_ns.min(end_ns);
    }

    /// Takes the command that completes first.
    #[inline(always)]
    pub fn pop_finished(&mut self) -> (u64, u32) {
        let [reads, others] = &mut self.finished;
        let first = if reads.first_ns() <= others.first_ns() { reads.pop() } else { others.pop() };
        self.first_completion_ns = reads.first_ns().min(others.first_ns());
        first
    }
}
