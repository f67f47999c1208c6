"""The request log, which the engine writes as CSV."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from flashlane._engine import InputError
from flashlane.core.memory_cap import require_room_for_tables
from flashlane.io.files import atomic_path, scratch_csv
from flashlane.io.parquet import write_requests

if TYPE_CHECKING:
    import polars as pl


@contextmanager
def request_log(destination: str) -> Iterator[str]:
    """Yields `requests_csv` for a run whose log is to end up, whole, as this CSV or Parquet."""
    suffix = os.path.splitext(destination)[1].lower()
    with atomic_path(destination) as draft:
        if suffix == ".parquet":
            require_room_for_tables("Parquet")
            with scratch_csv(beside=draft) as csv:
                yield csv
                write_requests(read_log(csv), draft)
        elif suffix == ".csv" or draft == destination:  # A pipe may have any name.
            yield draft
        else:
            raise InputError(f"--requests {destination}: end the name in .csv or .parquet")


def read_log(csv: str) -> "pl.LazyFrame":
    import polars as pl

    rows = pl.scan_csv(csv, infer_schema=False, glob=False)
    return rows.with_columns(pl.exclude("op").cast(pl.Int64))
