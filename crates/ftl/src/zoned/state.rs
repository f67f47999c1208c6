//! Which superblock each zone has, and the writes, padding and erases that go to them.

use std::collections::VecDeque;

use flashlane_base::{Lpn, Ppn, reached};
use flashlane_flash::{Cause, Ended, Flash, HostWrite, Outcome, Tag, Wait};

use super::host_layer::{HostLayerOptions, MOVED_HINT};
use super::sizes::{layout_of, shape_of, tail_superblocks};
use super::tail_log::TailLog;
use crate::ftl::FtlCounters;
use crate::kind::{Setup, ZoneLayout};
use crate::stripes::Stripes;

/// Steps of this share of a circle spread any number of points about evenly over it.
const GOLDEN_SECTION: f64 = 0.618;

#[derive(Clone, Copy, Default)]
pub struct Zone {
    pub superblock: Option<u32>,
    /// The units that the host has written, and then that count with padding included.
    pub written_units: u64,
    pub placed_units: u64,
    /// The record of the program unit that is being filled.
    filling: Option<u32>,
    /// The tag and the arrival time of a finish that is padding the zone.
    finish: Option<(Tag, u64)>,
}

/// A command from the host. It waits, with all that follow, while a write has no superblock.
#[derive(Clone, Copy)]
pub enum Order {
    Write(HostWrite),
    Reset(u32, Tag),
    Finish(u32, Tag),
}

#[derive(Clone, Copy, Default)]
pub struct ZoneCounters {
    pub resets: u64,
    pub finishes: u64,
    pub padded_units: u64,
}

/// The superblocks of one group of dies that no zone has.
#[derive(Clone, Default)]
pub struct Group {
    pub erased: VecDeque<u32>,
    pub stale: VecDeque<u32>,
    pub is_erasing: bool,
}

#[derive(Clone)]
pub struct ZonedFtl {
    pub(super) layout: ZoneLayout,
    pub(super) stripes: Stripes,
    pub(super) zones: Vec<Zone>,
    pub(super) groups: Vec<Group>,
    /// The group that the next zone goes to.
    next_group: usize,
    /// For each superblock: its zone, while it has one, and its erases.
    pub(super) owners: Vec<Option<u32>>,
    erases: Vec<u32>,
    erase_limit: Option<u32>,
    pub(super) retired_count: u32,
    pub(super) held: VecDeque<(Order, u64)>,
    /// Program units that have been submitted, and have not ended.
    pub(super) programming: u64,
    pub(super) tail_log: TailLog,
    has_host_layer: bool,
    pub(super) counters: FtlCounters,
    pub(super) zone_counters: ZoneCounters,
}

impl ZonedFtl {
    pub fn new(setup: &Setup<'_>) -> ZonedFtl {
        let (shape, layout) = (shape_of(setup.spec), layout_of(setup.spec));
        let group = |group| Group {
            erased: (0..shape.rows).map(|row| row * shape.groups + group).collect(),
            ..Group::default()
        };
        // Zones that are opened together start far apart, or they would all queue for one die.
        let mut stripes = Stripes::new(shape, setup.array);
        stripes.blocks.stagger((f64::from(shape.dies) * GOLDEN_SECTION) as u32 | 1);
        ZonedFtl {
            layout,
            stripes,
            zones: vec![Zone::default(); layout.count as usize],
            groups: (0..shape.groups).map(group).collect(),
            next_group: 0,
            owners: vec![None; shape.superblocks() as usize],
            erases: vec![0; shape.superblocks() as usize],
            erase_limit: setup.spec.wear.erase_limit,
            retired_count: 0,
            held: VecDeque::new(),
            programming: 0,
            tail_log: TailLog::new(tail_superblocks(setup.spec)),
            has_host_layer: setup.spec.ftl.options.get::<HostLayerOptions>().is_above,
            counters: FtlCounters::default(),
            zone_counters: ZoneCounters::default(),
        }
    }

