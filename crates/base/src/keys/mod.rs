//! How a component declares its device keys. The device crate gathers them into the schema.

mod codec;
mod key;
mod options;

pub use codec::{
    Choice, Codec, age, byte_rate, count, delay, duration, energy, energy_per_byte, excerpt, flag,
    list_items, listed, named, number, numbers, plain, power, registered, share, size,
    transfer_rate,
};
pub use key::{Key, key, within};
pub use options::Options;
