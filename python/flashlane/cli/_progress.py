"""A progress bar that appears only on a terminal, and only once the work has taken a moment."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from flashlane.core.simulation import Progress

if TYPE_CHECKING:
    import rich.progress

DELAY_S = 0.7


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    """Yields the callback for the engine, or None when nobody is watching."""
    if not sys.stderr.isatty():
        yield None
        return
    bar = _Bar()
    try:
        yield bar.update
    finally:
        bar.close()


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
