//! Blocks of records, kept in memory up to a budget and after that in a nameless temporary file.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Mutex, PoisonError};

use flashlane_base::{Diagnostic, Setting};

use super::batch::Batch;
use super::block::{Block, Shape};
use crate::Error;

/// Small, because the system keeps the file in its cache for as long as it has memory to spare.
pub const MEMORY_BUDGET_BYTES: usize = 8 << 20;

#[derive(Debug)]
pub struct Store {
    in_memory: Vec<Block>,
    room_bytes: usize,
    /// The later blocks, each with its position in the file.
    spilled: Vec<(Shape, u64)>,
    file: Option<Mutex<File>>,
}

impl Store {
    pub fn new(budget_bytes: usize) -> Self {
        Self { in_memory: Vec::new(), room_bytes: budget_bytes, spilled: Vec::new(), file: None }
    }

    pub fn block_count(&self) -> usize {
        self.in_memory.len() + self.spilled.len()
    }

    pub fn has_spilled(&self) -> bool {
        self.file.is_some()
    }

    pub fn push(&mut self, block: Block) -> Result<(), Error> {
        if self.file.is_none() && block.bytes.len() <= self.room_bytes {
            self.room_bytes -= block.bytes.len();
            self.in_memory.push(block);
            return Ok(());
        }
        self.spill(&block).map_err(temporary_file_error)
    }

    fn spill(&mut self, block: &Block) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            absent => absent.insert(Mutex::new(tempfile::tempfile()?)),
        };
        let file = file.get_mut().unwrap_or_else(PoisonError::into_inner);
        self.spilled.push((block.shape, file.seek(SeekFrom::End(0))?));
        file.write_all(&block.bytes)
    }

    /// Unpacks one block.
    pub fn read<'a>(&self, index: usize, buffers: &'a mut Buffers) -> Result<&'a Batch, Error> {
        let Buffers { bytes, batch } = buffers;
        match (index.checked_sub(self.in_memory.len()), &self.file) {
            (Some(index), Some(file)) => {
                let (shape, position) = &self.spilled[index];
                bytes.resize(shape.bytes, 0);
                let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
                (file.seek(SeekFrom::Start(*position)).and_then(|_| file.read_exact(bytes)))
                    .map_err(temporary_file_error)?;
                drop(file);
                shape.unpack(bytes, batch);
            }
            _ => self.in_memory[index].shape.unpack(&self.in_memory[index].bytes, batch),
        }
        Ok(batch)
    }
}

/// One reader's buffer for a block.
#[derive(Default)]
pub struct Buffers {
    bytes: Vec<u8>,
    batch: Batch,
}

pub fn temporary_file_error(error: io::Error) -> Error {
    let folder = std::env::temp_dir();
    let problem = format!("this trace needs a temporary file in {}: {error}", folder.display());
    Diagnostic::new("temporary-file", problem)
        .suggest("Make room, set TMPDIR to another folder, or use {}", [Setting::named("limit")])
        .into()
}
