"""Runs on a Dask cluster. Traces travel with the tasks, and results come back to be stored."""

import functools
import itertools
import time
import uuid
import warnings
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, suppress
from typing import Any

from flashlane import _engine
from flashlane._engine import AgedDrive
from flashlane.core.simulation import RunSettings
from flashlane.diagnostics import Diagnostic, InputError, SimulationError
from flashlane.policy.packed import PackedDevice
from flashlane.study.local import Outcome, execute
from flashlane.study.machine import MemoryGate
from flashlane.study.packed import PackedWorkload
from flashlane.study.runs import ENGINE, Run

try:
    import distributed
except ImportError:
    raise InputError(
        "dask-missing", "a cluster needs Dask: pip install 'flashlane[cluster]'"
    ) from None

_WINDOW = 10_000
_CONNECT_TIMEOUT_S = 10
_SILENCE_S = 5.0
"""After this long without a result, the scheduler is asked whether it has workers."""
_KILLED_AT_SHARE = 0.95
"""The share of its memory limit at which Dask kills a worker."""


class ClusterRunner:
    def __init__(
        self, cluster: object, jobs: int | None, warn: Callable[[Diagnostic], object]
    ) -> None:
        self.window = jobs or _WINDOW
        self._exit = ExitStack()
        self._client: Any = cluster
        if not isinstance(cluster, distributed.Client):
            self._client = self._exit.enter_context(_connect(cluster))
        self._packed: dict[str, Any] = {}
        self._aged: tuple[AgedDrive | None, Any] = None, None
        self._running: set[Any] = set()
        # Two sweeps on one cluster must not share, and so cancel, each other's tasks.
        self._token = uuid.uuid4().hex
        # Dask remembers that a key has failed, so a second try needs a new one.
        self._numbers = itertools.count()
        self._warn, self._had_workers = warn, True
        self._silent_since = time.monotonic()

    def submit(self, run: Run) -> Any:
        try:
            _engine.check_fits(run.design.device, run.workload.workload)
        except InputError as error:  # Only here does the message know the trace's file and line.
            refused: Future[Outcome] = Future()
            refused.set_result(error.diagnostic)
            return refused
        device = PackedDevice(run.design.device)
        try:
            inputs = ENGINE, device, self._pack(run), run.settings, self._share(run)
            future = self._client.submit(_run, *inputs, key=self._new_key("flashlane"))
        except CancelledError:
            raise _lost() from None
        except Exception:
            if self._client.status == "running":
                raise
            raise _lost() from None
        self._running.add(future)
        return future

    def outcome(self, future: Any) -> Outcome:
        self._running.discard(future)
        self._silent_since, self._had_workers = time.monotonic(), True
        try:
            outcome: Outcome = future.result()
        except distributed.KilledWorker:
            problem = "each worker that tried this run died"
            return Diagnostic("worker-died", problem, "it may need more memory than they have")
        except CancelledError:
            raise _lost() from None
        except Exception as error:
            raise SimulationError(
                "cluster-cannot-run",
                f"the cluster cannot run the study: {error}",
                f"The scheduler and each worker need "
                f"Flashlane {ENGINE}, as here. Finished runs are kept",
            ) from None
        return outcome

    def watch(self) -> None:
        if time.monotonic() - self._silent_since < _SILENCE_S:
            return
        has_workers = self._had_workers
        with suppress(Exception):  # If the scheduler is gone, the runs' futures will say so.
            has_workers = bool(self._client.nthreads(callback_timeout=_SILENCE_S))
        if self._had_workers and not has_workers:
            problem = "the cluster has no workers, so the sweep is waiting for some"
            remedy = (
                "Their jobs may be queued, or past their wall time. Start more, or stop the sweep: "
                "finished runs are kept, and the same command resumes"
            )
            self._warn(Diagnostic("no-workers", problem, remedy))
        self._silent_since, self._had_workers = time.monotonic(), has_workers

    def close(self) -> None:
        with self._exit:
            self._aged = None, None
            for future in [*self._running, *self._packed.values()]:
                future.release()

    def _new_key(self, kind: str) -> str:
        return f"{kind}-{self._token}{next(self._numbers):08x}"

    def _pack(self, run: Run) -> Any:
        fingerprint = run.workload.fingerprint
        if fingerprint not in self._packed or self._packed[fingerprint].status == "error":
            packed = PackedWorkload.pack(run.workload, run.design.device)
            # A task, as scattered data would be lost with its worker, and needs one to exist.
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                key = self._new_key("workload")
                self._packed[fingerprint] = self._client.submit(_hold, packed, key=key)
        return self._packed[fingerprint]

    def _share(self, run: Run) -> Any:
        """Runs come drive by drive. Dask lets go of an aged drive when its last run has ended."""
        if run.aged_drive is not self._aged[0]:
            self._aged = (
                run.aged_drive,
                run.aged_drive and self._client.submit(AgedDrive, pure=False),
            )
        return self._aged[1]


