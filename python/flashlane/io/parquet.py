"""Parquet files of requests. Polars decodes and encodes them, a batch at a time."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, cast

from flashlane._engine import ArrowTable
from flashlane.core.memory_cap import require_room_for_tables
from flashlane.diagnostics import InputError, Place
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
                with _open_for_polars(parts[-1]) as file:
                    to_frame(batch).write_parquet(file, compression="lz4", statistics=False)

    with _scratch_folder(beside=path) as folder:
        try:
            yield add
        finally:
            is_open = False
            with writing:
                pass
        with _open_for_polars(path) as file:
            pl.scan_parquet(parts, glob=False).sink_parquet(file, metadata={VERSION_KEY: VERSION})


@contextmanager
def _scratch_folder(beside: str) -> Iterator[str]:
    """A temporary folder on the disk of a draft, or in TMPDIR if that is a pipe."""
    from tempfile import TemporaryDirectory

    parent = os.path.dirname(beside) if os.path.isfile(beside) else None
    with TemporaryDirectory(prefix=".flashlane-", dir=parent) as folder:
        yield folder


@contextmanager
def _open_for_polars(path: str) -> Iterator[IO[bytes]]:
    """A file to write to. If a write fails, its `OSError` is raised, not Polars' account of it."""
    with open(path, "wb") as file:
        watched = _WatchedFile(file)
        try:
            yield cast(IO[bytes], watched)
        except Exception:
            if watched.failure is None:
                raise
        if watched.failure is not None:
            raise watched.failure


class _WatchedFile:
    """A file that hides its descriptor, so that Polars must write through it."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.failure: OSError | None = None

    def write(self, data: bytes) -> int:
        try:
            return self._file.write(data)
        except OSError as error:
            self.failure = self.failure or error
            raise

    def flush(self) -> None:
        """Closing the file flushes it."""
