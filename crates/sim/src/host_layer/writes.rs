//! The writes to zones. Blocks that the log places one by one are gathered into commands.

use std::collections::VecDeque;
use std::ops::Range;

use flashlane_base::Lpn;
use flashlane_ftl::MOVED_HINT;
use flashlane_workload::{Op, Request};

use super::layer::{HostLayer, Purpose};
use crate::stack::{Below, HostId, Payload, Token};

/// The host's write that some blocks belong to.
#[derive(Clone, Copy, PartialEq)]
pub struct Writer {
    pub host: HostId,
    pub fua: bool,
    pub tenant: u16,
}

/// Blocks that have their places and have not been sent, all in one program unit.
#[derive(Clone)]
struct Gathered {
    blocks: Range<Lpn>,
    /// `None` for blocks that cleaning moves.
    writer: Option<Writer>,
    data: Vec<Token>,
}

#[derive(Clone, Default)]
pub struct Writes {
    /// At most one for each open zone.
    gathered: Vec<Gathered>,
    /// All writes before this number have completed. For each later one, whether it has.
    oldest: u64,
    have_completed: VecDeque<bool>,
}

impl Writes {
    pub fn are_sent(&self) -> bool {
        self.gathered.is_empty()
    }

    /// The number that the next write will have.
    pub fn next(&self) -> u64 {
        self.oldest + self.have_completed.len() as u64
    }

    pub fn have_completed_before(&self, number: u64) -> bool {
        self.oldest >= number
    }

    pub fn complete(&mut self, number: u64) {
        self.have_completed[(number - self.oldest) as usize] = true;
        while self.have_completed.front() == Some(&true) {
            self.have_completed.pop_front();
            self.oldest += 1;
        }
    }
}

impl HostLayer {
    /// Adds the next block of a zone. It is sent with those before it, when its program unit is
    /// full at the latest.
    pub(super) fn gather(
        &mut self,
        at: Lpn,
        writer: Option<Writer>,
        data: Option<Token>,
        below: &mut Below,
    ) {
        self.send_writes(|it| it.blocks.end == at && it.writer != writer, below);
        let gathered = &mut self.writes.gathered;
        let index = gathered.iter().position(|it| it.blocks.end == at).unwrap_or_else(|| {
            gathered.push(Gathered { blocks: at..at, writer, data: Vec::new() });
            gathered.len() - 1
        });
        gathered[index].blocks.end = at + 1;
        gathered[index].data.extend(data);
        if self.log.ends_program_unit(at) {
            self.send_writes(|it| it.blocks.end == at + 1, below);
        }
    }

    /// Precedes a read of these blocks of the drive.
    pub(super) fn send_writes_to(&mut self, blocks: Range<Lpn>, below: &mut Below) {
        self.send_writes(|it| it.blocks.start < blocks.end && blocks.start < it.blocks.end, below);
    }

    pub(super) fn send_writes_of(&mut self, is_due: fn(Option<Writer>) -> bool, below: &mut Below) {
        self.send_writes(|it| is_due(it.writer), below);
    }

    fn send_writes(&mut self, is_due: impl Fn(&Gathered) -> bool, below: &mut Below) {
        while let Some(index) = self.writes.gathered.iter().position(&is_due) {
            let Gathered { blocks, writer, data } = self.writes.gathered.remove(index);
            let write = self.command(Op::Write, blocks);
            let write = match writer {
                Some(Writer { fua, tenant, .. }) => Request { fua, tenant, ..write },
                None => {
                    below.counters.cleaning_write_bytes += write.size_bytes;
                    Request { hint: MOVED_HINT, ..write }
                }
            };
            let purpose = Purpose::Write(self.writes.next());
            self.writes.have_completed.push_back(false);
            below.send(self.part(write, writer.map(|it| it.host), purpose), Payload::Own(data));
        }
    }
}
