//! The engine from outside: devices and requests in, results out. One program, so it links once.

mod advanced;
mod allocation;
mod amplification;
mod buffer;
mod cases;
mod collection;
mod conformance;
mod dftl;
mod digests;
mod exact;
mod hybrid;
mod independent;
mod limits;
mod settings;
mod steady;
mod support;
mod vbp_fast;
mod wear;
