//! The programs, host reads and erases of superblocks, from their submission to their end.

use flashlane_base::store::Slab;
use flashlane_base::{Lpn, Ppa, Ppn, reached};
use flashlane_flash::{Cause, Data, FlashPort, PageRead, Ticket, Untimed, Work};
use flashlane_nand::{Array, Geometry};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::shape::{Blocks, Shape};

/// A token is one of these tags over a number: of a program unit, a read or a superblock.
const PROGRAM_TOKEN: u32 = 0;
const READ_TOKEN: u32 = 1 << 30;
const ERASE_TOKEN: u32 = 2 << 30;
/// For the FTL's own work, which [`Stripes::ended`] does not take.
pub const OWN_TOKEN: u32 = 3 << 30;

/// From its first unit until its program ends. Records are reused, and their lists with them.
#[derive(Clone, Default)]
struct ProgramUnit {
    first: Ppn,
    units_by_cause: [u32; Cause::COUNT],
    filled: u32,
    /// The planes whose programs have yet to end.
    planes_left: u32,
    tickets: Vec<Ticket>,
    /// Only while a probe follows the data.
    data: Vec<Data>,
}

/// One read of a page, for units of one request.
#[derive(Clone, Default)]
struct HostRead {
    at: Ppa,
    superblock: u32,
    /// Each with its place in the page.
    tickets: SmallVec<[(Ticket, u32); 2]>,
}

/// A superblock's work that has begun and not ended.
#[derive(Clone, Copy, Default)]
pub struct Outstanding {
    pub program_units: u32,
    pub reads: u32,
    pub block_erases: u32,
}

pub enum StripesEnded {
    /// Its tickets have been answered. Some of its units may have been moved there by the drive.
    ProgramUnit {
        superblock: u32,
        moved_units: u32,
    },
    Read {
        superblock: u32,
    },
    Erase {
        superblock: u32,
    },
}

#[derive(Clone)]
pub struct Stripes {
    pub blocks: Blocks,
    pub outstanding: Vec<Outstanding>,
    program_units: Vec<ProgramUnit>,
    unused_records: Vec<u32>,
    /// The records in use, by the number of their program unit.
    in_memory: FxHashMap<u64, u32>,
    reads: Slab<HostRead>,
    last_read: Option<u32>,
    /// The flash counts whole wordlines by cause. These are the units that are not yet in that count.
    uncounted_units: [i64; Cause::COUNT],
    /// Work items that have been submitted and have not ended.
    running: u64,
    follows_data: Option<bool>,
}

impl Stripes {
    pub fn new(shape: Shape, array: &Array) -> Stripes {
        Stripes {
            blocks: Blocks::new(shape, array),
            outstanding: vec![Outstanding::default(); shape.superblocks() as usize],
            program_units: Vec::new(),
            unused_records: Vec::new(),
            in_memory: FxHashMap::default(),
            reads: Slab::default(),
            last_read: None,
            uncounted_units: [0; Cause::COUNT],
            running: 0,
            follows_data: None,
        }
    }

    pub fn is_idle(&self) -> bool {
        self.running == 0
    }

    /// For when the initial state is complete, and counting begins.
    pub fn forget_counts(&mut self) {
        self.uncounted_units = [0; Cause::COUNT];
    }

    /// Begins the program unit that starts at this unit, and returns its record.
    pub fn begin(&mut self, first: Ppn, port: &mut dyn FlashPort) -> u32 {
        self.follows_data.get_or_insert_with(|| port.probes().follow_data());
        let record = self.unused_records.pop().unwrap_or_else(|| {
            self.program_units.push(ProgramUnit::default());
            self.program_units.len() as u32 - 1
        });
        self.program_units[record as usize].first = first;
        self.in_memory.insert(self.blocks.program_unit_of(first).0, record);
        self.outstanding[self.blocks.superblock_of(first) as usize].program_units += 1;
        record
    }

    /// Adds the next unit, and submits the program if that fills it. Returns the unit's PPN, and
    /// whether it did.
    #[inline]
    pub fn add(
        &mut self,
        record: u32,
        data: Data,
        ticket: Option<Ticket>,
        cause: Cause,
        port: &mut dyn FlashPort,
    ) -> (Ppn, bool) {
        let unit = &mut self.program_units[record as usize];
        let ppn = unit.first + unit.filled;
        unit.filled += 1;
        unit.units_by_cause[cause as usize] += 1;
        unit.tickets.extend(ticket);
        if self.follows_data == Some(true) {
            unit.data.push(data);
            let (at, place) = self.blocks.locate(ppn);
            port.probes().tell(|probe| probe.unit_staged(at, place, data));
        }
        let is_full = unit.filled == self.blocks.shape.program_unit;
        if is_full {
            self.program(record, port);
        }
        (ppn, is_full)
    }

