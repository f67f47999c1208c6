//! A drive's write-back buffer and read cache, with their policy and what its tenants ask of them.

use flashlane_device::{Device, PoolSizes};
use flashlane_host::{Cache, ReadCache};
use flashlane_policy::cache::{CachePolicy, CacheSetup, LRU};
use flashlane_policy::plugin::Chosen;
use flashlane_workload::Tenant;

use crate::partitioning::{read_cache_for, unbuffered_pages};

/// Follows the initial state, which goes past the cache.
pub fn set_up_cache(cache: &mut Cache, device: &Device, tenants: &[Tenant<'_>], seed: u64) {
    let pool = device.pool_sizes();
    if let Some(buffer) = &mut cache.buffer {
        buffer.bypassed = unbuffered_pages(tenants, device);
        if let Some(PoolSizes { slots, capacity, .. }) = pool {
            buffer.keep_pages(slots, capacity, policy_for(device, capacity, seed));
        }
    }
    cache.read_cache = read_cache_for(tenants, device).map(|(pages, bypassed)| {
        Box::new(match pool {
            Some(PoolSizes { has_clean_pages: true, .. }) => ReadCache::pooled(bypassed),
            Some(_) => ReadCache::new(pages, (LRU.build)(&setup_of(device, pages)), bypassed),
            None => ReadCache::new(pages, policy_for(device, pages, seed), bypassed),
        })
    });
}

fn policy_for(device: &Device, capacity: u64, seed: u64) -> Box<dyn CachePolicy> {
    match device.buffer_policy() {
        Chosen::BuiltIn(kind) => (kind.build)(&setup_of(device, capacity)),
        Chosen::Plugin(it) => {
            let setup = it.setup(device.geometry, device.addresses().user_pages(), seed);
            it.factory.cache(&setup, capacity)
        }
    }
}

fn setup_of(device: &Device, capacity: u64) -> CacheSetup {
    let block_pages =
        u64::from(device.geometry.pages_per_block) * u64::from(device.units_per_page());
    CacheSetup { capacity, block_pages, window: device.buffer.cflru_window }
}
