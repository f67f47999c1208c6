"""Data frames, cut into batches that the engine takes as Arrow.

Their columns, units and op values follow the same rules, and get the same messages, as those of
any other table.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from flashlane.diagnostics import InputError

if TYPE_CHECKING:
    import polars as pl

_BATCH_ROWS = 1 << 19


def frame_batches(frame: Any) -> Iterator["pl.DataFrame"]:
    """A Polars or pandas data frame in batches."""
    import polars as pl

    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return table_batches(frame.lazy().collect().lazy())
    if not hasattr(frame, "iloc") or frame.ndim != 2:
        raise InputError(
            "not-a-workload",
            "a workload is a path, a generator's text, or a Polars or pandas data frame, "
            f"not {type(frame).__name__}",
        )
    # Column by column, as Polars needs PyArrow to take a whole pandas frame.
    columns = [_from_pandas(str(name), column) for name, column in frame.items()]
    return table_batches(pl.LazyFrame(columns))


def _from_pandas(name: str, column: Any) -> "pl.Series":
    import polars as pl

    if column.dtype.kind in "mM":  # In nanoseconds, and without its time zone.
        return pl.Series(name, column.dt.as_unit("ns").values)
    if column.dtype.kind in "biuf" and not column.hasnans:
        return pl.Series(name, column.to_numpy())
    return pl.Series(name, column.astype(str).to_numpy(object, na_value="").tolist(), pl.String)


def table_batches(table: "pl.LazyFrame") -> Iterator["pl.DataFrame"]:
    """At least one batch, since the first names the columns."""
    import polars as pl

    columns = [_readable(*column) for column in table.collect_schema().items()]
    rows = table.select(pl.len()).collect().item()
    for start in range(0, max(rows, 1), _BATCH_ROWS):
        yield table.slice(start, _BATCH_ROWS).with_columns(columns).collect()


def _readable(name: str, kind: "pl.DataType") -> "pl.Expr":
    """A column in one of the few types that the engine reads, and in the same place."""
    import polars as pl

    column = pl.col(name)
    if kind in (pl.Int8, pl.Int16, pl.Int32, pl.UInt8, pl.UInt16, pl.UInt32):
        return column.cast(pl.Int64)
    if kind in (pl.Int64, pl.UInt64, pl.Boolean, pl.Datetime, pl.Duration):
        return column
    if kind.is_float():
        return column.cast(pl.Float64)
    # As text, decimals and 128-bit integers keep every digit.
    if kind.is_numeric() or kind in (pl.String, pl.Categorical, pl.Enum):
        return column.cast(pl.String)
    return pl.lit(None, pl.String).alias(name)
