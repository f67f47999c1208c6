//! What a reader should know before trusting a result.

use flashlane_base::{Diagnostic, Setting};
use flashlane_device::{AgeingMethod, Device, InitialState};
use flashlane_workload::Workload;

use crate::metrics::Summary;

fn gigabytes(bytes: u64) -> String {
    let gigabytes = bytes as f64 / 1e9;
    if gigabytes < 1.0 {
        format!("{:.3} MB", gigabytes * 1e3)
    } else {
        format!("{gigabytes:.1} GB")
    }
}

pub fn warnings(summary: &Summary) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    if let Some(arrivals) = summary.arrivals.as_ref().filter(|it| it.outran_drive) {
        let offered =
            arrivals.offered_iops.map_or("all at once".into(), |it| format!("{it:.0} IOPS"));
        let problem = format!(
            "arrivals outran the drive: offered {offered}, achieved {:.0} IOPS. The latencies are \
             mostly time in the host's queue, and grow with the workload's length",
            summary.figures.iops.unwrap_or(0.0)
        );
        let settings = [Setting::to("mode", "saturated"), Setting::named("speed")];
        warnings.push(
            Diagnostic::new("arrivals-outran-drive", problem)
                .suggest("Compare drives with {}, or slow the workload with {}", settings),
        );
    }
    if let Some(lifetime) = summary.lifetime.as_ref().filter(|it| it.worn_out) {
        let problem = format!(
            "the drive wore out after {} of host writes, with {} blocks at wear.erase_limit. The \
             rest of the workload was not run",
            gigabytes(lifetime.host_bytes_written),
            lifetime.retired_blocks
        );
        warnings.push(Diagnostic::new("worn-out", problem));
    }
    warnings
}

pub fn notes(summary: &Summary, device: &Device) -> Vec<Diagnostic> {
    let (mut notes, figures) = (Vec::new(), &summary.figures);
    let requests = &figures.requests;
    if figures.is_too_short {
        let left_out = match (figures.iops, figures.write_amplification) {
            (None, None) => "its rate or its WAF",
            (None, _) => "its rate",
            _ => "its WAF",
        };
        let problem = format!("too few writes reached this drive's flash to tell {left_out}");
        notes.push(Diagnostic::new("too-short", problem).remedy("Run a longer workload"));
    }
    if requests.wrapped > 0 {
        let problem = format!(
            "{} of {} requests reach past the drive's {} and wrapped round to its start",
            requests.wrapped,
            requests.total,
            gigabytes(device.capacity_bytes())
        );
        notes.push(
            Diagnostic::new("wrapped", problem)
                .suggest("{} refuses them", [Setting::to("out_of_range", "error")]),
        );
    }
    if requests.unwritten_page_reads > 0 {
        let problem = format!(
            "{} page reads found nothing written, or a trimmed page, and took no flash time",
            requests.unwritten_page_reads
        );
        notes.push(Diagnostic::new("unwritten-reads", problem));
    }
    let was_simulated = summary.ageing.as_ref().is_some_and(|it| it.drive_writes > 0.0);
    if was_simulated && device.ageing_method() == AgeingMethod::Drawn {
        let problem = "the aged state could not be drawn for these policies, so it was simulated";
        notes.push(Diagnostic::new("ageing-simulated", problem).suggest(
            "To age every drive of a comparison alike, use {}",
            [Setting::to("initial.ageing", "simulated")],
        ));
    }
    notes.extend(ageing_assumed(summary, device));
    notes.extend(slow_resets(summary, device));
    if requests.ignored_hints > 0 {
        let problem =
            format!("{} writes have hints, and this drive ignores them", requests.ignored_hints);
        let needed = match device.ftl_kind.name {
            "superblock" => Setting::to("gc.placement", "hints"),
            "zoned" if device.has_host_layer() => Setting::to("gc.placement", "hints"),
            "zoned" => Setting::to("ftl.zoned.host_layer", true),
            _ => Setting::to("ftl.kind", "superblock"),
        };
        notes.push(Diagnostic::new("hints-ignored", problem).suggest("They need {}", [needed]));
    }
    let has_collected = figures.flash.erases + figures.gc.collections > 0;
    if !has_collected && device.zones().is_none() && summary.steady_state.is_none() {
        notes.extend(no_collection(summary, device));
    }
    notes
}

