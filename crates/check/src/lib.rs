//! The checkers of `--check`. Each is a probe, and shares no code with what it checks.
//!
//! The shadow map follows the data, and the durability checker when it is on flash. The auditor follows the commands: their addresses, their
//! lengths, what they occupy, and their power.

mod addresses;
mod auditor;
mod cap;
mod data_sheet;
mod durability;
mod shadow;

pub use addresses::AddressRules;
pub use auditor::Auditor;
pub use cap::CapAuditor;
pub use durability::Durability;
pub use shadow::ShadowMap;
