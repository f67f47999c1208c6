"""Runs whose policies are written in Python. Threads would take turns, so each gets a process."""

import os
import queue
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from typing import Any

from flashlane import _engine
from flashlane._engine import AgedDrive
from flashlane.core.simulation import RunSettings
from flashlane.diagnostics import Diagnostic, InputError
from flashlane.policy.packed import PackedDevice
from flashlane.study.local import LocalRunner, Outcome, execute
from flashlane.study.machine import MemoryGate
from flashlane.study.packed import PackedWorkload
from flashlane.study.runs import Run

_POLL_S = 0.1
_last_workload: dict[str, PackedWorkload] = {}
"""A worker's open workload. Runs come workload by workload, so one is enough."""
_last_aged: dict[tuple[str | None, int], AgedDrive] = {}
"""A worker's aged drive, by its key and seed. Runs that age alike come together."""


class MixedRunner(LocalRunner):
    """A thread does a plain run itself, and hands a run with a Python policy to a process."""

    def __init__(self, jobs: int | None, on_share: Callable[[Run, float], object]) -> None:
        super().__init__(jobs, on_share)
        self._packed: dict[str, PackedWorkload] = {}
        # Pools of one process each, so that a process that dies takes only its own run with it.
        self._idle: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def submit(self, run: Run) -> Future[Outcome]:
        if not run.design.device._plugins or self._workers.count == 1:
            return super().submit(run)
        try:
            _engine.check_fits(run.design.device, run.workload.workload)
        except InputError:  # Only here does the message know the trace's file and line.
            return super().submit(run)
        if (key := run.workload.fingerprint) not in self._packed:
            self._packed = {key: PackedWorkload.pack(run.workload, run.design.device)}
        inputs = PackedDevice(run.design.device), key, self._packed[key], run.settings
        return self._workers.submit(self._in_process, run, (*inputs, run.aged_drive is not None))

    def _in_process(self, run: Run, inputs: tuple[object, ...]) -> Outcome:
        import loky

        steady, copies = run.settings.steady_state, 2 if run.aged_drive else 1
        with self._gate.admit(
            copies * _engine.estimate_bytes(run.design.device, run.workload.workload, steady)
        ):
            try:
                worker = self._idle.get_nowait()
            except queue.Empty:
                worker = loky.ProcessPoolExecutor(
                    1, initializer=_start_worker, initargs=[os.getpid()]
                )
            try:
                outcome = self._wait_for(worker.submit(_run, *inputs))
            except BaseException as error:
                worker.shutdown(kill_workers=True)
                if not isinstance(error, BrokenExecutor):
                    raise
                remedy = "its policy may have crashed, or run out of memory"
                return Diagnostic("worker-died", "the process of this run died", remedy)
            self._idle.put(worker)
            return outcome

    def _wait_for(self, future: Future[Outcome]) -> Outcome:
        while True:
            self._workers.stop_if_closed()
            with suppress(TimeoutError):
                return future.result(_POLL_S)

    def close(self) -> None:
        super().close()
        while not self._idle.empty():
            self._idle.get().shutdown()


def _start_worker(sweep: int) -> None:
    """The sweep ends its workers, unless it is killed. Then they end themselves."""

    def outlive_no_sweep() -> None:
        while os.getppid() == sweep:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=outlive_no_sweep, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _run(
    device: PackedDevice,
    key: str,
    packed: PackedWorkload,
    settings: RunSettings,
    shares_ageing: bool,
) -> Outcome:
    if key not in _last_workload:
        _last_workload.clear()
    workload = _last_workload.setdefault(key, packed).open()
    drive = device.open()
    if (ageing := (_engine.ageing_key(drive), settings.seed)) not in _last_aged:
        _last_aged.clear()
    aged = _last_aged.setdefault(ageing, AgedDrive()) if shares_ageing else None
    return execute(drive, workload, settings, MemoryGate(None), lambda *_: None, aged)
