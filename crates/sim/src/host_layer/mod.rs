//! The host layer for zones: a log that lets a host of blocks use a zoned drive.
//!
//! The log is the superblock FTL, so its map, its policies, its pacing and its initial states are
//! those of a conventional drive. This folder turns its decisions into commands for the drive.
//!
//! - A zone's blocks are sent in the order in which the log placed them, so each write meets the
//!   write pointer. A zone's last blocks are sent at once, so no more zones are open than the log has.
//! - The drive obeys its commands in order. So a read is sent as soon as it has been looked up.
//! - A victim is reset only once all that was written before is durable, as that includes the data
//!   which replaced its own.

mod build;
mod cleaning;
mod functional;
mod layer;
mod order;
mod reads;
#[cfg(test)]
mod tests;
mod writes;

pub(crate) use build::prepared_host_layer;
pub(crate) use functional::FunctionalLog;
