//! What the names in a header say about their columns.

use flashlane_base::units::SECTOR_BYTES;

use super::{Columns, MICROSECOND, MILLISECOND, SECOND, Sample};
use crate::text::line::Delimiter;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Time,
    Op,
    /// An op column in which 1 is a write.
    IsWrite,
    /// An op column in which 1 is a read.
    IsRead,
    Offset,
    Size,
    Disk,
    Hint,
    Tenant,
    Fua,
    Flush,
    CacheHit,
}

/// Names in lower case, without punctuation or a unit.
const ROLES: [(Role, &[&str]); 10] = [
    (
        Role::Time,
        &[
            "time",
            "timestamp",
            "ts",
            "t",
            "arrival",
            "arrivaltime",
            "issuetime",
            "starttime",
            "datetime",
        ],
    ),
    (
        Role::Op,
        &[
            "op",
            "opcode",
            "commandtype",
            "operation",
            "optype",
            "type",
            "iotype",
            "rw",
            "rwbs",
            "direction",
            "flags",
            "readwrite",
        ],
    ),
    (Role::Hint, &["hint", "placementhint", "plid"]),
    (Role::Tenant, &["tenant", "tenantid", "tenantname"]),
    (Role::Fua, &["fua", "isfua"]),
    (Role::IsWrite, &["iswrite", "write"]),
    (Role::IsRead, &["isread", "read"]),
    (
        Role::Offset,
        &[
            "offset",
            "byteoffset",
            "iooffset",
            "address",
            "addr",
            "lba",
            "lbn",
            "lsn",
            "sector",
            "block",
            "blkno",
        ],
    ),
    (
        Role::Size,
        &[
            "size",
            "iosize",
            "iodatalength",
            "length",
            "len",
            "bytes",
            "sectors",
            "nrsectors",
            "count",
            "bcount",
        ],
    ),
    (
        Role::Disk,
        &[
            "disk",
            "disknumber",
            "disknum",
            "diskid",
            "device",
            "deviceid",
            "dev",
            "devno",
            "lun",
            "asu",
            "volume",
            "volumeid",
        ],
    ),
];

const TIME_UNITS: [(&[&str], u64); 4] = [
    (&["ns", "nsec", "nanoseconds"], 1),
    (&["us", "µs", "usec", "microseconds"], MICROSECOND),
    (&["ms", "msec", "milliseconds"], MILLISECOND),
    (&["s", "sec", "secs", "seconds"], SECOND),
];

const BYTE_UNITS: [(&[&str], u64); 3] =
    [(&["b", "byte", "bytes"], 1), (&["sector", "sectors"], SECTOR_BYTES), (&["kib", "kb"], 1024)];

/// The names of Open CAS's I/O tracer and of Google's Thesios traces, with their units.
const WHOLE_NAMES: [(&str, Role, &str); 11] = [
    ("header.timestamp", Role::Time, "ns"),
    ("io.operation", Role::Op, ""),
    ("io.lba", Role::Offset, "sectors"),
    ("io.len", Role::Size, "sectors"),
    ("io.flush", Role::Flush, ""),
    ("io.flags.flush", Role::Flush, ""),
    ("io.fua", Role::Fua, ""),
    ("io.flags.fua", Role::Fua, ""),
    ("file_offset", Role::Offset, "bytes"),
    ("request_io_size_bytes", Role::Size, "bytes"),
    ("cache_hit", Role::CacheHit, ""),
];

const FILE_OFFSET: &str = "fileoffset";

/// A column's name, such as `Time (ms)`, as `timems`, with its last word apart.
#[derive(Debug, Clone)]
pub struct Name {
    pub joined: String,
    last_word: String,
    known_role: Option<Role>,
}

impl Name {
    pub fn new(text: &str) -> Self {
        let text = text.to_lowercase();
        let words: Vec<_> =
            text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let known = WHOLE_NAMES.into_iter().find(|&(name, ..)| name == text);
        let last_word = known.map(|(.., unit)| unit).or(words.last().copied()).unwrap_or("");
        Self {
            joined: words.concat(),
            last_word: last_word.into(),
            known_role: known.map(|it| it.1),
        }
    }

    pub fn role(&self) -> Option<Role> {
        let role_of =
            |name| ROLES.iter().find(|(_, names)| names.contains(&name)).map(|role| role.0);
        let has_unit = self.time_unit_ns().or(self.byte_unit()).is_some();
        let stem = self.joined.strip_suffix(&self.last_word).filter(|_| has_unit);
        self.known_role.or(role_of(self.joined.as_str())).or_else(|| role_of(stem?))
    }

    pub fn time_unit_ns(&self) -> Option<u64> {
        self.unit(&TIME_UNITS)
    }

    pub fn byte_unit(&self) -> Option<u64> {
        self.unit(&BYTE_UNITS)
    }

    fn unit(&self, units: &[(&[&str], u64)]) -> Option<u64> {
        units.iter().find(|(words, _)| words.contains(&self.last_word.as_str())).map(|unit| unit.1)
    }
}

/// The names of a table's columns. Empty if it has no header.
#[derive(Debug, Clone, Default)]
pub struct Header(pub Vec<Name>);

impl Header {
    pub fn new(names: &[&str]) -> Self {
        Self(names.iter().map(|name| Name::new(name)).collect())
    }

    /// The nearest line above the rows that is as wide as they are and has familiar names.
    pub fn find(sample: Sample) -> Self {
        let widths: Vec<_> = sample.rows().take(8).map(|row| row.len()).collect();
        // Rows may leave their last cells empty, but blanks in a name would shift the names after it.
        let is_spaced = sample.delimiter == Delimiter::BLANKS;
        let fits =
            |names| widths.iter().any(|&width| names == width || names > width && !is_spaced);
        (sample.headers().filter(|names| fits(names.len())).map(|names| Self::new(&names)))
            .find(|header| header.0.iter().filter_map(Name::role).count() >= 2)
            .unwrap_or_default()
    }

    pub fn role(&self, column: usize) -> Option<Role> {
        self.0.get(column)?.role()
    }

    pub fn column(&self, role: Role) -> Option<usize> {
        let columns = (0..self.0.len()).filter(|&column| self.role(column) == Some(role));
        // An offset on the disk says more than one in a file.
        columns.min_by_key(|&column| self.0[column].joined == FILE_OFFSET)
    }

    /// The column of files' names, if the offsets lie within those files.
    pub fn files(&self) -> Option<usize> {
        self.column(Role::Offset).filter(|&column| self.0[column].joined == FILE_OFFSET)?;
        self.0.iter().position(|name| name.joined == "filename")
    }

    /// The units of time, offset and size, where the names of those columns state them.
    pub fn units(&self, columns: &Columns) -> [Option<u64>; 3] {
        let bytes = |column: usize| self.0.get(column)?.byte_unit();
        let time = columns.time.and_then(|column| self.0.get(column)?.time_unit_ns());
        [time, bytes(columns.offset), bytes(columns.size)]
    }

    /// Whether some name shows that its column is not what `columns` takes it for.
    pub fn contradicts(&self, columns: &Columns) -> bool {
        let differs = |column, role| self.role(column).is_some_and(|named| named != role);
        columns.time.is_some_and(|column| differs(column, Role::Time))
            || differs(columns.op, Role::Op)
            || differs(columns.offset, Role::Offset)
            || differs(columns.size, Role::Size)
    }
}
