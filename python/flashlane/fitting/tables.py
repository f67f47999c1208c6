"""Tables of measurements, as people and spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from flashlane.diagnostics import InputError, Place
from flashlane.io.text import read_text

Row = tuple[Place, dict[str, str]]
"""Its cells by their columns' names, in lower case."""

_DECIMAL_COMMA = re.compile(r"\d+,\d+")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def read_rows(
    path: Path, is_header: Callable[[Sequence[str]], bool], code: str
) -> list[Row] | None:
    """The rows under the first header, or `None` if no line is one. Errors have this `code`."""
    text = read_text(path)
    for delimiter in ",;\t":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            lines = [(reader.line_num, [it.strip() for it in row]) for row in reader]
        except csv.Error as error:
            place = Place(str(path), "line", reader.line_num)
            raise InputError(code, str(error), place=place) from None
        for start, (_, header) in enumerate(lines, 1):
            names, rows = [it.lower() for it in header], []
            if not is_header(names):
                continue
            for line, cells in lines[start:]:
                place = Place(str(path), "line", line)
                if any(cells[len(names) :]):
                    problem = "it has more cells than the header"
                    raise InputError(code, problem, "write numbers as 1234.5", place=place)
                if any(cells) and cells != header and not cells[0].startswith("#"):
                    rows.append((place, dict(zip(names, cells + [""] * len(names), strict=False))))
            return rows
    return None


def has_decimal_commas(cells: Iterable[str]) -> bool:
    return any(_DECIMAL_COMMA.fullmatch(it) and not _THOUSANDS.fullmatch(it) for it in cells)


def number_in(cell: str, has_commas: bool) -> float:
    """NaN if it holds none, or has a point where the table has decimal commas."""
    if has_commas and "." in cell:
        return math.nan
    try:
        return float(cell.replace(",", ".") if has_commas else cell)
    except ValueError:
        return math.nan
