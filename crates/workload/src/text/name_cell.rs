//! A tenant's name as one cell of CSV, which a spreadsheet shows as text and a reader gets back.

/// Whether a spreadsheet would take it for a formula, or it looks like such a name with its guard.
fn needs_guard(name: &str) -> bool {
    name.trim_start_matches('\'').starts_with(['=', '+', '-', '@', '\t', '\r'])
}

pub fn name_cell(name: &str) -> String {
    let is_plain = name.chars().all(|it| it.is_alphanumeric() || "_.-".contains(it));
    let guarded = if needs_guard(name) { format!("'{name}") } else { name.into() };
    if is_plain { guarded } else { format!("\"{}\"", guarded.replace('"', "\"\"")) }
}

/// The name in a field whose outer quotes have been taken off.
pub fn name_in(field: &str) -> std::borrow::Cow<'_, str> {
    let name = field.strip_prefix('\'').filter(|it| needs_guard(it)).unwrap_or(field);
    if name.contains('"') { name.replace("\"\"", "\"").into() } else { name.into() }
}
