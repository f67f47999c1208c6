//! The period of a stack, summed from those of its members, and an array's part of the result.

use std::collections::BTreeMap;

use flashlane_base::ratio;
use flashlane_device::Device;
use flashlane_ftl::{FtlCounters, MapSize, Merges, Statistics};
use flashlane_host::{BufferCounters, HostCounters};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::period::Period;
use super::summary::Figures;
use crate::stack::LayerCounters;

#[derive(Debug, Clone, Serialize)]
pub struct ArrayFigures {
    pub full_stripe_writes: u64,
    pub partial_stripe_writes: u64,
    pub redirected_reads: u64,
    /// Each drive, with the requests that the array sent it.
    pub drives: Vec<Figures>,
}

impl ArrayFigures {
    pub(super) fn new(period: &Period, device: &Device) -> Option<ArrayFigures> {
        let member = device.member().filter(|_| device.array.drives > 1)?;
        let of_drive = |drive: &Period| {
            Figures::new(&Period { sustained_ns: period.sustained_ns, ..drive.clone() }, &member)
        };
        Some(ArrayFigures {
            full_stripe_writes: period.layer.full_stripe_writes,
            partial_stripe_writes: period.layer.partial_stripe_writes,
            redirected_reads: period.layer.redirected_reads,
            drives: period.members.iter().map(of_drive).collect(),
        })
    }
}

impl Period {
    /// The requests are the host's, and all else is the members'.
    pub fn of_stack(mut host: HostCounters, layer: LayerCounters, members: Vec<Period>) -> Period {
        host.unwritten_pages += layer.unwritten_pages;
        host.unwritten_pages += members.iter().map(|it| it.host.unwritten_pages).sum::<u64>();
        let mut sum = Period { host, layer, ..members[0].clone() };
        for more in &members[1..] {
            sum.busy = sum.busy + more.busy;
            sum.buffer = sum.buffer.zip(more.buffer).map(|(sum, more)| add_buffers(sum, more));
            sum.dirty_pages += more.dirty_pages;
            sum.backlog_pages += more.backlog_pages;
            sum.map_size.bytes += more.map_size.bytes;
            sum.flash.append(&more.flash);
            add_ftl(&mut sum.ftl, &more.ftl);
        }
        Period { ftl_statistics: summed_statistics(&members), members, ..sum }
    }

    /// Adds what the log of a host layer has counted. The drive below it has no GC and no streams.
    pub fn add_log(&mut self, counters: FtlCounters, statistics: Statistics, map: MapSize) {
        let figures = json!({
            "map_bytes": map.bytes,
            "cleaning_read_bytes": self.layer.cleaning_read_bytes,
            "cleaning_write_bytes": self.layer.cleaning_write_bytes,
        });
        self.ftl = counters;
        self.ftl_statistics.extend(statistics.into_iter().chain([("host_layer", figures)]));
    }

    /// The host's counters without what `of_stack` has added to them.
    pub fn own_host_counters(&self) -> HostCounters {
        let below: u64 = self.members.iter().map(|it| it.host.unwritten_pages).sum();
        let unwritten_pages = self.host.unwritten_pages - below - self.layer.unwritten_pages;
        HostCounters { unwritten_pages, ..self.host.clone() }
    }

    /// The period of each drive.
    pub fn of_drives(&self) -> Vec<&Period> {
        match self.members.is_empty() {
            true => vec![self],
            false => self.members.iter().flat_map(Period::of_drives).collect(),
        }
    }

    /// A count of the requests that reached the drives, which under a layer are not the host's.
    pub fn at_drives(&self, count: &dyn Fn(&HostCounters) -> u64) -> u64 {
        self.of_drives().into_iter().map(|it| count(&it.host)).sum()
    }
}

fn add_buffers(mut sum: BufferCounters, more: BufferCounters) -> BufferCounters {
    sum.reads += more.reads;
    sum.read_hits += more.read_hits;
    sum.writes += more.writes;
    sum.write_hits += more.write_hits;
    sum
}

fn add_ftl(sum: &mut FtlCounters, more: &FtlCounters) {
    sum.collections += more.collections;
    sum.invalidated_pages += more.invalidated_pages;
    sum.wasted_pages += more.wasted_pages;
    sum.merges = Merges {
        switch: sum.merges.switch + more.merges.switch,
        partial: sum.merges.partial + more.merges.partial,
        full: sum.merges.full + more.merges.full,
        longest_ns: sum.merges.longest_ns.max(more.merges.longest_ns),
    };
}

fn summed_statistics(members: &[Period]) -> Statistics {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for (name, value) in members.iter().flat_map(|it| &it.ftl_statistics) {
        by_name.entry(*name).or_default().extend((!value.is_null()).then_some(value));
    }
    by_name.into_iter().map(|(name, values)| (name, summed(name, &values))).collect()
}

/// Counts add up. A ratio is worked out again from the counts beside it, or else is null.
fn summed(name: &str, values: &[&Value]) -> Value {
    let count = |value: &Value, field: &str| value[field].as_f64().unwrap_or(0.0);
    let total = |field: &str| values.iter().map(|it| count(it, field)).sum::<f64>();
    let field = |field: &str| match (name, field) {
        ("zones", "size_bytes" | "capacity_bytes") => values[0][field].clone(),
        (_, "write_amplification") => {
            ratio(total("writes") + total("moves"), total("writes")).into()
        }
        // The lookups of a drive without a miss are not known.
        (_, "hit_rate") if values.iter().all(|it| count(it, "misses") > 0.0) => {
            let lookups = values.iter().map(|it| count(it, "misses") / (1.0 - count(it, field)));
            (1.0 - total("misses") / lookups.map(f64::round).sum::<f64>()).into()
        }
        _ => summed(field, &Vec::from_iter(values.iter().map(|it| &it[field]))),
    };
    match values {
        [only] => (*only).clone(),
        [Value::Object(first), ..] => {
            first.keys().map(|it| (it.clone(), field(it))).collect::<Map<_, _>>().into()
        }
        [first, ..] if !first.is_u64() && values.iter().all(|it| it == first) => (*first).clone(),
        [_, ..] => values.iter().map(|it| it.as_u64()).sum::<Option<u64>>().into(),
        [] => Value::Null,
    }
}
