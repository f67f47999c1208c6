//! Opens an input, and takes off its layers of compression and archiving.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::archive::{self, TraceTest};
use super::bytes::{Bytes, refusal};
use super::pipe::Pipe;
use crate::monitor::Monitor;
use crate::opened::note_opened;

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
    /// Once it has been read: its name, if it was one of several files in an archive.
    pub chosen: Arc<OnceLock<String>>,
}

impl Source {
    /// Opens a path, or standard input for `-`.
    pub fn open(path: &Path, monitor: &Arc<Monitor>) -> io::Result<Self> {
        Self::open_choosing(path, Arc::new(|_| true), monitor)
    }

    /// The same, where an archive may hold other files beside the one that passes `is_trace`.
    pub fn open_choosing(
        path: &Path,
        is_trace: TraceTest,
        monitor: &Arc<Monitor>,
    ) -> io::Result<Self> {
        note_opened([path.to_owned()]);
        let mut is_plain_file = false;
        let raw: Bytes = if path.as_os_str() == "-" {
            Box::new(Pipe::reading(|| Ok(io::stdin()), monitor))
        } else {
            let metadata = path.metadata()?;
            if metadata.is_dir() {
                return Err(refusal("not-a-file", "this is a folder", "name a trace file in it"));
            }
            let path = path.to_owned();
            is_plain_file = metadata.is_file();
            if is_plain_file {
                monitor.expect(metadata.len());
                Box::new(File::open(path)?)
            } else {
                Box::new(Pipe::reading(|| File::open(path), monitor))
            }
        };
        let watched = Box::new(Watched { bytes: raw, monitor: monitor.clone() });
        Self { is_plain_file, ..Self::peek(watched)? }.unwrap_layers(&is_trace, monitor)
    }

    pub fn peek(mut rest: Bytes) -> io::Result<Self> {
        let mut start = Vec::new();
        rest.by_ref().take(PEEK_BYTES).read_to_end(&mut start)?;
        Ok(Self { start, rest, is_plain_file: false, chosen: Arc::default() })
    }

    pub fn unwrap_layers(
        mut self,
        is_trace: &TraceTest,
        monitor: &Arc<Monitor>,
    ) -> io::Result<Self> {
        let chosen = Arc::clone(&self.chosen);
        for _ in 0..=MAX_LAYERS {
            let inner: Bytes = match self.start[..] {
                [0x1f, 0x8b, ..] => Decompressor::boxed(
                    "gzip",
                    flate2::read::MultiGzDecoder::new(self.into_bytes()),
                ),
                [b'B', b'Z', b'h', b'1'..=b'9', ..] => Decompressor::boxed(
                    "bzip2",
                    bzip2::read::MultiBzDecoder::new(self.into_bytes()),
                ),
                [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => {
                    use liblzma::stream::{CONCATENATED, Stream};
                    let stream = Stream::new_stream_decoder(XZ_MEMORY_LIMIT_BYTES, CONCATENATED)?;
                    let decoder = liblzma::read::XzDecoder::new_stream(self.into_bytes(), stream);
                    Decompressor::boxed("xz", decoder)
                }
                [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                    Decompressor::boxed("zstd", zstd::Decoder::new(self.into_bytes())?)
                }
                [b'P', b'K', 3, 4, ..] => {
                    return Err(refusal(
                        "zip-archive",
                        "this is a zip archive or a workbook",
                        "unzip it, or save the sheet as CSV",
                    ));
                }
                _ if matches!(self.start.get(257..263), Some(b"ustar\0" | b"ustar ")) => {
                    let (tar, is_trace, chosen) =
                        (self.into_bytes(), is_trace.clone(), chosen.clone());
                    Box::new(Pipe::new(
                        move |out| archive::copy_trace(tar, out, &is_trace, &chosen),
                        monitor,
                    ))
                }
                _ => return Ok(Self { chosen, ..self }),
            };
            self = Self::peek(inner)?;
        }
        let problem = format!("packed more than {MAX_LAYERS} layers deep");
        Err(refusal("too-many-layers", problem, "unpack it first"))
    }

    pub fn into_bytes(self) -> Bytes {
        Box::new(Cursor::new(self.start).chain(self.rest))
    }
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
struct Decompressor<R> {
    codec: &'static str,
    decoder: R,
}

impl<R: Read + Send + 'static> Decompressor<R> {
    fn boxed(codec: &'static str, decoder: R) -> Bytes {
        Box::new(Self { codec, decoder })
    }
}

impl<R: Read> Read for Decompressor<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.decoder.read(buffer).map_err(|error| {
            let problem = format!("the {} data is damaged or cut short ({error})", self.codec);
            refusal("damaged-compression", problem, "fetch or compress it again")
        })
    }
}
