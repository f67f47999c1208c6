//! The superblock FTL in the host, with the zones of a zoned drive for its superblocks.
//!
//! The FTL runs unchanged, on flash that stays in functional mode and so only lists what it is asked
//! to do. Its owner turns that [`Work`] into commands, and reports each end when the drive has.
//!
//! A PPN is a superblock's number over an offset, with as many bits as a zone's size has. So a
//! unit's PPN is its LPN on the zoned drive.

use std::any::Any;
use std::ops::Range;

use flashlane_base::{Fault, Lpn, Ppn};
use flashlane_flash::{Data, Flash, HostWrite, MapKey, Tag};
use smallvec::SmallVec;

use super::space::State;
use super::state::SuperblockFtl;
use crate::ftl::{BlockUse, DataPath, Ftl, Inspection, Preconditioning};
use crate::gc_mode::GcMode;
use crate::stripes::{ERASE_TAG, OWN_TAG};

/// A longer trim visits the superblocks, and not its units.
const MOST_TRIMMED_SINGLY: u64 = 4096;

/// Names a piece of [`Work`] when it ends.
#[derive(Debug, Clone, Copy, Default)]
pub struct WorkId(u32);

/// What the log waits for. LPNs are the zoned drive's.
pub enum Work {
    /// A read of these blocks of a victim. It ends with [`ZoneLog::move_blocks`].
    Read(Range<Lpn>),
    /// The writes that have filled a program unit.
    Writes,
    /// A reset of the zone that starts here.
    Reset(Lpn),
}

#[derive(Clone)]
pub struct ZoneLog {
    ftl: SuperblockFtl,
    flash: Flash,
    /// The FTL's count of written units, less those that [`ZoneLog::pop_placed`] has yet to give.
    taken_units: u64,
}

impl ZoneLog {
    /// Takes over a superblock FTL in its initial state, and the flash that it was set up on.
    pub fn new(ftl: Box<dyn Ftl>, mut flash: Flash) -> ZoneLog {
        let ftl: Box<SuperblockFtl> =
            (ftl as Box<dyn Any>).downcast().expect("a log is a superblock FTL");
        flash.enter_functional_mode(None);
        ZoneLog { taken_units: ftl.written_units, ftl: *ftl, flash }
    }

    pub fn ftl(&self) -> &dyn Ftl {
        &self.ftl
    }

    pub fn ftl_mut(&mut self) -> &mut dyn Ftl {
        &mut self.ftl
    }

    /// The blocks that each zone holds, valid or not.
    pub fn written_blocks(&self) -> impl Iterator<Item = u64> {
        let superblocks = self.ftl.region.space.superblocks.iter();
        superblocks.map(|it| if it.state == State::Erased { 0 } else { it.taken_units })
    }

    /// How often each zone has been reset.
    pub fn resets(&self) -> impl Iterator<Item = u32> {
        self.ftl.region.space.superblocks.iter().map(|it| it.erases)
    }

    /// Where on the drive a block of the host's is.
    #[inline]
    pub fn locate(&self, lpn: Lpn) -> Option<Lpn> {
        self.ftl.map.get(self.ftl.map.key_of(lpn)).map(|ppn| Lpn(ppn.0))
    }

    /// Whether a block of the drive is the last of a program unit, as the last of a zone is.
    pub fn ends_program_unit(&self, at: Lpn) -> bool {
        let shape = &self.ftl.region.space.shape;
        (shape.split(Ppn(at.0)).1 as u32 + 1).is_multiple_of(shape.program_unit)
    }

    /// The use of each zone as the log sees it, at the zone's place in the flash of this drive. An
    /// empty zone has none, and takes that of a superblock which no zone has.
    pub fn blocks_on(&self, drive: &dyn Ftl) -> Vec<BlockUse> {
        let mut unowned = drive.blocks().into_iter().filter(|it| it.stream.is_none());
        let on_drive = |(zone, used): (u32, BlockUse)| {
            let first = drive.locate(Lpn(self.ftl.region.space.shape.ppn(zone, 0).0));
            let block = first.map(|it| it.pba()).or_else(|| Some(unowned.next()?.block))?;
            Some(BlockUse { block, ..used })
        };
        (0..).zip(self.ftl.blocks()).filter_map(on_drive).collect()
    }

