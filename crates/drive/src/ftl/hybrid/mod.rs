//! Block mapping, and the hybrid FTLs that put log blocks in front of it.
//!
//! A kind is a [`Scheme`]: the rule that picks a log for each write. It works on the shared
//! [`Mapping`] as if flash took no time, and leaves a plan of flash work. The [`Sequencer`] runs that
//! plan as real commands, each when what it depends on has ended.

pub(super) mod bast;
pub(super) mod block;
mod collect;
pub(super) mod fast;
pub(super) mod kast;
mod logs;
mod mapping;
mod merge;
mod plan;
mod pool;
mod sequencer;
mod sets;
pub(super) mod vbp_fast;

pub(crate) use vbp_fast::group_channels;

use std::collections::VecDeque;

use mapping::Mapping;
use sequencer::Sequencer;

use super::{Ftl, FtlCounters, Setup, spare_too_small};
use crate::RunError;
use crate::allocation::{MapSize, bits_to_name};
use crate::device::Device;
use crate::error::Fault;
use crate::scheduler::{Placer, Port, Untimed};
use crate::store::Lead;
use crate::work::{Data, Lpa, PageWrite, Ticket};

/// The keys that only page mapping reads.
const IGNORES: &[&str] = &["allocation", "gc", "wear.static_threshold"];

/// No erased block is left. On a drive that passed its check, only wear can bring that about.
struct NoSpace;

impl From<NoSpace> for Fault {
    fn from(_: NoSpace) -> Fault {
        Fault::new("the initial state ran out of erased blocks")
    }
}

trait Scheme {
    /// Places pages that were flushed together.
    fn write(&mut self, writes: &[PageWrite], map: &mut Mapping) -> Result<(), NoSpace>;

    /// The DRAM that finds pages in the logs, beyond each log's own address.
    fn table_bytes(&self, device: &Device) -> u64;
}

fn logical_blocks(device: &Device) -> u64 {
    device.user_pages().div_ceil(device.geometry.pages_per_block.into())
}

fn all_logs(device: &Device) -> u32 {
    device.ftl.random_logs + device.ftl.sequential_logs
}

/// The memory for the longest merge, which is planned whole, in a run that writes so many pages.
pub(crate) fn merge_bytes(device: &Device, written_pages: u64) -> u64 {
    let pages = u64::from(device.geometry.pages_per_block);
    let blocks = match device.ftl.kind.name {
        name if [fast::KIND.name, vbp_fast::KIND.name].contains(&name) => pages,
        name if name == kast::KIND.name => pages.min(device.ftl.kast.associativity.into()),
        _ => 1,
    };
    let has_merges = written_pages >= pages * u64::from(device.ftl.random_logs);
    let blocks = if has_merges { blocks.min(logical_blocks(device)) } else { 1 };
    blocks * pages * Sequencer::OPERATION_BYTES
}

/// The whole bytes that tell `count` things apart.
fn bytes_to_name(count: u64) -> u64 {
    bits_to_name(count).div_ceil(8).into()
}

/// Refuses a drive that, when full, lacks blocks for its logs and `working` more for merges.
fn check_spare(device: &Device, logs: u32, working: u64) -> Result<(), String> {
    let (geometry, bad) = (&device.geometry, device.bad_blocks());
    let data_blocks = geometry.blocks().saturating_sub(u64::from(logs) + working + bad);
    if logical_blocks(device) <= data_blocks {
        return Ok(());
    }
    let mut need = format!("{} needs {working} spare blocks for merges", device.ftl.kind.name);
    if logs > 0 {
        need += &format!(" and {logs} for ftl.random_logs and ftl.sequential_logs");
    }
    if bad > 0 {
        need += &format!(", besides the {bad} bad");
    }
    Err(spare_too_small(device, &need, data_blocks * u64::from(geometry.pages_per_block)))
}

struct Hybrid {
    scheme: Box<dyn Scheme>,
    map: Mapping,
    sequencer: Sequencer,
    /// Flushes that came while the sequencer was full: when, and how many of `held_pages`.
    held: VecDeque<(u64, usize)>,
    held_pages: VecDeque<PageWrite>,
    flush: Vec<PageWrite>,
    /// Logical blocks of the initial state that may yet get more pages, in order of first touch.
    loading: VecDeque<u32>,
    map_size: MapSize,
    out_of_space: bool,
}

