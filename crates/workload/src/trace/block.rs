//! Records packed so that a trace takes about ten bytes a request, in memory or on disk.
//!
//! A block stores once the bits that all of its records share. Each record then holds, for each
//! field, only the whole bytes that cover the bits which vary.

use crate::Op;

const FIELDS: usize = 4;
const WORD_BYTES: usize = 8;

/// A request as the file gives it: on the file's clock, and on its own disk.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Record([u64; FIELDS]);

impl Record {
    pub fn new(time_ns: u64, offset_bytes: u64, size_bytes: u32, disk: u32, op: Op) -> Self {
        Self([time_ns, offset_bytes, size_bytes.into(), u64::from(disk) << 2 | op as u64])
    }

    pub fn time_ns(&self) -> u64 {
        self.0[0]
    }

    pub fn offset_bytes(&self) -> u64 {
        self.0[1]
    }

    pub fn size_bytes(&self) -> u32 {
        self.0[2] as u32
    }

    pub fn end_bytes(&self) -> u64 {
        self.0[1] + self.0[2]
    }

    pub fn disk(&self) -> u32 {
        (self.0[3] >> 2) as u32
    }

    pub fn op(&self) -> Op {
        [Op::Read, Op::Write, Op::Trim, Op::Trim][self.0[3] as usize & 3]
    }
}

#[derive(Debug, Clone, Copy, Default)]
struct Field {
    shared_bits: u64,
    varying_bits: u64,
    shift: u8,
    at_byte: u8,
}

/// How to unpack a block's bytes.
#[derive(Debug, Clone, Copy)]
pub struct Shape {
    fields: [Field; FIELDS],
    record_bytes: usize,
    count: usize,
}

/// The bytes that packing or unpacking one record may touch.
type Window = [u8; 32 + WORD_BYTES];

impl Shape {
    pub fn bytes(&self) -> usize {
        self.count * self.record_bytes + size_of::<Window>()
    }

    pub fn unpack(self, bytes: &[u8]) -> impl ExactSizeIterator<Item = Record> {
        (0..self.count).map(move |index| {
            let window: &Window =
                bytes[index * self.record_bytes..].first_chunk().expect("a block is padded");
            Record(self.fields.map(|field| {
                let word = &window[usize::from(field.at_byte % 32)..][..WORD_BYTES];
                let word = u64::from_le_bytes(word.try_into().expect("a word has eight bytes"));
                field.shared_bits | (word << field.shift & field.varying_bits)
            }))
        })
    }
}

#[derive(Debug)]
pub struct Block {
    pub shape: Shape,
    pub bytes: Vec<u8>,
}

impl Block {
    /// Packs one or more records.
    pub fn pack(records: &[Record]) -> Self {
        let first = records[0].0;
        let varying = records.iter().fold([0; FIELDS], |varying, record| {
            std::array::from_fn(|field| varying[field] | (record.0[field] ^ first[field]))
        });
        let mut shape = Shape { fields: Default::default(), record_bytes: 0, count: records.len() };
        for (index, varying_bits) in varying.into_iter().enumerate() {
            let shift = varying_bits.trailing_zeros() % u64::BITS;
            shape.fields[index] = Field {
                shared_bits: first[index] & !varying_bits,
                varying_bits,
                shift: shift as u8,
                at_byte: shape.record_bytes as u8,
            };
            let width_bits = u64::BITS - (varying_bits >> shift).leading_zeros();
            shape.record_bytes += width_bits.div_ceil(8) as usize;
        }
        let mut bytes = vec![0; shape.bytes()];
        for (index, record) in records.iter().enumerate() {
            let window: &mut Window =
                bytes[index * shape.record_bytes..].first_chunk_mut().expect("a block is padded");
            // Each word spills into the next field's place, which is written after it.
            for (field, value) in shape.fields.iter().zip(record.0) {
                window[usize::from(field.at_byte % 32)..][..WORD_BYTES]
                    .copy_from_slice(&(value >> field.shift).to_le_bytes());
            }
        }
        Self { shape, bytes }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn unpacks_what_was_packed(
            values in prop::collection::vec(any::<[u64; FIELDS]>(), 1..20),
            shared: [u64; FIELDS],
            shifts in prop::array::uniform4((0..64u32, 0..64u32)),
        ) {
            let narrow = |value: &[u64; FIELDS]| std::array::from_fn(|field| {
                shared[field] ^ (value[field] >> shifts[field].0 << shifts[field].1)
            });
            let records: Vec<_> = values.iter().map(narrow).map(Record).collect();
            let block = Block::pack(&records);
            prop_assert_eq!(block.shape.unpack(&block.bytes).collect::<Vec<_>>(), records);
        }
    }
}
