"""Runs the measured jobs on candidate drives, each for just as long as its figures need."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from flashlane.core.workers import Workers
from flashlane.diagnostics import InputError, Place, SimulationError
from flashlane.fitting.cliff import DEPTH, Curve, replay
from flashlane.fitting.datasheet import measure
from flashlane.fitting.jobs import Job
from flashlane.fitting.runs import Runner, Summary, Window, small_block_keys, work_of
from flashlane.fitting.space import Space, Values

# The requests and flash operations of a run whose figures are reported, and of all such runs.
_THOROUGH_WORK, _LEAST_THOROUGH_WORK, _ALL_THOROUGH_WORK = 1_200_000, 300_000, 30_000_000
_PILOT_S = 0.04
_LEAST_WRITE_RAMP_S = 0.06
_LONGEST_S = 4.0
_SEARCH_WORDLINES, _SETTLING_WORDLINES = 40, 2
_SETTLING_DRIVE_WRITES = (2.0, 0.5)
# The most that a curve writes in the search, and for its reported figures.
_SEARCH_CURVE_BYTES, _THOROUGH_CURVE_BYTES, _LEAST_CURVE_WORDLINES = 4 << 30, 32 << 30, 4


class Trials:
    def __init__(self, space: Space, seed: int, workers: Workers) -> None:
        self.space, self.workers, self._seed = space, workers, seed
        self._runner = Runner(seed, workers.stop_if_closed)

    def pilot(self, values: Values, job: Job) -> Summary:
        """A first, very short run. It refuses a job that the drive cannot run."""
        try:
            return self.run(values, job, Window(_PILOT_S if job.writers else 0, _PILOT_S))
        except InputError as error:
            raise InputError(error.diagnostic.replace_parts(place=Place(job.name))) from None

    def quick_window(self, values: Values, job: Job, work: float) -> Window:
        """On a whole drive, a short run would spend most of its time getting memory for the map."""
        if job.curve:
            return self._curve_window(values, job.curve, _SEARCH_CURVE_BYTES)
        window = _window(job, self.pilot(values, job), work)
        has_map = job.writers and not self.space.known.zones and not self.space.clues.has_cache
        return window._replace(wordlines=_SEARCH_WORDLINES) if has_map else window

    def thorough(self, values: Values, job: Job, among: int) -> tuple[Summary, Window]:
        """The run whose figures are reported, for one job among so many."""
        if job.state:
            return measure(self.space.device(values), job, self._runner)
        if job.curve:
            window = self._curve_window(values, job.curve, _THOROUGH_CURVE_BYTES)
            return self.run(values, job, window), window
        pilot = self.pilot(values, job)
        work = min(max(_ALL_THOROUGH_WORK / among, _LEAST_THOROUGH_WORK), _THOROUGH_WORK)
        window = _window(job, pilot, work)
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
        if job.curve and not window.runtime_s:
            drive = self.space.device(
                values, changes | job.initial_keys | {"host.queue_depth": DEPTH}
            )
            return replay(job.curve, drive, job.fill, scale, self._seed)
        drive = self.space.device(values, changes | self._state(job))
        return self._runner.run(drive, job, window, scale)

    def each(
        self, work: Callable[[Job], Any], jobs: Sequence[Job], done: Callable[[int], object]
    ) -> dict[str, Any]:
        found = {}
        for job, result in zip(jobs, self.workers.map(work, jobs), strict=True):
            found[job.name] = result
            done(len(found))
        return found

    def _curve_window(self, values: Values, curve: Curve, most_bytes: int) -> Window:
        """A curve runs to its end, on blocks so small that it writes at most so much."""
        if (share := most_bytes / curve.written_bytes[-1]) >= 1:
            return Window(0, 0)
        geometry = self.space.device(values).to_dict()["geometry"]
        wordlines = int(share * geometry["pages_per_block"] / geometry["pages_per_wordline"])
        return Window(0, 0, max(wordlines, _LEAST_CURVE_WORDLINES))

    def _state(self, job: Job) -> dict[str, Any]:
        state, known = job.initial_keys, self.space.known
        if not job.state and not known.zones and job.is_long(known.capacity_bytes):
            state["initial.state"] = "full" if job.writes_in_order else "aged"
        return state

    def _must_settle(self, job: Job) -> bool:
        """Only uniform writes have a steady state that can be drawn at once."""
        is_aged = self._state(job).get("initial.state") == "aged"
        return is_aged and not job.writes_uniformly(self.space.known.capacity_bytes)

    def _shrunk(self, values: Values, wordlines: int) -> tuple[dict[str, Any], float]:
        return small_block_keys(self.space.device(values), wordlines)


def _window(job: Job, pilot: Summary, work: float) -> Window:
    runtime_s = 0.8 * work * _PILOT_S / max(work_of(pilot, job), 1)
    runtime_s = min(runtime_s, job.runtime_s or math.inf, _LONGEST_S)
    if not job.writers:
        return Window(runtime_s / 20, runtime_s)
    return Window(max(runtime_s / 4, _LEAST_WRITE_RAMP_S), runtime_s)
