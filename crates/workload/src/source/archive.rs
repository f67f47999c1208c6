//! The one trace in a tar archive.

use std::cell::Cell;
use std::io::{self, Read, Write};
use std::sync::{Arc, OnceLock};

use flashlane_base::Diagnostic;

use super::bytes::{Bytes, carried, fill, refusal};

/// Folders and extended headers are small, and `tar` holds the latter in memory.
const MAX_BYTES_BETWEEN_FILES: u64 = 1 << 24;
const PIECE_BYTES: usize = 1 << 16;

/// Whether the whole of a small file could be a trace.
pub type TraceTest = Arc<dyn Fn(&[u8]) -> bool + Send + Sync>;

/// Copies the one file that could be a trace, or else the only file. If there are others, `chosen`
/// gets its name.
pub fn copy_trace(
    bytes: Bytes,
    out: &mut dyn Write,
    is_trace: &TraceTest,
    chosen: &OnceLock<String>,
) -> io::Result<()> {
    let allowed_bytes = Cell::new(0);
    let mut archive = tar::Archive::new(Limited { bytes, allowed_bytes: &allowed_bytes });
    let mut files = archive.entries()?.filter(|entry| entry.as_ref().map_or(true, is_users_file));
    let mut next_file = || {
        allowed_bytes.set(MAX_BYTES_BETWEEN_FILES);
        let file = files.next().transpose();
        allowed_bytes.set(u64::MAX);
        file.map_err(|error| if carried(&error).is_some() { error } else { damaged() })
    };
    let several = |first: &str, second: &str| {
        let problem = format!(
            "the tar archive holds several files ({first:?}, {second:?}, ...), and not one clear \
             trace"
        );
        Err(refusal("several-files", problem, "extract it and name one"))
    };
    let (mut trace, mut others) = (None::<String>, Vec::<String>::new());
    let (mut piece, mut first_start) = (vec![0; PIECE_BYTES], Vec::new());
    while let Some(mut file) = next_file()? {
        let (name, count) = (name(&file), fill(&mut file, &mut piece)?);
        let is_whole = count as u64 == file.size();
        if is_document(&name) || is_whole && !is_trace(&piece[..count]) {
            if others.is_empty() {
                first_start = piece[..count].to_vec();
            }
            io::copy(&mut file, &mut io::sink())?;
            others.truncate(1);
            others.push(name);
        } else if let Some(first) = trace.replace(name.clone()) {
            return several(&first, &name);
        } else if !copy_rest(&mut file, &mut piece, count, out)? {
            return Ok(());
        }
    }
    match (trace, &others[..]) {
        (Some(_), []) => {}
        (Some(name), _) => _ = chosen.set(name),
        (None, []) => {
            return Err(io::Error::other(Diagnostic::new(
                "empty-archive",
                "the tar archive holds no file",
            )));
        }
        // Pass on the only file, so that the reader says what is wrong with it.
        (None, [_]) if first_start.len() < PIECE_BYTES => out.write_all(&first_start)?,
        (None, [only]) => {
            return Err(refusal(
                "no-requests",
                format!("the tar archive holds only {only:?}"),
                "is that a trace?",
            ));
        }
        (None, [first, second, ..]) => return several(first, second),
    }
    Ok(())
}

/// Copies a file whose first `count` bytes are in `piece`. Returns whether the archive goes on.
fn copy_rest(
    file: &mut tar::Entry<Limited>,
    piece: &mut [u8],
    mut count: usize,
    out: &mut dyn Write,
) -> io::Result<bool> {
    let (mut missing_bytes, mut ends_with_nul) = (file.size(), false);
    while count > 0 {
        out.write_all(&piece[..count])?;
        missing_bytes -= count as u64;
        ends_with_nul = piece[count - 1] == 0;
        count = fill(file, piece)?;
    }
    // The head of an archive, padded to a whole block, is an excerpt made on purpose.
    if missing_bytes > 0 && !ends_with_nul {
        return Err(refusal("damaged-archive", "the tar archive is cut short", "fetch it again"));
    }
    Ok(missing_bytes == 0)
}

/// A large file cannot be tried and then read again, and a README may quote rows, so names tell too.
fn is_document(name: &str) -> bool {
    let name = name.rsplit('/').next().unwrap_or(name).to_lowercase();
    let kinds = [".md", ".pdf", ".html", ".png", ".jpg", ".svg", ".docx", ".ipynb", ".py", ".sh"];
    kinds.iter().any(|kind| name.ends_with(kind))
        || ["readme", "licen", "copying"].iter().any(|it| name.starts_with(it))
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
