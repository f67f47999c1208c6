"""Runs on a Dask cluster. Traces travel with the tasks, and results come back to be stored."""

import functools
import uuid
import warnings
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack
from typing import Any

from flashlane import _engine
from flashlane.core.simulation import RunSettings
from flashlane.diagnostics import Diagnostic, InputError, SimulationError
from flashlane.policy.packed import PackedDevice
from flashlane.study.local import MemoryGate, Outcome, execute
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
        device = PackedDevice(run.design.device)
        try:
            inputs = ENGINE, device, self._pack(run), run.settings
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


def _run(
    engine: str, device: PackedDevice, packed: PackedWorkload, settings: RunSettings
) -> Outcome:
    if engine != ENGINE:
        raise SimulationError("worker-version", f"a worker has Flashlane {ENGINE}")
    worker = distributed.get_worker()
    task = worker.state.tasks[worker.get_current_task()]

    def stop_if_cancelled(*_: object) -> None:
        # Dask cannot stop a thread, and a run may have hours to go.
        if task.state == "cancelled":
            raise distributed.Reschedule

    return execute(device.open(), packed.open(), settings, _worker_gate(), stop_if_cancelled)
