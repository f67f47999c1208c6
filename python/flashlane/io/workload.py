"""Workloads, from files, generators and data frames."""

import os
from collections.abc import Mapping
from typing import Any, Protocol

from flashlane._engine import Workload
from flashlane.core.inputs import note_inputs
from flashlane.core.simulation import Progress
from flashlane.io.frames import frame_batches
from flashlane.io.parquet import parquet_batches


class Frame(Protocol):
    """A Polars or pandas data frame."""

    @property
    def columns(self) -> Any: ...


WorkloadSource = str | os.PathLike[str] | Frame

# Each with the shape of its value and its help. The engine checks the values, so that the command
# line, Python and study files get the same messages.
TRACE_OPTIONS = {
    "format": ("NAME", "The trace's format, if it is not detected."),
    "time_unit": ("ns|us|ms|s", "The unit of the trace's times."),
    "offset_unit": ("UNIT", "The unit of its offsets: bytes, sectors or a size."),
    "size_unit": ("UNIT", "The unit of its sizes: bytes, sectors or a size."),
    "columns": ("MAP", "Any other table: time=1,op=2,size=3,offset=4, from 0 or by name."),
    "read_op": ("TEXT", "What marks a read in that table."),
    "write_op": ("TEXT", "What marks a write in that table."),
    "disk": ("N", "Keep only this disk's requests."),
    "disks": ("overlay|concat", "Several disks share addresses, or lie end to end (default)."),
    "layout": (
        "recorded|compact|tiled",
        "Keep the trace's addresses (default), close its gaps, or fill the drive with copies.",
    ),
    "out_of_range": (
        "wrap|error",
        "Addresses past the drive's end wrap, or fail. By default they wrap unless data collides.",
    ),
    "limit": ("N", "Keep only the first N requests."),
    "speed": ("FACTOR", "Make requests arrive this many times faster."),
    "scenario": ("N", "Which scenario of an MQSim workload.xml to run, from 1."),
}


def open_workload(
    source: WorkloadSource,
    options: Mapping[str, object],
    progress: Progress | None = None,
) -> Workload:
    """Decodes a workload once, for any number of runs. Options that are None are left out."""
    return open_with_files(source, options, progress)[0]


def open_with_files(
    source: WorkloadSource, options: Mapping[str, object], progress: Progress | None
) -> tuple[Workload, list[str]]:
    """Opens a workload, and returns it with the files that it was read from."""
    pairs = [*option_texts(options).items()]
    if isinstance(source, str | os.PathLike):
        note_inputs([source] if source != "-" else [])  # So that a refusal need not wait for it.
        workload, files = Workload.open(os.fspath(source), pairs, parquet_batches, progress)
        note_inputs(0 if it == "-" else it for it in files)
        return workload, files
    return Workload.from_frame(frame_batches(source), pairs, progress), []


def option_texts(options: Mapping[str, object]) -> dict[str, str]:
    """The options that were given."""
    return {name: _text(value) for name, value in options.items() if value is not None}


def _text(value: object) -> str:
    """An option's value as the command line spells it."""
    if isinstance(value, Mapping):
        return ",".join(f"{name}={item}" for name, item in value.items())
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return str(value)
