//! Reads the trace options from their text.

use flashlane_base::decimal::Decimal;
use flashlane_base::units::{SECTOR_BYTES, parse_bytes, parse_duration_ns};
use flashlane_base::{Diagnostic, Setting, nearest};

use crate::experiment::Kind;
use crate::options::{COLUMN_PARTS, ColumnChoice, Layout};
use crate::request::linux_device;
use crate::wording::example_columns;
use crate::{Error, MAX_REQUEST_BYTES, Options, formats};

impl Options {
    /// Sets one option from its text, such as `("time_unit", "us")`.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), Error> {
        let name = choose(name, Self::NAMES).map_err(|why| Diagnostic {
            code: "unknown-option",
            ..why.about("unknown trace option")
        })?;
        self.set_known(name, value.trim())
            .map_err(|why| why.about_setting(Setting::named(name)).into())
    }

    fn set_known(&mut self, name: &str, value: &str) -> Result<(), Diagnostic> {
        match name {
            "format" => {
                self.format =
                    Some(choose(value, formats::names().chain(Kind::ALL.map(Kind::name)))?)
            }
            "time_unit" => self.time_unit_ns = Some(time_unit(value)?),
            "offset_unit" => self.offset_unit_bytes = Some(byte_unit(value)?),
            "size_unit" => self.size_unit_bytes = Some(byte_unit(value)?),
            "columns" => self.columns = Some(columns(value)?),
            "read_op" => self.read_ops = op_values(value, &self.write_ops)?,
            "write_op" => self.write_ops = op_values(value, &self.read_ops)?,
            "disk" => self.disk = Some(disk(value)?),
            "disks" => {
                self.overlay_disks = Some(choose(value, ["overlay", "concat"])? == "overlay")
            }
            "layout" => {
                self.layout = match choose(value, ["recorded", "compact", "tiled"])? {
                    "recorded" => Layout::Recorded,
                    "compact" => Layout::Compact,
                    _ => Layout::Tiled,
                }
            }
            "out_of_range" => self.wrap = Some(choose(value, ["wrap", "error"])? == "wrap"),
            "limit" => self.limit = Some(limit(value)?),
            "scenario" => self.scenario = Some(scenario(value)?),
            _ => self.speed = Some(speed(value)?).filter(|&speed| speed != 1.0),
        }
        Ok(())
    }
}

fn bad_value(problem: impl Into<String>) -> Diagnostic {
    Diagnostic::new("bad-option-value", problem)
}

/// The choice that `word` spells, in any letter case.
fn choose(
    word: &str,
    choices: impl IntoIterator<Item = &'static str>,
) -> Result<&'static str, Diagnostic> {
    let choices: Vec<_> = choices.into_iter().collect();
    choices.iter().copied().find(|choice| choice.eq_ignore_ascii_case(word)).ok_or_else(|| {
        let error = bad_value(format!("'{word}' is not one of {}", choices.join(", ")));
        match nearest(word, choices.iter().copied()) {
            Some(near) => error.remedy(format!("did you mean '{near}'?")),
            None => error,
        }
    })
}

fn time_unit(value: &str) -> Result<u64, Diagnostic> {
    let unit_ns = parse_duration_ns(value).or_else(|_| parse_duration_ns(&format!("1 {value}")));
    unit_ns.ok().filter(|&ns| ns > 0).ok_or_else(|| {
        bad_value(format!("'{value}' is not a unit of time"))
            .remedy("write ns, us, ms, s or a duration such as 100ns")
    })
}

fn byte_unit(value: &str) -> Result<u64, Diagnostic> {
    let unit_bytes = match value.to_lowercase().as_str() {
        "byte" | "bytes" => Ok(1),
        "sector" | "sectors" => Ok(SECTOR_BYTES),
        _ => parse_bytes(value).or_else(|_| parse_bytes(&format!("1 {value}"))),
    };
    let is_sound =
        |&bytes: &u64| !value.is_empty() && (1..=MAX_REQUEST_BYTES.into()).contains(&bytes);
    unit_bytes.ok().filter(is_sound).ok_or_else(|| {
        bad_value(format!("'{value}' is not a unit of size"))
            .remedy("write bytes, sectors or a size such as 4KiB")
    })
}

fn columns(value: &str) -> Result<ColumnChoice, Diagnostic> {
    let mut choice = ColumnChoice::default();
    for pair in value.split(',') {
        let Some((part, column)) = pair.split_once('=').filter(|pair| !pair.1.trim().is_empty())
        else {
            return Err(bad_value("a column is missing")
                .remedy(format!("write '{pair}' as part=column, "))
                .suggest("such as {}, counted from 0 or by name", [example_columns()]));
        };
        let part = choose(part.trim(), COLUMN_PARTS)?;
        for (slot, _) in choice.0.iter_mut().zip(COLUMN_PARTS).filter(|(_, name)| *name == part) {
            if slot.replace(column.trim().to_owned()).is_some() {
                return Err(bad_value(format!("{part} is given twice")));
            }
        }
    }
    Ok(choice)
}

fn op_values(value: &str, opposite: &[String]) -> Result<Vec<String>, Diagnostic> {
    let values: Vec<_> = value.split(',').map(|value| value.trim().to_lowercase()).collect();
    if values.iter().any(String::is_empty) {
        return Err(bad_value("a value is missing")
            .remedy("give the op column's value, or several with commas, such as R,RS"));
    }
    match values.iter().find(|value| opposite.contains(value)) {
        Some(both) => Err(bad_value(format!("'{both}' cannot mean both a read and a write"))),
        None => Ok(values),
    }
}

fn disk(value: &str) -> Result<u32, Diagnostic> {
    let device = || {
        let (major, minor) = value.split_once([',', ':'])?;
        linux_device(major.parse().ok()?, minor.parse().ok()?)
    };
    value.parse().ok().or_else(device).ok_or_else(|| {
        bad_value(format!("'{value}' is not a disk"))
            .remedy("write its number, or a Linux device such as 8,16")
    })
}

fn limit(value: &str) -> Result<u64, Diagnostic> {
    let number = Decimal::parse(&value.replace('_', "")).filter(|_| !value.contains(','));
    let count = number.and_then(|number| number.times(1)).filter(|count| count.is_exact);
    (count.map(|count| count.value).filter(|&count| count > 0)).ok_or_else(|| {
        bad_value(format!("'{value}' is not a count of requests"))
            .remedy("write a whole number above 0")
    })
}

fn scenario(value: &str) -> Result<u32, Diagnostic> {
    value.parse().ok().filter(|&number| number > 0).ok_or_else(|| {
        bad_value(format!("'{value}' is not a scenario")).remedy("write its number, from 1")
    })
}

fn speed(value: &str) -> Result<f64, Diagnostic> {
    value.parse().ok().filter(|speed: &f64| speed.is_normal() && *speed > 0.0).ok_or_else(|| {
        bad_value(format!("'{value}' is not a factor above 0"))
            .remedy("2 replays twice as fast, 0.5 half as fast")
    })
}
