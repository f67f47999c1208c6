"""Progress, once the work has taken a moment: a bar on a terminal, and lines in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from flashlane.cli._output import print_aside
from flashlane.core.simulation import Progress

if TYPE_CHECKING:
    import rich.progress

DELAY_S = 0.7
LOG_DELAY_S = 5.0
_LONGEST_LOG_GAP_S = 60.0


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Yields the callback for the engine."""
    if not sys.stderr.isatty():
        yield _Log().update
        return
    bar = _Bar()
    try:
        yield bar.update
    finally:
        bar.close()


class _Log:
    """Each line comes after twice the time of the one before, until they are a minute apart."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._due_s = LOG_DELAY_S

    def update(self, phase: str, done: int, total: int | None) -> None:
        if (elapsed_s := time.monotonic() - self._started) >= self._due_s:
            self._due_s = elapsed_s + min(elapsed_s, _LONGEST_LOG_GAP_S)
            print_aside(f"{phase}: {_amount(phase, done, total)} after {elapsed_s:.0f} s")


def _amount(phase: str, done: int, total: int | None) -> str:
    if phase in ("ageing", "replaying"):
        return f"{done:,} pages written" + (f", of at most {total:,}," if total else "")
    if total:
        return f"{min(done / total, 1):.0%}"
    return f"{done:,} requests" if phase == "simulating" else "still at work"


class _Bar:
    def __init__(self) -> None:
        self._due = time.monotonic() + DELAY_S
        self._display: rich.progress.Progress | None = None

    def update(self, phase: str, done: int, total: int | None) -> None:
        if time.monotonic() < self._due:
            return
        if self._display is None:
            self._display = _new_display()
            self._display.start()
        display = self._display
        if [task.description for task in display.tasks] != [phase]:
            for task_id in display.task_ids:
                display.remove_task(task_id)
            display.add_task(phase, total=total, completed=done)
        display.update(display.task_ids[0], completed=done, total=total, refresh=True)

    def close(self) -> None:
        if self._display is not None:
            self._display.stop()


def _new_display() -> "rich.progress.Progress":
    from rich.console import Console
    from rich.progress import Progress as Display

    return Display(
        console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False
    )
