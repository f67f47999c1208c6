"""The curves of the leading designs. These do not average, so each is of one run."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import cycle

import polars as pl

from flashlane.report import curves
from flashlane.report.kit import Block, Figure, Notice, in_grey
from flashlane.report.kit.page import Chart
from flashlane.report.kit.theme import BLUE, GREEN, INK, ORANGE, PURPLE, SKY, VERMILION, YELLOW
from flashlane.study.plots import Style
from flashlane.study.report.scopes import MENU, MOST_EXPORTED_WORKLOADS, Scopes
from flashlane.study.store import Record

# The baseline's comes first.
_COLOURS = [ORANGE, BLUE, GREEN, PURPLE, SKY, INK, VERMILION, YELLOW]
_MOST_LEADERS = 6
PLOT_WIDTH = 640
_MOST_WORKLOADS = 100
_STEADY_POINTS_IN_ALL = 16_000
_MOST_STEADY_POINTS = 200


class Distributions:
    def __init__(self, scopes: Scopes, designs: Sequence[str] = ()) -> None:
        """Shows these designs, or else the leaders."""
        self._scopes, self._are_leaders = scopes, not designs
        designs = designs or scopes.leaders(_MOST_LEADERS)
        self._colours = dict(zip(designs, cycle(_COLOURS)))

    def tail_blocks(self, op: str, style: Style) -> Iterator[Block]:
        rows = self._rows(lambda record: curves.cdf_rows(record["detail"], op))
        requests = "requests" if op == "all" else f"{op}s"
        if rows.is_empty():
            yield Notice(f"No run has {requests} that took time, so there is no tail to draw.")
            return
        names = {it: style.relabelled(it) for it in self._colours}
        rows = rows.with_columns(pl.col("design").replace(names))
        colours = {names[design]: it for design, it in self._colours.items()}
        titles = style.x_label, next(iter(style.y_labels), None)
        tail = curves.tail_chart(rows, "design", colours, PLOT_WIDTH, *titles)
        chart = in_grey(tail) if style.is_grey else tail
        caption = "The slower half, down to one request in 10,000."
        title = f"The tail of latency, for {requests}"
        yield self._figure(style.name, title, chart, rows, caption)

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
        if self._are_leaders and len(results.designs) > len(self._colours):
            caption += f" Shown: the baseline and {len(self._colours) - 1} leading designs."
        if len(self._colours) > 1:
            caption += " Equal curves hide each other."
        if results.table["seed"].n_unique() > 1:
            caption += " Each curve is of the first seed."
        exported = pl.col(MENU).is_in(
            list(self._scopes.workloads.values())[:MOST_EXPORTED_WORKLOADS]
        )
        return Figure(name, title, chart, rows, caption, [MENU, "mode"], exported)
