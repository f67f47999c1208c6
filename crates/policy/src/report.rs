//! What a policy tells its user: figures of its own, or why it cannot go on.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use flashlane_base::Error;
use serde_json::Value;

/// A policy that adds figures to results.
pub trait Reporter {
    /// The initial state is ready, and the first request is to come.
    fn on_start(&mut self);

    /// The policy is about to be emptied, so the memory that it takes now is what counts.
    fn note_peak_memory(&mut self) {}

    /// The policy's name, and its figures so far.
    fn statistics(&mut self) -> (String, Value);
}

/// Ends the run from inside a policy. It unwinds, so that policies which cannot fail pay nothing.
pub fn fail(error: impl Into<Error>) -> ! {
    resume_unwind(Box::new(error.into()))
}

/// Runs work in which a policy may [`fail`]. The drive is of no further use if one does.
pub fn catch_failure<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| match payload.downcast() {
        Ok(error) => Err(*error),
        Err(other) => resume_unwind(other),
    })
}
