//! The transactions that the mapping has decided on, in the order of its decisions.

use flashlane_base::{Fault, Lpn, Pba, PlaneId, Ppa};
use flashlane_flash::{Cause, Data, Flash, HostWrite, Transaction};
use flashlane_nand::Geometry;

/// Room for one block's worth of pages.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Extent {
    /// A VBlock's first plane.
    pub plane: PlaneId,
    pub block: u32,
    /// A VBlock's first row; `None` for a physical block.
    pub row: Option<u16>,
}

impl Extent {
    pub fn is_virtual(self) -> bool {
        self.row.is_some()
    }
}

/// Where the pages of a VBlock lie.
#[derive(Clone, Default)]
pub struct VBlockShape {
    /// The pages in a Big-page.
    width: u32,
    /// For each page of a VBlock, its distance in planes and in rows from the first.
    steps: Vec<(u32, u32)>,
}

impl VBlockShape {
    /// `columns` has the distance of each plane of a Big-page from the first.
    pub fn new(columns: &[u32], rows: u32) -> VBlockShape {
        let row = |row| columns.iter().map(move |&column| (column, row));
        VBlockShape { width: columns.len() as u32, steps: (0..rows).flat_map(row).collect() }
    }

    #[inline]
    pub fn page(&self, Extent { plane, block, row }: Extent, index: u32) -> Ppa {
        let Some(row) = row else { return Ppa { plane, block, page: index } };
        let (planes, rows) = self.steps[index as usize];
        Ppa { plane: plane + planes, block, page: u32::from(row) + rows }
    }
}

#[derive(Debug, Clone, Copy)]
pub enum MergeKind {
    Switch,
    Partial,
    Full,
}

/// Names a cleanup: the merging of a log, the collection of a set, or the padding of a gap.
pub type CleanupId = u32;

/// Consecutive logical pages that lie side by side, before and after.
#[derive(Debug, Clone, Copy)]
pub struct Run {
    pub lpn: Lpn,
    pub pages: u32,
    pub from: (Extent, u32),
    pub to: (Extent, u32),
}

/// A cleanup is `Open`, its jobs, `Close`, and its last erases. A job is `Job`, its programs in order,
/// and its erases. A collection may stand between the jobs of a merge.
#[derive(Debug, Clone, Copy)]
pub enum Step {
    /// A host's page outside any cleanup.
    Write {
        write: HostWrite,
        to: Ppa,
        after: Option<CleanupId>,
    },
    Open(CleanupId, Cause),
    /// What the cleanup does for one logical block.
    Job(u32, Option<MergeKind>),
    Copy(Run),
    /// A host's page that a merge takes with it.
    Carry(HostWrite, Ppa),
    Erase(Pba),
    Close,
}

#[derive(Clone, Default)]
pub struct Plan {
    pub shape: VBlockShape,
    pub steps: Vec<Step>,
    cleanups: CleanupId,
    /// For each block, the page after the last that was planned, which shows the pages skipped.
    next_pages: Vec<u32>,
    planes: usize,
    pub skipped_pages: u64,
}

impl Plan {
    pub fn new(geometry: &Geometry) -> Plan {
        Plan {
            next_pages: vec![0; geometry.blocks() as usize],
            planes: geometry.planes() as usize,
            ..Plan::default()
        }
    }

    #[inline]
    fn next_page(&mut self, block: Pba) -> &mut u32 {
        &mut self.next_pages[block.block as usize * self.planes + block.plane.index()]
    }

    #[inline]
    fn note_programs(&mut self, first: Ppa, pages: u32) {
        self.skipped_pages += u64::from(
            first.page - std::mem::replace(self.next_page(first.pba()), first.page + pages),
        );
    }

    #[inline]
    pub fn push(&mut self, step: Step) {
        match step {
            Step::Write { to, .. } | Step::Carry(_, to) => self.note_programs(to, 1),
            Step::Copy(Run { pages, to: (extent, index), .. }) if extent.is_virtual() => (index
                ..index + pages)
                .for_each(|index| self.note_programs(self.shape.page(extent, index), 1)),
            Step::Copy(Run { pages, to: (extent, index), .. }) => {
                self.note_programs(self.shape.page(extent, index), pages)
            }
            Step::Erase(block) => *self.next_page(block) = 0,
            Step::Open(..) | Step::Job(..) | Step::Close => {}
        }
        self.steps.push(step);
    }

    pub fn open(&mut self, cause: Cause) -> CleanupId {
        self.cleanups = self.cleanups.wrapping_add(1);
        self.push(Step::Open(self.cleanups, cause));
        self.cleanups
    }

    /// Adds the logical page of each program to a list.
    pub fn list_programs(&self, lpns: &mut Vec<Lpn>) {
        for step in &self.steps {
            match *step {
                Step::Write { write, .. } | Step::Carry(write, _) => lpns.push(write.lpn),
                Step::Copy(Run { lpn, pages, .. }) => lpns.extend((0..pages).map(|it| lpn + it)),
                _ => {}
            }
        }
    }

    /// Carries the steps out at once, for the initial state.
    pub fn run_at_once(&mut self, flash: &mut Flash) -> Result<(), Fault> {
        let follows_data = flash.probes().follow_data();
        for step in self.steps.drain(..) {
            match step {
                Step::Write { write, to, .. } | Step::Carry(write, to) => {
                    flash.submit(Transaction::program(to, write.data, Cause::Host));
                }
                Step::Copy(Run { lpn, pages, to: (extent, index), .. }) => {
                    // Unless data is followed, all that lasts of a run is each block's last page.
                    let last_row = if extent.is_virtual() { self.shape.width } else { 1 };
                    let first = if follows_data { 0 } else { pages.saturating_sub(last_row) };
                    flash.pass_over_programs(first);
                    for page in first..pages {
                        let to = self.shape.page(extent, index + page);
                        flash.submit(Transaction::program(
                            to,
                            Data::initial(lpn + page),
                            Cause::Merge,
                        ));
                    }
                }
                Step::Erase(block) => flash.submit(Transaction::erase(block, Cause::Merge)),
                Step::Open(..) | Step::Job(..) | Step::Close => {}
            }
        }
        Ok(())
    }
}
