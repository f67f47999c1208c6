//! A map whose costs a policy decides: the reads that a lookup takes, and the pages that an update writes.
//!
//! The policy gives only counts. Its pages are rewritten in turn, so the log rarely has one to clean.

use std::collections::VecDeque;
use std::ops::Range;

use flashlane_base::store::Slab;
use flashlane_base::{Fault, Lpn, ensure};
use flashlane_flash::{Flash, HostRead};
use flashlane_policy::map::{MapPolicy, Mappings};
use rustc_hash::FxHashMap;

use super::log::{MapLog, Purpose};
use super::lookups::{Access, show_wait};
use super::settings::MapSizes;
use super::state::LookupCounters;
use crate::superblock::region::Region;
use crate::superblock::space::Space;

/// The reads that find one unit, which follow one another.
#[derive(Clone, Copy, Default)]
struct Lookup {
    /// Of the host's read that waits for it.
    number: u64,
    page: u32,
    reads_left: u32,
    tenant: u16,
}

#[derive(Clone, Copy)]
struct WaitingRead {
    read: HostRead,
    since_ns: u64,
    lookups_left: u32,
}

#[derive(Clone)]
pub struct PolicyMap {
    pub(super) policy: Box<dyn MapPolicy>,
    pub(super) sizes: MapSizes,
    /// The initial state is set up without it.
    pub(super) is_active: bool,
    pub(super) log: MapLog,
    lookups: Slab<Lookup>,
    /// The reads that wait for lookups, by rising numbers, and how many of them want each unit.
    waiting: FxHashMap<u64, WaitingRead>,
    next_number: u64,
    wanted: FxHashMap<Lpn, u32>,
    ready: VecDeque<Access>,
    /// Writes and trims, in order. Each waits for the older reads of its units, and for the log.
    changes: VecDeque<(Access, u64)>,
    /// The pages that the policy has asked to write and the log has not taken, and the next of them.
    owed_pages: u64,
    next_page: u32,
    /// Scratch space for one update.
    pub(super) mappings: Mappings,
    pub(super) counters: LookupCounters,
}

impl PolicyMap {
    pub fn new(policy: Box<dyn MapPolicy>, sizes: MapSizes, space: &mut Space) -> PolicyMap {
        PolicyMap {
            policy,
            sizes,
            is_active: false,
            log: MapLog::new(&sizes, space),
            lookups: Slab::default(),
            waiting: FxHashMap::default(),
            next_number: 0,
            wanted: FxHashMap::default(),
            ready: VecDeque::new(),
            changes: VecDeque::new(),
            owed_pages: 0,
            next_page: 0,
            mappings: Mappings::default(),
            counters: LookupCounters::default(),
        }
    }

    /// Makes an access ready, now or once it has waited. The policy is asked about the units that are
    /// read and are `on_flash`.
    pub(super) fn look_up(
        &mut self,
        access: Access,
        on_flash: impl Fn(Lpn) -> bool,
        region: &Region,
        flash: &mut Flash,
    ) {
        let since_ns = flash.now_ns();
        let Access::Read(read) = access else { return self.changes.push_back((access, since_ns)) };
        let (number, mut lookups_left) = (self.next_number, 0);
        for lpn in lpns_of(access).filter(|&lpn| on_flash(lpn)) {
            let reads_left = self.policy.lookup(lpn);
            self.counters.lookups += 1;
            if reads_left > 0 {
                self.counters.misses += 1;
                let page = (lpn.0 / self.sizes.entries_per_page) as u32;
                let id =
                    self.lookups.insert(Lookup { number, page, reads_left, tenant: read.tenant });
                lookups_left += u32::from(self.read_next(id, region, flash));
            }
        }
        if lookups_left == 0 {
            return self.ready.push_back(access);
        }
        self.next_number += 1;
        self.waiting.insert(number, WaitingRead { read, since_ns, lookups_left });
        lpns_of(access).for_each(|lpn| *self.wanted.entry(lpn).or_default() += 1);
    }

