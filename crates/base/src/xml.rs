//! XML as a tree, read as leniently as MQSim reads it.
//!
//! MQSim's own files are not all well formed. Some have closing tags such as `</<Name>`, and one
//! has the markers of a merge conflict. So a closing tag ends the open element, whatever its name.

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::Event;

use crate::Diagnostic;
use crate::keys::excerpt;
use crate::text::place;

/// Bounds the recursion over the tree. MQSim's files are four deep.
const MAX_DEPTH: usize = 32;

#[derive(Debug, Default)]
pub struct Element {
    pub name: String,
    /// The byte at which its opening tag starts.
    pub offset: usize,
    /// Its own text, without that of its children.
    pub text: String,
    pub children: Vec<Element>,
}

impl Element {
    fn has_value_and_children(&self) -> bool {
        !self.children.is_empty() && self.text.trim_start().starts_with(char::is_alphanumeric)
    }
}

/// The outermost elements. `code` is that of any error.
pub fn parse(file: &str, text: &str, code: &'static str) -> Result<Vec<Element>, Diagnostic> {
    let refuse = |offset, problem: String, remedy| {
        Err(Diagnostic::new(code, problem).at(place(file, text, offset)).remedy(remedy))
    };
    // A conflict's marker would open a tag. Spaces in its place keep the offsets.
    let unmarked = text.replace("<<<<<<<", "       ");
    let mut reader = Reader::from_str(&unmarked);
    let config = reader.config_mut();
    config.allow_dangling_amp = true;
    config.check_end_names = false;
    config.expand_empty_elements = true;

    let (mut parents, mut open) = (Vec::new(), Element::default());
    loop {
        let offset = reader.buffer_position() as usize;
        match reader.read_event() {
            Ok(Event::Start(_)) if parents.len() == MAX_DEPTH => {
                return refuse(offset, "too many tags are open".into(), "close them");
            }
            Ok(Event::Start(tag)) => {
                let child = Element { name: tag.name().0.into(), offset, ..Element::default() };
                parents.push(std::mem::replace(&mut open, child));
            }
            // A setting that lacks its closing tag swallows those after it.
            Ok(Event::End(tag)) if tag.name().0 != open.name && open.has_value_and_children() => {
                let problem = format!("<{}> has a value, and holds others", excerpt(&open.name));
                return refuse(open.offset, problem, "is its closing tag missing?");
            }
            Ok(Event::End(_)) => {
                let parent = parents.pop().expect("the reader refuses a tag that closes nothing");
                let child = std::mem::replace(&mut open, parent);
                open.children.push(child);
            }
            Ok(Event::Text(part)) => open.text += &part,
            Ok(Event::CData(part)) => open.text += &part,
            Ok(Event::GeneralRef(name)) => {
                let written = format!("&{};", &*name);
                open.text += &unescape(&written).unwrap_or(written.as_str().into());
            }
            Ok(Event::DocType(_)) => {
                let problem = "XML entities are not expanded";
                return refuse(offset, problem.into(), "remove the DOCTYPE");
            }
            Ok(Event::Comment(_) | Event::Decl(_) | Event::PI(_) | Event::Empty(_)) => {}
            Ok(Event::Eof) if parents.is_empty() => return Ok(open.children),
            Ok(Event::Eof) => {
                let problem = format!("<{}> is never closed", excerpt(&open.name));
                return refuse(
                    open.offset,
                    problem,
                    "is a closing tag missing, or the file cut short?",
                );
            }
            Err(error) => {
                let remedy = "check the tags up to here; is the file cut short?";
                return refuse(offset, excerpt(&error.to_string()), remedy);
            }
        }
    }
}
