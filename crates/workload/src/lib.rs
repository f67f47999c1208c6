//! Workloads: block traces read from files, and generated requests.
//!
//! A [`Workload`] is decoded once and replayed any number of times, from any thread.
//!
//! Each module imports only from the lines above its own:
//!
//! 1. `request`, `tenant`, `class`, `opened`, `monitor` and `wording` are what the rest share.
//! 2. `options` holds the user's choices. `zoning` fits generated requests to a zoned drive.
//! 3. `trace` checks, sorts and stores rows. `generator` draws requests.
//! 4. `source` turns a path into bytes, without compression or a tar wrapper.
//! 5. `text` cuts bytes into lines, and runs a parser on every core.
//! 6. `table` parses lines that have one request each, in columns.
//! 7. `formats` has a file for each trace format, and lists them in `FORMATS`.
//! 8. `experiment` reads the files that describe tenants.
//! 9. `reader` tells a file's format and reads it, or reads a data frame. `option_values` parses
//!    the options, the format's name among them.
//! 10. `tiling`, `replay` and then `workload` hand out requests. `open` makes a workload of a name,
//!     `tenants` lays one out on a drive, and `reach` says how much of a drive it needs.
//! 11. `listing` makes one list of any workload, which `stats` and `convert` consume.

mod class;
pub mod convert;
mod experiment;
mod formats;
mod generator;
mod listing;
mod monitor;
mod open;
mod opened;
mod option_values;
mod options;
mod reach;
mod reader;
mod replay;
mod request;
mod source;
pub mod stats;
mod table;
mod tenant;
mod tenants;
mod text;
mod tiling;
mod trace;
mod wording;
mod workload;
mod zoning;

pub use experiment::fio::outline as outline_fio_jobs;
pub use flashlane_base::Error;
pub use formats::parquet::ParquetFile;
pub use generator::{Substitute, substitutes};
pub use listing::Extras;
pub use monitor::Progress;
pub use open::DecodeParquet;
pub use opened::with_opened_files;
pub use options::Options;
pub use reader::{Cell, Frame, FrameBatch};
pub use replay::Replay;
pub use request::{Draw, MAX_REQUEST_BYTES, NO_TENANT, Op, Request, Zones};
pub use tenant::{CacheMode, Job, Pacing, QosSettings, Schedule, Tenant};
pub use text::name_cell::name_cell;
pub use workload::Workload;