    /// A unit's zone, and its offset there.
    #[inline]
    pub(super) fn split(&self, lpn: Lpn) -> (u32, u64) {
        ((lpn.0 >> self.layout.size.trailing_zeros()) as u32, lpn.0 & (self.layout.size - 1))
    }

    #[inline]
    pub(super) fn ppn_of(&self, lpn: Lpn) -> Option<Ppn> {
        let (zone, offset) = self.split(lpn);
        let Zone { superblock, written_units, .. } = self.zones[zone as usize];
        superblock
            .filter(|_| offset < written_units)
            .map(|it| self.stripes.blocks.shape.ppn(it, offset))
    }

    /// Superblocks come from the groups in turn, so that narrow zones work side by side.
    pub(super) fn take_erased(&mut self) -> Option<u32> {
        let mut turns = (self.next_group..self.groups.len()).chain(0..self.next_group);
        let (group, superblock) =
            turns.find_map(|it| Some((it, self.groups[it].erased.pop_front()?)))?;
        self.next_group = group + 1;
        Some(superblock)
    }

    /// Queues a superblock that holds nothing any more for its erase.
    pub(super) fn give_back(&mut self, superblock: u32, flash: &mut Flash) {
        let group = superblock % self.stripes.blocks.shape.groups;
        self.groups[group as usize].stale.push_back(superblock);
        self.start_erases(flash);
    }

    pub(super) fn superblock_for(&mut self, zone: u32) -> Option<u32> {
        if self.zones[zone as usize].superblock.is_none() {
            let superblock = self.take_erased()?;
            (self.zones[zone as usize].superblock, self.owners[superblock as usize]) =
                (Some(superblock), Some(zone));
        }
        self.zones[zone as usize].superblock
    }

    pub(super) fn obey_or_hold(&mut self, order: Order, flash: &mut Flash) {
        if !(self.held.is_empty() && self.obey(order, flash)) {
            reached("a zone waits for the erase of a superblock");
            self.held.push_back((order, flash.now_ns()));
            self.start_erases(flash);
        }
    }

    fn obey(&mut self, order: Order, flash: &mut Flash) -> bool {
        match order {
            Order::Write(write @ HostWrite { lpn, pages, data, tag, .. }) => {
                let (zone, offset) = self.split(lpn);
                let Some(superblock) = self.superblock_for(zone) else { return false };
                assert_eq!(
                    offset, self.zones[zone as usize].placed_units,
                    "a zone is written in order"
                );
                self.stripes.show_written(
                    self.stripes.blocks.shape.ppn(superblock, offset),
                    pages,
                    data,
                    flash,
                );
                let mut left = pages;
                while left > 0 {
                    left -= self.place(zone, superblock, left, Some(&write), flash);
                }
                self.zones[zone as usize].written_units += u64::from(pages);
                if let Some(programmed) = &mut self.counters.programmed {
                    programmed.extend((0..pages).map(|unit| lpn + unit));
                }
                flash.report(Ended {
                    tag: Some(tag),
                    pages,
                    outcome: Outcome::Mapped,
                    ..Ended::default()
                });
            }
            Order::Reset(zone, tag) => {
                flash.complete(tag);
                let Zone { superblock, filling, placed_units, .. } =
                    std::mem::take(&mut self.zones[zone as usize]);
                self.zone_counters.resets += 1;
                filling.inspect(|&record| _ = self.stripes.release(record, flash));
                let shape = self.stripes.blocks.shape;
                let programmed_units = placed_units - placed_units % u64::from(shape.program_unit);
                self.counters.invalidated_pages +=
                    programmed_units / u64::from(shape.units_per_page);
                if let Some(superblock) = superblock {
                    self.owners[superblock as usize] = None;
                    self.tail_log.forget(shape.ppn(superblock, 0), shape.units);
                    self.give_back(superblock, flash);
                }
            }
            Order::Finish(zone, tag) => {
                self.zone_counters.finishes += 1;
                self.zones[zone as usize].finish = Some((tag, flash.now_ns()));
                self.go_on_finishing(zone, flash);
            }
        }
        true
    }

