//! A simulated drive: host, FTL, scheduler and the event loop that joins them to the flash.

pub mod allocation;
pub mod device;
pub mod ftl;
pub mod gc;
