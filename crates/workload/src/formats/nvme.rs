//! The commands in the tracepoints of Linux's NVMe driver, and of its target.
//!
//! The kernel prints `disk=nvme0n1, qid=3, ... cmd=(nvme_cmd_write slba=2048, len=15, ctrl=0x0, ...)`.
//! trace-cmd and perf cannot decode a command, and print `opcode=1 ... cdw10=ARRAY[00, 08, ...]`.
//!
//! A trim has no ranges here, and is skipped with a warning. Nor is the size of a block given: it
//! is taken as 512 bytes if most requests are multiples of eight blocks, and otherwise as 4 KiB.
//! `--offset-unit` sets it.

use flashlane_base::units::SECTOR_BYTES;

use crate::table::{Scale, Scales};
use crate::text::line::excerpt;
use crate::text::{LineError, number};
use crate::trace::{Action, Event, Labels, Notice, Sink, Stage};
use crate::wording::check_option;
use crate::{Op, Options};

/// The host's events, as they are named today and in Linux 4.16, and then the target's.
const EVENTS: [&str; 3] = ["nvme_setup_cmd", "nvme_setup_nvm_cmd", "nvmet_req_init"];

const FLUSH: u64 = 0x00;
const WRITE: u64 = 0x01;
const READ: u64 = 0x02;
const DATASET_MANAGEMENT: u64 = 0x09;
const ZONE_SEND: u64 = 0x79;
const ZONE_APPEND: u64 = 0x7d;
const OPCODES: [(&str, u64); 6] = [
    ("nvme_cmd_flush", FLUSH),
    ("nvme_cmd_write", WRITE),
    ("nvme_cmd_read", READ),
    ("nvme_cmd_dsm", DATASET_MANAGEMENT),
    ("nvme_cmd_zone_mgmt_send", ZONE_SEND),
    ("nvme_cmd_zone_append", ZONE_APPEND),
];
const FINISH_ZONE: u64 = 2;
const RESET_ZONE: u64 = 4;
const FUA: u64 = 1 << 14;

const NO_RANGES: Notice = Notice::warning(
    "trim-skipped",
    "a trim was skipped, as the NVMe driver does not log its ranges; block_rq_issue does",
);

#[derive(Clone)]
pub struct Commands {
    event: &'static str,
    /// The size of a logical block, which no event gives.
    pub block: Scale,
}

impl Commands {
    /// `events` are the times, the names and the own fields of the first events.
    pub fn find(events: &[(&str, &str, &[&str])], options: &Options) -> Option<Self> {
        let named = |event| events.iter().filter(move |it| it.1.eq_ignore_ascii_case(event));
        let event = EVENTS.into_iter().find(|event| named(event).next().is_some())?;
        let transfers = named(event)
            .map(|it| Command(it.2))
            .filter(|it| matches!(it.opcode(), Ok(Some(READ | WRITE))));
        let counts: Vec<_> = transfers.filter_map(|it| it.field("len", 8, 2).ok()).collect();
        // Most requests are whole pages of 4 KiB, which is eight blocks or one.
        let in_eights = counts.iter().filter(|&count| count % 8 == 7).count();
        let guess = if 2 * in_eights >= counts.len() { SECTOR_BYTES } else { 8 * SECTOR_BYTES };
        let stated = options.offset_unit_bytes.or(options.size_unit_bytes);
        Some(Self { event, block: stated.map_or(Scale::guess(guess), Scale::known) })
    }

    pub fn are_in(&self, event: &str) -> bool {
        self.event.eq_ignore_ascii_case(event)
    }

