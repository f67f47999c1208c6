//! Finding a unit's entry: in the controller, in the host's memory, or on flash.

use std::ops::Range;

use flashlane_base::{Lpn, reached};
use flashlane_flash::{Flash, HostRead, HostWrite, NO_TENANT, Tag, Wait};

use super::state::CachedMap;
use crate::superblock::region::Region;

/// What the host does to units whose entries are in one page of the map.
#[derive(Clone, Copy)]
pub enum Access {
    Read(HostRead),
    Write(HostWrite),
    Trim(Lpn, Tag),
}

impl Access {
    #[inline(always)]
    fn tenant(&self) -> u16 {
        match *self {
            Access::Read(HostRead { tenant, .. }) | Access::Write(HostWrite { tenant, .. }) => {
                tenant
            }
            Access::Trim(..) => NO_TENANT,
        }
    }

    /// Its first unit, and how many it has.
    #[inline(always)]
    pub fn units(&self) -> (Lpn, u32) {
        match *self {
            Access::Read(HostRead { lpn, pages, .. })
            | Access::Write(HostWrite { lpn, pages, .. }) => (lpn, pages),
            Access::Trim(lpn, _) => (lpn, 1),
        }
    }
}

impl CachedMap {
    /// Makes an access ready, now or once its page has come.
    #[inline(always)]
    pub(super) fn look_up(&mut self, access: Access, region: &Region, flash: &mut Flash) {
        let (lpn, units) = access.units();
        let page = self.page_of(lpn);
        debug_assert_eq!(
            page,
            self.page_of(lpn + (units - 1)),
            "a line of the cache lies in one page"
        );
        // A partial write reads its unit and then writes it, and that is one lookup.
        let is_first_half = matches!(access, Access::Read(HostRead { precedes_write: true, .. }));
        self.counters.lookups += if is_first_half { 0 } else { units.into() };
        if self.pages[page as usize].is_awaited
            || self.begin_fetch(page, access.tenant(), region, flash)
        {
            self.pages[page as usize].is_awaited = true;
            self.waiting.entry(page).or_default().push((access, flash.now_ns()));
        } else {
            self.make_ready(access, page);
        }
    }

    /// Uses a page. Returns whether that takes time.
    #[inline(always)]
    fn begin_fetch(&mut self, page: u32, tenant: u16, region: &Region, flash: &mut Flash) -> bool {
        let key = Lpn(page.into());
        let is_in_host = self.sizes.hmb_pages > 0 && !self.cache.is_protected(key);
        if !self.cache.touch(key) {
            self.counters.misses += 1;
            let is_read = !self.pages[page as usize].is_evicted
                && self.log.fetch(page, tenant, region, flash);
            if !is_read {
                self.insert(page);
            }
            return is_read;
        }
        self.counters.hmb_hits += u64::from(is_in_host);
        let takes_time = is_in_host && self.sizes.hmb_latency_ns > 0 && !flash.is_functional();
        if takes_time {
            let end_ns = flash.now_ns() + self.sizes.hmb_latency_ns;
            self.in_host.push_back((end_ns, page));
            flash.set_alarm(end_ns);
        }
        takes_time
    }

    /// Caches a page in the controller, which passes its least recently used one on to the host.
    pub(super) fn insert(&mut self, page: u32) {
        if let Some((Lpn(evicted), 1..)) = self.cache.insert(Lpn(page.into())) {
            self.evict(evicted as u32);
        }
        self.cache.touch(Lpn(page.into()));
    }

    pub(super) fn end_host_lookups(&mut self, flash: &mut Flash) {
        while let Some(&(_, page)) = self.in_host.front().filter(|it| it.0 <= flash.now_ns()) {
            self.in_host.pop_front();
            self.end_fetch(page, flash);
        }
    }

    pub(super) fn end_fetch(&mut self, page: u32, flash: &mut Flash) {
        self.pages[page as usize].is_awaited = false;
        for (access, since_ns) in self.waiting.remove(&page).unwrap_or_default() {
            show_wait(access, since_ns, flash);
            self.make_ready(access, page);
        }
    }

    /// Lets the waiting reads of these units go on, as a long trim is about to unmap them.
    pub(super) fn hurry_reads(&mut self, lpns: &Range<Lpn>, flash: &mut Flash) {
        let mut pages: Vec<_> = self.waiting.keys().copied().collect();
        pages.sort_unstable();
        for page in pages {
            self.waiting.entry(page).or_default().retain(|&mut (access, since_ns)| {
                let (lpn, units) = access.units();
                let is_hurried =
                    matches!(access, Access::Read(_)) && lpn < lpns.end && lpns.start < lpn + units;
                if is_hurried {
                    reached("a long trim meets a read that waits for the map");
                    show_wait(access, since_ns, flash);
                    self.ready.push_back(access);
                }
                !is_hurried
            });
        }
    }

    #[inline(always)]
    fn make_ready(&mut self, access: Access, page: u32) {
        if !matches!(access, Access::Read(_)) {
            self.note_changes(page, access.units().1);
        }
        match access {
            Access::Write(write) => self.throttled.push_back(write),
            _ => self.ready.push_back(access),
        }
    }
}

/// A write has completed by now. The host feels its wait only through the buffer's slots.
pub(super) fn show_wait(access: Access, since_ns: u64, flash: &mut Flash) {
    let (tag, units) = match access {
        Access::Read(HostRead { tag, pages, .. }) if !flash.probes().is_empty() => (tag, pages),
        Access::Trim(_, tag) => (tag, 1),
        _ => return,
    };
    (0..units).for_each(|unit| flash.waited(tag.plus(unit), since_ns, Wait::Contention));
}
