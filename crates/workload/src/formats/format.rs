//! What a text format declares about itself.

use std::ops::RangeInclusive;

use flashlane_base::Diagnostic;

use crate::Options;
use crate::table::{Columns, Meaning, Sample, Scales};
use crate::text::line::Delimiter;
use crate::text::{Line, Parser};
use crate::trace::Interpretation;

pub struct Format {
    /// The format's name in `--format` and `trace info`.
    pub name: &'static str,
    pub shape: Shape,
}

pub enum Shape {
    Table(TableFormat),
    /// Lines of several kinds, of which only some are requests.
    Log {
        /// Whether a line can only be of this format.
        recognises: fn(&str) -> bool,
        /// The format is detected only if it recognises more than this share of the first lines.
        least_share: f64,
        /// Gets the first lines, from the first that is not a title.
        open: OpenLog,
    },
    /// Any text, then a header that only this format has, and then rows.
    Headed {
        is_header: fn(&[&str]) -> bool,
        /// Gets the header's names.
        open: fn(&[&str], Delimiter, &Options, &mut Interpretation) -> Box<dyn Parser>,
    },
}

type OpenLog = fn(&[Line], &Options, &mut Interpretation) -> Result<Box<dyn Parser>, Diagnostic>;

pub struct TableFormat {
    pub field_count: RangeInclusive<usize>,
    /// Whether a row, which has the right number of fields, looks like this format.
    pub recognises: fn(&[&str], Delimiter) -> bool,
    pub columns: Columns,
    /// The units and the op values, which a few formats leave to be guessed from the rows.
    pub conventions: fn(Sample, &Options, &mut Interpretation) -> Result<Conventions, Diagnostic>,
}

pub type Conventions = (Scales, fn(&str) -> Option<Meaning>);
