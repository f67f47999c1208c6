"""How far a sweep is, and how long it has to go."""

import sys
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from flashlane.io.files import discard_output
from flashlane.study.runs import Run

if TYPE_CHECKING:
    import rich.progress

_DELAY_S = 0.7
_BAR_PERIOD_S = 0.2
_LOG_PERIOD_S = 30.0


class SweepProgress:
    """On standard error: a bar on a terminal, and a line now and then in a log."""

    def __init__(self, is_shown: bool) -> None:
        self._is_shown = is_shown
        self._on_terminal = is_shown and sys.stderr.isatty()
        self._total_runs = self._total_work = 0
        self._done_runs = self._done_work = self._failed_runs = 0
        self._partial_work: dict[int, float] = {}
        self._started = time.monotonic()
        self._due = self._started + (_DELAY_S if self._on_terminal else _LOG_PERIOD_S)
        self._bar: rich.progress.Progress | None = None

    def expect(self, runs: Sequence[Run], times: float = 1) -> None:
        """Sets the work that is left: `times` batches like these runs."""
        self._total_runs = self._done_runs + round(len(runs) * times)
        self._total_work = self._done_work + round(sum(map(_work, runs)) * times)

    def advance(self, run: Run, share: float) -> None:
        """Any thread may call this."""
        self._partial_work[run.number] = share * _work(run)

    def finish(self, run: Run, has_failed: bool) -> None:
        self._partial_work.pop(run.number, None)
        self._done_runs += 1
        self._failed_runs += has_failed
        if has_failed:  # Failing says nothing of how long the others take.
            self._total_work -= _work(run)
        else:
            self._done_work += _work(run)

    def show(self) -> None:
        now = time.monotonic()
        if not self._is_shown or now < self._due:
            return
        share = (self._done_work + sum(self._partial_work.copy().values())) / max(
            self._total_work, 1
        )
        text = f"{self._done_runs:,} of {self._total_runs:,} runs"
        if self._failed_runs:
            text += f", {self._failed_runs:,} failed"
        if share > 0:
            text += f", about {rough_duration((now - self._started) * (1 - share) / share)} left"
        if self._on_terminal:
            self._draw(text, share)
        else:
            try:
                print(text, file=sys.stderr, flush=True)
            except BrokenPipeError:  # Nobody reads the log any more, but the runs still matter.
                discard_output(sys.stderr.fileno())
        self._due = now + (_BAR_PERIOD_S if self._on_terminal else _LOG_PERIOD_S)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()

    def _draw(self, text: str, share: float) -> None:
        if self._bar is None:
            from rich.console import Console
            from rich.progress import BarColumn, Progress

            self._bar = Progress(
                BarColumn(),
                "{task.description}",
                console=Console(stderr=True),
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
            )
            self._bar.add_task(text, total=1)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], description=text, completed=share, refresh=True)


def rough_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.1f} h"


def _work(run: Run) -> int:
    """A run's work, to which its time is taken to be proportional."""
    if run.settings.steady_state:
        return run.design.device.capacity_bytes
    return run.workload.workload.request_count
