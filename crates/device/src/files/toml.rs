//! Our own format: TOML whose tables and keys are the schema's.

use flashlane_base::Diagnostic;
use flashlane_base::keys::excerpt;
use toml::de::{DeTable, DeValue};

use super::document::{Assignment, Document, MAX_SETTINGS, NO_EFFECT, Source};
use crate::schema::find_key;

/// The version of this format. A file that names none is of version 1.
const SCHEMA: u32 = 1;

pub fn parse(source: Source) -> Result<Document, Diagnostic> {
    let root = DeTable::parse(source.text).map_err(|error| syntax_error(source, &error))?;
    let mut found = Vec::new();
    flatten(root.get_ref(), "", &mut found);
    found.sort_by_key(|&(offset, ..)| offset);
    if let Some(index) = found.iter().position(|(_, key, _)| key == "schema") {
        let (offset, _, version) = found.remove(index);
        if scalar(version) != Some(SCHEMA.to_string()) {
            let problem = format!("this Flashlane reads schema = {SCHEMA}");
            return Err(source
                .error(offset, "later-format", problem)
                .remedy("upgrade for a later one"));
        }
    }
    if found.len() > MAX_SETTINGS {
        return Err(source.too_many_settings());
    }
    let mut settings: Vec<Assignment> = Vec::new();
    for (offset, key, value) in found {
        let takes_list = find_key(&key).is_ok_and(|key| key.takes_list);
        let Some(value) = scalar(value).or_else(|| list(value).filter(|_| takes_list)) else {
            let problem = format!("{} takes one number, word or quantity", excerpt(&key));
            return Err(source
                .error(offset, "bad-value", problem)
                .remedy("a study's [vary] table takes lists"));
        };
        if settings.iter().any(|earlier| earlier.key == key) {
            return Err(source
                .error(offset, "set-twice", format!("{} is set twice", excerpt(&key)))
                .remedy("keep one"));
        }
        let quiet = line_at(source.text, offset).contains(NO_EFFECT);
        settings.push(Assignment {
            key,
            value,
            place: Some(source.place(offset)),
            peer_name: None,
            quiet,
        });
    }
    Ok(Document { settings, ..Document::default() })
}

fn flatten<'a>(
    table: &'a DeTable,
    prefix: &str,
    found: &mut Vec<(usize, String, &'a DeValue<'a>)>,
) {
    for (name, value) in table {
        let key = format!("{prefix}{}", excerpt(name.get_ref()));
        match value.get_ref() {
            DeValue::Table(inner) => flatten(inner, &format!("{key}."), found),
            value => found.push((name.span().start, key, value)),
        }
    }
}

fn scalar(value: &DeValue) -> Option<String> {
    match value {
        DeValue::String(text) => Some(text.to_string()),
        DeValue::Integer(number) => Some(
            i128::from_str_radix(number.as_str(), number.radix())
                .map_or_else(|_| number.to_string(), |number| number.to_string()),
        ),
        DeValue::Float(number) => Some(number.as_str().into()),
        DeValue::Boolean(flag) => Some(flag.to_string()),
        _ => None,
    }
}

fn list(value: &DeValue) -> Option<String> {
    let items = value.as_array()?.iter().map(|item| scalar(item.get_ref()));
    Some(format!("[{}]", items.collect::<Option<Vec<_>>>()?.join(",")))
}

fn syntax_error(source: Source, error: &toml::de::Error) -> Diagnostic {
    let offset = error.span().map_or(0, |span| span.start);
    let line = line_at(source.text, offset);
    let bare = line.split('#').next().and_then(|code| code.split_once('='));
    let remedy = match bare.map(|(key, value)| (key.trim(), value.trim())) {
        Some((key, value)) if needs_quotes(value) => {
            let value = value.trim_matches(['“', '”', '‘', '’']);
            format!("put the value in plain quotes: {} = \"{}\"", excerpt(key), excerpt(value))
        }
        _ => "correct the line".into(),
    };
    let problem = error.message().trim();
    source
        .error(offset, "not-toml", format!("`{}` is not TOML ({problem})", excerpt(line.trim())))
        .remedy(remedy)
}

fn needs_quotes(value: &str) -> bool {
    let is_toml = DeValue::parse(value).is_ok();
    !is_toml && !value.is_empty() && !value.contains(['"', '\'', '[', '{', ','])
}

fn line_at(text: &str, offset: usize) -> &str {
    let start = text.get(..offset).and_then(|before| before.rfind('\n')).map_or(0, |end| end + 1);
    text[start..].lines().next().unwrap_or_default()
}
