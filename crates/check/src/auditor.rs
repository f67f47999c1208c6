//! The command auditor: proof, from the log alone, that each command had its length, that nothing was
//! used twice at once, and that suspension and retries kept their rules.

use flashlane_base::{Fault, Pba, Ppa};
use flashlane_flash::{CommandKind, Issued, Part, Probe, Span};
use flashlane_nand::{CommandSet, Geometry, Interleave, Operation, Timing};

use crate::data_sheet::DataSheet;

/// The end of a read whose data has not begun to move.
const OPEN: u64 = u64::MAX;

type Verdict = Result<(), &'static str>;

/// The program, erase or copyback that a die ran last.
#[derive(Clone, Default)]
struct Running {
    operation: Operation,
    blocks: Vec<Pba>,
    since_ns: u64,
    end_ns: u64,
    suspends: u32,
    /// While it is suspended: the time that it still needs, and when reads may begin.
    stopped: Option<(u64, u64)>,
}

#[derive(Clone, Default)]
struct Group {
    sensed_ns: u64,
    pages: Vec<Ppa>,
    retries: u32,
    end_ns: u64,
}

#[derive(Clone, Default)]
struct Die {
    /// When the last command that took the die was issued, and what for.
    taken: (u64, Operation),
    running: Running,
    groups: Vec<Group>,
    pages_in: usize,
}

impl Die {
    fn is_reading(&self, time_ns: u64) -> bool {
        self.groups.iter().any(|group| group.end_ns > time_ns)
    }

    /// Whether a program, erase or copyback blocks a command at this time. `is_read` says if that
    /// command is a read.
    fn is_writing(&self, time_ns: u64, is_read: bool) -> bool {
        match self.running.stopped {
            Some((_, ready_ns)) => !is_read || time_ns < ready_ns,
            None => self.running.end_ns > time_ns || self.pages_in > 0,
        }
    }
}

#[derive(Clone)]
pub struct Auditor {
    sheet: DataSheet,
    channel_free_ns: Vec<u64>,
    dies: Vec<Die>,
    /// How often one read may be retried, and whether a command may wait for power.
    pub max_retries: u32,
    pub is_capped: bool,
}

impl Auditor {
    pub fn new(geometry: Geometry, timing: Timing, commands: CommandSet) -> Auditor {
        let die =
            Die { groups: vec![Group::default(); commands.read_groups as usize], ..Die::default() };
        let (channel_free_ns, dies) =
            (vec![0; geometry.channels as usize], vec![die; geometry.dies() as usize]);
        let sheet = DataSheet { geometry, timing, commands };
        Auditor { sheet, channel_free_ns, dies, max_retries: 0, is_capped: false }
    }

    fn judge(&mut self, command: Issued, parts: &[Part]) -> Verdict {
        let Issued { issued_ns, die, kind, span } = command;
        let cells_ns = span.channel_end_ns + if self.is_capped { parts[0].throttled_ns } else { 0 };
        let lengths_ns = (span.channel_end_ns - span.start_ns, span.end_ns.wrapping_sub(cells_ns));
        let remaining_ns =
            self.dies[die.index()].running.stopped.map_or(0, |(remaining_ns, _)| remaining_ns);
        if span.start_ns < issued_ns
            || lengths_ns != self.sheet.lengths_ns(kind, parts, remaining_ns)
        {
            return Err("a command of the wrong length");
        }
        if !matches!(kind, CommandKind::Suspend | CommandKind::Resume) {
            let channel =
                die.0 / self.sheet.geometry.dies_per_chip / self.sheet.geometry.chips_per_channel;
            if span.start_ns
                < std::mem::replace(
                    &mut self.channel_free_ns[channel as usize],
                    span.channel_end_ns,
                )
            {
                return Err("a channel used twice at once");
            }
        }
        match kind {
            CommandKind::Start(Operation::Read) => self.read(command, parts),
            CommandKind::Start(operation) => self.write(command, operation, parts),
            CommandKind::DataOut => self.data_out(command, parts),
            CommandKind::DataIn => self.data_in(command),
            CommandKind::Suspend => self.suspend(command),
            CommandKind::Resume => self.resume(command, cells_ns),
            CommandKind::Retry => self.retry(command, parts),
        }
    }

    fn group_of(&self, part: &Part) -> usize {
        let planes = self.sheet.geometry.planes_per_die;
        (part.transaction.at.plane.0 % planes / (planes / self.sheet.commands.read_groups)) as usize
    }

    fn take_die(
        &mut self,
        Issued { issued_ns, die, span, .. }: Issued,
        operation: Operation,
    ) -> Verdict {
        let (time_ns, is_read) = (span.start_ns, operation == Operation::Read);
        let own = &self.dies[die.index()];
        if own.is_writing(time_ns, is_read) || !is_read && own.is_reading(time_ns) {
            return Err("a die used twice at once");
        }
        let first = die.index() - die.index() % self.sheet.geometry.dies_per_chip as usize;
        for other in (first..first + self.sheet.geometry.dies_per_chip as usize)
            .filter(|&it| it != die.index())
        {
            let other = &self.dies[other];
            match self.sheet.commands.interleave {
                _ if !other.is_writing(time_ns, is_read) && !other.is_reading(time_ns) => {}
                Interleave::Independent => {}
                Interleave::Batch if other.taken == (issued_ns, operation) => {}
                _ => return Err("a chip used twice at once"),
            }
        }
        self.dies[die.index()].taken = (issued_ns, operation);
        Ok(())
    }

