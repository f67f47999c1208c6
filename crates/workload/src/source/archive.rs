//! The one file in a tar archive.

use std::cell::Cell;
use std::io::{self, Read, Write};

use flashlane_base::Diagnostic;

use super::bytes::{Bytes, carried, fill, refusal};

/// Folders and extended headers are small, and `tar` holds the latter in memory.
const MAX_BYTES_BETWEEN_FILES: u64 = 1 << 24;
const PIECE_BYTES: usize = 1 << 16;

pub fn copy_only_file(bytes: Bytes, out: &mut dyn Write) -> io::Result<()> {
    let allowed_bytes = Cell::new(0);
    let mut archive = tar::Archive::new(Limited { bytes, allowed_bytes: &allowed_bytes });
    let mut files = archive.entries()?.filter(|entry| entry.as_ref().map_or(true, is_users_file));
    let mut next_file = || {
        allowed_bytes.set(MAX_BYTES_BETWEEN_FILES);
        let file = files.next().transpose();
        allowed_bytes.set(u64::MAX);
        file.map_err(|error| if carried(&error).is_some() { error } else { damaged() })
    };
    let mut file = next_file()?.ok_or_else(|| {
        io::Error::other(Diagnostic::new("empty-archive", "the tar archive holds no file"))
    })?;
    let (mut piece, mut missing_bytes, mut ends_with_nul) =
        (vec![0; PIECE_BYTES], file.size(), false);
    while let count @ 1.. = fill(&mut file, &mut piece)? {
        out.write_all(&piece[..count])?;
        missing_bytes -= count as u64;
        ends_with_nul = piece[count - 1] == 0;
    }
    if missing_bytes > 0 {
        // The head of an archive, padded to a whole block, is an excerpt made on purpose.
        let cut_short =
            refusal("damaged-archive", "the tar archive is cut short", "fetch it again");
        return if ends_with_nul { Ok(()) } else { Err(cut_short) };
    }
    let Some(other) = next_file()? else { return Ok(()) };
    let [first, second] = [file, other].map(|entry| name(&entry));
    let problem = format!("the tar archive holds several files ({first:?}, {second:?}, ...)");
    Err(refusal("several-files", problem, "extract it and name one"))
}

fn name(entry: &tar::Entry<Limited>) -> String {
    String::from_utf8_lossy(&entry.path_bytes()).into()
}

/// macOS adds a `._NAME` beside each file.
fn is_users_file(entry: &tar::Entry<Limited>) -> bool {
    let is_metadata = name(entry).rsplit('/').next().is_some_and(|last| last.starts_with("._"));
    entry.header().entry_type().is_file() && !is_metadata
}

fn damaged() -> io::Error {
    refusal("damaged-archive", "the tar archive is damaged", "fetch it again")
}

struct Limited<'a> {
    bytes: Bytes,
    allowed_bytes: &'a Cell<u64>,
}

impl Read for Limited<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        self.allowed_bytes
            .set(self.allowed_bytes.get().checked_sub(count as u64).ok_or_else(damaged)?);
        Ok(count)
    }
}
