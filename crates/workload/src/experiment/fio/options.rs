//! Reads one option of a job into its [`Spec`].

use std::path::PathBuf;

use flashlane_base::keys::excerpt;
use flashlane_base::{Diagnostic, nearest};

use super::blocks::Blocks;
use super::ini::{Line, expand};
use super::names::{self, MAX_FILES, Naming};
use super::offsets::Distribution;
use super::placement::{Choice, Placement};
use super::spec::{Exit, READ, Service, Spec, TRIM, Traffic, WRITE, ZoneMode};
use super::values::{
    Kilo, Parsed, SECOND_US, by_direction, flag, fraction, one_of, range, time_ns,
};
use super::vocabulary::{
    self, DEVICE_ENGINES, IDLE_ENGINES, SYNCHRONOUS_ENGINES, TRIM_WAITING_ENGINES, is_among,
};
use crate::experiment::document::Document;
use crate::tenant::{MAX_JOBS, MAX_QUEUE_DEPTH};

const FOLLOWED: &str = "\
    rw rw_sequencer rwmixread rwmixwrite percentage_random bs bsrange bssplit blockalign \
    random_distribution norandommap randseed iodepth numjobs offset offset_increment offset_align \
    size io_size filesize nrfiles fill_device number_ios loops verify do_verify time_based runtime \
    ramp_time startdelay stonewall wait_for exitall rate rate_iops rate_process thinktime \
    thinktime_blocks zonemode zonesize zonecapacity zonerange zoneskip max_open_zones \
    job_max_open_zones zone_append write_mode read_beyond_wp zone_reset_threshold \
    zone_reset_frequency fdp dataplacement plids plid_select dp_scheme write_hint \
    kb_base ioengine io_submit_mode iodepth_low iodepth_batch_complete_min randrepeat \
    random_generator filetype openfiles file_service_type exit_what new_group \
    thinktime_blocks_type rate_ignore_thinktime read_iolog replay_no_stall replay_time_scale \
    fsync fdatasync end_fsync fsync_on_close end_syncfs sync writefua";
/// Only their text matters, or that they are there, so a variable in one need not be set.
const TEXTS: &str = "filename directory filename_format verify_pattern replay_redirect";

/// A job whose options are still being read.
#[derive(Clone)]
pub struct Draft {
    pub spec: Spec,
    pub kilo: Kilo,
    pub naming: Naming,
    pub engine: String,
    pub log: Option<PathBuf>,
    /// Whether threads submit for it, so that even a synchronous engine has a depth.
    offloads: bool,
    /// fio lets these two override `bs`, wherever they stand.
    ranges: [Option<Blocks>; 3],
    splits: [Option<Blocks>; 3],
}

impl Default for Draft {
    fn default() -> Self {
        Self {
            spec: Spec::default(),
            kilo: Kilo(1024),
            naming: Naming::default(),
            engine: "psync".into(),
            log: None,
            offloads: false,
            ranges: [None, None, None],
            splits: [None, None, None],
        }
    }
}

pub fn unsupported(what: &str) -> Diagnostic {
    let problem = format!("{} would change the requests, and is not supported", excerpt(what));
    Diagnostic::new("unsupported-fio-option", problem).remedy("remove it to run the rest")
}

impl Draft {
    pub fn is_synchronous(&self) -> bool {
        is_among(&self.engine, SYNCHRONOUS_ENGINES)
    }

    /// The most requests that its engine keeps outstanding.
    pub fn depth(&self) -> u64 {
        let only_trims = self.spec.traffic == Traffic::Only(TRIM);
        let waits = only_trims && is_among(&self.engine, TRIM_WAITING_ENGINES);
        if (self.is_synchronous() || waits) && !self.offloads { 1 } else { self.spec.iodepth }
    }

    pub fn finish(mut self) -> (Spec, Naming) {
        self.spec.completes_inline = self.is_synchronous()
            || self.offloads
            || self.engine == "null" && self.spec.iodepth == 1
            || self.spec.has(TRIM) && is_among(&self.engine, TRIM_WAITING_ENGINES);
        self.spec.iodepth = self.depth();
        for (index, blocks) in self.spec.blocks.iter_mut().enumerate() {
            *blocks =
                self.splits[index].take().or(self.ranges[index].take()).unwrap_or(blocks.clone());
        }
        let (mut spec, mut naming) = (self.spec, self.naming);
        if !naming.given.is_empty() {
            spec.nrfiles = spec.nrfiles.min(naming.given.len() as u64);
        }
        if spec.zone_mode == ZoneMode::Strided && spec.open_files.is_some_and(|count| count > 1) {
            (spec.zone_mode, spec.zone_bytes) = (ZoneMode::None, 0);
        }
        // Without a runtime fio drops `time_based`, and a log is played only once.
        let is_counted = spec.runtime_ns == 0 && spec.number_ios.is_some();
        spec.time_based &= !is_counted && self.log.is_none();
        naming.needs_device |=
            is_among(&self.engine, DEVICE_ENGINES) || spec.has(TRIM) && self.engine != "null";
        (spec, naming)
    }

