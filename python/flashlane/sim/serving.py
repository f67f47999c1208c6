"""The path of `flashlane serve`: a run whose requests come from real software."""

import signal
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from importlib import import_module
from typing import Any, NamedTuple

from flashlane import _engine
from flashlane._engine import Device
from flashlane.core.inputs import claiming_output
from flashlane.core.signals import SIGNALLED
from flashlane.core.simulation import Progress, Result, RunSettings
from flashlane.diagnostics import Diagnostic, Setting
from flashlane.io.files import naming_failures
from flashlane.sim.outputs import Outputs, OutputWriter

WORKLOAD = "NBD clients"
_PATIENCE_S = 10.0
"""A signal that comes so long after the first gives up the result, as the server must be stuck."""

# The fields that depend on when requests arrive.
_TIMED_FIELDS = """
duration_s latency_us iops throughput_bytes_per_s wait_us utilization endurance.years energy.total_j
energy.mean_power_w energy.per_request_j energy.by_cause.idle energy.by_part.idle
"""
_NO_CLOCK = Diagnostic(
    "no-clock",
    "without a clock, times and rates are left out, and the drive is never idle",
    "For those, use ",
    Setting("clock", "real"),
)


class Service(NamedTuple):
    socket: str
    store: str | None
    slowdown: float | None
    """None is no clock."""


def serve_drive(
    drive: Device,
    service: Service,
    settings: RunSettings,
    outputs: Outputs,
    progress: Callable[["_engine.Server"], AbstractContextManager[Progress]],
    on_result: Callable[[Result], object],
) -> None:
    """Serves until a signal comes. `on_result` is called even if an output then cannot be written.

    The server's own warnings, which `progress` can show as they come, are first in the result's.
    """
    server, result = _engine.Server(), None
    try:
        with ExitStack() as drafts:
            for name in filter(None, (service.socket, service.store)):
                drafts.enter_context(claiming_output(name))
            writer = OutputWriter(outputs, drafts)
            if outputs.report is not None or callable(writer.requests):
                # Polars hooks SIGINT when it is imported, and would abandon its work on Ctrl-C.
                import_module("polars")
            _stop_on_signals(server)
            started = time.perf_counter()
            with progress(server) as on_progress:
                outcome, emulation, log_failure = server.run(
                    drive,
                    service.socket,
                    store=service.store,
                    slowdown=service.slowdown,
                    seed=settings.seed,
                    check=settings.check,
                    requests=writer.requests,
                    profile=outputs.report is not None,
                    progress=on_progress,
                )
            mode = "saturated" if service.slowdown is None else "timed"
            result = Result(outcome, time.perf_counter() - started, settings.seed, mode, WORKLOAD)
            result.summary["emulation"] = emulation
            result.warnings[:0] = server.warnings
            if service.slowdown is None:
                _forget_times(result)
            if log_failure is not None:
                with naming_failures(outputs.requests):
                    raise log_failure
            writer.finish(result, WORKLOAD, None, drive)
    finally:
        if result is not None:
            on_result(result)
            # Python drops its handlers as it exits, and a late signal would then change the status.
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                signal.signal(number, signal.SIG_IGN)


def _stop_on_signals(server: "_engine.Server") -> None:
    """A drive that is still being prepared has no result, so a signal then ends the command.

    The handlers stay, so that a second Ctrl-C cannot cut the result or the report short.
    """
    first_s: list[float] = []

    def stop(number: int, _: object) -> None:
        first_s[:] = first_s or [time.monotonic()]
        if server.status() is None or time.monotonic() - first_s[0] > _PATIENCE_S:
            sys.exit(SIGNALLED + number)
        server.stop()

    # A script's background job starts with SIGINT ignored, and must still end on it.
    signal.signal(signal.SIGINT, stop)
    signal.signal(signal.SIGTERM, stop)
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # As under nohup.
        signal.signal(signal.SIGHUP, stop)


def _forget_times(result: Result) -> None:
    """Without a clock, requests arrive as the host's scheduler happens to deliver them."""
    members = result.summary["array"]["drives"] if result.summary["array"] else []
    for summary in (result.summary, *members):
        for field in _TIMED_FIELDS.split():
            *groups, name = field.split(".")
            group = summary
            for key in groups:
                group = group[key]
            group[name] = _emptied(group[name])
    result.summary["arrivals"] = None
    result._detail.pop("power", None)
    result._detail["latency_cdf"] = {key: [] for key in result._detail["latency_cdf"]}
    result.notes.append(_NO_CLOCK)


def _emptied(value: Any) -> Any:
    return {key: _emptied(it) for key, it in value.items()} if isinstance(value, dict) else None
