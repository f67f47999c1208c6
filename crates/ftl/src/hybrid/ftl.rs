//! What all hybrid FTLs do alike: they plan with their scheme, and hand the plan to the sequencer.

use std::collections::VecDeque;
use std::ops::Range;

use dyn_clone::DynClone;
use flashlane_base::store::Prefetch;
use flashlane_base::{Error, Fault, Lpn, Ppa, ensure};
use flashlane_flash::{Data, DynamicAllocation, Flash, HostRead, HostWrite, Tag};
use serde_json::json;

use super::mapping::Mapping;
use super::pool::NoSpace;
use super::sequencer::Sequencer;
use super::sizes::{LogOptions, bytes_to_name, logical_blocks};
use super::usage::STREAM_NAMES;
use crate::ftl::{
    BlockUse, DataPath, Ftl, FtlCounters, Inspection, Preconditioning, Statistics, StreamUse,
};
use crate::kind::Setup;
use crate::map_size::{MapSize, bits_to_name};
use crate::spec::DriveSpec;

pub trait Scheme: DynClone + Send {
    /// Places pages that were flushed together.
    fn write(&mut self, writes: &[HostWrite], map: &mut Mapping) -> Result<(), NoSpace>;

    /// The DRAM that finds pages in the logs, beyond each log's own address.
    fn table_bytes(&self, spec: &DriveSpec<'_>) -> u64;
}

dyn_clone::clone_trait_object!(Scheme);

/// The memory for the longest merge, of `blocks` logical blocks, which is planned whole.
pub fn merge_bytes(spec: &DriveSpec<'_>, blocks: u32, written_pages: u64) -> u64 {
    let pages = u64::from(spec.geometry.pages_per_block);
    let has_merges = written_pages >= pages * u64::from(LogOptions::of(spec).random_logs);
    let blocks = if has_merges { pages.min(blocks.into()).min(logical_blocks(spec)) } else { 1 };
    blocks * pages * Sequencer::OPERATION_BYTES
}

#[derive(Clone)]
struct Hybrid {
    scheme: Box<dyn Scheme>,
    map: Mapping,
    sequencer: Sequencer,
    /// Flushes that came while the sequencer was full: when, and how many of `held_pages`.
    held: VecDeque<(u64, usize)>,
    held_pages: VecDeque<HostWrite>,
    flush: Vec<HostWrite>,
    /// Logical blocks of the initial state that may yet get more pages, in order of first touch.
    loading: VecDeque<u32>,
    map_size: MapSize,
    out_of_space: bool,
    host_is_idle: bool,
}

pub fn build(
    setup: &Setup<'_>,
    scheme: impl Scheme + 'static,
    map: Mapping,
) -> Result<Box<dyn Ftl>, Error> {
    let spec = setup.spec;
    let entries = logical_blocks(spec) + map.logs.slots().len() as u64;
    let bytes = entries * bytes_to_name(spec.geometry.blocks()) + scheme.table_bytes(spec);
    Ok(Box::new(Hybrid {
        scheme: Box::new(scheme),
        sequencer: Sequencer::new(spec),
        map,
        held: VecDeque::new(),
        held_pages: VecDeque::new(),
        flush: Vec::new(),
        loading: VecDeque::new(),
        map_size: MapSize { entry_bits: bits_to_name(spec.geometry.blocks()), bytes },
        out_of_space: false,
        host_is_idle: false,
    }))
}

impl Hybrid {
    /// Plans the held flushes while the sequencer has room, and starts what can start.
    fn advance(&mut self, flash: &mut Flash) {
        while !self.sequencer.is_full()
            && !self.out_of_space
            && let Some((since_ns, pages)) = self.held.pop_front()
        {
            self.flush.clear();
            self.flush.extend(self.held_pages.drain(..pages));
            self.map.pool.wears = true;
            self.out_of_space = self.scheme.write(&self.flush, &mut self.map).is_err();
            self.hand_over_plan(since_ns, flash);
        }
        self.sequencer.run(&mut self.map.counters, flash);
        if self.host_is_idle && self.sequencer.is_empty() && !self.out_of_space {
            self.map.collect_while_idle();
            self.hand_over_plan(flash.now_ns(), flash);
            self.sequencer.run(&mut self.map.counters, flash);
        }
        if self.out_of_space && self.map.pool.has_retired && self.sequencer.is_empty() {
            flash.wear_out();
        }
    }

    fn hand_over_plan(&mut self, since_ns: u64, flash: &mut Flash) {
        if let Some(programmed) = &mut self.map.counters.programmed {
            self.map.plan.list_programs(programmed);
        }
        self.sequencer.accept(&mut self.map.plan, since_ns, flash);
    }

    fn load_while(
        &mut self,
        is_ready: impl Fn(&Mapping, u32) -> bool,
        flash: &mut Flash,
    ) -> Result<(), Fault> {
        while let Some(&block) = self.loading.front().filter(|&&it| is_ready(&self.map, it)) {
            self.loading.pop_front();
            self.map.load(block)?;
            self.map.plan.run_at_once(flash)?;
        }
        Ok(())
    }
}

impl DynamicAllocation for Hybrid {}

impl DataPath for Hybrid {
    fn read(&mut self, read: HostRead, flash: &mut Flash) {
        for read in read.page_by_page() {
            match self.map.locate(read.lpn) {
                Some(at) => self.sequencer.read(self.map.split(read.lpn).0, at, read, flash),
                None => flash.complete_unwritten(read.tag),
            }
        }
    }

