"""The one path of a run, and `flashlane.run`."""

import os
import time
import warnings
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import Literal

from flashlane import _engine
from flashlane._engine import Device, Workload
from flashlane.core.device import DEFAULT_PRESET, DeviceSource, load_device
from flashlane.core.inputs import guarding_inputs, note_inputs
from flashlane.core.simulation import (
    DEFAULT_MAX_DRIVE_WRITES,
    DEFAULT_SEED,
    Progress,
    Result,
    RunSettings,
)
from flashlane.io.workload import WorkloadSource, open_workload, option_texts
from flashlane.sim.outputs import NO_OUTPUTS, Destination, Outputs, OutputWriter


def run_workload(
    drive: Device,
    source: WorkloadSource | Workload,
    settings: RunSettings,
    outputs: Outputs = NO_OUTPUTS,
    *,
    trace_options: Mapping[str, object] | None = None,
    on_open: Callable[[Workload], object] = lambda _: None,
    progress: Callable[[], AbstractContextManager[Progress | None]] = nullcontext,
    aged_drive: _engine.AgedDrive | None = None,
) -> Result:
    """Claims the output files, opens the workload unless it is open, simulates, and writes.

    The command line, `flashlane.run` and studies all come here. `progress` is entered for each
    long step. The result's notes and warnings are those of the run alone: the drive has its own,
    and `on_open` gets the workload with its own before the simulation starts.
    """
    with ExitStack() as drafts:
        writer = OutputWriter(outputs, drafts)
        if isinstance(source, Workload):
            workload = source
        else:
            with progress() as on_progress:
                workload = open_workload(source, trace_options or {}, on_progress)
        on_open(workload)
        drive = drive._sized_for(workload) if drive._follows_workload else drive
        with writer.recording(drive, workload, settings) as events, progress() as on_progress:
            started = time.perf_counter()
            outcome = _engine.run(
                drive,
                workload,
                saturated=settings.mode == "saturated",
                seed=settings.seed,
                check=settings.check,
                steady_state=settings.steady_state,
                max_drive_writes=settings.max_drive_writes,
                fast_forward=settings.fast_forward,
                duration_ns=settings.duration_ns,
                alone=settings.alone,
                aged_drive=aged_drive,
                requests=writer.requests,
                profile=outputs.report is not None,
                timeline_ns=writer.timeline_ns,
                recorded_events=events,
                progress=on_progress,
            )
            wall_seconds = time.perf_counter() - started
        mode = settings.mode if workload.has_times else "saturated"
        options = option_texts(trace_options or {})
        result = Result(outcome, wall_seconds, settings.seed, mode, _name(source), options)
        if drive._plugins and outputs != NO_OUTPUTS:
            from flashlane.policy.files import files_of_policies

            note_inputs(files_of_policies(drive))
        writer.finish(result, source, workload, drive)
    return result


def _name(source: WorkloadSource | Workload) -> str | None:
    """A data frame has none, and whoever opened a workload knows it better."""
    return os.fsdecode(source) if isinstance(source, str | os.PathLike) else None


def run(
    workload: WorkloadSource,
    device: DeviceSource = DEFAULT_PRESET,
    *,
    mode: Literal["timed", "saturated"] = "timed",
    seed: int = DEFAULT_SEED,
    check: bool = False,
    steady_state: bool = False,
    max_drive_writes: float = DEFAULT_MAX_DRIVE_WRITES,
    duration: str | None = None,
    alone: bool = False,
    fast_forward: bool = False,
    requests: bool | Destination = False,
    report: Destination = None,
    timeline: Destination = None,
    timeline_window: str | None = None,
    animation: Destination = None,
    **trace_options: object,
) -> Result:
    """Simulates a trace, a generator, a file of tenants or a data frame of requests on a drive.

    The options are those of `flashlane run`, with underscores. `requests=True` keeps the request
    log as a data frame. Raises `InputError` for bad input and `SimulationError` when the simulation
    cannot finish.
    """
    settings = RunSettings(
        mode, seed, check, steady_state, max_drive_writes, duration, alone, fast_forward
    )
    outputs = Outputs(requests, report, timeline, timeline_window, animation)
    with guarding_inputs():
        drive = load_device(device)
        sources: list[Device | Workload] = [drive]
        result = run_workload(
            drive, workload, settings, outputs, trace_options=trace_options, on_open=sources.append
        )
    result.notes[:0] = [note for source in sources for note in source.notes]
    result.warnings[:0] = [warning for source in sources for warning in source.warnings]
    # `flashlane.device` has already raised the warnings of a drive that it made.
    for warning in result.warnings[len(drive.warnings) if drive is device else 0 :]:
        warnings.warn(warning, stacklevel=2)
    return result
