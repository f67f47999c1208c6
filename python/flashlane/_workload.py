"""Workloads, from files, generators and data frames."""

import os
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from flashlane._engine import Workload
from flashlane._parquet import csv_batches, frame_batches


class Frame(Protocol):
    """A Polars or pandas data frame."""

    @property
    def columns(self) -> Any: ...


WorkloadSource = str | os.PathLike[str] | Frame

Progress = Callable[[str, int, int | None], object]
"""Hears (phase, done, total) ten times a second. An exception from it stops the work."""


def open_workload(
    source: WorkloadSource,
    options: Mapping[str, object],
    progress: Progress | None = None,
) -> Workload:
    """Decodes a workload once, for any number of runs. Options that are None are left out."""
    pairs = [(name, _text(value)) for name, value in options.items() if value is not None]
    if isinstance(source, str | os.PathLike):
        return Workload.open(os.fspath(source), pairs, csv_batches, progress)
    return Workload.from_frame(frame_batches(source), pairs, progress)


def _text(value: object) -> str:
    """An option's value as the command line spells it."""
    if isinstance(value, Mapping):
        return ",".join(f"{name}={item}" for name, item in value.items())
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return str(value)
