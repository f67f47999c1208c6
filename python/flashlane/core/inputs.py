"""Keeps a command or a call from replacing a file that it reads.

Every reader names its files to `note_inputs`, and every writer claims its file with
`claiming_output`. Whichever comes second is refused, so neither needs to know of the other.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from flashlane.diagnostics import InputError

File = str | os.PathLike[str] | int
"""A path or a descriptor."""

_FILES: ContextVar[tuple[set[File], list[str]]] = ContextVar("files")
"""The inputs so far, and the outputs that are being written."""


@contextmanager
def guarding_inputs() -> Iterator[None]:
    """Surrounds a command or a public call. A call within another shares its files."""
    token = _FILES.set(_files())
    try:
        yield
    finally:
        _FILES.reset(token)


def note_inputs(files: Iterable[File]) -> None:
    inputs, outputs = _files()
    inputs.update(files)
    for output in outputs:
        refuse_input(output)


def refuse_input(output: str | os.PathLike[str]) -> None:
    """Refuses an output that is an input under any name. A pipe or a terminal loses nothing."""
    for file in _files()[0] if os.path.isfile(output) else ():
        if os.path.exists(file) and os.path.samefile(file, output):
            problem = f"{output} is an input of this run"
            raise InputError("output-is-input", problem, "write to another name")


@contextmanager
def claiming_output(name: str) -> Iterator[None]:
    outputs = _files()[1]
    refuse_input(name)
    if os.path.realpath(name) in map(os.path.realpath, outputs):
        problem = f"{name} is named for two outputs"
        raise InputError("output-named-twice", problem, "give each its own file")
    outputs.append(name)
    try:
        yield
    finally:
        outputs.remove(name)


def _files() -> tuple[set[File], list[str]]:
    return _FILES.get((set(), []))
