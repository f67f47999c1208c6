"""The request log. The engine writes CSV itself, and hands over Arrow batches for all else."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from flashlane._engine import ArrowTable
from flashlane.core.memory_cap import require_room_for_tables
from flashlane.diagnostics import InputError
from flashlane.io.files import atomic_path, open_for_polars, scratch_folder
from flashlane.io.parquet import VERSION, VERSION_KEY

if TYPE_CHECKING:
    import polars as pl

LogTarget = str | Callable[[ArrowTable], object]
"""What the engine takes: the path of a CSV file, or a function to call with each batch."""


@contextmanager
def request_log(destination: str) -> Iterator[LogTarget]:
    """For a run whose log is to end up, whole, as this CSV or Parquet file."""
    suffix = os.path.splitext(destination)[1].lower()
    with atomic_path(destination) as draft:
        if suffix == ".parquet":
            require_room_for_tables("Parquet")
            with _parquet_log(draft) as add:
                yield add
        elif suffix == ".csv" or draft == destination:  # A pipe may have any name.
            yield draft
        else:
            problem = f"--requests {destination}: end the name in .csv or .parquet"
            raise InputError("wrong-file-ending", problem)


def log_frame(batches: list[ArrowTable]) -> "pl.DataFrame":
    import polars as pl

    frame = pl.concat([pl.DataFrame(batch) for batch in batches])
    return frame.with_columns(pl.exclude("op").cast(pl.Int64))


@contextmanager
def _parquet_log(path: str) -> Iterator[Callable[[ArrowTable], None]]:
    """Polars cannot append to a file, so each batch waits on disk until all are joined."""
    import polars as pl

    parts: list[str] = []
    # An interrupted run may still call `add`, which must not write while its folder is removed.
    writing = threading.Lock()
    is_open = True

    def add(batch: ArrowTable) -> None:
        with writing:
            if is_open:
                parts.append(os.path.join(folder, f"{len(parts)}.parquet"))
                with open_for_polars(parts[-1]) as file:
                    log_frame([batch]).write_parquet(file, compression="lz4", statistics=False)

    with scratch_folder(beside=path) as folder:
        try:
            yield add
        finally:
            is_open = False
            with writing:
                pass
        with open_for_polars(path) as file:
            pl.scan_parquet(parts, glob=False).sink_parquet(file, metadata={VERSION_KEY: VERSION})
