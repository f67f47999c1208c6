//! Arrays of equal drives, as layers of a [`Stack`](crate::stack::Stack): RAID 0, 1 and 5.

mod build;
mod functional;
mod layout;
mod locks;
mod mirror;
mod parity;
mod striped;
mod turns;

pub(crate) use build::prepared_array;
pub(crate) use functional::spread;
pub(crate) use layout::Layout;
