"""Policies written in Python. docs/policies.md is their manual."""

from flashlane._engine import Blocks, Drive
from flashlane.policy.kinds import AllocationPolicy, PlacementPolicy, VictimPolicy

__all__ = ["AllocationPolicy", "Blocks", "Drive", "PlacementPolicy", "VictimPolicy"]
