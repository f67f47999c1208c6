"""The curves of the leading designs. These do not average, so each is of one run."""

from collections.abc import Callable, Iterator
from functools import cached_property

import polars as pl

from flashlane.report import curves
from flashlane.report.kit import Block, Figure
from flashlane.report.kit.page import Chart
from flashlane.report.kit.theme import BLUE, GREEN, INK, ORANGE, PURPLE, SKY
from flashlane.study.report.scopes import MENU, MOST_EXPORTED_WORKLOADS, Scopes
from flashlane.study.store import Record

# The baseline's comes first.
_COLOURS = [ORANGE, BLUE, GREEN, PURPLE, SKY, INK]
_MOST_WORKLOADS = 100
_STEADY_POINTS_IN_ALL = 16_000
_MOST_STEADY_POINTS = 200


class Distributions:
    def __init__(self, scopes: Scopes) -> None:
        self._scopes = scopes
        self._colours = dict(zip(scopes.leaders(len(_COLOURS)), _COLOURS, strict=False))

    def latency_blocks(self) -> Iterator[Block]:
        rows = self._rows(lambda record: curves.cdf_rows(record["detail"], "all"))
        if not rows.is_empty():
            chart = curves.cdf_chart(rows, "design", self._colours)
            yield self._figure(
                "latency-cdf", "Distribution of latency", chart, rows, curves.CDF_CAPTION
            )

    def steady_blocks(self) -> Iterator[Block]:
        points = min(_MOST_STEADY_POINTS, _STEADY_POINTS_IN_ALL // max(1, len(self._runs)))
        rows = self._rows(lambda record: curves.steady_rows(record["summary"], points))
        if not rows.is_empty():
            chart = curves.steady_chart(rows, "design", self._colours)
            yield self._figure(
                "steady-state", "The way to steady state", chart, rows, curves.STEADY_CAPTION
            )

    @cached_property
    def _runs(self) -> list[tuple[dict[str, str], Record]]:
        results, labels = self._scopes.results, self._scopes.workloads
        runs = results.table.filter(
            pl.col("error").is_null(),
            pl.col("design").is_in(list(self._colours)),
            pl.col("workload").is_in(list(labels)[:_MOST_WORKLOADS]),
        ).unique(["workload", "mode", "design"], keep="first", maintain_order=True)
        return [
            (
                {MENU: labels[run["workload"]], "mode": run["mode"], "design": run["design"]},
                results.stored(run),
            )
            for run in runs.iter_rows(named=True)
        ]

    def _rows(self, curve: Callable[[Record], pl.DataFrame]) -> pl.DataFrame:
        parts = [
            curve(record).with_columns(pl.lit(value).alias(name) for name, value in labels.items())
            for labels, record in self._runs
        ]
        return pl.concat(parts) if parts else pl.DataFrame()

    def _figure(
        self, name: str, title: str, chart: Chart, rows: pl.DataFrame, caption: str
    ) -> Figure:
        results = self._scopes.results
        if len(results.designs) > len(self._colours):
            caption += f" Shown: the baseline and the best {len(self._colours) - 1} other designs."
        if len(self._colours) > 1:
            caption += " Equal curves hide each other."
        if results.table["seed"].n_unique() > 1:
            caption += " Each curve is of the first seed."
        exported = pl.col(MENU).is_in(
            list(self._scopes.workloads.values())[:MOST_EXPORTED_WORKLOADS]
        )
        return Figure(name, title, chart, rows, caption, [MENU, "mode"], exported)
