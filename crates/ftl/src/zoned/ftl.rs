//! The zoned FTL as the host sees it.

use std::ops::Range;

use flashlane_base::{Fault, Lpn, Ppa, ensure};
use flashlane_flash::{Data, DynamicAllocation, Flash, HostRead, HostWrite, Tag};
use serde_json::json;

use super::host_layer::HostLayerOptions;
use super::sizes::{
    ZonedOptions, check_zones, layout_of, limits_of, program_unit_bytes, shape_of, unit_bytes,
};
use super::state::{Order, ZoneCounters, ZonedFtl};
use crate::ftl::{
    BlockUse, DataPath, FtlCounters, Inspection, Preconditioning, Statistics, StreamUse,
    ZoneCommands,
};
use crate::kind::{FtlKind, Striped};
use crate::map_size::{MapSize, bits_to_name};
use crate::stripes::StripesEnded;

pub const KIND: FtlKind = FtlKind {
    name: "zoned",
    help: "zones that the host writes in order and resets, as in NVMe's Zoned Namespaces",
    keys: || ZonedOptions::keys().into_iter().chain(HostLayerOptions::keys()).collect(),
    ignores: &[
        "commands.multiplane_write",
        "commands.copyback",
        "host.write_ack",
        "ftl.random_logs",
        "ftl.sequential_logs",
        "ftl.concurrent_merges",
        "allocation",
        "gc",
        "wear.static_threshold",
        "buffer.flush",
        "initial.ageing",
    ],
    statistics: &["zones", "host_layer"],
    allocates_dynamically: false,
    flushes_by_block: false,
    striped: Some(Striped {
        unit_bytes,
        logical_units: |spec| u64::from(layout_of(spec).count) * shape_of(spec).units,
        parity_per_data: |_| 0.0,
        gc_threshold: |spec| spec.gc_threshold(),
        open_program_units: |spec| (program_unit_bytes(spec), limits_of(spec).1),
        highest_hint: |_| None,
        zones: Some(layout_of),
    }),
    resolve: |spec, options| {
        let (options, (max_open, max_active)) =
            (options.get_mut::<ZonedOptions>(), limits_of(spec));
        (options.max_open, options.max_active) = (Some(max_open), Some(max_active));
    },
    check: check_zones,
    memory_bytes: |_, _, _| 0,
    build: |setup| {
        setup
            .refuse_partitioning("a zone gets whichever dies have an erased superblock", "page")?;
        Ok(Box::new(ZonedFtl::new(setup)))
    },
};

impl DynamicAllocation for ZonedFtl {}

impl DataPath for ZonedFtl {
    fn read(&mut self, read: HostRead, flash: &mut Flash) {
        self.stripes.read(read, |unit| self.ppn_of(read.lpn + unit), flash);
    }

    fn write(&mut self, writes: &[HostWrite], flash: &mut Flash) {
        writes.iter().for_each(|&write| self.obey_or_hold(Order::Write(write), flash));
    }

    fn trim(&mut self, _: Lpn, _: Tag, _: &mut Flash) {
        unreachable!("the host interface refuses trims")
    }

    fn trim_ranges(&mut self, _: &[Range<Lpn>], _: &mut Flash) {
        unreachable!("the host interface refuses trims")
    }

    fn sync(&mut self, lpns: Option<&[Lpn]>, tag: Tag, flash: &mut Flash) -> u32 {
        self.begin_sync(lpns, tag, flash)
    }

    fn zones(&mut self) -> Option<&mut dyn ZoneCommands> {
        Some(self)
    }

    fn transaction_ended(&mut self, ftl_tag: u32, _: Data, flash: &mut Flash) {
        match self.stripes.ended(ftl_tag, flash) {
            Some(StripesEnded::ProgramUnit { superblock, .. }) => {
                self.program_ended(superblock, flash)
            }
            Some(StripesEnded::Erase { superblock }) => self.erase_ended(superblock, flash),
            None => return,
        }
        if self.tail_log.most_superblocks > 0 {
            self.advance_tail_log(Some(ftl_tag), flash);
        }
    }
}

impl Preconditioning for ZonedFtl {}

impl Inspection for ZonedFtl {
    fn counters(&mut self) -> &mut FtlCounters {
        &mut self.counters
    }

