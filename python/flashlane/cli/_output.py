"""What commands print: results on standard output, everything else on standard error."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any, Protocol, TextIO

import click

from flashlane.diagnostics import Diagnostic, printable
from flashlane.io.files import discard_output


class HasDiagnostics(Protocol):
    """Anything with notes and warnings: a device, a workload, a result."""

    @property
    def notes(self) -> list[Diagnostic]: ...
    @property
    def warnings(self) -> list[Diagnostic]: ...


def print_diagnostics(source: HasDiagnostics) -> None:
    for note in source.notes:
        print_note(note)
    for warning in source.warnings:
        print_warning(warning)


def print_note(text: Diagnostic) -> None:
    print_aside(f"{_styled('note:', sys.stderr, fg='cyan')} {text}")


def print_warning(text: str) -> None:
    print_aside(f"{_styled('warning:', sys.stderr, fg='yellow', bold=True)} {text}")


def print_error(text: str) -> None:
    print_aside(f"{_styled('error:', sys.stderr, fg='red', bold=True)} {text}")


def print_aside(line: str) -> None:
    try:
        _print(line, sys.stderr)
    except BrokenPipeError:  # Nobody reads standard error any more, but the work still matters.
        discard_output(2)


def print_json(value: object) -> None:
    print_result(json.dumps(value, indent=2, allow_nan=False))


def print_result(text: str) -> None:
    _print(text, sys.stdout)


def _print(text: str, stream: TextIO | None) -> None:
    if stream is not None:  # The program may have been started with it closed.
        print(text, file=stream, flush=True)


def bold(text: str) -> str:
    """Makes text bold if standard output is a terminal."""
    return _styled(text, sys.stdout, bold=True)


def _styled(text: str, stream: TextIO | None, **style: Any) -> str:
    if stream is None or not stream.isatty():
        return text
    return click.style(text, **style)


def table(rows: Iterable[Sequence[str]], align: str) -> list[str]:
    """Lines of text in columns. `align` has a `<` or `>` for each column."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            f"{cell:{side}{width}}" for cell, side, width in zip(row, align, widths, strict=True)
        ).rstrip()
        for row in rows
    ]


def headed_table(rows: Iterable[Sequence[str]], align: str) -> str:
    """A table whose first row is bold."""
    header, *lines = table(rows, align)
    return "\n".join([bold(header), *lines])
