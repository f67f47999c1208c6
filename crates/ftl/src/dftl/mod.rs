//! DFTL: page mapping whose map lives in translation pages on flash, with a cache of it in DRAM.
//!
//! The page FTL inside knows every address; this module adds the transactions that a drive would need
//! to find them out. Translation pages are further logical pages to it, kept in blocks of their own.
//!
//! An eviction rewrites the entry's translation page, which saves that page's other changes too.
//! When GC moves pages whose entries are not cached, each translation page is rewritten once. The
//! cache starts empty, unless it can hold the whole map.
//!
//! Invariants, besides those of page mapping:
//!
//! - An access waits only while its entry is being fetched, or an eviction for it is being written,
//!   and the accesses of one page go on in order of arrival.
//! - The cache holds at most its capacity, and each cached entry is in one of its two segments.
//! - Only a host write starts the rewrite of a stale translation page, so rewrites come to an end.

mod aged;
mod ftl;
mod state;
#[cfg(test)]
mod tests;
mod translation;

pub use ftl::KIND;
pub use state::map_pages;
