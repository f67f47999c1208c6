"""Runs the measured jobs on candidate drives, each for just as long as its figures need."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from flashlane import _engine
from flashlane.core.nested import flatten
from flashlane.core.workers import Workers
from flashlane.diagnostics import InputError, Place, SimulationError
from flashlane.fitting.jobs import Job
from flashlane.fitting.measurements import Point
from flashlane.fitting.space import Space, Values
from flashlane.io.workload import open_workload

Summary = Mapping[str, Any]

THOROUGH_WORK = 1_200_000
"""The requests and flash operations of a run whose figures are reported."""
_PILOT_S = 0.04
_LEAST_WRITE_RAMP_S = 0.06
_LONGEST_S = 4.0
_SEARCH_WORDLINES, _SETTLING_WORDLINES = 40, 2
_SETTLING_DRIVE_WRITES = (2.0, 0.5)


class Window(NamedTuple):
    ramp_s: float
    runtime_s: float
    wordlines: int | None = None
    """Wordlines per block, if the job runs on a copy of the drive with smaller blocks."""


class Bench:
    def __init__(self, space: Space, seed: int, workers: Workers, folder: Path) -> None:
        self.space, self.workers = space, workers
        self._seed, self._folder, self._numbers = seed, folder, itertools.count()

    def pilot(self, values: Values, job: Job) -> Summary:
        """A first, very short run. It refuses a job that the drive cannot run."""
        try:
            return self.run(values, job, Window(_PILOT_S if job.writers else 0, _PILOT_S))
        except InputError as error:
            raise InputError(error.diagnostic.replace_parts(place=Place(job.name))) from None

    def window(self, job: Job, pilot: Summary, work: float) -> Window:
        done = pilot["requests"]["total"] + pilot["flash"]["reads"] + pilot["flash"]["programs"]
        runtime_s = min(0.8 * work * _PILOT_S / max(done, 1), job.runtime_s or math.inf, _LONGEST_S)
        if not job.writers:
            return Window(runtime_s / 20, runtime_s)
        return Window(max(runtime_s / 4, _LEAST_WRITE_RAMP_S), runtime_s)

    def quick_window(self, values: Values, job: Job, work: float) -> Window:
        """On a whole drive, a short run would spend most of its time getting memory for the map."""
        window = self.window(job, self.pilot(values, job), work)
        has_map = job.writers and not self.space.known.zones
        return window._replace(wordlines=_SEARCH_WORDLINES) if has_map else window

    def thorough(self, values: Values, job: Job) -> tuple[Summary, Window]:
        pilot = self.pilot(values, job)
        window = self.window(job, pilot, THOROUGH_WORK)
        rate = pilot["throughput_bytes_per_s"]["write"]
        if self._must_settle(job) and rate:
            small = self.space.device(values, self._shrunk(values, _SETTLING_WORDLINES)[0])
            drive_write_s = small.capacity_bytes * job.fill / rate
            ramp_s, runtime_s = (it * drive_write_s for it in _SETTLING_DRIVE_WRITES)
            window = Window(ramp_s, runtime_s, _SETTLING_WORDLINES)
        return self.run(values, job, window), window

    def attempt(self, values: Values, job: Job, window: Window) -> Summary | None:
        """`None` for a candidate that is no valid drive."""
        try:
            return self.run(values, job, window)
        except (InputError, SimulationError):
            return None

    def run(self, values: Values, job: Job, window: Window) -> Summary:
        changes, scale = self._shrunk(values, window.wordlines) if window.wordlines else ({}, 1.0)
        drive = self.space.device(values, changes | self._state(job))
        path = self._folder / f"{next(self._numbers)}.fio"
        # The run is cut off at its end, since draining the buffer would count in the figures.
        end_s = (window.ramp_s + window.runtime_s) * job.phases
        path.write_text(job.restated(window.ramp_s, window.runtime_s, scale), encoding="utf-8")
        workload = open_workload(path, {})
        path.unlink()
        outcome = _engine.run(
            drive,
            workload,
            saturated=False,
            seed=self._seed,
            check=False,
            steady_state=False,
            max_drive_writes=1,
            duration_ns=int(end_s * 1e9) - 2000,
            progress=self.workers.stop_if_closed,
        )
        return outcome.summary()

    def each(
        self, work: Callable[[Job], Any], jobs: Sequence[Job], done: Callable[[int], object]
    ) -> dict[str, Any]:
        found = {}
        for job, result in zip(jobs, self.workers.map(work, jobs), strict=True):
            found[job.name] = result
            done(len(found))
        return found

    def _state(self, job: Job) -> dict[str, Any]:
        state: dict[str, Any] = {"initial.fill": job.fill} if job.fill < 1 else {}
        known = self.space.known
        if not known.zones and job.is_long(known.capacity_bytes):
            state["initial.state"] = "full" if job.writes_in_order else "aged"
        return state

    def _must_settle(self, job: Job) -> bool:
        """Only uniform writes have a steady state that can be drawn at once."""
        is_aged = self._state(job).get("initial.state") == "aged"
        return is_aged and not job.writes_uniformly(self.space.known.capacity_bytes)

    def _shrunk(self, values: Values, wordlines: int) -> tuple[dict[str, Any], float]:
        """Smaller blocks that erase as much sooner, and the share of the capacity that is left."""
        keys = dict(flatten(self.space.device(values).to_dict()))
        whole = keys["geometry.pages_per_block"]
        pages = min(whole, wordlines * keys["geometry.pages_per_wordline"])
        erase_ns = _engine.parse_duration_ns(keys["timing.erase"]) * pages // whole
        return {"geometry.pages_per_block": pages, "timing.erase": f"{erase_ns}ns"}, pages / whole


@contextmanager
def open_bench(space: Space, seed: int, jobs: int | None) -> Iterator[Bench]:
    with TemporaryDirectory(prefix="flashlane-") as folder, closing(Workers(jobs)) as workers:
        yield Bench(space, seed, workers, Path(folder))


def figure(summary: Summary | None, point: Point) -> float | None:
    if summary is None:
        return None
    found: Any = summary["tenants"][point.tenant] if point.tenant else summary
    # A tenant has one amplification, which counts units.
    metric = point.metric.removesuffix("_bytes") if point.tenant else point.metric
    for name in metric.split("."):
        found = found[name]
    return None if found is None else float(found)