    pub fn parse(
        time_ns: u64,
        own: &[&str],
        scales: Scales,
        sink: &mut Sink,
    ) -> Result<(), LineError> {
        let command = Command(own);
        let Some(opcode) = command.opcode()? else {
            sink.notify(Notice::NO_DATA);
            return Ok(());
        };
        let too_large =
            || check_option("number-too-large", "the block passes 2^64 bytes", "offset_unit");
        let offset_bytes = || -> Result<u64, LineError> {
            Ok(command
                .field("slba", 0, 8)?
                .checked_mul(scales.offset.value)
                .ok_or_else(too_large)?)
        };
        let mut labels = Labels::default();
        let mut transfer = |op| -> Result<Action, LineError> {
            labels.fua = command.field("ctrl", 10, 2)? & FUA != 0;
            // The count starts from 0.
            let blocks = command.field("len", 8, 2)?.saturating_add(1);
            Ok(Action::Request(op, offset_bytes()?, blocks.saturating_mul(scales.size.value)))
        };
        let action = match opcode {
            FLUSH => Action::FLUSH,
            READ => transfer(Op::Read)?,
            WRITE => transfer(Op::Write)?,
            ZONE_APPEND => transfer(Op::Append)?,
            ZONE_SEND => match (command.field("zsa", 12, 1)?, command.field("all", 13, 1)? & 1) {
                (RESET_ZONE, 1) => Action::ResetAll,
                (RESET_ZONE, _) => Action::Request(Op::Reset, offset_bytes()?, 0),
                (FINISH_ZONE, 0) => Action::Request(Op::Finish, offset_bytes()?, 0),
                _ => Action::Other,
            },
            DATASET_MANAGEMENT => {
                sink.notify(NO_RANGES);
                return Ok(());
            }
            _ => Action::Other,
        };
        let disk = sink.disk(&command.namespace());
        Ok(sink.push_event(Event { time_ns, disk, stage: Stage::Issued, action, labels })?)
    }
}

/// The words of an event.
#[derive(Clone, Copy)]
struct Command<'a>(&'a [&'a str]);

impl<'a> Command<'a> {
    fn position(self, key: &str) -> Option<usize> {
        self.0
            .iter()
            .position(|word| word.split_once('=').is_some_and(|it| it.0.eq_ignore_ascii_case(key)))
    }

    fn value(self, key: &str) -> Option<&'a str> {
        Some(self.0[self.position(key)?][key.len() + 1..].trim_matches(['(', ')', ',']))
    }

    fn number(self, key: &str) -> Result<u64, LineError> {
        let text =
            self.value(key).ok_or_else(|| LineError::short(format!("the command has no {key}")))?;
        // A zone's action is followed by its name.
        let digits = text.split(':').next().unwrap_or(text).to_ascii_lowercase();
        let number = match digits.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16),
            None => digits.parse(),
        };
        number.map_err(|_| {
            LineError::new("not-a-number", format!("the {key} {} is not a number", excerpt(text)))
        })
    }

    /// `None` for a command of the admin queue, and for one whose name is of no interest.
    fn opcode(self) -> Result<Option<u64>, LineError> {
        let is_whole = self.0.last().is_some_and(|it| it.ends_with([')', ']']));
        match self.value("cmd") {
            _ if self.value("qid").and_then(number::label) == Some(0) => Ok(None),
            _ if !is_whole => Err(LineError::short("the command is not whole")),
            Some(name) => {
                Ok(OPCODES.iter().find(|it| it.0.eq_ignore_ascii_case(name)).map(|it| it.1))
            }
            None => self.number("opcode").map(Some),
        }
    }

    /// A field by its name, or else by its bytes from the command's tenth word of 32 bits on.
    fn field(self, key: &str, at: usize, length: usize) -> Result<u64, LineError> {
        let Some(start) = self.position("cdw10").filter(|_| self.value("cmd").is_none()) else {
            return self.number(key);
        };
        let byte = |word: &str| {
            let digits = word.rsplit('[').next()?.trim_end_matches([',', ']']);
            u8::from_str_radix(digits, 16).ok()
        };
        let words = self.0.get(start + at..start + at + length);
        let number = words.and_then(|words| {
            words.iter().rev().try_fold(0, |sum, word| Some(sum << 8 | u64::from(byte(word)?)))
        });
        number.ok_or_else(|| LineError::new("not-a-number", format!("its cdw10 gives no {key}")))
    }

    /// `nvme1c2n1` is a path to `nvme1n1`.
    fn namespace(self) -> String {
        let disk = self.value("disk").unwrap_or_default().to_ascii_lowercase();
        let subsystem = disk.rsplit_once('n').map_or("", |it| it.0).split('c').next().unwrap_or("");
        format!("{subsystem} {}", self.value("nsid").unwrap_or_default())
    }
}
