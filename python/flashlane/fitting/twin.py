"""The outcome of a fit: the drive, its errors, and its device file."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median
from textwrap import wrap
from typing import Any

from flashlane._engine import Device
from flashlane.core.amounts import counted
from flashlane.core.nested import flatten
from flashlane.fitting.cliff import Curve
from flashlane.fitting.metrics import TARGETS, kind_of

SCHEMA = 1
"""The version of the JSON that a fit prints."""

DATASHEET_TOLERANCE = 0.05
_DATASHEET_NOTE = "It was fitted to a datasheet alone, which determines little beyond its figures."


@dataclass(frozen=True)
class Twin:
    """A drive that was fitted to measurements, and how near it comes."""

    device: Device
    model: str
    source: str
    points: Sequence[Mapping[str, Any]]
    """For each row: job, tenant, metric, use, measured, simulated, and the relative error."""
    origins: Mapping[str, str]
    """For each key in the device file: given, fitted or undetermined."""
    method: Sequence[str]
    """How the jobs were shortened, and how long the search was."""
    _is_from_datasheet: bool = False
    _curves: Mapping[str, tuple[Curve, Curve]] = field(default_factory=dict)
    """Each curve of bandwidth against bytes written, as measured and as simulated."""

    @property
    def errors(self) -> list[dict[str, Any]]:
        """The median and the worst size of error, for each use and kind of figure."""
        rows = []
        for use in ("test", "fit"):
            for kind, target in TARGETS.items():
                alike = (
                    it for it in self.points if (it["use"], kind_of(it["metric"])) == (use, kind)
                )
                if sizes := [abs(it["error"]) for it in alike]:
                    row = {"use": use, "figures": kind, "points": len(sizes), "target": target}
                    rows.append(row | {"median": median(sizes), "worst": max(sizes)})
        return rows

    @property
    def misses(self) -> list[str]:
        if self._is_from_datasheet:
            return [
                f"{it['job'].removeprefix('datasheet: ')} is off by {it['error']:+.1%}"
                for it in self.points
                if abs(it["error"]) > DATASHEET_TOLERANCE
            ]
        return [
            f"{it['figures']} is off by {it['median']:.1%} on the {it['use']} rows"
            for it in self.errors
            if it["target"] and it["median"] > it["target"]
        ]

    @property
    def quality(self) -> str:
        """`good`, `poor`, or `untested` if no `test` row has a target."""
        if self.misses:
            return "poor"
        is_tested = any(it["use"] == "test" and it["target"] for it in self.errors)
        return "good" if is_tested else "untested"

    @property
    def verdict(self) -> str:
        if self._is_from_datasheet:
            return self._datasheet_verdict()
        if self.quality == "poor":
            return f"The fit is poor: in the median, {'; '.join(self.misses)}."
        if self.quality == "untested":
            return "The fit is untested: no throughput or read latency was kept back to check it."
        text = "The fit is good: each median error on the test rows is within its target."
        loose = [it["figures"] for it in self.errors if it["use"] == "test" and it["median"] > 0.2]
        return text + (f" Do not rely on its {' or '.join(loose)}." if loose else "")

    def _datasheet_verdict(self) -> str:
        worst = max(abs(it["error"]) for it in self.points)
        outcome = f"The twin is within {worst:.1%} of the datasheet, and otherwise untested."
        if self.misses:
            outcome = f"The fit is poor: {'; '.join(self.misses)}."
        undetermined = [*self.origins.values()].count("undetermined")
        return (
            f"{outcome} A datasheet determines little: {counted(len(self.points), 'figure')} "
            f"cannot fix {len(self.origins)} keys, and {undetermined} of them are undetermined. "
            "Latency under load, tails, mixed workloads and write amplification are guesses. "
            "Measure the drive before you rely on them."
        )

    def worst(self, count: int) -> list[Mapping[str, Any]]:
        """The points with the largest factor between the measured and the simulated figure."""
        return sorted(
            self.points, key=lambda it: min(1 + it["error"], 1 / (1 + it["error"] or 1e-9))
        )[:count]

    def to_dict(self) -> dict[str, Any]:
        """The object that `flashlane fit --json` prints."""
        return {
            "schema": SCHEMA,
            "quality": self.quality,
            "verdict": self.verdict,
            "errors": self.errors,
            "points": [*self.points],
            "origins": dict(self.origins),
            "method": [*self.method],
            "device": self.device.to_dict(),
        }

    def to_toml(self) -> str:
        """The device file. It depends on no `test` row, so it holds no errors."""
        notes = [
            "Each key was given, was fitted, or is undetermined by the measurements and so has a "
            "usual value, as have the keys left out. Fitted keys reproduce the figures, and need "
            "not be the hardware's own.",
            *([_DATASHEET_NOTE] if self._is_from_datasheet else []),
            *([f"Measurements: {_one_line(self.source)}"] if self.source else []),
        ]
        lines = [f"# A twin of {_one_line(self.model)}, made by `flashlane fit`."]
        for note in notes:
            lines += ["#", *(f"# {it}" for it in wrap(note, 98))]
        tables: dict[str, list[str]] = {}
        for key, value in flatten(self.device.to_dict()):
            if key in self.origins:
                table, _, name = key.rpartition(".")
                setting = f"{name} = {json.dumps(value, ensure_ascii=False)}"
                tables.setdefault(table, []).append(f"{setting:<35} # {self.origins[key]}")
        for table, settings in tables.items():
            lines += ["", f"[{table}]", *settings]
        return "\n".join(lines) + "\n"


def _one_line(text: str) -> str:
    return "".join(it if it.isprintable() else " " for it in text)
