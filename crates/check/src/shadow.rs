//! The shadow map: proof that each read gets the last write.
//!
//! It knows nothing of any FTL. It follows the host to know what each logical page should hold, and
//! the flash commands to know what each physical page does hold.

use std::ops::Range;

use flashlane_base::store::{Density, Table};
use flashlane_base::{Error, Fault, Lpn, Ppa};
use flashlane_flash::{CommandKind, Data, Issued, Part, Probe, Tag, Transaction};
use flashlane_nand::{Geometry, Operation, PageNumbers};
use flashlane_workload::Op;
use rustc_hash::FxHashMap;

/// A logical page that is being read.
#[derive(Clone, Copy)]
struct Reading {
    expected: Data,
    /// The mapping unit that the FTL serves it from, as an index of [`ShadowMap::units`].
    unit: Option<usize>,
}

#[derive(Clone)]
pub struct ShadowMap {
    /// The newest data of each LPN. The table is flat, though slower for a short run, so that it shares
    /// no code with the L2P table.
    latest: Table<u64>,
    reading: FxHashMap<Tag, Reading>,
    /// The data in each physical page, by PPN.
    contents: Table<u64>,
    numbers: PageNumbers,
    geometry: Geometry,
    /// Where pages hold several units: what was last staged for each, by PPN and place in the page.
    units: Table<u64>,
    units_per_page: usize,
}

impl ShadowMap {
    pub fn new(
        geometry: Geometry,
        user_pages: u64,
        units_per_page: Option<u32>,
    ) -> Result<ShadowMap, Error> {
        let units_per_page = units_per_page.unwrap_or(0);
        Ok(ShadowMap {
            latest: Table::zeroed(user_pages, Density::Sparse)?,
            reading: FxHashMap::default(),
            contents: Table::zeroed(geometry.pages(), Density::Sparse)?,
            numbers: PageNumbers::new(&geometry),
            geometry,
            units: Table::zeroed(geometry.pages() * u64::from(units_per_page), Density::Sparse)?,
            units_per_page: units_per_page as usize,
        })
    }

    fn apply(&mut self, &Transaction { operation, at, from, data, .. }: &Transaction) {
        let wordline_pages = self.geometry.wordline_pages(self.geometry.cell_mode(at)) as usize;
        let (at, block_pages) = (self.page(at), self.geometry.pages_per_block as usize);
        match operation {
            Operation::Read => {}
            Operation::Program => self.contents[at] = data.0,
            Operation::OneShot => self.contents[at..][..wordline_pages].fill(data.0),
            Operation::Copyback => self.contents[at] = self.contents[self.page(from)],
            Operation::Erase => self.contents[at..][..block_pages].fill(Data::NONE.0),
        }
    }

    fn page(&self, at: Ppa) -> usize {
        self.numbers.of(self.geometry.without_mode(at)).index()
    }

    fn unit(&self, at: Ppa, index: u32) -> usize {
        self.page(at) * self.units_per_page + index as usize
    }
}

impl Probe for ShadowMap {
    fn page_admitted(&mut self, reader: Option<Tag>, op: Op, lpn: Lpn, data: Data) {
        let latest = &mut self.latest[lpn.index()];
        self.reading
            .extend(reader.map(|tag| (tag, Reading { expected: Data(*latest), unit: None })));
        match op {
            Op::Read | Op::Finish | Op::Flush => {}
            Op::Write | Op::Append => *latest = data.0,
            Op::Trim | Op::Reset => *latest = Data::NONE.0,
        }
    }

    fn range_trimmed(&mut self, lpns: Range<Lpn>) {
        // Only what was written is touched, so the rest still takes no memory.
        let pages = self.latest[lpns.start.index()..lpns.end.index()].iter_mut();
        pages.filter(|latest| **latest != 0).for_each(|latest| *latest = Data::NONE.0);
    }

    fn preloaded(&mut self, lpns: Range<Lpn>) {
        for lpn in (lpns.start.0..lpns.end.0).map(Lpn) {
            self.latest[lpn.index()] = Data::initial(lpn).0;
        }
    }

    fn page_read(&mut self, tag: Tag, lpn: Lpn, mut found: Data) -> Result<(), Fault> {
        let wrong = |problem: String| {
            Fault::new("wrong-data", format!("a read of logical page {lpn} {problem}"))
        };
        let Reading { expected, unit } =
            self.reading.remove(&tag).ok_or_else(|| wrong("ended twice".into()))?;
        if let Some(unit) = unit.filter(|_| found == Data::UNITS) {
            found = Data(self.units[unit]);
        }
        if found == expected { Ok(()) } else { Err(wrong(format!("got {found}, not {expected}"))) }
    }

    fn command(&mut self, command: Issued, parts: &[Part]) -> Result<(), Fault> {
        if matches!(command.kind, CommandKind::Start(_)) {
            parts.iter().for_each(|part| self.apply(&part.transaction));
        }
        Ok(())
    }

    fn functional(&mut self, transaction: &Transaction, _: bool) -> Result<(), Fault> {
        self.apply(transaction);
        Ok(())
    }

    fn block_filled(&mut self, last_page: Ppa) -> Result<(), Fault> {
        if self.units_per_page > 0 {
            let last = self.page(last_page);
            self.contents[last - last_page.page as usize..=last].fill(Data::UNITS.0);
        }
        Ok(())
    }

    fn page_contents(&self, at: Ppa, data: &mut Data) {
        *data = Data(self.contents[self.page(at)]);
    }

    fn unit_staged(&mut self, at: Ppa, index: u32, data: Data) {
        let unit = self.unit(at, index);
        self.units[unit] = data.0;
    }

    /// A page that was not programmed when it was read gives nothing, whatever was staged for it.
    fn unit_contents(&self, at: Ppa, index: u32, data: &mut Data) {
        if *data == Data::UNITS {
            *data = Data(self.units[self.unit(at, index)]);
        }
    }

    fn read_contents(&self, tag: Tag, data: &mut Data) {
        if let Some(unit) =
            self.reading.get(&tag).and_then(|it| it.unit).filter(|_| *data == Data::UNITS)
        {
            *data = Data(self.units[unit]);
        }
    }

    fn unit_located(&mut self, tag: Tag, at: Ppa, index: u32) {
        let unit = Some(self.unit(at, index));
        self.reading.entry(tag).and_modify(|reading| reading.unit = unit);
    }

    fn follows_data(&self) -> bool {
        true
    }
}
