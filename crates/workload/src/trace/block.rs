//! Records packed so that a trace takes about ten bytes a request, in memory or on disk.
//!
//! A block stores once the bits that all values of a column share. For each value it then holds
//! only the whole bytes that cover the bits which vary.

use super::batch::{Batch, Record};

const WORD_BYTES: usize = 8;

#[derive(Debug, Clone, Copy)]
struct Column {
    shared_bits: u64,
    varying_bits: u64,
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
        Self { shared_bits: values[0] & !varying_bits, varying_bits, shift, width_bytes, at_byte }
    }

    fn pack(self, values: &[u64], bytes: &mut [u8]) {
        if self.width_bytes == 0 {
            return;
        }
        // Each word spills into the place of the next, which is written after it.
        for (index, value) in values.iter().enumerate() {
            let at = self.at_byte + index * self.width_bytes;
            bytes[at..at + WORD_BYTES].copy_from_slice(&(value >> self.shift).to_le_bytes());
        }
    }

    fn unpack(self, count: usize, bytes: &[u8], values: &mut Vec<u64>) {
        if self.width_bytes == 0 {
            return values.resize(values.len() + count, self.shared_bits);
        }
        values.extend((0..count).map(|index| {
            let at = self.at_byte + index * self.width_bytes;
            let word = bytes[at..at + WORD_BYTES].try_into().expect("a word has eight bytes");
            self.shared_bits | (u64::from_le_bytes(word) << self.shift & self.varying_bits)
        }));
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
            column.unpack(self.count, bytes, values);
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
        let mut bytes = vec![0; packed_bytes + WORD_BYTES];
        columns
            .iter()
            .zip(batch.columns())
            .for_each(|(column, values)| column.pack(values, &mut bytes));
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
