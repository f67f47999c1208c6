//! The engine from outside: devices and requests in, results out. One program, so it links once.

mod advanced;
mod ageing;
mod allocation;
mod amplification;
mod buffer;
mod cases;
mod collection;
mod confinement;
mod conformance;
mod controller;
mod dftl;
mod digests;
mod erratic;
mod exact;
mod fast_forward;
mod hints;
mod hybrid;

mod inside;
mod limits;
mod modern_flash;
mod mqsim_flows;
mod real_data;
mod settings;
mod steady;
mod stepping;
mod superblock;
mod superblock_wear;
mod support;
mod tenants;
mod trims;
mod vbp_fast;
mod wear;
mod zoned;
mod zoned_cases;
