//! Flash translation layers.

use crate::device::Device;

/// A value of `ftl.kind`.
#[derive(Debug)]
pub struct Kind {
    pub name: &'static str,
    pub help: &'static str,
    /// The keys, or whole tables, that this FTL pays no attention to.
    pub ignores: &'static [&'static str],
    /// Refuses a drive that this FTL cannot run, naming the key and the remedy.
    pub check: fn(&Device) -> Result<(), String>,
}

pub const KINDS: &[&Kind] =
    &[&Kind { name: "page", help: "any page anywhere", ignores: &[], check: |_| Ok(()) }];
