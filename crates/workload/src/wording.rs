//! Pieces of which several diagnostics are built.

use flashlane_base::{Diagnostic, Setting};

/// A problem that may come from a wrong `option`.
#[cold]
pub fn check_option(
    code: &'static str,
    problem: impl Into<String>,
    option: &'static str,
) -> Diagnostic {
    Diagnostic::new(code, problem).suggest("check {}", [Setting::named(option)])
}

/// Adds `words` to the very end of the message.
pub fn followed_by(mut diagnostic: Diagnostic, words: &str) -> Diagnostic {
    if !diagnostic.remedy.is_empty() {
        return diagnostic.remedy(words);
    }
    diagnostic.problem += words;
    diagnostic
}

/// Makes the next words of the remedy, which start with a capital letter, a sentence of their own.
pub fn end_sentence(diagnostic: Diagnostic) -> Diagnostic {
    if diagnostic.remedy.is_empty() { diagnostic } else { diagnostic.remedy(". ") }
}

/// Adds these options to the remedy, with commas between them.
pub fn list_options(diagnostic: Diagnostic, options: &[&'static str]) -> Diagnostic {
    options.iter().enumerate().fold(diagnostic, |diagnostic, (index, option)| {
        diagnostic.suggest(if index == 0 { "{}" } else { ", {}" }, [Setting::named(option)])
    })
}

pub fn example_columns() -> Setting {
    Setting::to("columns", "time=0,op=1,offset=2,size=3")
}

pub fn saturated_mode() -> Setting {
    Setting::to("mode", "saturated")
}
