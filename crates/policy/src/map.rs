//! What a map policy is: a model of what the superblock FTL's map costs.
//!
//! The FTL keeps the true map, so a policy decides only the flash reads, the programs and the memory.

use std::ops::Range;

use dyn_clone::DynClone;
use flashlane_base::Lpn;

use crate::report::Reporter;

/// Where some units lie, in rising order of their PPNs. Those count the units of all superblocks
/// without gaps, in the order in which each superblock is written.
#[derive(Debug, Clone, Default)]
pub struct Mappings {
    pub lpns: Vec<u64>,
    pub ppns: Vec<u64>,
}

impl Mappings {
    pub fn push(&mut self, lpn: Lpn, ppn: u64) {
        self.lpns.push(lpn.0);
        self.ppns.push(ppn);
    }

    pub fn clear(&mut self) {
        self.lpns.clear();
        self.ppns.clear();
    }
}

#[derive(Debug, Clone, Copy)]
pub struct MapSetup {
    /// The units of a program unit.
    pub program_unit: u32,
    /// The bytes of a page of the map, and how many pages its flash can hold.
    pub page_bytes: u32,
    pub pages: u64,
}

/// Each run makes its own instance, so a policy may keep state.
pub trait MapPolicy: DynClone + Send {
    /// Whether it has any use for [`MapPolicy::on_load`], which takes long on a large drive.
    fn learns_addresses(&self) -> bool {
        true
    }

    /// Tells of the initial state, in batches of whole program units.
    fn on_load(&mut self, mappings: &Mappings);

    /// A program unit has reached the flash, with these valid units. Returns the map pages to write.
    fn on_update(&mut self, mappings: &Mappings) -> u32;

    fn on_trim(&mut self, lpns: Range<Lpn>);

    /// The flash reads, one after another, that finding a unit takes. The policy has heard where it is.
    fn lookup(&mut self, lpn: Lpn) -> u32;

    /// The controller's memory that it takes, if it says.
    fn memory_bytes(&self) -> Option<u64> {
        None
    }

    fn reporter(&mut self) -> Option<&mut dyn Reporter> {
        None
    }
}

dyn_clone::clone_trait_object!(MapPolicy);
