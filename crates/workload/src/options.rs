//! The trace options, as the command line, Python and study files name them.

use crate::Error;

/// How to read and replay a workload.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Options {
    pub(crate) limit: Option<u64>,
    pub(crate) speed: Option<f64>,
}

impl Options {
    /// Sets one option from its text, such as `("limit", "1000")`.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), Error> {
        let bad = || Error::Input(format!("{name}: '{value}' is not a positive number"));
        match name {
            "limit" => self.limit = Some(value.parse().ok().filter(|&n| n > 0).ok_or_else(bad)?),
            "speed" => self.speed = Some(value.parse().ok().filter(|&n| n > 0.0).ok_or_else(bad)?),
            _ => return Err(Error::Input(format!("unknown trace option '{name}'"))),
        }
        Ok(())
    }
}
