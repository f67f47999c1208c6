//! A mix file: TOML with a table `[tenants.NAME]` for each tenant.

use std::ops::RangeInclusive;

use flashlane_base::keys::excerpt;
use flashlane_base::units::{parse_bytes, parse_share};
use flashlane_base::{Diagnostic, nearest};
use toml::de::{DeTable, DeValue};

use super::document::Document;
use super::member::{Extent, Member, Source, numbers};
use crate::options::Layout;
use crate::tenant::{MAX_JOBS, MAX_QUEUE_DEPTH, Pacing};
use crate::{Error, Options, generator};

/// The version of this format. A file that names none is of version 1.
const SCHEMA: &str = "1";
const KEYS: [&str; 10] = [
    "workload",
    "mode",
    "queue_depth",
    "rate",
    "offset",
    "span",
    "hint",
    "weight",
    "channels",
    "chips",
];
const LIST: &str = "a list of numbers from 0, such as [0, 1]";

/// The tenants in the order of the file. `options` are the defaults of their trace options.
pub fn parse(document: &Document, options: &Options) -> Result<Vec<(Member, Source)>, Diagnostic> {
    let root = DeTable::parse(&document.text).map_err(|error| {
        let at_byte = error.span().map_or(0, |span| span.start);
        Diagnostic::new(
            "not-toml",
            format!("this is not TOML ({})", excerpt(error.message().trim())),
        )
        .at(document.place(at_byte))
        .remedy("correct the line; a word or a quantity needs plain quotes, as in span = \"4GiB\"")
    })?;
    let mut members = Vec::new();
    for (key, at_byte, value) in in_order(root.get_ref()) {
        if key == "schema" {
            if text_of(value) == SCHEMA {
                continue;
            }
            let problem = format!("this Flashlane reads schema = {SCHEMA}");
            let error = Diagnostic::new("later-format", problem).at(document.place(at_byte));
            return Err(error.remedy("upgrade for a later one"));
        }
        let ("tenants", DeValue::Table(tenants)) = (key, value) else {
            let error = bad_value(format!("'{}' is not in a tenant's table", excerpt(key)));
            return Err(error.at(document.place(at_byte)).remedy(EXAMPLE));
        };
        if tenants.len() > MAX_JOBS {
            let problem = format!("over the limit of {MAX_JOBS} tenants");
            return Err(Diagnostic::new("too-many-jobs", problem).at(document.file()));
        }
        for (name, at_byte, table) in in_order(tenants) {
            let member = Member::new(excerpt(name), document.place(at_byte));
            let is_plain = !name.trim().is_empty() && member.name == name;
            let Some(table) = table.as_table().filter(|_| is_plain) else {
                let error = bad_value("it needs a short, plain name and a table of its own");
                return Err(member.blame(error.remedy(EXAMPLE)));
            };
            members.push(tenant(member, table, document, options)?);
        }
    }
    if members.is_empty() {
        return Err(bad_value("the mix has no tenants").at(document.file()).remedy(EXAMPLE));
    }
    Ok(members)
}

const EXAMPLE: &str = "write [tenants.NAME], and below it workload = \"trace.csv\"";

fn in_order<'a>(table: &'a DeTable) -> Vec<(&'a str, usize, &'a DeValue<'a>)> {
    let entries =
        table.iter().map(|(key, value)| (&**key.get_ref(), key.span().start, value.get_ref()));
    let mut entries: Vec<_> = entries.collect();
    entries.sort_by_key(|&(_, at_byte, _)| at_byte);
    entries
}

/// A tenant whose keys are still being read.
struct Draft {
    member: Member,
    options: Options,
    workload: Option<String>,
    is_timed: Option<bool>,
    queue_depth: Option<u32>,
}

fn tenant(
    member: Member,
    table: &DeTable,
    document: &Document,
    options: &Options,
) -> Result<(Member, Source), Diagnostic> {
    let options = Options { format: None, scenario: None, ..options.clone() };
    let mut draft = Draft { member, options, workload: None, is_timed: None, queue_depth: None };
    for (key, at_byte, value) in in_order(table) {
        let set = draft.set(key, text_of(value).trim());
        set.map_err(|why| draft.member.blame(as_keys(why).at(document.place(at_byte))))?;
    }
    let Draft { mut member, mut options, workload, is_timed, queue_depth } = draft;
    let is_limited = queue_depth.is_some() || member.rate_iops.is_some();
    member.pacing = match is_timed {
        Some(true) if is_limited => {
            let error = bad_value("a timed tenant has no queue_depth or rate");
            return Err(member.blame(error.remedy("remove them, or set mode = \"saturated\"")));
        }
        Some(true) => Some(Pacing::Timed),
        None if !is_limited => None,
        _ => Some(Pacing::Saturated { queue_depth }),
    };
    let Some(workload) = workload.filter(|name| !name.is_empty()) else {
        let remedy = "add workload = \"trace.csv\" or workload = \"synthetic:reads=50%\"";
        return Err(member.blame(bad_value("it has no workload").remedy(remedy)));
    };
    let is_path = workload != "-" && generator::parse(&workload).is_none();
    if generator::parse(&workload).is_some() && !table.contains_key("layout") {
        // A layout for the whole mix is meant for its traces.
        options.layout = Layout::Recorded;
    }
    let name = if is_path { document.folder.join(workload).into() } else { workload.into() };
    Ok((member, Source::Named(name, Box::new(options))))
}

