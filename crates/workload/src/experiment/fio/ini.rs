//! The lines of a job file: sections, options, comments, includes and variables.

use std::path::PathBuf;

use flashlane_base::keys::excerpt;
use flashlane_base::{Diagnostic, Place};

use crate::experiment::document::Document;

const MAX_INCLUDES: usize = 256;
const MAX_INCLUDE_DEPTH: usize = 8;
const MAX_LINES: usize = 1 << 16;

pub struct Section {
    pub name: String,
    pub place: Place,
    pub lines: Vec<Line>,
}

pub struct Line {
    pub key: String,
    /// The value as written, with its variables unexpanded. Empty if there is none.
    pub value: String,
    pub place: Place,
    /// Where a file that it names is looked for.
    pub folder: PathBuf,
}

pub fn sections(document: &Document) -> Result<Vec<Section>, Diagnostic> {
    let mut reader = Reader::default();
    reader.read(document, 0)?;
    Ok(reader.sections)
}

#[derive(Default)]
struct Reader {
    sections: Vec<Section>,
    includes: usize,
    lines: usize,
}

impl Reader {
    fn read(&mut self, document: &Document, depth: usize) -> Result<(), Diagnostic> {
        for (number, text) in (1..).zip(document.text.lines()) {
            let text = text.split([';', '#']).next().unwrap_or_default().trim();
            if !text.is_empty() {
                let place = Place::line(&document.name, number);
                self.read_line(text, document, &place, depth).map_err(|why| why.or_at(place))?;
            }
        }
        Ok(())
    }

    fn read_line(
        &mut self,
        text: &str,
        document: &Document,
        place: &Place,
        depth: usize,
    ) -> Result<(), Diagnostic> {
        let refuse =
            |problem: String, remedy| Err(Diagnostic::new("bad-job-file", problem).remedy(remedy));
        self.lines += 1;
        if self.lines > MAX_LINES {
            return refuse(format!("over the limit of {MAX_LINES} options"), "is it a job file?");
        } else if let Some(rest) = text.strip_prefix('[') {
            let name = rest.strip_suffix(']').map(str::trim).filter(|name| !name.is_empty());
            let Some(name) = name else {
                return refuse(
                    format!("'{}' does not start a section", excerpt(text)),
                    "write [NAME]",
                );
            };
            if depth > 0 {
                return refuse(
                    "an included file starts a section".into(),
                    "fio allows only options there",
                );
            }
            let name = excerpt(&expand(name).unwrap_or_else(|_| name.into()));
            self.sections.push(Section { name, place: place.clone(), lines: Vec::new() });
            return Ok(());
        }
        let Some(section) = self.sections.last_mut() else {
            let problem = format!("'{}' is outside any section", excerpt(text));
            return refuse(problem, "put [global] or [NAME] above it");
        };
        if let Some(name) = text.strip_prefix("include ") {
            self.includes += 1;
            if depth == MAX_INCLUDE_DEPTH || self.includes > MAX_INCLUDES {
                return refuse("there are too many includes".into(), "does a file include itself?");
            }
            return self.read(&Document::beside(&document.folder, name.trim())?, depth + 1);
        }
        let (key, value) = text.split_once('=').unwrap_or((text, ""));
        let (key, value) = (key.trim().into(), value.trim().into());
        section.lines.push(Line {
            key,
            value,
            place: place.clone(),
            folder: document.folder.clone(),
        });
        Ok(())
    }
}

/// Puts in the environment's `${NAME}` and fio's `$pagesize`.
pub fn expand(value: &str) -> Result<String, Diagnostic> {
    let (mut expanded, mut rest) = (String::new(), value);
    while let Some((before, after)) = rest.split_once("${")
        && let Some((name, after)) = after.split_once('}')
    {
        let text = std::env::var(name).map_err(|_| {
            let problem = format!("the variable {} is not set", excerpt(name));
            Diagnostic::new("unset-variable", problem).remedy("set it, or write the value")
        })?;
        expanded.extend([before, &text]);
        rest = after;
    }
    expanded += rest;
    if let Some(keyword) = ["$ncpus", "$mb_memory"].into_iter().find(|&it| expanded.contains(it)) {
        let problem = format!("{keyword} depends on the machine that ran fio");
        return Err(Diagnostic::new("unset-variable", problem).remedy("write its value"));
    }
    // fio works out a value that has a keyword, even without parentheses.
    let is_formula = expanded.contains("$pagesize") && !expanded.contains(',');
    let expanded = expanded.trim().replace("$pagesize", "4096");
    Ok(if is_formula { format!("({expanded})") } else { expanded })
}
