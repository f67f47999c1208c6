//! What the readers of other simulators' files share: turning their settings into ours, and
//! accounting for each one.

use flashlane_base::{Diagnostic, Place, Setting, nearest};

use super::document::{Assignment, Document, MAX_SETTINGS, Source};
use super::entry::Entry;

/// The fastest bus that there is a key for, which stands for one that takes no time.
pub const FASTEST_BUS_PER_S: u64 = 100_000_000_000;

pub struct Simulator {
    pub name: &'static str,
    pub detect: fn(&str) -> bool,
    /// The file's settings, in order. It may add warnings about its lines.
    pub entries: fn(Source, &mut Vec<Diagnostic>) -> Result<Vec<Entry>, Diagnostic>,
    /// `name=value` for what the simulator takes where a file is silent, between commas.
    pub defaults: &'static str,
    /// The names of its settings that have no counterpart, between commas. A `*` ends a prefix.
    pub unmodelled: &'static str,
    pub translate: fn(&mut Translation) -> Result<(), Diagnostic>,
}

impl Simulator {
    pub fn read(&self, source: Source, overrides: &[(&str, &str)]) -> Result<Document, Diagnostic> {
        let mut document = Document::default();
        let written = (self.entries)(source, &mut document.warnings)?;
        if written.len() + document.warnings.len() > MAX_SETTINGS {
            return Err(source.too_many_settings());
        }
        let mut entries: Vec<Entry> = Vec::new();
        for entry in written {
            let Some(earlier) = entries.iter_mut().find(|it| it.is_named(&entry.name)) else {
                entries.push(entry);
                continue;
            };
            if !earlier.is(&entry.value) {
                let problem =
                    format!("{entry} replaces the earlier {earlier}, as in {}", self.name);
                let place = entry.offset.map(|it| source.place(it));
                document.warnings.push(Diagnostic::new("set-twice", problem).at(place));
            }
            *earlier = entry;
        }
        for (name, value) in self.defaults() {
            if !entries.iter().any(|it| it.is_named(name)) {
                entries.push(Entry::new(name, value, None));
            }
        }
        let mut file =
            Translation { simulator: self, source, entries: &entries, overrides, document };
        (self.translate)(&mut file)?;
        // Unless it is told to fill the drive, no other simulator starts with a full one.
        if !file.document.settings.iter().any(|it| it.key == "initial.state") {
            file.imitate(&[("initial.state", "reads")]);
        }
        Ok(file.finish())
    }

    fn defaults(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.defaults.split(',').filter_map(|it| it.trim().split_once('='))
    }

    fn known_names(&self) -> impl Iterator<Item = &'static str> {
        self.defaults().map(|it| it.0).chain(self.unmodelled.split(',').map(str::trim))
    }

    fn knows(&self, name: &str) -> bool {
        self.known_names().any(|known| match known.strip_suffix('*') {
            Some(prefix) => name.starts_with(prefix),
            None => name.eq_ignore_ascii_case(known),
        })
    }
}

pub struct Translation<'a> {
    simulator: &'a Simulator,
    source: Source<'a>,
    pub entries: &'a [Entry],
    overrides: &'a [(&'a str, &'a str)],
    document: Document,
}

