"""What a drive delivered, as the run went on."""

from collections.abc import Iterator, Mapping
from typing import Any

import altair as alt
import polars as pl

from flashlane.report.kit import Axis, Block, Figure, lines
from flashlane.report.kit.theme import GREEN, PURPLE
from flashlane.report.run.latency import time_unit
from flashlane.report.wording import duration

_OPS = {"read": "Reads", "write": "Writes"}
_COLOURS = {"Reads": GREEN, "Writes": PURPLE}
_RATES = [Axis("mb_per_s", "Throughput (MB/s)"), Axis("iops", "IOPS (requests/s)")]
_MOST_MARKED_POINTS = 30


def throughput_blocks(profile: Mapping[str, Any]) -> Iterator[Block]:
    if not (stretches := profile["throughput"]):
        return
    unit_s, unit = time_unit(stretches[-1]["start_s"] + stretches[-1]["length_s"])
    rows = pl.DataFrame(stretches).select(
        "iops",
        time=(pl.col("start_s") + pl.col("length_s") / 2) / unit_s,
        requests=pl.col("op").replace(_OPS),
        mb_per_s=pl.col("bytes_per_s") / 1e6,
    )
    time = Axis("time", f"Completion time ({unit})")
    is_sparse = rows["time"].n_unique() < _MOST_MARKED_POINTS
    panels = [
        lines(rows, time, it, "requests", colours=_COLOURS, points=is_sparse, height=180)
        for it in _RATES
    ]
    chart = alt.VConcatChart(vconcat=panels, spacing=24).resolve_scale(x="shared")
    stretch = duration(stretches[0]["length_s"] * 1e6)
    caption = (
        f"Each point covers the requests that completed within {stretch}. A buffered write "
        "completes before it is on flash."
    )
    yield Figure("throughput-over-time", "Throughput over time", chart, rows, caption)
