//! The command auditor: proof, from the log alone, that nothing was used twice at once.

use flashlane_base::{DieId, Fault};
use flashlane_flash::{Issued, Part, Probe};
use flashlane_nand::{Geometry, Interleave, Operation, Span, Timing};

/// One line of the command log.
#[derive(Debug, Clone, Copy)]
struct Logged {
    issued_ns: u64,
    die: DieId,
    /// `None` is a read's data moving out.
    operation: Option<Operation>,
    pages: u32,
    span: Span,
}

#[derive(Clone)]
pub struct Auditor {
    geometry: Geometry,
    timing: Timing,
    interleave: Interleave,
    channel_free_ns: Vec<u64>,
    /// Each die's last command; for a read, with the end of its data once that has moved out.
    dies: Vec<Option<Logged>>,
    holds_data: Vec<bool>,
}

impl Auditor {
    pub fn new(geometry: Geometry, timing: Timing, interleave: Interleave) -> Auditor {
        let dies = geometry.dies() as usize;
        let channel_free_ns = vec![0; geometry.channels as usize];
        let (dies, holds_data) = (vec![None; dies], vec![false; dies]);
        Auditor { geometry, timing, interleave, channel_free_ns, dies, holds_data }
    }

    fn objection(&mut self, line: Logged) -> Option<&'static str> {
        let (die, span) = (line.die.index(), line.span);
        let dies_per_chip = self.geometry.dies_per_chip as usize;
        let channel = die / dies_per_chip / self.geometry.chips_per_channel as usize;
        if span.start_ns < line.issued_ns || self.lengths_ns(line) != lengths_of(line) {
            return Some("a command of the wrong length");
        }
        if span.start_ns < self.channel_free_ns[channel] {
            return Some("a channel used twice at once");
        }
        self.channel_free_ns[channel] = span.channel_end_ns;
        if line.operation.is_none() {
            let sensed = self.dies[die].as_mut().filter(|read| {
                self.holds_data[die]
                    && read.span.end_ns <= span.start_ns
                    && read.pages == line.pages
            });
            let Some(read) = sensed else { return Some("data moved out before it was sensed") };
            read.span.end_ns = span.end_ns;
            self.holds_data[die] = false;
            return None;
        }
        let first = die - die % dies_per_chip;
        for other in first..first + dies_per_chip {
            let running =
                |last: &Logged| self.holds_data[other] || last.span.end_ns > span.start_ns;
            let Some(last) = self.dies[other].filter(running) else { continue };
            let one_batch = last.issued_ns == line.issued_ns && last.operation == line.operation;
            match self.interleave {
                _ if other == die => return Some("a die used twice at once"),
                Interleave::Independent => {}
                Interleave::Batch if one_batch => {}
                _ => return Some("a chip used twice at once"),
            }
        }
        self.dies[die] = Some(line);
        self.holds_data[die] = line.operation == Some(Operation::Read);
        None
    }

    /// How long the data sheet gives the channel, and then the cells.
    fn lengths_ns(&self, line: Logged) -> (u64, u64) {
        let (c, x) = (self.timing.command_ns(), self.timing.transfer_ns(&self.geometry));
        let (each_ns, cell_ns) = match line.operation {
            None => (x, 0),
            Some(Operation::Read) => (c, self.timing.read_ns),
            Some(Operation::Program) => (c + x, self.timing.program_ns),
            Some(Operation::Erase) => (c, self.timing.erase_ns),
            Some(Operation::Copyback) => (2 * c, self.timing.read_ns + self.timing.program_ns),
        };
        (u64::from(line.pages) * each_ns, cell_ns)
    }
}

impl Probe for Auditor {
    fn command(&mut self, command: Issued, parts: &mut [Part]) -> Result<(), Fault> {
        let Issued { issued_ns, die, operation, span } = command;
        let line = Logged { issued_ns, die, operation, pages: parts.len() as u32, span };
        let Some(what) = self.objection(line) else { return Ok(()) };
        let problem = format!("at {} ns the command log shows {what}, on die {die}", span.start_ns);
        Err(Fault::new("impossible-command", problem))
    }
}

fn lengths_of(Logged { span, .. }: Logged) -> (u64, u64) {
    (span.channel_end_ns - span.start_ns, span.end_ns - span.channel_end_ns)
}

#[cfg(test)]
mod tests {

    use super::*;

    fn line(die: u32, operation: Option<Operation>, start_ns: u64) -> Logged {
        let (channel_ns, cell_ns) = match operation {
            Some(Operation::Read) => (175, 20_000),
            Some(_) => (52_975, 200_000),
            None => (52_800, 0),
        };
        let channel_end_ns = start_ns + channel_ns;
        let span = Span { start_ns, channel_end_ns, end_ns: channel_end_ns + cell_ns };

        Logged { issued_ns: start_ns, die: DieId(die), operation, pages: 1, span }
    }

    fn verdict(interleave: Interleave, log: &[Logged]) -> Option<&'static str> {
        let geometry = Geometry {
            channels: 2,
            chips_per_channel: 4,
            dies_per_chip: 2,
            page_bytes: 2048,
            oob_bytes: 64,
            ..Geometry::default()
        };
        let timing = Timing {
            read_ns: 20_000,
            program_ns: 200_000,
            erase_ns: 1_500_000,
            bus_transfers_per_s: 40_000_000,
            bus_width_bits: 8,
            command_cycles: 7,
        };
        let mut auditor = Auditor::new(geometry, timing, interleave);
        log.iter().find_map(|&line| auditor.objection(line))
    }

    #[test]
    fn each_kind_of_fault_is_caught() {
        let (read, program) = (Some(Operation::Read), Some(Operation::Program));
        let write = line(0, program, 0);
        let batched = Logged { issued_ns: 0, ..line(1, program, 52_975) };
        let sense = line(0, read, 0);
        for (interleave, log, objection) in [
            (Interleave::Batch, [write, line(2, program, 52_975)], None),
            (Interleave::Batch, [write, line(2, program, 52_974)], Some("a channel")),
            (Interleave::Independent, [write, line(0, read, 252_974)], Some("a die")),
            (Interleave::Independent, [sense, line(0, read, 900_000)], Some("a die")),
            (Interleave::Independent, [write, line(1, read, 60_000)], None),
            (Interleave::Batch, [write, line(1, program, 60_000)], Some("a chip")),
            (Interleave::Batch, [write, batched], None),
            (Interleave::Off, [write, batched], Some("a chip")),
            (Interleave::Off, [sense, line(0, None, 20_175)], None),
            (Interleave::Off, [sense, line(0, None, 20_174)], Some("data moved")),
            (Interleave::Off, [write, line(0, None, 900_000)], Some("data moved")),
            (Interleave::Off, [write, Logged { pages: 2, ..line(8, read, 0) }], Some("a command")),
        ] {
            let found = verdict(interleave, &log);
            assert_eq!(found.is_some(), objection.is_some(), "{log:?}");
            assert!(found.unwrap_or("").starts_with(objection.unwrap_or("")), "{found:?}");
        }
    }
}
