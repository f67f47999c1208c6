//! The bytes of a trace: a file or a pipe, with compression and a tar wrapper taken off.

mod encoding;
mod pipe;
mod tar;

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;
use std::sync::Arc;

use crate::Error;
use crate::monitor::Monitor;
use pipe::Pipe;

pub type Bytes = Box<dyn Read + Send>;

const PEEK_BYTES: u64 = 4096;
/// Enough for a compressed tar of a compressed file, and an end to an archive that holds itself.
const MAX_LAYERS: usize = 4;
const XZ_MEMORY_LIMIT_BYTES: u64 = 1 << 30;

/// A stream whose first bytes can be looked at.
pub struct Source {
    pub start: Vec<u8>,
    rest: Bytes,
    /// Whether the same bytes can be had by opening the path again.
    pub is_plain_file: bool,
}

impl Source {
    /// Opens a path, or standard input for `-`.
    pub fn open(path: &Path, monitor: &Arc<Monitor>) -> io::Result<Self> {
        let mut is_plain_file = false;
        let raw: Bytes = if path.as_os_str() == "-" {
            Box::new(Pipe::new(|| Ok(io::stdin()), monitor))
        } else {
            let metadata = path.metadata()?;
            if metadata.is_dir() {
                return Err(io::Error::other("this is a folder; name a trace file in it"));
            }
            let path = path.to_owned();
            is_plain_file = metadata.is_file();
            if is_plain_file {
                monitor.expect(metadata.len());
                Box::new(File::open(path)?)
            } else {
                Box::new(Pipe::new(|| File::open(path), monitor))
            }
        };
        Self { is_plain_file, ..Self::watch(raw, monitor)? }.unwrap_layers()
    }

    /// Takes bytes as they are, and reports their reading to `monitor`.
    pub fn watch(bytes: Bytes, monitor: &Arc<Monitor>) -> io::Result<Self> {
        Self::peek(Box::new(Watched { bytes, monitor: monitor.clone() }))
    }

    fn peek(mut rest: Bytes) -> io::Result<Self> {
        let mut start = Vec::new();
        rest.by_ref().take(PEEK_BYTES).read_to_end(&mut start)?;
        Ok(Self { start, rest, is_plain_file: false })
    }

    fn unwrap_layers(mut self) -> io::Result<Self> {
        for _ in 0..=MAX_LAYERS {
            let inner: Bytes = match self.start[..] {
                [0x1f, 0x8b, ..] => {
                    Decoded::boxed("gzip", flate2::read::MultiGzDecoder::new(self.into_bytes()))
                }
                [b'B', b'Z', b'h', b'1'..=b'9', ..] => {
                    Decoded::boxed("bzip2", bzip2::read::MultiBzDecoder::new(self.into_bytes()))
                }
                [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => {
                    use liblzma::stream::{CONCATENATED, Stream};
                    let stream = Stream::new_stream_decoder(XZ_MEMORY_LIMIT_BYTES, CONCATENATED)?;
                    let decoder = liblzma::read::XzDecoder::new_stream(self.into_bytes(), stream);
                    Decoded::boxed("xz", decoder)
                }
                [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                    Decoded::boxed("zstd", zstd::Decoder::new(self.into_bytes())?)
                }
                [b'P', b'K', 3, 4, ..] => {
                    return Err(io::Error::other(
                        "this is a zip archive or a workbook; unzip it, or save the sheet as CSV",
                    ));
                }
                _ if tar::is_header(&self.start) => Box::new(tar::Member::new(self.into_bytes())?),
                _ => return Ok(self),
            };
            self = Self::peek(inner)?;
        }
        Err(io::Error::other(format!("packed more than {MAX_LAYERS} layers deep; unpack it first")))
    }

    pub fn into_bytes(self) -> Bytes {
        Box::new(Cursor::new(self.start).chain(self.rest))
    }
}

/// A failure to read the input called `name`.
pub fn read_error(name: &str, error: &io::Error) -> Error {
    crate::bad_input(match error.kind() {
        io::ErrorKind::NotFound => format!(
            "{name}: no such file. A workload is a trace file, - for standard input, \
             synthetic:KEY=VALUE,... or like:PAPER/NAME"
        ),
        _ => format!("{name}: {error}"),
    })
}

struct Watched {
    bytes: Bytes,
    monitor: Arc<Monitor>,
}

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.monitor.check().map_err(io::Error::other)?;
        let count = self.bytes.read(buffer)?;
        self.monitor.advance(count as u64);
        Ok(count)
    }
}

/// Explains a decompressor's errors.
struct Decoded<R> {
    codec: &'static str,
    decoder: R,
}

impl<R: Read + Send + 'static> Decoded<R> {
    fn boxed(codec: &'static str, decoder: R) -> Bytes {
        Box::new(Self { codec, decoder })
    }
}

impl<R: Read> Read for Decoded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.decoder.read(buffer).map_err(|error| {
            io::Error::other(format!(
                "the {} data is damaged or cut short ({error}); fetch or compress it again",
                self.codec
            ))
        })
    }
}

/// Reads until the buffer is full or the input ends, and returns the count.
pub fn fill(bytes: &mut impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match bytes.read(&mut buffer[filled..]) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(filled)
}
