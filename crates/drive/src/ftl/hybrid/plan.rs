//! The flash work that the mapping has decided on, in the order of its decisions.

use flashlane_nand::Page;

use crate::error::Fault;
use crate::scheduler::Untimed;
use crate::work::{Cause, Lpa, PageWrite};

/// Room for one block's worth of pages.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Home {
    /// A VBlock's first plane.
    pub plane: u32,
    pub block: u32,
    /// A VBlock's first row; `None` for a physical block.
    pub row: Option<u16>,
}

impl Home {
    pub fn is_virtual(self) -> bool {
        self.row.is_some()
    }
}

/// Where the pages of a VBlock lie.
#[derive(Default)]
pub struct Shape {
    /// The pages in a Big-page.
    width: u32,
    /// For each page of a VBlock, its distance in planes and in rows from the first.
    steps: Vec<(u32, u32)>,
}

impl Shape {
    /// `columns` has the distance of each plane of a Big-page from the first.
    pub fn new(columns: &[u32], rows: u32) -> Shape {
        let row = |row| columns.iter().map(move |&column| (column, row));
        Shape { width: columns.len() as u32, steps: (0..rows).flat_map(row).collect() }
    }

    #[inline]
    pub fn page(&self, Home { plane, block, row }: Home, index: u32) -> Page {
        let Some(row) = row else { return Page { plane, block, page: index } };
        let (planes, rows) = self.steps[index as usize];
        Page { plane: plane + planes, block, page: u32::from(row) + rows }
    }
}

#[derive(Debug, Clone, Copy)]
pub enum MergeKind {
    Switch,
    Partial,
    Full,
}

/// Names a chore: the merging of a log, the collection of a set, or the padding of a gap.
pub type ChoreId = u32;

/// Consecutive logical pages that lie side by side, before and after.
#[derive(Debug, Clone, Copy)]
pub struct Run {
    pub lpa: Lpa,
    pub pages: u32,
    pub from: (Home, u32),
    pub to: (Home, u32),
}

/// A chore is `Open`, its jobs, `Close`, and its last erases. A job is `Job`, its programs in order,
/// and its erases. A collection may stand between the jobs of a merge.
#[derive(Debug, Clone, Copy)]
pub enum Step {
    /// A host's page outside any chore.
    Write {
        write: PageWrite,
        to: Page,
        after: Option<ChoreId>,
    },
    Open(ChoreId, Cause),
    /// What the chore does for one logical block.
    Job(u32, Option<MergeKind>),
    Copy(Run),
    /// A host's page that a merge takes with it.
    Carry(PageWrite, Page),
    Erase(Page),
    Close,
}

#[derive(Default)]
pub struct Plan {
    pub shape: Shape,
    pub steps: Vec<Step>,
    chores: ChoreId,
}

impl Plan {
    #[inline]
    pub fn push(&mut self, step: Step) {
        self.steps.push(step);
    }

    pub fn open(&mut self, cause: Cause) -> ChoreId {
        self.chores = self.chores.wrapping_add(1);
        self.push(Step::Open(self.chores, cause));
        self.chores
    }

    /// Carries the steps out at once, for the initial state.
    pub fn apply_untimed(&mut self, flash: &mut Untimed<'_>) -> Result<(), Fault> {
        for step in self.steps.drain(..) {
            match step {
                Step::Write { write, to, .. } | Step::Carry(write, to) => {
                    flash.program(to, write.lpa)?;
                }
                Step::Copy(Run { lpa, pages, to: (home, index), .. }) => {
                    // Unless data is followed, all that lasts of a run is each block's last page.
                    let last_row = if home.is_virtual() { self.shape.width } else { 1 };
                    let first = if flash.keeps_data() { 0 } else { pages.saturating_sub(last_row) };
                    flash.programs += u64::from(first);
                    for page in first..pages {
                        flash.program(self.shape.page(home, index + page), lpa + page)?;
                    }
                }
                Step::Erase(block) => flash.erase(block)?,
                Step::Open(..) | Step::Job(..) | Step::Close => {}
            }
        }
        Ok(())
    }
}
