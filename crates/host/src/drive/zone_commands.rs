//! What a zoned drive adds to a command's way.

use flashlane_base::Lpn;
use flashlane_workload::Op;

use super::Drive;
use crate::cache::Backend;
use crate::command::{Command, Waiter};
use crate::interface::HostInterface;
use crate::split::PageRun;

impl Drive {
    /// What a write or a reset does to its zones as it starts. It leaves the controller at `exit_ns`.
    #[inline(never)]
    pub(super) fn start_in_zones(&mut self, id: u32, exit_ns: u64) {
        let (HostInterface { turns, arriving, now_ns, .. }, Backend { commands, flash, .. }) =
            (&mut self.interface, &mut self.below);
        let (Some(turns), Command { number, op, run, .. }) = (turns, commands.records[id]) else {
            return;
        };
        if op == Op::Reset {
            let (zones, size) = (turns.zones_of(id), turns.zones.layout.size);
            let lpns = Lpn(u64::from(zones.start) * size)..Lpn(u64::from(zones.end) * size);
            flash.probes().tell(|probe| probe.range_trimmed(lpns.clone()));
            turns.time_reset(id, *now_ns, exit_ns);
        } else if op == Op::Write {
            // Zones are written and activated in order, so a read that holds up one write holds up
            // all later ones.
            let overlaps = |read: PageRun| {
                read.first < run.first + run.pages && run.first < read.first + read.pages
            };
            let mut reads =
                arriving[0].latest_first().take_while(|&(read_ns, _)| read_ns >= exit_ns);
            let read_ns = reads
                .find(|&(_, read)| overlaps(commands.records[read].run))
                .map_or(0, |(read_ns, _)| read_ns);
            let ready_ns = &mut commands.records[id].ready_ns;
            let held_ns = turns.note_write(id, run.pages, read_ns).saturating_sub(*ready_ns);
            *ready_ns += held_ns;
            flash.probes().tell(|probe| probe.request_started(number, *now_ns, exit_ns + held_ns));
        }
    }

    /// A reset comes here twice: as it leaves the controller, and when its own time has passed.
    #[inline(never)]
    pub(super) fn arrive_in_zones(&mut self, id: u32) {
        let Backend { commands, ftl, flash } = &mut self.below;
        let turns = self.interface.turns.as_ref().expect("only a zoned drive has zones");
        let (command, zones) = (&mut commands.records[id], turns.zones_of(id));
        if !std::mem::replace(&mut command.is_ready, true) {
            let ftl = ftl.zones().expect("its FTL is zoned");
            command.parts_left += zones.len() as u32;
            for (index, zone) in (0..).zip(zones) {
                let tag = Waiter::Page { command: id, index }.tag();
                if command.op == Op::Reset {
                    let size = turns.zones.layout.size;
                    self.cache
                        .invalidate(Lpn(u64::from(zone) * size)..Lpn(u64::from(zone + 1) * size));
                    ftl.reset(zone, tag, flash)
                } else {
                    ftl.finish(zone, tag, flash)
                }
            }
            if command.op == Op::Reset && turns.reset_ns(id).end > flash.now_ns() {
                return self.interface.arriving[1].set(turns.reset_ns(id).end, id);
            }
        }
        self.end_zone_part(id);
    }

    /// All of a reset's time counts as the controller's.
    pub(super) fn end_zone_part(&mut self, id: u32) {
        let Backend { commands, flash, .. } = &mut self.below;
        let Command { number, op, parts_left, .. } = commands.records[id];
        if let Some(turns) =
            self.interface.turns.as_ref().filter(|_| op == Op::Reset && parts_left == 1)
        {
            let (start_ns, end_ns) = (turns.reset_ns(id).start, flash.now_ns());
            flash.probes().tell(|probe| probe.request_started(number, start_ns, end_ns));
        }
        commands.end_parts(id, 1, flash);
    }

    #[inline(never)]
    pub(super) fn release_zones(&mut self, id: u32) {
        let started = self.interface.turns.as_mut().map(|turns| turns.release(id));
        started.into_iter().flatten().for_each(|id| self.start(id));
    }
}
