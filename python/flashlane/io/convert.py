"""Writes a workload to a file, whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from flashlane._engine import Device, Workload, export_trace, write_trace
from flashlane.core.memory_cap import require_room_for_tables
from flashlane.core.simulation import Progress
from flashlane.diagnostics import Diagnostic, InputError
from flashlane.io.files import atomic_path, naming_failures
from flashlane.io.parquet import parquet_writer

TARGETS = ("five-column", "ssdsim", "mqsim", "disksim", "csv", "parquet")
_COMPRESSIONS = ("gz", "bz2", "xz", "zst")


class Destination(NamedTuple):
    path: str | None
    """None for standard output."""
    target: str
    compression: str


@contextmanager
def destination(out: str, target: str | None) -> Iterator[Destination]:
    """Checks where and how to write, before any long work. The file appears when the block ends."""
    extensions = os.path.basename(out).lower().split(".")[1:]
    compression = extensions.pop() if extensions and extensions[-1] in _COMPRESSIONS else ""
    if target is None:
        target = extensions[-1] if extensions[-1:] in (["csv"], ["parquet"]) else "five-column"
    if target == "parquet" and (compression or out == "-"):
        raise InputError(
            "parquet-needs-file",
            "Parquet compresses itself and needs a file",
            "name one such as out.parquet",
        )
    if target == "parquet":
        require_room_for_tables("Parquet")
    if out == "-":
        with naming_failures("standard output"):
            yield Destination(None, target, compression)
    else:
        with atomic_path(out) as draft:
            yield Destination(draft, target, compression)


def convert_workload(
    workload: Workload, device: Device, seed: int, place: Destination, progress: Progress | None
) -> Diagnostic | None:
    """Returns a warning if other programs will not read the result as they might expect."""
    path, target, compression = place
    if path is None or target != "parquet":
        return write_trace(workload, device, seed, path, target, compression, progress)
    import polars as pl

    with parquet_writer(path, pl.DataFrame) as add:
        return export_trace(workload, device, seed, add, progress)
