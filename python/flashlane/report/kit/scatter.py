"""Scatter plots whose points carry labels that do not collide."""

import math
from collections.abc import Sequence
from dataclasses import replace

import altair as alt
import polars as pl

from flashlane.report.kit.charts import Axis, base

PADDING_PX = 22
_CHARACTER_PX, _LINE_PX, _GAP_PX, _DOT_PX = 8.0, 13.0, 8.0, 5.0
# Where a label may stand: its direction from the point, across and down.
_PLACES = [(1, 0), (-1, 0), (0, -1), (0, 1), (1, -1), (-1, -1), (1, 1), (-1, 1)]

Box = tuple[float, float, float, float]


def with_labels(
    rows: pl.DataFrame, text: pl.Expr, x: Axis, y: Axis, size: tuple[int, int]
) -> pl.DataFrame:
    """Adds the columns that `labels` draws, to the rows of one view. Earlier rows go first.

    A null `text` asks for no label. One with no room is dropped, and the tooltip remains.
    """
    across = _pixels(rows[x.field].to_list(), x, size[0])
    down = [size[1] - pixel for pixel in _pixels(rows[y.field].to_list(), y, size[1])]
    points = list(zip(across, down, strict=True))
    taken = [(a - _DOT_PX, d - _DOT_PX, a + _DOT_PX, d + _DOT_PX) for a, d in set(points)]
    placed: list[tuple[str | None, int | None, int | None]] = []
    labelled = set()
    for point, label in zip(points, rows.select(text).to_series(), strict=True):
        placed.append((None, None, None))
        if label is None or point in labelled:
            continue
        if ties := points.count(point) - 1:
            label += f" +{ties}"
        for place in _PLACES:
            box = _box(point, place, (len(label) + 0.7) * _CHARACTER_PX)
            is_inside = box[0] >= 0 and box[2] <= size[0]
            if is_inside and not any(_overlap(box, other) for other in taken):
                taken.append(box)
                labelled.add(point)
                placed[-1] = (label, *place)
                break
    schema = {"label": pl.String, "across": pl.Int8, "down": pl.Int8}
    return rows.hstack(pl.DataFrame(placed, schema, orient="row"))


def plane(x: Axis, y: Axis) -> alt.Chart:
    """A chart on the scales that `with_labels` assumes."""
    fit = {"nice": False, "padding": PADDING_PX}
    return base().encode(replace(x, zero=False).x(**fit), replace(y, zero=False).y(**fit))


def labels(x: Axis, y: Axis) -> alt.Chart:
    marks = plane(x, y).mark_text(
        align=alt.expr("['right', 'center', 'left'][datum.across + 1]"),
        baseline="middle",
        dx=alt.expr(f"datum.across * {_GAP_PX}"),
        dy=alt.expr(f"datum.down * {_LINE_PX}"),
    )
    drawn: alt.Chart = marks.transform_filter("isValid(datum.label)").encode(text="label:N")
    return drawn


def _pixels(values: Sequence[float], axis: Axis, length: int) -> list[float]:
    scaled = [math.log(value) if axis.log else value for value in values]
    low, high = min(scaled, default=0), max(scaled, default=0)
    if low == high:
        return [length / 2] * len(scaled)
    return [PADDING_PX + (it - low) / (high - low) * (length - 2 * PADDING_PX) for it in scaled]


def _box(point: tuple[float, float], place: tuple[int, int], width: float) -> Box:
    left = point[0] + place[0] * _GAP_PX - (1 - place[0]) * width / 2
    top = point[1] + (place[1] - 0.5) * _LINE_PX
    return left, top, left + width, top + _LINE_PX


def _overlap(a: Box, b: Box) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]
