//! The shadow map: proof that each read gets the last write.
//!
//! It knows nothing of any FTL. It follows the host to know what each logical page should hold, and
//! the flash commands to know what each physical page does hold.

use std::ops::Range;

use flashlane_base::store::{Density, Table};
use flashlane_base::{Error, Fault, Lpn, Ppa};
use flashlane_flash::{Data, Issued, Part, Probe, Ticket, Work};
use flashlane_nand::{CommandKind, Geometry, Operation, PageNumbers};
use flashlane_workload::Op;
use rustc_hash::FxHashMap;

#[derive(Clone)]
pub struct ShadowMap {
    /// By LPN. Flat, though slower for a short run, so that it shares no code with the L2P table.
    latest: Table<u64>,
    writes: u64,
    /// What each page in flight held when it was admitted.
    expected: FxHashMap<Ticket, Data>,
    /// By PPN.
    contents: Table<u64>,
    numbers: PageNumbers,
    pages_per_block: usize,
    pages_per_wordline: usize,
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
        Ok(ShadowMap {
            latest: Table::zeroed(user_pages, Density::Sparse)?,
            writes: 0,
            expected: FxHashMap::default(),
            contents: Table::zeroed(geometry.pages(), Density::Sparse)?,
            numbers: PageNumbers::new(&geometry),
            pages_per_block: geometry.pages_per_block as usize,
            pages_per_wordline: geometry.pages_per_wordline as usize,
            units: Table::zeroed(
                geometry.pages() * u64::from(units_per_page.unwrap_or(0)),
                Density::Sparse,
            )?,
            units_per_page: units_per_page.unwrap_or(0) as usize,
        })
    }

    /// Carries out work on the data; a read gets its page's.
    fn apply(&mut self, work: &mut Work) {
        let at = self.numbers.of(work.at).index();
        match work.operation {
            Operation::Read => work.data = Data(self.contents[at]),
            Operation::Program => self.contents[at] = work.data.0,
            Operation::OneShot => self.contents[at..][..self.pages_per_wordline].fill(work.data.0),
            Operation::Copyback => {
                self.contents[at] = self.contents[self.numbers.of(work.from).index()]
            }
            Operation::Erase => self.contents[at..][..self.pages_per_block].fill(Data::NONE.0),
        }
    }
}

impl Probe for ShadowMap {
    fn page_admitted(&mut self, ticket: Ticket, op: Op, lpn: Lpn, data: &mut Data) {
        self.expected.insert(ticket, Data(self.latest[lpn.index()]));
        self.page_untimed(op, lpn, data);
    }

    fn page_untimed(&mut self, op: Op, lpn: Lpn, data: &mut Data) {
        let latest = &mut self.latest[lpn.index()];
        match op {
            Op::Read | Op::Finish => {}
            Op::Write | Op::Append => {
                self.writes += 1;
                (*latest, *data) = (self.writes, Data(self.writes));
            }
            Op::Trim | Op::Reset => *latest = Data::NONE.0,
        }
    }

    fn range_trimmed(&mut self, lpns: Range<Lpn>) {
        // Only what was written is touched, so the rest still takes no memory.
        let written =
            self.latest[lpns.start.index()..lpns.end.index()].iter_mut().filter(|it| **it != 0);
        written.for_each(|latest| *latest = Data::NONE.0);
    }

    fn command(&mut self, command: Issued, parts: &mut [Part]) -> Result<(), Fault> {
        if matches!(command.kind, CommandKind::Start(_)) {
            parts.iter_mut().for_each(|part| self.apply(&mut part.work));
        }
        Ok(())
    }

    fn unit_staged(&mut self, at: Ppa, index: u32, data: Data) {
        self.units[self.numbers.of(at).index() * self.units_per_page + index as usize] = data.0;
    }

    /// A page that was not programmed when it was read gives nothing, whatever was staged for it.
    fn unit_read(&mut self, at: Ppa, index: u32, data: &mut Data) {
        if *data == Data::UNITS {
            data.0 = self.units[self.numbers.of(at).index() * self.units_per_page + index as usize];
        }
    }

    fn page_read(&mut self, ticket: Ticket, lpn: Lpn, found: Data) -> Result<(), Fault> {
        let expected = self.expected[&ticket];
        if found == expected {
            return Ok(());
        }
        Err(Fault::new(
            "wrong-data",
            format!("a read of logical page {lpn} got {found}, not {expected}"),
        ))
    }

    fn page_done(&mut self, _: u64, ticket: Ticket, _: bool) {
        self.expected.remove(&ticket);
    }

    fn preloaded(&mut self, lpns: &[Lpn]) {
        lpns.iter().for_each(|&lpn| self.latest[lpn.index()] = Data::initial(lpn).0);
    }

    fn untimed(&mut self, work: &mut Work) {
        self.apply(work);
    }

    fn follows_data(&self) -> bool {
        true
    }
}
