"""`flashlane.run`."""

import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import polars as pl
import pytest

import flashlane
from flashlane.core.simulation import RunSettings
from flashlane.io.workload import open_workload
from flashlane.sim.run import run_workload

MIXED = "synthetic:requests=5000,reads=40%,size=8KiB,gap=1ms,span=1GiB"


def figures(result):
    return result.summary | {"run": None}


def test_the_summary_is_the_json_of_the_command(cli):
    drive = flashlane.device("ssd-mlc", {"allocation.strategy": "D"})
    result = flashlane.run(MIXED, drive, mode="saturated", seed=3, limit=1000)
    flags = ["--set", "allocation.strategy=D", "--mode", "saturated", "--seed", 3, "--limit", 1000]
    printed = json.loads(cli("run", MIXED, "--json", *flags).stdout)
    assert figures(result) == printed | {"run": None}
    assert result.summary["run"]["version"] == flashlane.__version__
    assert pickle.loads(pickle.dumps(result)).summary == result.summary


def test_the_request_frame_is_itself_a_workload():
    first = flashlane.run(MIXED, requests=True)
    assert first.requests.height == 5000
    for frame in (first.requests, first.requests.lazy(), pd.DataFrame(first.requests.to_dict())):
        assert figures(flashlane.run(frame)) == figures(first)


@pytest.mark.parametrize("library", [pl, pd])
def test_a_frame_takes_the_trace_options(library):
    frame = library.DataFrame(
        {"when": [0.0, 1.5], "kind": ["put", "get"], "at": [4, 4], "n": [4, 4]}
    )
    result = flashlane.run(
        frame,
        "hu2013",
        columns={"time": "when", "op": "kind", "offset": "at", "size": "n"},
        time_unit="ms",
        offset_unit="sectors",
        size_unit="sectors",
        read_op="get",
        write_op="put",
        requests=True,
    )
    assert result.requests[:, :5].rows() == [
        (0, "write", 2048, 2048, 252_975),
        (1_500_000, "read", 2048, 2048, 72_975),
    ]


@pytest.mark.parametrize("library", [pl, pd])
@pytest.mark.parametrize("offset", [None, -512])
def test_a_bad_row_of_a_frame_is_refused(library, offset):
    rows = {
        "arrival_ns": [0, 1, 2],
        "op": ["read"] * 3,
        "offset": [0, offset, 0],
        "size": [512] * 3,
    }
    with pytest.raises(flashlane.InputError, match="row 2"):
        flashlane.run(library.DataFrame(rows))


@pytest.mark.parametrize(
    ("options", "message"),
    [({"mode": "fast"}, "timed or saturated"), ({"seed": 1.5}, "seed"), ({"limt": 1}, "'limit'")],
)
def test_bad_options_raise_input_error(options, message):
    with pytest.raises(flashlane.InputError, match=message):
        flashlane.run(MIXED, **options)


def test_warnings_are_raised_and_kept():
    with pytest.warns(UserWarning, match="outran"):
        result = flashlane.run(MIXED, speed=1000)
    assert "outran" in result.warnings[0]


def test_threads_share_one_opened_workload():
    workload = open_workload(flashlane.run(MIXED, requests=True).requests, {})
    drives = [flashlane.device("ssd-mlc", {"geometry.channels": n}) for n in (1, 2, 4, 8)]

    def run(drive):
        return figures(run_workload(drive, workload, RunSettings()))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, drives)) == list(map(run, drives))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_stays_flat_over_100_runs():
    script = f"""
import flashlane, os
for run in range(100):
    flashlane.run({MIXED!r}, "hu2013")
    print(int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE"))
"""
    printed = subprocess.check_output([sys.executable, "-c", script])
    resident = list(map(int, printed.split()))
    assert max(resident[-10:]) < max(resident[:20]) + 8 * 2**20


def test_a_parquet_trace_is_read_across_batches_and_a_damaged_one_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("flashlane.io.frames._BATCH_ROWS", 700)
    first, path = flashlane.run(MIXED, requests=True), tmp_path / "trace.parquet"
    first.requests.write_parquet(path)
    assert figures(flashlane.run(path)) == figures(first)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(flashlane.InputError, match="damaged or cut short"):
        flashlane.run(path)


def test_a_log_of_several_batches_is_the_same_as_a_frame_as_parquet_and_as_csv(tmp_path):
    def run(requests):
        workload = "synthetic:requests=280000,reads=90%,size=2KiB,span=1MiB,gap=1ms"
        return flashlane.run(workload, "hu2013", requests=requests).requests

    frame = run(True)
    run(tmp_path / "log.parquet")
    run(tmp_path / "log.csv")
    assert frame.height == 280_000
    assert frame.schema == dict.fromkeys(frame.columns, pl.Int64) | {"op": pl.String}
    for stored in pl.read_parquet(tmp_path / "log.parquet"), pl.read_csv(tmp_path / "log.csv"):
        assert stored.schema == frame.schema and stored.equals(frame)
    assert {path.name for path in tmp_path.iterdir()} == {"log.csv", "log.parquet"}
