//! A whole job file, from its lines to its jobs.

use flashlane_base::Diagnostic;
use flashlane_base::keys::excerpt;

use super::ini::{self, Line, expand};
use super::log::Log;
use super::names::number_files;
use super::offsets::Distribution;
use super::options::{Draft, unsupported};
use super::order::order;
use super::placement::Choice;
use super::remarks::remark;
use super::section::Section;
use super::spec::{READ, Service, TRIM, Traffic, WRITE, ZoneMode};
use crate::MAX_REQUEST_BYTES;
use crate::experiment::document::{Document, Remarks};
use crate::tenant::MAX_JOBS;
use crate::trace::Trace;

#[derive(Debug)]
pub struct JobFile {
    pub sections: Vec<Section>,
    /// Whether its jobs address the drive itself, and not files on it.
    pub is_on_device: bool,
}

impl JobFile {
    pub fn parse(document: &Document, remarks: &mut Remarks) -> Result<Self, Diagnostic> {
        let written = ini::sections(document)?;
        let (mut defaults, mut shared_lines) = (Draft::default(), Vec::new());
        let (mut sections, mut namings, mut jobs) = (Vec::<Section>::new(), Vec::new(), 0);
        for ini::Section { name, place, lines } in &written {
            if name == "global" {
                read_lines(&mut defaults, lines)?;
                shared_lines.extend(lines);
                continue;
            }
            let mut draft = defaults.clone();
            read_lines(&mut draft, lines)?;
            draft.naming.title.clone_from(name);
            let own_name = lines.iter().rfind(|line| line.key == "name" && !line.value.is_empty());
            let own_name = own_name.and_then(|line| expand(&line.value).ok());
            let name = distinct(own_name.map_or(name.clone(), |it| excerpt(&it)), &sections);
            let all_lines: Vec<_> = shared_lines.iter().copied().chain(lines).collect();
            remark(&draft, &all_lines, remarks);
            let log = draft.log.take().map(|path| Log { path, trace: None });
            let (spec, naming) = draft.finish();
            let (place, files) = (place.clone(), Vec::new());
            let section = Section { name, place, spec, phase: 0, files, log };
            check(&section)?;
            namings.push(naming);
            jobs += section.spec.numjobs as usize;
            if jobs > MAX_JOBS {
                let problem = format!("with it there are over {MAX_JOBS} jobs, which is the limit");
                return Err(section.error("too-many-jobs", &problem, "lower numjobs"));
            }
            sections.push(section);
        }
        if sections.is_empty() {
            let error = Diagnostic::new("no-requests", "holds no job").at(document.file());
            return Err(error.remedy("add a section such as [job], below [global]"));
        }
        let is_on_device = number_files(&mut sections, &namings)?;
        order(&mut sections)?;
        Ok(Self { sections, is_on_device })
    }

    pub fn needs_duration(&self) -> bool {
        self.sections.iter().any(|it| it.spec.never_ends() && !it.spec.exitall)
    }

    /// The I/O logs that the file's jobs replay.
    pub fn logs(&self) -> impl Iterator<Item = &Trace> {
        self.sections.iter().filter_map(|it| it.log.as_ref()).map(Log::trace)
    }

    pub fn has_hints(&self) -> bool {
        let writers = self.sections.iter().filter(|it| it.spec.has(WRITE));
        writers.map(|it| &it.spec.placement).any(|it| it.is_on || it.lifetime > 0)
    }

    pub fn has_fua(&self) -> bool {
        self.sections.iter().any(|it| it.spec.has_fua()) || self.logs().any(|log| log.has_fua)
    }

    pub fn writes(&self) -> bool {
        self.sections.iter().any(|it| it.spec.has(WRITE) || it.log.is_some())
    }

    /// A text that two files share only if they make the same requests, but for their logs.
    pub fn canonical_text(&self) -> String {
        let jobs: Vec<_> = self.sections.iter().map(|it| (&it.name, &it.spec, &it.files)).collect();
        format!("{jobs:?} {}", self.is_on_device)
    }
}

fn read_lines(draft: &mut Draft, lines: &[Line]) -> Result<(), Diagnostic> {
    // Wherever they stand, the base of sizes holds for the whole section, and so does the directory.
    let mut in_order: Vec<_> = lines.iter().collect();
    in_order.sort_by_key(|line| (line.key != "kb_base", line.key == "filename"));
    let mut in_order = in_order.into_iter();
    in_order.try_for_each(|line| draft.read(line).map_err(|why| why.or_at(line.place.clone())))
}

/// fio lets sections share a name, and results cannot.
fn distinct(name: String, earlier: &[Section]) -> String {
    let is_free = |name: &String| earlier.iter().all(|section| section.name != *name);
    let numbered = (2..).map(|number| format!("{name}.{number}"));
    [name.clone()].into_iter().chain(numbered).find(is_free).expect("there are numbers enough")
}

fn check(section: &Section) -> Result<(), Diagnostic> {
    let spec = &section.spec;
    let conflict = |problem, remedy| Err(section.error("conflicting-fio-options", problem, remedy));
    let is_large =
        |it: usize| spec.has(it) && spec.blocks[it].bounds().1 > MAX_REQUEST_BYTES.into();
    let refuse = |what: &str| Err(section.blame(unsupported(what)));
    let (placement, is_paced) = (&spec.placement, spec.is_rate_limited());
    let is_zoned = matches!(spec.distribution, Distribution::Zoned(_));
    if is_large(READ) || is_large(WRITE) {
        conflict("its reads or writes are over the limit of 1 GiB", "lower bs")
    } else if spec.bytes_per_s.iter().zip(spec.iops).any(|(&bytes, iops)| bytes > 0 && iops > 0) {
        conflict("it has both rate and rate_iops", "keep one, as fio requires")
    } else if spec.zone_mode == ZoneMode::Strided && spec.zone_bytes == 0 {
        conflict("zonemode=strided needs a zonesize", "add one")
    } else if spec.zone_bytes > 0 && spec.zone_capacity_bytes > spec.zone_bytes {
        conflict("its zonecapacity is over its zonesize", "lower it")
    } else if placement.is_on && placement.choice == Choice::Scheme && placement.scheme.is_empty() {
        conflict("plid_select=scheme needs a dp_scheme", "add one")
    } else if spec.zone_mode == ZoneMode::None && spec.zone_bytes > 0 {
        conflict("its zonesize needs a zonemode", "add zonemode=strided or zbd, as fio requires")
    } else if spec.zone_mode == ZoneMode::Zbd && !spec.is_random && !spec.zone_skip.is_zero() {
        refuse("zoneskip with zonemode=zbd")
    } else if spec.zone_mode == ZoneMode::Strided && spec.traffic == Traffic::TrimWrite {
        refuse("trimwrite with zonemode=strided")
    } else if spec.traffic == Traffic::TrimWrite
        && !spec.is_random
        && spec.blocks[WRITE] != spec.blocks[TRIM]
    {
        refuse("trimwrite with trims of another size than its writes")
    } else if spec.is_random && spec.uses_lfsr && is_zoned {
        refuse("random_generator=lfsr with a zoned random_distribution")
    } else if spec.service == Service::Skewed && spec.nrfiles > 1 {
        refuse("a skewed file_service_type")
    } else if spec.think_ns > 0 && is_paced && spec.rate_ignores_thinking {
        refuse("rate_ignore_thinktime")
    } else {
        Ok(())
    }
}
