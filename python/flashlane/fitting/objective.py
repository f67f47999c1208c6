"""How far a candidate drive is from the measurements."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from flashlane.fitting.bench import Bench, Summary, Window, figure
from flashlane.fitting.jobs import Job, job_of, read_sections
from flashlane.fitting.measurements import Measurements, Point
from flashlane.fitting.space import CHOICES, KNOBS, Values

Vector: TypeAlias = NDArray[np.float64]

MISSING = 5.0
"""The error, as a logarithm, of a figure that a candidate does not produce."""
_OUTLIER = 0.1
_WORK, _LEAST_WORK, _MOST_WORK = 250_000, 15_000, 80_000
_DATASHEET = job_of(
    "datasheet", read_sections("", "[write]\nioengine=libaio\nrw=write\nbs=128k\niodepth=32")
)
_DATASHEET_WEIGHT = 0.4
_READ_VALUES = [name for name, it in (KNOBS | CHOICES).items() if not it.is_for_writes]


def _weight(point: Point) -> float:
    """Tails are noisy in a short run, and a buffered write's latency is much the host's."""
    if point.job == _DATASHEET.name:
        return _DATASHEET_WEIGHT
    is_latency = point.metric.startswith("latency")
    is_tail = is_latency and not point.metric.endswith(("mean", "p50"))
    return (0.5 if is_tail else 1) * (0.4 if is_latency and ".write." in point.metric else 1)


class Objective:
    """Errors are logarithms of simulated over measured, from short runs with the same seed."""

    def __init__(self, data: Measurements, bench: Bench, on_candidate: Callable[[int], object]):
        if rate := data.known.sequential_write_bytes_per_s:
            stated = Point(_DATASHEET.name, "", "throughput_bytes_per_s.write", rate, "fit")
            jobs = {**data.jobs, _DATASHEET.name: _DATASHEET}
            data = replace(data, jobs=jobs, points=[*data.points, stated])
        self._points, self._jobs = data.points, [*data.jobs.values()]
        self._bench, self._on_candidate = bench, on_candidate
        self._weights = np.array([_weight(it) for it in self._points])
        self._bias: Vector = np.zeros(len(self._points))
        self._runs: dict[tuple[Any, ...], dict[Point, float | None]] = {}
        self.candidates = 0
        work = min(max(_WORK / len(self._jobs), _LEAST_WORK), _MOST_WORK)
        self._windows: dict[str, Window] = bench.each(
            lambda job: bench.quick_window(bench.space.start, job, work), self._jobs, int
        )

    def calibrate(self, values: Values) -> None:
        """Learns how the short runs differ from thorough ones, so as to take that off."""
        runs = self._bench.each(lambda job: self._bench.thorough(values, job)[0], self._jobs, int)
        thorough = np.array([_error(figure(runs[it.job], it), it) for it in self._points])
        self._bias += self.errors([values])[0] - thorough

    def errors(self, candidates: Sequence[Values]) -> list[Vector]:
        wanted = {_key(it, job): (it, job) for it in candidates for job in self._jobs}
        new = [key for key in wanted if key not in self._runs]
        found = self._bench.workers.map(lambda key: self._figures(*wanted[key]), new)
        self._runs.update(zip(new, found, strict=True))
        self.candidates += len(candidates)
        self._on_candidate(self.candidates)
        errors = []
        for values in candidates:
            runs = {job.name: self._runs[_key(values, job)] for job in self._jobs}
            errors.append(np.array([_error(runs[it.job][it], it) for it in self._points]))
        return [it - self._bias for it in errors]

    def loss(self, errors: Vector) -> float:
        """Cauchy's, so that a point which the model cannot reach does not spoil the others."""
        return float(np.sum((self._weights * _OUTLIER) ** 2 * np.log1p((errors / _OUTLIER) ** 2)))

    def weights(self, errors: Vector) -> Vector:
        """The weights that give least squares the same gradient as the loss, at these errors."""
        weights: Vector = self._weights / np.sqrt(1 + (errors / _OUTLIER) ** 2)
        return weights

    def _figures(self, values: Values, job: Job) -> dict[Point, float | None]:
        summary: Summary | None = self._bench.attempt(values, job, self._windows[job.name])
        return {it: figure(summary, it) for it in self._points if it.job == job.name}


def _key(values: Values, job: Job) -> tuple[Any, ...]:
    """A job that only reads is not run again for a change that concerns writes."""
    return job.name, *(values[name] for name in (sorted(values) if job.writers else _READ_VALUES))


def _error(simulated: float | None, point: Point) -> float:
    return math.log(simulated / point.measured) if simulated else MISSING