    fn program(&mut self, record: u32, port: &mut dyn FlashPort) {
        let (shape, unit) = (self.blocks.shape, &mut self.program_units[record as usize]);
        let Geometry { planes_per_die: planes, pages_per_wordline, .. } = shape.geometry;
        let superblock = self.blocks.superblock_of(unit.first);
        let number =
            self.blocks.program_unit_of(Ppn(unit.first - self.blocks.ppn(superblock, 0))).0 as u32;
        let (round, die) = self.blocks.round_and_die(number);
        let wordline =
            |die, plane| self.blocks.block(superblock, die, plane).page(round * pages_per_wordline);
        for (uncounted, units) in self.uncounted_units.iter_mut().zip(unit.units_by_cause) {
            *uncounted += i64::from(units);
        }
        for plane in 0..planes {
            let cause = most_owed(&self.uncounted_units);
            self.uncounted_units[cause as usize] -= i64::from(shape.program_unit / planes);
            port.submit(
                Work::one_shot(wordline(die, plane), cause).reporting(PROGRAM_TOKEN | record),
            );
        }
        unit.planes_left = planes;
        self.running += u64::from(planes);
        // A round's parity is known once its last data is. Nothing waits for it but the plane's order.
        if shape.has_parity() && (number + 1).is_multiple_of(shape.data_dies) {
            for plane in 0..planes {
                port.submit(Work::one_shot(wordline(round % shape.dies, plane), Cause::Parity));
            }
        }
    }

    /// Answers from memory until the unit's program has ended. Units that one request asks of one
    /// page share a read.
    #[inline]
    pub fn read(&mut self, ppn: Ppn, read: PageRead, port: &mut dyn FlashPort) {
        let superblock = self.blocks.superblock_of(ppn);
        if self.outstanding[superblock as usize].program_units > 0 {
            let (number, place) = self.blocks.program_unit_of(ppn);
            if let Some(&record) = self.in_memory.get(&number) {
                reached("a moved unit is read before it is programmed");
                let data = self.program_units[record as usize].data.get(place as usize);
                return port.answer(read.ticket, data.copied().unwrap_or_default());
            }
        }
        let (at, place) = self.blocks.locate(ppn);
        let sectors = if self.blocks.shape.units_per_page == 1 && read.sectors > 0 {
            read.sectors
        } else {
            self.unit_sectors()
        };
        if let Some(last) =
            self.last_read.filter(|&last| read.continues && self.reads[last].at == at)
            && port.widen_last_read(sectors)
        {
            return self.reads[last].tickets.push((read.ticket, place));
        }
        let id = self.reads.insert(HostRead {
            at,
            superblock,
            tickets: SmallVec::from_slice(&[(read.ticket, place)]),
        });
        self.last_read = Some(id);
        self.outstanding[superblock as usize].reads += 1;
        self.running += 1;
        port.submit(Work { sectors, ..Work::read(at, Cause::Host) }.reporting(READ_TOKEN | id));
    }

    /// Reads some units of a page for the FTL itself.
    pub fn read_own(
        &mut self,
        at: Ppa,
        units: u32,
        cause: Cause,
        number: u32,
        port: &mut dyn FlashPort,
    ) {
        self.last_read = None;
        let sectors = units as u16 * self.unit_sectors();
        port.submit(Work { sectors, ..Work::read(at, cause) }.reporting(OWN_TOKEN | number));
    }

    #[inline]
    fn unit_sectors(&self) -> u16 {
        (self.blocks.shape.geometry.sectors_per_page() / self.blocks.shape.units_per_page) as u16
    }

    /// What a unit held, given what the read of its page brought.
    #[inline]
    pub fn unit_data(at: Ppa, place: u32, mut data: Data, port: &mut dyn FlashPort) -> Data {
        if data != Data::NONE {
            port.probes().tell(|probe| probe.unit_read(at, place, &mut data));
        }
        data
    }

