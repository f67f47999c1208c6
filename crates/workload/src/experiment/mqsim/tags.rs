//! The scenarios and flows in the XML of a workload file.

use flashlane_base::Diagnostic;
use flashlane_base::keys::excerpt;
use flashlane_base::xml::{self, Element};

use crate::experiment::document::{Document, MQSIM_ROOT};

const CODE: &str = "bad-mqsim-workload";
const SCENARIO: &str = "IO_Scenario";
pub const SYNTHETIC: &str = "IO_Flow_Parameter_Set_Synthetic";
const TRACE: &str = "IO_Flow_Parameter_Set_Trace_Based";

/// Each scenario's children are its flows, and theirs are their fields.
pub fn scenarios(document: &Document) -> Result<Vec<Element>, Diagnostic> {
    let expect = |element: &Element, names: &[&str]| {
        if names.contains(&element.name.as_str()) {
            return Ok(());
        }
        let problem = format!("<{}> does not belong here", excerpt(&element.name));
        let error = Diagnostic::new(CODE, problem).at(document.place(element.offset));
        Err(error.remedy("check the tags above it"))
    };
    let Some(root) = xml::parse(&document.name, &document.text, CODE)?.into_iter().next() else {
        let error = Diagnostic::new(CODE, format!("it has no <{MQSIM_ROOT}>")).at(document.file());
        return Err(error.remedy("is it cut short?"));
    };
    expect(&root, &[MQSIM_ROOT])?;
    for scenario in &root.children {
        expect(scenario, &[SCENARIO])?;
        for flow in &scenario.children {
            expect(flow, &[SYNTHETIC, TRACE])?;
            let mut inside_fields = flow.children.iter().flat_map(|field| &field.children);
            inside_fields.try_for_each(|element| expect(element, &[]))?;
        }
    }
    Ok(root.children)
}
