//! How a host steers GC.

/// When GC works.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum GcMode {
    /// When free space falls to its threshold.
    #[default]
    Auto,
    /// Only when free space falls to the least that the FTL needs, so writes never stop for good.
    Defer,
    /// At once and at full speed, until it has freed an [`ordered_gain`]. Each order starts anew.
    Now,
    /// For the drives of an array. In its turn, GC works at full speed until the host can write so
    /// many logical pages without it.
    InTurn { pages: u64 },
    /// Between turns, GC works only once the host has used up that room.
    OutOfTurn { pages: u64 },
}

/// The pages that an order to collect frees: as many again as GC usually keeps free. The last invalid
/// pages cost far more to free than the first, so it takes at most a quarter of them.
pub(crate) fn ordered_gain(usually_free: u64, invalid: u64) -> u64 {
    usually_free.min(invalid.div_ceil(4))
}