    fn read(&mut self, command: Issued, parts: &[Part]) -> Verdict {
        self.take_die(command, Operation::Read)?;
        let group = self.group_of(&parts[0]);
        if parts.iter().any(|part| self.group_of(part) != group)
            && self.dies[command.die.index()].is_reading(command.span.start_ns)
        {
            return Err("a die used twice at once");
        }
        let die = &mut self.dies[command.die.index()];
        if die.groups[group].end_ns > command.span.start_ns {
            return Err("a die used twice at once");
        }
        if die.running.stopped.is_some()
            && parts.iter().any(|it| die.running.blocks.contains(&it.transaction.at.pba()))
        {
            return Err("a read of a block under a suspended operation");
        }
        let pages = parts.iter().map(|part| part.transaction.at).collect();
        die.groups[group] =
            Group { sensed_ns: command.span.end_ns, pages, retries: 0, end_ns: OPEN };
        Ok(())
    }

    fn retry(&mut self, Issued { die, span, .. }: Issued, parts: &[Part]) -> Verdict {
        let (own, groups) = (self.group_of(&parts[0]), &mut self.dies[die.index()].groups);
        let pages: Vec<_> = parts.iter().map(|part| part.transaction.at).collect();
        let last =
            groups.iter().position(|it| it.end_ns == span.start_ns && it.pages.ends_with(&pages));
        // A command that spans groups is kept with that of its first page, which may have decoded.
        groups.swap(own, last.ok_or("a retry of data that has not just moved out")?);
        let group = &mut groups[own];
        if group.retries == self.max_retries {
            return Err("a read retried too often");
        }
        *group = Group { sensed_ns: span.end_ns, pages, retries: group.retries + 1, end_ns: OPEN };
        Ok(())
    }

    fn data_out(&mut self, Issued { die, span, .. }: Issued, parts: &[Part]) -> Verdict {
        let group = self.group_of(&parts[0]);
        let group = &mut self.dies[die.index()].groups[group];
        if group.end_ns != OPEN
            || group.sensed_ns > span.start_ns
            || group.pages.len() != parts.len()
        {
            return Err("data moved out before it was sensed");
        }
        group.end_ns = span.end_ns;
        Ok(())
    }

    fn data_in(&mut self, command: Issued) -> Verdict {
        if self.dies[command.die.index()].pages_in == 0 {
            self.take_die(command, Operation::OneShot)?;
        }
        self.dies[command.die.index()].pages_in += 1;
        Ok(())
    }

    fn write(&mut self, command: Issued, operation: Operation, parts: &[Part]) -> Verdict {
        if operation == Operation::OneShot {
            self.data_in(command)?;
            let pages_in = std::mem::take(&mut self.dies[command.die.index()].pages_in);
            let mode = self.sheet.geometry.cell_mode(parts[0].transaction.at);
            if pages_in != parts.len() * self.sheet.geometry.wordline_pages(mode) as usize {
                return Err("a wordline programmed without all of its pages");
            }
        } else {
            self.take_die(command, operation)?;
        }
        let Span { channel_end_ns, end_ns, .. } = command.span;
        let since_ns = channel_end_ns + parts[0].throttled_ns;
        let blocks = parts.iter().map(|part| part.transaction.at.pba()).collect();
        self.dies[command.die.index()].running =
            Running { operation, blocks, since_ns, end_ns, suspends: 0, stopped: None };
        Ok(())
    }

    fn suspend(&mut self, Issued { die, span, .. }: Issued) -> Verdict {
        let running = &mut self.dies[die.index()].running;
        running.suspends += 1;
        if running.stopped.is_some()
            || !self.sheet.commands.suspends(running.operation)
            || !(running.since_ns + self.sheet.timing.min_run_ns..running.end_ns)
                .contains(&span.start_ns)
            || self.sheet.commands.max_suspends.is_some_and(|most| running.suspends > most)
        {
            return Err("an operation stopped when it may not be");
        }
        let kept_until_ns = span
            .start_ns
            .saturating_sub(self.sheet.timing.redo_ns)
            .max(running.since_ns + self.sheet.timing.min_run_ns);
        running.stopped = Some((running.end_ns - kept_until_ns, span.end_ns));
        Ok(())
    }

    fn resume(&mut self, Issued { die, span, .. }: Issued, since_ns: u64) -> Verdict {
        let die = &mut self.dies[die.index()];
        let stopped = die.running.stopped.take();
        if stopped.is_none_or(|(_, ready_ns)| span.start_ns < ready_ns)
            || die.is_reading(span.start_ns)
        {
            return Err("an operation resumed when it may not be");
        }
        (die.running.since_ns, die.running.end_ns) = (since_ns, span.end_ns);
        Ok(())
    }
}

impl Probe for Auditor {
    fn command(&mut self, command: Issued, parts: &[Part]) -> Result<(), Fault> {
        self.judge(command, parts).map_err(|what| {
            let (start_ns, die) = (command.span.start_ns, command.die);
            Fault::new(
                "impossible-command",
                format!("at {start_ns} ns the command log shows {what}, on die {die}"),
            )
        })
    }
}
