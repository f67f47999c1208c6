"""The settings of a run, and its result."""

from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from flashlane import _engine
from flashlane.core.arguments import as_flag
from flashlane.diagnostics import Diagnostic, InputError, Setting

if TYPE_CHECKING:
    import polars as pl

MODES = ("timed", "saturated")
DEFAULT_SEED = 1
DEFAULT_MAX_DRIVE_WRITES = 20.0
_MAX_DURATION_NS = 100 * 365 * 24 * 3600 * 10**9
IDLE_MAX_DRIVE_WRITES = Diagnostic(
    "no-effect", (Setting("max_drive_writes"), " has no effect without ", Setting("steady_state"))
)

Progress = Callable[[str, int, int | None], object]
"""Hears (phase, done, total) ten times a second. An exception from it stops the work."""


class Result:
    """What a run found."""

    __module__ = "flashlane"  # So that its pickles do not depend on where it is defined.

    summary: dict[str, Any]
    """The object that `flashlane run --json` prints."""
    requests: "pl.DataFrame | None"
    """A row for each request, if the run was given `requests=True`."""
    notes: list[Diagnostic]
    """What was assumed, and what to know before reading the figures."""
    warnings: list[Diagnostic]

    def __init__(
        self,
        outcome: _engine.Outcome,
        wall_seconds: float,
        seed: int,
        mode: str = "timed",
        workload: str | None = None,
        trace_options: Mapping[str, str] | None = None,
    ) -> None:
        about = {
            "version": _engine.__version__,
            "wall_seconds": round(wall_seconds, 6),
            "workload": workload,
            "trace_options": dict(trace_options or {}),
            "mode": mode,
            "seed": int(seed),
        }
        self.summary = outcome.summary() | {"emulation": None, "run": about}
        self.requests = None
        self.notes = outcome.notes
        self.warnings = outcome.warnings
        self._detail = outcome.detail()
        self._profile = outcome.profile()
        self._inside = outcome.inside()
        self._timeline = outcome.timeline()
        self._recording = outcome.recording()

    def _repr_html_(self) -> str:
        from flashlane.core.notebook import result_html

        return result_html(self.summary, self.warnings)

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
        duration: str | None = None,
        alone: bool = False,
        fast_forward: bool = False,
    ) -> None:
        if not isinstance(mode, str) or mode not in MODES:
            raise InputError("bad-mode", f"the mode is timed or saturated, not {mode!r}")
        if not isinstance(seed, int | Integral) or not 0 <= int(seed) < 2**64:
            raise InputError(
                "bad-seed", f"the seed is a whole number from 0 to 2^64 - 1, not {seed!r}"
            )
        if not isinstance(max_drive_writes, float | Real) or not 0 < float(max_drive_writes) <= 1e6:
            limits = f" is above 0 and at most a million, not {max_drive_writes!r}"
            raise InputError("bad-max-drive-writes", (Setting("max_drive_writes"), limits))
        self.mode = mode
        self.seed = seed
        self.check = as_flag("check", check)
        self.fast_forward = as_flag("fast_forward", fast_forward)
        self.steady_state = as_flag("steady_state", steady_state) or self.fast_forward
        self.max_drive_writes = max_drive_writes
        self.duration_ns = None if duration is None else _parse_duration_ns(duration)
        self.alone = as_flag("alone", alone)


def _parse_duration_ns(duration: object) -> int:
    try:
        duration_ns = _engine.parse_duration_ns(str(duration))
    except InputError as error:
        raise InputError("bad-duration", (Setting("duration"), f": {error}")) from None
    if not 0 < duration_ns <= _MAX_DURATION_NS:
        limits = f" is above 0 and at most 100 years, not {duration}"
        raise InputError("bad-duration", (Setting("duration"), limits))
    return duration_ns
