"""The results that a study can ask about, and what they are called in a sentence."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from flashlane.core.amounts import format_bytes, format_duration, format_energy
from flashlane.core.device import load_device
from flashlane.core.nested import flatten
from flashlane.core.simulation import RunSettings
from flashlane.diagnostics import InputError
from flashlane.io.workload import open_workload
from flashlane.sim.run import run_workload

COSTS = ("raw_flash_bytes", "capacity_bytes", "dram_bytes")
"""Results that a study adds to those of a run."""
IN_MODE = r"(?:\s+in\s+(?P<mode>timed|saturated))?"
_NAMES = {
    "iops": ("IOPS", "requests/s"),
    "arrivals.offered_iops": ("offered load", "requests/s"),
    "latency_us.all.mean": ("mean response time", "µs"),
    "throughput_bytes_per_s.read": ("read throughput", "bytes/s"),
    "throughput_bytes_per_s.write": ("write throughput", "bytes/s"),
    "write_amplification": ("write amplification", "flash/host"),
    "requests.total": ("requests", ""),
    "gc.moved_pages": ("GC moves", "pages"),
    "flash.erases": ("erases", "blocks"),
    "energy.total_j": ("energy", "J"),
    "energy.per_request_j": ("energy per request", "J"),
    "energy.mean_power_w": ("mean power", "W"),
    "endurance.tbw_bytes": ("TBW", "bytes"),
    "endurance.dwpd": ("DWPD", ""),
    "endurance.years": ("lifetime", "years"),
    "media.retries": ("read retries", ""),
    "capacity_bytes": ("capacity", "bytes"),
    "raw_flash_bytes": ("raw flash", "bytes"),
    "dram_bytes": ("DRAM", "bytes"),
    "mapping_table.bytes": ("mapping table", "bytes"),
}
_STATISTICS = {"p50": "median", "p999": "p99.9", "p9999": "p99.99", "max": "longest"}


@dataclass(frozen=True)
class Measure:
    """A column of the results, in the runs of one mode."""

    result: str
    given_mode: str | None = None

    @property
    def name(self) -> str:
        return f"{self.result} in {self.given_mode}" if self.given_mode else self.result

    @property
    def is_rate(self) -> bool:
        return bool(re.search(r"(^|\.)(iops$|throughput_bytes_per_s)", self.result))

    @property
    def includes_queueing(self) -> bool:
        """Then it grows without bound in a run whose arrivals outran the drive."""
        return bool(re.search(r"(^|\.)(latency_us\.|slowdown$|tenant_fairness$)", self.result))

    @property
    def words(self) -> str:
        """As in "it has 5% less ..."."""
        return _described(self.result)[0] + (f" ({self.given_mode})" if self.given_mode else "")

    @property
    def unit(self) -> str:
        return _described(self.result)[1]

    @property
    def heading(self) -> str:
        is_name = self.words.startswith((self.result, "p99"))
        return self.words if is_name else self.words[0].upper() + self.words[1:]

    def title(self, unit: str | None = None) -> str:
        """For an axis or a column, in its own unit or another."""
        unit = unit or self.unit
        return f"{self.heading} ({unit})" if unit else self.heading

    def amount(self, value: float) -> str:
        if self.unit == "µs":
            return format_duration(value / 1e6)
        if self.unit == "J":
            return format_energy(value)
        if self.unit in ("W", "years"):
            return f"{value:,.4g} {self.unit}"
        if self.unit.startswith("bytes"):
            return format_bytes(value) + self.unit.removeprefix("bytes")
        return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"

    def mode(self, modes: Sequence[str]) -> str:
        """Rates measure the drive only when it is saturated, and latencies only when it is not."""
        best = self.given_mode or ("saturated" if self.is_rate else "timed")
        return best if best in modes else modes[0]

    def check(self, modes: Sequence[str]) -> None:
        """Refuses what no run of a study in these modes can have."""
        if self.given_mode not in (None, *modes):
            problem = f"the study has no {self.given_mode} runs"
            raise InputError("no-such-mode", problem, f'add "{self.given_mode}" to modes')
        figures, groups = _known_results()
        if self.result not in figures and not self.result.startswith(groups):
            raise unknown_result(self.result, figures)


IOPS, RESPONSE_TIME = Measure("iops"), Measure("latency_us.all.mean")


def unknown_result(result: str, known: Sequence[str]) -> InputError:
    near = [it for it in known if it.startswith(f"{result}.")][:5]
    near = near or difflib.get_close_matches(result, known, n=1, cutoff=0.5)
    remedy = f"did you mean {' or '.join(near)}?" if near else "name a column of results.csv"
    return InputError("unknown-result", f"there is no result {result!r:.80}", remedy)


@cache
def _known_results() -> tuple[list[str], tuple[str, ...]]:
    """The figures that every run has, and the starts of those that only some runs have."""
    workload = open_workload("synthetic:requests=16", {})
    summary = run_workload(load_device("hu2013"), workload, RunSettings()).summary
    groups = {"tenants", "policy", *(name for name, value in summary.items() if value is None)}
    figures = [name for name, _ in flatten(summary) if not name.startswith(("device.", "run."))]
    return [*figures, *COSTS], tuple(f"{group}." for group in groups)


def _described(result: str) -> tuple[str, str]:
    if found := re.fullmatch(
        r"tenants\.(.+?)\.((latency_us|iops|through|write_|slow|energy).*)", result
    ):
        words, unit = _described(found[2])
        return f"{words} of {found[1]}", unit
    if result in _NAMES:
        return _NAMES[result]
    if found := re.fullmatch(r"latency_us\.(\w+)\.(\w+)", result):
        op = "" if found[1] == "all" else f"{found[1]} "
        return f"{_STATISTICS.get(found[2], found[2])} {op}latency", "µs"
    if re.search(r"_us(\.|$)", result):
        return result, "µs"
    return result, "bytes" if re.search(r"(?<!amplification)[._]bytes(_written)?$", result) else ""
