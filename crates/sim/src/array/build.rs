//! An array, with each of its drives in its initial state.

use flashlane_base::{Error, Lpn};
use flashlane_device::Device;
use flashlane_workload::Tenant;
use rustc_hash::FxHashSet;

use super::layout::Layout;
use super::mirror::Mirror;
use super::parity::Parity;
use super::striped::Striped;
use super::turns::Turns;
use crate::memory::requests_per_drive;
use crate::metrics::Ageing;
use crate::observer::Observer;
use crate::options::RunOptions;
use crate::stack::{Layer, Needs, Stack, Storage, prepared};

pub fn prepared_array(
    device: &Device,
    member: &Device,
    options: &RunOptions,
    needs: &Needs<'_>,
    observer: &mut dyn Observer,
) -> Result<(Storage, Option<Ageing>), Error> {
    let layout = Layout::of(device);
    let reads = needs.first_reads(device, options, observer)?;
    let (mut members, mut ageings) = (Vec::new(), Vec::new());
    for drive in 0..device.array.drives as usize {
        // The drives' seeds are far from those of a study's other runs.
        let seed = options.seed.wrapping_add((drive as u64) << 32);
        let on_drive = |offset| layout.map_or(offset, |it| it.drive_bytes_before(offset, drive));
        let tenant = |it: &Tenant<'_>| Tenant {
            name: it.name.clone(),
            number: it.number,
            qos: it.qos.clone(),
            range: on_drive(it.range.start)..on_drive(it.range.end),
            jobs: Vec::new(),
        };
        let needs = Needs {
            workload: None,
            reads: layout.map_or_else(|| reads.clone(), |it| reads_on(drive, &it, &reads)),
            tenants: needs.tenants.iter().map(tenant).collect(),
            requests: requests_per_drive(device, needs.requests),
        };
        let options = RunOptions { seed, ..options.clone() };
        let (storage, ageing) = prepared(member, &options, &needs, observer)?;
        members.push(storage);
        ageings.extend(ageing);
    }
    let layer: Box<dyn Layer> = match layout {
        None => Box::new(Mirror::new(device)),
        Some(layout) if layout.has_parity() => Box::new(Parity::new(layout, Turns::of(device))),
        Some(layout) => Box::new(Striped(layout)),
    };
    let stack = Stack::new(device, options, layer, members);
    Ok((Storage::Stack(Box::new(stack)), together(&ageings)))
}

/// A drive's share of the first reads. With parity, that is the whole column of each page.
fn reads_on(drive: usize, layout: &Layout, reads: &[Lpn]) -> Vec<Lpn> {
    let mut seen = FxHashSet::default();
    let mut is_wanted = |holder, lpn| match layout.has_parity() {
        true => seen.insert(lpn),
        false => holder == drive,
    };
    let located = reads.iter().map(|&lpn| layout.locate(lpn));
    located.filter(|&(holder, lpn)| is_wanted(holder, lpn)).map(|it| it.1).collect()
}

/// The drives' mean, and all their moves.
fn together(ageings: &[Ageing]) -> Option<Ageing> {
    let mean = |of: fn(&Ageing) -> f64| ageings.iter().map(of).sum::<f64>() / ageings.len() as f64;
    (!ageings.is_empty()).then(|| Ageing {
        drive_writes: mean(|it| it.drive_writes),
        moved_pages: ageings.iter().map(|it| it.moved_pages).sum(),
        write_amplification: mean(|it| it.write_amplification),
    })
}
