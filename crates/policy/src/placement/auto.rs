//! The placement of a drive whose user has chosen none.

use super::policy::PlacementKind;
use super::separate;

/// A run whose workload has hints puts `hints` in its place.
pub const AUTO: PlacementKind = PlacementKind { name: "auto", ..separate::KIND };
