//! The tags of a workload file. MQSim's own files are not all well-formed XML: some have closing
//! tags such as `</<Name>`, and one has the marks of a merge conflict.

use flashlane_base::Diagnostic;
use flashlane_base::keys::excerpt;

use crate::experiment::document::{Document, MQSIM_ROOT as ROOT};

const SCENARIO: &str = "IO_Scenario";
const SYNTHETIC: &str = "IO_Flow_Parameter_Set_Synthetic";
const TRACE: &str = "IO_Flow_Parameter_Set_Trace_Based";

pub struct FlowTags<'a> {
    pub is_synthetic: bool,
    pub at_byte: usize,
    pub fields: Vec<Field<'a>>,
}

pub struct Field<'a> {
    pub name: &'a str,
    pub value: &'a str,
    pub at_byte: usize,
}

/// The flows of each scenario.
pub fn scenarios(document: &Document) -> Result<Vec<Vec<FlowTags<'_>>>, Diagnostic> {
    let text = document.text.as_str();
    let refuse = |at_byte, problem: String, remedy| {
        Err(Diagnostic::new("bad-mqsim-workload", problem)
            .at(document.place(at_byte))
            .remedy(remedy))
    };
    let mut scenarios: Vec<Vec<FlowTags>> = Vec::new();
    // How many of the root, a scenario and a flow are open.
    let (mut depth, mut next_byte) = (0, 0);
    while let Some(at_byte) = text[next_byte..].find('<').map(|found| next_byte + found) {
        let rest = &text[at_byte + 1..];
        let is_tag = rest.starts_with(|c: char| c.is_ascii_alphabetic() || "/?!".contains(c));
        let ending = if rest.starts_with("!--") { "-->" } else { ">" };
        let Some((tag, after)) = rest.split_once(ending).filter(|_| is_tag) else {
            next_byte = if is_tag { text.len() } else { at_byte + 1 };
            continue;
        };
        next_byte = text.len() - after.len();
        let name =
            tag.trim_start_matches(['/', '<']).split([' ', '\t', '\n', '/']).next().unwrap_or("");
        match (tag.starts_with('/'), name, depth) {
            _ if tag.starts_with(['?', '!']) => {}
            (false, ROOT, 0) => depth = 1,
            (true, ROOT, 1) => return Ok(scenarios),
            (false, SCENARIO, 1) => {
                scenarios.push(Vec::new());
                depth = if tag.ends_with('/') { 1 } else { 2 };
            }
            (false, SYNTHETIC | TRACE, 2) => {
                let flow =
                    FlowTags { is_synthetic: name == SYNTHETIC, at_byte, fields: Vec::new() };
                scenarios.last_mut().expect("a scenario is open").push(flow);
                depth = 3;
            }
            (true, SCENARIO, 2) | (true, SYNTHETIC | TRACE, 3) => depth -= 1,
            (is_closing, _, 3) if ![ROOT, SCENARIO, SYNTHETIC, TRACE].contains(&name) => {
                let flow = scenarios
                    .last_mut()
                    .and_then(|flows| flows.last_mut())
                    .expect("a flow is open");
                let value = if tag.ends_with('/') {
                    ""
                } else {
                    after.split('<').next().unwrap_or("").trim()
                };
                flow.fields.extend((!is_closing).then_some(Field { name, value, at_byte }));
            }
            _ => {
                let problem = format!("<{}> does not belong here", excerpt(tag));
                return refuse(at_byte, problem, "check the tags above it");
            }
        }
    }
    refuse(text.len(), format!("the file ends before </{ROOT}>"), "is it cut short?")
}
