//! Where the files of the jobs lie on the drive.
//!
//! A job addresses the drive itself if its file is a device, or if fio could not run it on a new
//! file: it has no size in bytes, trims, or needs the drive's zones. Otherwise each file has a
//! range of its own, where its job's `offset` says if that is free, or else after the file before
//! it.

use std::ops::Range;

use flashlane_base::Diagnostic;
use flashlane_base::units::{format_bytes, rough_bytes};
use rand::{Rng as _, SeedableRng};

use super::course::Extent;
use super::file::JobFile;
use super::section::Section;
use super::spec::ZoneMode;
use super::values::Quantity;
use crate::Draw;
use crate::generator::Random;

/// For each section and each of its copies, the parts of its files that it addresses.
///
/// A file lies where its own offsets say if that is free, and otherwise right after the one before.
pub fn lay_out(file: &JobFile, draw: Draw) -> Result<Vec<Vec<Vec<Extent>>>, Diagnostic> {
    let mut random = Random::seed_from_u64(draw.seed);
    let (mut all, mut used) = (Vec::new(), Vec::<Range<u64>>::new());
    for section in &file.sections {
        let mut copies = Vec::new();
        for (copy, numbers) in (0..).zip(&section.files) {
            let extents = extents_of(section, copy, file.is_on_device, draw, &mut random)?;
            for (&number, extent) in numbers.iter().zip(&extents) {
                match used.get_mut(number) {
                    Some(it) => *it = it.start.min(extent.start)..it.end.max(extent.limit),
                    None => used.push(extent.start..extent.limit),
                }
            }
            copies.push(extents);
        }
        all.push(copies);
    }
    let zone_bytes = file.sections.iter().filter_map(|it| zone_bytes(it, draw)).max();
    let shifts = shifts(&used, zone_bytes.unwrap_or(draw.page_bytes.into()));
    for (section, copies) in file.sections.iter().zip(&mut all) {
        let numbers = section.files.iter().flatten();
        for (&number, extent) in numbers.zip(copies.iter_mut().flatten()) {
            extent.shift = shifts[number];
            check(section, extent, draw)?;
        }
    }
    Ok(all)
}

fn shifts(used: &[Range<u64>], unit_bytes: u64) -> Vec<u64> {
    let mut order: Vec<_> = (0..used.len()).collect();
    order.sort_by_key(|&number| used[number].start);
    let (mut shifts, mut free_from) = (vec![0; used.len()], 0_u64);
    for number in order {
        let least = free_from.saturating_sub(used[number].start);
        shifts[number] = least.checked_next_multiple_of(unit_bytes).unwrap_or(least);
        free_from = used[number].end.saturating_add(shifts[number]);
    }
    shifts
}

/// The size of the drive's zones, or of those that `zonemode=zbd` makes on a drive without any.
fn zone_bytes(section: &Section, draw: Draw) -> Option<u64> {
    let spec = &section.spec;
    let own = Some(spec.zone_bytes).filter(|&bytes| bytes > 0 && spec.zone_mode == ZoneMode::Zbd);
    draw.zones.map(|zones| zones.size_bytes).or(own)
}

/// `whole_bytes` is 100%, and `zone_bytes` is `1z`.
pub fn in_bytes(
    quantity: Quantity,
    whole_bytes: u64,
    zone_bytes: Option<u64>,
    section: &Section,
) -> Result<u64, Diagnostic> {
    match (quantity, zone_bytes) {
        (Quantity::Bytes(bytes), _) => Ok(bytes),
        (Quantity::Percent(percent), _) => {
            Ok((u128::from(whole_bytes) * u128::from(percent) / 100) as u64)
        }
        (Quantity::Zones(count), Some(zone_bytes)) => Ok(count.saturating_mul(zone_bytes)),
        (Quantity::Zones(_), None) => Err(section.error(
            "not-a-zoned-drive",
            "it counts in zones, and this drive has none",
            "run it on a zoned drive, or add zonemode=zbd and a zonesize",
        )),
    }
}

fn extents_of(
    section: &Section,
    copy: u64,
    is_on_device: bool,
    draw: Draw,
    random: &mut Random,
) -> Result<Vec<Extent>, Diagnostic> {
    let (spec, least_bytes) = (&section.spec, section.spec.least_block_bytes());
    let bytes = |quantity, whole| in_bytes(quantity, whole, zone_bytes(section, draw), section);
    let is_share = |quantity| matches!(quantity, Quantity::Percent(1..));
    let extent = |file: u64| {
        let file_bytes = spec.file_bytes.map(|(least, most)| match least == most {
            true => most,
            false => random.random_range(least..most) / least_bytes * least_bytes,
        });
        let whole = file_bytes.filter(|_| !is_on_device).unwrap_or(draw.capacity_bytes);
        let increment = bytes(spec.offset_increment, whole)?;
        let mut start = bytes(spec.offset, whole)?.saturating_add(increment.saturating_mul(copy));
        if is_share(spec.offset) || is_share(spec.offset_increment) {
            let align_bytes = spec.offset_align_bytes.unwrap_or(least_bytes);
            start = start.checked_next_multiple_of(align_bytes).unwrap_or(start);
        }
        let whole = file_bytes.unwrap_or(whole);
        let length = match spec.size {
            Some(size) if is_share(size) => {
                bytes(size, whole)?.min(whole.saturating_sub(start)) / least_bytes * least_bytes
            }
            Some(size) if file_bytes.is_none() => {
                let (size, count) = (bytes(size, whole)?, spec.nrfiles);
                size / count + if file < size % count / least_bytes { least_bytes } else { 0 }
            }
            _ => whole.saturating_sub(start),
        };
        let last = start.saturating_add(length);
        let end = if is_on_device { draw.capacity_bytes.max(last) } else { last };
        // Strides go on to the end of a device, past the job's size.
        let limit = if spec.zone_mode == ZoneMode::Strided { end } else { last };
        Ok(Extent { shift: 0, start, length, end, limit })
    };
    (0..spec.nrfiles).map(extent).collect()
}

fn check(section: &Section, extent: &Extent, draw: Draw) -> Result<(), Diagnostic> {
    let (range, most_bytes) = (extent.on_drive(), section.spec.size_bounds().1);
    let (what, remedy) = if range.end > draw.capacity_bytes {
        let (bytes, drive) = (draw.capacity_bytes, rough_bytes(draw.capacity_bytes as f64));
        let remedy = match extent.shift {
            0 => "lower its offset or size, or use a larger drive",
            _ => {
                "its file lies after those of other jobs, so lower their sizes, or give all one filename"
            }
        };
        (format!("ends past the drive's {bytes} bytes ({drive})"), remedy)
    } else if let Some(zone_bytes) = zone_bytes(section, draw) {
        if range.start.div_ceil(zone_bytes) < range.end / zone_bytes {
            return Ok(());
        }
        ("holds no whole zone".into(), "raise its size, as in size=1z")
    } else if extent.length < most_bytes && section.log.is_none() {
        let what = format!("cannot hold a block of {}", format_bytes(most_bytes));
        (what, "raise its size or lower bs")
    } else {
        return Ok(());
    };
    let [start, end] = [range.start, range.end].map(format_bytes);
    Err(section.error("bad-tenant-range", &format!("its range, {start} to {end}, {what}"), remedy))
}
