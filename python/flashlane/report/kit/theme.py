"""One look for every chart, on the page and on paper."""

from typing import Any

from flashlane.report.kit.page import Chart

# Okabe and Ito's colours, which stay apart under every common colour blindness.
BLUE, ORANGE, GREEN, VERMILION, SKY, PURPLE, YELLOW = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#56b4e9",
    "#cc79a7",
    "#f0e442",
)
INK, MUTED, GREY, FAINT = "#1c2430", "#566070", "#b4bcc8", "#e9ecf1"
PALETTE = [BLUE, ORANGE, GREEN, VERMILION, SKY, PURPLE, INK, YELLOW]

# The plotting area in pixels: of a chart that fills the page, and of each of two side by side.
WIDTH, HALF_WIDTH, HEIGHT = 900, 420, 260
# About that of a figure in one column of a paper.
COLUMN_WIDTH, COLUMN_HEIGHT = 290, 190

_TEXT = {"labelColor": INK, "labelFontSize": 12, "titleColor": INK, "titleFontSize": 13}
_CONFIG = {
    "font": "Helvetica, Arial, 'Liberation Sans', sans-serif",
    "background": "white",
    "view": {"stroke": None, "continuousWidth": WIDTH, "continuousHeight": HEIGHT},
    "axis": _TEXT
    | {
        "titleFontWeight": "normal",
        "titlePadding": 10,
        "labelLimit": 420,
        "domainColor": GREY,
        "tickColor": GREY,
        "gridColor": FAINT,
    },
    "axisBand": {"ticks": False, "labelPadding": 5},
    "legend": _TEXT
    | {
        "orient": "top",
        "titleOrient": "left",
        "titleFontWeight": "normal",
        "titleColor": MUTED,
        "titleLimit": 320,
        "labelLimit": 420,
        "columnPadding": 16,
        "symbolOpacity": 1,
        "offset": 10,
    },
    "header": _TEXT | {"labelFontSize": 13, "labelFontWeight": "bold", "labelLimit": HALF_WIDTH},
    "title": {"color": INK, "fontSize": 13, "anchor": "start", "frame": "group"},
    "mark": {"color": BLUE},
    "text": {"color": INK, "fontSize": 12},
    "line": {"strokeWidth": 1.8, "strokeJoin": "round"},
    "range": {"category": PALETTE, "heatmap": {"scheme": "viridis"}},
}


def specification(chart: Chart) -> dict[str, Any]:
    """The chart as themed Vega-Lite. Validating it would take longer than the whole report."""
    return chart.to_dict(validate=False) | {"config": _CONFIG}
