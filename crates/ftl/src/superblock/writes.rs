//! Putting the host's units in streams, as far as the collector allows.

use flashlane_base::reached;
use flashlane_flash::{Cause, Ended, Flash, HostWrite, Outcome, Tag};
use flashlane_nand::CellMode;
use flashlane_policy::placement::UnitWrite;

use super::sizes::FLOOR;
use super::state::{Held, SuperblockFtl};

/// How many units ahead of their placing their L2P entries are prefetched.
const LOOKAHEAD: u32 = 12;

impl SuperblockFtl {
    #[inline(always)]
    pub(super) fn hold(&mut self, write: HostWrite, flash: &mut Flash) {
        self.held.push_back(Held { write, since_ns: flash.now_ns(), placed: 0 });
        write.key.into_iter().for_each(|key| self.held_keys.push_back(key));
        for unit in u32::from(write.key.is_some())..write.pages {
            let key = self.map.key_of(write.lpn + unit);
            if self.held_keys.len() < LOOKAHEAD {
                self.map.prefetch(key);
            }
            self.held_keys.push_back(key);
        }
    }

    /// Places the units that are held, a run in one program unit at a time.
    #[inline(never)]
    pub(super) fn release_held(&mut self, flash: &mut Flash) {
        while let Some(&Held { write, since_ns, placed }) = self.held.front() {
            // Without a victim nothing paces the host, and a whole buffer could slip through.
            if self.collector.victims.is_empty() {
                self.take_victim(flash);
            }
            let cached = if self.slc.is_some() { self.cache_allowance() } else { None };
            let allowance =
                cached.map_or_else(|| self.collector.allowance(&self.region.space), |it| it.1);
            if allowance == 0 {
                return;
            }
            let origin = self.stream_of_next(write.skip(placed));
            let number = cached.map_or(origin, |it| it.0);
            if !self.region.make_room(number, FLOOR, self.written_units, &mut self.map) {
                reached("a write waits at the floor of erased superblocks");
                self.chosen_stream = Some(origin);
                return;
            }
            let stream = &self.region.streams[usize::from(number)];
            let most = if self.placement_needs.each_write {
                1
            } else {
                allowance.min(stream.room.into()) as u32
            };
            let (units, first) = (most.min(write.pages - placed), stream.next);
            self.region.streams[usize::from(origin)].counters.writes += u64::from(units);
            let first_cell = self.map.owner_cell(first);
            for unit in 0..units {
                self.held_keys.get(LOOKAHEAD).inspect(|&&key| self.map.prefetch(key));
                let key = self.held_keys.pop_front().expect("each unit that is held has its key");
                if let Some(old) = self.map.remap(key, first + unit, first_cell + unit as usize) {
                    self.region.space.invalidate(self.region.space.shape.split(old).0, 1);
                }
            }
            self.map.set_origin(first, units, origin);
            if let Some(programmed) = &mut self.counters.programmed {
                programmed.extend((placed..placed + units).map(|unit| write.lpn + unit));
            }
            if !flash.probes().is_empty() {
                self.region.stripes.show_written(first, units, write.data.plus(placed), flash);
                self.region.note_paced(number, flash.now_ns() - since_ns, flash);
            }
            self.region.note_writer(number, write.tenant);
            self.region.add(
                number,
                units,
                Cause::Host,
                if write.tag == Tag::NOBODY { 0 } else { units },
                flash,
            );
            let used_credit = self.count_host_units(units.into(), cached.is_some());
            self.collector.credit_units = self.collector.credit_units.saturating_sub(used_credit);
            self.written_units += u64::from(units);
            if placed + units < write.pages {
                self.held[0].placed += units;
            } else {
                self.held.pop_front();
                flash.report(Ended {
                    tag: Some(write.tag),
                    pages: write.pages,
                    outcome: Outcome::Mapped,
                    ..Ended::default()
                });
            }
        }
    }

    /// Asks the placement policy about the first unit that is held, once.
    #[inline(always)]
    fn stream_of_next(&mut self, HostWrite { lpn, hint, .. }: HostWrite) -> u8 {
        self.chosen_stream.take().unwrap_or_else(|| {
            let space = &self.region.space;
            let old = self
                .placement_needs
                .each_write
                .then(|| self.map.get(*self.held_keys.get(0)?))
                .flatten();
            let old_stream =
                old.map(|old| match &space.superblocks[space.shape.split(old).0 as usize] {
                    it if it.mode == CellMode::Dense => it.stream,
                    _ => self.map.origin(old).unwrap_or(0),
                });
            self.placement.on_write(UnitWrite { lpn, now: self.written_units, hint, old_stream })
        })
    }
}
