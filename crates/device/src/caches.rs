//! Which of the controller's memory keeps pages, and under which policy.

use flashlane_base::{Diagnostic, Setting};
use flashlane_host::BufferFlush;
use flashlane_policy::cache::{BLOCK_LRU, CFLRU, CacheKind, LRU};
use flashlane_policy::plugin::Chosen;

use crate::device::Device;

/// The pages of a write-back buffer.
#[derive(Debug, Clone, Copy)]
pub struct PoolSizes {
    pub slots: u64,
    /// How many of them the policy fills. The rest gather evicted pages into program units.
    pub capacity: u64,
    /// Whether the read cache is part of it.
    pub has_clean_pages: bool,
}

impl Device {
    /// The whole logical pages that the write buffer holds.
    pub fn buffer_pages(&self) -> u64 {
        self.buffer.size_bytes / u64::from(self.logical_page_bytes())
    }

    pub fn read_cache_pages(&self) -> u64 {
        self.buffer.read_cache_bytes / u64::from(self.logical_page_bytes())
    }

    pub fn buffer_policy(&self) -> Chosen<&'static CacheKind> {
        let auto = if self.ftl_kind.flushes_by_block { &BLOCK_LRU } else { &LRU };
        self.buffer.policy.clone().unwrap_or(Chosen::BuiltIn(auto))
    }

    pub fn buffer_flush(&self) -> BufferFlush {
        let is_striped = self.ftl_kind.striped.is_some();
        if is_striped && self.pages_beside_program_units() == 0 {
            return BufferFlush::Eager;
        }
        let is_eager = is_striped && self.buffer.policy.is_none();
        self.buffer.flush.unwrap_or(if is_eager {
            BufferFlush::Eager
        } else {
            BufferFlush::WhenFull
        })
    }

    /// `None` unless the buffer is a write-back one.
    pub fn pool_sizes(&self) -> Option<PoolSizes> {
        let is_striped = self.ftl_kind.striped.is_some();
        let has_clean_pages =
            self.read_cache_pages() > 0 && (is_striped || self.buffer.policy.is_some());
        let slots = self.buffer_pages() + if has_clean_pages { self.read_cache_pages() } else { 0 };
        let capacity = if is_striped { self.pages_beside_program_units() } else { slots };
        (self.buffer_pages() > 0 && self.buffer_flush() == BufferFlush::WhenFull)
            .then_some(PoolSizes { slots, capacity, has_clean_pages })
    }

    /// The pages that a drive with program units can keep dirty. Zones must be written in order, so none.
    fn pages_beside_program_units(&self) -> u64 {
        let striped = self.ftl_kind.striped.as_ref().filter(|it| it.zones.is_none());
        let Some((each_bytes, count)) = striped.map(|it| (it.open_program_units)(&self.spec()))
        else {
            return 0;
        };
        let open_pages = each_bytes * u64::from(count) / u64::from(self.logical_page_bytes());
        match self.read_cache_pages() {
            0 => self.buffer_pages().saturating_sub(open_pages).min(self.buffer_pages() / 2),
            pages => pages,
        }
    }

    /// `buffer.policy` as a device file must have it. It stays `auto` for a write-back buffer and a
    /// read cache that are apart, as a name would join them.
    pub(crate) fn resolved_buffer_policy(&self) -> Option<Chosen<&'static CacheKind>> {
        let are_apart =
            self.read_cache_pages() > 0 && self.pool_sizes().is_some_and(|it| !it.has_clean_pages);
        (!are_apart).then(|| self.buffer_policy())
    }

    /// Whether `buffer.policy` has any pages to choose among.
    pub(crate) fn has_cache_to_govern(&self) -> bool {
        self.read_cache_pages() > 0 || self.pool_sizes().is_some()
    }

    /// The warning about CFLRU in a cache with only one sort of page.
    pub(crate) fn idle_cflru(&self) -> Option<Diagnostic> {
        self.buffer_policy().built_in().filter(|kind| kind.name == CFLRU.name)?;
        let (remedy, setting) = match self.pool_sizes() {
            Some(PoolSizes { has_clean_pages: true, .. }) => return None,
            Some(_) => ("give it clean ones with {}", Setting::named("buffer.read_cache")),
            None if self.read_cache_pages() == 0 => return None,
            None if self.buffer_pages() == 0 => {
                ("give it dirty ones with {}", Setting::named("buffer.size"))
            }
            None if self.drive_zones().is_some() => {
                ("zones keep no dirty pages, so use {}", Setting::to("buffer.policy", "lru"))
            }
            None => ("give it dirty ones with {}", Setting::to("buffer.flush", "when-full")),
        };
        let problem = "buffer.policy = \"cflru\" acts as \"lru\", because its cache does not have \
                       both clean and dirty pages";
        Some(Diagnostic::new("cflru-is-lru", problem).suggest(remedy, [setting]))
    }
}
