"""Tables that people will open in a spreadsheet."""

import polars as pl

_FORMULA_START = r"^([=+\-@\t\r])"


def spreadsheet_safe(table: pl.DataFrame) -> pl.DataFrame:
    """Text that a spreadsheet would take for a formula gets an apostrophe in front."""
    return table.with_columns(pl.col(pl.String).str.replace(_FORMULA_START, "'$1"))
