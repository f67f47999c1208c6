//! The trace options, as the command line, Python and study files name them.

use flashlane_base::Diagnostic;

use crate::wording::list_options;

/// The parts of a request that `--columns` can name.
pub(crate) const COLUMN_PARTS: [&str; 8] =
    ["time", "op", "offset", "size", "disk", "hint", "tenant", "fua"];

/// For each of [`COLUMN_PARTS`], the number or the name that the user gave.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct ColumnChoice(pub [Option<String>; COLUMN_PARTS.len()]);

/// Where a trace's requests lie on the drive.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Layout {
    #[default]
    Recorded,
    /// The extents that it touches are moved together.
    Compact,
    /// Copies of the compacted trace fill the drive.
    Tiled,
}

/// How to read and replay a workload. What is left unset is detected.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Options {
    pub(crate) format: Option<&'static str>,
    pub(crate) time_unit_ns: Option<u64>,
    pub(crate) offset_unit_bytes: Option<u64>,
    pub(crate) size_unit_bytes: Option<u64>,
    pub(crate) columns: Option<ColumnChoice>,
    pub(crate) read_ops: Vec<String>,
    pub(crate) write_ops: Vec<String>,
    pub(crate) disk: Option<u32>,
    pub(crate) overlay_disks: Option<bool>,
    pub(crate) layout: Layout,
    /// Whether to wrap always, or never. Unset, a trace wraps unless that would change it.
    pub(crate) wrap: Option<bool>,
    pub(crate) limit: Option<u64>,
    pub(crate) speed: Option<f64>,
    pub(crate) scenario: Option<u32>,
}

impl Options {
    pub const NAMES: [&str; 14] = [
        "format",
        "time_unit",
        "offset_unit",
        "size_unit",
        "columns",
        "read_op",
        "write_op",
        "disk",
        "disks",
        "layout",
        "out_of_range",
        "limit",
        "speed",
        "scenario",
    ];

    /// The options that say how to read a trace's file.
    pub(crate) const OF_READING: &[&str] = Self::NAMES.split_at(10).0;

    /// Those of them that only a text needs.
    pub(crate) const OF_TEXT: &[&str] = Self::NAMES.split_at(7).0.split_at(1).1;

    pub(crate) fn refuses_out_of_range(&self) -> bool {
        self.wrap == Some(false)
    }

    /// These options, with units of time, offset and size from the file where they give none.
    pub(crate) fn with_units(&self, [time, offset, size]: [Option<u64>; 3]) -> Self {
        Self {
            time_unit_ns: self.time_unit_ns.or(time),
            offset_unit_bytes: self.offset_unit_bytes.or(offset),
            size_unit_bytes: self.size_unit_bytes.or(size),
            ..self.clone()
        }
    }

    /// A warning that the options among `names` do nothing for `input`, if any of them is set.
    pub(crate) fn unused_warning(&self, names: &[&str], input: &str) -> Option<Diagnostic> {
        let is_set = [
            self.format.is_some(),
            self.time_unit_ns.is_some(),
            self.offset_unit_bytes.is_some(),
            self.size_unit_bytes.is_some(),
            self.columns.is_some(),
            !self.read_ops.is_empty(),
            !self.write_ops.is_empty(),
            self.disk.is_some(),
            self.overlay_disks.is_some(),
            self.layout != Layout::Recorded,
            self.refuses_out_of_range(),
            self.limit.is_some(),
            self.speed.is_some(),
            self.scenario.is_some(),
        ];
        let unused: Vec<_> = (Self::NAMES.into_iter().zip(is_set))
            .filter_map(|(name, is_set)| (is_set && names.contains(&name)).then_some(name))
            .collect();
        let subject = match unused.len() {
            0 => return None,
            1 => "an option has".to_owned(),
            count => format!("{count} options have"),
        };
        let warning = Diagnostic::new("unused-option", format!("{subject} no effect on {input}"));
        Some(list_options(warning.remedy("remove "), &unused))
    }
}
