//! The superblock FTL as the host sees it.

use std::ops::Range;

use flashlane_base::random::Rng;
use flashlane_base::store::{LpnTable, Prefetch, WideTable};
use flashlane_base::{Fault, Lpn, Ppa, ensure, ratio};
use flashlane_flash::{Data, FlashPort, NoLateBinding, PageRead, PageWrite, Ticket, Untimed};
use flashlane_policy::report::Reporter;
use serde_json::{Map, json};

use super::sizes::{
    FLOOR, SuperblockOptions, check_sizes, logical_units, parity_per_data, placement_setup,
    shape_of, streams_of, threshold_superblocks,
};
use super::space::{State, Superblock};
use super::state::{Held, StreamCounters, SuperblockFtl, UNITS_PER_REQUEST};
use crate::ftl::{BlockUse, Ftl, FtlCounters, Statistics, StreamUse};
use crate::kind::{Kind, Striped};
use crate::map_size::MapSize;
use crate::stripes::{OWN_TOKEN, StripesEnded};

pub const KIND: Kind = Kind {
    name: "superblock",
    help: "units smaller than a page, in streams of superblocks, as today's drives have",
    keys: SuperblockOptions::keys,
    ignores: &[
        "commands.multiplane_write",
        "commands.copyback",
        "host.write_ack",
        "ftl.random_logs",
        "ftl.sequential_logs",
        "ftl.concurrent_merges",
        "allocation.strategy",
        "allocation.priority",
        "scheduler.policy",
        "gc.separate_block",
        "gc.preemptible",
        "buffer.policy",
        "buffer.flush",
    ],
    statistics: &["streams"],
    binds_late: false,
    flushes_by_block: false,
    striped: Some(Striped {
        unit_bytes: |spec| SuperblockOptions::of(spec).unit_bytes,
        logical_units,
        parity_per_data,
        gc_threshold: |spec| {
            f64::from(threshold_superblocks(spec)) / f64::from(shape_of(spec).superblocks())
        },
        open_program_units: |spec| {
            let unit_bytes = u64::from(SuperblockOptions::of(spec).unit_bytes);
            (u64::from(shape_of(spec).program_unit) * unit_bytes, streams_of(spec).for_host)
        },
        highest_hint: |spec| {
            (spec.gc.placement_name() == "hints").then(|| placement_setup(spec, 0).handles as u8)
        },
        zones: None,
    }),
    resolve: |_, _| {},
    check: check_sizes,
    memory_bytes: |spec, requests, _| {
        let (units, shape) = (logical_units(spec), shape_of(spec));
        let (ppns, touched_units) = (
            u64::from(shape.superblocks()) * shape.units,
            requests.saturating_mul(UNITS_PER_REQUEST),
        );
        // A placement policy may keep a table like the map.
        let tables = 1 + u64::from(streams_of(spec).all > 2);
        tables * LpnTable::bytes(units, ppns, touched_units)
            + touched_units.min(ppns) * (WideTable::entry_bytes(units) + 1)
    },
    build: |setup| Ok(Box::new(SuperblockFtl::new(setup)?)),
};

impl SuperblockFtl {
    /// Returns whether GC, or what is held, may now get further.
    #[inline]
    fn take_end(&mut self, token: u32, data: Data, port: &mut dyn FlashPort) -> bool {
        if token & OWN_TOKEN == OWN_TOKEN {
            self.gc_read_ended(token & !OWN_TOKEN, data, port);
            return true;
        }
        match self.stripes.ended(token, data, port) {
            None => return false,
            Some(StripesEnded::Read { superblock }) => {
                self.erase_if_unread(superblock, port);
                self.wear_out_if_stuck();
                return false;
            }
            Some(StripesEnded::Erase { superblock }) => self.erase_ended(superblock),
            Some(StripesEnded::ProgramUnit { superblock, moved_units }) => {
                self.gc_memory_units -= u64::from(moved_units);
                let is_full = self.space.superblocks[superblock as usize].taken_units
                    == self.space.shape.units;
                if is_full && self.stripes.outstanding[superblock as usize].program_units == 0 {
                    self.space.close(superblock, self.space.placed_units);
                }
            }
        }
        true
    }

    fn finish_untimed(&mut self, flash: &mut Untimed<'_>) -> Result<(), Fault> {
        while let Some((token, data)) = flash.pop_ended() {
            self.work_ended(token, data, flash);
        }
        flash.settle(&mut NoLateBinding)
    }
}

impl Ftl for SuperblockFtl {
    fn read(&mut self, read: PageRead, port: &mut dyn FlashPort) {
        match self.map.get(read.lpn) {
            Some(ppn) => self.stripes.read(ppn, read, port),
            None => port.answer_unwritten(read.ticket),
        }
    }

    fn write(&mut self, writes: &[PageWrite], port: &mut dyn FlashPort) {
        for &write in writes {
            // Behind a write that is held, GC is already doing all that it can.
            let is_first = self.held.is_empty();
            self.apply_or_hold(Held::Write(write, None), port);
            if is_first {
                self.advance(port);
            }
        }
    }

