//! Trims that are too long to be split into pages.
//!
//! Only a page that the cache knows of gets an access, so that it keeps its order. The FTL unmaps
//! the stretches between those at once.

use std::ops::Range;

use flashlane_base::Lpn;
use flashlane_base::store::Timers;
use flashlane_flash::Data;
use flashlane_workload::Op;

use super::lines::{Extent, LINE_PAGES};
use super::state::{Access, Backend, Cache, Kind};

impl Cache {
    /// It passes all the reads that are still `arriving`, so each of those needs its place.
    pub(crate) fn admit_long_trim(
        &mut self,
        id: u32,
        ranges: [Range<Lpn>; 2],
        arriving: &Timers<u32>,
        below: &mut Backend,
    ) {
        for (_, read) in arriving.latest_first() {
            if !below.commands.records[read].is_ordered {
                self.order(read, true, below);
            }
        }
        let (mut keys, mut stretches) = (Vec::new(), Vec::new());
        for lpns in ranges {
            let mut start = lpns.start;
            for (key, in_range) in self.lines_in(lpns.clone()) {
                let Some(line) = self.lines.table.find(key) else { continue };
                let accesses = self
                    .accesses
                    .members(self.lines.table[line].accesses)
                    .map(|id| self.accesses[id]);
                let busy = in_range
                    & accesses.fold(self.lines.table[line].held, |busy, it| {
                        busy | it.waiting | it.running
                    });
                if busy == 0 {
                    continue;
                }
                // A page's index is its place in the list of lines.
                let first_index = keys.len() as u32 * LINE_PAGES as u32;
                self.add_access(
                    line,
                    Access {
                        command: id,
                        first_index,
                        waiting: busy,
                        kind: Kind::Trim,
                        ..Access::default()
                    },
                    false,
                );
                keys.push(key);
                below.commands.records[id].parts_left += busy.count_ones();
                for run in Extent::runs(key, busy) {
                    stretches.push(std::mem::replace(&mut start, run.lpn + run.pages)..run.lpn);
                    below.flash.probes().tell(|probe| {
                        run.lpns()
                            .for_each(|lpn| probe.page_admitted(None, Op::Trim, lpn, Data::NONE))
                    });
                }
            }
            stretches.push(start..lpns.end);
        }
        stretches.retain(|lpns| !lpns.is_empty());
        below
            .flash
            .probes()
            .tell(|probe| stretches.iter().for_each(|lpns| probe.range_trimmed(lpns.clone())));
        stretches.iter().for_each(|lpns| self.invalidate(lpns.clone()));
        below.ftl.trim_ranges(&stretches, &mut below.flash);
        self.long_trims.retain(|trim| trim.0 != id && !below.commands.records[trim.0].is_delivered);
        self.long_trims.push((id, keys));
    }

    /// The keys of the lines in a range, rising, each with the set of its pages that are in the range.
    pub(crate) fn lines_in(&self, lpns: Range<Lpn>) -> Vec<(Lpn, u64)> {
        let mut keys = self
            .lines
            .table
            .lpns_in(Lpn(lpns.start.0 / LINE_PAGES)..Lpn(lpns.end.0.div_ceil(LINE_PAGES)));
        keys.sort_unstable();
        let in_range = |key: Lpn| {
            let start = lpns.start.max(Lpn(key.0 * LINE_PAGES));
            let end = lpns.end.min(Lpn((key.0 + 1) * LINE_PAGES));
            (start < end).then(|| (key, Extent { lpn: start, pages: (end - start) as u32 }.mask()))
        };
        keys.into_iter().filter_map(in_range).collect()
    }

    fn keys_of(&self, id: u32) -> &[Lpn] {
        self.long_trims.iter().find(|trim| trim.0 == id).map_or(&[], |trim| &trim.1)
    }

    /// For any trim that has left the controller.
    #[inline(never)]
    pub(super) fn resume_long_trim(&mut self, id: u32, below: &mut Backend) {
        let command = &below.commands.records[id];
        if command.run.pages == 0 && command.parts_left > 1 {
            for (line, key) in (0..).zip(self.keys_of(id).to_vec()) {
                self.arrive_in(id, line * LINE_PAGES as u32, key, below);
            }
        }
    }

    #[cold]
    pub(super) fn page_of_long_trim(&self, id: u32, index: u32) -> Lpn {
        Lpn(self.keys_of(id)[index as usize / LINE_PAGES as usize].0 * LINE_PAGES
            + u64::from(index) % LINE_PAGES)
    }
}
