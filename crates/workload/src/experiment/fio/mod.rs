//! fio job files, read as fio 3.33 runs them. Nothing in one is executed or opened, but for the files
//! that `include`, `dp_scheme` and `read_iolog` name.
//!
//! These options and their aliases mean what they mean to fio. `vocabulary.rs` lists those that are
//! passed over or refused.
//!
//! - What: `rw`, `rw_sequencer`, `rwmixread`, `rwmixwrite`, `bs`, `bsrange`, `bssplit`, `verify`,
//!   `verify_pattern`, `do_verify`.
//! - Files: `filename`, `directory`, `filename_format`, `filetype`, `nrfiles`, `filesize`,
//!   `openfiles`, `file_service_type` (`roundrobin`, `sequential`, `random`).
//! - Where: `offset`, `offset_increment`, `offset_align`, `size`, `blockalign`,
//!   `percentage_random`, `norandommap`, `randrepeat`, `randseed`, `random_generator`,
//!   `random_distribution` (`random`, `zipf`, `pareto`, `zoned`, `zoned_abs`).
//! - How much: `io_size`, `number_ios`, `loops`, `runtime`, `time_based`, `ramp_time`.
//! - How fast: `ioengine`, `io_submit_mode`, `iodepth`, `iodepth_low`,
//!   `iodepth_batch_complete_min`, `numjobs`, `rate`, `rate_iops`, `rate_process`, `thinktime`,
//!   `thinktime_blocks`, `thinktime_blocks_type`.
//! - Order: `stonewall`, `wait_for`, `startdelay`, `exitall`, `exit_what`.
//! - Durability: `fsync`, `fdatasync`, `end_fsync`, `fsync_on_close`, `end_syncfs`, `sync`,
//!   `writefua`.
//! - Replay: `read_iolog`, `replay_no_stall`, `replay_time_scale`, `replay_redirect`.
//! - Zones: `zonemode`, `zonesize`, `zonecapacity`, `zonerange`, `zoneskip`, `max_open_zones`,
//!   `job_max_open_zones`, `zone_append`, `write_mode`, `read_beyond_wp`, `zone_reset_threshold`,
//!   `zone_reset_frequency`.
//! - Placement: `fdp`, `dataplacement`, `plids`, `plid_select`, `dp_scheme`, `write_hint`.
//!
//! Values are read as fio reads them, with suffixes, `kb_base`, arithmetic and `${VARIABLES}`.
//!
//! Three things differ from fio. The random numbers are ours, and follow `--seed`. A job that is
//! ahead of its `rate` does not first wait for its outstanding requests. `rate_min` and
//! `max_latency` never fail a job.

mod arithmetic;
mod blocks;
mod course;
mod cursor;
mod file;
mod ini;
mod layout;
mod log;
mod names;
mod offsets;
mod options;
mod order;
mod outline;
mod pace;
mod placement;
mod plan;
mod pointers;
mod random_map;
mod remarks;
mod section;
mod sharing;
mod spec;
mod stream;
mod values;
mod verify;
mod vocabulary;
mod walk;
mod zoned;

pub use file::JobFile;
pub use outline::outline;
pub use plan::tenants;
