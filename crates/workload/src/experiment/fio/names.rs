//! Which files the jobs name, and whether they stand for the drive itself.

use std::collections::HashMap;

use flashlane_base::Diagnostic;
use flashlane_base::keys::excerpt;

use super::section::Section;
use super::spec::{Spec, ZoneMode};
use super::values::Quantity;

/// The most files that all copies of all jobs may have together.
pub const MAX_FILES: u64 = 1 << 17;
const MAX_NAME_BYTES: usize = 4096;

/// The options that name a job's files.
#[derive(Clone, Default)]
pub struct Naming {
    /// The section's own title, whatever `name` says.
    pub title: String,
    pub given: Vec<String>,
    pub directories: Vec<String>,
    pub format: Option<String>,
    /// Whether its engine, its trims or its `filetype` work on nothing but a device.
    pub needs_device: bool,
}

/// The names of a list, in which `\:` is a colon of a name.
pub fn split(list: &str) -> Vec<String> {
    let list = list.replace("\\:", "\0");
    list.split(':').filter(|name| !name.is_empty()).map(|name| name.replace('\0', ":")).collect()
}

impl Naming {
    /// A further `filename` adds to the earlier ones, even to those of `[global]`.
    pub fn add(&mut self, list: &str, spec: &mut Spec) {
        let names: Vec<_> = split(list).iter().map(|name| self.path(name, 0)).collect();
        spec.nrfiles = if self.given.is_empty() { 0 } else { spec.nrfiles } + names.len() as u64;
        self.given.extend(names);
    }

    fn path(&self, name: &str, copy: usize) -> String {
        let directory = self.directories.get(copy % self.directories.len().max(1));
        let path = directory.map_or(name.into(), |directory| format!("{directory}/{name}"));
        let parts: Vec<_> = path.split('/').filter(|part| !["", "."].contains(part)).collect();
        format!("{}{}", if path.starts_with('/') { "/" } else { "" }, parts.join("/"))
    }

    fn is_unnamed(&self) -> bool {
        self.given.is_empty() && self.format.is_none() && !is_device(&self.title)
    }

    fn name(&self, copy: usize, file: usize) -> String {
        if let Some(name) = self.given.get(file) {
            return name.clone();
        } else if is_device(&self.title) {
            return self.title.clone();
        }
        let format = self.format.as_deref().unwrap_or("$jobname.$jobnum.$filenum");
        let name = format.replace("$jobnum", &copy.to_string());
        self.path(
            &name.replace("$filenum", &file.to_string()).replace("$jobname", &self.title),
            copy,
        )
    }
}

fn is_device(name: &str) -> bool {
    let starts = |start| name.starts_with(start);
    starts("/dev/") && !starts("/dev/shm/") || starts("\\\\.\\") || starts("trtype=")
}

/// Whether fio could not create the job's files, for want of their size or of their zones.
fn needs_device(section: &Section, naming: &Naming) -> bool {
    let spec = &section.spec;
    let is_share = |quantity| matches!(quantity, Quantity::Percent(1..));
    let goes_by_drive =
        spec.size.is_none_or(is_share) || is_share(spec.offset) || is_share(spec.offset_increment);
    let counts_zones = [spec.size, spec.io_size, Some(spec.offset), Some(spec.offset_increment)]
        .iter()
        .any(|quantity| matches!(quantity, Some(Quantity::Zones(_))));
    naming.needs_device
        || section.log.is_some()
        || goes_by_drive && spec.file_bytes.is_none()
        || spec.zone_bytes == 0 && (spec.zone_mode == ZoneMode::Zbd || counts_zones)
}

/// Numbers the files of each section, and returns whether they are all one, which is the drive.
///
/// If a job that names no file can only mean a device, then fio's command line named it, for every
/// job that names none.
pub fn number_files(sections: &mut [Section], namings: &[Naming]) -> Result<bool, Diagnostic> {
    let jobs = || sections.iter().zip(namings);
    let is_named_outside =
        jobs().any(|(it, naming)| naming.is_unnamed() && needs_device(it, naming));
    let mut has_device = jobs().any(|(it, naming)| needs_device(it, naming));
    let (mut numbers, mut count) = (HashMap::<String, usize>::new(), 0);
    let mut second = None;
    for (section, naming) in sections.iter_mut().zip(namings) {
        let Spec { numjobs, nrfiles, fills_device, .. } = section.spec;
        count += numjobs * nrfiles;
        if count > MAX_FILES {
            let problem = format!("with it there are over {MAX_FILES} files, which is the limit");
            return Err(section.error("too-many-files", &problem, "lower nrfiles or numjobs"));
        } else if is_named_outside && naming.is_unnamed() && nrfiles == 1 && !fills_device {
            section.files = vec![vec![0]; numjobs as usize];
            continue;
        }
        for copy in 0..numjobs as usize {
            let mut files = Vec::new();
            for name in (0..nrfiles as usize).map(|file| naming.name(copy, file)) {
                if name.len() > MAX_NAME_BYTES {
                    let problem = format!("a file's name is over {MAX_NAME_BYTES} bytes long");
                    return Err(section.error("bad-fio-value", &problem, "shorten it"));
                }
                has_device |= is_device(&name);
                let next = numbers.len();
                if next == 1 && !numbers.contains_key(&name) {
                    second = Some(several_drives(section, &name));
                }
                files.push(*numbers.entry(name).or_insert(next));
            }
            section.files.push(files);
        }
    }
    second.filter(|_| has_device).map_or(Ok(has_device), Err)
}

fn several_drives(section: &Section, name: &str) -> Diagnostic {
    let problem = format!(
        "'{}' is a second file or drive, beside one that is a whole drive or has no size",
        excerpt(name)
    );
    let remedy = "give all jobs one filename, or name plain files and give each job a size";
    section.error("several-drives", &problem, remedy)
}
