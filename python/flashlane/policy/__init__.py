"""Policies written in Python. docs/policies.md is their manual."""

from flashlane._engine import Blocks, Drive, Waiting
from flashlane.policy.cache import CachePolicy
from flashlane.policy.kinds import AllocationPolicy, PlacementPolicy, VictimPolicy
from flashlane.policy.map import MapPolicy
from flashlane.policy.scheduler import SchedulerPolicy

__all__ = [
    "AllocationPolicy",
    "Blocks",
    "CachePolicy",
    "Drive",
    "MapPolicy",
    "PlacementPolicy",
    "SchedulerPolicy",
    "VictimPolicy",
    "Waiting",
]
