"""A study's table as arrays, by design, workload and seed."""

import numpy as np
import polars as pl

from flashlane.study.measures import Measure
from flashlane.study.results import StudyResults
from flashlane.study.statistics import Flags, Floats

_AXES = ("design", "workload", "seed")


class Samples:
    def __init__(self, results: StudyResults) -> None:
        self.table, self.modes = results.table, results.modes
        columns = [self.table[name].cast(pl.String) for name in _AXES]
        labels = [it.unique(maintain_order=True) for it in columns]
        self.designs: list[str] = labels[0].to_list()
        self.workloads: list[str] = labels[1].to_list()
        self.seeds = len(labels[2])
        self._shape = [len(it) for it in labels]
        self._places = [
            column.cast(pl.Enum(its)).to_physical().to_numpy()
            for column, its in zip(columns, labels, strict=True)
        ]
        self._found: dict[Measure, Floats] = {}

    def of(self, measure: Measure) -> Floats:
        """NaN where a run lacks the result, or is `outrun`. No time taken is an infinite rate."""
        if measure not in self._found:
            values = self._spread(self._column(measure.result), measure.mode(self.modes))
            if measure.is_rate and measure.result in self.table.columns:
                took_no_time = (
                    self._spread(self._column("duration_s"), measure.mode(self.modes)) == 0
                )
                values[np.isnan(values) & took_no_time] = np.inf
            values[self.outrun(measure)] = np.nan
            self._found[measure] = values
        return self._found[measure]

    def outrun(self, measure: Measure) -> Flags:
        """By design and workload: whether this result only measures the workload's length."""
        modes = [measure.mode(self.modes)] if measure.includes_queueing else []
        return self.any_run("arrivals.outran_drive", modes=modes)

    def any_run(self, name: str, value: bool = True, modes: list[str] | None = None) -> Flags:
        """By design and workload: whether some run has this value. An `error` counts as true."""
        flag = pl.col(name).is_not_null() if name == "error" else self._column(name)
        found = np.zeros(self._shape[:2], dtype=bool)
        for mode in self.modes if modes is None else modes:
            found |= (self._spread(flag, mode) == value).any(axis=-1)
        return found

    def _column(self, name: str) -> pl.Expr:
        return pl.col(name) if name in self.table.columns else pl.lit(None)

    def _spread(self, figure: pl.Expr, mode: str) -> Floats:
        column = self.table.select("mode", value=figure.cast(pl.Float64, strict=False))["value"]
        chosen = (self.table["mode"] == mode).to_numpy()
        values = np.full(self._shape, np.nan)
        values[tuple(it[chosen] for it in self._places)] = column.to_numpy()[chosen]
        return values