impl Draft {
    fn set(&mut self, key: &str, value: &str) -> Result<(), Diagnostic> {
        if Options::NAMES.contains(&key) {
            return self.options.set(key, value).map_err(|error| match error {
                Error::Input(why) | Error::Failed(why) => *why,
                Error::Interrupted => unreachable!("setting an option waits for nothing"),
            });
        } else if !KEYS.contains(&key) {
            let remedy = match nearest(key, KEYS.into_iter().chain(Options::NAMES)) {
                Some(near) => format!("did you mean '{near}'?"),
                None => format!("choose from {}, or a trace option", KEYS.join(", ")),
            };
            let problem = format!("unknown key '{}'", excerpt(key));
            return Err(Diagnostic::new("unknown-tenant-key", problem).remedy(remedy));
        }
        self.set_own(key, value)
            .map_err(|expected| bad_value(format!("{key}: '{}' is not {expected}", excerpt(value))))
    }

    /// Fails with what the value should have been.
    fn set_own(&mut self, key: &str, value: &str) -> Result<(), String> {
        let member = &mut self.member;
        match key {
            "workload" => self.workload = Some(value.into()),
            "mode" if ["timed", "saturated"].iter().any(|it| it.eq_ignore_ascii_case(value)) => {
                self.is_timed = Some(value.eq_ignore_ascii_case("timed"))
            }
            "mode" => return Err("timed or saturated".into()),
            "queue_depth" => self.queue_depth = Some(whole(value, 1..=MAX_QUEUE_DEPTH)? as u32),
            "rate" => {
                let iops = value.replace('_', "").parse().ok();
                let iops = iops.filter(|iops| (1e-6..=1e12).contains(iops));
                member.rate_iops = Some(iops.ok_or("a number of requests a second, above 0")?);
            }
            "offset" => member.offset = Some(extent(value)?),
            "span" => member.span = Some(extent(value)?),
            "hint" => member.hint = whole(value, 0..=u8::MAX.into())? as u8,
            "weight" => member.qos.weight = whole(value, 1..=u16::MAX.into())? as u32,
            "channels" => member.qos.channels = Some(numbers(value).ok_or(LIST)?),
            "chips" => member.qos.chips = Some(numbers(value).ok_or(LIST)?),
            _ => unreachable!("{key} is listed as a key but never read"),
        }
        Ok(())
    }
}

/// A value as the command line spells it.
fn text_of(value: &DeValue) -> String {
    let joined = |items: Vec<String>| items.join(",");
    match value {
        DeValue::String(text) => text.to_string(),
        DeValue::Integer(number) => i128::from_str_radix(number.as_str(), number.radix())
            .map_or_else(|_| number.to_string(), |number| number.to_string()),
        DeValue::Float(number) => number.as_str().into(),
        DeValue::Boolean(flag) => flag.to_string(),
        DeValue::Datetime(time) => time.to_string(),
        DeValue::Array(items) => joined(items.iter().map(|item| text_of(item.get_ref())).collect()),
        DeValue::Table(table) => joined(
            in_order(table)
                .iter()
                .map(|(key, _, item)| format!("{key}={}", text_of(item)))
                .collect(),
        ),
    }
}

fn whole(text: &str, range: RangeInclusive<u64>) -> Result<u64, String> {
    let number = text.trim().parse().ok().filter(|number| range.contains(number));
    number.ok_or_else(|| format!("a whole number from {} to {}", range.start(), range.end()))
}

fn extent(text: &str) -> Result<Extent, String> {
    let extent = match text.ends_with('%') {
        true => parse_share(text).map(Extent::Share),
        false => parse_bytes(text).map(Extent::Bytes),
    };
    extent.map_err(|_| "a size such as \"40GiB\", or a share of the drive such as \"25%\"".into())
}

fn bad_value(problem: impl Into<String>) -> Diagnostic {
    Diagnostic::new("bad-tenant-value", problem)
}

/// Spells the trace options that a diagnostic names as a tenant's keys, which is where they go.
pub fn as_keys(why: Diagnostic) -> Diagnostic {
    why.spelling(|setting| {
        let value = setting.value.as_ref().map(|value| format!(" = \"{value}\""));
        let is_key = Options::NAMES.contains(&setting.key) || KEYS.contains(&setting.key);
        is_key.then(|| format!("{}{}", setting.key, value.unwrap_or_default()))
    })
}
