"""A page's charts as files for a paper."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl
import vl_convert

from flashlane.io.files import write_atomically
from flashlane.report.kit.charts import ROWS
from flashlane.report.kit.page import Figure, Page
from flashlane.report.kit.theme import specification

_PNG_SCALE = 3
_LONGEST_CHOICE = 48


def write_figures(page: Page, folder: str | os.PathLike[str], file_format: str) -> list[Path]:
    """Writes a file for each chart, or each of its views, without title or caption."""
    Path(folder).mkdir(exist_ok=True)
    written: list[Path] = []
    for figure in page.figures():
        for name, spec in _views(figure):
            stem = re.sub(r"[\W_]+", "-", name.lower()).strip("-")
            path = Path(folder, f"{stem}.{file_format}")
            if path in written:
                path = path.with_stem(f"{stem}-{len(written)}")
            write_atomically(path, _draw(spec, file_format))
            written.append(path)
    return written


def _views(figure: Figure) -> Iterator[tuple[str, dict[str, Any]]]:
    spec = specification(figure.chart)
    if figure.rows is None:
        yield figure.name, spec
        return
    rows = figure.rows.fill_nan(None)
    if figure.exported is not None:
        rows = rows.filter(figure.exported)
    menus = [view for view in figure.views if rows[view].n_unique() > 1]
    parts: dict[tuple[Any, ...], pl.DataFrame] = (
        rows.partition_by(menus, as_dict=True) if menus else {(): rows}
    )
    for choice, part in parts.items():
        datasets = spec.get("datasets", {}) | {ROWS: part.to_dicts()}
        yield (
            "-".join([figure.name, *(str(it)[:_LONGEST_CHOICE] for it in choice)]),
            spec | {"datasets": datasets},
        )


def _draw(spec: dict[str, Any], file_format: str) -> str | bytes:
    if file_format == "svg":
        return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
    if file_format == "pdf":
        return vl_convert.vegalite_to_pdf(spec, allowed_base_urls=[])
    return vl_convert.vegalite_to_png(spec, scale=_PNG_SCALE, allowed_base_urls=[])