    fn trim_ranges(&mut self, ranges: &[Range<Lpn>], _: &mut dyn FlashPort) {
        self.unmap(ranges);
    }

    fn trim(&mut self, lpn: Lpn, ticket: Ticket, port: &mut dyn FlashPort) {
        self.apply_or_hold(Held::Trim(lpn, ticket), port);
    }

    fn keeps_trims_in_order(&self) -> bool {
        true
    }

    fn work_ended(&mut self, token: u32, data: Data, port: &mut dyn FlashPort) {
        if self.take_end(token, data, port) {
            self.advance(port);
        }
    }

    fn prefetch(&self, lpn: Lpn, distance: Prefetch) {
        self.map.prefetch(lpn, distance);
    }

    /// One write at a time, so that GC sees a superblock as full as soon as it is.
    fn write_untimed(
        &mut self,
        writes: &[PageWrite],
        flash: &mut Untimed<'_>,
    ) -> Result<(), Fault> {
        const LOOKAHEAD: usize = 16;
        for (index, &write) in writes.iter().enumerate() {
            writes
                .get(index + LOOKAHEAD)
                .inspect(|coming| self.map.prefetch(coming.lpn, Prefetch::Far));
            self.write(&[write], flash);
            self.finish_untimed(flash)?;
        }
        ensure(self.held.is_empty(), "the initial state has room for every write")
    }

    fn preload_in_bulk(&mut self, pages: u64, flash: &mut Untimed<'_>) -> Result<u64, Fault> {
        let taken = self.fill_rows(pages, flash);
        self.finish_untimed(flash).map(|()| taken)
    }

    fn draw_aged(
        &mut self,
        pages: u64,
        rng: &mut Rng,
        flash: &mut Untimed<'_>,
    ) -> Result<Option<f64>, Fault> {
        let amplification = self.draw_state(pages, rng, flash);
        self.finish_untimed(flash).map(|()| amplification)
    }

    fn end_initial_state(&mut self, flash: &mut Untimed<'_>) -> Result<(), Fault> {
        // Padding must not take the room that a victim needs, nor start moves that would need more.
        while self.streams.iter().any(|it| it.filling.is_some())
            && (self.space.erased_count <= FLOOR && self.space.invalid_units > 0
                || self.unmoved_units()
                    > u64::from(self.space.erased_count) * self.space.shape.units)
        {
            self.credit_units = 0;
            self.advance(flash);
            self.finish_untimed(flash)?;
        }
        self.pad_streams(flash);
        while let Some((token, data)) = flash.pop_ended() {
            self.take_end(token, data, flash);
        }
        self.wears = true;
        self.stripes.forget_counts();
        flash.settle(&mut NoLateBinding)
    }

    fn counters(&mut self) -> &mut FtlCounters {
        &mut self.counters
    }

    fn take_statistics(&mut self) -> Statistics {
        let statistics = self.statistics();
        self.streams.iter_mut().for_each(|it| it.counters = StreamCounters::default());
        statistics
    }

    fn locate(&self, lpn: Lpn) -> Option<Ppa> {
        self.map.get(lpn).map(|ppn| self.stripes.blocks.locate(ppn).0)
    }

    fn statistics(&self) -> Statistics {
        let figures = self.streams.iter().enumerate().map(|(number, stream)| {
            let StreamCounters { writes, moves, moved_in, collections } = stream.counters;
            let figures = json!({
                "writes": writes,
                "moves": moves,
                "write_amplification": ratio((writes + moves) as f64, writes as f64),
                "moved_in": moved_in,
                "collections": collections,
            });
            (number.to_string(), figures)
        });
        vec![("streams", figures.collect::<Map<_, _>>().into())]
    }

    fn reporters(&mut self) -> Vec<&mut dyn Reporter> {
        self.policy.reporter().into_iter().chain(self.placement.reporter()).collect()
    }

    fn map_size(&self) -> MapSize {
        self.map_size
    }

    fn blocks(&self) -> Vec<BlockUse> {
        let block_use = |(number, it): (u32, &Superblock)| BlockUse {
            block: self.stripes.blocks.block(number, 0, 0),
            pages: self.space.shape.units as u32,
            valid_pages: it.valid_units,
            free_pages: match it.state {
                State::Erased => self.space.shape.units as u32,
                State::Open => (self.space.shape.units - it.taken_units) as u32,
                _ => 0,
            },
            is_full: it.state == State::Full,
            stream: (!matches!(it.state, State::Erased | State::Retired)).then_some(it.stream),
        };
        (0..).zip(&self.space.superblocks).map(block_use).collect()
    }

    fn streams(&self) -> Vec<StreamUse> {
        let counters = self.streams.iter().map(|it| it.counters).enumerate();
        let stream_use = |(number, StreamCounters { writes, moves, .. })| StreamUse {
            name: format!("stream {number}"),
            writes,
            moves,
        };
        counters.map(stream_use).collect()
    }

    fn audit(&self) -> Result<(), Fault> {
        self.audit_tables()
    }

    fn is_worn_out(&self) -> bool {
        self.worn_out
    }
}
