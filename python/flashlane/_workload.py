"""Workloads, from files and generators."""

import os
from collections.abc import Callable, Mapping

from flashlane._engine import Workload

Progress = Callable[[str, int, int | None], object]
"""Hears (phase, done, total) ten times a second. An exception from it stops the work."""


def open_workload(
    source: str | os.PathLike[str],
    options: Mapping[str, object],
    progress: Progress | None = None,
) -> Workload:
    """Decodes a workload once, for any number of runs. Options that are None are left out."""
    pairs = [(name, _text(value)) for name, value in options.items() if value is not None]
    return Workload.open(os.fspath(source), pairs, progress)


def _text(value: object) -> str:
    """An option's value as the command line spells it."""
    if isinstance(value, Mapping):
        return ",".join(f"{name}={item}" for name, item in value.items())
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return str(value)
