"""A page's charts and tables as files for a paper."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from flashlane.io.files import write_atomically
from flashlane.io.spreadsheet import spreadsheet_safe
from flashlane.report.kit.charts import ROWS
from flashlane.report.kit.latex import tabular
from flashlane.report.kit.page import Figure, Page, Table
from flashlane.report.kit.paper import draw_for_paper
from flashlane.report.kit.theme import specification

_LONGEST_CHOICE = 48


def write_figures(page: Page, folder: str | os.PathLike[str], file_format: str) -> list[Path]:
    """Writes each view of each chart and named table, and beside it its data as CSV.

    Charts have no title or caption, and tables are LaTeX. Returns the paths of those two kinds.
    """
    Path(folder).mkdir(exist_ok=True)
    written: list[Path] = []
    for block in (block for section in page.sections for block in section.blocks):
        if not isinstance(block, Figure | Table) or not block.name:
            continue
        for name, rows in _views(block):
            stem = re.sub(r"[\W_]+", "-", name.lower()).strip("-")
            if any(stem == path.stem for path in written):
                stem = f"{stem}-{len(written)}"
            if isinstance(block, Table):
                assert rows is not None
                path, content = Path(folder, f"{stem}.tex"), tabular(rows, block.columns).encode()
            else:
                spec = specification(block.chart)
                if rows is not None:
                    finite = pl.when(pl.col(pl.Float64).is_finite()).then(pl.col(pl.Float64))
                    data = {ROWS: rows.with_columns(finite).to_dicts()}
                    spec["datasets"] = spec.get("datasets", {}) | data
                path = Path(folder, f"{stem}.{file_format}")
                content = draw_for_paper(spec, file_format)
            write_atomically(path, content)
            if rows is not None:
                write_atomically(path.with_suffix(".csv"), spreadsheet_safe(rows).write_csv())
            written.append(path)
    return written


def _views(block: Figure | Table) -> Iterator[tuple[str, pl.DataFrame | None]]:
    if block.rows is None:
        yield block.name, None
        return
    rows = block.rows.fill_nan(None)
    if block.exported is not None:
        rows = rows.filter(block.exported)
    menus = [view for view in block.views if rows[view].n_unique() > 1]
    for choice, part in (rows.partition_by(menus, as_dict=True) if menus else {(): rows}).items():
        yield "-".join([block.name, *(str(it)[:_LONGEST_CHOICE] for it in choice)]), part
