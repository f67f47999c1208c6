"""A chart for a page that is printed without colour."""

from typing import Any, cast

import altair as alt

_BLACK = "#000000"
_DASHES = [[1, 0], [7, 3], [1.5, 2.5], [9, 3, 2, 3], [4, 4], [14, 3], [2, 6], [9, 3, 2, 3, 2, 3]]
_SHAPES = [
    "circle",
    "square",
    "triangle-up",
    "diamond",
    "cross",
    "triangle-down",
    "triangle-left",
    "triangle-right",
]
_DARKEST, _LIGHTEST = 0x48, 0xFF


def in_grey(chart: alt.Chart | alt.LayerChart) -> alt.Chart | alt.LayerChart:
    """Series differ in the shade of a bar, the dashes of a line and the shape of a point."""
    if isinstance(chart, alt.Chart):
        return _layer_in_grey(chart, has_points=False)
    chart = chart.copy()
    layers = cast(list[alt.Chart], chart.layer)
    has_points = any(_mark(it)["type"] == "circle" and _mark(it)["opacity"] for it in layers)
    chart.layer = [_layer_in_grey(it, has_points) for it in layers]
    return chart


def _mark(chart: alt.Chart) -> dict[str, Any]:
    return {"type": chart.mark} if isinstance(chart.mark, str) else chart.mark.to_dict()


def _layer_in_grey(chart: alt.Chart, has_points: bool) -> alt.Chart:
    """Where there are points, the legend shows their shapes, and otherwise the dashes."""
    chart, mark = chart.copy(), _mark(chart)
    channels = chart.encoding.to_dict(validate=False)
    channels.pop("stroke", None)
    series = channels.pop("color", None)
    count = len(series["scale"]["domain"]) if series else 1

    def by_series(values: list[Any]) -> dict[str, Any]:
        return {**series, "scale": {**series["scale"], "range": values[:count]}}

    mark["color"] = _BLACK
    if mark["type"] == "bar":
        mark |= {"color": _shades(1)[0], "stroke": _BLACK, "strokeWidth": 0.8}
        channels |= {"color": by_series(_shades(count))} if series else {}
    elif mark["type"] == "line":
        mark["strokeWidth"] = 1.3
        if mark.get("point"):
            mark["point"], has_points = {"color": _BLACK, "size": 50}, True
            channels |= {"shape": by_series(_SHAPES)} if series else {}
        if series and has_points:
            # Legends with the same domain are merged, and would be hidden together.
            dashes = {"scale": {"range": _DASHES}, "sort": None, "legend": None}
            channels["strokeDash"] = series | dashes
        elif series:
            legend = series["legend"] | {"symbolSize": 700}
            channels["strokeDash"] = by_series(_DASHES) | {"legend": legend}
    elif series and mark["type"] == "circle" and mark.get("opacity"):
        mark |= {"type": "point", "filled": True, "size": max(50, mark["size"])}
        channels["shape"] = by_series(_SHAPES)
    chart.mark, chart.encoding = alt.MarkDef(**mark), alt.FacetedEncoding(**channels)
    return chart


def _shades(count: int) -> list[str]:
    """Evenly spaced, from white. The darkest still shows a black whisker."""
    steps = [index / (count - 1) for index in range(count)] if count > 1 else [0.4]
    return ["#" + f"{round(_LIGHTEST - it * (_LIGHTEST - _DARKEST)):02x}" * 3 for it in steps]
