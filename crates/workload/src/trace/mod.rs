//! A decoded trace. Parsers fill a [`Sink`], and a [`Builder`] joins its parts into a [`Trace`].

mod batch;
mod block;
mod builder;
mod compaction;
mod decoded;
mod events;
mod folding;
mod interpretation;
mod notice;
mod observations;
mod origin;
mod plausibility;
mod row;
mod sink;
mod sort;
mod store;
mod tenants;
mod ticks;

pub use batch::{Batch, Labels};
pub use builder::Builder;
pub use decoded::Trace;
pub use interpretation::{Clock, Interpretation};
pub use notice::Notice;
pub use origin::Origin;
pub use plausibility::{LEAST_REQUESTS_TO_REFUSE, Totals};
pub use row::{Action, Event, Row, Stage};
pub use sink::{Part, Sink};
pub use store::{Buffers, temporary_file_error};
pub use tenants::TenantRows;
