//! The one decoder of the files that people write: devices, studies, tenants and measurements.

use crate::{Diagnostic, Place};

/// The text with plain spaces and line feeds. It is UTF-8, or UTF-16 with a byte-order mark.
///
/// A byte that is neither becomes U+FFFD, so a comment in another encoding does no harm.
/// `code` is that of the error for a file that is not text.
pub fn decode(file: &str, bytes: &[u8], code: &'static str) -> Result<String, Diagnostic> {
    // A byte-order mark overrides the encoding that is named here.
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let text = text.trim_end_matches(['\0', '\u{1A}']).replace('\u{FEFF}', "");
    let text = text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{A0}', " ");
    if text.contains('\0') {
        let error = Diagnostic::new(code, "it is not text").at(Place::file(file));
        return Err(error.remedy("save it as UTF-8, uncompressed"));
    }
    if let Some(offset) = text.find(|c: char| c.is_control() && !c.is_whitespace()) {
        let error = Diagnostic::new(code, "it holds control characters, such as colour codes");
        return Err(error.at(place(file, &text, offset)).remedy("remove them"));
    }
    Ok(text)
}

/// The line that holds the byte at `offset`.
pub fn place(file: &str, text: &str, offset: usize) -> Place {
    let before = &text.as_bytes()[..offset.min(text.len())];
    Place::line(file, 1 + before.iter().filter(|&&byte| byte == b'\n').count() as u64)
}
