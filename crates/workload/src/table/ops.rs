//! What the values of an op column mean.

use flashlane_base::{Diagnostic, Setting};

use crate::text::line::excerpt;
use crate::text::number;
use crate::trace::{Labels, Notice};
use crate::{Op, Options};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    Request(Op),
    /// A request with a flush before it, or with forced unit access.
    Labelled(Op, Labels),
    /// A row that is rightly in the file but is not a request.
    Skip(Notice),
}

impl Meaning {
    pub const FLUSH: Self = Self::Request(Op::Flush);

    /// Whether the row's offset and size count.
    pub fn has_extent(self) -> bool {
        !matches!(self, Self::FLUSH | Self::Skip(_))
    }
}

/// A format's own values, and those that the user named.
#[derive(Clone)]
pub struct OpNames {
    usual: fn(&str) -> Option<Meaning>,
    reads: Vec<String>,
    writes: Vec<String>,
}

impl OpNames {
    pub fn new(usual: fn(&str) -> Option<Meaning>, options: &Options) -> Self {
        // Naming one of 0 and 1 names the other.
        let or_opposite = |own: &[String], other: &[String]| match (own, other) {
            ([], [bit]) if bit == "0" => vec!["1".to_owned()],
            ([], [bit]) if bit == "1" => vec!["0".to_owned()],
            _ => own.to_vec(),
        };
        let reads = or_opposite(&options.read_ops, &options.write_ops);
        let writes = or_opposite(&options.write_ops, &options.read_ops);
        let is_replaced = !reads.is_empty() && !writes.is_empty();
        Self { usual: if is_replaced { by_word } else { usual }, reads, writes }
    }

    pub fn meaning(&self, field: &str) -> Result<Meaning, Diagnostic> {
        let is_among = |names: &[String]| {
            let same_number =
                |name| number::label(name).is_some_and(|n| number::label(field) == Some(n));
            names.iter().any(|name| *name == field.to_lowercase() || same_number(name))
        };
        if is_among(&self.reads) {
            return Ok(Meaning::Request(Op::Read));
        } else if is_among(&self.writes) {
            return Ok(Meaning::Request(Op::Write));
        }
        (self.usual)(field).ok_or_else(|| {
            let problem = format!("the op {} is not a known read or write", excerpt(field));
            Diagnostic::new("unknown-op", problem)
                .suggest("see {} and {}", ["read_op", "write_op"].map(Setting::named))
        })
    }
}

/// The words that need no explaining, in any letter case.
pub fn by_word(field: &str) -> Option<Meaning> {
    let is_among = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(field));
    Some(match () {
        () if is_among(&["r", "read", "rs", "ra", "rm"]) => Meaning::Request(Op::Read),
        () if is_among(&["w", "write", "ws", "wm", "wsm"]) => Meaning::Request(Op::Write),
        () if is_among(&["t", "trim", "d", "discard", "unmap"]) => Meaning::Request(Op::Trim),
        () if is_among(&["append", "zone_append", "za"]) => Meaning::Request(Op::Append),
        () if is_among(&["reset", "zone_reset", "zr"]) => Meaning::Request(Op::Reset),
        () if is_among(&["finish", "zone_finish", "zf"]) => Meaning::Request(Op::Finish),
        () if is_among(&["flush", "sync", "fsync", "datasync", "fdatasync", "fn"]) => {
            Meaning::FLUSH
        }
        () if is_among(&["fws"]) => durable_write(true, false),
        () if is_among(&["wfs", "wfsm"]) => durable_write(false, true),
        () if is_among(&["fwfs", "fwfsm"]) => durable_write(true, true),
        () => return None,
    })
}

fn durable_write(preflush: bool, fua: bool) -> Meaning {
    Meaning::Labelled(Op::Write, Labels { preflush, fua, ..Labels::default() })
}

pub fn zero_is_read(field: &str) -> Option<Meaning> {
    by_bit(field, [Op::Read, Op::Write])
}

pub fn zero_is_write(field: &str) -> Option<Meaning> {
    by_bit(field, [Op::Write, Op::Read])
}

fn by_bit(field: &str, ops: [Op; 2]) -> Option<Meaning> {
    let truth = ["false", "true"].iter().position(|word| word.eq_ignore_ascii_case(field));
    let bit = truth.or_else(|| Some(number::label(field)? as usize));
    bit.and_then(|bit| ops.get(bit)).map(|&op| Meaning::Request(op)).or_else(|| by_word(field))
}
