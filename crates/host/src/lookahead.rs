//! Prefetching for the requests that the host will submit next. It changes no result.

use flashlane_base::Lpn;
use flashlane_base::store::Prefetch;
use flashlane_flash::MapKey;
use flashlane_ftl::Ftl;
use flashlane_workload::Request;

use crate::cache::Cache;
use crate::split::AddressSpace;

/// So many requests are prefetched for together, so that their waits for memory overlap.
pub const PREFETCH_GROUP: usize = 16;

#[derive(Clone, Default)]
pub struct Lookahead {
    /// The first pages of the last group.
    lpns: [Lpn; PREFETCH_GROUP],
    /// Their keys, if the FTL has any, and how many of those are left.
    keys: [MapKey; PREFETCH_GROUP],
    keys_left: usize,
    is_keyless: bool,
}

impl Lookahead {
    /// An FTL with keys works them out for the next group. Any other fetches in two steps, from further off.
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

    /// For a command that nobody saw coming, which now spends some time in the controller.
    #[inline(never)]
    pub fn prefetch_one(lpn: Lpn, ftl: &dyn Ftl) -> Option<MapKey> {
        let mut key = [MapKey::default()];
        ftl.prefetch(&[lpn], Prefetch::Far);
        ftl.prefetch_keys(&[lpn], &mut key).then_some(key[0])
    }

    /// The key of a command's first page, if that command is the next of the group.
    #[inline(always)]
    pub fn take_key(&mut self, lpn: Lpn) -> Option<MapKey> {
        let next = (PREFETCH_GROUP - self.keys_left) % PREFETCH_GROUP;
        self.keys_left = self.keys_left.checked_sub(1)?;
        (self.lpns[next] == lpn).then_some(self.keys[next])
    }
}
