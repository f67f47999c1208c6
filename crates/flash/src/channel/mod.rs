//! A channel and its dies: what each is doing, and what that will lead to.
//!
//! A channel has an event only when something outside it can tell, such as the end of a read's data
//! or of a program. The steps between, such as the end of sensing and each page of a one-shot
//! program, follow from its state, and it catches up with them when it is next touched.

mod bus;
mod cells;
mod choices;
mod claims;
mod gc;
mod log;
mod offers;
mod pairs;
mod physics;
mod read_queue;
mod reads;
mod retries;
mod state;

pub use choices::move_to_front;
pub use read_queue::{Read, ReadQueue, Role};
pub use retries::Attempts;
pub use state::{Channel, Context, Queued, Site};
