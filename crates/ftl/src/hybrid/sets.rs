//! VBP-FAST's block sets, and the VBlocks in them.
//!
//! A unit is one chip on each channel of a group. A set is the blocks of one number on all planes of a
//! unit, and has as many VBlocks as blocks. They are written in order, so each unit keeps one set open
//! for data, and the logs have one of their own.

use std::collections::{BTreeSet, VecDeque};

use flashlane_base::store::{Density, Table};
use flashlane_base::{Error, Pba};
use flashlane_nand::Geometry;

use super::gc::IdleGc;
use super::plan::{Extent, VBlockShape};
use super::pool::Pool;
use super::sizes::LogOptions;
use crate::kind::Setup;

/// A set that is being filled.
#[derive(Clone, Copy)]
struct Open {
    set: u32,
    used: u32,
}

#[derive(Clone, Default)]
struct Unit {
    erased: VecDeque<u32>,
    open: Option<Open>,
}

#[derive(Clone)]
pub struct Sets {
    geometry: Geometry,
    group_channels: u32,
    first_block: u32,
    /// The pages in a Big-page, the blocks in a set, and the VBlocks in a set.
    pub width: u32,
    /// The distance of each plane of a unit from its first.
    columns: Vec<u32>,
    units: Vec<Unit>,
    for_logs: Option<Open>,
    /// The next unit for data, and for logs.
    data_cursor: usize,
    log_cursor: usize,
    /// For each set, its valid VBlocks; for each VBlock, its logical block plus one if it has one.
    valid: Table<u32>,
    owners: Table<u32>,
    /// Filled sets that hold no log, by their valid VBlocks.
    closed: BTreeSet<(u32, u32)>,
    /// Counts of VBlocks: all; the valid; those that data could take; the invalid in `closed`.
    pub total: u64,
    pub in_use: u64,
    pub free: u64,
    pub garbage: u64,
    /// The PBlocks that are kept back for sequential logs.
    pub reserved_pblocks: u64,
    pub spare_factor: f64,
    pub idle: IdleGc,
}

impl Sets {
    /// Takes the blocks from number `first_block` up; those of a set with a bad one go to the pool.
    pub fn new(
        setup: &Setup<'_>,
        group_channels: u32,
        first_block: u32,
        idle: IdleGc,
        pool: &mut Pool,
    ) -> Result<Sets, Error> {
        let geometry = setup.spec.geometry;
        let chip_planes = geometry.dies_per_chip * geometry.planes_per_die;
        let column = |it| geometry.plane_at(it / chip_planes, 0, 0, 0).0 + it % chip_planes;
        let (width, units) = (group_channels * chip_planes, geometry.chips() / group_channels);
        let count = u64::from(units) * u64::from(geometry.blocks_per_plane - first_block);
        let mut sets = Sets {
            geometry,
            group_channels,
            first_block,
            width,
            columns: (0..width).map(column).collect(),
            units: vec![Unit::default(); units as usize],
            for_logs: None,
            data_cursor: 0,
            log_cursor: 0,
            valid: Table::zeroed(count, Density::Sparse)?,
            owners: Table::zeroed(count * u64::from(width), setup.density())?,
            closed: BTreeSet::new(),
            total: 0,
            in_use: 0,
            free: 0,
            garbage: 0,
            reserved_pblocks: LogOptions::of(setup.spec).sequential_logs.into(),
            spare_factor: setup.spec.ftl.spare_factor,
            idle,
        };
        let all_good = setup.spec.geometry.bad_blocks() == 0;
        for set in (0..count).map(|set| set as u32) {
            if all_good || !sets.blocks(set).any(|at| setup.array.is_bad(at)) {
                sets.put(set);
            } else {
                sets.blocks(set).filter(|&at| !setup.array.is_bad(at)).for_each(|at| pool.put(at));
            }
        }
        Ok(sets)
    }

    fn rows(&self) -> u32 {
        self.geometry.pages_per_block / self.width
    }

    pub fn shape(&self) -> VBlockShape {
        VBlockShape::new(&self.columns, self.rows())
    }

    /// Consecutive units are in different channel groups.
    fn unit_of(&self, set: u32) -> usize {
        set as usize % self.units.len()
    }

    fn extent(&self, set: u32, index: u32) -> Extent {
        let (unit, groups) =
            (self.unit_of(set) as u32, self.geometry.channels / self.group_channels);
        Extent {
            plane: self.geometry.plane_at(unit % groups * self.group_channels, unit / groups, 0, 0),
            block: self.first_block + set / self.units.len() as u32,
            row: Some((index * self.rows()) as u16),
        }
    }

    /// The inverse of [`Sets::extent`].
    fn set_and_index(&self, extent: Extent) -> (u32, u32) {
        let Geometry { channels, chips_per_channel, .. } = self.geometry;
        let chip = extent.plane.0 / (self.width / self.group_channels);
        let unit =
            (chip % chips_per_channel * channels + chip / chips_per_channel) / self.group_channels;
        let set = (extent.block - self.first_block) * self.units.len() as u32 + unit;
        (set, u32::from(extent.row.unwrap_or(0)) / self.rows())
    }

    fn owner(&mut self, set: u32, index: u32) -> &mut u32 {
        &mut self.owners[set as usize * self.width as usize + index as usize]
    }

    pub fn blocks(&self, set: u32) -> impl Iterator<Item = Pba> {
        let Extent { plane, block, .. } = self.extent(set, 0);
        self.columns.iter().map(move |column| Pba { plane: plane + *column, block })
    }

