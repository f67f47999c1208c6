"""Runs on a Dask cluster. Traces travel with the tasks, and results come back to be stored."""

import functools
import os
import threading
import uuid
import warnings
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack
from tempfile import TemporaryDirectory
from typing import Any

from flashlane import _engine
from flashlane._engine import Device, Workload
from flashlane.core.simulation import DEFAULT_SEED, RunSettings
from flashlane.diagnostics import Diagnostic, InputError, SimulationError
from flashlane.io.workload import open_workload
from flashlane.study.local import MemoryGate, Outcome, execute
from flashlane.study.runs import ENGINE, Run
from flashlane.study.workloads import OpenWorkload

try:
    import distributed
except ImportError:
    raise InputError(
        "dask-missing", "a cluster needs Dask: pip install 'flashlane[cluster]'"
    ) from None

_WINDOW = 10_000
_CONNECT_TIMEOUT_S = 10
_TRACE_NAME = "trace.csv.zst"
_decoding = threading.Lock()


class PackedWorkload:
    """A workload in a form that travels. Each worker that gets it decodes it once."""

    def __init__(self, content: str | bytes, options: dict[str, object]) -> None:
        self._content = content
        self._options = options
        self._opened: Workload | None = None

    @classmethod
    def pack(cls, opened: OpenWorkload, device: Device) -> "PackedWorkload":
        entry = opened.entry
        if opened.workload.is_generated:
            return cls(entry.source, entry.options)
        # The requests as they are replayed, whatever files, format and options they came from.
        with TemporaryDirectory(prefix="flashlane-") as scratch:
            path = os.path.join(scratch, _TRACE_NAME)
            _engine.write_trace(opened.workload, device, DEFAULT_SEED, path, "csv", "zst", None)
            with open(path, "rb") as file:
                return cls(file.read(), {"out_of_range": entry.options["out_of_range"]})

    def open(self) -> Workload:
        with _decoding:
            if self._opened is None:
                self._opened = self._decode()
            return self._opened

    def _decode(self) -> Workload:
        if isinstance(self._content, str):
            return open_workload(self._content, self._options)
        with TemporaryDirectory(prefix="flashlane-") as scratch:
            path = os.path.join(scratch, _TRACE_NAME)
            with open(path, "wb") as file:
                file.write(self._content)
            return open_workload(path, self._options)

    def __reduce__(self) -> tuple[object, ...]:
        return PackedWorkload, (self._content, self._options)

    def __sizeof__(self) -> int:
        return len(self._content)


class ClusterRunner:
    def __init__(self, cluster: object, jobs: int | None) -> None:
        self.window = jobs or _WINDOW
        self._exit = ExitStack()
        self._client: Any = cluster
        if not isinstance(cluster, distributed.Client):
            self._client = self._exit.enter_context(_connect(cluster))
        self._packed: dict[str, Any] = {}
        self._running: set[Any] = set()
        # Two sweeps on one cluster must not share, and so cancel, each other's tasks.
        self._token = uuid.uuid4().hex

    def submit(self, run: Run) -> Any:
        try:
            _engine.check_fits(run.design.device, run.workload.workload)
        except InputError as error:  # Only here does the message know the trace's file and line.
            refused: Future[Outcome] = Future()
            refused.set_result(error.diagnostic)
            return refused
        try:
            inputs = ENGINE, run.design.device, self._pack(run), run.settings
            future = self._client.submit(_run, *inputs, key=f"flashlane-{self._token}{run.key}")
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

    def close(self) -> None:
        with self._exit:
            for future in [*self._running, *self._packed.values()]:
                future.release()

    def _pack(self, run: Run) -> Any:
        fingerprint = run.workload.fingerprint
        if fingerprint not in self._packed:
            packed = PackedWorkload.pack(run.workload, run.design.device)
            # A task, as scattered data would be lost with its worker, and needs one to exist.
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                key = f"workload-{self._token}{fingerprint}"
                self._packed[fingerprint] = self._client.submit(_hold, packed, key=key)
        return self._packed[fingerprint]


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
def _worker_gate() -> MemoryGate:
    limits = [_engine.available_bytes(), distributed.get_worker().memory_manager.memory_limit]
    return MemoryGate(min(filter(None, limits), default=None))


def _run(engine: str, device: Device, packed: PackedWorkload, settings: RunSettings) -> Outcome:
    if engine != ENGINE:
        raise SimulationError("worker-version", f"a worker has Flashlane {ENGINE}")
    worker = distributed.get_worker()
    task = worker.state.tasks[worker.get_current_task()]

    def stop_if_cancelled(*_: object) -> None:
        # Dask cannot stop a thread, and a run may have hours to go.
        if task.state == "cancelled":
            raise distributed.Reschedule

    return execute(device, packed.open(), settings, _worker_gate(), stop_if_cancelled)
