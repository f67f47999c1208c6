//! One setting of another simulator's file.

use std::cell::Cell;

use flashlane_base::keys::excerpt;

#[derive(Debug)]
pub struct Entry {
    pub name: String,
    pub value: String,
    /// The setting's byte offset in the file, or `None` for the simulator's own default.
    pub offset: Option<usize>,
    /// Whether the translation has accounted for it.
    pub used: Cell<bool>,
}

impl Entry {
    pub fn new(name: &str, value: &str, offset: impl Into<Option<usize>>) -> Entry {
        let name = excerpt(&name.split_whitespace().collect::<Vec<_>>().join(" "));
        Entry { name, value: excerpt(value.trim()), offset: offset.into(), used: Cell::new(false) }
    }

    pub fn is(&self, value: &str) -> bool {
        self.value.eq_ignore_ascii_case(value)
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }
}

impl std::fmt::Display for Entry {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}={}", self.name, self.value)
    }
}

/// Each line, without its ending, and where it starts.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split('\n')
        .scan(0, |offset, line| Some((std::mem::replace(offset, *offset + line.len() + 1), line)))
}
