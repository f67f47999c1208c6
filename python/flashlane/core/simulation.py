"""One simulation of an opened workload: its settings and its result."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from flashlane import _engine
from flashlane._engine import Device, InputError, Workload

if TYPE_CHECKING:
    import polars as pl

MODES = ("timed", "saturated")
DEFAULT_SEED = 1
DEFAULT_MAX_DRIVE_WRITES = 20.0

Progress = Callable[[str, int, int | None], object]
"""Hears (phase, done, total) ten times a second. An exception from it stops the work."""


class Result:
    """What a run found."""

    __module__ = "flashlane"  # So that its pickles do not depend on where it is defined.

    summary: dict[str, Any]
    """The object that `flashlane run --json` prints."""
    requests: "pl.DataFrame | None"
    """A row for each request, if the run was given `requests=True`."""
    notes: list[str]
    """What was assumed, and what to know before reading the figures."""
    warnings: list[str]

    def __init__(self, outcome: _engine.Outcome, wall_seconds: float) -> None:
        about = {"version": _engine.__version__, "wall_seconds": round(wall_seconds, 6)}
        self.summary = outcome.summary() | {"run": about}
        self.requests = None
        self.notes = outcome.notes
        self.warnings = outcome.warnings
        self._detail = outcome.detail()
        self._profile = outcome.profile()
        self._timeline = outcome.timeline()

    def __repr__(self) -> str:
        return f"<flashlane.Result of {self.summary['requests']['total']:,} requests>"


class RunSettings:
    """How to run a workload. They are checked here, before any long work begins."""

    def __init__(
        self,
        mode: str = "timed",
        seed: int = DEFAULT_SEED,
        check: bool = False,
        steady_state: bool = False,
        max_drive_writes: float = DEFAULT_MAX_DRIVE_WRITES,
    ) -> None:
        if mode not in MODES:
            raise InputError(f"the mode is timed or saturated, not {mode!r}")
        if not hasattr(seed, "__index__") or not 0 <= seed < 2**64:
            raise InputError(f"the seed is a whole number from 0 to 2^64 - 1, not {seed!r}")
        if not 0 < max_drive_writes <= 1e6:
            raise InputError(
                f"--max-drive-writes is above 0 and at most a million, not {max_drive_writes}"
            )
        self.mode = mode
        self.seed = seed
        self.check = bool(check)
        self.steady_state = bool(steady_state)
        self.max_drive_writes = max_drive_writes


def simulate(
    drive: Device,
    workload: Workload,
    settings: RunSettings,
    *,
    requests_csv: str | None = None,
    profile: bool = False,
    timeline_ns: tuple[int, int] | None = None,
    progress: Progress | None = None,
) -> Result:
    """Runs an opened workload, without the GIL. The result's remarks are of the run alone."""
    started = time.perf_counter()
    outcome = _engine.run(
        drive,
        workload,
        saturated=settings.mode == "saturated",
        seed=settings.seed,
        check=settings.check,
        steady_state=settings.steady_state,
        max_drive_writes=settings.max_drive_writes,
        requests_csv=requests_csv,
        profile=profile,
        timeline_ns=timeline_ns,
        progress=progress,
    )
    return Result(outcome, time.perf_counter() - started)
