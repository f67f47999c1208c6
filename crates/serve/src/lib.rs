//! A simulated drive as a block device: an NBD server on a Unix socket.
//!
//! The data lives in a `Store`, and the time comes from a `Simulation`, which sees only offsets and
//! sizes. One thread runs the sockets, the store and the simulation, so a request costs no hand-off
//! between threads. Only `fdatasync` has a thread of its own.
//!
//! What always holds:
//!
//! - A change is in the store's file before its request enters the drive. So a flush on any
//!   connection covers every write that has been answered.
//! - Under the real clock, no successful reply leaves before its simulated time.
//! - A connection takes bounded memory. No payload is held whole, and the server stops reading from a
//!   client that has too many requests open.
//! - Nothing that a client sends, or fails to read, blocks the thread or ends the server.
//!
//! The protocol follows `doc/proto.md` of the NBD project, with the fixed newstyle handshake and simple
//! replies. No crate fitted: `nbd` serves one request at a time from a `Read + Write + Seek`, and
//! `tokio-nbd` is under the GPL and leaves the timing of replies to Tokio, whose timers count
//! milliseconds.

#![cfg(target_os = "linux")]

mod clock;
mod connection;
mod control;
mod drive;
mod exports;
mod handshake;
mod initial;
mod lateness;
mod protocol;
mod server;
mod socket;
mod store;
mod syncer;
mod wire;

use std::path::PathBuf;

use flashlane_base::{Diagnostic, Error, Setting};
use flashlane_device::Device;
use flashlane_sim::{Observer, Outcome, RunOptions, sized_for};

pub use crate::clock::Clock;
pub use crate::control::{Control, Status};
use crate::drive::Drive;
use crate::exports::Exports;
pub use crate::lateness::Emulation;
use crate::server::Server;
use crate::socket::Socket;
use crate::store::Store;

#[derive(Debug, Clone)]
pub struct Settings {
    pub socket: PathBuf,
    /// Without one, the data is kept in a temporary file.
    pub store: Option<PathBuf>,
    pub clock: Clock,
    pub run: RunOptions,
}

/// Prepares the drive, creates the socket, and serves until `control` is told to stop.
pub fn serve(
    device: &Device,
    settings: &Settings,
    control: &Control,
    observer: &mut dyn Observer,
) -> Result<(Outcome, Emulation), Error> {
    let device = sized_for(device, None)?;
    if device.zones().is_some() {
        let problem = "this drive has zones, and NBD has no commands for them";
        let settings = [Setting::to("ftl.zoned.host_layer", true)];
        return Err(Diagnostic::new("zones-need-host-layer", problem)
            .suggest("add {}", settings)
            .into());
    }
    // A client may choose a hint at any time, and by then it is too late to add the streams.
    let device = device
        .for_hints()
        .unwrap_or_else(|why| {
            control.warn(why.about("the drive will ignore hints"));
            None
        })
        .unwrap_or(device);
    // Ageing may take long, so a socket that cannot be had is refused first.
    socket::make_way(&settings.socket)?;
    let store = match &settings.store {
        Some(path) => Store::open(path, device.addressable_bytes())?,
        None => Store::temporary(device.addressable_bytes())?,
    };
    let (simulation, notes) = initial::prepare(&device, &store, &settings.run, observer)?;
    let exports = Exports::of(simulation.device());
    let drive = Drive::new(simulation, settings.clock);
    // A client that sees the socket may stop the server at once, so the watcher has to know first.
    control.publish(Status { capacity_bytes: exports.size_bytes, ..Status::default() });
    let socket = Socket::create(&settings.socket)?;
    let server = Server::new(socket, exports, store, drive, control)?;
    let (mut outcome, emulation) = server.run(observer)?;
    outcome.notes.extend(notes);
    Ok((outcome, emulation))
}
