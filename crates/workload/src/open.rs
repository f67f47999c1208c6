//! Makes a workload of its name, and of the names in a file of tenants.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::Arc;

use flashlane_base::{Diagnostic, Place};

use crate::experiment::{Document, Kind, Member, Remarks, Source, fio, mix, mqsim};
use crate::formats::parquet::{self, ParquetFile};
use crate::monitor::{Progress, supervise};
use crate::reader::{self, Decoded, Frame};
use crate::workload::Content;
use crate::{Error, Options, Workload, generator};

/// Turns a Parquet file into a frame, which this crate cannot do itself.
pub type DecodeParquet<'a> = &'a dyn Fn(&ParquetFile) -> Result<Frame, Error>;

impl Workload {
    /// Opens a file, `-` for standard input, or a generator. `progress` counts bytes.
    pub fn open(name: &OsStr, options: &Options, progress: Progress) -> Result<Self, Error> {
        let refuse = |file: &ParquetFile| {
            let problem = "only the Python package reads Parquet";
            Err(Diagnostic::new("parquet-needs-python", problem).at(Place::file(&file.name)).into())
        };
        Self::open_with(name, options, &refuse, progress)
    }

    /// Like [`Workload::open`], for a caller that can decode Parquet.
    pub fn open_with(
        name: &OsStr,
        options: &Options,
        decode_parquet: DecodeParquet,
        progress: Progress,
    ) -> Result<Self, Error> {
        Opener { decode_parquet, progress, is_in_member: false }.open(name, options)
    }
}

struct Opener<'a, 'b> {
    decode_parquet: DecodeParquet<'a>,
    progress: Progress<'b>,
    is_in_member: bool,
}

impl Opener<'_, '_> {
    fn open(&mut self, name: &OsStr, options: &Options) -> Result<Workload, Error> {
        let mut workload = self.read(name, options)?;
        if !matches!(workload.content, Content::Members(Kind::MqsimWorkload, _)) {
            workload.warnings.extend(options.unused_warning(&["scenario"], "this workload"));
        }
        Ok(workload)
    }

    fn read(&mut self, name: &OsStr, options: &Options) -> Result<Workload, Error> {
        if let Some(spec) = name.to_str().and_then(generator::parse) {
            return Ok(Workload::generated(spec?, options));
        }
        let read = |monitor: &_| reader::read_file(Path::new(name), options, monitor);
        match supervise(self.progress, read)? {
            Decoded::Trace(trace) => Workload::traced(*trace, options),
            Decoded::Parquet(file) => {
                let frame = (self.decode_parquet)(&file)?;
                Workload::from_frame(&file.name, parquet::NAME, frame, options, self.progress)
            }
            Decoded::Experiment(kind, document) => self.experiment(kind, &document, options),
        }
    }

    fn experiment(
        &mut self,
        kind: Kind,
        document: &Document,
        options: &Options,
    ) -> Result<Workload, Error> {
        let mut remarks = Remarks::default();
        let content = match kind {
            Kind::FioJob => {
                let unused = [&Options::OF_READING[1..], &["speed"]].concat();
                remarks.warnings.extend(options.unused_warning(&unused, "a fio job"));
                let mut file = fio::JobFile::parse(document, &mut remarks)?;
                self.read_logs(&mut file, &mut remarks)?;
                Content::Fio(file)
            }
            _ if self.is_in_member => {
                let error =
                    Diagnostic::new("nested-tenants", "its workload has tenants of its own");
                return Err(error.remedy("list them in this file").into());
            }
            Kind::Mix => Content::Members(
                kind,
                self.members(kind, &mix::parse(document, options)?, options, &mut remarks)?,
            ),
            Kind::MqsimWorkload => {
                let declared = mqsim::parse(document, options, &mut remarks)?;
                Content::Members(kind, self.members(kind, &declared, options, &mut remarks)?)
            }
        };
        let Remarks { notes, warnings } = remarks;
        Ok(Workload { content, options: options.clone(), notes, warnings })
    }

    /// Reads what the jobs' `read_iolog` names. It must be a plain file, so that no device is opened.
    fn read_logs(&mut self, file: &mut fio::JobFile, remarks: &mut Remarks) -> Result<(), Error> {
        for section in &mut file.sections {
            let Some(mut log) = section.log.take() else { continue };
            let refuse = |problem: &str, remedy| {
                let problem = format!("its read_iolog, {}, {problem}", log.path.display());
                Err(section.error("bad-fio-log", &problem, remedy).into())
            };
            if !log.path.is_file() {
                return refuse("is not a plain file", "name one, from the job file's folder");
            }
            let read = |monitor: &_| reader::read_file(&log.path, &Options::default(), monitor);
            let blame = |why| section.blame(why);
            let decoded = supervise(self.progress, read).map_err(|error| error.reworded(blame))?;
            let Decoded::Trace(mut trace) = decoded else {
                return refuse("is no log of requests", "name a log of fio or of blktrace");
            };
            if section.spec.replay_redirects && trace.disk_count > 1 {
                return refuse(
                    "has several files to lay over each other",
                    "remove replay_redirect",
                );
            }
            remarks.notes.extend(trace.interpretation.notes.drain(..).map(blame));
            remarks.warnings.extend(trace.interpretation.warnings.drain(..).map(blame));
            log.trace = Some(trace);
            section.log = Some(log);
        }
        Ok(())
    }

    /// Members that name the same source share one workload.
    fn members(
        &mut self,
        kind: Kind,
        declared: &[(Member, Source)],
        options: &Options,
        remarks: &mut Remarks,
    ) -> Result<Vec<(Member, Arc<Workload>)>, Error> {
        self.is_in_member = true;
        let mut members: Vec<(Member, Arc<Workload>)> = Vec::new();
        for (member, source) in declared {
            let blame = |why| member.blame(if kind == Kind::Mix { mix::as_keys(why) } else { why });
            let same = declared.iter().zip(&members).find(|((_, earlier), _)| earlier == source);
            let workload = match (same, source) {
                (Some((_, (_, workload))), _) => Arc::clone(workload),
                (None, Source::Named(name, options)) => {
                    let workload =
                        self.open(name, options).map_err(|error| error.reworded(blame))?;
                    remarks.notes.extend(workload.notes.iter().cloned().map(blame));
                    remarks.warnings.extend(workload.warnings.iter().cloned().map(blame));
                    Arc::new(workload)
                }
                (None, Source::Flow(flow)) => {
                    options
                        .unused_warning(&["speed"], "a synthetic flow")
                        .into_iter()
                        .for_each(|it| remarks.warn(it));
                    let (content, options) = (Content::Flow(flow.clone()), options.clone());
                    Arc::new(Workload { content, options, notes: Vec::new(), warnings: Vec::new() })
                }
            };
            if matches!(workload.content, Content::Fio(_)) && member.pacing.is_some() {
                let error = Diagnostic::new("bad-tenant-value", "a fio job sets its own pace");
                return Err(member.blame(error.remedy("remove mode, queue_depth and rate")).into());
            }
            if workload.trace().is_some() && workload.has_tenants() {
                let text = "the tenants of its table are counted together";
                remarks.note(member.blame(Diagnostic::new("nested-tenants", text)));
            }
            members.push((member.clone(), workload));
        }
        Ok(members)
    }
}
