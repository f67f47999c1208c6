//! Optional onlookers of the flash commands. With none of them on, they cost one untaken branch.

mod auditor;
mod blame;
mod shadow;
mod timeline;

pub use auditor::Auditor;
pub use blame::{Blame, Parts};
use flashlane_nand::{Operation, Page, Span};
pub use shadow::{Contents, Ledger};
pub use timeline::{Timeline, TimelineEntry};

use crate::work::Cause;

/// One line of the command log.
#[derive(Debug, Clone, Copy)]
pub struct Logged {
    pub issued_ns: u64,
    pub die: u32,
    /// `None` is a read's data moving out.
    pub operation: Option<Operation>,
    pub cause: Cause,
    pub first: Page,
    pub pages: u32,
    pub span: Span,
}

#[derive(Default)]
pub struct Watch {
    pub contents: Option<Contents>,
    pub auditor: Option<Auditor>,
    pub blame: Option<Blame>,
    pub timeline: Option<Timeline>,
}
