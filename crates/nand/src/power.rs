//! The table `power`: what each part of the drive draws, and the cap on the sum.

use flashlane_base::keys::{Key, energy, energy_per_byte, key, power};
use flashlane_base::units::format_si;
use flashlane_base::{Diagnostic, Setting};

use crate::spec::Operation;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct PowerSettings {
    pub idle_w: f64,
    /// For one die, while its cells work.
    pub read_w: f64,
    pub program_w: f64,
    pub erase_w: f64,
    /// For a byte on a channel, for a byte on the host link, and for a command of the host.
    pub channel_j: f64,
    pub link_j: f64,
    pub command_j: f64,
    pub cap_w: Option<f64>,
}

impl PowerSettings {
    /// The most that a die draws during an operation.
    pub fn cells_w(&self, operation: Operation) -> f64 {
        match operation {
            Operation::Read => self.read_w,
            Operation::Program | Operation::OneShot => self.program_w,
            Operation::Erase => self.erase_w,
            Operation::Copyback => self.read_w.max(self.program_w),
        }
    }

    fn greatest_cells_w(&self) -> f64 {
        self.read_w.max(self.program_w).max(self.erase_w)
    }

    /// Whether the work of the flash takes any energy.
    pub fn meters_flash(&self) -> bool {
        self.greatest_cells_w() > 0.0 || self.channel_j > 0.0
    }

    /// Whether any work takes energy, on top of the idle power.
    pub fn meters_work(&self) -> bool {
        self.meters_flash() || self.link_j > 0.0 || self.command_j > 0.0
    }

    /// What the cap leaves for work, in nanowatts.
    pub fn budget_nw(&self) -> Option<u64> {
        Some(nanowatts(self.cap_w?).saturating_sub(nanowatts(self.idle_w)))
    }

    /// Refuses a cap under which some operation could never start.
    pub fn check(&self) -> Result<(), Diagnostic> {
        let Some((cap_w, budget_nw)) = self.cap_w.zip(self.budget_nw()) else { return Ok(()) };
        // Transfers need some power too, or they would never end.
        let least_w = self.greatest_cells_w().max(if self.meters_work() { 0.001 } else { 0.0 });
        if budget_nw >= nanowatts(least_w) && cap_w >= self.idle_w {
            return Ok(());
        }
        let least_cap_w = (nanowatts(self.idle_w) + nanowatts(least_w)) as f64 / 1e9;
        let [cap, idle, one, least] =
            [cap_w, self.idle_w, least_w, least_cap_w].map(|it| format_si(it, "W"));
        let problem = format!(
            "power.cap = {cap} is under the idle power of {idle} plus the {one} of one operation"
        );
        Err(Diagnostic::new("cap-too-low", problem)
            .suggest("use {} or more", [Setting::to("power.cap", least)]))
    }

    pub fn keys() -> Vec<Key<Self>> {
        vec![
            key("power.idle", power(), |it: &mut Self| &mut it.idle_w)
                .default("0W")
                .help("What the drive draws all the time."),
            key("power.read", power(), |it: &mut Self| &mut it.read_w)
                .default("0W")
                .help("What a die adds while its cells read."),
            key("power.program", power(), |it: &mut Self| &mut it.program_w)
                .default("0W")
                .help("What a die adds while its cells program."),
            key("power.erase", power(), |it: &mut Self| &mut it.erase_w)
                .default("0W")
                .help("What a die adds while its cells erase."),
            key("power.channel_energy", energy_per_byte(), |it: &mut Self| &mut it.channel_j)
                .default("0J")
                .help("The energy of each byte on a channel, out-of-band bytes too."),
            key("power.link_energy", energy_per_byte(), |it: &mut Self| &mut it.link_j)
                .default("0J")
                .help("The energy of each byte that the host reads or writes."),
            key("power.command_energy", energy(), |it: &mut Self| &mut it.command_j)
                .default("0J")
                .help("The controller's energy for each command of the host."),
            key("power.cap", power().or("off"), |it: &mut Self| &mut it.cap_w)
                .default("off")
                .only_if(Self::meters_work, "no work of this drive has a power or an energy")
                .help("The drive's highest power. Operations wait to stay under it, writes first."),
        ]
    }
}

/// Sums of whole nanowatts are exact, so a cap of just so many operations admits them.
pub fn nanowatts(watts: f64) -> u64 {
    (watts * 1e9).round() as u64
}
