"""Flashlane, a trace-driven SSD simulator."""

# Every command starts here, so nothing that is slow to import may be imported from this module.
from importlib import import_module
from typing import TYPE_CHECKING

from flashlane._device import device
from flashlane._engine import Device, InputError, SimulationError, __version__
from flashlane._run import run
from flashlane._simulation import Result

if TYPE_CHECKING:
    from flashlane import design
    from flashlane._sweep import sweep
    from flashlane.study.analysis import ranking

__all__ = [
    "Device",
    "InputError",
    "Result",
    "SimulationError",
    "__version__",
    "design",
    "device",
    "ranking",
    "run",
    "sweep",
]


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> object:
    """Loads `design`, `ranking` and `sweep` on first use."""
    if name == "design":
        return import_module(f"{__name__}.design")
    if name == "ranking":
        return import_module(f"{__name__}.study.analysis").ranking
    if name == "sweep":
        return import_module(f"{__name__}._sweep").sweep
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
