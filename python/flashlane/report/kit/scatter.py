"""Scatter plots whose points carry labels that do not collide."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import altair as alt
import polars as pl

from flashlane.report.kit.charts import Axis, base
from flashlane.report.kit.theme import MUTED

PADDING_PX = 22
_CHARACTER_PX, _LINE_PX, _GAP_PX, _DOT_PX = 7.2, 13.0, 8.0, 5.0
# Where a label may stand: its direction from the point, across and down.
_PLACES = [(1, 0), (-1, 0), (0, -1), (0, 1), (1, -1), (-1, -1), (1, 1), (-1, 1)]
_FAR_PLACES = _PLACES + [(side, down) for down in (-2, 2, -3, 3, -4, 4) for side in (1, -1, 0)]

Box = tuple[float, float, float, float]


def with_labels(
    rows: pl.DataFrame,
    text: pl.Expr,
    x: Axis,
    y: Axis,
    size: tuple[int, int],
    is_needed: pl.Expr | bool = False,
) -> pl.DataFrame:
    """Adds the columns that `labels` draws, to the rows of one view. Earlier rows go first.

    A null `text` asks for no label. One with no room is dropped, and the tooltip remains, unless it
    `is_needed`: that one stands further off, on a leader line, or else where it hides the least.
    """
    across = _pixels(rows[x.field].to_list(), x, size[0])
    down = [size[1] - pixel for pixel in _pixels(rows[y.field].to_list(), y, size[1])]
    points = list(zip(across, down, strict=True))
    taken = [(a - _DOT_PX, d - _DOT_PX, a + _DOT_PX, d + _DOT_PX) for a, d in set(points)]
    wishes = rows.with_columns(text=text, needed=is_needed).select("text", "needed").rows()
    unnamed = Counter(
        point for point, (_, needed) in zip(points, wishes, strict=True) if not needed
    )
    placed: list[tuple[str | None, int | None, int | None]] = []
    labelled = set()
    for point, (label, needed) in zip(points, wishes, strict=True):
        placed.append((None, None, None))
        if label is None or (point in labelled and not needed):
            continue
        if point not in labelled and (ties := unnamed[point] - (not needed)):
            label += f" +{ties}"
        width = (len(label) + 0.7) * _CHARACTER_PX
        boxes = {it: _box(point, it, width) for it in (_FAR_PLACES if needed else _PLACES)}
        hidden = {place: _hidden(box, taken, size) for place, box in boxes.items()}
        place = min(hidden, key=hidden.__getitem__)
        if needed or not hidden[place]:
            taken.append(boxes[place])
            labelled.add(point)
            placed[-1] = (label, *place)
    schema = {"label": pl.String, "across": pl.Int8, "down": pl.Int8}
    return rows.hstack(pl.DataFrame(placed, schema, orient="row"))


def plane(x: Axis, y: Axis) -> alt.Chart:
    """A chart on the scales that `with_labels` assumes."""
    fit = {"nice": False, "padding": PADDING_PX}
    return base().encode(replace(x, zero=False).x(**fit), replace(y, zero=False).y(**fit))


def labels(x: Axis, y: Axis) -> alt.LayerChart:
    """The labels, and a line to each that stands off from its point."""
    texts = plane(x, y).mark_text(
        align=alt.expr("['right', 'center', 'left'][datum.across + 1]"),
        baseline="middle",
        dx=alt.expr(f"datum.across * {_GAP_PX}"),
        dy=alt.expr(f"datum.down * {_LINE_PX}"),
    )
    leaders = plane(x, y).mark_rule(
        color=MUTED,
        strokeWidth=alt.expr("abs(datum.down) > 1 ? 0.7 : 0"),
        x2Offset=alt.expr(f"datum.across * {_GAP_PX - 2}"),
        y2Offset=alt.expr(f"(datum.down + (datum.down > 0 ? -0.4 : 0.4)) * {_LINE_PX}"),
    )
    return alt.LayerChart(
        layer=[
            leaders.encode(x2=x.field, y2=y.field),
            texts.transform_filter("isValid(datum.label)").encode(text="label:N"),
        ]
    )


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


def _hidden(box: Box, taken: Sequence[Box], size: tuple[int, int]) -> float:
    """The area of a label that is outside the plot or over something else."""
    whole = (box[2] - box[0]) * (box[3] - box[1])
    outside = whole - _shared_area(box, (0, -_LINE_PX, size[0], size[1]))
    return round(outside + sum(_shared_area(box, other) for other in taken), 6)


def _shared_area(a: Box, b: Box) -> float:
    width, height = min(a[2], b[2]) - max(a[0], b[0]), min(a[3], b[3]) - max(a[1], b[1])
    return width * height if width > 0 and height > 0 else 0