    fn take_statistics(&mut self) -> Statistics {
        let ZoneCounters { resets, finishes, padded_units } =
            std::mem::take(&mut self.zone_counters);
        let shape = self.stripes.blocks.shape;
        let bytes =
            |units: u64| units * u64::from(shape.geometry.page_bytes / shape.units_per_page);
        let zones = json!({
            "resets": resets,
            "finishes": finishes,
            "padded_bytes": bytes(padded_units),
            "count": self.layout.count,
            "size_bytes": bytes(self.layout.size),
            "capacity_bytes": bytes(self.layout.capacity),
        });
        vec![("zones", zones)]
    }

    fn locate(&self, lpn: Lpn) -> Option<Ppa> {
        self.ppn_of(lpn).map(|ppn| self.stripes.blocks.locate(ppn).0)
    }

    /// Each zone names its superblock.
    fn map_size(&self) -> MapSize {
        let entry_bits = bits_to_name(self.owners.len() as u64);
        MapSize { entry_bits, bytes: self.zones.len() as u64 * u64::from(entry_bits.div_ceil(8)) }
    }

    fn blocks(&self) -> Vec<BlockUse> {
        let mut is_erased = vec![false; self.owners.len()];
        self.groups.iter().flat_map(|it| &it.erased).for_each(|&it| is_erased[it as usize] = true);
        let block_use = |(superblock, owner): (u32, &Option<u32>)| {
            let placed_units = owner.map_or(0, |zone| self.zones[zone as usize].placed_units);
            BlockUse {
                block: self.stripes.blocks.block(superblock, 0, 0),
                pages: self.layout.capacity as u32,
                valid_pages: placed_units as u32,
                free_pages: if owner.is_some() || is_erased[superblock as usize] {
                    (self.layout.capacity - placed_units) as u32
                } else {
                    0
                },
                is_full: placed_units == self.layout.capacity,
                stream: owner.map(|_| 0),
            }
        };
        (0..).zip(&self.owners).map(block_use).collect()
    }

    fn streams(&self) -> Vec<StreamUse> {
        vec![StreamUse::named("zones")]
    }

    fn audit(&self) -> Result<(), Fault> {
        let is_at_rest = self.groups.iter().all(|it| it.stale.is_empty() && !it.is_erasing);
        ensure(
            is_at_rest && self.held.is_empty() && self.stripes.is_idle(),
            "no write or erase is left waiting",
        )?;
        let in_use = (0..).zip(&self.zones).filter(|(zone, it)| {
            it.superblock.is_some_and(|it| self.owners[it as usize] == Some(*zone))
        });
        let erased: usize = self.groups.iter().map(|it| it.erased.len()).sum();
        ensure(
            in_use.count() + self.tail_log.superblocks() + erased + self.retired_count as usize
                == self.owners.len(),
            "every superblock is erased, retired, in the log or in one zone",
        )
    }
}

impl ZoneCommands for ZonedFtl {
    fn preload_zone(&mut self, zone: u32, units: u64, flash: &mut Flash) {
        let first = u64::from(zone) * self.layout.size;
        let superblock =
            self.superblock_for(zone).expect("a new drive has a superblock for each zone");
        let in_rounds = units - units % self.stripes.blocks.shape.round_units();
        self.stripes.prefill(superblock, in_rounds, |offset| Some(Lpn(first + offset)), flash);
        let state = &mut self.zones[zone as usize];
        (state.placed_units, state.written_units) = (in_rounds, in_rounds);
        if let pages @ 1.. = (units - in_rounds) as u32 {
            let rest = HostWrite { pages, ..HostWrite::initial(Lpn(first + in_rounds)) };
            self.write(&[rest], flash);
            while let Some((ftl_tag, data)) = flash.pop_functional() {
                self.transaction_ended(ftl_tag, data, flash);
            }
        }
    }

    fn reset(&mut self, zone: u32, tag: Tag, flash: &mut Flash) {
        self.obey_or_hold(Order::Reset(zone, tag), flash);
    }

    fn finish(&mut self, zone: u32, tag: Tag, flash: &mut Flash) {
        self.obey_or_hold(Order::Finish(zone, tag), flash);
    }
}