    /// Takes a write. Its blocks are placed after those of earlier writes, as cleaning allows.
    pub fn write(&mut self, lpns: Range<Lpn>, hint: u8) {
        let pages = (lpns.end - lpns.start) as u32;
        let write = HostWrite { pages, hint, ..HostWrite::initial(lpns.start) };
        self.ftl.write(&[write], &mut self.flash);
    }

    /// Whether one more block of those writes has been placed. Only [`ZoneLog::write`],
    /// [`ZoneLog::end`], [`ZoneLog::advance`] and [`ZoneLog::set_gc`] place any.
    pub fn pop_placed(&mut self) -> bool {
        let is_placed = self.taken_units < self.ftl.written_units;
        self.taken_units += u64::from(is_placed);
        is_placed
    }

    /// Places writes without a clock, with all the cleaning that they cause. No work is left of them.
    pub fn write_functional(&mut self, writes: &[HostWrite]) -> Result<(), Fault> {
        self.ftl.write_functional(writes, &mut self.flash)
    }

    /// Follows the last of those.
    pub fn end_functional(&mut self) -> Result<(), Fault> {
        self.taken_units = self.ftl.written_units;
        self.ftl.end_initial_state(&mut self.flash)
    }

    pub fn trim(&mut self, lpns: Range<Lpn>) {
        if lpns.end - lpns.start > MOST_TRIMMED_SINGLY {
            return self.ftl.trim_ranges(&[lpns], &mut self.flash);
        }
        for lpn in (lpns.start.0..lpns.end.0).map(Lpn) {
            self.ftl.trim(lpn, Tag::NOBODY, &mut self.flash);
        }
    }

    pub fn set_gc(&mut self, mode: GcMode) {
        self.ftl.set_gc(mode, &mut self.flash);
    }

    pub fn pop_work(&mut self) -> Option<(WorkId, Work)> {
        let id = WorkId(self.flash.pop_functional()?.0);
        (1..self.transactions(id)).for_each(|_| _ = self.flash.pop_functional());
        let work = if id.0 & OWN_TAG != 0 {
            // One read over a hole in a page costs less than two.
            let (page, valid) = self.valid_units(id);
            let [first, last] = [valid.first(), valid.last()].map(|it| it.map_or(page, |it| it.0));
            Work::Read(Lpn(first.0)..Lpn(last.0 + 1))
        } else if id.0 & ERASE_TAG != 0 {
            Work::Reset(Lpn(self.ftl.region.space.shape.ppn(id.0 & !ERASE_TAG, 0).0))
        } else {
            Work::Writes
        };
        Some((id, work))
    }

    /// Ends a read, and returns the old place and the new of each block that was still valid.
    /// [`ZoneLog::advance`] has to follow.
    pub fn move_blocks(&mut self, id: WorkId) -> SmallVec<[(Lpn, Lpn); 4]> {
        let (_, valid) = self.valid_units(id);
        self.ftl.gc_read_ended(id.0 & !OWN_TAG, Data::NONE, &mut self.flash);
        let place_of = |key| Lpn(self.ftl.map.get(key).expect("a unit that has moved is mapped").0);
        valid.into_iter().map(|(from, key)| (Lpn(from.0), place_of(key))).collect()
    }

    /// Goes on with cleaning, and with the writes that it has held back.
    pub fn advance(&mut self) {
        self.ftl.advance(&mut self.flash);
    }

    /// Ends any work but a read.
    pub fn end(&mut self, id: WorkId) {
        for _ in 0..self.transactions(id) {
            self.ftl.transaction_ended(id.0, Data::NONE, &mut self.flash);
        }
    }

    /// The FTL submits a program for each plane of a die, and an erase for each block.
    fn transactions(&self, id: WorkId) -> u32 {
        let shape = &self.ftl.region.space.shape;
        match id.0 {
            tag if tag & OWN_TAG != 0 => 1,
            tag if tag & ERASE_TAG != 0 => shape.dies * shape.geometry.planes_per_die,
            _ => shape.geometry.planes_per_die,
        }
    }

    /// The first unit of the page that a read is of, and that page's valid units.
    fn valid_units(&self, id: WorkId) -> (Ppn, SmallVec<[(Ppn, MapKey); 4]>) {
        let (map, first) = (&self.ftl.map, self.ftl.collector.reads[id.0 & !OWN_TAG].first);
        let valid = (0..self.ftl.region.space.shape.units_per_page).filter_map(|unit| {
            let ppn = first + unit;
            Some((ppn, map.valid_owner(map.owner_cell(ppn), ppn)?.0))
        });
        (first, valid.collect())
    }
}
