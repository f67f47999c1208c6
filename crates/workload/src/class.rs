//! The measures that the statistics of a workload and the generators have in common.

/// The page that footprints are counted in, whatever the drive's.
pub const PAGE_BYTES: u64 = 8192;
const LARGE_REQUEST_BYTES: f64 = 24.0 * 1024.0;

pub fn class(read_share: f64, mean_bytes: f64) -> &'static str {
    class_name(read_share > 0.5, mean_bytes > LARGE_REQUEST_BYTES)
}

pub fn class_name(is_read_dominant: bool, is_large: bool) -> &'static str {
    match (is_read_dominant, is_large) {
        (true, false) => "read-dominant small-sized",
        (true, true) => "read-dominant large-sized",
        (false, false) => "write-dominant small-sized",
        (false, true) => "write-dominant large-sized",
    }
}
