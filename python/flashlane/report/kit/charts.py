"""The common kinds of chart. They name columns of a figure's rows, so keep those free of dots."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import altair as alt
import polars as pl

from flashlane.report.kit.theme import HEIGHT, INK, MUTED, PALETTE, WIDTH

Colours: TypeAlias = Sequence[str] | Mapping[str, str]

ROWS = "rows"
# Layers share their parent's transforms only if their data is one and the same object.
_DATA = alt.NamedData(ROWS)
_LONGEST_UPRIGHT_LABEL = 12
_LONGEST_UPRIGHT_TITLE = 32
_LABEL_CHARACTER_PX = 7.5
_LOG_ABOVE_RANGE = 12
_PANEL_PX = 190
_BAR_PX = 16
_WIDEST_BAR_PX = 64
_LEGEND_CHARACTERS = 120

# Vega stacks bars in a plain object, where these names are taken. A space after them frees them.
_INHERITED_NAME = re.compile(r"__\w+__|constructor|to\w*String|valueOf|\w*[pP]ro(perty|totype)\w*")
_ONLY_IF_LABELLED = {"condition": {"test": "datum.label", "value": 1}, "value": 0}
# Thousands are grouped, and no tick shows an exponent or a run of zeros after the point.
_PLAIN_TICKS = "datum.label == '' ? '' : format(datum.value, ',.8~r')"


@dataclass(frozen=True)
class Axis:
    """A numeric column, and how to show it."""

    field: str
    title: str
    """With the unit: "Response time (µs)"."""
    format: str = ",.4~r"
    """For tooltips, in d3-format's notation. With a percentage, the ticks are percentages too."""
    log: bool = False
    zero: bool = True
    origin: float | None = None
    """Where bars start, such as 1 for ratios. Without it, a log scale has dots for bars."""
    has_interval: bool = False
    """Whether the columns FIELD_low and FIELD_high hold the ends of a whisker."""
    ticks: tuple[float, ...] = ()
    """Where to put them, if not at round numbers."""
    reference: float | None = None
    """A value to mark with a line across the bars."""

    def fitted(self, rows: pl.DataFrame, views: Sequence[str] = ()) -> "Axis":
        """This axis on a log scale, if in any view a few large values would flatten the rest."""
        value = pl.col(self.field)
        is_wide = value.max() > value.quantile(0.25, "lower") * _LOG_ABOVE_RANGE
        is_wide = is_wide.over(views) if views else is_wide
        if rows.select(is_wide.any() & (value.min() > 0)).item():
            return self.logarithmic()
        return self

    def logarithmic(self) -> "Axis":
        start = f"{self.title[:-1]}, " if self.title.endswith(")") else f"{self.title} ("
        return replace(self, title=f"{start}log scale)", log=True)

    def x(self, **scale: Any) -> alt.X:
        return alt.X(self.field, **self._position(scale))

    def y(self, **scale: Any) -> alt.Y:
        position = self._position(scale)
        if len(self.title) > _LONGEST_UPRIGHT_TITLE:  # Its unit goes on a second line.
            position["title"] = re.split(r" (?=\([^()]*\)$)", self.title)
        return alt.Y(self.field, **position)

    def tooltip(self) -> alt.Tooltip:
        return alt.Tooltip(self.field, type="quantitative", title=self.title, format=self.format)

    def _position(self, scale: dict[str, Any]) -> dict[str, Any]:
        kind: dict[str, Any] = {"zero": self.zero and self.origin is None}
        if self.log:
            kind = {"type": "log", "nice": False, "padding": 8}
        elif "%" in self.format:
            kind["nice"] = False  # Rounding must not carry the axis past 100%.
        ticks: dict[str, Any] = (
            {"format": "~%"} if "%" in self.format else {"labelExpr": _PLAIN_TICKS}
        )
        if self.ticks:
            ticks |= {"values": self.ticks, "labelExpr": "format(datum.value, ',.8~r')"}
        elif self.log:
            ticks |= {"gridOpacity": _ONLY_IF_LABELLED}
        return {
            "type": "quantitative",
            "title": self.title,
            "scale": kind | scale,
            "axis": ticks | {"tickCount": 6, "labelSeparation": 6, "labelOverlap": "greedy"},
        }


