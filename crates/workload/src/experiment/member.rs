//! A tenant as a mix or an MQSim workload declares it, and its place on the drive.

use std::ffi::OsString;
use std::ops::Range;

use flashlane_base::units::{format_bytes, rough_bytes};
use flashlane_base::{Diagnostic, Place};

use super::flow::Flow;
use crate::tenant::{Pacing, QosSettings};
use crate::{Draw, Options};

/// Shares of a large drive start on this boundary, so that aligned requests stay aligned.
pub const SHARE_ALIGNMENT_BYTES: u64 = 1 << 20;

#[derive(Debug, Clone, PartialEq)]
pub struct Member {
    pub name: String,
    pub place: Place,
    pub qos: QosSettings,
    pub offset: Option<Extent>,
    pub span: Option<Extent>,
    /// The part of its span that it addresses, at the start: MQSim's working set.
    pub used_share: f64,
    /// `None` is timed, or for a fio job file what its jobs say.
    pub pacing: Option<Pacing>,
    pub rate_iops: Option<f64>,
    /// Replaces the hints of its requests, unless it is 0.
    pub hint: u8,
    /// How many times its trace is played, and how much of it.
    pub rounds: u64,
    pub played_percent: u64,
    /// How full MQSim's preconditioning leaves its span.
    pub initial_fill: Option<f64>,
}

/// Where a member's requests come from.
#[derive(Debug, Clone, PartialEq)]
pub enum Source {
    /// A path or a generator.
    Named(OsString, Box<Options>),
    Flow(Flow),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Extent {
    Bytes(u64),
    /// A share of the drive's capacity.
    Share(f64),
}

impl Member {
    pub fn new(name: String, place: Place) -> Self {
        Self {
            name,
            place,
            qos: QosSettings::default(),
            offset: None,
            span: None,
            used_share: 1.0,
            pacing: None,
            rate_iops: None,
            hint: 0,
            rounds: 1,
            played_percent: 100,
            initial_fill: None,
        }
    }

    /// How many requests it makes of a workload that has `count`.
    pub fn request_count(&self, count: u64) -> u64 {
        let played = (u128::from(count) * u128::from(self.played_percent) / 100) as u64;
        played.saturating_mul(self.rounds)
    }

    /// Says that a problem is this tenant's, and where it is declared if it has no place of its own.
    pub fn blame(&self, why: Diagnostic) -> Diagnostic {
        why.about(format!("tenant {}", self.name)).or_at(self.place.clone())
    }

    /// A text that two members share only if they are treated alike.
    pub fn canonical_text(&self) -> String {
        format!("{:?}", Self { place: Place::file(""), ..self.clone() })
    }

    fn may_use(&self, channel: u32, chip: u32) -> bool {
        let allows =
            |list: &Option<Vec<u32>>, number| list.as_ref().is_none_or(|it| it.contains(&number));
        allows(&self.qos.channels, channel) && allows(&self.qos.chips, chip)
    }
}

/// Numbers with commas between them, sorted and distinct.
pub fn numbers(text: &str) -> Option<Vec<u32>> {
    let numbers: Option<Vec<u32>> = text.split(',').map(|item| item.trim().parse().ok()).collect();
    let mut numbers = numbers?;
    numbers.sort_unstable();
    numbers.dedup();
    Some(numbers)
}

/// Each member's bytes. A span defaults to an equal share of the drive, or to what the member's
/// chips can hold if that is less. An offset defaults to the start of the equal share, moved only as
/// far as the spans that were given make necessary.
pub fn lay_out(members: &[&Member], draw: Draw) -> Result<Vec<Range<u64>>, Diagnostic> {
    let capacity_bytes = draw.capacity_bytes;
    let exact_share_bytes = capacity_bytes / members.len() as u64;
    let is_large = exact_share_bytes >= 1024 * SHARE_ALIGNMENT_BYTES;
    let unit_bytes = match draw.zones {
        Some(zones) => zones.size_bytes,
        None if is_large && SHARE_ALIGNMENT_BYTES.is_multiple_of(draw.page_bytes.into()) => {
            SHARE_ALIGNMENT_BYTES
        }
        None => draw.page_bytes.into(),
    };
    let align =
        |bytes: u64| if bytes == capacity_bytes { bytes } else { bytes - bytes % unit_bytes };
    let part_of = |bytes: u64, share: f64| {
        if share < 1.0 { align((bytes as f64 * share) as u64) } else { bytes }
    };
    let in_bytes = |extent| match extent {
        Extent::Bytes(bytes) => bytes,
        Extent::Share(share) => part_of(capacity_bytes, share),
    };
    let (share_bytes, mut taken_bytes) = (align(exact_share_bytes), 0);
    let place = |((index, member), chip_share): ((u64, &&Member), Option<f64>)| {
        let (offset, span) = (member.offset.map(in_bytes), member.span.map(in_bytes));
        let room = capacity_bytes.checked_sub(offset.unwrap_or(0)).filter(|&bytes| bytes > 0);
        let limits = room.into_iter().chain(chip_share.map(|it| part_of(capacity_bytes, it)));
        let span = span.unwrap_or(limits.fold(share_bytes, u64::min));
        let start = offset.unwrap_or_else(|| {
            let latest = align(capacity_bytes.saturating_sub(span));
            let start = (index * share_bytes).max(taken_bytes).min(latest);
            taken_bytes =
                start.saturating_add(span).min(capacity_bytes).next_multiple_of(unit_bytes);
            start
        });
        let end = start.saturating_add(part_of(span, member.used_share));
        checked(start..end, draw).map_err(|why| member.blame(why))
    };
    (0..).zip(members).zip(chip_shares(members, draw)).map(place).collect()
}

/// The share of the drive that each member has if every chip is split equally among its users, as
/// in MQSim. `None` where that says nothing: no one is confined, or the drive lacks the chips.
fn chip_shares(members: &[&Member], draw: Draw) -> Vec<Option<f64>> {
    let chips = (0..draw.channels)
        .flat_map(|channel| (0..draw.chips_per_channel).map(move |chip| (channel, chip)));
    let (mut shares, mut is_any_confined) = (vec![0.0; members.len()], false);
    for (channel, chip) in chips {
        let users = members.iter().filter(|it| it.may_use(channel, chip)).count();
        is_any_confined |= users < members.len();
        for (share, _) in shares.iter_mut().zip(members).filter(|(_, it)| it.may_use(channel, chip))
        {
            *share += 1.0 / users as f64 / f64::from(draw.channels * draw.chips_per_channel);
        }
    }
    shares.into_iter().map(|share| (is_any_confined && share > 0.0).then_some(share)).collect()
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
