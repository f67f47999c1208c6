//! What a reader should know before trusting a result.

use crate::device::Device;
use crate::metrics::Summary;

fn gigabytes(bytes: u64) -> String {
    let gigabytes = bytes as f64 / 1e9;
    if gigabytes < 1.0 {
        format!("{:.3} MB", gigabytes * 1e3)
    } else {
        format!("{gigabytes:.1} GB")
    }
}

pub fn warnings(summary: &Summary) -> Vec<String> {
    let mut warnings = Vec::new();
    if let Some(arrivals) = summary.arrivals.as_ref().filter(|it| it.outran_drive) {
        let offered =
            arrivals.offered_iops.map_or("all at once".into(), |it| format!("{it:.0} IOPS"));
        warnings.push(format!(
            "arrivals outran the drive: offered {offered}, achieved {:.0} IOPS. The latencies are \
             mostly time in the host's queue, and grow with the workload's length. Compare drives \
             with --mode saturated, or slow the workload with --speed",
            summary.figures.iops.unwrap_or(0.0)
        ));
    }
    if let Some(lifetime) = summary.lifetime.as_ref().filter(|it| it.worn_out) {
        warnings.push(format!(
            "the drive wore out after {} of host writes, with {} blocks at wear.erase_limit. The \
             rest of the workload was not run",
            gigabytes(lifetime.host_bytes_written),
            lifetime.retired_blocks
        ));
    }
    if let Some(steady) = summary.steady_state.as_ref().filter(|it| !it.converged) {
        warnings.push(format!("no steady state: {}", steady.reason));
    }
    warnings
}

pub fn notes(summary: &Summary, device: &Device) -> Vec<String> {
    let (mut notes, figures) = (Vec::new(), &summary.figures);
    let requests = &figures.requests;
    if requests.wrapped > 0 {
        notes.push(format!(
            "{} of {} requests reach past the drive's {} and wrapped round to its start \
             (--out-of-range error refuses them)",
            requests.wrapped,
            requests.total,
            gigabytes(device.capacity_bytes())
        ));
    }
    if requests.unwritten_page_reads > 0 {
        notes.push(format!(
            "{} page reads found nothing written, or a trimmed page, and took no flash time",
            requests.unwritten_page_reads
        ));
    }
    if figures.flash.erases == 0 && summary.steady_state.is_none() {
        notes.push(
            "garbage collection never started, so these are a new drive's figures. For a used one, \
             add --set initial.state=aged or --steady-state"
                .into(),
        );
    }
    notes
}
