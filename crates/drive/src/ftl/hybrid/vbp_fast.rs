//! VBP-FAST: FAST whose random logs and fully merged blocks lie across channels, dies and planes.
//!
//! He, Wang, Jiang, Feng, Liu, Tong and Zhang, "Improving Hybrid FTL by Fully Exploiting Internal SSD
//! Parallelism with Virtual Blocks", ACM TACO 11(4), 2014, section 3.

use super::fast::Fast;
use super::pool::Pool;
use super::sets::Sets;
use super::{IGNORES, Mapping, NoSpace, Scheme, all_logs, build, check_spare};
use crate::RunError;
use crate::device::{BufferPolicy, Device};
use crate::ftl::{Ftl, Kind, Setup};
use crate::work::PageWrite;

pub const KIND: Kind = Kind {
    name: "vbp-fast",
    help: "FAST, with random logs and merged blocks spread over channels, dies and planes",
    ignores: IGNORES,
    check,
    places_at_dispatch: false,
    buffer_policy: BufferPolicy::BlockLru,
    build: VbpFast::build,
};

/// The paper's choice, and the most that `auto` takes.
const USUAL_CHANNELS: u32 = 4;
/// One for the logs, one for data, and one for collection to move into.
const FEWEST_SETS: u64 = 3;

fn big_page(device: &Device, channels: u32) -> u32 {
    channels * device.geometry.dies_per_chip * device.geometry.planes_per_die
}

/// The numbers of channels that a VBlock could span, rising.
fn fitting_channels(device: &Device) -> impl Iterator<Item = u32> {
    let geometry = &device.geometry;
    (1..=geometry.channels).filter(|&channels| {
        geometry.channels.is_multiple_of(channels)
            && geometry.pages_per_block.is_multiple_of(big_page(device, channels))
    })
}

pub fn group_channels(device: &Device) -> u32 {
    let auto = || fitting_channels(device).take_while(|&it| it <= USUAL_CHANNELS).last();
    device.ftl.vbp_fast.channels.or_else(auto).unwrap_or(1)
}

/// The blocks of each plane that belong to sets.
fn virtual_blocks(device: &Device) -> u32 {
    (f64::from(device.geometry.blocks_per_plane) * device.ftl.vbp_fast.virtual_share).round() as u32
}

fn sets(device: &Device) -> u64 {
    u64::from(device.geometry.chips() / group_channels(device)) * u64::from(virtual_blocks(device))
}

fn check(device: &Device) -> Result<(), String> {
    let (geometry, channels) = (&device.geometry, group_channels(device));
    let width = big_page(device, channels);
    if !fitting_channels(device).any(|it| it == channels) {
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
        let fitting: Vec<_> = fitting_channels(device).map(|it| it.to_string()).collect();
        return Err(match fitting.is_empty() {
            false => format!("{problem}; set ftl.vbp-fast.channels to {}", fitting.join(" or ")),
            true => format!(
                "{problem}; make geometry.pages_per_block a multiple of {}",
                big_page(device, 1)
            ),
        });
    }
    if sets(device) < FEWEST_SETS {
        return Err(format!(
            "ftl.vbp-fast.virtual_share = {} makes {} block sets, and the minimum is {FEWEST_SETS}; \
             raise it, or raise geometry.blocks_per_plane",
            device.ftl.vbp_fast.virtual_share,
            sets(device)
        ));
    }
    // A merge's target; collection's reserve; and what the first and last sets of logs may strand.
    check_spare(device, all_logs(device), 1 + 3 * u64::from(width - 1))
}

struct VbpFast {
    fast: Fast,
    width: u32,
    /// Scratch space: one logical block's pages that need a log, and a flush's for the random logs.
    updates: Vec<PageWrite>,
    random: Vec<PageWrite>,
}

impl VbpFast {
    fn build(setup: &Setup<'_>) -> Result<Box<dyn Ftl>, RunError> {
        let device = setup.device;
        let first_block = device.geometry.blocks_per_plane - virtual_blocks(device);
        let mut map = Mapping::with_pool(setup, all_logs(device), Pool::new(setup, first_block)?)?;
        let sets = Sets::new(setup, group_channels(device), first_block, &mut map.pool)?;
        let (fast, width) = (Fast::new(device), sets.width);
        (map.plan.shape, map.sets) = (sets.shape(), Some(sets));
        build(setup, VbpFast { fast, width, updates: Vec::new(), random: Vec::new() }, map)
    }

    /// One parallel write: pages that do not fit in the rest of the current Big-page start the next.
    fn write_random(&mut self, map: &mut Mapping) -> Result<(), NoSpace> {
        let slot = self.fast.random_log(map)?;
        let log = &map.logs[slot];
        let row_end = log.used().next_multiple_of(self.width);
        if log.used() + self.random.len() as u32 > row_end
            && log.home.is_some_and(|home| home.is_virtual())
        {
            map.logs.skip_to(slot, row_end);
        }
        for write in self.random.drain(..) {
            let slot = self.fast.random_log(map)?;
            map.append(slot, write)?;
        }
        Ok(())
    }
}

impl Scheme for VbpFast {
    fn write(&mut self, writes: &[PageWrite], map: &mut Mapping) -> Result<(), NoSpace> {
        let mut pages_left = writes.len();
        for pages in map.by_block(writes) {
            pages_left -= pages.len();
            self.updates.clear();
            for &write in pages {
                match map.write_in_place(write) {
                    Ok(true) => {}
                    Ok(false) => self.updates.push(write),
                    Err(NoSpace) => {
                        map.fallbacks().pages_to_random_logs += 1;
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
    fn table_bytes(&self, device: &Device) -> u64 {
        self.fast.table_bytes(device) + sets(device) * u64::from(self.width.div_ceil(8))
    }
}
