//! What the buffer counts, and its part of the result.

use flashlane_base::ratio;
use serde::Serialize;

#[derive(Debug, Clone, Copy, Default)]
pub struct BufferCounters {
    pub reads: u64,
    pub read_hits: u64,
    pub writes: u64,
    /// Writes that replaced a page before it was flushed.
    pub write_hits: u64,
}

#[derive(Debug, Clone, Serialize)]
pub struct BufferFigures {
    pub read_hit_rate: Option<f64>,
    pub write_hit_rate: Option<f64>,
    pub dirty_pages: u64,
    /// The dirty pages when the last request completed.
    pub backlog_pages: u64,
}

impl BufferCounters {
    pub fn figures(self, dirty_pages: u64, backlog_pages: u64) -> BufferFigures {
        BufferFigures {
            read_hit_rate: ratio(self.read_hits as f64, self.reads as f64),
            write_hit_rate: ratio(self.write_hits as f64, self.writes as f64),
            dirty_pages,
            backlog_pages,
        }
    }
}
