//! Records packed so that a trace takes about ten bytes a request, in memory or on disk.
//!
//! A block stores once the bits that all values of a column share. For each value it then holds
//! only the whole bytes that cover the bits which vary.

use std::ops::Range;

use super::batch::{Batch, Record};

#[derive(Debug, Clone, Copy)]
struct Column {
    shared_bits: u64,
    shift: u32,
    width_bytes: usize,
    at_byte: usize,
}

impl Column {
    fn of(values: &[u64], at_byte: usize) -> Self {
        let varying_bits = values.iter().fold(0, |bits, value| bits | (value ^ values[0]));
        let shift = varying_bits.trailing_zeros() % u64::BITS;
        let width_bytes =
            (u64::BITS - (varying_bits >> shift).leading_zeros()).div_ceil(8) as usize;
        Self { shared_bits: values[0] & !varying_bits, shift, width_bytes, at_byte }
    }

    /// Its part of a block of `count` records.
    fn range(self, count: usize) -> Range<usize> {
        self.at_byte..self.at_byte + count * self.width_bytes
    }

    fn pack<const WIDTH: usize>(self, values: &[u64], bytes: &mut [u8]) {
        for (packed, value) in bytes.as_chunks_mut::<WIDTH>().0.iter_mut().zip(values) {
            packed.copy_from_slice(&(value >> self.shift).to_le_bytes()[..WIDTH]);
        }
    }

    fn unpack<const WIDTH: usize>(self, bytes: &[u8], values: &mut Vec<u64>) {
        values.extend(bytes.as_chunks::<WIDTH>().0.iter().map(move |packed| {
            let mut word = [0; 8];
            word[..WIDTH].copy_from_slice(packed);
            self.shared_bits | u64::from_le_bytes(word) << self.shift
        }));
    }
}

/// The loops for one width. With the width as a constant, they need no bounds checks.
struct Codec {
    pack: fn(Column, &[u64], &mut [u8]),
    unpack: fn(Column, &[u8], &mut Vec<u64>),
}

impl Codec {
    /// `None` for a column whose values are all the same.
    fn of(column: &Column) -> Option<Self> {
        let all = [
            Self::new::<1>,
            Self::new::<2>,
            Self::new::<3>,
            Self::new::<4>,
            Self::new::<5>,
            Self::new::<6>,
            Self::new::<7>,
            Self::new::<8>,
        ];
        Some(all[column.width_bytes.checked_sub(1)?]())
    }

    fn new<const WIDTH: usize>() -> Self {
        Self { pack: Column::pack::<WIDTH>, unpack: Column::unpack::<WIDTH> }
    }
}

/// How to unpack a block's bytes.
#[derive(Debug, Clone, Copy)]
pub struct Shape {
    columns: [Column; 4],
    count: usize,
    pub bytes: usize,
}

impl Shape {
    /// Replaces the records in `batch`.
    pub fn unpack(&self, bytes: &[u8], batch: &mut Batch) {
        batch.clear();
        for (column, values) in self.columns.iter().zip(batch.columns_mut()) {
            match Codec::of(column) {
                Some(codec) => (codec.unpack)(*column, &bytes[column.range(self.count)], values),
                None => values.resize(self.count, column.shared_bits),
            }
        }
    }
}

#[derive(Debug)]
pub struct Block {
    pub shape: Shape,
    pub bytes: Vec<u8>,
}

impl Block {
    /// Packs one or more records.
    pub fn pack(batch: &Batch) -> Self {
        let mut packed_bytes = 0;
        let columns = batch.columns().map(|values| {
            let column = Column::of(values, packed_bytes);
            packed_bytes += column.width_bytes * values.len();
            column
        });
        let mut bytes = vec![0; packed_bytes];
        for (column, values) in columns.iter().zip(batch.columns()) {
            if let Some(codec) = Codec::of(column) {
                (codec.pack)(*column, values, &mut bytes[column.range(values.len())]);
            }
        }
        Self { shape: Shape { columns, count: batch.len(), bytes: bytes.len() }, bytes }
    }

    pub fn of(records: &[Record]) -> Self {
        let mut batch = Batch::default();
        records.iter().for_each(|&record| batch.push(record));
        Self::pack(&batch)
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
            rows in prop::collection::vec(any::<[u64; 4]>(), 1..20),
            shared: [u64; 4],
            shifts in prop::array::uniform4((0..64u32, 0..64u32)),
        ) {
            let (mut packed, mut unpacked) = (Batch::default(), Batch::default());
            for (index, values) in packed.columns_mut().into_iter().enumerate() {
                let (right, left) = shifts[index];
                values.extend(rows.iter().map(|row| shared[index] ^ (row[index] >> right << left)));
            }
            let block = Block::pack(&packed);
            block.shape.unpack(&block.bytes, &mut unpacked);
            prop_assert_eq!(unpacked.columns(), packed.columns());
        }
    }
}
