"""The curves that the reports of a run and of a study share."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import altair as alt
import polars as pl

from flashlane.report.kit import Axis, lines
from flashlane.report.kit.charts import Colours
from flashlane.report.kit.theme import HALF_WIDTH

CDF_CAPTION = "The right-hand chart opens up the slower half, down to one request in 10,000."
STEADY_CAPTION = (
    "The workload is replayed round after round. RT-SST is the mean response time since the start, "
    "RT-REP the mean since the round began, and GC-SST the rate of collections since the start."
)

_LATENCY = Axis("latency", "Latency (µs, log scale)", log=True)
_WRITTEN = Axis("drive_writes", "Data written (drive capacities)")
_STEADY = [
    Axis("rt_sst_us", "RT-SST (µs)", zero=False),
    Axis("rt_rep_us", "RT-REP (µs)", zero=False),
    Axis("gc_sst_per_s", "GC-SST (collections/s)"),
    Axis("write_amplification", "Write amplification (flash/host)", zero=False),
]


def cdf_rows(detail: Mapping[str, Any], kind: str) -> pl.DataFrame:
    """The CDF of `all`, `read` or `write` latencies, without zeros, which a log scale lacks."""
    latencies = detail["latency_cdf"][f"{kind}_us"]
    columns = {"latency": latencies, "share": detail["latency_cdf"]["shares"][: len(latencies)]}
    return pl.DataFrame(columns, dict.fromkeys(columns, pl.Float64)).filter(pl.col("latency") > 0)


def cdf_chart(rows: pl.DataFrame, series: str, colours: Colours) -> alt.HConcatChart:
    within = Axis("share", "Requests at or below that latency (%)", ".2~%")
    body = lines(rows, _LATENCY, within, series, colours=colours, width=HALF_WIDTH)
    return alt.HConcatChart(
        hconcat=[body, tail_chart(rows, series, colours, HALF_WIDTH)], spacing=32
    )


def tail_chart(
    rows: pl.DataFrame,
    series: str,
    colours: Colours,
    width: int,
    x_title: str | None = None,
    y_title: str | None = None,
) -> alt.LayerChart:
    latency = replace(_LATENCY, title=x_title or _LATENCY.title)
    beyond = Axis("beyond", y_title or "Requests above it (%, log scale)", ".2~%", log=True)
    tail = lines(rows, latency, beyond, series, colours=colours, width=width)
    tail = tail.transform_filter("datum.share >= 0.5 && datum.share < 1")
    return tail.transform_calculate(beyond="1 - datum.share")


def steady_rows(summary: Mapping[str, Any], most_points: int) -> pl.DataFrame:
    """No rows for a run that wrote nothing, or had no steady state."""
    fields = [axis.field for axis in [_WRITTEN, *_STEADY]]
    steady = summary["steady_state"]
    has_curves = steady and steady["drive_writes"]
    columns: dict[str, Any] = {
        field: steady["curves"][field] if has_curves else [] for field in fields
    }
    rows = pl.DataFrame(columns, dict.fromkeys(fields, pl.Float64))
    if not any(rows[axis.field].sum() for axis in _STEADY):
        return rows.clear()
    return rows.reverse().gather_every(-(-rows.height // most_points) or 1).reverse()


def steady_chart(rows: pl.DataFrame, series: str | None, colours: Colours) -> alt.ConcatChart:
    panels = [
        lines(rows, _WRITTEN, y, series, colours=colours, width=HALF_WIDTH, height=210)
        for y in _STEADY
        if rows[y.field].sum()
    ]
    return alt.ConcatChart(concat=panels, columns=2, spacing=32)
