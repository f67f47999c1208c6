//! What the readers of other simulators' files share: turning their settings into ours, and
//! accounting for each one that is left over.

use std::cell::Cell;

use flashlane_base::keys::excerpt;
use flashlane_base::{Diagnostic, Place};

use super::document::{Assignment, Document, Source};

/// One `name = value` of the other simulator.
pub struct Entry {
    name: String,
    value: String,
    offset: usize,
    used: Cell<bool>,
}

impl Entry {
    pub fn new(name: &str, value: &str, offset: usize) -> Entry {
        let name = excerpt(&name.split_whitespace().collect::<Vec<_>>().join(" "));
        Entry { name, value: excerpt(value.trim()), offset, used: Cell::new(false) }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn value(&self) -> &str {
        &self.value
    }

    pub fn is(&self, value: &str) -> bool {
        self.value.eq_ignore_ascii_case(value)
    }

    /// Puts it back on the list of what is not modelled.
    pub fn leave(&self) {
        self.used.set(false);
    }
}

pub struct Translation<'a> {
    simulator: &'static str,
    source: Source<'a>,
    entries: &'a [Entry],
    document: Document,
}

impl<'a> Translation<'a> {
    pub fn new(
        simulator: &'static str,
        source: Source<'a>,
        entries: &'a [Entry],
    ) -> Result<Self, Diagnostic> {
        let translation = Translation { simulator, source, entries, document: Document::default() };
        for (index, entry) in entries.iter().enumerate() {
            let differs = |other: &Entry| {
                other.name.eq_ignore_ascii_case(&entry.name) && !other.is(&entry.value)
            };
            if entries[..index].iter().any(differs) {
                return Err(translation
                    .error(entry, "it is set twice, differently")
                    .remedy("keep one"));
            }
        }
        Ok(translation)
    }

    /// The entry of this name, which now counts as modelled.
    pub fn take(&self, name: &str) -> Option<&'a Entry> {
        let named = self.entries.iter().filter(|entry| entry.name.eq_ignore_ascii_case(name));
        named.fold(None, |_, entry| {
            entry.used.set(true);
            Some(entry)
        })
    }

    pub fn require(&self, name: &str) -> Result<&'a Entry, Diagnostic> {
        self.take(name).ok_or_else(|| {
            let (file, simulator) = (self.source.name, self.simulator);
            Diagnostic::new(
                "missing-keys",
                format!("{file} looks like {simulator}'s, but has no `{name}`"),
            )
            .remedy("add it")
        })
    }

    pub fn whole(&self, entry: &Entry) -> Result<u64, Diagnostic> {
        let problem = || format!("'{}' is not a whole number", entry.value);
        // Below 2^32, sums and products of two cannot overflow.
        entry
            .value
            .parse::<u32>()
            .map(u64::from)
            .map_err(|_| self.error(entry, problem()).remedy("write one"))
    }

    /// Sets our `key` because of `entry`.
    pub fn set(&mut self, entry: &Entry, key: &str, value: impl ToString) {
        self.push(
            key,
            value.to_string(),
            self.source.place(entry.offset),
            Some(entry.name.clone()),
        );
    }

    /// Sets keys for behaviour that is built into the other simulator, and says so.
    pub fn imitate(&mut self, settings: &[(&str, &str)]) {
        for (key, value) in settings {
            self.push(key, value.to_string(), Place::file(self.source.name), None);
        }
        let listed: Vec<_> = settings.iter().map(|(key, value)| format!("{key}={value}")).collect();
        self.note(
            "imitated",
            format!("set to behave as {} does: {}", self.simulator, listed.join(", ")),
        );
    }

    /// Copies each (their name, our key, the unit that they leave out), which must be there.
    pub fn copy_required(&mut self, table: &[(&str, &str, &str)]) -> Result<(), Diagnostic> {
        table.iter().try_for_each(|(name, ..)| self.require(name).map(drop))?;
        self.copy(table);
        Ok(())
    }

    /// Copies each (their name, our key, the unit that they leave out) that is there.
    pub fn copy(&mut self, table: &[(&str, &str, &str)]) {
        for (name, key, unit) in table {
            if let Some(entry) = self.take(name) {
                self.set(entry, key, format!("{}{unit}", entry.value));
            }
        }
    }

    /// Sets `key` from (their value, ours). Any other value is left as not modelled.
    pub fn choose(&mut self, name: &str, key: &str, values: &[(&str, &str)]) {
        let Some(entry) = self.take(name) else { return };
        match values.iter().find(|(theirs, _)| entry.is(theirs)) {
            Some((_, ours)) => self.set(entry, key, ours),
            None => entry.leave(),
        }
    }

    /// Accepts `name` where it has the one value that we model without a key.
    pub fn accept(&self, name: &str, value: &str) {
        self.take(name).filter(|entry| !entry.is(value)).inspect(|entry| entry.leave());
    }

    pub fn note(&mut self, code: &'static str, note: impl Into<String>) {
        self.document.notes.push(Diagnostic::new(code, note).at(Place::file(self.source.name)));
    }

    pub fn error(&self, entry: &Entry, problem: impl Into<String>) -> Diagnostic {
        self.source.error(entry.offset, "bad-value", problem).about(&entry.name)
    }

    pub fn finish(mut self) -> Document {
        let unused = self.entries.iter().filter(|entry| !entry.used.get());
        let unused: Vec<_> =
            unused.map(|entry| format!("{}={}", entry.name, entry.value)).collect();
        if !unused.is_empty() {
            self.note("not-modelled", format!("not modelled: {}", unused.join(", ")));
        }
        self.note("read-as", format!("read as an {} configuration", self.simulator));
        self.document.notes.rotate_right(1);
        self.document
    }

    fn push(&mut self, key: &str, value: String, place: Place, peer_name: Option<String>) {
        // These files must give every setting, so one without effect is no sign of a mistake.
        self.document.settings.push(Assignment {
            key: key.into(),
            value,
            place: Some(place),
            peer_name,
            quiet: true,
        });
    }
}