    pub fn read(&mut self, line: &Line) -> Result<(), Diagnostic> {
        let key = vocabulary::canonical(&line.key);
        let written = || format!("{}={}", line.key, line.value).trim_end_matches('=').to_owned();
        if vocabulary::is_unsupported(key) {
            let value = expand(&line.value)?;
            let is_off = vocabulary::is_off(key, &value);
            return if is_off { Ok(()) } else { Err(unsupported(&written())) };
        } else if is_among(key, TEXTS) {
            return self.set_text(key, &expand(&line.value).unwrap_or(line.value.clone()));
        } else if !is_among(key, FOLLOWED) {
            return if vocabulary::is_passed_over(key) { Ok(()) } else { Err(unknown(key)) };
        }
        let value = match expand(&line.value)? {
            name if key == "dp_scheme" => Document::beside(&line.folder, &name)?.text,
            name if key == "read_iolog" => {
                self.log = Some(line.folder.join(".").join(name));
                return Ok(());
            }
            name if key == "ioengine" && is_among(&name, IDLE_ENGINES) => {
                let problem = format!("{} makes no requests of a drive", excerpt(&written()));
                let error = Diagnostic::new("unsupported-fio-option", problem);
                return Err(error.remedy("remove the job"));
            }
            value => value,
        };
        match self.set(key, &value) {
            Ok(true) => Ok(()),
            Ok(false) => Err(unsupported(&written())),
            // As written, so that no variable's value is shown.
            Err(expected) => Err(Diagnostic::new(
                "bad-fio-value",
                format!("{}: '{}' is not {expected}", line.key, excerpt(&line.value)),
            )),
        }
    }

    fn set_text(&mut self, key: &str, text: &str) -> Result<(), Diagnostic> {
        if names::split(text).is_empty() {
            let error = Diagnostic::new("bad-fio-value", format!("{key} has no value"));
            return Err(error.remedy("give it one, or remove it"));
        }
        match key {
            "filename" => self.naming.add(text, &mut self.spec),
            "directory" => self.naming.directories = names::split(text),
            "filename_format" => self.naming.format = Some(text.into()),
            "verify_pattern" => self.spec.has_verify_pattern = true,
            _ => self.spec.replay_redirects = true,
        }
        Ok(())
    }

