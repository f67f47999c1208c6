//! The flows of one scenario, as tenants.

use std::ops::RangeInclusive;
use std::path::Path;

use flashlane_base::keys::excerpt;
use flashlane_base::units::SECTOR_BYTES;
use flashlane_base::xml::Element;
use flashlane_base::{Diagnostic, Setting};

use super::tags::{SYNTHETIC, scenarios};
use crate::experiment::document::{Document, Remarks};
use crate::experiment::flow::{Addresses, End, Flow, Load};
use crate::experiment::member::{Member, Source, numbers};
use crate::request::MAX_ARRIVAL_NS;
use crate::tenant::{CacheMode, MAX_JOBS, MAX_QUEUE_DEPTH};
use crate::{MAX_REQUEST_BYTES, Options};

/// MQSim's weights, but that it serves `URGENT` before all else.
const WEIGHTS: [(&str, u32); 4] = [("URGENT", 255), ("HIGH", 4), ("MEDIUM", 2), ("LOW", 1)];
const CACHE_MODES: [(&str, CacheMode); 4] = [
    ("WRITE_CACHE", CacheMode::Writes),
    ("READ_CACHE", CacheMode::Reads),
    ("WRITE_READ_CACHE", CacheMode::ReadsAndWrites),
    ("TURNED_OFF", CacheMode::Off),
];
const FIELDS: &str = "\
    Priority_Class Device_Level_Data_Caching_Mode Channel_IDs Chip_IDs Die_IDs Plane_IDs \
     Initial_Occupancy_Percentage Working_Set_Percentage Synthetic_Generator_Type Read_Percentage \
     Address_Distribution Percentage_of_Hot_Region Generated_Aligned_Addresses \
     Address_Alignment_Unit Request_Size_Distribution Average_Request_Size Variance_Request_Size \
     Seed Average_No_of_Reqs_in_Queue Bandwidth Intensity Stop_Time Total_Requests_To_Generate \
     File_Path Percentage_To_Be_Executed Relay_Count Time_Unit";
const MAX_SECTORS: u64 = MAX_REQUEST_BYTES as u64 / SECTOR_BYTES;

pub fn parse(
    document: &Document,
    options: &Options,
    remarks: &mut Remarks,
) -> Result<Vec<(Member, Source)>, Diagnostic> {
    let scenarios = scenarios(document)?;
    let (count, chosen) = (scenarios.len(), options.scenario.unwrap_or(1));
    let of_file = |code, text: String| Diagnostic::new(code, text).at(document.file());
    let Some(Element { children: flows, .. }) = scenarios.get(chosen as usize - 1) else {
        let error = of_file(
            "no-such-scenario",
            format!("there is no scenario {chosen}: the file has {count}"),
        );
        return Err(error.suggest("set {}, which counts from 1", [Setting::named("scenario")]));
    };
    if !(1..=MAX_JOBS).contains(&flows.len()) {
        let problem =
            format!("scenario {chosen} has {} flows, and not 1 to {MAX_JOBS}", flows.len());
        return Err(of_file("bad-mqsim-workload", problem));
    } else if options.scenario.is_none() && count > 1 {
        let note = of_file("first-scenario", format!("this is the first of {count} scenarios"));
        remarks.note(note.suggest("choose another with {}", [Setting::named("scenario")]));
    }
    let readers: Vec<_> = flows.iter().map(|flow| Reader { document, flow }).collect();
    for name in ["Die_IDs", "Plane_IDs"] {
        let lists: Vec<_> = readers.iter().map(|it| it.list(name)).collect::<Result<_, _>>()?;
        let skips_one = |list: &Vec<u32>| list.last() != Some(&(list.len() as u32 - 1));
        if lists.iter().flatten().any(skips_one) || lists.iter().any(|list| *list != lists[0]) {
            let text =
                format!("{name} is passed over: a flow is confined only to channels and chips");
            remarks.warn(of_file("not-confined", text));
        }
    }
    let flow = |(number, reader): (usize, &Reader)| {
        let mut member = Member::new(format!("flow{number}"), document.place(reader.flow.offset));
        let source = reader.read(&mut member, options, remarks).map_err(|why| member.blame(why))?;
        Ok((member, source))
    };
    (1..).zip(&readers).map(flow).collect()
}

