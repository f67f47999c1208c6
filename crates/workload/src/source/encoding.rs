//! Text as Windows and spreadsheets save it, turned into UTF-8 with line feeds.

use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{Bytes, Source};

impl Source {
    pub fn into_text(self) -> io::Result<Bytes> {
        // UTF-8 passes through unchecked, at no cost.
        let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).build(self.into_bytes());
        let source = Self::peek(Box::new(decoded))?;
        let lines_end_with_cr = source.start.contains(&b'\r') && !source.start.contains(&b'\n');
        let text = source.into_bytes();
        Ok(if lines_end_with_cr { Box::new(CarriageReturns(text)) } else { text })
    }
}

struct CarriageReturns(Bytes);

impl Read for CarriageReturns {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        buffer[..count].iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        Ok(count)
    }
}