    /// Returns whether the value, which fio knows, is supported.
    fn set(&mut self, key: &str, value: &str) -> Parsed<bool> {
        let (spec, kilo) = (&mut self.spec, self.kilo);
        let nonzero = |number: u64| (number > 0).then_some(number);
        let amount = |text| kilo.quantity(text).map(|it| Some(it).filter(|it| !it.is_zero()));
        match key {
            "kb_base" => self.kilo = one_of(value, &[("1000", Kilo(1000)), ("1024", Kilo(1024))])?,
            "rw" => set_traffic(spec, value, kilo)?,
            "rw_sequencer" => {
                spec.repeats_offset = one_of(value, &[("sequential", false), ("identical", true)])?
            }
            "rwmixread" => spec.read_percent = kilo.int_in(value, 0..=100)?,
            "rwmixwrite" => spec.read_percent = 100 - kilo.int_in(value, 0..=100)?,
            "percentage_random" => {
                by_direction(value, &mut spec.random_percent, |it| kilo.int_in(it, 0..=100))?
            }
            "bs" => by_direction(value, &mut spec.blocks, |it| Blocks::fixed(it, kilo))?,
            "bsrange" => {
                let value = value.replace('/', ",");
                by_direction(&value, &mut self.ranges, |it| Blocks::range(it, kilo).map(Some))?;
            }
            "bssplit" => {
                by_direction(value, &mut self.splits, |it| Blocks::split(it, kilo).map(Some))?
            }
            "blockalign" => {
                by_direction(value, &mut spec.align_bytes, |it| kilo.int(it).map(nonzero))?
            }
            "random_distribution" => match Distribution::parse(value, kilo)? {
                Some(distribution) => spec.distribution = distribution,
                None => return Ok(false),
            },
            "norandommap" => spec.norandommap = flag(value)?,
            "random_generator" => {
                let generators = [("tausworthe", false), ("tausworthe64", false), ("lfsr", true)];
                spec.uses_lfsr = one_of(value, &generators)?;
            }
            "randrepeat" => spec.randrepeat = flag(value)?,
            "randseed" => spec.randseed = Some(kilo.int(value)?),
            "ioengine" => self.engine = value.into(),
            "io_submit_mode" => {
                self.offloads = one_of(value, &[("inline", false), ("offload", true)])?
            }
            "iodepth_low" => spec.iodepth_low = kilo.int(value)?,
            "iodepth_batch_complete_min" => spec.least_reaped = kilo.int(value)?.max(1),
            "iodepth" => spec.iodepth = kilo.int_in(value, 1..=MAX_QUEUE_DEPTH)?,
            "numjobs" => spec.numjobs = kilo.int_in(value, 1..=MAX_JOBS as u64)?,
            "offset" => spec.offset = kilo.quantity(value)?,
            "offset_increment" => spec.offset_increment = kilo.quantity(value)?,
            "offset_align" => spec.offset_align_bytes = nonzero(kilo.int(value)?),
            "size" => spec.size = amount(value)?,
            "io_size" => spec.io_size = amount(value)?,
            "filesize" => {
                spec.file_bytes = Some(range(value, |end| kilo.int_in(end, 1..=u64::MAX))?)
            }
            "filetype" => {
                let types = [("none", false), ("file", false), ("block", true), ("char", true)];
                self.naming.needs_device = one_of(value, &types)?;
            }
            "nrfiles" => spec.nrfiles = kilo.int_in(value, 1..=MAX_FILES)?,
            "openfiles" => spec.open_files = nonzero(kilo.int(value)?),
            "file_service_type" => set_service(spec, value, kilo)?,
            "fill_device" => spec.fills_device = flag(value)?,
            "number_ios" => spec.number_ios = nonzero(kilo.int(value)?),
            "loops" => spec.loops = kilo.int_in(value, 1..=u32::MAX.into())?,
            "verify" => spec.verify = Some(!["0", "none"].contains(&value)),
            "replay_no_stall" => spec.replay_stalls = !flag(value)?,
            "replay_time_scale" => spec.replay_percent = kilo.int_in(value, 1..=1 << 32)?,
            "fsync" => spec.flush_every[0] = kilo.int(value)?,
            "fdatasync" => spec.flush_every[1] = kilo.int(value)?,
            "end_fsync" => spec.end_fsync = flag(value)?,
            "fsync_on_close" => spec.fsync_on_close = flag(value)?,
            "end_syncfs" => spec.end_syncfs = flag(value)?,
            "sync" => {
                let modes =
                    [("none", false), ("0", false), ("sync", true), ("1", true), ("dsync", true)];
                spec.opens_with_sync = one_of(value, &modes)?;
            }
            "writefua" => spec.writefua = flag(value)?,
            "do_verify" => spec.do_verify = flag(value)?,
            "time_based" => spec.time_based = flag(value)?,
            "runtime" => spec.runtime_ns = time_ns(value, SECOND_US)?,
            "ramp_time" => spec.ramp_ns = time_ns(value, SECOND_US)?,
            "startdelay" => spec.delay_ns = range(value, |end| time_ns(end, SECOND_US))?,
            "stonewall" => spec.stonewall = flag(value)?,
            "wait_for" => spec.wait_for = Some(excerpt(value)),
            // fio turns it on even for `exitall=0`.
            "exitall" => spec.exitall = flag(value).map(|_| true)?,
            "exit_what" => {
                let jobs =
                    [("group", Exit::Group), ("stonewall", Exit::Running), ("all", Exit::All)];
                spec.exit = one_of(value, &jobs)?;
            }
            "new_group" => spec.starts_group = flag(value)?,
            "rate" => by_direction(value, &mut spec.bytes_per_s, |it| kilo.int(it))?,
            "rate_iops" => by_direction(value, &mut spec.iops, |it| kilo.int(it))?,
            "rate_process" => {
                spec.is_poisson = one_of(value, &[("linear", false), ("poisson", true)])?
            }
            "thinktime" => spec.think_ns = time_ns(value, 1)?,
            "thinktime_blocks" => spec.think_blocks = kilo.int_in(value, 1..=u32::MAX.into())?,
            "thinktime_blocks_type" => {
                spec.thinks_by_issue = one_of(value, &[("complete", false), ("issue", true)])?
            }
            "rate_ignore_thinktime" => spec.rate_ignores_thinking = flag(value)?,
            _ => return set_zones_or_placement(spec, key, value, kilo),
        }
        Ok(true)
    }
}

