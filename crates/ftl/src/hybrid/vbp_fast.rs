//! VBP-FAST: FAST whose random logs and fully merged blocks lie across channels, dies and planes.
//!
//! He, Wang, Jiang, Feng, Liu, Tong and Zhang, "Improving Hybrid FTL by Fully Exploiting Internal SSD
//! Parallelism with Virtual Blocks", ACM TACO 11(4), 2014, section 3.
//!
//! A Big-page is one row of pages over some channels, on all dies and planes of one chip of each. A
//! VBlock is a block's worth of Big-pages, and holds a random log or fully merged data. A PBlock is
//! an ordinary block, and holds first writes, sequential logs, and what the other merges make.
//!
//! Where the paper is silent, we decided as follows:
//!
//! - A run from offset 0 opens a sequential log if it reaches the end of the flush or of its block.
//! - A write that can get no PBlock goes to a random log, and a merge that can get no VBlock goes
//!   to a PBlock. The result `fallbacks` counts both.
//! - The initial state goes straight to VBlocks.
//! - Only the collection of sets uses copyback. A merge into a VBlock goes through DRAM.

use flashlane_base::keys::{Key, Options, count, delay, key, share, within};
use flashlane_base::store::MAX_FAN_OUT;
use flashlane_base::{Diagnostic, Error, Setting, reached};
use flashlane_flash::HostWrite;

use super::fast::Fast;
use super::ftl::{Scheme, build, merge_bytes};
use super::gc::IdleGc;
use super::mapping::Mapping;
use super::pool::{NoSpace, Pool};
use super::sets::Sets;
use super::sizes::{IGNORES, all_logs, check_spare};
use crate::ftl::Ftl;
use crate::kind::{FtlKind, Setup};
use crate::spec::DriveSpec;

pub const KIND: FtlKind = FtlKind {
    name: "vbp-fast",
    help: "FAST, with random logs and merged blocks spread over channels, dies and planes",
    ignores: IGNORES,
    check,
    keys: VbpOptions::keys,
    statistics: &["fallbacks"],
    resolve: |spec, options| options.get_mut::<VbpOptions>().channels = Some(group_channels(spec)),
    memory_bytes: |spec, _, written_pages| merge_bytes(spec, u32::MAX, written_pages),
    allocates_dynamically: false,
    flushes_by_block: true,
    striped: None,
    build: VbpFast::build,
};

#[derive(Debug, Clone, Copy, Default)]
struct VbpOptions {
    channels: Option<u32>,
    virtual_share: f64,
    idle: IdleGc,
}

impl VbpOptions {
    fn keys() -> Vec<Key<Options>> {
        let channels = count(1..=MAX_FAN_OUT).or("auto");
        let keys = vec![
            key("ftl.vbp-fast.channels", channels, |it: &mut Self| &mut it.channels)
                .default("auto")
                .help("The channels that a VBlock spans. `auto` is as many as fit, up to 4."),
            key("ftl.vbp-fast.virtual_share", share(1.0), |it: &mut Self| &mut it.virtual_share)
                .default("0.5")
                .help("The share of the flash that is VBlocks. The rest is PBlocks."),
            key("ftl.vbp-fast.idle_after", delay(), |it: &mut Self| &mut it.idle.after_ns)
                .default("100ms")
                .help("How long the host has no request before sets are collected in idle time."),
            key("ftl.vbp-fast.idle_threshold", share(1.0), |it: &mut Self| &mut it.idle.free_share)
                .default("40%")
                .help("The share of the VBlocks that collection in idle time tries to free."),
        ];
        within(Options::get_mut, keys)
    }

    fn of(spec: &DriveSpec<'_>) -> VbpOptions {
        *spec.ftl.options.get()
    }
}

/// The channels of a VBlock in the paper, and the most that `auto` takes.
const USUAL_CHANNELS: u32 = 4;
/// The fewest sets: one for the logs, one for data, and one for GC to move into.
const FEWEST_SETS: u64 = 3;

fn big_page(spec: &DriveSpec<'_>, channels: u32) -> u32 {
    channels * spec.geometry.dies_per_chip * spec.geometry.planes_per_die
}

/// The numbers of channels that a VBlock could span, rising.
fn fitting_channels(spec: &DriveSpec<'_>) -> impl Iterator<Item = u32> {
    let geometry = &spec.geometry;
    (1..=geometry.channels).filter(|&channels| {
        geometry.channels.is_multiple_of(channels)
            && geometry.pages_per_block.is_multiple_of(big_page(spec, channels))
    })
}

fn group_channels(spec: &DriveSpec<'_>) -> u32 {
    let auto = || fitting_channels(spec).take_while(|&it| it <= USUAL_CHANNELS).last();
    VbpOptions::of(spec).channels.or_else(auto).unwrap_or(1)
}

/// The blocks of each plane that belong to sets.
fn virtual_blocks(spec: &DriveSpec<'_>) -> u32 {
    (f64::from(spec.geometry.blocks_per_plane) * VbpOptions::of(spec).virtual_share).round() as u32
}

fn sets(spec: &DriveSpec<'_>) -> u64 {
    u64::from(spec.geometry.chips() / group_channels(spec)) * u64::from(virtual_blocks(spec))
}

