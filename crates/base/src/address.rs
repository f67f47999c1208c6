//! Addresses. Each kind is a type of its own, so that one cannot be passed for another.
//!
//! Dies and planes are numbered across the whole drive, from the outside in: the planes of a die
//! are consecutive, as are the dies of a chip and the chips of a channel.

use std::fmt;
use std::ops::{Add, Sub};

macro_rules! numbers {
    ($($(#[$doc:meta])* $name:ident($width:ty);)*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub $width);

        impl $name {
            /// The number as an index into a table.
            #[inline(always)]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl From<$name> for $width {
            #[inline(always)]
            fn from(number: $name) -> $width {
                number.0
            }
        }

        impl Add<u32> for $name {
            type Output = $name;

            #[inline(always)]
            fn add(self, distance: u32) -> $name {
                $name(self.0 + <$width>::from(distance))
            }
        }

        /// The distance between two numbers.
        impl Sub for $name {
            type Output = $width;

            #[inline(always)]
            fn sub(self, lower: $name) -> $width {
                self.0 - lower.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(out)
            }
        }
    )*};
}

numbers! {
    /// A logical page number: the host's address, in the units that the FTL maps.
    Lpn(u64);
    /// A physical page number: a [`Ppa`] as the one number that a table stores.
    Ppn(u64);
    PlaneId(u32);
    DieId(u32);
}

/// A physical block address. `block` counts within the plane.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Pba {
    pub plane: PlaneId,
    pub block: u32,
}

/// A physical page address. `page` counts within the block.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Ppa {
    pub plane: PlaneId,
    pub block: u32,
    pub page: u32,
}

impl Pba {
    #[inline(always)]
    pub fn page(self, page: u32) -> Ppa {
        Ppa { plane: self.plane, block: self.block, page }
    }
}

impl Ppa {
    #[inline(always)]
    pub fn pba(self) -> Pba {
        Pba { plane: self.plane, block: self.block }
    }

    /// Whether this page can be copied to another without leaving its die.
    #[inline]
    pub fn can_copy_back_to(self, to: Ppa) -> bool {
        self.plane == to.plane && self.page % 2 == to.page % 2
    }
}

impl fmt::Display for Ppa {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "plane {}, block {}, page {}", self.plane, self.block, self.page)
    }
}
