"""A table as LaTeX, for the package booktabs."""

import math
import re
from collections.abc import Sequence

import polars as pl

from flashlane.report.kit.page import Column

_ESCAPES = str.maketrans(
    {letter: f"\\{letter}" for letter in "&%$#_{}"}
    | {letter: f"{{{letter}}}" for letter in "[*"}  # After \\, these would be read as its options.
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "µ": r"$\mu$",
        "±": r"$\pm$",
        "\N{MULTIPLICATION SIGN}": r"$\times$",
    }
)


def tabular(rows: pl.DataFrame, columns: Sequence[Column]) -> str:
    """Each heading has its unit on a second line. Columns without a value are left out."""
    columns = [it for it in columns if rows[it.field].count()]
    sides = "".join("r" if rows[it.field].dtype.is_numeric() else "l" for it in columns)
    titles = [re.split(r" (?=\([^()]*\)$)", it.title) for it in columns]
    head = [[it[0] for it in titles], ["".join(it[1:]) for it in titles]]
    body = [[_cell(row[it.field], it.format) for it in columns] for row in rows.to_dicts()]
    lines = [" & ".join(it.translate(_ESCAPES) for it in row) + r" \\" for row in head + body]
    parts = [r"% Needs \usepackage{booktabs}.", rf"\begin{{tabular}}{{{sides}}}", r"\toprule"]
    parts += [*lines[:2], r"\midrule", *lines[2:], r"\bottomrule", r"\end{tabular}"]
    return "\n".join(parts) + "\n"


def _cell(value: object, d3_format: str) -> str:
    if not isinstance(value, int | float) or not math.isfinite(value):
        return "--" if value is None else str(value)
    if found := re.fullmatch(r",?\.(\d+)~?r", d3_format):  # Python has no fixed significant digits.
        decimals = int(found[1]) - 1 - math.floor(math.log10(abs(value) or 1))
        return f"{round(value, decimals):,.{max(decimals, 0)}f}"
    return format(value, d3_format.replace("~", "").replace("d", ".0f"))
