//! What the flash's work takes in energy, and the cap that holds work back.

mod cap;
mod gate;
mod work;

pub use cap::PowerCap;
pub use work::Work;
