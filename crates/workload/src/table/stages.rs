//! Tables of the block layer's events, which have a row for each stage of a request.

use super::header::{Header, Role};
use super::{Columns, Sample};
use crate::trace::Stage;

/// blkparse's letters for the events that are no stage of a request on its way to the drive.
const OTHER_EVENTS: [&str; 11] = ["a", "b", "f", "g", "m", "p", "s", "t", "u", "ut", "x"];

/// The stage that one of blkparse's letters, a tracepoint's name or a plain word stands for.
pub fn stage(field: &str) -> Option<Stage> {
    let field = field.to_ascii_lowercase();
    let name = field.trim_start_matches("block:").trim_start_matches("block_");
    Some(match name {
        "q" | "queue" | "queued" | "bio_queue" => Stage::Queued,
        "i" | "insert" | "inserted" | "rq_insert" => Stage::Inserted,
        "d" | "issue" | "issued" | "dispatch" | "submit" | "start" | "rq_issue" => Stage::Issued,
        "c" | "complete" | "completed" | "completion" | "done" | "end" | "rq_complete" => {
            Stage::Completed
        }
        "r" | "requeue" | "rq_requeue" => Stage::Requeued,
        _ => return None,
    })
}

pub fn is_other_event(field: &str) -> bool {
    field.starts_with("block") || OTHER_EVENTS.iter().any(|it| it.eq_ignore_ascii_case(field))
}

/// The column that holds only events, and tells of requests at more than one stage.
pub fn find_column(sample: Sample, header: &Header, columns: &Columns) -> Option<usize> {
    let rows: Vec<_> = sample.rows().collect();
    let holds_stages = |&column: &usize| {
        let cells = || rows.iter().filter_map(|row| row.get(column).copied());
        let events = cells().filter(|it| stage(it).is_some() || is_other_event(it)).count();
        let mut stages = cells().filter_map(stage).filter(|&it| it != Stage::Requeued);
        10 * events > 9 * rows.len() && stages.next().is_some_and(|it| stages.any(|s| s != it))
    };
    // Windows names its disks C and D.
    let is_free = |&column: &usize| {
        column != columns.op
            && !columns.disk.is_in(column)
            && !matches!(header.role(column), Some(Role::Disk | Role::Tenant))
    };
    (0..rows[0].len()).filter(is_free).find(holds_stages)
}
