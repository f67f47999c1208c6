//! The programs, reads and erases of superblocks, from their submission to their end.

use flashlane_base::store::Slab;
use flashlane_base::{Lpn, Pba, Ppa, Ppn, reached};
use flashlane_flash::{Cause, Data, Ended, Flash, HostRead, NO_TENANT, Outcome, Tag, Transaction};
use flashlane_nand::Array;
use rustc_hash::FxHashMap;

use super::shape::{Blocks, Shape};

/// The FTL's tag of a transaction is one of these over a number: of a program unit or a superblock.
const PROGRAM_TAG: u32 = 0;
pub const ERASE_TAG: u32 = 1 << 30;
/// For the FTL's own reads, which [`Stripes::ended`] does not take.
pub const OWN_TAG: u32 = 1 << 31;

/// From its first unit until its program ends.
#[derive(Clone, Copy, Default)]
pub(super) struct ProgramUnit {
    first: Ppn,
    units_by_cause: [u32; Cause::COUNT],
    /// The units that it still lacks.
    room: u32,
    /// Its units that keep a slot in the write buffer.
    pub buffered: u32,
    /// The planes whose programs have yet to end.
    planes_left: u32,
    /// Who wrote to it last.
    tenant: u16,
}

impl ProgramUnit {
    /// The units that the drive has moved here.
    fn moved_units(&self) -> u32 {
        let causes = [Cause::Gc, Cause::Wear, Cause::Reclaim, Cause::Fold];
        causes.iter().map(|&it| self.units_by_cause[it as usize]).sum()
    }
}

/// A superblock's transactions that have begun and not ended.
#[derive(Clone, Copy, Default)]
pub struct Outstanding {
    pub program_units: u32,
    block_erases: u32,
}

pub enum StripesEnded {
    /// Some of its units may have been moved there by the drive.
    ProgramUnit {
        superblock: u32,
        first: Ppn,
        moved_units: u32,
    },
    Erase {
        superblock: u32,
    },
}

#[derive(Clone)]
pub struct Stripes {
    pub blocks: Blocks,
    pub outstanding: Vec<Outstanding>,
    pub(super) program_units: Slab<ProgramUnit>,
    /// By the first PPN of each of those: its record, and any flushes and FUA writes that wait for it.
    pub(super) in_memory: FxHashMap<Ppn, u32>,
    pub(super) awaited: FxHashMap<Ppn, Vec<Tag>>,
    /// The flash counts whole wordlines by cause. These are the units that are not yet in that count,
    /// for each cell mode.
    uncounted_units: [[i64; Cause::COUNT]; 2],
    /// Programs and erases that have been submitted and have not ended.
    running: u64,
    /// The erases among those, and the program units with moved data.
    pub running_gc: u32,
}

impl Stripes {
    pub fn new(shape: Shape, array: &Array) -> Stripes {
        Stripes {
            blocks: Blocks::new(shape, array),
            outstanding: vec![Outstanding::default(); shape.superblocks() as usize],
            program_units: Slab::default(),
            in_memory: FxHashMap::default(),
            awaited: FxHashMap::default(),
            uncounted_units: Default::default(),
            running: 0,
            running_gc: 0,
        }
    }

    pub fn is_idle(&self) -> bool {
        self.running == 0
    }

    /// For when the initial state is complete, and counting begins.
    pub fn forget_counts(&mut self) {
        self.uncounted_units = Default::default();
    }

    /// Begins the program unit that starts at this unit. Returns its record, which is also the
    /// FTL's tag of its programs.
    pub fn begin(&mut self, first: Ppn) -> u32 {
        let superblock = self.blocks.shape.split(first).0;
        let room = self.blocks.shape.program_unit_in(self.blocks.mode(superblock));
        self.outstanding[superblock as usize].program_units += 1;
        let record = self.program_units.insert(ProgramUnit {
            first,
            room,
            tenant: NO_TENANT,
            ..ProgramUnit::default()
        });
        self.in_memory.insert(first, record);
        record
    }

    /// A program unit's program counts as the work of the last tenant that is named here.
    #[inline(always)]
    pub fn note_writer(&mut self, record: u32, tenant: u16) {
        self.program_units[record].tenant = tenant;
    }

    /// Adds the next so many units, and submits the program if they fill it. Returns whether they did.
    #[inline(always)]
    pub fn add(
        &mut self,
        record: u32,
        units: u32,
        cause: Cause,
        buffered: u32,
        flash: &mut Flash,
    ) -> bool {
        let unit = &mut self.program_units[record];
        (unit.room, unit.buffered) = (unit.room - units, unit.buffered + buffered);
        unit.units_by_cause[cause as usize] += units;
        let is_full = unit.room == 0;
        if is_full {
            self.program(record, flash);
        }
        is_full
    }

