"""`flashlane.run`."""

import os
import warnings
from contextlib import ExitStack
from typing import Literal

from flashlane.core.device import DEFAULT_PRESET, DeviceSource, load_device
from flashlane.core.simulation import (
    DEFAULT_MAX_DRIVE_WRITES,
    DEFAULT_SEED,
    Result,
    RunSettings,
    simulate,
)
from flashlane.io.files import refuse_clashes, scratch_csv
from flashlane.io.request_log import read_log, request_log
from flashlane.io.workload import WorkloadSource, open_workload
from flashlane.sim.outputs import Destination, Pictures


def run(
    workload: WorkloadSource,
    device: DeviceSource = DEFAULT_PRESET,
    *,
    mode: Literal["timed", "saturated"] = "timed",
    seed: int = DEFAULT_SEED,
    check: bool = False,
    steady_state: bool = False,
    max_drive_writes: float = DEFAULT_MAX_DRIVE_WRITES,
    requests: bool | Destination = False,
    report: Destination = None,
    timeline: Destination = None,
    timeline_window: str | None = None,
    **trace_options: object,
) -> Result:
    """Simulates a trace file, a generator or a data frame of requests on a drive.

    The options are those of `flashlane run`, with underscores. `requests=True` keeps the request
    log as a data frame. Raises `InputError` for bad input and `SimulationError` when the simulation
    cannot finish.
    """
    settings = RunSettings(mode, seed, check, steady_state, max_drive_writes)
    drive = load_device(device)
    refuse_clashes([requests, report, timeline], inputs=[workload, device])
    with ExitStack() as outputs:
        pictures = Pictures(outputs, report, timeline, timeline_window)
        log = None
        if isinstance(requests, str | os.PathLike):
            log = outputs.enter_context(request_log(os.fspath(requests)))
        frame = outputs.enter_context(scratch_csv()) if requests and not log else None
        opened = open_workload(workload, trace_options)
        result = simulate(
            drive,
            opened,
            settings,
            requests_csv=log or frame,
            profile=pictures.has_report,
            timeline_ns=pictures.timeline_ns,
        )
        if frame:
            result.requests = read_log(frame).collect()
        pictures.draw(result, workload, opened, drive)
    result.notes = [*drive.notes, *opened.notes, *result.notes]
    result.warnings = [*drive.warnings, *opened.warnings, *result.warnings]
    # `flashlane.device` has already raised the warnings of a drive that it made.
    for warning in result.warnings[len(drive.warnings) if drive is device else 0 :]:
        warnings.warn(warning, stacklevel=2)
    return result
