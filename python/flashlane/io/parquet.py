"""Parquet files of requests. Polars decodes and encodes them, a batch at a time."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from flashlane._engine import ArrowTable
from flashlane.core.memory_cap import require_room_for_tables
from flashlane.diagnostics import InputError, Place
from flashlane.io.files import open_for_polars, scratch_folder
from flashlane.io.frames import table_batches

if TYPE_CHECKING:
    import polars as pl

VERSION_KEY = "flashlane.trace.version"
VERSION = "1"


def parquet_batches(path: str, name: str) -> Iterator["pl.DataFrame"]:
    """The table in a Parquet file. `name` is what errors call the file."""
    require_room_for_tables("Parquet")
    import polars as pl

    try:
        # An open file, as Polars would read a path as a pattern or an address.
        with open(path, "rb") as file:
            if pl.read_parquet_metadata(file).get(VERSION_KEY, VERSION) != VERSION:
                problem = "a newer Flashlane wrote this file"
                raise InputError("newer-file", problem, "upgrade to read it", place=Place(name))
            file.seek(0)
            yield from table_batches(pl.scan_parquet(file))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).partition("\n")[0]
        problem = f"the Parquet file is damaged or cut short ({reason})"
        raise InputError("damaged-parquet", problem, place=Place(name)) from None


@contextmanager
def parquet_writer(
    path: str, to_frame: Callable[[ArrowTable], "pl.DataFrame"]
) -> Iterator[Callable[[ArrowTable], None]]:
    """Yields a function that takes each batch of a converted trace or a request log.

    Polars cannot append to a file, so each batch waits on disk until all are joined.
    """
    import threading

    import polars as pl

    parts: list[str] = []
    # Interrupted work may still call `add`, which must not write while its folder is removed.
    writing = threading.Lock()
    is_open = True

    def add(batch: ArrowTable) -> None:
        with writing:
            if is_open:
                parts.append(os.path.join(folder, f"{len(parts)}.parquet"))
                with open_for_polars(parts[-1]) as file:
                    to_frame(batch).write_parquet(file, compression="lz4", statistics=False)

    with scratch_folder(beside=path) as folder:
        try:
            yield add
        finally:
            is_open = False
            with writing:
                pass
        with open_for_polars(path) as file:
            pl.scan_parquet(parts, glob=False).sink_parquet(file, metadata={VERSION_KEY: VERSION})