fn build(
    setup: &Setup<'_>,
    scheme: impl Scheme + 'static,
    map: Mapping,
) -> Result<Box<dyn Ftl>, RunError> {
    let device = setup.device;
    let entries = logical_blocks(device) + map.logs.slots().len() as u64;
    let bytes = entries * bytes_to_name(device.geometry.blocks()) + scheme.table_bytes(device);
    Ok(Box::new(Hybrid {
        scheme: Box::new(scheme),
        sequencer: Sequencer::new(device),
        map,
        held: VecDeque::new(),
        held_pages: VecDeque::new(),
        flush: Vec::new(),
        loading: VecDeque::new(),
        map_size: MapSize { entry_bits: bits_to_name(device.geometry.blocks()), bytes },
        out_of_space: false,
    }))
}

impl Hybrid {
    /// Plans the held flushes while the sequencer has room, and starts what can start.
    fn advance(&mut self, port: &mut Port<'_>) {
        while !self.sequencer.is_full()
            && !self.out_of_space
            && let Some((since_ns, pages)) = self.held.pop_front()
        {
            self.flush.clear();
            self.flush.extend(self.held_pages.drain(..pages));
            self.map.pool.wears = true;
            self.out_of_space = self.scheme.write(&self.flush, &mut self.map).is_err();
            self.sequencer.accept(&mut self.map.plan, since_ns, port);
        }
        self.sequencer.run(&mut self.map.counters, port);
        if port.host_is_idle() && self.sequencer.is_empty() && !self.out_of_space {
            self.map.collect_while_idle();
            self.sequencer.accept(&mut self.map.plan, port.now_ns(), port);
            self.sequencer.run(&mut self.map.counters, port);
        }
    }

    fn load_while(
        &mut self,
        is_ready: impl Fn(&Mapping, u32) -> bool,
        flash: &mut Untimed<'_>,
    ) -> Result<(), Fault> {
        while let Some(&block) = self.loading.front().filter(|&&it| is_ready(&self.map, it)) {
            self.loading.pop_front();
            self.map.load(block)?;
            self.map.plan.apply_untimed(flash)?;
        }
        Ok(())
    }
}

impl Placer for Hybrid {}

impl Ftl for Hybrid {
    fn read(&mut self, lpa: Lpa, ticket: Ticket, port: &mut Port<'_>) {
        match self.map.locate(lpa) {
            Some(at) => self.sequencer.read(self.map.split(lpa).0, at, ticket, port),
            None => port.answer_unwritten(ticket),
        }
    }

    fn write(&mut self, writes: &[PageWrite], port: &mut Port<'_>) {
        self.held.push_back((port.now_ns(), writes.len()));
        self.held_pages.extend(writes);
        self.advance(port);
    }

    fn trim(&mut self, lpa: Lpa, ticket: Ticket, port: &mut Port<'_>) {
        self.map.invalidate(lpa);
        port.answer(ticket, Data::NONE);
    }

    fn work_ended(&mut self, token: u32, data: Data, port: &mut Port<'_>) {
        self.sequencer.work_ended(token, data, port);
        self.advance(port);
    }

    fn flush_pages(&self) -> Option<u32> {
        self.map.sets.as_ref().map(|sets| sets.width)
    }

    fn idle_after_ns(&self) -> Option<u64> {
        self.map.sets.is_some().then_some(collect::IDLE_NS)
    }

    fn host_fell_idle(&mut self, port: &mut Port<'_>) {
        self.advance(port);
    }

    fn prefetch(&self, lpa: Lpa, lead: Lead) {
        if lead == Lead::Far {
            self.map.prefetch(lpa);
        }
    }

    /// Pages of a block must be programmed in order, so a block waits until it has all of its own.
    fn preload(&mut self, lpas: &[Lpa], flash: &mut Untimed<'_>) -> Result<(), Fault> {
        self.loading.extend(lpas.iter().filter_map(|&lpa| self.map.announce(lpa)));
        self.load_while(Mapping::is_complete, flash)
    }

    fn end_preload(&mut self, flash: &mut Untimed<'_>) -> Result<(), Fault> {
        self.load_while(|_, _| true, flash)
    }

    fn overwrite(&mut self, lpas: &[Lpa], flash: &mut Untimed<'_>) -> Result<(), Fault> {
        for &lpa in lpas {
            let write = PageWrite { lpa, data: Data::initial(lpa), ticket: Ticket::Flush { lpa } };
            self.scheme.write(&[write], &mut self.map)?;
            self.map.plan.apply_untimed(flash)?;
        }
        Ok(())
    }

    fn counters(&mut self) -> &mut FtlCounters {
        if self.map.sets.is_some() {
            self.map.fallbacks();
        }
        &mut self.map.counters
    }

    fn map_size(&self) -> MapSize {
        self.map_size
    }

    fn is_worn_out(&self) -> bool {
        self.out_of_space && self.map.pool.has_retired && self.sequencer.is_empty()
    }
}