    fn write(&mut self, writes: &[HostWrite], flash: &mut Flash) {
        // Only a flush of the buffer is taken as a whole. The pages of an extent come one by one.
        if let [extent @ HostWrite { pages: 2.., .. }] = writes {
            return extent.page_by_page().for_each(|write| self.write(&[write], flash));
        }
        self.held.push_back((flash.now_ns(), writes.len()));
        self.held_pages.extend(writes);
        self.advance(flash);
    }

    fn trim_ranges(&mut self, ranges: &[Range<Lpn>], _: &mut Flash) {
        ranges
            .iter()
            .for_each(|lpns| self.map.invalidate_range(lpns.start.index()..lpns.end.index()));
    }

    fn trim(&mut self, lpn: Lpn, tag: Tag, flash: &mut Flash) {
        self.map.invalidate(lpn);
        flash.complete(tag);
    }

    fn transaction_ended(&mut self, ftl_tag: u32, data: Data, flash: &mut Flash) {
        self.sequencer.transaction_ended(ftl_tag, data, flash);
        self.advance(flash);
    }

    fn is_collecting(&self) -> bool {
        self.sequencer.has_cleanups()
    }

    fn flush_pages(&self) -> Option<u32> {
        self.map.sets.as_ref().map(|sets| sets.width)
    }

    fn idle_after_ns(&self) -> Option<u64> {
        self.map.sets.as_ref().map(|sets| sets.idle.after_ns)
    }

    fn host_fell_idle(&mut self, flash: &mut Flash) {
        self.host_is_idle = true;
        self.advance(flash);
    }

    fn host_woke(&mut self) {
        self.host_is_idle = false;
    }

    fn prefetch(&self, lpns: &[Lpn], distance: Prefetch) {
        if distance == Prefetch::Far {
            lpns.iter().for_each(|&lpn| self.map.prefetch(lpn));
        }
    }
}

impl Preconditioning for Hybrid {
    /// Pages of a block must be programmed in order, so a block waits until it has all of its own.
    fn preload(&mut self, writes: &[HostWrite], flash: &mut Flash) -> Result<(), Fault> {
        self.loading.extend(writes.iter().filter_map(|write| self.map.announce(write.lpn)));
        self.load_while(Mapping::is_complete, flash)
    }

    fn preload_in_bulk(&mut self, pages: u64, flash: &mut Flash) -> Result<u64, Fault> {
        let block_pages = u64::from(self.map.pages_per_block);
        for block in 0..(pages / block_pages) as u32 {
            self.map.in_data.set_all(self.map.lpns(block), true);
            self.map.load(block)?;
            self.map.plan.run_at_once(flash)?;
        }
        Ok(pages - pages % block_pages)
    }

    fn end_preload(&mut self, flash: &mut Flash) -> Result<(), Fault> {
        self.load_while(|_, _| true, flash)
    }

    /// Without a clock nothing has to wait, so plans need no sequencer.
    fn write_functional(&mut self, writes: &[HostWrite], flash: &mut Flash) -> Result<(), Fault> {
        for &write in writes {
            self.scheme.write(&[write], &mut self.map)?;
            self.map.plan.run_at_once(flash)?;
        }
        Ok(())
    }

    /// Only the sequencer counts merges and carries data, and it takes a flush as a whole.
    fn ages_by_short_cut(&self) -> bool {
        true
    }
}

impl Inspection for Hybrid {
    fn counters(&mut self) -> &mut FtlCounters {
        self.map.counters.wasted_pages += std::mem::take(&mut self.map.plan.skipped_pages);
        &mut self.map.counters
    }

    fn take_statistics(&mut self) -> Statistics {
        let statistics = self.statistics();
        std::mem::take(&mut self.map.fallbacks);
        statistics
    }

    fn blocks(&self) -> Vec<BlockUse> {
        self.map.block_uses()
    }

    fn streams(&self) -> Vec<StreamUse> {
        STREAM_NAMES.map(StreamUse::named).into()
    }

    fn audit(&self) -> Result<(), Fault> {
        ensure(
            self.sequencer.is_empty() && self.held.is_empty(),
            "all planned transactions have run",
        )?;
        ensure(self.map.logs.counts_agree(), "a log's associativity counts its logical blocks")?;
        let is_only_in_log = |lpn: Lpn| !self.map.in_data.contains(lpn.index());
        ensure(self.map.logs.valid_lpns().all(is_only_in_log), "a page has one valid copy")
    }

    fn locate(&self, lpn: Lpn) -> Option<Ppa> {
        self.map.locate(lpn)
    }

    fn statistics(&self) -> Statistics {
        Vec::from_iter(self.map.sets.is_some().then(|| ("fallbacks", json!(self.map.fallbacks))))
    }

    fn map_size(&self) -> MapSize {
        self.map_size
    }
}
