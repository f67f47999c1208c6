"""Policies written in Python. docs/policies.md is their manual."""

from flashlane._engine import Blocks, Drive
from flashlane.policy.cache import CachePolicy
from flashlane.policy.kinds import AllocationPolicy, PlacementPolicy, VictimPolicy
from flashlane.policy.map import MapPolicy

__all__ = [
    "AllocationPolicy",
    "Blocks",
    "CachePolicy",
    "Drive",
    "MapPolicy",
    "PlacementPolicy",
    "VictimPolicy",
]
