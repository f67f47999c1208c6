//! The text of a device file, however an editor saved it.

use std::fs::File;
use std::io::{self, Read};

use flashlane_base::Diagnostic;

const MAX_BYTES: usize = 1 << 20;

/// The file's bytes, up to one past the limit: it may be endless.
pub fn read_file(path: &str) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Text with plain spaces and line ends. Other encodings survive as far as they are ASCII, which
/// is all but their comments.
pub fn decode(name: &str, bytes: &[u8]) -> Result<String, Diagnostic> {
    let refuse = |problem: &str, remedy: &str| {
        Err(Diagnostic::new("not-a-device-file", format!("{name} {problem}")).remedy(remedy))
    };
    if bytes.len() > MAX_BYTES {
        return refuse("is larger than 1 MiB, the limit for a device file", "is it a trace?");
    }
    // A byte-order mark overrides the encoding that is named here.
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') {
        return refuse(
            "is not text",
            "a device file is TOML or another simulator's configuration, uncompressed, in UTF-8 \
             or with a byte-order mark",
        );
    }
    if text.contains("\u{1B}[") {
        return refuse("holds a terminal's colour codes", "remove them");
    }
    let text = text.trim_start_matches('\u{FEFF}').trim_end_matches('\u{1A}');
    Ok(text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{A0}', " "))
}
