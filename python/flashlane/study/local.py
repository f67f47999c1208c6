"""Runs on this machine's threads. They share each decoded trace, and hold no GIL."""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import nullcontext

from flashlane import _engine
from flashlane._engine import AgedDrive, Device, Workload
from flashlane.core.simulation import Progress, RunSettings
from flashlane.core.workers import Workers
from flashlane.diagnostics import Diagnostic, InputError, SimulationError
from flashlane.policy.files import users_traceback
from flashlane.policy.reads import files_read
from flashlane.sim.run import run_workload
from flashlane.study.machine import MemoryGate
from flashlane.study.runs import Run
from flashlane.study.store import Record

Outcome = Record | Diagnostic
"""A finished run, or the reason why it failed."""


def execute(
    device: Device,
    workload: Workload,
    settings: RunSettings,
    gate: MemoryGate,
    progress: Progress,
    aged_drive: AgedDrive | None = None,
) -> Outcome:
    copies = 2 if aged_drive else 1
    with gate.admit(copies * _engine.estimate_bytes(device, workload, settings.steady_state)):
        progress("preparing", 0, None)  # The sweep may have been stopped during the wait.
        try:
            result = run_workload(
                device,
                workload,
                settings,
                progress=lambda: nullcontext(progress),
                aged_drive=aged_drive,
            )
        except (InputError, SimulationError) as error:
            if error.code == "policy-raised":
                problem = f"{error.problem}\n{users_traceback(error)}"
                return error.diagnostic.replace_parts(problem=problem)
            return error.diagnostic
        except MemoryError:
            return Diagnostic("out-of-memory", "out of memory")
    diagnostics = {"notes": result.notes, "warnings": result.warnings}
    files = {"policy_files": files_read(device._plugins)} if device._plugins else {}
    return {"summary": result.summary, "detail": result._detail} | diagnostics | files


class LocalRunner:
    def __init__(self, jobs: int | None, on_share: Callable[[Run, float], object]) -> None:
        self._workers = Workers(jobs)
        self.window = 4 * self._workers.count
        self._gate = MemoryGate(_engine.available_bytes())
        self._on_share = on_share

    def submit(self, run: Run) -> Future[Outcome]:
        def progress(phase: str, done: int, total: int | None) -> None:
            self._workers.stop_if_closed()
            if total and phase in ("simulating", "replaying"):
                self._on_share(run, min(done / total, 1.0))

        inputs = run.design.device, run.workload.workload, run.settings
        return self._workers.submit(execute, *inputs, self._gate, progress, run.aged_drive)

    def outcome(self, future: Future[Outcome]) -> Outcome:
        return future.result()

    def watch(self) -> None:
        """Nothing to watch: a thread cannot go missing, as a worker of a cluster can."""

    def close(self) -> None:
        self._workers.close()
