//! The kinds of value that keys take: how each is read, checked, described and written back.

use std::fmt::Display;
use std::ops::RangeInclusive;

use serde_json::Value;

use crate::diagnostic::Diagnostic;
use crate::suggest::nearest;
use crate::units::{
    YEAR_NS, format_bytes, format_duration_ns, format_si, parse_bytes, parse_duration_ns,
    parse_share, parse_si,
};

const BAD_VALUE: &str = "bad-value";

type Parser<T> = dyn Fn(&str) -> Result<T, Diagnostic> + Send + Sync;
type Printer<T> = dyn Fn(&T) -> Value + Send + Sync;

/// One kind of value. `parse` reads back exactly what `show` wrote.
pub struct Codec<T> {
    /// The values in words, such as "a whole number from 1 to 64".
    pub accepts: String,
    /// All the values, when they have names.
    pub choices: Vec<Choice>,
    pub parse: Box<Parser<T>>,
    pub show: Box<Printer<T>>,
}

pub struct Choice {
    pub value: Value,
    pub help: &'static str,
}

impl<T: 'static> Codec<T> {
    /// Also takes `word`, which stands for no value.
    pub fn or(self, word: &'static str) -> Codec<Option<T>> {
        let Codec { accepts, choices, parse, show } = self;
        Codec {
            accepts: format!("{accepts}, or `{word}`"),
            choices,
            parse: Box::new(move |text| {
                if text.eq_ignore_ascii_case(word) {
                    return Ok(None);
                }
                parse(text)
                    .map(Some)
                    .map_err(|error| error.remedy(format!("; or write \"{word}\"")))
            }),
            show: Box::new(move |value| value.as_ref().map_or(word.into(), &show)),
        }
    }
}

pub fn count(range: RangeInclusive<u32>) -> Codec<u32> {
    let parse = |text: &str| {
        // Spreadsheets and data frames turn 4 into 4.0.
        let digits = text.strip_suffix(".0").unwrap_or(text).replace('_', "");
        digits.parse().map_err(|_| String::new())
    };
    ranged("a whole number", range, parse, |&count| count.into())
}

/// A size in bytes, in a field of any width.
pub fn size<T>(range: RangeInclusive<T>) -> Codec<T>
where
    T: Copy + PartialOrd + TryFrom<u64> + Into<u64> + Send + Sync + 'static,
{
    let parse = |text: &str| parse_bytes(text)?.try_into().map_err(|_| String::new());
    ranged("a size", range, parse, |&bytes| format_bytes(bytes.into()).into())
}

impl Codec<u32> {
    /// Takes only multiples of 512 bytes.
    pub fn in_sectors(self) -> Self {
        let parse = move |text: &str| match (self.parse)(text)? {
            bytes if bytes % 512 == 0 => Ok(bytes),
            bytes => Err(Diagnostic::new(
                BAD_VALUE,
                format!("'{text}' is {bytes} bytes, not a multiple of 512"),
            )
            .remedy("write a size such as 4KiB (a kB is 1,000 bytes)")),
        };
        let accepts = format!("{}, a multiple of 512B", self.accepts);
        Codec { accepts, parse: Box::new(parse), ..self }
    }
}

pub fn duration() -> Codec<u64> {
    let show = |&ns: &u64| format_duration_ns(ns).into();
    ranged("a time", 1..=1_000_000_000, parse_duration_ns, show)
}

/// A time that may be 0.
pub fn delay() -> Codec<u64> {
    let show = |&ns: &u64| format_duration_ns(ns).into();
    ranged("a time", 0..=1_000_000_000, parse_duration_ns, show)
}

/// A time that may last years.
pub fn age(least_ns: u64) -> Codec<u64> {
    let show = |&ns: &u64| format_duration_ns(ns).into();
    ranged("a time", least_ns..=100 * YEAR_NS, parse_duration_ns, show)
}

pub fn number(range: RangeInclusive<f64>) -> Codec<f64> {
    ranged("a number", range, |text| text.parse().map_err(|_| String::new()), |&it| it.into())
}

pub fn power() -> Codec<f64> {
    ranged("a power", 0.0..=1000.0, |text| parse_si(text, "W"), |&it| format_si(it, "W").into())
}

pub fn energy() -> Codec<f64> {
    ranged("an energy", 0.0..=1.0, |text| parse_si(text, "J"), |&it| format_si(it, "J").into())
}

/// An energy that may also be written with `/B`.
pub fn energy_per_byte() -> Codec<f64> {
    let parse = |text: &str| parse_si(text.strip_suffix("/B").unwrap_or(text), "J");
    ranged("an energy", 0.0..=1e-3, parse, |&it| format_si(it, "J").into())
}

pub fn share(most: f64) -> Codec<f64> {
    ranged("a share", 0.0..=most, parse_share, |&share| share.into())
}

pub fn transfer_rate() -> Codec<u64> {
    let parse = |text: &str| {
        let amount = text.to_ascii_uppercase().strip_suffix("T/S").map(|n| format!("{n}B"));
        amount
            .and_then(|amount| parse_bytes(&amount).ok())
            .ok_or_else(|| format!("'{text}' is not a bus rate: write MT/s or GT/s, as in 200MT/s"))
    };
    ranged("a rate", 1_000_000..=100_000_000_000, parse, |&rate| format_rate(rate, "T/s"))
}

pub fn byte_rate() -> Codec<u64> {
    let parse = |text: &str| {
        // Links are often quoted in bits, so a small b is not taken for bytes.
        let amount = text.strip_suffix("/s").filter(|amount| amount.ends_with('B'));
        amount.and_then(|amount| parse_bytes(amount).ok()).ok_or_else(|| {
            format!("'{text}' is not a rate in bytes: write MB/s or GB/s, as in 600MB/s")
        })
    };
    ranged("a rate", 1_000_000..=10_000_000_000_000, parse, |&rate| format_rate(rate, "B/s"))
}

