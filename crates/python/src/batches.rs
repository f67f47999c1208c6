//! A Python iterator of `bytes`, as a stream that Rust can read from any thread.

use std::io::{self, Cursor, Read};
use std::sync::mpsc::{self, Receiver, Sender};

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyIterator};

pub struct Batches {
    iterator: Py<PyIterator>,
    current: Cursor<Vec<u8>>,
    failures: Sender<PyErr>,
}

impl Batches {
    /// The stream, and where the exception goes when it ends in one.
    pub fn new(iterable: &Bound<'_, PyAny>) -> PyResult<(Self, Receiver<PyErr>)> {
        let (failures, receiver) = mpsc::channel();
        let iterator = iterable.try_iter()?.unbind();
        Ok((Self { iterator, current: Cursor::default(), failures }, receiver))
    }

    fn next_batch(&self, py: Python<'_>) -> PyResult<Option<Vec<u8>>> {
        let Some(batch) = self.iterator.bind(py).clone().next() else { return Ok(None) };
        Ok(Some(batch?.cast::<PyBytes>()?.as_bytes().to_vec()))
    }
}

impl Read for Batches {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.current.position() == self.current.get_ref().len() as u64 {
            // A reader that ran ahead may still be here when Python exits.
            match Python::try_attach(|py| self.next_batch(py)).unwrap_or(Ok(None)) {
                Ok(Some(batch)) => self.current = Cursor::new(batch),
                Ok(None) => return Ok(0),
                Err(failure) => {
                    let _ = self.failures.send(failure);
                    return Err(io::Error::other("the table could not be decoded"));
                }
            }
        }
        self.current.read(buffer)
    }
}
