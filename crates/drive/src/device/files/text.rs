//! The text of a device file, however an editor saved it.

use std::fs::File;
use std::io::{self, Read};

use crate::device::DeviceError;

const MAX_BYTES: usize = 1 << 20;

/// The file's bytes, up to one past the limit: it may be endless.
pub fn read(path: &str) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Text with plain spaces and line ends. Other encodings survive as far as they are ASCII, which
/// is all but their comments.
pub fn decode(name: &str, bytes: &[u8]) -> Result<String, DeviceError> {
    if bytes.len() > MAX_BYTES {
        return Err(DeviceError(format!(
            "{name} is larger than 1 MiB, the limit for a device file; is it a trace?"
        )));
    }
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = bytes.as_chunks().0.iter().map(|&pair| unit(pair)).collect();
        String::from_utf16_lossy(&units)
    };
    let text = match bytes {
        [0xFF, 0xFE, ..] | [1..=127, 0, ..] => utf16(u16::from_le_bytes),
        [0xFE, 0xFF, ..] | [0, 1..=127, ..] => utf16(u16::from_be_bytes),
        _ => String::from_utf8_lossy(bytes).into_owned(),
    };
    if text.contains('\0') {
        return Err(DeviceError(format!(
            "{name} is not text; a device file is TOML, an SSDsim page.parameters or an MQSim \
             ssdconfig.xml, uncompressed"
        )));
    }
    if text.contains("\u{1B}[") {
        return Err(DeviceError(format!("{name} holds a terminal's colour codes; remove them")));
    }
    let text = text.trim_start_matches('\u{FEFF}').trim_end_matches('\u{1A}');
    Ok(text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{A0}', " "))
}
