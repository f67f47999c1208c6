"""When a run's requests were slow, and why. `Profile` in the drive crate describes the input."""

from collections.abc import Iterator, Mapping
from typing import Any

import altair as alt
import polars as pl

from flashlane.report import curves
from flashlane.report.kit import Axis, Block, Column, Figure, Table, bars, lines
from flashlane.report.kit.theme import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    PURPLE,
    SKY,
    VERMILION,
    YELLOW,
)
from flashlane.report.wording import duration

# In the order of the request log's columns, whose `queue_ns` holds the first two.
PARTS = {
    "Host queue": GREY,
    "Controller": GREEN,
    "Link": PURPLE,
    "Behind collection, folding or merges": VERMILION,
    "Behind other requests": ORANGE,
    "Transfer": SKY,
    "Cell": BLUE,
    "Waiting for power": YELLOW,
    "Read retries": INK,
}
# These are shown only where they take any time.
_RARE_PARTS = ["Waiting for power", "Read retries"]
_OPS = {"all": "All requests", "read": "Reads", "write": "Writes", "flush": "Flushes"}
_GROUPS = {"mean_us": "mean", "slowest_us": "slowest 1%"}
_STATISTICS = {"max": "Maximum", "p99": "99th percentile", "mean": "Mean"}
_TIME_UNITS = [(7200, 3600, "h"), (600, 60, "min"), (2, 1, "s"), (0, 1e-3, "ms")]


def breakdown_blocks(profile: Mapping[str, Any]) -> Iterator[Block]:
    breakdowns = profile["breakdowns"]
    if len(breakdowns) == 2:  # Only reads or only writes, which "all" would repeat.
        breakdowns = breakdowns[1:]
    groups = {
        f"{_OPS[breakdown['op']]}, {label}": breakdown[key]
        for key, label in _GROUPS.items()
        for breakdown in breakdowns
        if any(breakdown[key])
    }
    if not groups:
        return
    rows = pl.DataFrame(
        {"requests": name, "part": part, "time": time_us, "share": time_us / sum(times_us)}
        for name, times_us in groups.items()
        for part, time_us in zip(PARTS, times_us, strict=True)
    )
    absent = [part for part in _RARE_PARTS if not rows.filter(part=part)["time"].sum()]
    rows = rows.filter(~pl.col("part").is_in(absent))
    share, time = Axis("share", "Share of the latency (%)", ".1%"), Axis("time", "Time (µs)")
    chart = bars(
        rows,
        "requests",
        share,
        "part",
        stacked=True,
        colours=PARTS,
        tooltips=[time.tooltip()],
        sideways=True,
    )
    chart = chart.encode(share.x(domain=[0, 1]).stack("zero"))
    caption = "A request of several pages is followed along the page that finished last."
    yield Figure("breakdown", "The parts of the latency", chart, rows, caption)

    table = pl.DataFrame(
        [(name, *times_us, sum(times_us)) for name, times_us in groups.items()],
        ["Requests", *PARTS, "Latency"],
        orient="row",
    ).drop(absent)
    times = [Column(name, f"{name} (µs)", ",.1f") for name in table.columns[1:]]
    caption = "The parts sum to the latency. --requests logs them, with the first two as one."
    yield Table(table, [Column("Requests", "Requests"), *times], caption)


def time_unit(span_s: float) -> tuple[float, str]:
    """The unit for an axis of this length: its seconds, and its name."""
    return next((size, name) for least, size, name in _TIME_UNITS if span_s >= least)


def over_time_blocks(profile: Mapping[str, Any]) -> Iterator[Block]:
    if not profile["over_time"]:
        return
    stretches = pl.DataFrame(profile["over_time"])
    span_s = profile["over_time"][-1]["start_s"]
    unit_s, unit = time_unit(span_s)
    rows = (
        stretches.with_columns(time=pl.col("start_s") / unit_s)
        .rename(_STATISTICS)
        .unpivot(list(_STATISTICS.values()), index=["op", "time"], variable_name="statistic")
        .filter(pl.col("value") > 0)
    )
    time = Axis("time", f"Arrival time ({unit})")
    colours = dict(zip(_STATISTICS.values(), [GREY, ORANGE, BLUE], strict=True))
    panels = []
    for op in sorted(set(rows["op"])):
        own = rows.filter(op=op)
        latency = Axis("value", f"{op.title()} latency (µs, log scale)", log=True)
        is_sparse = own["time"].n_unique() < 30
        panel = lines(
            rows, time, latency, "statistic", colours=colours, points=is_sparse, height=200
        )
        panels.append(panel.transform_filter(f"datum.op == '{op}'"))
    if panels:
        chart = alt.VConcatChart(vconcat=panels, spacing=24).resolve_scale(x="shared")
        stretch = duration(profile["stretch_s"] * 1e6)
        caption = f"Each point covers the requests that arrived within {stretch}."
        yield Figure("latency-over-time", "Latency over time", chart, rows, caption)


def cdf_blocks(detail: Mapping[str, Any]) -> Iterator[Block]:
    parts = [
        curves.cdf_rows(detail, op).with_columns(requests=pl.lit(name)) for op, name in _OPS.items()
    ]
    has_one_op = sum(part.height > 0 for part in parts) == 2  # "All" would repeat it.
    rows = pl.concat(parts[1:] if has_one_op else parts)
    if not rows.is_empty():
        colours = dict(zip(_OPS.values(), [INK, GREEN, PURPLE, ORANGE], strict=True))
        if not parts[-1].height:
            del colours[_OPS["flush"]]
        chart = curves.cdf_chart(rows, "requests", colours)
        yield Figure("latency-cdf", "Distribution of latency", chart, rows, curves.CDF_CAPTION)
