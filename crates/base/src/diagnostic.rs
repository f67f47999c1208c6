//! Errors, warnings and notes as values, so that nothing has to read meaning out of a sentence.

use std::fmt;

/// Something that a user should hear. Whether it is an error, a warning or a note depends on where
/// it is handed over. It displays in the words of the command line.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Diagnostic {
    /// Names the kind of problem, as in `arrivals-outran-drive`. Programs and tests go by this.
    pub code: &'static str,
    pub place: Option<Place>,
    /// The setting that the problem is about, which is spelt in front of it.
    pub subject: Option<Box<Setting>>,
    /// What is wrong. It names no flag, since a study or a Python program has none.
    pub problem: String,
    /// What to do about it. A note may have nothing to suggest.
    pub remedy: Vec<RemedyPart>,
}

/// Where in a user's input something stands.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    pub file: String,
    /// A unit, such as `line` or `row`, and which of them, from 1.
    pub position: Option<(&'static str, u64)>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RemedyPart {
    Words(String),
    Setting(Setting),
}

/// A setting that a remedy suggests, which each front end spells in its own way.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Setting {
    /// A device key, such as `initial.state`, or an option as Python names it, such as `time_unit`.
    pub key: &'static str,
    /// `None` for a switch, and where the user has to choose the value.
    pub value: Option<String>,
}

impl Diagnostic {
    pub fn new(code: &'static str, problem: impl Into<String>) -> Diagnostic {
        Diagnostic { code, place: None, subject: None, problem: problem.into(), remedy: Vec::new() }
    }

    pub fn at(self, place: impl Into<Option<Place>>) -> Diagnostic {
        Diagnostic { place: place.into(), ..self }
    }

    /// Sets the place, unless the diagnostic already has one.
    pub fn or_at(self, place: Place) -> Diagnostic {
        Diagnostic { place: self.place.or(Some(place)), ..self }
    }

    /// Puts a subject, such as a key, in front of the problem.
    pub fn about(self, subject: impl fmt::Display) -> Diagnostic {
        Diagnostic { problem: format!("{subject}: {}", self.problem), ..self }
    }

    /// Makes a setting the subject. Each front end spells it in its own way.
    pub fn about_setting(self, setting: Setting) -> Diagnostic {
        Diagnostic { subject: Some(Box::new(setting)), ..self }
    }

    /// Adds words to the remedy. One that starts with a capital letter is a sentence of its own.
    pub fn remedy(mut self, words: impl Into<String>) -> Diagnostic {
        self.remedy.push(RemedyPart::Words(words.into()));
        self
    }

    /// Adds words to the remedy, with one of `settings` in place of each `{}`.
    pub fn suggest(
        mut self,
        template: &'static str,
        settings: impl IntoIterator<Item = Setting>,
    ) -> Diagnostic {
        let mut settings = settings.into_iter().map(RemedyPart::Setting);
        for words in template.split("{}") {
            self.remedy.extend((!words.is_empty()).then(|| RemedyPart::Words(words.into())));
            self.remedy.extend(settings.next());
        }
        self
    }

    /// The settings that the remedy suggests.
    pub fn settings(&self) -> impl Iterator<Item = &Setting> {
        self.remedy.iter().filter_map(|part| match part {
            RemedyPart::Setting(setting) => Some(setting),
            RemedyPart::Words(_) => None,
        })
    }

    /// Replaces each setting that `spell` knows with its text, so that no front end spells it again.
    pub fn spelling(mut self, spell: impl Fn(&Setting) -> Option<String>) -> Diagnostic {
        if let Some(words) = self.subject.as_deref().and_then(&spell) {
            self = Diagnostic { subject: None, ..self }.about(words);
        }
        for part in &mut self.remedy {
            if let RemedyPart::Setting(setting) = part
                && let Some(words) = spell(setting)
            {
                *part = RemedyPart::Words(words);
            }
        }
        self
    }

    /// The whole message, with each suggested setting spelt by `spell`.
    pub fn worded(&self, spell: impl Fn(&Setting) -> String) -> String {
        let place = self.place.as_ref().map(|place| format!("{place}: ")).unwrap_or_default();
        let remedy = self.remedy.iter().map(|part| match part {
            RemedyPart::Words(words) => words.clone(),
            RemedyPart::Setting(setting) => spell(setting),
        });
        let remedy: String = remedy.collect();
        let joint = match remedy.chars().next() {
            None => "",
            Some(first) if first.is_uppercase() => ". ",
            Some(_) => "; ",
        };
        let subject = self.subject.as_ref().map(|it| spell(it) + ": ").unwrap_or_default();
        printable(&format!("{place}{subject}{}{joint}{remedy}", self.problem))
    }
}

/// The text with its control characters as escapes, so that no file or name can steer a terminal.
pub fn printable(text: &str) -> String {
    let shown = |c: char| if c.is_control() { format!("\\x{:02x}", c as u32) } else { c.into() };
    text.chars().map(shown).collect()
}

impl Place {
    pub fn file(name: impl Into<String>) -> Place {
        Place { file: name.into(), position: None }
    }

    pub fn line(name: impl Into<String>, line: u64) -> Place {
        Place { file: name.into(), position: Some(("line", line)) }
    }
}

impl Setting {
    pub fn named(key: &'static str) -> Setting {
        Setting { key, value: None }
    }

    pub fn to(key: &'static str, value: impl ToString) -> Setting {
        Setting { key, value: Some(value.to_string()) }
    }

    pub fn is_device_key(&self) -> bool {
        self.key.contains('.')
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.worded(Setting::to_string))
    }
}

impl std::error::Error for Diagnostic {}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.file)?;
        self.position.map_or(Ok(()), |(unit, number)| write!(out, ", {unit} {number}"))
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.is_device_key(), &self.value) {
            (true, Some(value)) => write!(out, "--set {}={value}", self.key),
            (true, None) => out.write_str(self.key),
            (false, Some(value)) => write!(out, "--{} {value}", self.key.replace('_', "-")),
            (false, None) => write!(out, "--{}", self.key.replace('_', "-")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_front_end_spells_the_settings_and_leaves_the_users_text_alone() {
        let settings = [Setting::to("time_unit", "us"), Setting::to("initial.state", "aged")];
        let diagnostic = Diagnostic::new("example", "'--mode {}' is odd")
            .at(Place::line("a.csv", 3))
            .suggest("Try {} or {}", settings);
        assert_eq!(
            diagnostic.to_string(),
            "a.csv, line 3: '--mode {}' is odd. Try --time-unit us or --set initial.state=aged"
        );
        assert_eq!(
            diagnostic.worded(|setting| setting.key.into()),
            "a.csv, line 3: '--mode {}' is odd. Try time_unit or initial.state"
        );
        assert_eq!(
            Diagnostic::new("example", "it is").remedy("mend it").to_string(),
            "it is; mend it"
        );
    }
}