fn set_zones_or_placement(spec: &mut Spec, key: &str, value: &str, kilo: Kilo) -> Parsed<bool> {
    let placement = &mut spec.placement;
    match key {
        "zonemode" => {
            let modes =
                [("none", ZoneMode::None), ("strided", ZoneMode::Strided), ("zbd", ZoneMode::Zbd)];
            spec.zone_mode = one_of(value, &modes)?;
        }
        "zonesize" => spec.zone_bytes = kilo.int(value)?,
        "zonecapacity" => spec.zone_capacity_bytes = kilo.int(value)?,
        "zonerange" => spec.zone_range_bytes = kilo.int(value)?,
        "zoneskip" => spec.zone_skip = kilo.quantity(value)?,
        "max_open_zones" => spec.max_open_zones = kilo.int(value)?,
        "job_max_open_zones" => spec.job_max_open_zones = kilo.int(value)?,
        "zone_append" => spec.appends = flag(value)?,
        "write_mode" if !["write", "zone_append"].contains(&value) => return Ok(false),
        "write_mode" => spec.appends = value == "zone_append",
        "read_beyond_wp" => spec.read_beyond_wp = flag(value)?,
        "zone_reset_threshold" => spec.reset_threshold = fraction(value)?,
        "zone_reset_frequency" => spec.reset_frequency = fraction(value)?,
        "fdp" => placement.is_on = flag(value)?,
        "dataplacement" => {
            placement.is_on = one_of(value, &[("none", false), ("fdp", true), ("streams", true)])?
        }
        "plids" => placement.ids = Placement::parse_ids(value)?,
        "plid_select" => {
            let choices = [
                ("roundrobin", Choice::RoundRobin),
                ("random", Choice::Random),
                ("scheme", Choice::Scheme),
            ];
            placement.choice = one_of(value, &choices)?;
        }
        "dp_scheme" => placement.scheme = Placement::parse_scheme(value)?,
        "write_hint" => {
            let lifetimes = [("none", 0), ("short", 1), ("medium", 2), ("long", 3), ("extreme", 4)];
            placement.lifetime = one_of(value, &lifetimes)?;
        }
        _ => unreachable!("{key} is listed as an option but never read"),
    }
    Ok(true)
}

fn set_traffic(spec: &mut Spec, value: &str, kilo: Kilo) -> Parsed<()> {
    let (name, modifier) = value.split_once(':').unwrap_or((value, "0"));
    let patterns = [
        ("read", Traffic::Only(READ)),
        ("write", Traffic::Only(WRITE)),
        ("trim", Traffic::Only(TRIM)),
        ("rw", Traffic::ReadsAndWrites),
        ("readwrite", Traffic::ReadsAndWrites),
        ("trimwrite", Traffic::TrimWrite),
    ];
    spec.is_random = name.starts_with("rand");
    spec.traffic = one_of(name.strip_prefix("rand").unwrap_or(name), &patterns)
        .map_err(|names| names + ", or one of these after rand")?;
    let backwards = modifier.strip_prefix('-').filter(|_| !spec.is_random);
    let magnitude = kilo.int_in(backwards.unwrap_or(modifier), 0..=1 << 60);
    let magnitude =
        magnitude.map_err(|_| "a pattern, with a count or a size after the colon")? as i64;
    spec.modifier = if backwards.is_some() { -magnitude } else { magnitude };
    Ok(())
}

fn set_service(spec: &mut Spec, value: &str, kilo: Kilo) -> Parsed<()> {
    let (name, turns) = value.split_once(':').unwrap_or((value, "1"));
    let services = [
        ("roundrobin", Service::RoundRobin),
        ("sequential", Service::Sequential),
        ("random", Service::Random),
    ];
    (spec.service, spec.service_turns) = match is_among(name, "zipf pareto normal gauss") {
        true => (Service::Skewed, 1),
        false => (one_of(name, &services)?, kilo.int_in(turns, 1..=u32::MAX.into())?),
    };
    Ok(())
}

fn unknown(key: &str) -> Diagnostic {
    let own = FOLLOWED.split_whitespace().chain(TEXTS.split_whitespace());
    let remedy = match nearest(key, own.chain(vocabulary::other_names())) {
        Some(near) => format!("did you mean '{near}'?"),
        None => "remove it if it does not change the requests".into(),
    };
    Diagnostic::new("unknown-fio-option", format!("unknown option '{}'", excerpt(key)))
        .remedy(remedy)
}
