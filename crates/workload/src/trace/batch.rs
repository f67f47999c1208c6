//! Requests as the file gives them: on the file's clock, and each on its own disk.

use crate::Op;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Record {
    pub time_ns: u64,
    pub offset_bytes: u64,
    pub size_bytes: u32,
    pub disk: u32,
    pub op: Op,
}

/// Records by column, which is how they are parsed, examined and packed fastest.
#[derive(Debug, Clone, Default)]
pub struct Batch {
    pub times_ns: Vec<u64>,
    pub offsets: Vec<u64>,
    pub sizes: Vec<u64>,
    /// See [`Batch::tag`].
    pub tags: Vec<u64>,
}

impl Batch {
    /// A disk and an op in one number, as together they seldom need more than a byte.
    pub fn tag(disk: u32, op: Op) -> u64 {
        u64::from(disk) << 2 | op as u64
    }

    pub fn len(&self) -> usize {
        self.times_ns.len()
    }

    pub fn columns(&self) -> [&[u64]; 4] {
        [&self.times_ns, &self.offsets, &self.sizes, &self.tags]
    }

    pub fn columns_mut(&mut self) -> [&mut Vec<u64>; 4] {
        [&mut self.times_ns, &mut self.offsets, &mut self.sizes, &mut self.tags]
    }

    pub fn clear(&mut self) {
        self.columns_mut().into_iter().for_each(Vec::clear);
    }

    pub fn push(&mut self, record: Record) {
        self.times_ns.push(record.time_ns);
        self.offsets.push(record.offset_bytes);
        self.sizes.push(record.size_bytes.into());
        self.tags.push(Self::tag(record.disk, record.op));
    }

    pub fn append(&mut self, other: &Self) {
        for (values, more) in self.columns_mut().into_iter().zip(other.columns()) {
            values.extend_from_slice(more);
        }
    }

    pub fn records(&self) -> impl DoubleEndedIterator<Item = Record> + ExactSizeIterator {
        let columns = self.times_ns.iter().zip(&self.offsets).zip(&self.sizes).zip(&self.tags);
        columns.map(|(((&time_ns, &offset_bytes), &size), &tag)| Record {
            time_ns,
            offset_bytes,
            size_bytes: size as u32,
            disk: (tag >> 2) as u32,
            op: match tag & 3 {
                0 => Op::Read,
                1 => Op::Write,
                _ => Op::Trim,
            },
        })
    }
}
