//! The two checkers of `--check`. Each is a probe, and shares no code with what it checks.

mod auditor;
mod shadow;

pub use auditor::Auditor;
pub use shadow::ShadowMap;
