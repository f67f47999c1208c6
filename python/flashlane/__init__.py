"""Flashlane, a trace-driven SSD simulator."""

# Every command starts here, so nothing that is slow to import may be imported from this module.
import sys
from importlib import import_module
from typing import TYPE_CHECKING

from flashlane._engine import Device, __version__
from flashlane.core.device import device
from flashlane.core.simulation import Result
from flashlane.diagnostics import InputError, SimulationError
from flashlane.sim.run import run

if TYPE_CHECKING:
    from flashlane import design
    from flashlane.fitting.fit import fit
    from flashlane.policy import (
        AllocationPolicy,
        CachePolicy,
        MapPolicy,
        PlacementPolicy,
        SchedulerPolicy,
        VictimPolicy,
    )
    from flashlane.sim.stepping import Simulation
    from flashlane.study.analysis import ranking
    from flashlane.study.sweep import sweep

__all__ = [
    "AllocationPolicy",
    "CachePolicy",
    "Device",
    "InputError",
    "MapPolicy",
    "PlacementPolicy",
    "Result",
    "SchedulerPolicy",
    "Simulation",
    "SimulationError",
    "VictimPolicy",
    "__version__",
    "design",
    "device",
    "fit",
    "ranking",
    "run",
    "sweep",
]

# Stored pickles of a `Result` may name this module.
sys.modules["flashlane._simulation"] = sys.modules["flashlane.core.simulation"]


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> object:
    """Loads on first use what a plain run does not need."""
    if name in __all__ and name.endswith("Policy"):
        return getattr(import_module(f"{__name__}.policy"), name)
    if name == "Simulation":
        return import_module(f"{__name__}.sim.stepping").Simulation
    if name == "design":
        return import_module(f"{__name__}.design")
    if name == "fit":
        return import_module(f"{__name__}.fitting.fit").fit
    if name == "ranking":
        return import_module(f"{__name__}.study.analysis").ranking
    if name == "sweep":
        return import_module(f"{__name__}.study.sweep").sweep
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
