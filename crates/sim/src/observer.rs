//! Who hears from a run while it goes on, and may stop it.

use flashlane_base::Error;

use crate::probes::RequestRecord;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// Setting up the initial state.
    Preparing,
    /// Counted in pages written; how many it takes is not known.
    Ageing,
    /// Counted in requests.
    Simulating,
    /// Counted in pages written, up to the cap, which convergence may cut short.
    Replaying,
}

impl Phase {
    pub fn name(self) -> &'static str {
        ["preparing", "ageing", "simulating", "replaying"][self as usize]
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Progress {
    pub phase: Phase,
    pub done: u64,
    pub total: Option<u64>,
}

/// Hears from a run at least every few milliseconds, and sometimes much more often.
#[allow(unused_variables)]
pub trait Observer {
    /// Returning false stops the run.
    fn progress(&mut self, progress: &Progress) -> bool {
        true
    }

    /// Finished requests, in order of arrival. An error stops the run.
    fn requests(&mut self, records: &[RequestRecord]) -> Result<(), Error> {
        Ok(())
    }
}

impl Observer for () {}

impl Observer for Vec<RequestRecord> {
    fn requests(&mut self, records: &[RequestRecord]) -> Result<(), Error> {
        self.extend_from_slice(records);
        Ok(())
    }
}

/// An observer for runs whose requests do not belong in the log.
pub(crate) struct ProgressOnly<'a>(pub &'a mut dyn Observer);

impl Observer for ProgressOnly<'_> {
    fn progress(&mut self, progress: &Progress) -> bool {
        self.0.progress(progress)
    }
}

/// Passes on what a simulation reports, as progress through the workload.
pub(crate) struct ProgressAdapter<'a> {
    pub observer: &'a mut dyn Observer,
    /// `None` if a time will end the run.
    pub requests: Option<u64>,
    /// What to report in place of the requests admitted.
    pub progress: Option<Progress>,
}

impl Observer for ProgressAdapter<'_> {
    fn progress(&mut self, admitted: &Progress) -> bool {
        self.observer
            .progress(&self.progress.unwrap_or(Progress { total: self.requests, ..*admitted }))
    }

    fn requests(&mut self, records: &[RequestRecord]) -> Result<(), Error> {
        self.observer.requests(records)
    }
}

/// Adds what is done to the progress that a adapter has been set to report.
pub(crate) struct AddedProgress<'r, 'a>(pub &'r mut ProgressAdapter<'a>);

impl Observer for AddedProgress<'_, '_> {
    fn progress(&mut self, more: &Progress) -> bool {
        let sum = self.0.progress.map(|it| Progress { done: it.done + more.done, ..it });
        self.0.observer.progress(&sum.unwrap_or(*more))
    }
}

pub(crate) fn report(
    observer: &mut dyn Observer,
    phase: Phase,
    done: u64,
    total: Option<u64>,
) -> Result<(), Error> {
    observer.progress(&Progress { phase, done, total }).then_some(()).ok_or(Error::Interrupted)
}