impl<'a> Translation<'a> {
    /// The entry of this name, which now counts as modelled.
    pub fn take(&mut self, name: &str) -> Option<&'a Entry> {
        let entry = self.entries.iter().find(|entry| entry.is_named(name))?;
        if !entry.used.replace(true) && entry.name != name {
            let (spelt, simulator) = (&entry.name, self.simulator.name);
            let problem = format!("{spelt} is read as {name}, but {simulator} would pass over it");
            self.warn(entry, Diagnostic::new("misspelt-setting", problem));
        }
        Some(entry)
    }

    /// The value that the user gives our `key`, which will replace the file's.
    pub fn overridden(&self, key: &str) -> Option<&'a str> {
        self.overrides.iter().rfind(|it| it.0.trim() == key).map(|it| it.1.trim())
    }

    pub fn require(&mut self, name: &str) -> Result<&'a Entry, Diagnostic> {
        self.take(name).ok_or_else(|| {
            let (file, simulator) = (self.source.name, self.simulator.name);
            let problem = format!("{file} looks like {simulator}'s, but has no `{name}`");
            Diagnostic::new("missing-keys", problem).remedy("add it")
        })
    }

    /// The simulators would read `2e5` as 2, so only digits are taken.
    pub fn whole(&mut self, name: &str) -> Result<(&'a Entry, u64), Diagnostic> {
        let entry = self.require(name)?;
        let digits = entry.value.split_once('.').filter(|it| it.1.bytes().all(|it| it == b'0'));
        match digits.map_or(entry.value.as_str(), |it| it.0).parse::<u64>() {
            // No sum, and no product with a small constant, can overflow.
            Ok(number) if number < 1 << 42 => Ok((entry, number)),
            Ok(_) => Err(self.error(entry, "it is far too large").remedy("lower it")),
            Err(_) => Err(self
                .error(entry, format!("'{}' is not a whole number", entry.value))
                .remedy("write one, in digits")),
        }
    }

    pub fn number(&mut self, name: &str) -> Result<(&'a Entry, f64), Diagnostic> {
        let entry = self.require(name)?;
        let number = entry.value.parse::<f64>().ok().filter(|it| it.is_finite() && *it >= 0.0);
        let problem = format!("'{}' is not a number of 0 or more", entry.value);
        Ok((entry, number.ok_or_else(|| self.error(entry, problem).remedy("write one"))?))
    }

    /// Sets our `key` because of `entry`.
    pub fn set(&mut self, entry: &Entry, key: &str, value: impl ToString) {
        self.push(key, value.to_string(), self.place(entry), Some(entry.name.clone()));
    }

    /// Sets `timing.read` or `timing.program`, from a time for each page type.
    pub fn set_cell_times(&mut self, entry: &Entry, key: &str, times_ns: &[u64]) {
        let times: Vec<_> = times_ns.iter().map(|time| format!("{time}ns")).collect();
        if times.iter().all(|time| *time == times[0]) {
            return self.set(entry, key, &times[0]);
        }
        self.set(entry, key, format!("[{}]", times.join(",")));
        self.set(entry, "geometry.pages_per_wordline", times.len());
    }

    /// Sets keys for behaviour that is built into the other simulator, and says so.
    pub fn imitate(&mut self, settings: &[(&str, &str)]) {
        for (key, value) in settings {
            self.push(key, value.to_string(), Place::file(self.source.name), None);
        }
    }

    /// Copies the whole number of each (their name, our key, the unit that they leave out).
    pub fn copy_whole(&mut self, table: &[(&str, &str, &str)]) -> Result<(), Diagnostic> {
        for (name, key, unit) in table {
            let (entry, number) = self.whole(name)?;
            self.set(entry, key, format!("{number}{unit}"));
        }
        Ok(())
    }

    /// Copies the text of each (their name, our key).
    pub fn copy(&mut self, table: &[(&str, &str)]) -> Result<(), Diagnostic> {
        for (name, key) in table {
            let entry = self.require(name)?;
            self.set(entry, key, &entry.value);
        }
        Ok(())
    }

    /// What the entry stands for, by (their value, its meaning). Any other value draws a warning
    /// that names `key`, and means what the first does.
    pub fn pick<T: Copy>(
        &mut self,
        name: &str,
        key: &'static str,
        values: &[(&str, T)],
    ) -> Result<(&'a Entry, T), Diagnostic> {
        let entry = self.require(name)?;
        let known = values.iter().find(|(theirs, _)| entry.is(theirs));
        if known.is_none() {
            let names: Vec<_> = values.iter().map(|it| it.0).collect();
            let problem = format!(
                "{entry} is not among the values that Flashlane models ({}), so it is read as {}",
                names.join(", "),
                names[0]
            );
            let warning = Diagnostic::new("unknown-value", problem);
            self.warn(entry, warning.suggest("to choose, set {}", [Setting::named(key)]));
        }
        Ok((entry, known.unwrap_or(&values[0]).1))
    }

    /// Sets `key` to what [`pick`](Self::pick) finds, and returns that.
    pub fn choose(
        &mut self,
        name: &str,
        key: &'static str,
        values: &[(&str, &'static str)],
    ) -> Result<&'static str, Diagnostic> {
        let (entry, ours) = self.pick(name, key, values)?;
        self.set(entry, key, ours);
        Ok(ours)
    }

    /// Accepts `name` where it has the one value that needs no key. Any other is not modelled.
    pub fn accept(&mut self, name: &str, value: &str) {
        self.take(name).inspect(|entry| entry.used.set(entry.is(value)));
    }

    pub fn note(&mut self, note: Diagnostic) {
        self.document.notes.push(note.at(Place::file(self.source.name)));
    }

    pub fn warn(&mut self, entry: &Entry, warning: Diagnostic) {
        self.document.warnings.push(warning.at(self.place(entry)));
    }

    pub fn error(&self, entry: &Entry, problem: impl Into<String>) -> Diagnostic {
        Diagnostic::new("bad-value", problem).at(self.place(entry)).about(&entry.name)
    }

    fn place(&self, entry: &Entry) -> Place {
        entry.offset.map_or(Place::file(self.source.name), |it| self.source.place(it))
    }

    fn finish(mut self) -> Document {
        let simulator = self.simulator.name;
        let (mut defaulted, mut unmodelled) = (Vec::new(), Vec::new());
        for entry in self.entries {
            match (entry.offset, entry.used.get()) {
                (None, true) => defaulted.push(entry.to_string()),
                (Some(_), false) if self.simulator.knows(&entry.name) => {
                    unmodelled.push(entry.to_string())
                }
                (Some(_), false) => self.warn_of_unknown(entry),
                _ => {}
            }
        }
        let (mut became, mut imitated) = (Vec::new(), Vec::new());
        for Assignment { key, value, peer_name, .. } in &self.document.settings {
            match peer_name {
                Some(name) => became.push(format!("{name} -> {key}={value}")),
                None => imitated.push(format!("{key}={value}")),
            }
        }
        let particular = std::mem::take(&mut self.document.notes);
        self.note(Diagnostic::new("read-as", format!("read as {simulator}'s configuration")));
        for (code, lead, items) in [
            ("translated", "its settings became".into(), became),
            ("peer-defaults", format!("not in the file, so as {simulator} has them"), defaulted),
            ("imitated", format!("set to behave as {simulator} does"), imitated),
            ("not-modelled", "not modelled".into(), unmodelled),
        ] {
            if !items.is_empty() {
                self.note(Diagnostic::new(code, format!("{lead}: {}", items.join(", "))));
            }
        }
        self.document.notes.extend(particular);
        self.document
    }

    fn warn_of_unknown(&mut self, entry: &Entry) {
        let simulator = self.simulator.name;
        let problem =
            format!("{entry} is ignored, as Flashlane knows no such setting of {simulator}");
        let remedy = match nearest(&entry.name, self.simulator.defaults().map(|it| it.0)) {
            Some(near) => format!("did you mean {near}?"),
            None => "is it a fork's?".into(),
        };
        self.warn(entry, Diagnostic::new("unknown-setting", problem).remedy(remedy));
    }

    fn push(&mut self, key: &str, value: String, place: Place, peer_name: Option<String>) {
        self.document.settings.retain(|earlier| earlier.key != key);
        // These files give every setting, so one without effect is no sign of a mistake.
        self.document.settings.push(Assignment {
            key: key.into(),
            value,
            place: Some(place),
            peer_name,
            quiet: true,
        });
    }
}
