"""Fits the keys of `power` to measured mean power, once the drive's speed has been fitted.

Power changes no time, and each key adds its part in proportion to its value. So one run of each job
tells the power of every candidate, and no search is needed.
"""

from typing import NamedTuple

import numpy as np

from flashlane.fitting.measurements import Measurements
from flashlane.fitting.metrics import MEAN_POWER
from flashlane.fitting.objective import Vector
from flashlane.fitting.runs import Summary
from flashlane.fitting.space import Values
from flashlane.fitting.trials import Trials

# A measurement is trusted to 3%, and a usual value to a factor of e. The usual values settle what
# the measurements cannot tell apart, such as the channel's share of a byte from the link's.
_MEASURED_SPREAD, _USUAL_SPREAD = 0.03, 1.0
_FELT_SHARE = 0.005


class _Part(NamedTuple):
    key: str
    usual: float
    unit: str

    def times(self, factor: float) -> str:
        return f"{float(f'{self.usual * factor:.3g}'):g}{self.unit}"


# By their names in the result's `energy.by_part`.
_PARTS = {
    "idle": _Part("power.idle", 3, "W"),
    "read": _Part("power.read", 50, "mW"),
    "program": _Part("power.program", 80, "mW"),
    "erase": _Part("power.erase", 60, "mW"),
    "channel": _Part("power.channel_energy", 150, "pJ"),
    "link": _Part("power.link_energy", 350, "pJ"),
    "command": _Part("power.command_energy", 2, "uJ"),
}


def fit_power(seen: Measurements, trials: Trials, values: Values) -> set[str]:
    """Gives the trials' space its powers. Returns the keys on which some row of power depends."""
    points = [it for it in seen.points if it.metric == MEAN_POWER]
    if not points:
        return set()
    from scipy.optimize import least_squares

    space, parts = trials.space, _PARTS.values()
    space.power = {it.key: it.times(1) for it in parts}
    jobs = [*{it.job: seen.jobs[it.job] for it in points}.values()]
    runs = trials.each(lambda job: trials.thorough(values, job, len(jobs))[0], jobs, int)
    watts = np.array([_watts_by_part(runs[it.job]) for it in points])
    measured = np.array([it.measured for it in points])
    is_free = np.array([it.key not in space.given for it in parts])

    def misfit(logs: Vector) -> Vector:
        errors = np.log(np.maximum(watts @ np.exp(logs * is_free), 1e-9) / measured)
        return np.concatenate([errors / _MEASURED_SPREAD, logs / _USUAL_SPREAD])

    factors = np.exp(least_squares(misfit, np.zeros(len(parts)), bounds=(-5, 5)).x)
    space.power = {it.key: it.times(factor) for it, factor in zip(parts, factors, strict=True)}
    shares = (watts * factors / measured[:, None]).max(axis=0)
    return {it.key for it, share in zip(parts, shares, strict=True) if share > _FELT_SHARE}


def _watts_by_part(summary: Summary) -> list[float]:
    energy = summary["energy"]
    watts_per_joule = (energy["mean_power_w"] or 0) / (energy["total_j"] or 1)
    return [energy["by_part"][name] * watts_per_joule for name in _PARTS]
