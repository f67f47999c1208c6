//! The drive's power over time, from the commands that ran.

use std::ops::Range;

use flashlane_base::Fault;
use flashlane_flash::{CommandKind, Issued, Part, Probe};
use flashlane_nand::{Geometry, Media, Operation, PowerSettings};
use flashlane_workload::{Op, Request};
use rustc_hash::FxHashMap;
use serde::Serialize;

const MOST_STRETCHES: u64 = 256;

/// What the energy of a stretch is kept apart by.
#[derive(Clone, Copy)]
enum Use {
    Read,
    Program,
    Erase,
    Channel,
    Host,
}

/// The mean power in each stretch of time, on top of the idle power. The stretches follow each other
/// from time 0, and the last, which the run does not fill, is left out.
#[derive(Debug, Clone, Serialize)]
pub struct PowerOverTime {
    pub stretch_s: f64,
    /// The cells' reads, programs and erases, the channels, and the host's link and commands.
    pub watts: Vec<[f64; 5]>,
}

#[derive(Clone)]
pub struct PowerMeter {
    power: PowerSettings,
    geometry: Geometry,
    media: Media,
    /// A stretch is two to this power nanoseconds long. It doubles as the run goes on.
    stretch_bits: u32,
    stretches_j: Vec<[f64; 5]>,
    /// By die: until when it senses, and when its program or erase would end.
    ends_ns: Vec<(u64, u64)>,
    /// The energy of each outstanding request, which counts when it completes.
    requests_j: FxHashMap<u64, f64>,
}

impl PowerMeter {
    pub fn new(power: PowerSettings, geometry: Geometry, media: Media) -> PowerMeter {
        let ends_ns = vec![(0, 0); geometry.dies() as usize];
        let (stretches_j, requests_j) = Default::default();
        PowerMeter { power, geometry, media, stretch_bits: 0, stretches_j, ends_ns, requests_j }
    }

    pub fn until(&self, end_ns: u64) -> PowerOverTime {
        let mut meter = self.clone();
        meter.add(Use::Host, end_ns..end_ns, 0.0);
        let stretch_s = (1_u64 << meter.stretch_bits) as f64 / 1e9;
        let whole = &meter.stretches_j[..(end_ns >> meter.stretch_bits) as usize];
        let watts = whole.iter().map(|it| it.map(|joules| joules.max(0.0) / stretch_s)).collect();
        PowerOverTime { stretch_s, watts }
    }

    /// Adds the energy of another drive of an array.
    pub fn add_drive(&mut self, other: &PowerMeter, _: u32) {
        while self.stretch_bits < other.stretch_bits {
            self.double_stretches();
        }
        for (index, joules) in other.stretches_j.iter().enumerate() {
            let index = index >> (self.stretch_bits - other.stretch_bits);
            self.stretches_j.resize(self.stretches_j.len().max(index + 1), [0.0; 5]);
            self.stretches_j[index].iter_mut().zip(joules).for_each(|(sum, more)| *sum += more);
        }
    }

    fn double_stretches(&mut self) {
        let merged = |pair: &[[f64; 5]]| std::array::from_fn(|i| pair.iter().map(|it| it[i]).sum());
        self.stretches_j = self.stretches_j.chunks(2).map(merged).collect();
        self.stretch_bits += 1;
    }

    /// Spreads energy evenly over a time, which may be an instant.
    fn add(&mut self, kind: Use, time_ns: Range<u64>, joules: f64) {
        let (start_ns, end_ns) = (time_ns.start, time_ns.end.max(time_ns.start + 1));
        while end_ns >> self.stretch_bits >= MOST_STRETCHES {
            self.double_stretches();
        }
        let (bits, last) = (self.stretch_bits, (end_ns - 1) >> self.stretch_bits);
        self.stretches_j.resize(self.stretches_j.len().max(last as usize + 1), [0.0; 5]);
        for index in start_ns >> bits..=last {
            let inside_ns = end_ns.min((index + 1) << bits) - start_ns.max(index << bits);
            self.stretches_j[index as usize][kind as usize] +=
                joules * inside_ns as f64 / (end_ns - start_ns) as f64;
        }
    }

    /// A `sign` of -1 takes back the time that a suspended operation has left.
    fn add_cells(&mut self, operation: Operation, time_ns: Range<u64>, sign: f64) {
        let (kind, watts) = match operation {
            Operation::Read => (Use::Read, self.power.read_w),
            Operation::Erase => (Use::Erase, self.power.erase_w),
            _ => (Use::Program, self.power.program_w),
        };
        let length_s = time_ns.end.saturating_sub(time_ns.start) as f64 / 1e9;
        self.add(kind, time_ns, sign * watts * length_s);
    }
}

impl Probe for PowerMeter {
    fn request_admitted(&mut self, number: u64, request: &Request, _: u32) {
        let has_data = matches!(request.op, Op::Read | Op::Write | Op::Append);
        let link_j = if has_data { self.power.link_j * request.size_bytes as f64 } else { 0.0 };
        self.requests_j.insert(number, self.power.command_j + link_j);
    }

    fn request_rejected(&mut self, number: u64) {
        self.requests_j.remove(&number);
    }

    fn request_completed(&mut self, number: u64, now_ns: u64) -> Result<(), Fault> {
        let joules = self.requests_j.remove(&number).unwrap_or(0.0);
        self.add(Use::Host, now_ns..now_ns, joules);
        Ok(())
    }

    fn command(
        &mut self,
        Issued { die, kind, span, .. }: Issued,
        parts: &[Part],
    ) -> Result<(), Fault> {
        let (first, page) = (&parts[0].transaction, self.geometry.sectors_per_page());
        let sectors = match kind {
            CommandKind::DataOut => {
                parts.iter().map(|it| self.media.sectors_out(it.transaction.sectors)).sum()
            }
            CommandKind::Start(Operation::Program) => page * parts.len() as u32,
            CommandKind::Start(Operation::OneShot) | CommandKind::DataIn => page,
            _ => 0,
        };
        let bytes = f64::from(sectors) * self.geometry.sector_bytes_on_channel();
        self.add(Use::Channel, span.start_ns..span.channel_end_ns, bytes * self.power.channel_j);

        let mut cells_ns = span.channel_end_ns + parts[0].throttled_ns;
        let (sensed_ns, written_ns) = self.ends_ns[die.index()];
        match kind {
            CommandKind::Start(Operation::Read) | CommandKind::Retry => {
                self.add_cells(Operation::Read, cells_ns.max(sensed_ns)..span.end_ns, 1.0);
                self.ends_ns[die.index()].0 = sensed_ns.max(span.end_ns);
            }
            CommandKind::Start(_) | CommandKind::Resume => {
                if first.operation == Operation::Copyback {
                    let start_ns = cells_ns;
                    cells_ns += self.media.sense_ns(first.from);
                    self.add_cells(Operation::Read, start_ns..cells_ns, 1.0);
                }
                self.add_cells(first.operation, cells_ns..span.end_ns, 1.0);
                self.ends_ns[die.index()].1 = span.end_ns;
            }
            CommandKind::Suspend => {
                self.add_cells(first.operation, span.start_ns..written_ns, -1.0)
            }
            CommandKind::DataOut | CommandKind::DataIn => {}
        }
        Ok(())
    }
}
