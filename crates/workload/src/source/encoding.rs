//! Text as Windows and spreadsheets save it, turned into UTF-8 with line feeds.

use std::io::{self, Cursor, Read};

use super::{Bytes, Source, fill};

const PIECE_BYTES: usize = 1 << 16;

impl Source {
    pub fn into_text(mut self) -> io::Result<Bytes> {
        let unit: Option<fn([u8; 2]) -> u16> = match self.start[..] {
            [0xff, 0xfe, ..] | [1..=0x7f, 0, 1..=0x7f, 0, ..] => Some(u16::from_le_bytes),
            [0xfe, 0xff, ..] | [0, 1..=0x7f, 0, 1..=0x7f, ..] => Some(u16::from_be_bytes),
            _ => None,
        };
        if let Some(unit) = unit {
            let utf16 = Utf16 { bytes: self.into_bytes(), unit, decoded: Cursor::default() };
            self = Self::peek(Box::new(utf16))?;
        }
        let lines_end_with_cr = self.start.contains(&b'\r') && !self.start.contains(&b'\n');
        let text = self.into_bytes();
        Ok(if lines_end_with_cr { Box::new(CarriageReturns(text)) } else { text })
    }
}

struct Utf16 {
    bytes: Bytes,
    unit: fn([u8; 2]) -> u16,
    decoded: Cursor<Vec<u8>>,
}

impl Read for Utf16 {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.decoded.position() == self.decoded.get_ref().len() as u64 {
            let mut piece = vec![0; PIECE_BYTES];
            let count = fill(&mut self.bytes, &mut piece)?;
            // A surrogate pair that two pieces share is lost, but no number or op holds one.
            let units = piece[..count].as_chunks().0.iter().map(|&pair| (self.unit)(pair));
            let text: String = char::decode_utf16(units)
                .map(|decoded| decoded.unwrap_or(char::REPLACEMENT_CHARACTER))
                .collect();
            self.decoded = Cursor::new(text.into_bytes());
        }
        self.decoded.read(buffer)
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
