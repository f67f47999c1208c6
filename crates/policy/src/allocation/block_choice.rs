//! Which erased block is opened next.

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum BlockChoice {
    #[default]
    FirstFit,
    WearAware,
}
