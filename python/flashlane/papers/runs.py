"""The runs of an experiment, as claims and figures query them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

from flashlane.diagnostics import Diagnostic, FileError
from flashlane.study.results import load_results
from flashlane.study.store import Record, Store

Row = dict[str, Any]

IOPS = "iops"
WRITE_THROUGHPUT = "throughput_bytes_per_s.write"
RESPONSE = "latency_us.all.mean"
ERASES = "flash.erases"
OVERLOADED = "arrivals.outran_drive"


@dataclass(frozen=True)
class Runs:
    """Rows of a sweep's table. A design labelled `MLC, D` has the `drive` MLC and is called `D`."""

    rows: list[Row]

    @staticmethod
    def load(folder: Path) -> "Runs":
        rows = load_results(folder).table.to_dicts()
        for row in rows:
            row["drive"], _, row["design"] = row["design"].rpartition(", ")
            row["design"] = row["design"].rpartition("=")[2]
            row["folder"] = folder
        return Runs(rows)

    def where(self, column: str, *wanted: object) -> "Runs":
        return replace(self, rows=[row for row in self.rows if row[column] in wanted])

    def without(self, column: str, *unwanted: object) -> "Runs":
        return replace(self, rows=[row for row in self.rows if row[column] not in unwanted])

    def first_seed(self) -> "Runs":
        return self.where("seed", *self.distinct("seed")[:1])

    def distinct(self, column: str) -> list[Any]:
        return list(dict.fromkeys(row[column] for row in self.rows))

    def by(self, *columns: str) -> dict[str, "Runs"]:
        """Groups, named by their values in these columns."""
        groups: dict[str, list[Row]] = {}
        for row in self.rows:
            groups.setdefault(" ".join(row[column] for column in columns), []).append(row)
        return {name: Runs(rows) for name, rows in groups.items()}

    def samples(self, figure: str, design: str) -> dict[str, list[float]]:
        """By workload, a value for each seed.

        A figure is a column, or a sum such as `flash.reads+flash.programs`. Rates come from the
        saturated runs and all else from the timed ones, if there are both.
        """
        is_rate = figure.endswith((IOPS, WRITE_THROUGHPUT))
        modes = self._index.get(design, {})
        rows = modes.get("saturated" if is_rate else "timed") or next(iter(modes.values()), [])
        found: dict[str, list[float]] = {}
        for row in rows:
            if None not in (terms := [row[term] for term in figure.split("+")]):
                found.setdefault(row["workload"], []).append(sum(terms))
        return found

    def values(self, figure: str, design: str) -> dict[str, float]:
        """By workload, the mean over seeds."""
        return {workload: fmean(it) for workload, it in self.samples(figure, design).items()}

    def ratios(self, figure: str, design: str, baseline: str) -> dict[str, float]:
        return divided(self.values(figure, design), self.values(figure, baseline))

    def means(self, figure: str, baseline: str | None = None) -> dict[str, float]:
        """By design: the mean over workloads of the figure, or of its ratio to the baseline's."""
        found = {
            design: self.ratios(figure, design, baseline)
            if baseline
            else self.values(figure, design)
            for design in self._index
        }
        return {design: fmean(values.values()) for design, values in found.items() if values}

    @cached_property
    def _index(self) -> dict[str, dict[str, list[Row]]]:
        index: dict[str, dict[str, list[Row]]] = {}
        for row in self.rows:
            index.setdefault(row["design"], {}).setdefault(row["mode"], []).append(row)
        return index


def stored(row: Row) -> Record:
    """All of a run, with its curves and distributions."""
    record = Store(row["folder"]).load(row["run.key"])
    if record is None:
        problem = f"a run stored in {row['folder']} is lost"
        raise FileError(Diagnostic("run-lost", problem, "run the same command again"))
    return record


def divided(values: Mapping[str, float], bases: Mapping[str, float]) -> dict[str, float]:
    """A case whose base is missing or zero has no ratio."""
    return {case: value / bases[case] for case, value in values.items() if bases.get(case)}


def only(cases: Mapping[str, float], wanted: Collection[str]) -> dict[str, float]:
    return {case: value for case, value in cases.items() if case in wanted}


def request_bytes(row: Row) -> float:
    return float(row["requests.read_bytes"] + row["requests.write_bytes"]) / int(
        row["requests.total"]
    )
