//! Which page leaves a full cache. A policy is one file, which is named in the two lists below.

mod block_lru;
mod cflru;
mod lru;
mod policy;

pub use block_lru::KIND as BLOCK_LRU;
pub use cflru::KIND as CFLRU;
pub use lru::KIND as LRU;
pub use policy::{CacheKind, CachePolicy, CacheSetup, PageUse};

pub const CACHE_KINDS: &[&CacheKind] = &[&LRU, &BLOCK_LRU, &CFLRU];