struct Reader<'a> {
    document: &'a Document,
    flow: &'a Element,
}

impl Reader<'_> {
    fn read(
        &self,
        member: &mut Member,
        options: &Options,
        remarks: &mut Remarks,
    ) -> Result<Source, Diagnostic> {
        for field in &self.flow.children {
            let warning =
                |code, text| Diagnostic::new(code, text).at(self.document.place(field.offset));
            let name = excerpt(&field.name);
            if !FIELDS.split_whitespace().any(|known| known == field.name) {
                remarks.warn(warning(
                    "unknown-mqsim-field",
                    format!("MQSim has no {name}, so it is passed over"),
                ));
            } else if self
                .field(&field.name)
                .is_some_and(|last| last.text.trim() != field.text.trim())
            {
                remarks.warn(warning(
                    "set-twice",
                    format!("{name} is set again below, and that value holds"),
                ));
            }
        }
        member.qos.weight =
            self.optional("Priority_Class", |it| self.choice(it, &WEIGHTS))?.unwrap_or(4);
        member.qos.cache_mode =
            self.optional("Device_Level_Data_Caching_Mode", |it| self.choice(it, &CACHE_MODES))?;
        (member.qos.channels, member.qos.chips) =
            (self.list("Channel_IDs")?, self.list("Chip_IDs")?);
        member.initial_fill = self.optional("Initial_Occupancy_Percentage", |it| self.share(it))?;
        if self.flow.name != SYNTHETIC {
            return self.trace(member, options, remarks);
        }
        // MQSim takes any other percentage for 100.
        let percent =
            self.optional("Working_Set_Percentage", |it| self.number(it, 0..=u32::MAX.into()))?;
        member.used_share =
            percent.filter(|it| (1..100).contains(it)).map_or(1.0, |it| it as f64 / 100.0);
        self.synthetic().map(Source::Flow)
    }

    fn trace(
        &self,
        member: &mut Member,
        options: &Options,
        remarks: &mut Remarks,
    ) -> Result<Source, Diagnostic> {
        member.rounds =
            self.optional("Relay_Count", |it| self.number(it, 1..=u32::MAX.into()))?.unwrap_or(1);
        let percent =
            self.optional("Percentage_To_Be_Executed", |it| self.number(it, 1..=u32::MAX.into()))?;
        member.played_percent = percent.filter(|_| member.rounds == 1).unwrap_or(100).min(100);
        let units = [("NANOSECOND", "ns"), ("MICROSECOND", "us"), ("PICOSECOND", "ps")];
        let unit = self.optional("Time_Unit", |it| self.choice(it, &units))?;
        if unit.is_some_and(|unit| unit != "ns") && options.time_unit_ns.is_none() {
            let text = "MQSim reads a trace's times as nanoseconds whatever Time_Unit says, and \
                        so they are here";
            let warning = Diagnostic::new("time-unit-ignored", text);
            remarks
                .warn(member.blame(
                    warning.suggest("set {} to change that", [Setting::named("time_unit")]),
                ));
        }
        let path = self.required("File_Path")?.text.trim().replace('\\', "/");
        // MQSim looks from where it is run.
        let beside = self.document.folder.join(&path);
        let name = if !beside.exists() && Path::new(&path).exists() {
            Path::new(".").join(path)
        } else {
            beside
        };
        // MQSim never reads the column of disks, and wraps what is past the end.
        let options = Options {
            format: Some("mqsim"),
            scenario: None,
            overlay_disks: options.overlay_disks.or(Some(true)),
            wrap: options.wrap.or(Some(true)),
            ..options.clone()
        };
        Ok(Source::Named(name.into(), Box::new(options)))
    }

    fn synthetic(&self) -> Result<Flow, Diagnostic> {
        let patterns = [
            ("RANDOM_UNIFORM", Some(Addresses::Uniform)),
            ("STREAMING", Some(Addresses::Streaming)),
            ("RANDOM_HOTCOLD", None),
        ];
        let addresses = match self.choice("Address_Distribution", &patterns)? {
            Some(addresses) => addresses,
            None => Addresses::HotCold(self.share("Percentage_of_Hot_Region")?),
        };
        let is_aligned = self
            .field("Generated_Aligned_Addresses")
            .is_some_and(|it| !it.text.trim().eq_ignore_ascii_case("false"));
        let is_normal = self.optional("Request_Size_Distribution", |it| {
            self.choice(it, &[("FIXED", false), ("NORMAL", true)])
        })?;
        let mean_sectors = self.number("Average_Request_Size", 1..=MAX_SECTORS)?;
        let load = match self
            .choice("Synthetic_Generator_Type", &[("QUEUE_DEPTH", true), ("BANDWIDTH", false)])?
        {
            true => Load::QueueDepth(
                self.number("Average_No_of_Reqs_in_Queue", 1..=MAX_QUEUE_DEPTH)? as u32,
            ),
            false => {
                let bytes_per_s = self.number("Bandwidth", 1..=1 << 40)?;
                Load::Poisson {
                    mean_gap_ns: 1e9 * (mean_sectors * SECTOR_BYTES) as f64 / bytes_per_s as f64,
                }
            }
        };
        let end = match self.optional("Stop_Time", |it| self.number(it, 0..=MAX_ARRIVAL_NS))? {
            Some(ns @ 1..) => End::AtNs(ns),
            _ => {
                End::AfterRequests(self.number("Total_Requests_To_Generate", 1..=u32::MAX.into())?)
            }
        };
        Ok(Flow {
            read_share: self.share("Read_Percentage")?,
            addresses,
            align_sectors: if is_aligned {
                self.number("Address_Alignment_Unit", 1..=MAX_SECTORS)?
            } else {
                1
            },
            mean_sectors,
            deviation_sectors: if is_normal == Some(true) {
                self.number("Variance_Request_Size", 0..=MAX_SECTORS)?
            } else {
                0
            },
            load,
            end,
            seed: self
                .optional("Seed", |it| {
                    self.parsed(it, "a whole number", |text| text.parse::<i64>().ok())
                })?
                .unwrap_or(0) as u64,
        })
    }

    fn field(&self, name: &str) -> Option<&Element> {
        self.flow.children.iter().rfind(|field| field.name == name)
    }

    fn optional<T>(
        &self,
        name: &str,
        read: impl Fn(&str) -> Result<T, Diagnostic>,
    ) -> Result<Option<T>, Diagnostic> {
        self.field(name).map(|_| read(name)).transpose()
    }

    fn required(&self, name: &str) -> Result<&Element, Diagnostic> {
        self.field(name).ok_or_else(|| {
            Diagnostic::new("bad-mqsim-workload", format!("it has no {name}"))
                .remedy("add one: MQSim has no default")
        })
    }

    fn parsed<T>(
        &self,
        name: &str,
        expected: &str,
        read: impl Fn(&str) -> Option<T>,
    ) -> Result<T, Diagnostic> {
        let field = self.required(name)?;
        read(field.text.trim()).ok_or_else(|| {
            let problem = format!("{name}: '{}' is not {expected}", excerpt(field.text.trim()));
            Diagnostic::new("bad-mqsim-workload", problem).at(self.document.place(field.offset))
        })
    }

    fn number(&self, name: &str, range: RangeInclusive<u64>) -> Result<u64, Diagnostic> {
        let expected = format!("a whole number from {} to {}", range.start(), range.end());
        self.parsed(name, &expected, |text| text.parse().ok().filter(|it| range.contains(it)))
    }

    fn share(&self, name: &str) -> Result<f64, Diagnostic> {
        Ok(self.number(name, 0..=100)? as f64 / 100.0)
    }

    fn list(&self, name: &str) -> Result<Option<Vec<u32>>, Diagnostic> {
        self.optional(name, |it| self.parsed(it, "a list such as 0,1", numbers))
    }

    fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<T, Diagnostic> {
        let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
        self.parsed(name, &format!("one of {}", names.join(", ")), |text| {
            choices
                .iter()
                .find(|(name, _)| name.eq_ignore_ascii_case(text))
                .map(|&(_, value)| value)
        })
    }
}