def _connect(cluster: Any) -> Any:
    # Given nothing, Dask would start a cluster of its own.
    if not (cluster.strip() if isinstance(cluster, str) else hasattr(cluster, "scheduler_address")):
        raise InputError(
            "bad-cluster", f"the cluster is a scheduler's address or a Dask client, not {cluster!r}"
        )
    try:
        if isinstance(cluster, str):
            _check_address(cluster)
        return distributed.Client(cluster, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            "no-scheduler",
            f"found no Dask scheduler at {cluster} ({error})",
            "give the address that `dask scheduler` prints, such as tcp://HOST:8786",
        ) from None


def _check_address(address: str) -> None:
    """A client that fails for one of these reasons would hang at exit."""
    distributed.comm.get_address_host_port(address)
    has_certificates = distributed.Security().get_connection_args("client")["ssl_context"]
    if address.startswith(("tls:", "wss:")) and not has_certificates:
        raise ValueError("Dask's configuration names no TLS certificates")


def _lost() -> SimulationError:
    return SimulationError(
        "cluster-lost",
        "the cluster's scheduler is gone, or cancelled the runs",
        "Finished runs are kept, and the same command resumes",
    )


def _hold(packed: PackedWorkload) -> PackedWorkload:
    return packed


@functools.cache
def _worker_memory() -> tuple[int | None, MemoryGate]:
    """The bytes that this worker has for runs, and the gate through which they share them."""
    worker = distributed.get_worker()
    limits = [_engine.available_bytes()]
    if limit := worker.memory_manager.memory_limit:
        limits.append(max(int(limit * _KILLED_AT_SHARE) - worker.monitor.get_process_memory(), 1))
    room_bytes = min(filter(None, limits), default=None)
    return room_bytes, MemoryGate(room_bytes)


def _run(
    engine: str,
    device: PackedDevice,
    packed: PackedWorkload,
    settings: RunSettings,
    aged_drive: AgedDrive | None,
) -> Outcome:
    if engine != ENGINE:
        raise SimulationError("worker-version", f"a worker has Flashlane {ENGINE}")
    worker = distributed.get_worker()
    task = worker.state.tasks[worker.get_current_task()]

    def stop_if_cancelled(*_: object) -> None:
        # Dask cannot stop a thread, and a run may have hours to go.
        if task.state == "cancelled":
            raise distributed.Reschedule

    drive, workload = device.open(), packed.open()
    room_bytes, gate = _worker_memory()
    needed_bytes = _engine.estimate_bytes(drive, workload, settings.steady_state)
    if room_bytes is not None and needed_bytes > room_bytes:
        problem = (
            f"this run would need about {needed_bytes >> 20:,} MiB of memory, and its worker has "
            f"{room_bytes >> 20:,} MiB for runs"
        )
        return Diagnostic("out-of-memory", problem, "give the workers more")
    if room_bytes is not None and 2 * needed_bytes > room_bytes:
        aged_drive = None
    return execute(drive, workload, settings, gate, stop_if_cancelled, aged_drive)
