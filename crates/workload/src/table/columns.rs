//! Where the parts of a request stand in a row.

/// Counted from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Columns {
    pub time: Option<usize>,
    pub op: usize,
    pub offset: usize,
    pub size: usize,
    pub disk: Disk,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Disk {
    Absent,
    Number(usize),
    Name(usize),
    Linux { major: usize, minor: usize },
}

impl Disk {
    pub fn is_in(self, column: usize) -> bool {
        matches!(self, Self::Number(it) | Self::Name(it) if it == column)
    }
}

/// The columns that only some tables have, and whose cells may be missing from a row's end.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct LabelColumns {
    pub hint: Option<usize>,
    pub tenant: Option<usize>,
    pub fua: Option<usize>,
    /// Marks a row that Thesios's server read from its memory, and not from the disk.
    pub cache_hit: Option<usize>,
    /// In a table that has it, a write of no size is a flush. Where it is a column of its own, as in
    /// Open CAS's, it marks a flush before the request, and a row with a time and no request is an
    /// event of a file system.
    pub flush: Option<usize>,
    /// In a table that has it, each row is an event of the block layer.
    pub stage: Option<usize>,
}

impl Columns {
    /// The fewest fields that a row can have.
    pub fn width(&self) -> usize {
        let disk = match self.disk {
            Disk::Absent => 0,
            Disk::Number(column) | Disk::Name(column) => column,
            Disk::Linux { major, minor } => major.max(minor),
        };
        1 + self.time.unwrap_or(0).max(self.op).max(self.offset).max(self.size).max(disk)
    }
}
