"""Where in the flash the work fell."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import altair as alt
import polars as pl

from flashlane.report.kit import Axis, Block, Figure
from flashlane.report.kit.charts import base
from flashlane.report.kit.theme import WIDTH

_COUNTS = {"reads": "Reads (pages)", "programs": "Programs (pages)", "erases": "Erases (blocks)"}
_MOST_ROWS, _MOST_COLUMNS = 32, 160
_MOST_ERASE_BARS = 100


def plane_blocks(detail: Mapping[str, Any], geometry: Mapping[str, Any]) -> Iterator[Block]:
    counts = {name: detail[f"plane_{name}"] for name in _COUNTS if any(detail[f"plane_{name}"])}
    if not counts:
        return
    per_die, channels = geometry["planes_per_die"], geometry["channels"]
    per_chip = geometry["dies_per_chip"] * per_die
    per_channel = geometry["chips_per_channel"] * per_chip
    # A drive of more planes than the page has room for is drawn in patches.
    tall, wide = math.ceil(channels / _MOST_ROWS), math.ceil(per_channel / _MOST_COLUMNS)
    number = pl.int_range(pl.len())
    place = pl.col("place")
    rows = (
        pl.DataFrame(counts)
        .group_by(
            channel=number // per_channel // tall * tall,
            place=number % per_channel // wide * wide,
            maintain_order=True,
        )
        .mean()
        .with_columns(
            chip=place // per_chip, die=place % per_chip // per_die, plane=place % per_die
        )
    )
    chips = range(0, per_channel, per_chip * math.ceil(geometry["chips_per_channel"] / 40))
    axis = alt.Axis(
        values=sorted({math.ceil(start / wide) * wide for start in chips}),
        labelExpr=f"floor(datum.value / {per_chip})",
        labelAngle=0,
        ticks=True,
        bandPosition=0,
    )
    cells = base().mark_rect(stroke="white", strokeWidth=1 if per_channel <= 64 else 0)
    cells = cells.encode(
        alt.X(
            "place:O", title="Chip on the channel (a cell for each plane, die by die)", axis=axis
        ),
        alt.Y("channel:O", title="Channel", axis=alt.Axis(labelOverlap=True)),
        tooltip=[
            *(
                Axis(level, level.title(), "d").tooltip()
                for level in ("channel", "chip", "die", "plane")
            ),
            *(Axis(name, _COUNTS[name], ",.0f").tooltip() for name in counts),
        ],
    )
    height = min(260, 26 * max(2, rows["channel"].n_unique()))
    legend = alt.Legend(
        orient="right", titleOrient="top", gradientLength=max(60, height - 20), format=",.6~r"
    )
    maps = [
        cells.encode(
            alt.Color(
                name,
                type="quantitative",
                title=_COUNTS[name],
                legend=legend,
                scale=alt.Scale(zero=True),
            )
        ).properties(width=min(WIDTH - 70, 120 * per_channel), height=height)
        for name in counts
    ]
    for upper in maps[:-1]:
        upper.encoding.x = upper.encoding.x.title(None)
    chart = alt.VConcatChart(vconcat=maps, spacing=20).resolve_scale(color="independent")
    caption = "Each scale starts at zero, so one colour all over means an even load."
    if tall * wide > 1:
        caption += f" A cell is the mean of up to {tall * wide} neighbouring planes."
    yield Figure("planes", "Load and wear by plane", chart, rows, caption)


def erase_blocks(detail: Mapping[str, Any]) -> Iterator[Block]:
    histogram = pl.DataFrame({"blocks": detail["erase_histogram"]}).with_row_index("erases")
    if histogram.height < 2:
        return
    used = histogram.filter(pl.col("blocks") > 0)
    step = math.ceil((used["erases"][-1] - used["erases"][0] + 1) / _MOST_ERASE_BARS)
    rows = used.group_by(pl.col("erases") // step * step, maintain_order=True).sum()
    rows = rows.with_columns(left=pl.col("erases") - 0.45, right=pl.col("erases") + (step - 0.55))
    blocks = Axis("blocks", "Blocks (count)", ",d")
    erases = Axis("erases", "Erases" if step == 1 else f"Erases (from, in steps of {step})", ",d")
    ticks = alt.Axis(format=",d", tickMinStep=1, grid=False)
    chart = (
        base()
        .mark_rect()
        .encode(
            Axis("left", "Times that a block was erased", zero=False)
            .x(nice=False, padding=20)
            .axis(ticks),
            blocks.y(),
            x2="right",
            y2=alt.datum(0),
            tooltip=[erases.tooltip(), blocks.tooltip()],
        )
    )
    yield Figure("erases", "Wear by block", chart.properties(height=200), rows)
