"""A chart, laid out again for one column of a two-column paper."""

import re
from typing import Any

import vl_convert

from flashlane.report.kit.theme import COLUMN_HEIGHT, COLUMN_WIDTH

COLUMN_PT, TWO_COLUMNS_PT = 240, 504
_PT_PER_PX = 2 / 3  # The theme's 12 px text becomes 8 pt.
_SMALLEST_TEXT = 0.8
_NARROWEST_PLOT_PX, _CATEGORY_PX, _LEGEND_CHARACTERS = 130, 11, 50
_PNG_DPI = 600
_SIZE = re.compile(r'width="([\d.]+)" height="([\d.]+)"')


def draw_for_paper(spec: dict[str, Any], file_format: str) -> bytes:
    """Draws a chart one column wide, or two if its text would otherwise be too small."""
    rows = [row for rows in spec.get("datasets", {}).values() for row in rows]
    for width_pt in (COLUMN_PT, TWO_COLUMNS_PT):
        # Labels and legends take room too, and only drawing shows how much.
        width_px = width_pt / _PT_PER_PX
        plot_px = COLUMN_WIDTH * width_pt / COLUMN_PT
        _, drawn_px, _ = _svg(_narrowed(spec, plot_px, rows))
        plot_px = max(_NARROWEST_PLOT_PX, plot_px + width_px - drawn_px)
        svg, drawn_px, height_px = _svg(_narrowed(spec, plot_px, rows))
        if width_px / drawn_px >= _SMALLEST_TEXT:
            break
    height_pt = height_px * width_pt / drawn_px
    # In an SVG a bare number is a 96th of an inch, but the converters take it for a point.
    unit = "pt" if file_format == "svg" else ""
    svg = _SIZE.sub(f'width="{width_pt}{unit}" height="{height_pt:.2f}{unit}"', svg, count=1)
    if file_format == "svg":
        return svg.encode()
    if file_format == "pdf":
        return vl_convert.svg_to_pdf(svg)
    return vl_convert.svg_to_png(svg, ppi=_PNG_DPI)


def _svg(spec: dict[str, Any]) -> tuple[str, float, float]:
    svg = vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
    [width, height] = _SIZE.findall(svg)[0]
    return svg, float(width), float(height)


def _narrowed(spec: dict[str, Any], plot_px: float, rows: list[dict[str, Any]]) -> dict[str, Any]:
    """Panels go one above the other, each as wide as the plot."""
    spec = dict(spec)
    for kind in ("hconcat", "vconcat", "concat"):
        if kind in spec:
            panels = [_narrowed(it, plot_px, rows) for it in spec.pop(kind)]
            return spec | {"concat": panels, "columns": 1, "spacing": 14}
    if "layer" in spec:
        spec["layer"] = [_narrowed(it, plot_px, rows) for it in spec["layer"]]
        plot_px = max(it["width"] for it in spec["layer"])
    encoding = spec["encoding"] = dict(spec.get("encoding", {}))
    for name, channel in encoding.items():
        if not isinstance(channel, dict) or channel.get("type") != "nominal":
            continue
        labels = {str(row.get(channel["field"])) for row in rows}
        longest = max(map(len, labels), default=1)
        if name == "x":
            plot_px = max(plot_px, len(labels) * _CATEGORY_PX)
            is_level = longest * len(labels) * 7 <= plot_px
            changes: dict[str, Any] = {"labelAngle": 0 if is_level else -90, "labelFontSize": 11}
            encoding[name] = channel | {"axis": channel.get("axis", {}) | changes}
        elif name == "y":  # Beside another panel, it shared that one's labels.
            encoding[name] = channel | {"axis": channel.get("axis", {}) | {"labels": True}}
        elif channel.get("legend") is not None:
            columns = max(1, _LEGEND_CHARACTERS // (longest + 6))
            encoding[name] = channel | {"legend": channel["legend"] | {"columns": columns}}
    if not encoding:
        del spec["encoding"]
    if isinstance(spec.get("height"), int):
        spec["height"] = min(spec["height"], COLUMN_HEIGHT)
    return spec | {"width": plot_px}
