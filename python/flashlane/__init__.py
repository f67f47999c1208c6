"""Flashlane, a trace-driven SSD simulator."""

# Every command starts here, so nothing that is slow to import may be imported from this module.
from flashlane._device import device
from flashlane._engine import Device, InputError, SimulationError, __version__

__all__ = ["Device", "InputError", "SimulationError", "__version__", "device"]
