"""Parquet traces and data frames. Polars decodes and encodes them, a batch at a time.

Rows cross to and from the engine as CSV, so that columns, units and op values follow the same
rules, and get the same messages, as in any other table.
"""

import io
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from flashlane._engine import InputError
from flashlane.core.memory_cap import require_room_for_tables

if TYPE_CHECKING:
    import polars as pl

VERSION_KEY = "flashlane.trace.version"
VERSION = "1"
_BATCH_ROWS = 1 << 19


def write_from_csv(csv_path: str, parquet_path: str) -> None:
    import polars as pl

    schema = {"arrival_ns": pl.UInt64, "op": pl.String, "offset": pl.UInt64, "size": pl.UInt32}
    write_requests(pl.scan_csv(csv_path, schema=schema, glob=False), parquet_path)


def write_requests(rows: "pl.LazyFrame", path: str) -> None:
    """A converted trace or a request log, with its version."""
    with open(path, "wb") as file:
        rows.sink_parquet(file, metadata={VERSION_KEY: VERSION})


def csv_batches(path: str, name: str) -> Iterator[bytes]:
    """The table in a Parquet file as CSV under one header. `name` is what errors call the file."""
    require_room_for_tables("Parquet")
    import polars as pl

    try:
        # An open file, as Polars would read a path as a pattern or an address.
        with open(path, "rb") as file:
            if pl.read_parquet_metadata(file).get(VERSION_KEY, VERSION) != VERSION:
                raise InputError(f"{name}: a newer Flashlane wrote this file; upgrade to read it")
            file.seek(0)
            yield from _table_batches(pl.scan_parquet(file))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{name}: the Parquet file is damaged or cut short ({reason})") from None


def frame_batches(frame: Any) -> Iterator[bytes]:
    """A Polars or pandas data frame as CSV under one header."""
    import polars as pl

    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return _table_batches(frame.lazy().collect().lazy())
    if not hasattr(frame, "iloc") or frame.ndim != 2:
        raise InputError(
            "a workload is a path, a generator's text, or a Polars or pandas data frame, "
            f"not {type(frame).__name__}"
        )
    # Column by column, as Polars needs PyArrow to take a whole pandas frame.
    columns = [_from_pandas(str(name), column) for name, column in frame.items()]
    return _table_batches(pl.LazyFrame(columns))


def _from_pandas(name: str, column: Any) -> "pl.Series":
    import polars as pl

    if column.dtype.kind in "mM":  # In nanoseconds, and without its time zone.
        return pl.Series(name, column.dt.as_unit("ns").values)
    if column.dtype.kind in "biuf" and not column.hasnans:
        return pl.Series(name, column.to_numpy())
    return pl.Series(name, column.astype(str).to_numpy(object, na_value="").tolist(), pl.String)


def _table_batches(table: "pl.LazyFrame") -> Iterator[bytes]:
    import polars as pl

    columns = [_as_text(*column) for column in table.collect_schema().items()]
    rows = table.select(pl.len()).collect().item()
    for start in range(0, max(rows, 1), _BATCH_ROWS):
        text = io.BytesIO()
        batch = table.slice(start, _BATCH_ROWS).with_columns(columns).collect()
        batch.write_csv(text, include_header=start == 0, float_scientific=False)
        yield text.getvalue()


def _as_text(name: str, kind: "pl.DataType") -> "pl.Expr":
    """A column that CSV can hold on one line, in the same place."""
    import polars as pl

    column = pl.col(name)
    if kind == pl.Duration:  # As a date, it carries its unit with it.
        return (column.cast(pl.Duration("ns")) + pl.lit(0, pl.Datetime("ns"))).alias(name)
    if kind in (pl.String, pl.Categorical, pl.Enum):
        return column.cast(pl.String).str.slice(0, 100).str.replace_all(r'[\r\n"#/]', " ")
    if kind.is_numeric() or kind in (pl.Boolean, pl.Datetime):
        return column
    return pl.lit(None, pl.String).alias(name)
