"""The table of a sweep, built as runs finish, in any order."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from flashlane.core.nested import flatten
from flashlane.diagnostics import UNKNOWN, Diagnostic
from flashlane.study.drives import drive_columns, policies_bytes, with_runs_share
from flashlane.study.local import Outcome
from flashlane.study.measures import COSTS
from flashlane.study.results import STEM
from flashlane.study.runs import Run
from flashlane.study.spec import Study

_CHUNK_ROWS = 4096
_NUMBER = "number"
_OPTIONAL_GROUPS = (
    "ageing",
    "array",
    "emulation",
    "arrivals",
    "buffer",
    "energy",
    "fallbacks",
    "host_layer",
    "lifetime",
    "map_cache",
    "slc",
    "steady_state",
    "streams",
    "tenants",
    "tenant_fairness",
    "slowdown",
    "zones",
)
# The wall time is left out, so that a study always gives the same table.
_NO_FIGURES = ("schema", "device", "run")
_VERSIONS = ("schema", "run.version")


class TableBuilder:
    def __init__(self, study: Study) -> None:
        self._kinds: dict[str, Any] = {"workload": pl.String, "mode": pl.String, "seed": pl.Int64}
        if any(settings.seed >= 2**63 for settings in study.settings):
            self._kinds["seed"] = pl.UInt64
        self._kinds["variant"] = pl.String
        for key, values in (study.grid.values | study.workload_values).items():
            self._kinds[key] = _kind({*map(type, values)})
        if study.workload_values:
            self._kinds[STEM] = pl.String
        self._kinds |= {"design": pl.String, "class": pl.String, "synthetic": pl.Boolean}
        self._kinds |= dict.fromkeys(["error", "warnings"], pl.String)
        self._kinds |= {"random": pl.Boolean} | dict.fromkeys(COSTS, pl.Int64)
        self._drives: dict[tuple[str, int], dict[str, Any]] = {}
        self._rows: list[dict[str, Any]] = []
        self._chunks: list[pl.DataFrame] = []
        # For each set of columns, its first run. These fix the order of the columns.
        self._layouts: dict[tuple[str, ...], int] = {}
        # For each sort of note or warning: its first run, its count, and that run's message.
        self._examples: dict[tuple[object, ...], tuple[int, int, Diagnostic]] = {}

    def add(self, run: Run, outcome: Outcome) -> None:
        row: dict[str, Any] = dict.fromkeys(self._kinds) | {
            "workload": run.workload.entry.name,
            "mode": run.settings.mode,
            "seed": run.settings.seed,
            "variant": run.design.variant,
            "design": run.design.label,
            "class": run.workload.workload_class,
            "synthetic": run.workload.workload.is_generated,
        }
        entry, drive = run.workload.entry, (run.design.label, run.design.device.capacity_bytes)
        for key, value in (run.design.values | entry.values).items():
            row[key] = str(value) if self._kinds[key] == pl.String else value
        if entry.values:
            row[STEM] = entry.stem
        if drive not in self._drives:
            self._drives[drive] = drive_columns(run.design.device)
        row |= self._drives[drive]
        row["random"] |= run.settings.fast_forward
        if isinstance(outcome, Diagnostic):
            row["error"] = str(outcome)
            self._count("warning", run, outcome.after("failed: "))
        else:
            summary = outcome["summary"]
            row["warnings"] = "; ".join(outcome["warnings"]) or None
            row |= _figures(summary)
            row["dram_bytes"] += policies_bytes(summary)
            row |= {"schema": summary["schema"], "run.version": summary["run"]["version"]}
            for kind in ("note", "warning"):
                for diagnostic in outcome[f"{kind}s"]:
                    self._count(kind, run, diagnostic)
        layout = tuple(row)
        self._layouts[layout] = min(self._layouts.get(layout, run.number), run.number)
        self._rows.append(row | {"run.key": run.key, _NUMBER: run.number})
        if len(self._rows) == _CHUNK_ROWS:
            self._flush()

    def table(self) -> pl.DataFrame:
        self._flush()
        self._chunks = [pl.concat(self._chunks, how="diagonal_relaxed")]
        layouts = sorted(self._layouts, key=self._layouts.__getitem__)
        columns = dict.fromkeys(column for layout in layouts for column in layout)
        table = self._chunks[0].sort(_NUMBER)
        table = table.select(*sorted(columns, key=_VERSIONS.__contains__), "run.key")
        # A figure that no run has is still a number.
        return with_runs_share(table.with_columns(pl.col(pl.Null).cast(pl.Float64))).rechunk()

    def examples(self, kind: str) -> list[Diagnostic]:
        """One example of each sort of note or warning, with how many runs had it."""
        found = sorted(example for sort, example in self._examples.items() if sort[0] == kind)
        return [
            it if count == 1 else it.after(f"{count:,} runs, such as ") for _, count, it in found
        ]

    def _count(self, kind: str, run: Run, diagnostic: Diagnostic) -> None:
        # Without a code, only the very same words are of one sort.
        code = str(diagnostic) if diagnostic.code == UNKNOWN else diagnostic.code
        sort = kind, code, diagnostic.place and diagnostic.place.file, *diagnostic.settings
        first, count, example = self._examples.get(sort, (run.number, 0, diagnostic))
        if run.number <= first:
            first, example = run.number, diagnostic.after(f"{run}: ")
        self._examples[sort] = first, count + 1, example

    def _flush(self) -> None:
        if self._rows:
            chunk = pl.from_dicts(
                self._rows, schema_overrides=self._kinds, infer_schema_length=None
            )
            self._chunks.append(chunk)
            self._rows = []


def _figures(summary: Mapping[str, Any]) -> dict[str, Any]:
    figures = flatten({name: it for name, it in summary.items() if name not in _NO_FIGURES})
    return {
        name: value
        for name, value in figures
        if not isinstance(value, list)
        and not (value is None and name.rpartition(".")[2] in _OPTIONAL_GROUPS)
    }


def _kind(types: set[type]) -> Any:
    if types == {bool}:
        return pl.Boolean
    if types == {int}:
        return pl.Int64
    return pl.Float64 if types <= {int, float} else pl.String
