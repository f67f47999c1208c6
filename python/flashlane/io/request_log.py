"""The request log. The engine writes CSV itself, and hands over Arrow batches for all else."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from flashlane._engine import ArrowTable
from flashlane.core.memory_cap import require_room_for_tables
from flashlane.diagnostics import InputError
from flashlane.io.files import atomic_path
from flashlane.io.parquet import parquet_writer

if TYPE_CHECKING:
    import polars as pl

LogTarget = str | Callable[[ArrowTable], object]
"""What the engine takes: the path of a CSV file, or a function to call with each batch."""


@contextmanager
def request_log(destination: str) -> Iterator[LogTarget]:
    """Gives a run the target for its log, which ends up whole as this CSV or Parquet file."""
    suffix = os.path.splitext(destination)[1].lower()
    with atomic_path(destination) as draft:
        if suffix == ".parquet":
            require_room_for_tables("Parquet")
            with parquet_writer(draft, lambda batch: log_frame([batch])) as add:
                yield add
        elif suffix == ".csv" or draft == destination:  # A pipe may have any name.
            yield draft
        else:
            problem = f"--requests {destination}: end the name in .csv or .parquet"
            raise InputError("wrong-file-ending", problem)


def log_frame(batches: list[ArrowTable]) -> "pl.DataFrame":
    import polars as pl

    frame = pl.concat([pl.DataFrame(batch) for batch in batches])
    return frame.with_columns(pl.exclude("op", "tenant").cast(pl.Int64))
