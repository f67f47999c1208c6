//! The units of a trace's numbers, and how sure they are.

use flashlane_base::units::{SECTOR_BYTES, format_bytes, format_duration_ns};

use crate::Options;
use crate::trace::Interpretation;

/// The unit of a Windows FILETIME.
pub const TICK: u64 = 100;
pub const MICROSECOND: u64 = 1_000;
pub const MILLISECOND: u64 = 1_000_000;
pub const SECOND: u64 = 1_000_000_000;

/// Nanoseconds, or bytes, to one unit of a column.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Scale {
    pub value: u64,
    pub is_guess: bool,
}

impl Scale {
    pub const fn known(value: u64) -> Self {
        Self { value, is_guess: false }
    }

    pub const fn guess(value: u64) -> Self {
        Self { value, is_guess: true }
    }

    fn unless(self, stated: Option<u64>) -> Self {
        stated.map_or(self, Self::known)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Scales {
    pub time: Scale,
    pub offset: Scale,
    pub size: Scale,
}

impl Scales {
    pub const fn known(time_ns: u64, offset_bytes: u64, size_bytes: u64) -> Self {
        let (offset, size) = (Scale::known(offset_bytes), Scale::known(size_bytes));
        Self { time: Scale::known(time_ns), offset, size }
    }

    /// Lets the user's options have the last word, and records the outcome in `interpretation`.
    pub fn with_options(self, options: &Options, interpretation: &mut Interpretation) -> Self {
        let time = self.time.unless(options.time_unit_ns);
        let offset = self.offset.unless(options.offset_unit_bytes);
        let size = self.size.unless(options.size_unit_bytes);
        interpretation.guessed_time_unit = time.is_guess;
        interpretation.guessed_offset_unit = offset.is_guess.then_some(offset.value);
        interpretation.guessed_size_unit = size.is_guess.then_some(size.value);
        let time_name = format_duration_ns(time.value);
        let single =
            time_name.strip_prefix('1').filter(|unit| unit.starts_with(char::is_alphabetic));
        let byte_name = |scale: Scale| match scale.value {
            1 => "bytes".to_owned(),
            SECTOR_BYTES => "sectors".to_owned(),
            bytes => format_bytes(bytes),
        };
        interpretation.guessed_options =
            [(time, "time_unit"), (offset, "offset_unit"), (size, "size_unit")]
                .into_iter()
                .filter_map(|(scale, option)| scale.is_guess.then_some(option))
                .collect();
        interpretation.units = format!(
            "time in {}, offsets in {}, sizes in {}",
            single.unwrap_or(&time_name),
            byte_name(offset),
            byte_name(size)
        );
        Self { time, offset, size }
    }
}
