//! Why a replay ends without a steady state.

use flashlane_base::{Diagnostic, Setting};

use crate::caveats;
use crate::metrics::{Arrivals, Period};
use crate::options::Mode;
use crate::replay::{Replayer, Totals};

/// A workload that touches more pages than this for each that it writes would take hours to fill a drive.
const MAX_PAGES_PER_WRITE: u64 = 200;

/// Why to stop: with `Ok`, because the drive has settled.
pub type Stop = Option<Result<(), Diagnostic>>;

/// Whether the first round already shows that replay is pointless.
pub fn hopeless(replayer: &mut Replayer<'_>, arrivals: &Arrivals, asked_by: Setting) -> Stop {
    let Totals { read_pages, written_pages, requests, .. } = replayer.totals();
    let device = replayer.simulation.device();
    let age_instead = |problem: String| {
        caveats::age_instead(Diagnostic::new("unsettled-few-writes", problem), asked_by, device)
    };
    let reason = if replayer.simulation.is_worn_out() {
        Diagnostic::new("unsettled-worn-out", "the drive wore out in the first round")
    } else if written_pages == 0 {
        age_instead("the workload writes nothing, so it will never start GC".into())
    } else if requests.max(read_pages + written_pages) > MAX_PAGES_PER_WRITE * written_pages {
        age_instead(format!(
            "the workload writes too little to start GC and keep it going: {written_pages} \
             pages a round, against {read_pages} read"
        ))
    } else if arrivals.offered_iops.is_none()
        && replayer.mode == Mode::Timed
        && replayer.tenants.is_none()
    {
        let problem = "all requests arrive at one instant, so their replay would outrun any drive";
        Diagnostic::new("unsettled-outrun", problem)
            .suggest("Use {}", [Setting::to("mode", "saturated")])
    } else {
        return None;
    };
    Some(Err(reason))
}

pub fn verdict(window: &Period, arrivals: &Arrivals, settled: bool) -> Stop {
    let reason = if arrivals.outran_drive {
        let problem = "arrivals outran the drive, so response time grows without end";
        let settings = [Setting::to("mode", "saturated"), Setting::named("speed")];
        Diagnostic::new("unsettled-outrun", problem)
            .suggest("Use {}, or slow the workload with {}", settings)
    } else if window.programs() == 0 && window.buffer.is_some_and(|it| it.write_hits == it.writes) {
        let problem = "the buffer holds all that the workload writes, so it will never start GC";
        Diagnostic::new("unsettled-buffered", problem)
            .suggest("Lower {}", [Setting::named("buffer.size")])
    } else {
        return settled.then_some(Ok(()));
    };
    Some(Err(reason))
}

pub fn capped(max_drive_writes: f64, totals: Totals, cause: Option<&str>) -> Diagnostic {
    let state =
        if totals.collections == 0 { "had not begun to collect" } else { "was still changing" };
    let cause =
        cause.filter(|_| totals.collections > 0).map_or(String::new(), |it| format!(": {it}"));
    let problem = format!("the drive {state} at the cap of {max_drive_writes} drive-writes{cause}");
    Diagnostic::new("unsettled-at-cap", problem)
        .suggest("Raise {}", [Setting::named("max_drive_writes")])
}
