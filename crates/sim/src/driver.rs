//! The one loop that runs a host against a drive, for replay, tenants, stepping and steady state.

use flashlane_base::{Diagnostic, Error, Fault, MAX_TIME_NS, NEVER, Setting};
use flashlane_host::{Completion, Device, Halt, Wake};

/// The host's side of a run: what it submits, and what it makes of each completion.
pub trait Initiator {
    /// Submits all that it can now, unless a request completes at once. Returns when it next wants to
    /// submit, or `None` once it has nothing more to wait for.
    fn submit(&mut self, device: &mut impl Device) -> Result<Option<Wake>, Error>;

    fn complete(&mut self, completion: Completion) -> Result<(), Error>;
}

/// Runs until the host has finished or the clock is at `until_ns`, unless the drive halts first.
/// The flash stays at or before `horizon_ns`, or the host's time if that is later.
#[inline(never)]
pub fn drive(
    device: &mut impl Device,
    host: &mut impl Initiator,
    until_ns: u64,
    horizon_ns: u64,
) -> Result<Halt, Error> {
    loop {
        while let Some(completion) = device.pop_completion() {
            host.complete(completion)?;
        }
        let Some(mut wake) = host.submit(device)? else { return Ok(Halt::Done) };
        if device.now_ns() >= until_ns && !device.has_completion() {
            return Ok(Halt::Done);
        }
        let (Wake::At(wake_ns) | Wake::ByCompletion(wake_ns)) = &mut wake;
        *wake_ns = until_ns.min(*wake_ns);
        let wake_ns = *wake_ns;
        match device.advance(wake, horizon_ns) {
            Halt::Done => {}
            Halt::Silent => return Err(stalled(device, wake_ns)),
            halt => return Ok(halt),
        }
    }
}

/// Why nothing more will happen, though something should.
#[cold]
pub fn stalled(device: &impl Device, awaited_ns: u64) -> Error {
    let is_late = |time_ns| (MAX_TIME_NS..NEVER).contains(&time_ns);
    let outstanding = device.outstanding();
    if outstanding == 0 || is_late(awaited_ns) || is_late(device.next_event_ns()) {
        let settings = [Setting::named("speed"), Setting::to("mode", "saturated")];
        let error = Diagnostic::new("time-overflow", "simulated time would pass 292 years");
        return error.suggest("check the trace's time unit, or use {} or {}", settings).into();
    }
    Fault::new("stalled", format!("the drive fell silent with {outstanding} requests unserved"))
        .into()
}
