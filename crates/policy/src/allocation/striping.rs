//! Deals logical addresses round equal parts of the drive, each within its owner's chips.
//!
//! No part gets more than its share of the capacity, so each keeps its spare area even when the
//! drive is full. Confined claims are dealt first, the narrowest before the others; then the other
//! tenants, and last the addresses that nobody owns, each round whichever parts still have room.

use std::ops::Range;

use flashlane_base::Diagnostic;
use flashlane_base::units::rough_bytes;

use super::partitioning::{Chips, Claim, Partitioning};

/// The units that are striped: pages, mapping units or logical blocks.
#[derive(Debug, Clone, Copy)]
pub struct Units {
    pub count: u64,
    pub bytes: u64,
    /// The most units that one part may take.
    pub per_part: u64,
}

impl Units {
    pub fn in_equal_shares(count: u64, bytes: u64, parts: usize) -> Units {
        Units { count, bytes, per_part: count.div_ceil(parts as u64) }
    }
}

/// A range of units, and the claim that owns it.
type Stretch<'a> = (Range<u64>, Option<&'a Claim>);
/// A stripe's first unit, and the parts that its units go round.
type Stripe = (u64, Vec<u32>);

#[derive(Debug, Clone)]
pub struct Striping {
    /// The first unit of each stripe, rising from 0. The last stripe runs on past the drive's end.
    starts: Vec<u64>,
    /// The parts that each stripe goes round.
    parts: Vec<Vec<u32>>,
}

impl Striping {
    /// `parts` has the chips that each part lies on, in the order of striping.
    pub fn new(
        partitioning: &Partitioning,
        parts: &[Chips],
        units: Units,
    ) -> Result<Striping, Diagnostic> {
        let mut stretches = in_units(partitioning.claims(), units);
        stretches.sort_by_key(|(_, claim)| claim.map_or(u32::MAX, |it| it.chips.count()));
        // Even stripes may take the room of a tenant that shares only some of the chips.
        let mut stripes = deal(&stretches, parts, units, false)
            .or_else(|error| deal(&stretches, parts, units, true).map_err(|_| error))?;
        stripes.sort_unstable();
        stripes.dedup_by(|later, earlier| later.1 == earlier.1);
        let (starts, parts) = stripes.into_iter().unzip();
        Ok(Striping { starts, parts })
    }

    pub fn part_of(&self, unit: u64) -> u32 {
        let parts = &self.parts[self.starts.partition_point(|&start| start <= unit) - 1];
        parts[(unit % parts.len() as u64) as usize]
    }
}

/// Stripes the stretches. With `shares_first`, each takes at most its equal share of a part while
/// another part has room.
fn deal(
    stretches: &[Stretch<'_>],
    parts: &[Chips],
    units: Units,
    shares_first: bool,
) -> Result<Vec<Stripe>, Diagnostic> {
    let mut room = vec![units.per_part; parts.len()];
    let mut stripes = vec![(units.count, (0..parts.len() as u32).collect())];
    for (index, (whole, claim)) in stretches.iter().enumerate() {
        let mut left = whole.clone();
        for shares in [true, false].into_iter().skip((!shares_first).into()) {
            let offer = |(&chips, &room): (&Chips, &u64)| {
                let later = stretches[index + 1..].iter().filter_map(|it| it.1);
                let others = later.take_while(|_| shares).filter(|it| it.chips.contains(chips));
                let is_allowed = claim.is_none_or(|it| it.chips.contains(chips));
                if is_allowed { room / (1 + others.count() as u64) } else { 0 }
            };
            let mut offers: Vec<_> = parts.iter().zip(&room).map(offer).collect();
            room.iter_mut().zip(&offers).for_each(|(room, offer)| *room -= offer);
            stripes.extend(std::iter::from_fn(|| next_stripe(&mut left, &mut offers)));
            room.iter_mut().zip(&offers).for_each(|(room, unused)| *room += unused);
        }
        if !left.is_empty() {
            let claim = claim.expect("the parts together hold every unit");
            return Err(no_room(claim, (left.start - whole.start) * units.bytes));
        }
    }
    Ok(stripes)
}

/// Deals units round all parts that have room, until one of those is full.
fn next_stripe(left: &mut Range<u64>, room: &mut [u64]) -> Option<Stripe> {
    let open: Vec<_> = (0..room.len()).filter(|&part| room[part] > 0).collect();
    let least = open.iter().map(|&part| room[part]).min().filter(|_| !left.is_empty())?;
    let (first, width) = (left.start, open.len() as u64);
    let length = (least * width).min(left.end - first);
    open.iter().for_each(|&part| room[part] -= length / width);
    (first..first + length % width).for_each(|unit| room[open[(unit % width) as usize]] -= 1);
    left.start += length;
    Some((first, open.into_iter().map(|part| part as u32).collect()))
}

/// All units in order, by owner. One that two claims share goes to the later.
fn in_units(claims: &[Claim], units: Units) -> Vec<Stretch<'_>> {
    let (mut stretches, mut end) = (Vec::new(), units.count);
    for claim in claims.iter().rev() {
        let own_end = claim.bytes.end.div_ceil(units.bytes).min(end);
        let start = (claim.bytes.start / units.bytes).min(own_end);
        stretches.extend([(own_end..end, None), (start..own_end, Some(claim))]);
        end = start;
    }
    stretches.push((0..end, None));
    stretches.reverse();
    stretches
}

fn no_room(claim: &Claim, room_bytes: u64) -> Diagnostic {
    let [needed, room] =
        [claim.bytes.end - claim.bytes.start, room_bytes].map(|it| rough_bytes(it as f64));
    let problem = format!(
        "{}: its range of {needed} does not fit the channels and chips that it is confined to, \
         which have room left for {room}",
        claim.owner
    );
    Diagnostic::new("confinement-no-room", problem)
        .remedy("lower its span or that of a tenant on the same chips, or give it more of them")
}
