//! The text of a file that describes tenants, and how it is told from a trace.

use std::io::Read;
use std::path::{Path, PathBuf};

use flashlane_base::{Diagnostic, Place, text};

use crate::source::{Source, read_diagnostic, refusal};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Mix,
    FioJob,
    MqsimWorkload,
}

impl Kind {
    pub const ALL: [Kind; 3] = [Kind::Mix, Kind::FioJob, Kind::MqsimWorkload];

    /// The kind's name in `--format`.
    pub fn name(self) -> &'static str {
        match self {
            Kind::Mix => "mix",
            Kind::FioJob => "fio-job",
            Kind::MqsimWorkload => "mqsim-workload",
        }
    }

    /// The kind of file that starts with these lines, if it is not a trace.
    pub fn of<'a>(lines: impl Iterator<Item = &'a str>) -> Option<Kind> {
        let code = lines.map(|line| line.split([';', '#']).next().unwrap_or_default().trim());
        let lines: Vec<_> = code.filter(|line| !line.is_empty()).take(64).collect();
        let starts_tenants = |line: &&str| {
            let rest = line.trim_start_matches(['[', ' ', '\t']).strip_prefix("tenants");
            rest.is_some_and(|rest| rest.trim_start().starts_with(['.', ']', '=']))
        };
        let is_section = |line: &&str| {
            line.starts_with('[') && line.ends_with(']') && !line.contains([',', '{'])
        };
        let is_option = |line: &&str| {
            let key = line.split('=').next().unwrap_or_default().trim_end();
            let is_word = key.starts_with(char::is_alphabetic) && !key.contains([' ', '\t', ',']);
            is_word || line.starts_with("include ")
        };
        let mostly = |count: usize| 2 * count > lines.len();
        if lines.iter().any(starts_tenants) {
            Some(Kind::Mix)
        } else if lines.first()?.starts_with('<') && lines.iter().any(|it| it.contains(MQSIM_ROOT))
        {
            Some(Kind::MqsimWorkload)
        } else {
            let fitting = lines.iter().filter(|it| is_section(it) || is_option(it)).count();
            (lines.iter().any(is_section) && mostly(fitting)).then_some(Kind::FioJob)
        }
    }
}

/// The tag around all of an MQSim workload.
pub const MQSIM_ROOT: &str = "MQSim_IO_Scenarios";

/// The notes and warnings about a file, without duplicates.
#[derive(Debug, Default)]
pub struct Remarks {
    pub notes: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
}

impl Remarks {
    pub fn note(&mut self, note: Diagnostic) {
        add_once(&mut self.notes, note);
    }

    pub fn warn(&mut self, warning: Diagnostic) {
        add_once(&mut self.warnings, warning);
    }
}

fn add_once(list: &mut Vec<Diagnostic>, new: Diagnostic) {
    if list.iter().all(|known| known.problem != new.problem) {
        list.push(new);
    }
}

#[derive(Debug)]
pub struct Document {
    /// The file's name in messages.
    pub name: String,
    /// Where the files that it names are looked for.
    pub folder: PathBuf,
    /// With plain spaces and line ends.
    pub text: String,
}

impl Document {
    pub const MAX_BYTES: usize = 4 << 20;

    pub fn new(name: String, path: &Path, bytes: &[u8]) -> Result<Self, Diagnostic> {
        const CODE: &str = "not-a-workload-file";
        if bytes.len() > Self::MAX_BYTES {
            let error = Diagnostic::new(CODE, "larger than 4 MiB, the limit for a file of tenants");
            return Err(error.at(Place::file(&name)).remedy("is it a trace?"));
        }
        let text = text::decode(&name, bytes, CODE)?;
        Ok(Self { name, folder: path.parent().unwrap_or(Path::new("")).into(), text })
    }

    /// A file that another names. It must be a plain file, so that no device is opened.
    pub fn beside(folder: &Path, name: &str) -> Result<Self, Diagnostic> {
        let path = if folder.as_os_str().is_empty() && name == "-" {
            "./-".into()
        } else {
            folder.join(name)
        };
        let (name, mut bytes) = (path.display().to_string(), Vec::new());
        let mut read = || {
            if !path.metadata()?.is_file() {
                return Err(refusal("not-a-file", "this is not a plain file", "name one"));
            }
            let text = Source::open(&path, &Default::default())?.into_text()?;
            text.take(Self::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)
        };
        read().map_err(|error| read_diagnostic(&error).about(&name))?;
        Self::new(name, &path, &bytes)
    }

    pub fn file(&self) -> Place {
        Place::file(&self.name)
    }

    pub fn place(&self, at_byte: usize) -> Place {
        text::place(&self.name, &self.text, at_byte)
    }
}
