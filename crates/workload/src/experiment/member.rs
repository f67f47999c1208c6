//! A tenant as a mix or an MQSim workload declares it, and its place on the drive.

use std::ffi::OsString;
use std::ops::Range;

use flashlane_base::units::{format_bytes, rough_bytes};
use flashlane_base::{Diagnostic, Place};

use crate::tenant::{Pacing, Terms};
use crate::{Draw, Options};

/// Shares of a large drive start on this boundary, so that aligned requests stay aligned.
const SHARE_ALIGNMENT_BYTES: u64 = 1 << 20;

#[derive(Debug, Clone, PartialEq)]
pub struct Member {
    pub name: String,
    pub place: Place,
    pub terms: Terms,
    pub offset: Option<Extent>,
    pub span: Option<Extent>,
    /// `None` is timed, or for a fio job file what its jobs say.
    pub pacing: Option<Pacing>,
    pub rate_iops: Option<f64>,
    /// Replaces the hints of its requests, unless it is 0.
    pub hint: u8,
}

/// Where a member's requests come from.
#[derive(Debug, Clone, PartialEq)]
pub struct Source {
    /// A path or a generator.
    pub name: OsString,
    pub options: Options,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Extent {
    Bytes(u64),
    /// Of the drive.
    Share(f64),
}

impl Member {
    pub fn new(name: String, place: Place) -> Self {
        let terms = Terms::default();
        Self {
            name,
            place,
            terms,
            offset: None,
            span: None,
            pacing: None,
            rate_iops: None,
            hint: 0,
        }
    }

    /// Says that a problem is this tenant's, and where it is declared if it has no place of its own.
    pub fn blame(&self, why: Diagnostic) -> Diagnostic {
        let place = why.place.clone().unwrap_or_else(|| self.place.clone());
        why.about(format!("tenant {}", self.name)).at(place)
    }

    /// A text that two members share only if they are treated alike.
    pub fn canonical_text(&self) -> String {
        let Self { name, place: _, terms, offset, span, pacing, rate_iops, hint } = self;
        format!("{:?}", (name, terms, offset, span, pacing, rate_iops, hint))
    }
}

/// Each member's bytes. A span defaults to an equal share of the drive. An offset defaults to the
/// start of the member's share, moved only as far as the spans that were given make necessary.
pub fn lay_out(members: &[&Member], draw: Draw) -> Result<Vec<Range<u64>>, Diagnostic> {
    let capacity_bytes = draw.capacity_bytes;
    let exact_share_bytes = capacity_bytes / members.len() as u64;
    let is_large = exact_share_bytes >= 64 * SHARE_ALIGNMENT_BYTES;
    let unit_bytes = match draw.zones {
        Some(zones) => zones.size_bytes,
        None if is_large && SHARE_ALIGNMENT_BYTES.is_multiple_of(draw.page_bytes.into()) => {
            SHARE_ALIGNMENT_BYTES
        }
        None => draw.page_bytes.into(),
    };
    let align =
        |bytes: u64| if bytes == capacity_bytes { bytes } else { bytes - bytes % unit_bytes };
    let in_bytes = |extent| match extent {
        Extent::Bytes(bytes) => bytes,
        Extent::Share(share) => align((capacity_bytes as f64 * share) as u64),
    };
    let (share_bytes, mut taken_bytes) = (align(exact_share_bytes), 0);
    let place = |(index, member): (u64, &&Member)| {
        let (offset, span) = (member.offset.map(in_bytes), member.span.map(in_bytes));
        let room_bytes = capacity_bytes.saturating_sub(offset.unwrap_or(0));
        let span =
            span.unwrap_or(if room_bytes > 0 { share_bytes.min(room_bytes) } else { share_bytes });
        let start = offset.unwrap_or_else(|| {
            let latest = align(capacity_bytes.saturating_sub(span));
            let start = (index * share_bytes).max(taken_bytes).min(latest);
            taken_bytes =
                start.saturating_add(span).min(capacity_bytes).next_multiple_of(unit_bytes);
            start
        });
        checked(start..start.saturating_add(span), draw).map_err(|why| member.blame(why))
    };
    (0..).zip(members).map(place).collect()
}

fn checked(range: Range<u64>, draw: Draw) -> Result<Range<u64>, Diagnostic> {
    let [start, end] = [range.start, range.end].map(format_bytes);
    let drive = rough_bytes(draw.capacity_bytes as f64);
    let zone_bytes = draw.zones.map_or(1, |zones| zones.size_bytes);
    let (problem, remedy) = if range.end > draw.capacity_bytes {
        let bytes = draw.capacity_bytes;
        (
            format!("its range, {start} to {end}, ends past the drive's {bytes} bytes ({drive})"),
            "lower its offset or span, or use a larger drive",
        )
    } else if range.is_empty() {
        (format!("its share of the drive's {drive} is empty"), "give it a larger span")
    } else if !range.start.is_multiple_of(zone_bytes) || !range.end.is_multiple_of(zone_bytes) {
        let zone = format_bytes(zone_bytes);
        (
            format!("its range, {start} to {end}, is not whole zones of {zone}"),
            "make its offset and span multiples of that",
        )
    } else {
        return Ok(range);
    };
    Err(Diagnostic::new("bad-tenant-range", problem).remedy(remedy))
}
