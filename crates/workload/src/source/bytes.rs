//! A stream of bytes, and the ways in which reading one fails.

use std::io::{self, Read};

use flashlane_base::{Diagnostic, Error, Place};

pub type Bytes = Box<dyn Read + Send>;

/// Carries a diagnostic out through `Read`, for [`read_error`] to unwrap.
pub fn refusal(code: &'static str, problem: impl Into<String>, remedy: &str) -> io::Error {
    io::Error::other(Diagnostic::new(code, problem).remedy(remedy))
}

pub fn carried(error: &io::Error) -> Option<&Diagnostic> {
    error.get_ref()?.downcast_ref()
}

pub fn read_diagnostic(error: &io::Error) -> Diagnostic {
    match carried(error) {
        Some(diagnostic) => diagnostic.clone(),
        None if error.kind() == io::ErrorKind::NotFound => {
            Diagnostic::new("no-such-file", "no such file")
        }
        None => Diagnostic::new("unreadable-file", error.to_string()),
    }
}

pub fn read_error(place: Place, error: &io::Error) -> Error {
    let diagnostic = read_diagnostic(error).at(place);
    match diagnostic.code {
        "no-such-file" => diagnostic.remedy(
            "A workload is a trace file, - for standard input, synthetic:KEY=VALUE,... or \
             like:PAPER/NAME",
        ),
        _ => diagnostic,
    }
    .into()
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