fn format_rate(per_s: u64, unit: &str) -> Value {
    // Rates have at most 14 digits, so the shortest decimal of the quotient is exact.
    let (scale, prefix) = if per_s >= 2_000_000_000 { (1e9, 'G') } else { (1e6, 'M') };
    format!("{}{prefix}{unit}", per_s as f64 / scale).into()
}

pub fn flag() -> Codec<bool> {
    one_of(vec![(false.into(), false, ""), (true.into(), true, "")], PartialEq::eq)
}

/// One of a few whole numbers.
pub fn numbers(allowed: &[u32]) -> Codec<u32> {
    one_of(allowed.iter().map(|&number| (number.into(), number, "")).collect(), PartialEq::eq)
}

/// The variants of an enum, each with its name and help.
pub fn named<T>(options: &[(&'static str, T, &'static str)]) -> Codec<T>
where
    T: Copy + PartialEq + Send + Sync + 'static,
{
    let options = options.iter().map(|&(name, value, help)| (name.into(), value, help));
    one_of(options.collect(), PartialEq::eq)
}

/// The entries of a registry, such as the FTLs. `describe` gives an entry's name and help.
pub fn registered<T: Sync>(
    registry: &[&'static T],
    describe: fn(&T) -> (&'static str, &'static str),
) -> Codec<&'static T> {
    let options =
        registry.iter().map(|&entry| (describe(entry).0.into(), entry, describe(entry).1));
    one_of(options.collect(), move |a, b| describe(a).0 == describe(b).0)
}

/// Values that name themselves, and are too many to list in a message.
pub fn listed<T: Display + 'static>(
    accepts: &'static str,
    all: Vec<T>,
    parse: fn(&str) -> Option<T>,
) -> Codec<T> {
    let show = |value: &T| Value::from(value.to_string());
    Codec {
        accepts: accepts.into(),
        choices: all.iter().map(|value| Choice { value: show(value), help: "" }).collect(),
        parse: Box::new(move |text| parse(text).ok_or_else(|| refusal(text, accepts))),
        show: Box::new(show),
    }
}

/// An ordered quantity. An empty error from `parse` stands for "out of range".
fn ranged<T: PartialOrd + Send + Sync + 'static>(
    noun: &str,
    range: RangeInclusive<T>,
    parse: fn(&str) -> Result<T, String>,
    show: fn(&T) -> Value,
) -> Codec<T> {
    let [least, most] = [range.start(), range.end()].map(|end| plain(&show(end)));
    let accepts = format!("{noun} from {least} to {most}");
    let wanted = accepts.clone();
    let parse = move |text: &str| match parse(text) {
        Ok(value) if range.contains(&value) => Ok(value),
        Err(problem) if !problem.is_empty() => {
            Err(Diagnostic::new(BAD_VALUE, problem).remedy(format!("it takes {wanted}")))
        }
        _ => Err(refusal(text, &wanted)),
    };
    Codec { accepts, choices: Vec::new(), parse: Box::new(parse), show: Box::new(show) }
}

fn one_of<T: Copy + Send + Sync + 'static>(
    options: Vec<(Value, T, &'static str)>,
    same: impl Fn(&T, &T) -> bool + Send + Sync + 'static,
) -> Codec<T> {
    let names: Vec<String> = options.iter().map(|option| plain(&option.0)).collect();
    let accepts = match &names[..] {
        [most @ .., last] if !most.is_empty() => format!("`{}` or `{last}`", most.join("`, `")),
        _ => format!("`{}`", names.concat()),
    };
    let choices = options.iter().map(|(value, _, help)| Choice { value: value.clone(), help });
    let values: Vec<T> = options.iter().map(|option| option.1).collect();
    let wanted = accepts.clone();
    let parse = move |text: &str| {
        let found = names.iter().position(|name| name.eq_ignore_ascii_case(text));
        found.map(|index| values[index]).ok_or_else(|| {
            let near = nearest(text, names.iter().map(String::as_str));
            let hint = near.map(|near| format!("; did you mean {near}?")).unwrap_or_default();
            refusal(text, &wanted).remedy(hint)
        })
    };
    Codec {
        accepts,
        choices: choices.collect(),
        parse: Box::new(parse),
        show: Box::new(move |value| {
            options
                .iter()
                .find(|option| same(&option.1, value))
                .map_or(Value::Null, |o| o.0.clone())
        }),
    }
}

fn refusal(text: &str, accepts: &str) -> Diagnostic {
    Diagnostic::new(BAD_VALUE, format!("'{text}' is not allowed"))
        .remedy(format!("write {}", accepts.replace('`', "")))
}

/// The items of a list in brackets, as TOML, JSON or Python spells one, with or without quotes.
pub fn list_items(text: &str) -> Option<impl Iterator<Item = &str>> {
    let inside = text.strip_prefix(['[', '('])?.strip_suffix([']', ')'])?;
    let items = inside.trim().split_terminator(',');
    Some(items.map(|item| item.trim().trim_matches(['"', '\''])))
}

/// A value without the quotes of a string.
pub fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

/// Users' text, short enough and safe enough for one line of a message.
pub fn excerpt(text: &str) -> String {
    const MOST_CHARS: usize = 80;
    let printable = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let more = text.chars().nth(MOST_CHARS).map(|_| '…');
    printable.take(MOST_CHARS).chain(more).collect()
}
