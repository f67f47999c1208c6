"""A real scheduler and two worker processes, all on loopback."""

import socket
import subprocess
import sys
import warnings
from collections import Counter
from concurrent.futures import Future
from contextlib import ExitStack

import distributed
import pytest
from polars.testing import assert_frame_equal
from tests.study.test_study_sweep import (
    LONG_STUDY,
    start,
    stored_runs,
    study_of,
    sweep,
    wait_until,
    write_trace,
)

import flashlane
from flashlane.diagnostics import Diagnostic
from flashlane.study import batches, cluster

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    """A client, and the workers' processes. Their folder holds none of the tests' files."""
    with ExitStack() as stack:
        scheduler = stack.enter_context(
            distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0")
        )
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        command += ["--host=127.0.0.1", "--dashboard-address=127.0.0.1:0", "--no-dashboard"]
        command += ["--nthreads=1", "--no-nanny"]
        folder = tmp_path_factory.mktemp("workers")
        workers = [stack.enter_context(subprocess.Popen(command, cwd=folder)) for _ in range(2)]
        for worker in workers:
            stack.callback(worker.kill)
        client = stack.enter_context(distributed.Client(scheduler, set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        yield client, workers


def test_a_killed_worker_changes_nothing(dask, tmp_path):
    client, workers = dask
    study, out = tmp_path / "study.toml", tmp_path / "out"
    study.write_text(LONG_STUDY)
    with start(study, out, "--cluster", client.scheduler.address) as process:
        wait_until(lambda: len(stored_runs(out)) >= 3 or process.poll() is not None)
        workers[0].kill()
        assert len(stored_runs(out)) < 32
        errors = process.communicate(timeout=120)[1]
    assert process.returncode == 0, errors
    sweep(study, tmp_path / "local")
    assert (out / "results.csv").read_text() == (tmp_path / "local/results.csv").read_text()


def test_workers_need_none_of_our_files(dask, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_trace(tmp_path / "a.csv.gz", last_offset=2**36)
    (tmp_path / "drive.toml").write_text('base = "ssd-slc"')
    workloads = [
        {"path": "a.csv.gz", "name": "fast", "speed": 3.7, "limit": 150},
        {"path": "a.csv.gz", "name": "strict", "out_of_range": "error"},
        {"path": "like:tavakkol2016/fin1", "limit": 500},
    ]
    variants = {"tiny": {"geometry.blocks_per_plane": 32}, "file": {"device": "drive.toml"}}
    study = study_of(workloads=workloads, variants=variants, set={})
    table = sweep(study, "remote", cluster=dask[0])
    assert_frame_equal(table, sweep(study, "local"))
    assert 0 < table["error"].count() < table["iops"].count()


def test_each_workload_gets_its_own_capacity_on_a_cluster(dask, tmp_path):
    trace = write_trace(tmp_path / "a.csv")
    workloads = [{"path": trace, "name": it, "layout": it} for it in ("compact", "tiled")]
    workloads.append("synthetic:requests=100,span=1GiB")
    study = study_of(
        workloads=workloads, set={"ftl.capacity": "workload", "geometry.pages_per_block": 4}
    )
    table = sweep(study, tmp_path / "remote", cluster=dask[0])
    assert_frame_equal(table, sweep(study, tmp_path / "local"))
    assert table["error"].count() == 0 and table["capacity_bytes"].max() == 2**30


def test_tenants_and_a_trace_without_times_are_the_same_on_a_cluster(dask, tmp_path):
    write_trace(tmp_path / "a.csv")
    tenant = '[tenants.{}]\nworkload = "a.csv"\nchannels = [{}]\n'
    (tmp_path / "mix.toml").write_text(tenant.format("a", 0) + tenant.format("b", "1, 2"))
    (tmp_path / "job.fio").write_text("[job]\nrw=randwrite\nsize=1m\nioengine=libaio")
    lines = [f"disk write {8192 * it} 8192" for it in range(200)]
    (tmp_path / "untimed.log").write_text("\n".join(["fio version 2 iolog", *lines, ""]))
    study = study_of(workloads=[tmp_path / it for it in ("mix.toml", "job.fio", "untimed.log")])
    there = sweep(study, tmp_path / "there", cluster=dask[0])
    assert there.equals(sweep(study, tmp_path / "here")) and there["error"].is_null().all()


def test_runs_that_share_an_aged_drive_are_the_same_on_a_cluster(dask, tmp_path):
    study = study_of(modes=["timed", "saturated"])
    study["set"] = study["set"] | {"initial.state": "aged"}
    there = sweep(study, tmp_path / "there", cluster=dask[0])
    assert there.equals(sweep(study, tmp_path / "here")) and there["error"].is_null().all()


def test_a_search_is_the_same_on_a_cluster(dask, tmp_path):
    study = study_of(vary={"host.queue_depth": range(1, 50)}, search={"budget": 7, "batch": 3})
    table = sweep(study, tmp_path / "remote", cluster=dask[0])
    assert table["iops"].count() == 7
    assert_frame_equal(table, sweep(study, tmp_path / "local"))


def test_workers_with_another_engine_are_refused(dask, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "ENGINE", "next")
    with pytest.raises(flashlane.SimulationError, match="a worker has Flashlane"):
        sweep(study_of(), tmp_path, cluster=dask[0])
    assert not stored_runs(tmp_path)


def test_a_stopped_sweep_frees_the_workers(dask, tmp_path):
    client, study = dask[0], tmp_path / "study.toml"
    study.write_text('workloads = [{ path = "synthetic:requests=2000000000", class = "endless" }]')

    def is_busy():
        running = client.run(
            lambda dask_worker: list(map(str, dask_worker.active_keys)), on_error="ignore"
        )
        return any(key.startswith("flashlane") for keys in running.values() for key in keys)

    with start(study, tmp_path / "out", "--cluster", client.scheduler.address) as process:
        try:
            wait_until(is_busy)
        finally:
            process.terminate()
    wait_until(lambda: not is_busy())


@pytest.fixture
def small_cluster():
    """One worker of 600 MiB with two threads, which is started again if it dies."""
    places = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    sizes = {"n_workers": 1, "threads_per_worker": 2, "memory_limit": "600MiB"}
    with (
        distributed.LocalCluster(**places, **sizes) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.mark.slow
def test_a_run_too_large_for_a_worker_fails_alone(small_cluster, tmp_path):
    large = {"geometry.blocks_per_plane": 262_144, "geometry.pages_per_block": 256}
    variants = {"small": {}, "large": large | {"initial.state": "full"}}
    before = small_cluster.nthreads()
    table = sweep(study_of(variants=variants), tmp_path, cluster=small_cluster)
    for variant, error in table.select("variant", "error").rows():
        assert "its worker has" in error if variant == "large" else error is None
    assert small_cluster.nthreads() == before


@pytest.mark.slow
def test_runs_that_died_beside_another_are_tried_alone():
    class Runner:
        """Run 0 kills its worker, and with it the first try of every other run."""

        window, tries = 9, Counter()

        def submit(self, run):
            self.tries[run] += 1
            future = Future()
            future.set_result(run == 0 or self.tries[run] == 1)
            return future

        def outcome(self, future):
            return Diagnostic("worker-died", "died") if future.result() else "finished"

    outcomes = dict(batches._outcomes(Runner(), iter([0, 1, 2]), 3, lambda: None))
    assert outcomes == {0: "died", 1: "finished", 2: "finished"}


@pytest.mark.slow
def test_a_sweep_without_workers_says_so_and_goes_on_when_they_come(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_SILENCE_S", 0.5)
    places = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, **places) as empty, warnings.catch_warnings():
        heard = []

        def start_a_worker(warning, *_):
            if "no workers" in str(warning):
                heard.append(empty.scale(1))

        warnings.simplefilter("always")
        warnings.showwarning = start_a_worker
        table = sweep(study_of(), tmp_path, cluster=empty.scheduler_address)
    assert len(heard) == 1 and table["iops"].count() == table.height


def test_an_address_without_a_scheduler_is_bad_input(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_TIMEOUT_S", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{reserved.getsockname()[1]}"
        for address in (place, f"tls://{place}", f"foo://{place}"):
            with pytest.raises(flashlane.InputError, match="no Dask scheduler"):
                sweep(study_of(), tmp_path, cluster=address)


@pytest.mark.slow
def test_a_lost_scheduler_ends_the_sweep_with_a_message(tmp_path):
    study, address = tmp_path / "study.toml", tmp_path / "scheduler.json"
    study.write_text(LONG_STUDY)
    command = [sys.executable, "-m", "distributed.cli.dask_scheduler", "--scheduler-file", address]
    command += ["--host=127.0.0.1", "--port=0", "--dashboard-address=127.0.0.1:0"]
    with ExitStack() as stack:
        scheduler = stack.enter_context(subprocess.Popen(command))
        stack.callback(scheduler.kill)
        with distributed.Client(scheduler_file=str(address), set_as_default=False) as client:
            process = start(study, tmp_path / "out", "--cluster", client.scheduler.address)
            stack.enter_context(process)
            stack.callback(process.kill)
            wait_until(
                lambda: client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))
            )
        scheduler.kill()
        errors = process.communicate(timeout=120)[1]
    assert process.returncode == 1
    assert "the same command resumes" in errors and "Traceback" not in errors
