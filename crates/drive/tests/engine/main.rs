//! The engine from outside: devices and requests in, results out. One program, so it links once.

mod amplification;
mod conformance;
mod exact;
mod independent;
mod support;
