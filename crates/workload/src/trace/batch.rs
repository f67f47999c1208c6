//! Requests as the file gives them: on the file's clock, and each on its own disk.

use crate::Op;

/// Where each part of a tag starts, above the op.
const FUA_SHIFT: u32 = 3;
const DISK_SHIFT: u32 = FUA_SHIFT + 1;
const HINT_SHIFT: u32 = DISK_SHIFT + u32::BITS;
const TENANT_SHIFT: u32 = HINT_SHIFT + u8::BITS;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Record {
    pub time_ns: u64,
    pub offset_bytes: u64,
    pub size_bytes: u64,
    pub disk: u32,
    pub op: Op,
    pub labels: Labels,
}

/// A request's optional fields, which only some formats have.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Labels {
    pub hint: u8,
    pub tenant: u16,
    pub fua: bool,
    /// Whether a flush goes before it. That is stored as a record of its own.
    pub preflush: bool,
}

/// Records by column, which is how they are parsed, examined and packed fastest.
#[derive(Debug, Clone, Default)]
pub struct Batch {
    pub times_ns: Vec<u64>,
    pub offsets: Vec<u64>,
    pub sizes: Vec<u64>,
    /// See [`Batch::tag`]. The labels are in the other bits.
    pub tags: Vec<u64>,
}

impl Batch {
    /// A disk and an op in one number, as together they seldom need more than a byte.
    pub fn tag(disk: u32, op: Op) -> u64 {
        u64::from(disk) << DISK_SHIFT | op as u64
    }

    /// Whether some of the tags that were joined into these bits has FUA.
    pub fn has_fua(tag_bits: u64) -> bool {
        tag_bits >> FUA_SHIFT & 1 == 1
    }

    /// Whether all of them are of reads, or of writes without FUA.
    pub fn is_plain(tag_bits: u64) -> bool {
        tag_bits % (1 << DISK_SHIFT) <= Op::Write as u64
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
        self.sizes.push(record.size_bytes);
        let Labels { hint, tenant, fua, .. } = record.labels;
        let labels = u64::from(fua) << FUA_SHIFT
            | u64::from(hint) << HINT_SHIFT
            | u64::from(tenant) << TENANT_SHIFT;
        self.tags.push(Self::tag(record.disk, record.op) | labels);
    }

    pub fn append(&mut self, other: &Self) {
        for (values, more) in self.columns_mut().into_iter().zip(other.columns()) {
            values.extend_from_slice(more);
        }
    }

    /// The sum of the sizes of the requests that carry data.
    pub fn moved_bytes(&self) -> u64 {
        let op_bits = self.tags.iter().fold(0, |bits, tag| bits | tag) % (1 << FUA_SHIFT);
        if op_bits & !(Op::Read as u64 | Op::Write as u64) == 0 {
            return self.sizes.iter().sum();
        }
        self.records()
            .filter(|record| record.op.carries_data())
            .map(|record| record.size_bytes)
            .sum()
    }

    pub fn records(&self) -> impl DoubleEndedIterator<Item = Record> + ExactSizeIterator {
        let columns = self.times_ns.iter().zip(&self.offsets).zip(&self.sizes).zip(&self.tags);
        columns.map(|(((&time_ns, &offset_bytes), &size_bytes), &tag)| Record {
            time_ns,
            offset_bytes,
            size_bytes,
            disk: (tag >> DISK_SHIFT) as u32,
            op: Op::ALL[(tag % (1 << FUA_SHIFT)) as usize],
            labels: Labels {
                hint: (tag >> HINT_SHIFT) as u8,
                tenant: (tag >> TENANT_SHIFT) as u16,
                fua: Self::has_fua(tag),
                preflush: false,
            },
        })
    }
}
