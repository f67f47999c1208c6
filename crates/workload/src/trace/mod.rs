//! A decoded trace. Parsers fill a [`Sink`], and a [`Builder`] joins its parts into a [`Trace`].

mod batch;
mod block;
mod builder;
mod decoded;
mod events;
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

pub use batch::{Batch, Labels};
pub use builder::Builder;
pub use decoded::Trace;
pub use interpretation::Interpretation;
pub use notice::Notice;
pub use origin::Origin;
pub use row::{Action, Event, Row, Stage};
pub use sink::{Part, Sink};
pub use store::{Buffers, temporary_file_error};
pub use tenants::TenantRows;
