//! MQSim's `workload.xml`, read as its source (7ec40e3) reads it.
//!
//! - `Priority_Class` is the tenant's weight: 1 for `LOW`, 2 for `MEDIUM`, 4 for `HIGH` and 255 for
//!   `URGENT`.
//! - `Channel_IDs` and `Chip_IDs` partition the flash. `Die_IDs` and `Plane_IDs` are not used.
//! - The flows' mean `Initial_Occupancy_Percentage` is the `initial.fill` of an aged drive that
//!   sets none.
//! - Writes bypass the buffer under `TURNED_OFF` and `READ_CACHE`. Reads use the read cache only
//!   under `READ_CACHE` and `WRITE_READ_CACHE`, and get one of `buffer.size` if the drive has none.
//! - `File_Path` is looked for beside the file, and then in the current folder. `Relay_Count`,
//!   `Percentage_To_Be_Executed` and `Working_Set_Percentage` mean what they do there.
//! - As in MQSim, `Time_Unit` is not used, `Variance_Request_Size` is a standard deviation, and a
//!   hot region of 10% gets 90% of the requests.

mod scenario;
mod tags;

pub use scenario::parse;
