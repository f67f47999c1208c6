//! Where a trace came from and how it was understood: the words that messages about it use.

use crate::Error;

#[derive(Debug, Clone)]
pub struct Origin {
    pub name: String,
    /// What the input is counted in: `line`, `row`, `event` or `request`.
    pub item: &'static str,
}

impl Origin {
    /// The rows of a decoded table, which are counted from 1 below the line of its header.
    pub const ROW: &str = "row";

    /// Such a table has one line of header, commas, and no titles or summary.
    pub fn is_decoded_table(&self) -> bool {
        self.item == Self::ROW
    }

    pub fn place(&self, line: u64) -> String {
        format!("{} {}", self.item, line - u64::from(self.is_decoded_table()))
    }

    pub fn say(&self, text: impl AsRef<str>) -> String {
        format!("{}: {}", self.name, text.as_ref())
    }

    pub fn say_at(&self, line: u64, text: impl AsRef<str>) -> String {
        format!("{}, {}: {}", self.name, self.place(line), text.as_ref())
    }

    pub fn error(&self, text: impl AsRef<str>) -> Error {
        crate::bad_input(self.say(text))
    }

    pub fn error_at(&self, line: u64, text: impl AsRef<str>) -> Error {
        crate::bad_input(self.say_at(line, text))
    }
}

/// How a file is being read.
#[derive(Debug, Clone, Default)]
pub struct Reading {
    pub format: &'static str,
    /// The units, in words. Empty if there was nothing to assume.
    pub units: String,
    /// Doubts about the guesses, not yet prefixed with the file's name.
    pub doubts: Vec<String>,
    /// Whether disks are Linux devices, written `major,minor`.
    pub has_linux_devices: bool,
    pub guessed_time_unit: bool,
    /// The unit of sizes in bytes, if it is a guess.
    pub guessed_size_unit: Option<u64>,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

impl Reading {
    pub fn disk_name(&self, disk: u32) -> String {
        match self.has_linux_devices {
            true => format!("{},{}", disk >> 20, disk & 0xf_ffff),
            false => disk.to_string(),
        }
    }

    /// The first few of these disks, for a message.
    pub fn disk_list(&self, disks: impl ExactSizeIterator<Item = u32>) -> String {
        const SHOWN: usize = 16;
        let more = if disks.len() > SHOWN { " ..." } else { "" };
        let names: Vec<_> = disks.take(SHOWN).map(|disk| self.disk_name(disk)).collect();
        format!("{}{more}", names.join(" "))
    }
}
