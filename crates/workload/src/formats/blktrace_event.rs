//! One event of blktrace's binary output: the kernel's `blk_io_trace`, or `blk_io_trace2`.

use std::io::{self, Read};

use flashlane_base::Diagnostic;
use flashlane_base::units::SECTOR_BYTES;

use crate::Op;
use crate::source::fill;
use crate::trace::{Action, Event, Labels, Stage};

const MAGIC: u32 = 0x6561_7400;

/// Where a version has the fields that differ. The action is a start and a length.
struct Layout {
    version: u32,
    event_bytes: usize,
    action: (usize, usize),
    device: usize,
    cpu: usize,
    payload_length: usize,
}

const LAYOUTS: [Layout; 2] = [
    Layout {
        version: 7,
        event_bytes: 48,
        action: (28, 4),
        device: 36,
        cpu: 40,
        payload_length: 46,
    },
    Layout {
        version: 8,
        event_bytes: 64,
        action: (32, 8),
        device: 40,
        cpu: 44,
        payload_length: 50,
    },
];

const QUEUE: u64 = 1;
const REQUEUE: u64 = 6;
const ISSUE: u64 = 7;
const COMPLETE: u64 = 8;
/// Newer kernels set the bit above these when the payload names a control group.
const ACTION_BITS: u64 = 0xff;
const WRITE: u64 = 1 << 17;
const FLUSH: u64 = 1 << 18;
const PASS_THROUGH: u64 = 1 << 25;
const NOTIFY: u64 = 1 << 26;
const DISCARD: u64 = 1 << 29;
const FUA: u64 = 1 << 31;
const ZONE_APPEND: u64 = 1 << 32;
const ZONE_RESET: u64 = 1 << 33;
const ZONE_RESET_ALL: u64 = 1 << 34;
const ZONE_FINISH: u64 = 1 << 35;
/// Opening a zone, closing one, and writing zeros.
const WITHOUT_DATA: u64 = 0b111 << 36;

/// The layout of the event that starts so, and whether it is little-endian.
fn layout(start: &[u8]) -> Option<(&'static Layout, bool)> {
    LAYOUTS.iter().find_map(|layout| {
        let magic = MAGIC | layout.version;
        let is_little_endian = start.starts_with(&magic.to_le_bytes());
        (is_little_endian || start.starts_with(&magic.to_be_bytes()))
            .then_some((layout, is_little_endian))
    })
}

pub fn recognises(start: &[u8]) -> bool {
    layout(start).is_some()
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Raw {
    pub time_ns: u64,
    sector: u64,
    size_bytes: u64,
    action: u64,
    device: u32,
    pub cpu: u32,
}

impl Raw {
    /// Reads one event, in the byte order that its magic number shows, and skips its payload.
    pub fn read(input: &mut impl Read) -> io::Result<Option<Self>> {
        let mut bytes = [0; 64];
        match fill(input, &mut bytes[..4])? {
            0 => return Ok(None),
            4 => {}
            _ => return Err(io::ErrorKind::UnexpectedEof.into()),
        }
        let (layout, is_little_endian) = layout(&bytes).ok_or_else(|| {
            let problem = "not a blktrace event; the file is damaged, or of another format";
            io::Error::other(Diagnostic::new("not-an-event", problem))
        })?;
        input.read_exact(&mut bytes[4..layout.event_bytes])?;
        let number = |at: usize, length: usize| {
            let (field, push) =
                (bytes[at..at + length].iter(), |n, &byte| n << 8 | u64::from(byte));
            if is_little_endian { field.rev().fold(0, push) } else { field.fold(0, push) }
        };
        let payload_bytes = number(layout.payload_length, 2);
        if payload_bytes > 0
            && io::copy(&mut input.take(payload_bytes), &mut io::sink())? < payload_bytes
        {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(Some(Self {
            time_ns: number(8, 8),
            sector: number(16, 8),
            size_bytes: number(24, 4),
            action: number(layout.action.0, layout.action.1),
            device: number(layout.device, 4) as u32,
            cpu: number(layout.cpu, 4) as u32,
        }))
    }

    /// Whether it is a message of the tracer's, which any CPU's file may hold.
    pub fn is_note(&self) -> bool {
        self.action & NOTIFY != 0
    }

    pub fn event(&self) -> Result<Option<Event>, Diagnostic> {
        let stage = match self.action & (ACTION_BITS | NOTIFY) {
            QUEUE => Stage::Queued,
            REQUEUE => Stage::Requeued,
            ISSUE => Stage::Issued,
            COMPLETE => Stage::Completed,
            _ => return Ok(None),
        };
        let ops = [
            (ZONE_APPEND, Op::Append),
            (ZONE_RESET, Op::Reset),
            (ZONE_FINISH, Op::Finish),
            (DISCARD, Op::Trim),
            (WRITE, Op::Write),
        ];
        let op =
            ops.into_iter().find(|(bit, _)| self.action & bit != 0).map_or(Op::Read, |(_, op)| op);
        let action = if self.action & ZONE_RESET_ALL != 0 {
            Action::ResetAll
        } else if self.action & (PASS_THROUGH | WITHOUT_DATA) != 0
            || Action::of(op, 0, self.size_bytes) == Action::Other
        {
            Action::Other
        } else {
            let offset_bytes = self.sector.checked_mul(SECTOR_BYTES).ok_or_else(|| {
                Diagnostic::new(
                    "number-too-large",
                    "the sector passes 2^64 bytes; the file is damaged",
                )
            })?;
            Action::Request(op, offset_bytes, self.size_bytes)
        };
        let (preflush, fua) = (self.action & FLUSH != 0, self.action & FUA != 0);
        let labels = Labels { preflush, fua, ..Labels::default() };
        Ok(Some(Event { time_ns: self.time_ns, disk: self.device, stage, action, labels }))
    }
}
