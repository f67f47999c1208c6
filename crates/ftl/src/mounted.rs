//! An FTL as the event loop holds it.

use flashlane_flash::{LateBinding, NoLateBinding};

use crate::dftl::Dftl;
use crate::ftl::Ftl;
use crate::page::PageFtl;

/// Says what places an FTL's late-bound writes. The event loop is compiled once for each of these,
/// so page mapping is called without indirection, and other FTLs pay nothing for late binding.
pub trait Mounted: Ftl {
    type Binding: LateBinding;

    fn binding(&mut self) -> &mut Self::Binding;
}

impl Mounted for PageFtl {
    type Binding = PageFtl;

    #[inline(always)]
    fn binding(&mut self) -> &mut PageFtl {
        self
    }
}

impl Mounted for Dftl {
    type Binding = PageFtl;

    #[inline(always)]
    fn binding(&mut self) -> &mut PageFtl {
        self.page_mapping()
    }
}

impl Mounted for dyn Ftl {
    type Binding = NoLateBinding;

    #[inline(always)]
    fn binding(&mut self) -> &mut NoLateBinding {
        // It has no size, so this allocates and leaks nothing.
        Box::leak(Box::new(NoLateBinding))
    }
}
