//! How Linux spells a device and an op, in the output of all its tracing tools.
//!
//! An `F` before the op is a flush, and one after it is FUA. A discard is a trim.

use crate::Op;
use crate::request::linux_device;
use crate::table::{Meaning, Scales};
use crate::text::line::excerpt;
use crate::text::{LineError, number};
use crate::trace::{Action, Labels, Notice, Sink};

const NO_ZONE: Notice =
    Notice::warning("zone-unknown", "a zone's reset or finish names no sector, and was skipped");

/// `8,16`
pub fn device(field: &str) -> Option<u32> {
    let (major, minor) = field.split_once(',')?;
    linux_device(major.parse().ok()?, minor.parse().ok()?)
}

/// An F before the op's letter is a flush before the request, and one after it is FUA.
pub fn labels(rwbs: &str) -> Labels {
    let rest = rwbs.trim_start_matches(['F', 'f']);
    Labels {
        preflush: rest.len() < rwbs.len(),
        fua: rest.contains(['F', 'f']),
        ..Labels::default()
    }
}

/// The letters as the op of a table.
pub fn meaning(rwbs: &str) -> Option<Meaning> {
    Some(match (action(rwbs).ok().filter(|_| !rwbs.is_empty())?, labels(rwbs)) {
        (Action::Request(op, ..), labels) => Meaning::Labelled(op, labels),
        (_, labels) if labels.preflush => Meaning::FLUSH,
        _ => Meaning::Skip(Notice::NO_DATA),
    })
}

/// What the letters of the kernel's `blk_fill_rwbs` stand for, as an action of no size.
pub fn action(rwbs: &str) -> Result<Action, LineError> {
    let mut letters = rwbs.trim_start_matches(['F', 'f']).bytes().map(|it| it.to_ascii_uppercase());
    let is_flag = |letter: u8| b"RWDNZOCEFABSMUP".contains(&letter.to_ascii_uppercase());
    let first =
        if rwbs.bytes().all(is_flag) { [(); 3].map(|()| letters.next()) } else { [Some(0); 3] };
    let op = match first {
        [Some(b'Z'), Some(b'R'), Some(b'A')] => return Ok(Action::ResetAll),
        // Opening or closing a zone, and writing zeros, move no data either.
        [None | Some(b'N'), ..]
        | [Some(b'Z'), Some(b'O' | b'C'), _]
        | [Some(b'W'), Some(b'Z'), _] => {
            return Ok(Action::Other);
        }
        [Some(b'S' | b'M'), ..] if labels(rwbs).preflush => return Ok(Action::Other),
        [Some(b'R'), ..] => Op::Read,
        [Some(b'W'), ..] => Op::Write,
        [Some(b'D'), ..] => Op::Trim,
        [Some(b'Z'), Some(b'A'), _] => Op::Append,
        [Some(b'Z'), Some(b'R'), _] => Op::Reset,
        [Some(b'Z'), Some(b'F'), _] => Op::Finish,
        _ => {
            let problem = format!(
                "{} is not a read, a write, a discard, a flush or a zone's op",
                excerpt(rwbs)
            );
            return Err(LineError::new("unknown-op", problem));
        }
    };
    Ok(Action::Request(op, 0, 0))
}

/// The action of an event whose last fields start with `sector + sectors`, if it has data.
pub fn action_at(
    rwbs: &str,
    extent: &[&str],
    scales: Scales,
    sink: &mut Sink,
) -> Result<Action, LineError> {
    let op = match action(rwbs)? {
        Action::Request(op, ..) => op,
        other => return Ok(other),
    };
    let is_bracket = |field: &&str| field.starts_with(['[', '(']);
    let is_zone_command = matches!(op, Op::Reset | Op::Finish);
    let (sector, sectors) = match *extent {
        // An event without data may have the sector 2^64 - 1.
        [_, "+", "0", ..] if !is_zone_command => return Ok(Action::Other),
        [sector, "+", sectors, ..] => (sector, sectors),
        [sector, next, ..] if is_zone_command && !is_bracket(&sector) && is_bracket(&next) => {
            (sector, "0")
        }
        // A flush has only `[process]`, and a SCSI command a length and `(its bytes)`.
        _ if extent.iter().take(2).any(is_bracket) => {
            is_zone_command.then(|| sink.notify(NO_ZONE));
            return Ok(Action::Other);
        }
        _ => return Err(LineError::short("the event has no 'sector + count'")),
    };
    let offset_bytes = number::offset_bytes(sector, scales.offset.value, sink)?;
    Ok(Action::of(op, offset_bytes, number::size_bytes(sectors, scales.size.value, sink)?))
}
