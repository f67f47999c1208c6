"""What a run writes besides its summary: claimed before the run, and finished after it."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, NamedTuple

from flashlane import _engine
from flashlane._engine import ArrowTable, Device, Workload
from flashlane.core.arguments import as_flag
from flashlane.core.geometry import whole_geometry
from flashlane.core.memory_cap import require_room_for_tables
from flashlane.core.simulation import Result, RunSettings
from flashlane.diagnostics import InputError, SimulationError
from flashlane.io.files import atomic_path, naming_failures

if TYPE_CHECKING:
    from flashlane.io.request_log import LogTarget

Destination = str | os.PathLike[str] | None

_END_OF_TIME_NS = 2**64 - 1


class Outputs(NamedTuple):
    requests: bool | Destination = None
    """A file for the request log, or True to keep it as a data frame."""
    report: Destination = None
    timeline: Destination = None
    timeline_window: str | None = None
    animation: Destination = None


NO_OUTPUTS = Outputs()


class OutputWriter:
    """Refuses at once what cannot be written. The files appear when `drafts` closes normally."""

    def __init__(self, outputs: Outputs, drafts: ExitStack) -> None:
        requests, report, timeline, window, animation = self._outputs = outputs
        if window is not None and timeline is None:
            problem = "--timeline-window needs --timeline FILE.json"
            raise InputError("window-without-timeline", problem)
        self.timeline_ns = (
            None
            if timeline is None
            else _parse_window(".." if window is None else str(window) or "..")
        )
        self._report = _claim(drafts, "--report", report, (".html", ".htm"))
        self._timeline = _claim(drafts, "--timeline", timeline, (".json",))
        self._animation = _claim(drafts, "--animation", animation, (".html", ".htm"))
        if report is not None:
            require_room_for_tables("--report")

        self.requests: LogTarget | None = None
        self._batches: list[ArrowTable] = []
        if isinstance(requests, str | os.PathLike):
            from flashlane.io.request_log import request_log

            self.requests = drafts.enter_context(request_log(os.fspath(requests)))
        elif as_flag("requests", requests):
            self.requests = self._batches.append

    @contextmanager
    def recording(
        self, drive: Device, workload: Workload, settings: RunSettings
    ) -> Iterator[int | None]:
        """Surrounds the run, and gives the most events that it may record for an animation."""
        if self._animation is None:
            yield None
            return
        from flashlane.report.animation import limits

        limits.refuse_what_cannot_be_drawn(drive, workload, settings)
        try:
            yield limits.MOST_EVENTS
        except SimulationError as error:
            if error.code == "recording-full":
                raise limits.refusal_of_full_recording(error, workload) from None
            raise

    def finish(
        self, result: Result, source: object, workload: Workload | None, drive: Device
    ) -> None:
        """`source` is what the workload was opened from. The result gains any frame or warning."""
        if self._batches:
            from flashlane.io.request_log import log_frame

            result.requests = log_frame(self._batches)
        if self._report is not None:
            from flashlane.report.kit.html import render
            from flashlane.report.run import run_page

            page = run_page(result, _title(source, workload), workload, drive)
            with naming_failures(self._outputs.report), open(self._report, "wb") as file:
                file.write(render(page))
        if self._timeline is not None:
            from flashlane.report.timeline import timeline_warnings, write_timeline

            geometry = whole_geometry(result.summary["device"])
            with naming_failures(self._outputs.timeline):
                write_timeline(result._timeline, geometry, self._timeline)
            result.warnings += timeline_warnings(result._timeline)
            result._timeline = None
        if self._animation is not None:
            from flashlane.report.animation.page import animation_page

            title = _title(source, workload)
            with naming_failures(self._outputs.animation), open(self._animation, "wb") as file:
                file.write(animation_page(result._recording, result.summary, drive.name, title))
            result._recording = None


def _claim(
    drafts: ExitStack, flag: str, destination: Destination, extensions: tuple[str, ...]
) -> str | None:
    if destination is None:
        return None
    if not isinstance(destination, str | os.PathLike):
        raise InputError("bad-output-name", f"{flag} takes the name of a file, not {destination!r}")
    name = os.fspath(destination)
    draft = drafts.enter_context(atomic_path(name))
    is_pipe = draft == name
    if not is_pipe and not name.lower().endswith(extensions):
        raise InputError("wrong-file-ending", f"{flag} {name}: end the name in {extensions[0]}")
    return draft


def _parse_window(text: str) -> tuple[int, int]:
    start, dots, end = (part.strip() for part in text.partition(".."))
    if not dots:
        raise InputError(
            "bad-timeline-window", f"--timeline-window {text}: write START..END, such as 2s..2.5s"
        )
    try:
        start_ns = _engine.parse_duration_ns(start) if start else 0
        end_ns = _engine.parse_duration_ns(end) if end else _END_OF_TIME_NS
    except InputError as error:
        raise InputError(error.diagnostic.after("--timeline-window: ")) from None
    if end_ns <= start_ns:
        raise InputError(
            "bad-timeline-window", f"--timeline-window {text}: the end must come after the start"
        )
    return start_ns, end_ns


def _title(source: object, workload: Workload | None) -> str:
    if not isinstance(source, str | os.PathLike):
        return "A data frame"
    name = os.fsdecode(source)
    if name == "-":
        return "Standard input"
    return name if workload is None or workload.is_generated else os.path.basename(name)
