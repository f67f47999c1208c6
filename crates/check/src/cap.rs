//! Proof, from the log alone, that the idle power and the cells at work never pass the power cap.

use flashlane_base::{DieId, Fault};
use flashlane_flash::{CommandKind, Issued, Part, Probe};
use flashlane_nand::{Operation, PowerSettings};

/// For the rounding of sums of watts.
const TOLERANCE_W: f64 = 1e-6;

/// A time in which a die's cells work.
#[derive(Clone, Copy)]
struct Draw {
    die: DieId,
    is_read: bool,
    start_ns: u64,
    end_ns: u64,
    watts: f64,
}

#[derive(Clone)]
pub struct CapAuditor {
    power: PowerSettings,
    /// Those that may still overlap a new one.
    draws: Vec<Draw>,
}

impl CapAuditor {
    pub fn new(power: PowerSettings) -> CapAuditor {
        CapAuditor { power, draws: Vec::new() }
    }

    fn watts_at(&self, time_ns: u64) -> f64 {
        let live = self.draws.iter().filter(|it| (it.start_ns..it.end_ns).contains(&time_ns));
        self.power.idle_w + live.map(|it| it.watts).sum::<f64>()
    }
}

impl Probe for CapAuditor {
    fn command(&mut self, command: Issued, parts: &[Part]) -> Result<(), Fault> {
        let (Issued { issued_ns, die, kind, span }, power) = (command, &self.power);
        let watts = match (kind, parts[0].transaction.operation) {
            (CommandKind::DataIn | CommandKind::DataOut, _) => return Ok(()),
            (CommandKind::Suspend, _) => {
                let stopped = self.draws.iter_mut().filter(|it| it.die == die && !it.is_read);
                stopped.for_each(|it| it.end_ns = it.end_ns.min(span.start_ns));
                return Ok(());
            }
            (_, Operation::Read) => power.read_w,
            (_, Operation::Erase) => power.erase_w,
            (_, Operation::Program | Operation::OneShot) => power.program_w,
            (_, Operation::Copyback) => power.read_w.max(power.program_w),
        };
        let (start_ns, end_ns) = (span.channel_end_ns + parts[0].throttled_ns, span.end_ns);
        // A retry is issued ahead of its time, so later commands may still start before it.
        let past_ns = if kind == CommandKind::Retry { 0 } else { issued_ns };
        self.draws.retain(|it| it.end_ns > past_ns);
        let is_read = parts[0].transaction.operation == Operation::Read;
        self.draws.push(Draw { die, is_read, start_ns, end_ns, watts });
        let rises =
            self.draws.iter().map(|it| it.start_ns).filter(|it| (start_ns..end_ns).contains(it));
        let cap_w = self.power.cap_w.unwrap_or(f64::INFINITY);
        let Some(time_ns) = rises.filter(|&it| self.watts_at(it) > cap_w + TOLERANCE_W).min()
        else {
            return Ok(());
        };
        let problem = format!(
            "at {time_ns} ns the command log shows {:.3} W, over the cap of {cap_w} W",
            self.watts_at(time_ns)
        );
        Err(Fault::new("impossible-command", problem))
    }
}
