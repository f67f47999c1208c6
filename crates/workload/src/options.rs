//! The trace options, as the command line, Python and study files name them.

use flashlane_base::decimal::Decimal;
use flashlane_base::nearest;
use flashlane_base::units::{SECTOR_BYTES, parse_bytes, parse_duration_ns};

use crate::table::ColumnChoice;
use crate::{Error, MAX_REQUEST_BYTES, formats};

/// How to read and replay a workload. What is left unset is detected.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Options {
    pub(crate) format: Option<&'static str>,
    pub(crate) time_unit_ns: Option<u64>,
    pub(crate) offset_unit_bytes: Option<u64>,
    pub(crate) size_unit_bytes: Option<u64>,
    pub(crate) columns: Option<ColumnChoice>,
    pub(crate) read_ops: Vec<String>,
    pub(crate) write_ops: Vec<String>,
    pub(crate) disk: Option<u32>,
    pub(crate) concat_disks: bool,
    pub(crate) refuse_out_of_range: bool,
    pub(crate) limit: Option<u64>,
    pub(crate) speed: Option<f64>,
}

impl Options {
    pub const NAMES: [&str; 12] = [
        "format",
        "time_unit",
        "offset_unit",
        "size_unit",
        "columns",
        "read_op",
        "write_op",
        "disk",
        "disks",
        "out_of_range",
        "limit",
        "speed",
    ];

    /// Sets one option from its text, such as `("time_unit", "us")`.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), Error> {
        let name = choose(name, Self::NAMES)
            .map_err(|why| crate::bad_input(format!("unknown trace option: {why}")))?;
        self.set_known(name, value.trim())
            .map_err(|why| crate::bad_input(format!("--{}: {why}", name.replace('_', "-"))))
    }

    fn set_known(&mut self, name: &str, value: &str) -> Result<(), String> {
        match name {
            "format" => self.format = Some(choose(value, formats::names())?),
            "time_unit" => self.time_unit_ns = Some(time_unit(value)?),
            "offset_unit" => self.offset_unit_bytes = Some(byte_unit(value)?),
            "size_unit" => self.size_unit_bytes = Some(byte_unit(value)?),
            "columns" => self.columns = Some(ColumnChoice::parse(value)?),
            "read_op" => self.read_ops = op_values(value, &self.write_ops)?,
            "write_op" => self.write_ops = op_values(value, &self.read_ops)?,
            "disk" => self.disk = Some(disk(value)?),
            "disks" => self.concat_disks = choose(value, ["overlay", "concat"])? == "concat",
            "out_of_range" => {
                self.refuse_out_of_range = choose(value, ["wrap", "error"])? == "error";
            }
            "limit" => self.limit = Some(limit(value)?),
            _ => self.speed = Some(speed(value)?).filter(|&speed| speed != 1.0),
        }
        Ok(())
    }

    /// These options, with units of time, offset and size from the file where they give none.
    pub(crate) fn with_units(&self, [time, offset, size]: [Option<u64>; 3]) -> Self {
        Self {
            time_unit_ns: self.time_unit_ns.or(time),
            offset_unit_bytes: self.offset_unit_bytes.or(offset),
            size_unit_bytes: self.size_unit_bytes.or(size),
            ..self.clone()
        }
    }

    /// The flags among `names` that are set, for a warning that they do nothing here.
    pub(crate) fn unused_warning(&self, names: &[&str], input: &str) -> Option<String> {
        let is_set = [
            self.format.is_some(),
            self.time_unit_ns.is_some(),
            self.offset_unit_bytes.is_some(),
            self.size_unit_bytes.is_some(),
            self.columns.is_some(),
            !self.read_ops.is_empty(),
            !self.write_ops.is_empty(),
            self.disk.is_some(),
            self.concat_disks,
        ];
        let flags: Vec<_> = (Self::NAMES.iter().zip(is_set))
            .filter(|(name, is_set)| *is_set && names.contains(name))
            .map(|(name, _)| format!("--{}", name.replace('_', "-")))
            .collect();
        (!flags.is_empty()).then(|| format!("{}: no effect on {input}", flags.join(", ")))
    }
}

/// The choice that `word` spells, in any letter case.
pub(crate) fn choose(
    word: &str,
    choices: impl IntoIterator<Item = &'static str>,
) -> Result<&'static str, String> {
    let choices: Vec<_> = choices.into_iter().collect();
    choices.iter().copied().find(|choice| choice.eq_ignore_ascii_case(word)).ok_or_else(|| {
        let hint = nearest(word, choices.iter().copied())
            .map_or(String::new(), |near| format!("; did you mean '{near}'?"));
        format!("'{word}' is not one of {}{hint}", choices.join(", "))
    })
}

fn time_unit(value: &str) -> Result<u64, String> {
    let unit_ns = parse_duration_ns(value).or_else(|_| parse_duration_ns(&format!("1 {value}")));
    unit_ns.ok().filter(|&ns| ns > 0).ok_or_else(|| {
        format!("'{value}' is not a unit of time: write ns, us, ms, s or a duration such as 100ns")
    })
}

fn byte_unit(value: &str) -> Result<u64, String> {
    let unit_bytes = match value.to_lowercase().as_str() {
        "byte" | "bytes" => Ok(1),
        "sector" | "sectors" => Ok(SECTOR_BYTES),
        _ => parse_bytes(value).or_else(|_| parse_bytes(&format!("1 {value}"))),
    };
    let is_sound =
        |&bytes: &u64| !value.is_empty() && (1..=MAX_REQUEST_BYTES.into()).contains(&bytes);
    unit_bytes.ok().filter(is_sound).ok_or_else(|| {
        format!("'{value}' is not a unit of size: write bytes, sectors or a size such as 4KiB")
    })
}

fn op_values(value: &str, opposite: &[String]) -> Result<Vec<String>, String> {
    let values: Vec<_> = value.split(',').map(|value| value.trim().to_lowercase()).collect();
    if values.iter().any(String::is_empty) {
        return Err("give the op column's value, or several with commas, such as R,RS".into());
    }
    match values.iter().find(|value| opposite.contains(value)) {
        Some(both) => Err(format!("'{both}' cannot mean both a read and a write")),
        None => Ok(values),
    }
}

fn disk(value: &str) -> Result<u32, String> {
    let linux_device = || {
        let (major, minor) = value.split_once([',', ':'])?;
        formats::linux_device(major.parse().ok()?, minor.parse().ok()?)
    };
    value.parse().ok().or_else(linux_device).ok_or_else(|| {
        format!("'{value}' is not a disk: write its number, or a Linux device such as 8,16")
    })
}

fn limit(value: &str) -> Result<u64, String> {
    let number = Decimal::parse(&value.replace('_', "")).filter(|_| !value.contains(','));
    let count = number.and_then(|number| number.times(1)).filter(|count| count.is_exact);
    (count.map(|count| count.value).filter(|&count| count > 0)).ok_or_else(|| {
        format!("'{value}' is not a count of requests: write a whole number above 0")
    })
}

fn speed(value: &str) -> Result<f64, String> {
    value.parse().ok().filter(|speed: &f64| speed.is_normal() && *speed > 0.0).ok_or_else(|| {
        format!("'{value}' is not a factor above 0: 2 replays twice as fast, 0.5 half as fast")
    })
}
