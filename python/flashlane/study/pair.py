"""Two results side by side: what differs in how they ran, and in what they found."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from flashlane.core.nested import flatten
from flashlane.diagnostics import Diagnostic
from flashlane.study.measures import Measure

_NO_FIGURES = ("schema", "device.", "run.", "steady_state.initial.")
_NO_SETTINGS = "run.wall_seconds"
_WORKLOAD = re.compile(r"requests\.(total|reads|writes|read_bytes|write_bytes)")


class Change(NamedTuple):
    a: float | None
    b: float | None
    ratio: float | None
    """B over A. `None` if either lacks the figure, if A's is 0, or if they do not compare."""


class Pair:
    def __init__(self, a: Mapping[str, Any], b: Mapping[str, Any]) -> None:
        self._sides = {"A": _flat(a), "B": _flat(b)}
        self._outrun = self._where("arrivals.outran_drive", True)
        self._differ_in_mode = len({it["run.mode"] for it in self._sides.values()}) > 1

    def values(self, name: str) -> list[Any]:
        return [side.get(name) for side in self._sides.values()]

    @property
    def settings(self) -> dict[str, list[Any]]:
        """Those that differ. One that an older result does not record is passed over."""
        found = {}
        for name in self._names:
            values, is_given = self.values(name), name.startswith("run.trace_options.")
            is_recorded = all(name in side for side in self._sides.values())
            is_recorded |= name.startswith("device.policy.")
            is_recorded |= is_given and all("run.seed" in side for side in self._sides.values())
            is_setting = name.startswith(("device.", "run.")) and name != _NO_SETTINGS
            if is_setting and is_recorded and values[0] != values[1]:
                found[re.sub(r"^(device|run\.trace_options|run)\.", "", name)] = values
        return found

    @property
    def figures(self) -> dict[str, Change]:
        """Every number that either run has."""
        found = {}
        for name in self._names:
            a, b = (it if _is_number(it) else None for it in self.values(name))
            if not name.startswith(_NO_FIGURES) and (a, b) != (None, None):
                ratio = b / a if a and b is not None and self._compares(Measure(name)) else None
                found[name] = Change(a, b, ratio)
        return found

    def warnings(self) -> Iterator[Diagnostic]:
        if self._outrun:
            problem = (
                f"arrivals outran the drive in {self._outrun}, so its latencies only measure the "
                "length of the workload, and are not compared"
            )
            remedy = "Compare IOPS with --mode saturated, or slow the workload with --speed"
            yield Diagnostic("arrivals-outran-drive", problem, remedy)
        if self._differ_in_mode:
            problem = "one run is timed and the other saturated, so no latency or rate is compared"
            yield Diagnostic("modes-differ", problem, "Run both with the same --mode")
        if "workload" in self.settings or self._differ_in_requests():
            problem = "the runs had different workloads, so the drive may not be the cause"
            yield Diagnostic("workloads-differ", problem)
        if unsettled := self._where("steady_state.converged", False):
            yield Diagnostic("runs-unsettled", f"{unsettled} did not reach steady state")
        if worn := self._where("lifetime.worn_out", True):
            yield Diagnostic("worn-out", f"the drive wore out in {worn}, which cut the run short")

    def notes(self) -> Iterator[Diagnostic]:
        if self.values("run.mode") == ["timed", "timed"] and not self._outrun:
            problem = "the IOPS and throughput of a timed run mostly echo its workload"
            yield Diagnostic("timed-rate", problem)
        problem = "one run of each cannot tell a small change from noise"
        yield Diagnostic("one-seed", problem, "A study gives intervals")

    @property
    def _names(self) -> list[str]:
        return [*dict.fromkeys(name for side in self._sides.values() for name in side)]

    def _compares(self, measure: Measure) -> bool:
        if measure.includes_queueing:
            return not self._outrun and not self._differ_in_mode
        return not (measure.is_rate and self._differ_in_mode)

    def _differ_in_requests(self) -> bool:
        """For results that do not name their workloads."""
        is_named = None not in self.values("run.workload")
        counts = [self.values(it) for it in self._names if _WORKLOAD.fullmatch(it)]
        return not is_named and any(a != b for a, b in counts)

    def _where(self, name: str, value: bool) -> str:
        return " and ".join(it for it, side in self._sides.items() if side.get(name) is value)


def _flat(result: Mapping[str, Any]) -> dict[str, Any]:
    """A result that does not record its mode has `arrivals` only if it was timed."""
    return {"run.mode": "timed" if result.get("arrivals") else "saturated"} | dict(flatten(result))


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < math.inf