    /// The first block of each erased, open or closed set, with its VBlocks that have yet to be taken.
    pub fn untaken(&self) -> impl Iterator<Item = (Pba, u32)> {
        let erased = self.units.iter().flat_map(|it| &it.erased).map(|&set| (set, self.width));
        let open = self.units.iter().filter_map(|it| it.open).chain(self.for_logs);
        let all = erased
            .chain(open.map(|it| (it.set, self.width - it.used)))
            .chain(self.closed.iter().map(|&(_, set)| (set, 0)));
        all.filter_map(|(set, untaken)| Some((self.blocks(set).next()?, untaken)))
    }

    /// Adds an erased set.
    pub fn put(&mut self, set: u32) {
        let unit = self.unit_of(set);
        self.units[unit].erased.push_back(set);
        self.total += u64::from(self.width);
        self.free += u64::from(self.width);
    }

    /// The first unit that fits, going round from `start`.
    fn find_unit(&self, start: usize, fits: impl Fn(&Unit) -> bool) -> Option<usize> {
        (start..self.units.len()).chain(0..start).find(|&unit| fits(&self.units[unit]))
    }

    /// Takes the next VBlock of an open set; returns it, and the set unless that filled it.
    fn take_next(&mut self, Open { set, used }: Open) -> (Extent, Option<Open>) {
        self.valid[set as usize] += 1;
        self.in_use += 1;
        (self.extent(set, used), (used + 1 < self.width).then_some(Open { set, used: used + 1 }))
    }

    /// A VBlock for a logical block: on the chips of the set `near` if they have room, else in turn.
    pub fn take_for_data(&mut self, block: u32, near: Option<u32>) -> Option<Extent> {
        let start = near.map_or(self.data_cursor, |set| self.unit_of(set));
        let number = self.find_unit(start, |it| it.open.is_some() || !it.erased.is_empty())?;
        if near.is_none() {
            self.data_cursor = number + 1;
        }
        let unit = &mut self.units[number];
        let open = unit.open.or_else(|| Some(Open { set: unit.erased.pop_front()?, used: 0 }))?;
        let (extent, rest) = self.take_next(open);
        self.units[number].open = rest;
        self.free -= 1;
        *self.owner(open.set, open.used) = block + 1;
        if rest.is_none() {
            self.close(open.set);
        }
        Some(extent)
    }

    pub fn logs_need_set(&self) -> bool {
        self.for_logs.is_none()
    }

    pub fn has_erased_set(&self) -> bool {
        self.units.iter().any(|unit| !unit.erased.is_empty())
    }

    pub fn take_for_log(&mut self) -> Option<Extent> {
        if self.logs_need_set() {
            let unit = self.find_unit(self.log_cursor, |unit| !unit.erased.is_empty())?;
            self.for_logs = Some(Open { set: self.units[unit].erased.pop_front()?, used: 0 });
            self.log_cursor = unit + 1;
            self.free -= u64::from(self.width);
        }
        let extent;
        (extent, self.for_logs) = self.take_next(self.for_logs?);
        Some(extent)
    }

    fn close(&mut self, set: u32) {
        let valid = self.valid[set as usize];
        self.closed.insert((valid, set));
        self.garbage += u64::from(self.width - valid);
    }

    /// Marks a VBlock invalid.
    pub fn release(&mut self, extent: Extent) {
        let (set, index) = self.set_and_index(extent);
        let was_log = std::mem::take(self.owner(set, index)) == 0;
        let valid = self.valid[set as usize] - 1;
        self.valid[set as usize] = valid;
        self.in_use -= 1;
        if self.closed.remove(&(valid + 1, set)) {
            self.closed.insert((valid, set));
            self.garbage += 1;
        } else if was_log && valid == 0 && self.for_logs.is_none_or(|open| open.set != set) {
            self.close(set);
        }
    }

    /// The filled set with the fewest valid VBlocks, if it has at most `most_valid` and they can move.
    pub fn victim(&self, most_valid: u32) -> Option<u32> {
        let &(valid, set) = self.closed.first()?;
        (valid <= most_valid && u64::from(valid) <= self.free).then_some(set)
    }

    /// The open data set with the most invalid VBlocks, if it has `least_invalid` and the rest can move.
    pub fn open_victim(&self, least_invalid: u32) -> Option<u32> {
        let invalid = |open: &Open| open.used - self.valid[open.set as usize];
        let open = self.units.iter().filter_map(|unit| unit.open).max_by_key(invalid)?;
        let fits = u64::from(self.width - invalid(&open)) <= self.free;
        (invalid(&open) >= least_invalid && fits).then_some(open.set)
    }

    /// Takes a victim out of every count, until it is [`Sets::put`] back.
    pub fn withdraw(&mut self, set: u32) {
        let (valid, unit) = (self.valid[set as usize], self.unit_of(set));
        if self.closed.remove(&(valid, set)) {
            self.garbage -= u64::from(self.width - valid);
        } else if let Some(open) = self.units[unit].open.take() {
            self.free -= u64::from(self.width - open.used);
        }
        self.total -= u64::from(self.width);
    }

    /// A VBlock of a set, with its logical block, if it holds valid data.
    pub fn data_at(&mut self, set: u32, index: u32) -> Option<(Extent, u32)> {
        let block = self.owner(set, index).checked_sub(1)?;
        Some((self.extent(set, index), block))
    }
}
