//! Shares out a zoned drive among the jobs that write at the same time.
//!
//! fio's jobs lock a zone to write it. Queues here have no locks, so each gets zones of its own.
//!
//! Jobs that write the same range split it, and those whose ranges overlap only in part are
//! refused. All writers split the zones that may be open. Copies of a job that cannot each have one
//! share a queue.

use std::ops::Range;

use flashlane_base::Diagnostic;

use super::course::Extent;
use super::section::Section;
use super::spec::WRITE;

/// One queue of a section.
pub struct Queue<'a> {
    pub section: &'a Section,
    pub extents: Vec<Extent>,
    /// Numbers of zones, if the job has any.
    pub range: Range<u64>,
    /// The length of `range` before it was shared out.
    pub whole_length: u64,
    /// How many of the section's `numjobs` it stands for.
    pub copies: u64,
    pub max_open: u64,
}

/// Gives the queues of one phase that change data separate zones, and a part each of `max_open`.
/// Copies of a job that cannot all have a zone open share a queue.
pub fn share_out(mut queues: Vec<Queue>, max_open: u64) -> Result<Vec<Queue>, Diagnostic> {
    let limits = queues.iter().map(|it| it.section.spec.max_open_zones).filter(|&limit| limit > 0);
    let max_open = limits.fold(max_open, u64::min).max(1);
    let writers =
        |queues: &[Queue]| queues.iter().filter(|it| it.section.spec.has(WRITE)).count() as u64;
    let rivals = |queues: &[Queue], queue: &Queue| -> Vec<usize> {
        let is_rival = |&index: &usize| {
            queues[index].section.spec.changes_data() && queues[index].range == queue.range
        };
        (0..queues.len()).filter(is_rival).collect()
    };
    // From the last, so that a copy always finds an earlier one to join.
    for index in (0..queues.len()).rev() {
        let queue = &queues[index];
        let (spec, sharing) = (&queue.section.spec, rivals(&queues, queue));
        let is_crowded = spec.changes_data() && sharing.len() as u64 > queue.whole_length;
        let is_surplus = spec.has(WRITE) && writers(&queues) > max_open;
        if !is_crowded && !is_surplus {
            continue;
        }
        let twins = sharing
            .into_iter()
            .filter(|&it| it < index && std::ptr::eq(queues[it].section, queue.section));
        if let Some(twin) = twins.min_by_key(|&it| queues[it].copies) {
            queues[twin].copies += queues.remove(index).copies;
        }
    }
    let writer_count = writers(&queues);
    let mut shares = Vec::new();
    for (index, queue) in queues.iter().enumerate() {
        let spec = &queue.section.spec;
        let refuse =
            |problem: String, remedy| Err(queue.section.error("zones-contended", &problem, remedy));
        if !spec.changes_data() {
            shares.push(queue.range.clone());
            continue;
        } else if spec.has(WRITE) && writer_count > max_open {
            let problem =
                format!("{writer_count} jobs write at once, but only {max_open} zones may be open");
            return refuse(problem, "lower numjobs, or raise max_open_zones and the drive's limit");
        }
        let sharing = rivals(&queues, queue);
        let clashes = |other: &&Queue| {
            let overlaps =
                other.range.start < queue.range.end && queue.range.start < other.range.end;
            let is_alike =
                other.range == queue.range && other.section.spec.has(WRITE) == spec.has(WRITE);
            let can_share = is_alike && sharing.len() as u64 <= queue.whole_length;
            !std::ptr::eq(*other, queue)
                && other.section.spec.changes_data()
                && overlaps
                && !can_share
        };
        if let Some(other) = queues.iter().find(clashes) {
            let problem =
                format!("it and job {} write or reset the same zones at once", other.section.name);
            return refuse(problem, "set them apart with offset and size, or add stonewall");
        }
        let rank = sharing.iter().take_while(|&&it| it < index).count() as u64;
        let bound =
            |rank: u64| queue.range.start + queue.whole_length * rank / sharing.len() as u64;
        shares.push(bound(rank)..bound(rank + 1));
    }
    let mut writers_before = 0;
    for (queue, range) in queues.iter_mut().zip(shares) {
        let own_limit = Some(queue.section.spec.job_max_open_zones).filter(|&limit| limit > 0);
        let share = max_open / writer_count.max(1)
            + u64::from(writers_before < max_open % writer_count.max(1));
        writers_before += u64::from(queue.section.spec.has(WRITE));
        (queue.range, queue.max_open) = (range, share.min(own_limit.unwrap_or(u64::MAX)));
    }
    Ok(queues)
}
