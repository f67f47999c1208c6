//! The flash work that DFTL's cache causes. The whole map fits one translation page.

use flashlane_flash::Cause;
use serde_json::json;

use super::KIND;
use crate::test_rig::Rig;

#[test]
fn a_miss_reads_the_map_and_only_a_dirty_eviction_rewrites_it() {
    let mut rig = Rig::new(&KIND, 16, "ftl.dftl.cache_size=16B");
    let work = |rig: &Rig| (rig.reads(), rig.programs(Cause::Map));
    rig.write([0, 1]);
    assert_eq!(work(&rig), (0, 0), "the translation page has never been written");
    rig.read(0);
    assert_eq!(work(&rig), (1, 0), "a hit, which protects entry 0");
    rig.write([2]);
    assert_eq!(work(&rig), (1, 1), "entry 1 is evicted dirty");
    rig.read(1);
    assert_eq!(work(&rig), (4, 2), "the entry is fetched, entry 2 merged in, and the data read");
    rig.read(3);
    assert_eq!(work(&rig), (5, 2), "entry 1 is evicted clean, and page 3 holds nothing");
    rig.read(0);
    assert_eq!(work(&rig), (6, 2));
    assert_eq!(rig.ftl.statistics(), [("map_cache", json!({"hit_rate": 2.0 / 7.0, "misses": 5}))]);
}

#[test]
fn one_rewrite_cleans_every_cached_entry_of_its_translation_page() {
    let mut rig = Rig::new(&KIND, 16, "ftl.dftl.cache_size=32B");
    rig.write(0..4);
    (4..8).for_each(|lpn| rig.read(lpn));
    assert_eq!(rig.programs(Cause::Map), 1);
}

#[test]
fn a_cache_of_the_whole_map_causes_no_flash_work() {
    let mut rig = Rig::new(&KIND, 16, "ftl.dftl.cache_size=256B");
    rig.write(0..32);
    (0..32).for_each(|lpn| rig.read(lpn));
    assert_eq!((rig.reads(), rig.programs(Cause::Map)), (32, 0));
}
