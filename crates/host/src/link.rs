//! The host link: one request at a time in each direction.

#[derive(Clone)]
pub struct Link {
    bytes_per_s: u64,
    /// Towards the drive, and towards the host.
    free_ns: [u64; 2],
}

impl Link {
    pub fn new(bytes_per_s: u64) -> Link {
        Link { bytes_per_s, free_ns: [0; 2] }
    }

    /// Returns when the data will have crossed.
    #[inline]
    pub fn carry(&mut self, now_ns: u64, size_bytes: u64, to_host: bool) -> u64 {
        let length_ns = (size_bytes * 1_000_000_000 + self.bytes_per_s / 2) / self.bytes_per_s;
        let free_ns = &mut self.free_ns[usize::from(to_host)];
        *free_ns = now_ns.max(*free_ns) + length_ns;
        *free_ns
    }
}