    /// Erases a superblock that no read is waiting for.
    pub fn erase(&mut self, superblock: u32, cause: Cause, port: &mut dyn FlashPort) {
        let outstanding = &mut self.outstanding[superblock as usize];
        assert_eq!(outstanding.reads, 0, "a read would pass the erase, or be passed by it");
        for block in self.blocks.blocks_of(superblock) {
            outstanding.block_erases += 1;
            self.running += 1;
            port.submit(Work::erase(block, cause).reporting(ERASE_TOKEN | superblock));
        }
    }

    /// Takes the end of a work item; `None` until it is the last of what it belongs to.
    #[inline]
    pub fn ended(
        &mut self,
        token: u32,
        data: Data,
        port: &mut dyn FlashPort,
    ) -> Option<StripesEnded> {
        let number = token & !OWN_TOKEN;
        self.running -= 1;
        match token & OWN_TOKEN {
            PROGRAM_TOKEN => self.program_ended(number, port),
            READ_TOKEN => {
                let HostRead { at, superblock, ref tickets } = self.reads[number];
                port.probes().tell(|probe| probe.served(token, &mut tickets.iter().map(|it| it.0)));
                for &(ticket, place) in tickets {
                    let data = Stripes::unit_data(at, place, data, port);
                    port.answer(ticket, data);
                }
                self.reads.release(number);
                self.last_read.take_if(|last| *last == number);
                self.outstanding[superblock as usize].reads -= 1;
                Some(StripesEnded::Read { superblock })
            }
            _ => {
                let left = &mut self.outstanding[number as usize].block_erases;
                *left -= 1;
                (*left == 0).then_some(StripesEnded::Erase { superblock: number })
            }
        }
    }

    /// Gives up a program unit that is partly filled, and answers its tickets.
    pub fn discard(&mut self, record: u32, port: &mut dyn FlashPort) {
        self.program_units[record as usize].planes_left = 1;
        self.program_ended(record, port);
    }

    fn program_ended(&mut self, record: u32, port: &mut dyn FlashPort) -> Option<StripesEnded> {
        let unit = &mut self.program_units[record as usize];
        unit.planes_left -= 1;
        if unit.planes_left > 0 {
            return None;
        }
        port.probes()
            .tell(|probe| probe.served(PROGRAM_TOKEN | record, &mut unit.tickets.iter().copied()));
        unit.tickets.drain(..).for_each(|ticket| port.answer(ticket, Data::NONE));
        unit.data.clear();
        unit.filled = 0;
        let by_cause = std::mem::take(&mut unit.units_by_cause);
        let superblock = self.blocks.superblock_of(unit.first);
        self.in_memory.remove(&self.blocks.program_unit_of(unit.first).0);
        self.unused_records.push(record);
        self.outstanding[superblock as usize].program_units -= 1;
        let moved_units = by_cause[Cause::Gc as usize] + by_cause[Cause::Wear as usize];
        Some(StripesEnded::ProgramUnit { superblock, moved_units })
    }

    /// Writes the first whole rounds of a superblock in the initial state. `owner`
    /// says whose initial data each unit holds.
    pub fn lay_down(
        &self,
        superblock: u32,
        units: u64,
        owner: impl Fn(u64) -> Option<Lpn>,
        flash: &mut Untimed<'_>,
    ) {
        let pages_per_wordline = self.blocks.shape.geometry.pages_per_wordline;
        let pages = (units / self.blocks.shape.round_units()) as u32 * pages_per_wordline;
        for block in self.blocks.blocks_of(superblock).filter(|_| pages > 0) {
            flash.fill_block(block.page(pages - 1));
        }
        if !flash.probes().follow_data() {
            return;
        }
        for offset in 0..units {
            let (at, place) = self.blocks.locate(self.blocks.ppn(superblock, offset));
            let data = owner(offset).map_or(Data::NONE, Data::initial);
            flash.probes().tell(|probe| {
                probe.unit_staged(at, place, data);
                if place == 0 && at.page.is_multiple_of(pages_per_wordline) {
                    probe.untimed(&mut Work::one_shot(at, Cause::Host));
                }
            });
        }
    }
}

/// Padding comes first, so that even a little of it shows.
fn most_owed(uncounted_units: &[i64; Cause::COUNT]) -> Cause {
    let causes = [Cause::Wear, Cause::Gc, Cause::Host].into_iter();
    match uncounted_units[Cause::Padding as usize] > 0 {
        true => Cause::Padding,
        false => causes.max_by_key(|&cause| uncounted_units[cause as usize]).unwrap_or_default(),
    }
}
