"""One simulation."""

import os
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, Literal

from flashlane import _engine
from flashlane._device import DEFAULT_PRESET, DeviceSource, load_device
from flashlane._engine import Device, InputError, Workload
from flashlane._files import atomic_path
from flashlane._pictures import Destination, Pictures, refuse_clashes
from flashlane._workload import Progress, WorkloadSource, open_workload

if TYPE_CHECKING:
    import polars as pl

MODES = ("timed", "saturated")
DEFAULT_SEED = 1
DEFAULT_MAX_DRIVE_WRITES = 20.0


class Result:
    """What a run found."""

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


def run(
    workload: WorkloadSource,
    device: DeviceSource = DEFAULT_PRESET,
    *,
    mode: Literal["timed", "saturated"] = "timed",
    seed: int = DEFAULT_SEED,
    check: bool = False,
    steady_state: bool = False,
    max_drive_writes: float = DEFAULT_MAX_DRIVE_WRITES,
    requests: bool = False,
    report: Destination = None,
    timeline: Destination = None,
    timeline_window: str | None = None,
    **trace_options: object,
) -> Result:
    """Simulates a trace file, a generator or a data frame of requests on a drive.

    The options are those of `flashlane run`, with underscores. Raises `InputError` for bad input
    and `SimulationError` when the simulation cannot finish.
    """
    settings = RunSettings(mode, seed, check, steady_state, max_drive_writes)
    drive = load_device(device)
    refuse_clashes([report, timeline], inputs=[workload, device])
    with ExitStack() as outputs:
        pictures = Pictures(outputs, report, timeline, timeline_window)
        opened = open_workload(workload, trace_options)
        csv = outputs.enter_context(_scratch_csv()) if requests else None
        result = simulate(drive, opened, settings, requests_csv=csv, pictures=pictures)
        if csv is not None:
            result.requests = _scan_requests(csv).collect()
        pictures.draw(result, workload, opened, drive)
    result.notes = [*drive.notes, *opened.notes, *result.notes]
    result.warnings = [*drive.warnings, *opened.warnings, *result.warnings]
    # `flashlane.device` has already raised the warnings of a drive that it made.
    for warning in result.warnings[len(drive.warnings) if drive is device else 0 :]:
        warnings.warn(warning, stacklevel=2)
    return result


def simulate(
    drive: Device,
    workload: Workload,
    settings: RunSettings,
    *,
    requests_csv: str | None = None,
    pictures: Pictures | None = None,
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
        profile=pictures is not None and pictures.has_report,
        timeline_ns=pictures.timeline_ns if pictures else None,
        progress=progress,
    )
    return Result(outcome, time.perf_counter() - started)


@contextmanager
def request_log(destination: str) -> Iterator[str]:
    """Yields `requests_csv` for a run whose log is to end up, whole, as this CSV or Parquet."""
    suffix = os.path.splitext(destination)[1].lower()
    with atomic_path(destination) as draft:
        is_pipe = draft == destination
        if suffix == ".parquet":
            with _scratch_csv(None if is_pipe else os.path.dirname(draft)) as csv:
                yield csv
                with open(draft, "wb") as file:
                    _scan_requests(csv).sink_parquet(file)
        elif suffix == ".csv" or is_pipe:
            yield draft
        else:
            raise InputError(f"--requests {destination}: end the name in .csv or .parquet")


@contextmanager
def _scratch_csv(folder: str | None = None) -> Iterator[str]:
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(prefix=".flashlane-", dir=folder) as scratch:
        yield os.path.join(scratch, "requests.csv")


def _scan_requests(csv: str) -> "pl.LazyFrame":
    import polars as pl

    rows = pl.scan_csv(csv, infer_schema=False, glob=False)
    return rows.with_columns(pl.exclude("op").cast(pl.Int64))
