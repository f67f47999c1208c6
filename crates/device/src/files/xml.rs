//! The innermost elements of XML, read as leniently as MQSim reads them: a closing tag ends the
//! open element whatever it is named, and stray text counts for nothing.

use flashlane_base::Diagnostic;
use flashlane_base::keys::excerpt;

use super::document::{MAX_SETTINGS, Source};
use super::entry::Entry;

struct Element<'a> {
    name: &'a str,
    offset: usize,
    text: String,
    has_children: bool,
}

pub fn leaves(source: Source) -> Result<Vec<Entry>, Diagnostic> {
    let text = source.text;
    let refuse = |offset, problem: &str, remedy| {
        Err(source.error(offset, "not-xml", problem).remedy(remedy))
    };
    let (mut open, mut leaves, mut done) = (Vec::<Element>::new(), Vec::new(), 0);
    while let Some(offset) = text[done..].find('<').map(|found| done + found) {
        if let Some(element) = open.last_mut() {
            element.text += &text[done..offset];
        }
        let rest = &text[offset + 1..];
        if !rest.starts_with(|c: char| c.is_ascii_alphabetic() || "/?!_".contains(c)) {
            done = offset + 1;
            continue;
        }
        let ending = if rest.starts_with("!--") { "-->" } else { ">" };
        let Some((tag, after)) = rest.split_once(ending) else {
            return refuse(offset, "this tag or comment never ends", "is the file cut short?");
        };
        done = text.len() - after.len();
        if tag.starts_with("!DOCTYPE") {
            return refuse(offset, "XML entities are not expanded", "remove the DOCTYPE");
        }
        if !tag.starts_with(['/', '?', '!']) {
            open.last_mut().into_iter().for_each(|parent| parent.has_children = true);
            let name = tag.split([' ', '\t', '\n', '/']).next().unwrap_or_default();
            open.push(Element { name, offset, text: String::new(), has_children: false });
        }
        if tag.starts_with('/') || tag.ends_with('/') && !tag.starts_with(['?', '!']) {
            let Some(element) = open.pop() else {
                return refuse(offset, "this tag closes nothing", "check the tags above it");
            };
            if !element.has_children && !element.name.ends_with("_Parameter_Set") {
                leaves.push(Entry::new(element.name, &element.text, element.offset));
            } else if element.text.trim_start().starts_with(|c: char| c.is_alphanumeric())
                && !element.name.ends_with("_Parameter_Set")
            {
                let problem = format!("<{}> has a value, and holds others", excerpt(element.name));
                return refuse(element.offset, &problem, "is its closing tag missing?");
            }
        }
        if open.len() + leaves.len() > MAX_SETTINGS {
            return Err(source.too_many_settings());
        }
    }
    match open.pop() {
        Some(Element { name, offset, .. }) => {
            let problem = format!("<{}> is never closed", excerpt(name));
            refuse(offset, &problem, "is the file cut short?")
        }
        None => Ok(leaves),
    }
}
