//! How a file is understood, and what the user is to be told of that.

use flashlane_base::Diagnostic;

use crate::wording::list_options;

/// How far a trace's times can be trusted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Clock {
    /// Times that may have been rounded to a clock tick. `last_digit_ns` is their resolution.
    Recorded { last_digit_ns: u64 },
    /// A program chose them.
    Exact,
    /// The trace has none.
    Absent,
}

impl Default for Clock {
    fn default() -> Self {
        Self::Recorded { last_digit_ns: 1 }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Interpretation {
    pub format: &'static str,
    /// The units, in words. Empty if there was nothing to assume.
    pub units: String,
    /// The options that would replace the units which are guesses.
    pub guessed_options: Vec<&'static str>,
    /// Warnings from the choice of a parser, which do not yet name the file.
    pub setup_warnings: Vec<Diagnostic>,
    /// Reasons to think that a guessed unit is wrong, which do not yet name the file.
    pub caveats: Vec<Diagnostic>,
    pub clock: Clock,
    /// Whether disks are Linux devices, written `major,minor`.
    pub has_linux_devices: bool,
    /// Whether rows are in order of completion, so that their arrivals are rightly out of order.
    pub is_by_completion: bool,
    pub guessed_time_unit: bool,
    /// The units of offsets and of sizes in bytes, where they are guesses.
    pub guessed_offset_unit: Option<u64>,
    pub guessed_size_unit: Option<u64>,
    pub notes: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
}

impl Interpretation {
    /// The note that says which format and units were used.
    pub fn units_note(&self) -> Option<Diagnostic> {
        let text = format!("read as {}: {}", self.format, self.units);
        if self.guessed_options.is_empty() {
            return (!self.units.is_empty()).then(|| Diagnostic::new("read-as", text));
        }
        let note = Diagnostic::new("read-as-guessed", text + " (guessed").remedy("override with ");
        Some(list_options(note, &self.guessed_options).remedy(")"))
    }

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