fn check(spec: &DriveSpec<'_>) -> Result<(), Diagnostic> {
    let (geometry, channels) = (&spec.geometry, group_channels(spec));
    let width = big_page(spec, channels);
    if !fitting_channels(spec).any(|it| it == channels) {
        let problem = match geometry.channels.is_multiple_of(channels) {
            false => format!(
                "ftl.vbp-fast.channels = {channels} does not divide geometry.channels = {}",
                geometry.channels
            ),
            true => format!(
                "a VBlock must be whole Big-pages, but geometry.pages_per_block = {} is not a \
                 multiple of {width} ({channels} channels x {} dies x {} planes)",
                geometry.pages_per_block, geometry.dies_per_chip, geometry.planes_per_die
            ),
        };
        let fitting: Vec<_> = fitting_channels(spec).map(|it| it.to_string()).collect();
        let refusal = Diagnostic::new("vblock-does-not-fit", problem);
        return Err(match fitting.is_empty() {
            false => refusal
                .suggest("set {} to ", [Setting::named("ftl.vbp-fast.channels")])
                .remedy(fitting.join(" or ")),
            true => refusal
                .suggest("make {} a multiple of ", [Setting::named("geometry.pages_per_block")])
                .remedy(big_page(spec, 1).to_string()),
        });
    }
    if sets(spec) < FEWEST_SETS {
        let problem = format!(
            "ftl.vbp-fast.virtual_share = {} makes {} block sets, and the minimum is {FEWEST_SETS}",
            VbpOptions::of(spec).virtual_share,
            sets(spec)
        );
        let blocks = Setting::named("geometry.blocks_per_plane");
        return Err(
            Diagnostic::new("too-few-sets", problem).suggest("raise it, or raise {}", [blocks])
        );
    }
    // The spare blocks are a merge's target, GC's reserve, and what the first and last sets of logs may
    // strand.
    check_spare(KIND.name, spec, all_logs(spec), 1 + 3 * u64::from(width - 1))
}

#[derive(Clone)]
struct VbpFast {
    fast: Fast,
    width: u32,
    /// Scratch space: one logical block's pages that need a log, and a flush's for the random logs.
    updates: Vec<HostWrite>,
    random: Vec<HostWrite>,
}

impl VbpFast {
    fn build(setup: &Setup<'_>) -> Result<Box<dyn Ftl>, Error> {
        let spec = setup.spec;
        setup.refuse_partitioning("VBP-FAST's virtual blocks span channels", "fast")?;
        let first_block = spec.geometry.blocks_per_plane - virtual_blocks(spec);
        let mut map = Mapping::with_pool(setup, all_logs(spec), Pool::new(setup, first_block, 0)?)?;
        let sets = Sets::new(
            setup,
            group_channels(spec),
            first_block,
            VbpOptions::of(spec).idle,
            &mut map.pool,
        )?;
        let (fast, width) = (Fast::new(spec), sets.width);
        (map.plan.shape, map.sets) = (sets.shape(), Some(sets));
        build(setup, VbpFast { fast, width, updates: Vec::new(), random: Vec::new() }, map)
    }

    /// One parallel write: pages that do not fit in the rest of the current Big-page start the next.
    fn write_random(&mut self, map: &mut Mapping) -> Result<(), NoSpace> {
        let slot = self.fast.random_log(self.random[0].lpn, map)?;
        let log = &map.logs[slot];
        let row_end = log.used().next_multiple_of(self.width);
        if log.used() + self.random.len() as u32 > row_end
            && log.extent.is_some_and(|extent| extent.is_virtual())
        {
            map.logs.skip_to(slot, row_end);
        }
        for write in self.random.drain(..) {
            let slot = self.fast.random_log(write.lpn, map)?;
            map.append(slot, write)?;
        }
        Ok(())
    }
}

impl Scheme for VbpFast {
    fn write(&mut self, writes: &[HostWrite], map: &mut Mapping) -> Result<(), NoSpace> {
        let mut pages_left = writes.len();
        for pages in map.by_block(writes) {
            pages_left -= pages.len();
            self.updates.clear();
            for &write in pages {
                match map.write_in_place(write) {
                    Ok(true) => {}
                    Ok(false) => self.updates.push(write),
                    Err(NoSpace) => {
                        reached("a first write finds no PBlock");
                        map.fallbacks.pages_to_random_logs += 1;
                        self.random.push(write);
                    }
                }
            }
            // A run that stops short of the end of both the flush and its block is no stream.
            let may_open = pages_left == 0 || pages.len() == map.pages_per_block as usize;
            if !self.updates.is_empty()
                && !self.fast.write_sequential(&self.updates, may_open, map)?
            {
                self.random.extend(&self.updates);
            }
        }
        if self.random.is_empty() { Ok(()) } else { self.write_random(map) }
    }

    /// FAST's tables, and a bit for each VBlock that says whether it is valid.
    fn table_bytes(&self, spec: &DriveSpec<'_>) -> u64 {
        self.fast.table_bytes(spec) + sets(spec) * u64::from(self.width.div_ceil(8))
    }
}