    #[inline(never)]
    fn program(&mut self, record: u32, flash: &mut Flash) {
        let (shape, unit) = (&self.blocks.shape, &mut self.program_units[record]);
        let (superblock, offset) = shape.split(unit.first);
        let (planes, mode) = (shape.geometry.planes_per_die, self.blocks.mode(superblock));
        let uncounted_units = &mut self.uncounted_units[mode as usize];
        self.running_gc += u32::from(unit.moved_units() > 0);
        let number = offset as u32 / shape.program_unit;
        let (round, die) = self.blocks.round_and_die(number);
        let page = self.blocks.wordline(superblock, round);
        let wordline = |die, plane| self.blocks.block(superblock, die, plane).page(page);
        for (uncounted, units) in uncounted_units.iter_mut().zip(unit.units_by_cause) {
            *uncounted += i64::from(units);
        }
        for plane in 0..planes {
            let cause = most_owed(uncounted_units);
            uncounted_units[cause as usize] -=
                i64::from(shape.geometry.wordline_pages(mode) * shape.units_per_page);
            let program = Transaction::one_shot(wordline(die, plane), cause).serving(unit.tenant);
            flash.submit(program.reporting(PROGRAM_TAG | record));
        }
        unit.planes_left = planes;
        self.running += u64::from(planes);
        // A round's parity is known once its last data is. Nothing waits for it but the plane's order.
        if shape.has_parity() && (number + 1).is_multiple_of(shape.data_dies) {
            for plane in 0..planes {
                flash.submit(Transaction::one_shot(
                    wordline(round % shape.dies, plane),
                    Cause::Parity,
                ));
            }
        }
    }

    /// Serves a host's read, given where each of its units is. Neighbours that lie in one page of
    /// the flash share a read, and a unit is served from memory until its program has ended.
    #[inline(always)]
    pub fn read(&self, read: HostRead, ppn_of: impl Fn(u32) -> Option<Ppn>, flash: &mut Flash) {
        let (shape, mut index, mut next) = (&self.blocks.shape, 0, ppn_of(0));
        while index < read.pages {
            let (first, ppn) = (index, next);
            let located = ppn.map(|ppn| (ppn, self.blocks.locate(ppn)));
            let page = located.map(|(ppn, (_, place))| ppn.0 - u64::from(place));
            let is_with_first = |other: Option<Ppn>| match page.zip(other) {
                Some((page, other)) => other.0.wrapping_sub(page) < shape.units_per_page.into(),
                None => page.is_none() && other.is_none(),
            };
            loop {
                index += 1;
                next = if index < read.pages { ppn_of(index) } else { break };
                if !is_with_first(next) {
                    break;
                }
            }
            for unit in first..if flash.probes().follow_data() { index } else { 0 } {
                self.show_located(read.tag.plus(unit), ppn_of(unit), flash);
            }
            self.read_page(
                read.part(first, index - first),
                located.map(|(ppn, (at, _))| (ppn, at)),
                flash,
            );
        }
    }

    /// The same for a read of one unit.
    #[inline(always)]
    pub fn read_one(&self, read: HostRead, ppn: Option<Ppn>, flash: &mut Flash) {
        if flash.probes().follow_data() {
            self.show_located(read.tag, ppn, flash);
        }
        self.read_page(
            HostRead { pages: 1, ..read },
            ppn.map(|ppn| (ppn, self.blocks.locate(ppn).0)),
            flash,
        );
    }

    #[cold]
    fn show_located(&self, tag: Tag, ppn: Option<Ppn>, flash: &mut Flash) {
        if let Some((at, place)) = ppn.map(|ppn| self.blocks.locate(ppn)) {
            flash.probes().tell(|probe| probe.unit_located(tag, at, place));
        }
    }

    /// Serves units that all lie in the page of the first, or are all unwritten.
    #[inline(always)]
    fn read_page(&self, read: HostRead, first: Option<(Ppn, Ppa)>, flash: &mut Flash) {
        let (shape, HostRead { pages, tag, .. }) = (&self.blocks.shape, read);
        let ended = Ended {
            tag: Some(tag),
            ftl_tag: None,
            pages,
            data: Data::NONE,
            outcome: Outcome::Unwritten,
        };
        let Some((ppn, at)) = first else { return flash.report(ended) };
        if self.is_in_memory(ppn) {
            reached("a unit is read before it is programmed");
            return flash.report(Ended { data: Data::UNITS, outcome: Outcome::InMemory, ..ended });
        }
        let sectors = if shape.units_per_page == 1 {
            read.sectors[0]
        } else {
            pages as u16 * shape.unit_sectors
        };
        flash.submit(Transaction { sectors, ..Transaction::host_read(at, read) });
    }

    #[inline(always)]
    pub fn is_in_memory(&self, ppn: Ppn) -> bool {
        self.outstanding[self.blocks.shape.split(ppn).0 as usize].program_units > 0
            && self.in_memory.contains_key(&self.first_of_unit(ppn))
    }

    /// The first unit of the program unit that a unit is in.
    #[inline(always)]
    pub fn first_of_unit(&self, ppn: Ppn) -> Ppn {
        Ppn(ppn.0 - self.blocks.shape.split(ppn).1 % u64::from(self.blocks.shape.program_unit))
    }

    /// The read of so many units of the page that starts at a PPN, for the FTL itself.
    #[inline(always)]
    pub fn own_read(&self, first: Ppn, units: u32, cause: Cause, number: u32) -> Transaction {
        let read =
            Transaction::read(self.blocks.locate(first).0, cause).reporting(OWN_TAG | number);
        Transaction { sectors: units as u16 * self.blocks.shape.unit_sectors, ..read }
    }

