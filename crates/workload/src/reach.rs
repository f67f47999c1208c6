//! How much of a drive a workload needs, and how long it is there.

use crate::experiment::{Extent, Member, SHARE_ALIGNMENT_BYTES};
use crate::workload::Content;
use crate::{Draw, Workload};

impl Workload {
    /// The least capacity on which it runs without wrapping round, with one copy of a tiled trace.
    /// `None` if its addresses follow the drive's size.
    pub fn reach_bytes(&self) -> Option<u64> {
        match &self.content {
            Content::Trace(trace) => Some(trace.tile_bytes.unwrap_or(trace.end_bytes())),
            Content::Generated(spec) => {
                Some(spec.span_bytes(0)).filter(|&it| it == spec.span_bytes(u64::MAX / 2))
            }
            Content::Members(_, members) => {
                let needs = members.iter().map(|(member, workload)| {
                    capacity_for(member, workload.reach_bytes(), members.len() as u64)
                });
                needs.max()?
            }
            Content::Fio(_) | Content::Flow(_) => None,
        }
    }

    /// Whether some trace fills its part of the drive with copies.
    pub fn is_tiled(&self) -> bool {
        match &self.content {
            Content::Members(_, members) => members.iter().any(|(_, it)| it.is_tiled()),
            _ => self.trace().is_some_and(|trace| trace.tile_bytes.is_some()),
        }
    }

    /// Like [`Workload::request_count`], with every copy of a tiled trace on this drive.
    pub fn request_count_on(&self, draw: Draw) -> u64 {
        match &self.content {
            Content::Trace(trace) => trace.count.saturating_mul(trace.passes(draw)),
            Content::Members(..) if self.is_tiled() => {
                // A mix that does not fit the drive is refused when it is run.
                let jobs = self.tenants(draw).into_iter().flatten().flat_map(|it| it.jobs);
                jobs.filter_map(|job| job.request_count).fold(0, u64::saturating_add)
            }
            _ => self.request_count(),
        }
    }
}

/// The capacity at which the range of one of `count` members holds `reach_bytes`.
fn capacity_for(member: &Member, reach_bytes: Option<u64>, count: u64) -> Option<u64> {
    let aligned = |bytes: f64| bytes.ceil() + SHARE_ALIGNMENT_BYTES as f64;
    let needed_bytes = reach_bytes.map(|bytes| aligned(bytes as f64 / member.used_share));
    let (span_bytes, least_bytes) = match member.span {
        Some(Extent::Bytes(bytes)) if member.offset.is_some() => (bytes as f64, 0.0),
        Some(Extent::Bytes(bytes)) => (bytes as f64, aligned(bytes as f64) * count as f64),
        Some(Extent::Share(share)) => (needed_bytes?, needed_bytes? / share),
        None => (needed_bytes?, needed_bytes? * count as f64),
    };
    let end_bytes = match member.offset {
        Some(Extent::Bytes(offset)) => offset as f64 + span_bytes,
        Some(Extent::Share(share)) if share < 1.0 => span_bytes / (1.0 - share),
        _ => 0.0,
    };
    Some(least_bytes.max(end_bytes).ceil() as u64)
}
