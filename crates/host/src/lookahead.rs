//! Prefetching for the requests that the host will submit next. It changes no result.
//!
//! `Batch::submit` announces each group of 16 requests, and only a request's first page is looked
//! at. The superblock FTL computes that page's `MapKey`, which then travels in the `Command`. Page
//! mapping gets `Prefetch::Far` two groups ahead, and `Prefetch::Near` one group ahead.

use flashlane_base::Lpn;
use flashlane_base::store::Prefetch;
use flashlane_flash::MapKey;
use flashlane_ftl::Ftl;
use flashlane_workload::Request;

use crate::cache::Cache;
use crate::split::AddressSpace;

/// How many requests are prefetched for at once, so that their waits for memory overlap.
pub const PREFETCH_GROUP: usize = 16;

#[derive(Clone, Default)]
pub struct Lookahead {
    /// The first page of each request in the group that was prefetched last.
    lpns: [Lpn; PREFETCH_GROUP],
    /// The map keys of those pages, if the FTL uses keys. The last `keys_left` are yet to be taken.
    keys: [MapKey; PREFETCH_GROUP],
    keys_left: usize,
    is_keyless: bool,
}

impl Lookahead {
    /// An FTL with map keys computes those of the next group, and prefetches their entries. Any other
    /// FTL gets `Prefetch::Far` two groups ahead, and `Prefetch::Near` one group ahead.
    pub fn prefetch(
        &mut self,
        coming: &[Request],
        addresses: &AddressSpace,
        cache: &Cache,
        ftl: &dyn Ftl,
    ) {
        if self.is_keyless {
            ftl.prefetch(&self.lpns, Prefetch::Near);
        }
        let skipped = if self.is_keyless { 2 * PREFETCH_GROUP } else { 0 };
        let Some(group) = coming.get(skipped..skipped + PREFETCH_GROUP) else { return };
        self.lpns
            .iter_mut()
            .zip(group)
            .for_each(|(lpn, request)| *lpn = addresses.first_page(request));
        if cache.lines.table.is_large() {
            self.lpns.iter().for_each(|&lpn| cache.lines.prefetch(lpn));
        }
        self.is_keyless = self.is_keyless || !ftl.prefetch_keys(&self.lpns, &mut self.keys);
        match self.is_keyless {
            true => ftl.prefetch(&self.lpns, Prefetch::Far),
            false => self.keys_left = PREFETCH_GROUP,
        }
    }

    /// Prefetches for a command that has no key and is not ready yet. Returns its key, if the FTL uses keys.
    #[inline(never)]
    pub fn prefetch_one(lpn: Lpn, ftl: &dyn Ftl) -> Option<MapKey> {
        let mut key = [MapKey::default()];
        ftl.prefetch(&[lpn], Prefetch::Far);
        ftl.prefetch_keys(&[lpn], &mut key).then_some(key[0])
    }

    /// Uses up the group's next key, and returns it if it is the key of this page.
    #[inline(always)]
    pub fn take_key(&mut self, lpn: Lpn) -> Option<MapKey> {
        let next = (PREFETCH_GROUP - self.keys_left) % PREFETCH_GROUP;
        self.keys_left = self.keys_left.checked_sub(1)?;
        (self.lpns[next] == lpn).then_some(self.keys[next])
    }
}
