"""A run's report and timeline: claimed before the run, and drawn after it."""

import os
from contextlib import ExitStack

from flashlane import _engine
from flashlane._engine import Device, InputError, Workload
from flashlane.core.memory_cap import require_room_for_tables
from flashlane.core.simulation import Result
from flashlane.io.files import atomic_path, naming_failures

Destination = str | os.PathLike[str] | None

_END_OF_TIME_NS = 2**64 - 1


class Pictures:
    """The files appear when `outputs` closes normally."""

    def __init__(
        self, outputs: ExitStack, report: Destination, timeline: Destination, window: str | None
    ) -> None:
        if window is not None and timeline is None:
            raise InputError("--timeline-window needs --timeline FILE.json")
        self.timeline_ns = None if timeline is None else _parse_window(window or "..")
        self._report = _claim(outputs, "--report", report, (".html", ".htm"))
        self._timeline = _claim(outputs, "--timeline", timeline, (".json",))
        self._names = report, timeline
        self.has_report = report is not None
        if self.has_report:
            require_room_for_tables("--report")

    def draw(self, result: Result, source: object, workload: Workload, drive: Device) -> None:
        """`source` is what the workload was opened from. The result gains any warnings."""
        if self._report is not None:
            from flashlane.report.kit.html import render
            from flashlane.report.run import run_page

            page = run_page(result, _title(source, workload), workload, drive)
            with naming_failures(self._names[0]), open(self._report, "wb") as file:
                file.write(render(page))
        if self._timeline is not None:
            from flashlane.report.timeline import remarks, write_timeline

            geometry = result.summary["device"]["geometry"]
            with naming_failures(self._names[1]):
                write_timeline(result._timeline, geometry, self._timeline)
            result.warnings += remarks(result._timeline)
            result._timeline = None


def _claim(
    outputs: ExitStack, flag: str, destination: Destination, endings: tuple[str, ...]
) -> str | None:
    if destination is None:
        return None
    if not isinstance(destination, str | os.PathLike):
        raise InputError(f"{flag} takes the name of a file, not {destination!r}")
    name = os.fspath(destination)
    draft = outputs.enter_context(atomic_path(name))
    is_pipe = draft == name
    if not is_pipe and not name.lower().endswith(endings):
        raise InputError(f"{flag} {name}: end the name in {endings[0]}")
    return draft


def _parse_window(text: str) -> tuple[int, int]:
    start, dots, end = (part.strip() for part in str(text).partition(".."))
    if not dots:
        raise InputError(f"--timeline-window {text}: write START..END, such as 2s..2.5s")
    try:
        start_ns = _engine.parse_duration_ns(start) if start else 0
        end_ns = _engine.parse_duration_ns(end) if end else _END_OF_TIME_NS
    except InputError as error:
        raise InputError(f"--timeline-window: {error}") from None
    if end_ns <= start_ns:
        raise InputError(f"--timeline-window {text}: the end must come after the start")
    return start_ns, end_ns


def _title(source: object, workload: Workload) -> str:
    if not isinstance(source, str | os.PathLike):
        return "A data frame"
    name = os.fsdecode(source)
    if name == "-":
        return "Standard input"
    return name if workload.is_generated else os.path.basename(name)
