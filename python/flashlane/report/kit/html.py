"""A page as one HTML file that needs no network."""

import math
import os
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import polars as pl
import vl_convert

from flashlane._engine import __version__
from flashlane.diagnostics import InputError
from flashlane.io.files import write_atomically
from flashlane.report.kit.page import Column, Figure, Page, Table
from flashlane.report.kit.theme import specification

_CHART_DIGITS, _TABLE_DIGITS = 5, 10
_EXPOSE_VEGA = "window.vegaEmbed = vegaEmbed;"


def write_page(page: Page, destination: str | os.PathLike[str]) -> None:
    write_atomically(destination, render(page))


def render(page: Page) -> bytes:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters |= {"kind": lambda block: type(block).__name__, "payload": _payload}
    text = environment.from_string(_asset("page.html")).render(
        page=page,
        sections=[section for section in page.sections if section.blocks],
        version=__version__,
        style=_asset("page.css"),
        script=_asset("page.js"),
        vega=_vega_bundle(),
    )
    return text.encode(errors="replace")  # A file's name need not be valid Unicode.


def _asset(name: str) -> str:
    return files("flashlane.report.kit").joinpath(name).read_text(encoding="utf-8")


def _payload(block: Figure | Table) -> dict[str, Any]:
    """What the page's script needs to draw a block."""
    rows = pl.DataFrame() if block.rows is None else block.rows
    if isinstance(block, Figure):
        own: dict[str, Any] = {"spec": specification(block.chart)}
    else:
        columns = block.columns or [
            Column(name, name, ",d" if kind.is_integer() else Column.format)
            for name, kind in rows.schema.items()
            if name not in block.views
        ]
        rows = rows[list(dict.fromkeys([*(column.field for column in columns), *block.views]))]
        own = {"columns": [asdict(column) for column in columns]}
    digits = _CHART_DIGITS if isinstance(block, Figure) else _TABLE_DIGITS
    return own | {"views": list(block.views), "data": [_pack(column, digits) for column in rows]}


def _pack(column: pl.Series, digits: int) -> dict[str, Any]:
    """A column in few bytes: floats are rounded, and each text is stored once."""
    if column.dtype.is_float():
        rounded = [
            float(f"{value:.{digits}g}") if value is not None and math.isfinite(value) else None
            for value in column
        ]
        return {"name": column.name, "values": rounded}
    if column.dtype.is_integer() or column.dtype == pl.Boolean:
        return {"name": column.name, "values": column.to_list()}
    codes: dict[str | None, int] = {}
    values = [codes.setdefault(text, len(codes)) for text in column.cast(pl.String)]
    return {"name": column.name, "values": values, "texts": list(codes)}


def _vega_bundle() -> str:
    """Vega as one script. Bundling it takes two seconds, so it is kept in the user's cache."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    cached = Path(home, "flashlane", f"vega-{version('vl-convert-python')}.js")
    with suppress(OSError, UnicodeError):
        if bundle := cached.read_text(encoding="utf-8"):
            return bundle
    bundle = vl_convert.javascript_bundle(_EXPOSE_VEGA)
    with suppress(OSError, InputError):
        cached.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(cached, bundle)
    return bundle
