"""Calculators that size a drive without simulating it."""

from flashlane.design._channels import channels
from flashlane.design._map_size import map_size

__all__ = ["channels", "map_size"]
