//! A whole job file: its jobs, the order in which they run, and what the user should hear of it.

use flashlane_base::keys::excerpt;
use flashlane_base::{Diagnostic, Place};

use super::ini::{self, Line, expand};
use super::options::{Draft, unsupported};
use super::placement::Choice;
use super::spec::{READ, Spec, WRITE, ZoneMode};
use super::vocabulary::{SYNCHRONOUS_ENGINES, is_among};
use crate::MAX_REQUEST_BYTES;
use crate::experiment::document::{Document, Remarks};
use crate::tenant::MAX_JOBS;

#[derive(Debug)]
pub struct JobFile {
    pub sections: Vec<Section>,
}

#[derive(Debug)]
pub struct Section {
    /// Of its tenant.
    pub name: String,
    pub place: Place,
    pub spec: Spec,
    pub phase: u32,
}

impl Section {
    pub fn error(&self, code: &'static str, problem: &str, remedy: &str) -> Diagnostic {
        self.blame(Diagnostic::new(code, problem).remedy(remedy))
    }

    fn blame(&self, why: Diagnostic) -> Diagnostic {
        why.about(format!("job {}", self.name)).or_at(self.place.clone())
    }
}

impl JobFile {
    pub fn parse(document: &Document, remarks: &mut Remarks) -> Result<Self, Diagnostic> {
        let written = ini::sections(document)?;
        let (mut defaults, mut shared_lines) = (Draft::default(), Vec::new());
        let (mut sections, mut files, mut jobs) = (Vec::<Section>::new(), Vec::new(), 0);
        for ini::Section { name, place, lines } in &written {
            if name == "global" {
                read_lines(&mut defaults, lines)?;
                shared_lines.extend(lines);
                continue;
            }
            let mut draft = defaults.clone();
            read_lines(&mut draft, lines)?;
            let own_name = lines.iter().rfind(|line| line.key == "name" && !line.value.is_empty());
            let own_name = own_name.and_then(|line| expand(&line.value).ok());
            let name = distinct(own_name.map_or(name.clone(), |it| excerpt(&it)), &sections);
            let section = Section { name, place: place.clone(), spec: draft.finish(), phase: 0 };
            check(&section)?;
            let last =
                |key: &str| shared_lines.iter().copied().chain(lines).rfind(|it| it.key == key);
            remark(&section.spec, &last, remarks);
            files.push(last("filename").map(|line| &line.value).ok_or(last("directory").is_some()));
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
        if jobs > 1 && files.iter().any(|file| *file == Err(true) || *file != files[0]) {
            let text = "fio would give these jobs separate files, but here all address one drive";
            let note = Diagnostic::new("one-file", text)
                .remedy("offset and offset_increment set them apart");
            remarks.note(note.at(document.file()));
        }
        order(&mut sections)?;
        Ok(Self { sections })
    }

    pub fn needs_duration(&self) -> bool {
        self.sections.iter().any(|it| it.spec.time_based && it.spec.runtime_ns == 0)
    }

    pub fn writes(&self) -> bool {
        self.sections.iter().any(|it| it.spec.has(WRITE))
    }

    /// A text that two files share only if they make the same requests.
    pub fn canonical_text(&self) -> String {
        format!("{:?}", self.sections.iter().map(|it| (&it.name, &it.spec)).collect::<Vec<_>>())
    }
}

fn read_lines(draft: &mut Draft, lines: &[Line]) -> Result<(), Diagnostic> {
    // The base of sizes holds for the whole section, wherever it stands.
    let (first, rest): (Vec<_>, Vec<_>) = lines.iter().partition(|line| line.key == "kb_base");
    let mut in_order = first.into_iter().chain(rest);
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
    let placement = &spec.placement;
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
    } else if spec.think_ns > 0 && spec.think_blocks > 1 && spec.iodepth > 1 {
        Err(section.blame(unsupported("thinktime_blocks with an iodepth above 1")))
    } else {
        Ok(())
    }
}

/// `last` finds the line that sets an option for the job.
fn remark<'a>(spec: &Spec, last: &dyn Fn(&str) -> Option<&'a Line>, remarks: &mut Remarks) {
    let at = |line: &Line, code, text: &str| Diagnostic::new(code, text).at(line.place.clone());
    if let Some(line) = last("ioengine").filter(|it| is_among(&it.value, SYNCHRONOUS_ENGINES))
        && spec.iodepth > 1
    {
        let text = "under this engine fio keeps one request outstanding, but here iodepth holds";
        remarks.warn(at(line, "synchronous-engine", text).remedy("set iodepth=1 to match fio"));
    }
    for line in ["exec_prerun", "exec_postrun"].into_iter().filter_map(last) {
        remarks.warn(at(line, "command-not-run", "commands in a job file are never run"));
    }
    let is_set = |key, value| last(key).filter(|line| line.value == value);
    if let Some(line) = is_set("direct", "0").or(is_set("buffered", "1")) {
        remarks.note(at(
            line,
            "no-page-cache",
            "there is no page cache, so the job runs as with direct=1",
        ));
    }
    if let Some(line) = last("zonesize").filter(|_| spec.zone_mode == ZoneMode::Zbd) {
        let text = "zonesize holds only on a drive without zones of its own";
        remarks.note(at(line, "zone-size", text));
    }
}

/// Numbers the phases that `stonewall` and `wait_for` make.
fn order(sections: &mut [Section]) -> Result<(), Diagnostic> {
    let mut group_phase = 0;
    for index in 0..sections.len() {
        let (earlier, [section, ..]) = sections.split_at_mut(index) else { unreachable!() };
        if section.spec.stonewall {
            group_phase = earlier.iter().map(|it| it.phase + 1).max().unwrap_or(0);
        }
        section.phase = group_phase;
        if let Some(name) = &section.spec.wait_for {
            let Some(awaited) = earlier.iter().find(|it| it.name == *name) else {
                let problem = format!("it waits for '{name}', which is no earlier job");
                return Err(section.error("conflicting-fio-options", &problem, "correct wait_for"));
            };
            section.phase = group_phase.max(awaited.phase + 1);
        }
    }
    for section in &*sections {
        let in_phase = |phase| sections.iter().filter(move |it| it.phase == phase);
        let awaited = sections.iter().find(|it| Some(&it.name) == section.spec.wait_for.as_ref());
        if awaited.is_some_and(|it| {
            !section.spec.stonewall
                && it.phase + 1 == section.phase
                && in_phase(it.phase).count() > 1
        }) {
            return Err(section.blame(unsupported("wait_for a job that runs beside others")));
        }
        let end = |Spec { time_based, runtime_ns, ramp_ns, delay_ns, .. }: &Spec| {
            time_based.then_some((*runtime_ns, *ramp_ns, *delay_ns))
        };
        let ends_with_it = |other: &Section| {
            other.name == section.name
                || end(&other.spec).is_some_and(|it| Some(it) == end(&section.spec))
        };
        if section.spec.exitall && !in_phase(section.phase).all(ends_with_it) {
            return Err(section.blame(unsupported("exitall beside a job that may end later")));
        }
    }
    Ok(())
}
