"""How far a candidate drive is from the measurements."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from flashlane.fitting.jobs import Job
from flashlane.fitting.knobs import CHOICES, KNOBS, Needs
from flashlane.fitting.measurements import Measurements, Point
from flashlane.fitting.metrics import KINDS
from flashlane.fitting.runs import Summary, Window, figure
from flashlane.fitting.space import Values
from flashlane.fitting.stated import with_datasheet
from flashlane.fitting.trials import Trials

Vector: TypeAlias = NDArray[np.float64]

MISSING = 5.0
"""The error, as a logarithm, of a figure that a candidate does not produce."""
_OUTLIER = 0.1
_WORK, _LEAST_WORK, _MOST_WORK = 320_000, 15_000, 80_000
# Beside measurements, a datasheet counts for little: makers round down, and use other hosts.
_DATASHEET_WEIGHT = 0.4


class Objective:
    """Errors are logarithms of simulated over measured, from short runs with the same seed."""

    def __init__(self, data: Measurements, trials: Trials, on_candidate: Callable[[int], object]):
        if data.is_datasheet:
            weights = [1.0] * len(data.points)
        else:
            weights = [KINDS[it.metric].weight for it in data.points]
            data = with_datasheet(data)
            weights += [_DATASHEET_WEIGHT] * (len(data.points) - len(weights))
        self._points, self._jobs = data.points, [*data.jobs.values()]
        self._trials, self._on_candidate = trials, on_candidate
        self._weights = np.array(weights)
        self._bias: Vector = np.zeros(len(self._points))
        self._runs: dict[tuple[Any, ...], dict[Point, float | None]] = {}
        self.candidates = 0
        work = min(max(_WORK / len(self._jobs), _LEAST_WORK), _MOST_WORK)
        self._windows: dict[str, Window] = trials.each(
            lambda job: trials.quick_window(trials.space.start, job, work), self._jobs, int
        )

    def calibrate(self, values: Values) -> None:
        """Learns how the short runs differ from thorough ones, so as to take that off."""
        trials, jobs = self._trials, self._jobs
        runs = trials.each(lambda job: trials.thorough(values, job, len(jobs))[0], jobs, int)
        thorough = np.array([_error(_figure(runs[it.job], it), it) for it in self._points])
        self._bias += self.errors([values])[0] - thorough

    def errors(self, candidates: Sequence[Values]) -> list[Vector]:
        wanted = {_key(it, job): (it, job) for it in candidates for job in self._jobs}
        new = [key for key in wanted if key not in self._runs]
        found = self._trials.workers.map(lambda key: self._figures(*wanted[key]), new)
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
        summary = self._trials.attempt(values, job, self._windows[job.name])
        return {it: _figure(summary, it) for it in self._points if it.job == job.name}


def _key(values: Values, job: Job) -> tuple[Any, ...]:
    """A job is not run again for a change that cannot concern it."""
    does = Needs.READS if job.reads else Needs.NOTHING
    does |= Needs.WRITES if job.writers or job.preamble else Needs.NOTHING
    rows = KNOBS | CHOICES
    return job.name, *(values[name] for name in sorted(values) if rows[name].needs in does)


def _figure(summary: Summary | None, point: Point) -> float | None:
    return figure(summary, point.tenant, point.metric)


def _error(simulated: float | None, point: Point) -> float:
    return math.log(simulated / point.measured) if simulated else MISSING