    /// Tells a checker of the data that so many units from a PPN on are given.
    #[cold]
    pub fn show_written(&self, first: Ppn, units: u32, data: Data, flash: &mut Flash) {
        for unit in 0..if flash.probes().follow_data() { units } else { 0 } {
            let (at, place) = self.blocks.locate(first + unit);
            flash.probes().tell(|probe| probe.unit_staged(at, place, data.plus(unit)));
        }
    }

    /// The same for a unit that moves, given what the read of its page brought.
    #[inline(always)]
    pub fn show_move(&self, from: Ppn, mut data: Data, to: Ppn, flash: &mut Flash) {
        if flash.probes().follow_data() {
            let (at, place) = self.blocks.locate(from);
            flash.probes().tell(|probe| probe.unit_contents(at, place, &mut data));
            self.show_written(to, 1, data, flash);
        }
    }

    /// The blocks of the other dies that share a block's parity. There are none once its superblock
    /// is being erased, as the data has then been moved.
    pub fn rest_of_stripe(&self, block: Pba) -> Vec<Pba> {
        let Shape { dies, geometry, .. } = self.blocks.shape;
        let is_whole = |&number: &u32| self.outstanding[number as usize].block_erases == 0;
        let Some(number) = self.blocks.superblock_of(block).filter(is_whole) else {
            return Vec::new();
        };
        let plane = block.plane.0 % geometry.planes_per_die;
        (0..dies)
            .map(|die| self.blocks.block(number, die, plane))
            .filter(|&it| it != block)
            .collect()
    }

    pub fn erase(&mut self, superblock: u32, cause: Cause, flash: &mut Flash) {
        for block in self.blocks.blocks_of(superblock) {
            self.outstanding[superblock as usize].block_erases += 1;
            self.running += 1;
            self.running_gc += 1;
            flash.submit(Transaction::erase(block, cause).reporting(ERASE_TAG | superblock));
        }
    }

    /// Takes the end of a transaction; `None` until it is the last of what it belongs to.
    #[inline]
    pub fn ended(&mut self, ftl_tag: u32, flash: &mut Flash) -> Option<StripesEnded> {
        let number = ftl_tag & !ERASE_TAG;
        self.running -= 1;
        if ftl_tag & ERASE_TAG == 0 {
            self.program_units[number].planes_left -= 1;
            return (self.program_units[number].planes_left == 0)
                .then(|| self.release(number, flash));
        }
        self.running_gc -= 1;
        let left = &mut self.outstanding[number as usize].block_erases;
        *left -= 1;
        (*left == 0).then_some(StripesEnded::Erase { superblock: number })
    }

    /// Frees a program unit that has been programmed, or is given up, and its slots in the buffer.
    pub fn release(&mut self, record: u32, flash: &mut Flash) -> StripesEnded {
        let unit @ ProgramUnit { first, buffered, .. } = self.program_units[record];
        self.program_units.release(record);
        self.in_memory.remove(&first);
        if !self.awaited.is_empty() {
            self.complete_waiters(first, PROGRAM_TAG | record, flash);
        }
        if buffered > 0 || !flash.probes().is_empty() {
            let ftl_tag = Some(PROGRAM_TAG | record);
            flash.report(Ended {
                ftl_tag,
                pages: buffered,
                outcome: Outcome::Freed,
                ..Ended::default()
            });
        }
        let superblock = self.blocks.shape.split(first).0;
        self.outstanding[superblock as usize].program_units -= 1;
        let moved_units = unit.moved_units();
        self.running_gc -= u32::from(moved_units > 0);
        StripesEnded::ProgramUnit { superblock, first, moved_units }
    }

    /// Writes the first whole rounds of a superblock in the initial state. `owner` says whose
    /// initial data each unit holds.
    pub fn prefill(
        &self,
        superblock: u32,
        units: u64,
        owner: impl Fn(u64) -> Option<Lpn>,
        flash: &mut Flash,
    ) {
        let shape = &self.blocks.shape;
        let pages = (units / shape.round_units()) as u32 * shape.geometry.pages_per_wordline;
        if pages == 0 || !flash.probes().follow_data() {
            return;
        }
        self.blocks.blocks_of(superblock).for_each(|block| flash.fill_block(block.page(pages - 1)));
        for offset in 0..units {
            self.show_written(
                shape.ppn(superblock, offset),
                1,
                owner(offset).map_or(Data::NONE, Data::initial),
                flash,
            );
        }
    }
}

/// Padding comes first, so that even a little of it shows.
fn most_owed(uncounted_units: &[i64; Cause::COUNT]) -> Cause {
    let causes =
        [Cause::Map, Cause::Wear, Cause::Reclaim, Cause::Fold, Cause::Gc, Cause::Host].into_iter();
    match uncounted_units[Cause::Padding as usize] > 0 {
        true => Cause::Padding,
        false => causes.max_by_key(|&cause| uncounted_units[cause as usize]).unwrap_or_default(),
    }
}