def base() -> alt.Chart:
    """A chart of its figure's rows."""
    return alt.Chart(_DATA)


def label_tooltip(field: str) -> alt.Tooltip:
    return alt.Tooltip(field, type="nominal", title=_title(field))


def colour(rows: pl.DataFrame, field: str, colours: Colours = PALETTE) -> alt.Color:
    """Colours for a column's values: by name, or in the order in which they first appear."""
    values = _distinct(rows, field)
    if isinstance(colours, Mapping):
        values = [value for value in colours if value in values]
        colours = [colours[value] for value in values]
    widths = [len(str(value)) + 5 for value in values]
    columns = 0 if sum(widths) <= _LEGEND_CHARACTERS else max(1, _LEGEND_CHARACTERS // max(widths))
    return alt.Color(
        field,
        type="nominal",
        title=None,
        scale=alt.Scale(domain=values, range=list(colours)),
        legend=alt.Legend(columns=columns),
    )


def bars(
    rows: pl.DataFrame,
    category: str,
    value: Axis,
    series: str | None = None,
    *,
    stacked: bool = False,
    grouped: bool = True,
    colours: Colours = PALETTE,
    tooltips: Sequence[alt.Tooltip] = (),
    width: int = WIDTH,
    height: int = HEIGHT,
    sideways: bool = False,
    title: str | None = None,
) -> alt.Chart:
    """A bar, a group or a stack for each category, in the rows' order.

    The category's axis has `title`, or its column's name, or none if `title` is empty.
    Bars lie sideways under long labels.
    With neither `stacked` nor `grouped`, the series only colours them.
    """
    names = _distinct(rows, category)
    longest = max((len(str(name)) for name in names), default=0)
    grouped = grouped and series is not None and not stacked
    grouped = grouped and rows.select(category, series).n_unique() > len(names)
    side_by_side = rows[series].n_unique() if series and grouped else 1
    width = min(width, max(240, len(names) * (side_by_side + 1) * _WIDEST_BAR_PX))
    level = longest * _LABEL_CHARACTER_PX * len(names) <= width
    sideways = sideways or (not level and longest > _LONGEST_UPRIGHT_LABEL)

    labels = [label_tooltip(field) for field in (category, series) if field]
    has_dots = value.log and value.origin is None
    chart = base().mark_circle(size=80, opacity=1) if has_dots else base().mark_bar()
    chart = chart.encode(tooltip=[*labels, value.tooltip(), *tooltips])
    if any(_INHERITED_NAME.fullmatch(str(name)) for name in names):
        chart = chart.transform_calculate(as_=category, calculate=f"datum['{category}'] + ' '")
    band: dict[str, Any] = {"type": "nominal", "sort": None}
    band["title"] = _title(category) if title is None else title or None
    band["scale"] = {"type": "band", "paddingInner": 0.2}
    stack: Any = "zero" if stacked else None
    size: dict[str, Any] = {"width": width, "height": height}
    if sideways:
        step = max(_BAR_PX, 8 * side_by_side + 4, min(34, 180 // max(1, len(names))))
        size = {"width": WIDTH - min(420, int(longest * 6.5)), "height": {"step": step}}
        size["height"]["for"] = "position"
        axis = alt.Axis(title=None, grid=has_dots)
        chart = chart.encode(value.x().stack(stack), alt.Y(category, axis=axis, **band))
    else:
        axis = alt.Axis(labelAngle=0 if level else -90, labelOverlap=False, grid=has_dots)
        chart = chart.encode(alt.X(category, axis=axis, **band), value.y().stack(stack))
    if value.origin is not None:
        chart = chart.encode(**{"x2" if sideways else "y2": alt.datum(value.origin)})
    if series is not None:
        chart = chart.encode(colour(rows, series, colours))
        if value.origin is not None:  # An outline shows a bar that has no length.
            chart = chart.encode(stroke=colour(rows, series, colours).to_dict(validate=False))
        order = _distinct(rows, series)
        if grouped:
            offset = alt.YOffset if sideways else alt.XOffset
            chart = chart.encode(offset(series, type="nominal", scale=alt.Scale(domain=order)))
        elif stacked:
            chart = chart.transform_window(stack_order="row_number()").encode(order="stack_order:Q")
    sized: alt.Chart = chart.properties(**size)
    return sized


def bar_panels(
    rows: pl.DataFrame, category: str, values: Sequence[Axis], series: str, **style: Any
) -> alt.ConcatChart:
    """`bars` for several values: one above the other, or two abreast if they lie sideways."""
    panels = [bars(rows, category, value, series, height=_PANEL_PX, **style) for value in values]
    width = panels[0].width
    is_upright = panels[0].height == _PANEL_PX
    if is_upright:
        abreast = min(len(panels), max(1, WIDTH // width))
        if abreast == 1:
            for panel in panels[:-1]:
                panel.encoding.x = panel.encoding.x.title(None)
    else:
        abreast = min(len(panels), 2)
        for index, panel in enumerate(panels):
            panel.width = width // abreast
            if index % abreast:
                panel.encoding.y["axis"]["labels"] = False
    # One scale of categories keeps the panels in line where a value is missing.
    shared: dict[str, Any] = {"scale": {"x" if is_upright else "y": "shared"}}
    marked = [*map(with_whiskers, panels, values)]
    return alt.ConcatChart(concat=marked, columns=abreast, spacing=24, resolve=shared)


def with_whiskers(chart: alt.Chart, value: Axis) -> alt.Chart | alt.LayerChart:
    """A chart from `bars`, with the intervals and the reference line that its axis asks for."""
    channels = chart.encoding.to_dict(validate=False)
    along = "x" if channels["x"]["field"] == value.field else "y"
    layers = []
    if value.reference is not None:
        line = base().mark_rule(color=MUTED, strokeDash=[4, 3]).transform_aggregate(rows="count()")
        layers.append(line.encode(**{along: alt.datum(value.reference)}))
    if value.has_interval:
        places = {it: channels[it] for it in ("x", "y", "xOffset", "yOffset") if it in channels}
        layers.append(_whiskers(value, along, places).mark_rule(color=INK, strokeWidth=1.3))
    if not layers:
        return chart
    size = {"width": chart.width, "height": chart.height}
    return alt.LayerChart(layer=[chart, *layers], **size)


def _whiskers(value: Axis, along: str, channels: dict[str, Any]) -> alt.Chart:
    low, high = f"{value.field}_low", f"{value.field}_high"
    ends = {along: channels[along] | {"field": low}, f"{along}2": {"field": high}}
    chart = base()
    if value.log:  # It has no place for an interval that reaches zero, so that half is left off.
        lowest = f"datum.{low} > 0 ? datum.{low} : datum.{value.field}"
        chart = chart.transform_calculate(as_=low, calculate=lowest)
    whiskers: alt.Chart = chart.encode(**(channels | ends))
    return whiskers


def lines(
    rows: pl.DataFrame,
    x: Axis,
    y: Axis,
    series: str | None = None,
    *,
    points: bool = False,
    order: str | None = None,
    colours: Colours = PALETTE,
    width: int = WIDTH,
    height: int = HEIGHT,
) -> alt.LayerChart:
    """A line for each series, with a tooltip at each point. Eight series have their own colours.

    Points are joined from left to right, or by the column `order`.
    """
    chart = base().encode(x.x(nice=False, **({"padding": 8} if points else {})), y.y())
    if series is not None:
        chart = chart.encode(colour(rows, series, colours))
    labels = [label_tooltip(series)] if series else []
    dots = chart.mark_circle(size=36 if points else 90, opacity=int(points))
    dots = dots.encode(tooltip=[*labels, x.tooltip(), y.tooltip()])
    line = chart.mark_line().encode(order=f"{order}:Q") if order else chart.mark_line()
    layers = [line, dots]
    if y.has_interval:
        layers.insert(1, _whiskers(y, "y", chart.encoding.to_dict(validate=False)).mark_rule())
    return alt.LayerChart(layer=layers, width=width, height=height)


def _distinct(rows: pl.DataFrame, field: str) -> list[Any]:
    return rows[field].unique(maintain_order=True).to_list()


def _title(field: str) -> str:
    return field[:1].upper() + field[1:].replace("_", " ")
