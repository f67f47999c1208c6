//! Figures that the drive and each tenant have alike.

use flashlane_host::LatencyFigures;
use serde::Serialize;

#[derive(Debug, Clone, Serialize)]
pub struct Latency {
    pub all: LatencyFigures,
    pub read: LatencyFigures,
    pub write: LatencyFigures,
    pub flush: LatencyFigures,
}

#[derive(Debug, Clone, Serialize)]
pub struct Throughput {
    pub read: Option<f64>,
    pub write: Option<f64>,
}