    /// Adds at most so many units of a write, or else of padding, to a zone's program unit.
    /// Returns how many.
    #[inline]
    fn place(
        &mut self,
        zone: u32,
        superblock: u32,
        most: u32,
        write: Option<&HostWrite>,
        flash: &mut Flash,
    ) -> u32 {
        let (zone, shape) = (&mut self.zones[zone as usize], &self.stripes.blocks.shape);
        let units = most.min(shape.program_unit - zone.placed_units as u32 % shape.program_unit);
        let first = shape.ppn(superblock, zone.placed_units);
        let record = *zone.filling.get_or_insert_with(|| self.stripes.begin(first));
        zone.placed_units += u64::from(units);
        let cause = match write {
            None => Cause::Padding,
            Some(write) if self.has_host_layer && write.hint == MOVED_HINT => Cause::Gc,
            Some(write) => {
                self.stripes.note_writer(record, write.tenant);
                Cause::Host
            }
        };
        let buffered = write.filter(|it| it.tag != Tag::NOBODY).map_or(0, |_| units);
        if self.stripes.add(record, units, cause, buffered, flash) {
            zone.filling = None;
            self.programming += 1;
        }
        units
    }

    /// Keeps two rounds of padding under way, as a fast writer would. The finish completes once all
    /// have ended.
    fn go_on_finishing(&mut self, zone: u32, flash: &mut Flash) {
        let Zone { superblock, finish: Some((tag, since_ns)), .. } = self.zones[zone as usize]
        else {
            return;
        };
        if let Some(superblock) = superblock {
            let most = 2 * self.stripes.blocks.shape.dies;
            let under_way =
                |ftl: &ZonedFtl| ftl.stripes.outstanding[superblock as usize].program_units;
            while let Zone { placed_units, filling, .. } = self.zones[zone as usize]
                && placed_units < self.layout.capacity
                && (filling.is_some() || under_way(self) < most)
            {
                let units = self.place(zone, superblock, u32::MAX, None, flash);
                self.zone_counters.padded_units += u64::from(units);
            }
            if under_way(self) > 0 {
                return;
            }
        }
        self.zones[zone as usize].finish = None;
        flash.waited(tag, since_ns, Wait::Contention);
        flash.complete(tag);
    }

    /// A group erases one superblock at a time: while nothing is being written, or when it has none left.
    fn start_erases(&mut self, flash: &mut Flash) {
        for group in self.groups.iter_mut().filter(|it| !it.is_erasing) {
            if (self.programming == 0 || group.erased.is_empty())
                && let Some(superblock) = group.stale.pop_front()
            {
                group.is_erasing = true;
                self.stripes.erase(superblock, Cause::Gc, flash);
            }
        }
    }

    pub(super) fn program_ended(&mut self, superblock: u32, flash: &mut Flash) {
        self.programming -= 1;
        if let Some(zone) = self.owners[superblock as usize] {
            self.go_on_finishing(zone, flash);
        }
        self.start_erases(flash);
    }

    pub(super) fn erase_ended(&mut self, superblock: u32, flash: &mut Flash) {
        let group = &mut self.groups[(superblock % self.stripes.blocks.shape.groups) as usize];
        group.is_erasing = false;
        self.erases[superblock as usize] += 1;
        if Some(self.erases[superblock as usize]) == self.erase_limit {
            self.retired_count += 1;
            let needed = self.zones.len() + 2 * self.tail_log.most_superblocks as usize;
            if self.owners.len() - (self.retired_count as usize) < needed {
                flash.wear_out();
            }
        } else {
            group.erased.push_back(superblock);
        }
        while let Some(&(order, since_ns)) = self.held.front()
            && self.obey(order, flash)
        {
            self.held.pop_front();
            if let Order::Finish(_, tag) = order {
                flash.waited(tag, since_ns, Wait::Background);
            }
        }
        self.start_erases(flash);
    }
}