/// A drive resets one zone at a time, and takes no less for a zone that has been made smaller.
fn slow_resets(summary: &Summary, device: &Device) -> Option<Diagnostic> {
    const LEAST_RESETS: u64 = 4;
    let zones = device.drive_zones().filter(|_| device.has_host_layer())?;
    let resets = summary.figures.gc.collections / u64::from(device.array.drives);
    let resetting_s = (resets * zones.reset_full_ns) as f64 / 1e9;
    (resets >= LEAST_RESETS && resetting_s > 0.8 * summary.figures.duration_s).then(|| {
        let problem = "the drive was resetting zones nearly all the time, which held the writes up";
        Diagnostic::new("slow-resets", problem).suggest(
            "For zones that are smaller than a real drive's, lower {}",
            [Setting::named("ftl.zoned.reset_full")],
        )
    })
}

/// Says from which state a plug-in started, if it has no theory and the ageing was drawn all the same.
fn ageing_assumed(summary: &Summary, device: &Device) -> Option<Diagnostic> {
    let ageing = summary.ageing.as_ref().filter(|it| it.drive_writes == 0.0)?;
    let assumed = device.plugins().filter(|it| !it.has_analytic_model).filter_map(|it| {
        match it.key.as_str() {
            "gc.policy" => Some(format!("victims as good as {} chose in a short trial", it.name)),
            "gc.placement" if device.ftl_kind.striped.is_some() => Some(format!(
                "the data in the streams that {} gives a first write and a first move",
                it.name
            )),
            _ => None,
        }
    });
    let assumed = Some(Vec::from_iter(assumed).join(", and ")).filter(|it| !it.is_empty())?;
    let problem = format!(
        "the aged state was drawn: uniform writes at a WAF of {:.2}, with {assumed}",
        ageing.write_amplification
    );
    Some(Diagnostic::new("ageing-assumed", problem).suggest(
        "To have the policy make those writes itself, use {}",
        [Setting::to("initial.ageing", "simulated")],
    ))
}

fn no_collection(summary: &Summary, device: &Device) -> Option<Diagnostic> {
    let writes = summary.figures.requests.write_bytes > 0;
    if summary.figures.gc.moved_pages > 0 {
        let problem = "GC moved data, but the run ended before its first erase, so no \
                       latency includes one. A longer workload has erases too";
        return Some(Diagnostic::new("no-erase", problem));
    }
    if device.initial.state == InitialState::Aged {
        let problem = "the drive is aged, but the workload wrote too little to start GC";
        return writes.then(|| Diagnostic::new("no-gc", problem));
    }
    let problem = "garbage collection (GC) never started, so these are a new drive's figures";
    let note = Diagnostic::new("no-gc", problem)
        .suggest("For a used one, add {}", [Setting::to("initial.state", "aged")]);
    Some(if writes { note.suggest(" or {}", [Setting::named("steady_state")]) } else { note })
}

/// Advises an aged drive in place of the steady state that `asked_by` asks for.
pub fn age_instead(diagnostic: Diagnostic, asked_by: Setting, device: &Device) -> Diagnostic {
    match device.initial.state {
        InitialState::Aged => diagnostic.suggest("The drive is aged, so leave out {}", [asked_by]),
        _ => diagnostic.suggest(
            "For a used drive, leave out {} and add {}",
            [asked_by, Setting::to("initial.state", "aged")],
        ),
    }
}

/// Arrivals that outrun a drive are the usual sign that a unit of time was guessed wrongly.
pub fn doubt_time_unit(warnings: &mut [Diagnostic], workload: &Workload) {
    let outran = warnings.iter_mut().filter(|it| it.code == "arrivals-outran-drive");
    for warning in outran.filter(|_| workload.has_guessed_time_unit()) {
        let advice = ". The trace's unit of time was guessed, so check {} first";
        *warning = warning.clone().suggest(advice, [Setting::named("time_unit")]);
    }
}

/// At a rate that few traced hosts reach, a wrong guess is likelier than not.
pub fn refuse_guessed_rate(summary: &Summary, workload: &Workload) -> Result<(), Diagnostic> {
    const RARE_IOPS: f64 = 100_000.0;
    const LEAST_REQUESTS: u64 = 1000;
    let arrivals = summary.arrivals.as_ref().filter(|it| it.outran_drive);
    if let Some(iops) = arrivals.and_then(|it| it.offered_iops).filter(|&it| it > RARE_IOPS)
        && workload.has_guessed_time_unit()
        && workload.request_count() >= LEAST_REQUESTS
    {
        let problem = format!(
            "with the guessed unit of time, the trace offers {iops:.0} IOPS and outruns the drive"
        );
        return Err(Diagnostic::new("implausible-time-unit", problem)
            .suggest("set {} to ns, us, ms or s", [Setting::named("time_unit")]));
    }
    Ok(())
}
