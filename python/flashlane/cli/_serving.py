"""What a server shows while it runs: how to reach it, what it has served, and its warnings."""

import os
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from flashlane.cli._output import print_aside, print_warning
from flashlane.cli._progress import LOG_DELAY_S, progress_bar
from flashlane.core.amounts import counted, format_bytes
from flashlane.core.simulation import Progress
from flashlane.diagnostics import printable

if TYPE_CHECKING:
    from flashlane._engine import Server

_LONGEST_LOG_GAP_S = 60.0
_CLEAR_LINE = "\r\x1b[K"


class ServerDisplay:
    """The status is one line that changes on a terminal, and a line now and then in a log."""

    def __init__(self, drive_name: str, socket: str) -> None:
        self._drive_name, self._socket = printable(drive_name), socket
        self.warnings_shown = 0
        self._ready_s: float | None = None
        self._due_s = LOG_DELAY_S
        self._drawn = self._logged = ""

    @contextmanager
    def watching(self, server: "Server") -> Iterator[Progress]:
        """Yields the callback for the engine."""
        with ExitStack() as preparing:
            show_preparation = preparing.enter_context(progress_bar())

            def update(phase: str, done: int, total: int | None) -> None:
                if (status := server.status()) is None:
                    show_preparation(phase, done, total)
                    return
                preparing.close()
                # A terminal that has closed must not end the server before its result.
                with suppress(OSError):
                    self._show(status, server.warnings)

            try:
                yield update
            finally:
                with suppress(OSError):
                    self._redraw("")

    def _show(self, status: Mapping[str, Any], warnings: Sequence[str]) -> None:
        if self._ready_s is None:
            self._ready_s = time.monotonic()
            # As it was given, since the whole path may be too long for a socket's address.
            address = f"nbd+unix:///?socket={quote(os.fsencode(self._socket))}"
            size = format_bytes(status["capacity_bytes"])
            print_aside(f"Serving {self._drive_name}, {size}, at {address}\nCtrl-C ends it.")
        for warning in warnings[self.warnings_shown :]:
            self._redraw("")
            print_warning(warning)
        self.warnings_shown = len(warnings)
        line, elapsed_s = _status_line(status), time.monotonic() - self._ready_s
        if _has_terminal():
            self._redraw(line)
        elif elapsed_s >= self._due_s and line != self._logged:
            self._due_s, self._logged = elapsed_s + min(elapsed_s, _LONGEST_LOG_GAP_S), line
            print_aside(f"serving: {line} after {elapsed_s:.0f} s")

    def _redraw(self, line: str) -> None:
        if line != self._drawn:
            self._drawn = line
            print(_CLEAR_LINE + line, end="", file=sys.stderr, flush=True)


def _has_terminal() -> bool:
    """A job in the background has to leave the terminal's last line to the shell."""
    try:
        return os.tcgetpgrp(sys.stderr.fileno()) == os.getpgrp()
    except OSError:
        return False


def _status_line(status: Mapping[str, Any]) -> str:
    parts = [
        counted(status["connections"], "client"),
        counted(status["requests"], "request"),
        f"{format_bytes(status['read_bytes'])} read",
        f"{format_bytes(status['write_bytes'])} written",
    ]
    if status["late_share"] is not None:
        parts.append(f"{status['late_share']:.1%} late")
    return ", ".join(parts)
