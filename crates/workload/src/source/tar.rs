//! The one file in a tar archive, read as a stream.

use std::io::{self, Read, Take};

use super::{Bytes, fill};

const BLOCK_BYTES: usize = 512;
/// Folders and extended headers are small; more than this between files is not an archive.
const MAX_SKIPPED_BYTES: u64 = 1 << 24;

pub fn is_header(block: &[u8]) -> bool {
    matches!(block.get(257..263), Some(b"ustar\0" | b"ustar "))
}

pub struct Member {
    name: String,
    content: Take<Bytes>,
    padding_bytes: u64,
    ends_with_nul: bool,
    is_finished: bool,
}

impl Member {
    pub fn new(mut archive: Bytes) -> io::Result<Self> {
        let (name, size) = next_file(&mut archive)?
            .ok_or_else(|| io::Error::other("the tar archive holds no file"))?;
        let padding_bytes = size.wrapping_neg() % BLOCK_BYTES as u64;
        let content = archive.take(size);
        Ok(Self { name, content, padding_bytes, ends_with_nul: false, is_finished: false })
    }

    fn finish(&mut self) -> io::Result<()> {
        // The head of an archive, padded to a whole block, is an excerpt made on purpose.
        if self.content.limit() > 0 && !self.ends_with_nul {
            return Err(io::Error::other("the tar archive is cut short; fetch it again"));
        }
        let archive = self.content.get_mut();
        skip(archive, self.padding_bytes)?;
        match next_file(archive)? {
            None => Ok(()),
            Some((other, _)) => Err(io::Error::other(format!(
                "the tar archive holds several files ({:?}, {other:?}, ...); extract it and name one",
                self.name
            ))),
        }
    }
}

impl Read for Member {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.content.read(buffer)?;
        if count > 0 {
            self.ends_with_nul = buffer[count - 1] == 0;
        } else if !buffer.is_empty() && !std::mem::replace(&mut self.is_finished, true) {
            self.finish()?;
        }
        Ok(count)
    }
}

/// Advances to the content of the next file, and returns its name and size.
fn next_file(archive: &mut Bytes) -> io::Result<Option<(String, u64)>> {
    let damaged = || io::Error::other("the tar archive is damaged; fetch it again");
    let mut header = [0; BLOCK_BYTES];
    let mut skipped_bytes = 0;
    while fill(archive, &mut header)? == BLOCK_BYTES && is_header(&header) {
        let name = String::from_utf8_lossy(&header[..100]).trim_end_matches('\0').to_owned();
        let size = size_field(&header[124..136]).ok_or_else(damaged)?;
        let is_macos_metadata = name.rsplit('/').next().is_some_and(|last| last.starts_with("._"));
        if matches!(header[156], b'0' | 0) && !is_macos_metadata {
            return Ok(Some((name, size)));
        }
        skipped_bytes = size.saturating_add(skipped_bytes + BLOCK_BYTES as u64);
        if skipped_bytes > MAX_SKIPPED_BYTES {
            return Err(damaged());
        }
        skip(archive, size.next_multiple_of(BLOCK_BYTES as u64))?;
    }
    Ok(None)
}

/// Octal text, or a big-endian number for a file of 8 GiB and up.
fn size_field(field: &[u8]) -> Option<u64> {
    if field[0] == 0x80 {
        return Some(u64::from_be_bytes(*field.last_chunk()?));
    }
    u64::from_str_radix(str::from_utf8(field).ok()?.trim_matches(['\0', ' ']), 8).ok()
}

fn skip(archive: &mut Bytes, bytes: u64) -> io::Result<()> {
    io::copy(&mut archive.take(bytes), &mut io::sink()).map(drop)
}
