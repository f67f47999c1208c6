"""A curve of bandwidth against bytes written: its write cliff, and the same curve on a twin.

The writes are taken to be sequential, of 1 MiB at depth 32, after a rest. The fit matches the cliff
and the mean rate on each side. Only curves at two fills can tell `slc.size` from `slc.dynamic`.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from flashlane._engine import Device, parse_bytes
from flashlane.sim.stepping import Simulation

BEFORE, CLIFF, AFTER = "cliff.bytes_per_s_before", "cliff.bytes", "cliff.bytes_per_s_after"
REQUEST_BYTES, DEPTH = 1 << 20, 32
"""The sequential writes that a curve is taken to come from."""

# The cliff is where so many samples in a row fall under this share of the rate so far.
_LASTING_SAMPLES, _SLOW_SHARE = 3, 0.8


@dataclass(frozen=True)
class Curve:
    written_bytes: tuple[float, ...]
    """At the end of each sample, rising."""
    bytes_per_s: tuple[float, ...]

    def figures(self) -> dict[str, float]:
        """The place of the cliff and the mean rate on each side. Without a cliff there is one rate.

        A drive that comes back to speed has freed some of its cache, so the rest is left out.
        """
        ends, rates = np.array(self.written_bytes), np.array(self.bytes_per_s)
        sizes = np.diff(ends, prepend=0)
        ends_s = np.cumsum(sizes / rates)
        limits = _SLOW_SHARE * ends / ends_s
        slow = _first(
            [rates[it : it + _LASTING_SAMPLES].max() < limits[it - 1] for it in range(1, len(ends))]
        )
        if slow + _LASTING_SAMPLES >= len(ends):
            return {BEFORE: float(ends[-1] / ends_s[-1])}
        # The last fast sample and the first slow one may each hold a part of both sides.
        fast, slow = max(slow - 1, 0), slow + 1
        before, next_rate = ends[fast] / ends_s[fast], rates[slow + 1]
        cliff = (ends[slow] / next_rate - ends_s[slow]) / (1 / next_rate - 1 / before)
        cliff = np.clip(cliff, ends[fast], ends[slow])
        is_fast = rates > _SLOW_SHARE * before
        last = slow + _first([it.all() for it in _windows(is_fast[slow + 1 :])])
        # The mean is over bytes, so that a passing stall hardly hides the rate that lasts.
        slow_samples = slice(slow + 1, max(last, slow + 1) + 1)
        after = np.average(rates[slow_samples], weights=sizes[slow_samples])
        return {BEFORE: float(before), CLIFF: float(cliff), AFTER: float(after)}


def _windows(values: Any) -> list[Any]:
    return [values[it : it + _LASTING_SAMPLES] for it in range(len(values))]


def _first(conditions: list[Any]) -> int:
    """The index of the first that holds, or their number if none does."""
    return next((index for index, holds in enumerate(conditions) if holds), len(conditions))


def replay(measured: Curve, drive: Device, fill: float, scale: float, seed: int) -> dict[str, Any]:
    """Writes as much to a drive of `scale` times the capacity, and returns that as a result.

    The writes begin where the drive's data ends, and the samples end where the measured ones do.
    """
    # Time runs from when the write buffer is full, or that would be taken for the cliff.
    buffer_bytes = parse_bytes(drive.to_dict()["buffer"]["size"])
    ends = (buffer_bytes + scale * np.array([0, *measured.written_bytes])) / REQUEST_BYTES
    first = int(fill * drive.capacity_bytes) // REQUEST_BYTES
    requests = (first + np.arange(int(ends[-1]) + 1)) % (drive.capacity_bytes // REQUEST_BYTES)
    simulation = Simulation(drive, seed=seed)
    simulation.submit("write", requests * REQUEST_BYTES, REQUEST_BYTES)
    done_ns = [0, *(it.arrival_ns + it.latency_ns for it in simulation.drain())]
    ends_s = np.interp(ends, np.arange(len(done_ns)), done_ns) / 1e9
    rates = REQUEST_BYTES * np.diff(ends) / np.diff(ends_s)
    curve = Curve(measured.written_bytes, tuple(rates))
    figures = dict.fromkeys([BEFORE, CLIFF, AFTER]) | curve.figures()
    return {"curve": curve, "cliff": {name.split(".")[1]: it for name, it in figures.items()}}
