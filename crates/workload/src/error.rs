/// Why a workload could not be read.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// Bad input. The text names the place and the remedy.
    #[error("{0}")]
    Input(String),
    /// The progress callback asked to stop.
    #[error("interrupted")]
    Interrupted,
}