    /// Starts a lookup's next read. Returns false if the lookup has ended.
    fn read_next(&mut self, id: u32, region: &Region, flash: &mut Flash) -> bool {
        let Lookup { number, page, reads_left, tenant } = self.lookups[id];
        if reads_left == 0 || !self.log.read_any(page, id, tenant, region, flash) {
            self.lookups.release(id);
            return false;
        }
        let page = (page + 1) % self.sizes.pages as u32;
        self.lookups[id] = Lookup { number, page, reads_left: reads_left - 1, tenant };
        true
    }

    pub(super) fn lookup_read_ended(&mut self, id: u32, region: &Region, flash: &mut Flash) {
        let number = self.lookups[id].number;
        if !self.read_next(id, region, flash)
            && let Some(waiting) = self.waiting.get_mut(&number)
        {
            waiting.lookups_left -= 1;
            if waiting.lookups_left == 0 {
                self.release(number, flash);
            }
        }
    }

    fn release(&mut self, number: u64, flash: &mut Flash) {
        let Some(WaitingRead { read, since_ns, .. }) = self.waiting.remove(&number) else { return };
        let access = Access::Read(read);
        for lpn in lpns_of(access) {
            match self.wanted.get_mut(&lpn) {
                Some(reads @ 2..) => *reads -= 1,
                _ => _ = self.wanted.remove(&lpn),
            }
        }
        show_wait(access, since_ns, flash);
        self.ready.push_back(access);
    }

    /// Lets the waiting reads of these units go on, as a long trim is about to unmap them.
    pub(super) fn note_long_trim(&mut self, lpns: &Range<Lpn>, flash: &mut Flash) {
        let meets = |read: HostRead| read.lpn < lpns.end && lpns.start < read.lpn + read.pages;
        let mut hurried: Vec<_> =
            self.waiting.iter().filter(|it| meets(it.1.read)).map(|it| *it.0).collect();
        hurried.sort_unstable();
        hurried.into_iter().for_each(|number| self.release(number, flash));
        self.policy.on_trim(lpns.clone());
    }

    /// Tells the policy of the program unit that is in [`PolicyMap::mappings`].
    pub(super) fn update(&mut self) {
        self.owed_pages += u64::from(self.policy.on_update(&self.mappings));
    }

    /// Starts all the writes and all the cleaning that the log has room for.
    pub(super) fn write_back(&mut self, region: &mut Region, flash: &mut Flash) {
        while self.log.has_buffer() {
            if let Some(page) = self.log.next_to_clean(region, flash) {
                if !self.log.read(page, Purpose::Cleaning, region, flash) {
                    self.log.append(page, region, flash);
                }
            } else if self.owed_pages > 0 && self.log.has_room() {
                self.log.append(self.next_page, region, flash);
                self.next_page = (self.next_page + 1) % self.sizes.pages as u32;
                self.owed_pages -= 1;
            } else {
                return;
            }
        }
    }

    /// Reads go first, as one may be older than a write of the same unit, and is never younger.
    pub(super) fn next_ready(&mut self, flash: &mut Flash) -> Option<Access> {
        if let Some(read) = self.ready.pop_front() {
            return Some(read);
        }
        let &(change, since_ns) = self.changes.front()?;
        let is_wanted =
            !self.wanted.is_empty() && lpns_of(change).any(|lpn| self.wanted.contains_key(&lpn));
        if is_wanted || self.owed_pages > self.log.buffer_pages {
            return None;
        }
        self.changes.pop_front();
        if let Access::Trim(lpn, _) = change {
            show_wait(change, since_ns, flash);
            self.policy.on_trim(lpn..lpn + 1);
        }
        Some(change)
    }

    pub(super) fn audit(&self) -> Result<(), Fault> {
        let is_at_rest = self.lookups.is_empty()
            && self.wanted.is_empty()
            && self.changes.is_empty()
            && self.owed_pages == 0;
        ensure(is_at_rest, "no access and no write of the map is left waiting")?;
        self.log.audit()
    }
}

fn lpns_of(access: Access) -> impl Iterator<Item = Lpn> {
    let (first, units) = access.units();
    (0..units).map(move |unit| first + unit)
}
