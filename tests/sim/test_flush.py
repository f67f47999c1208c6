"""Flushes and FUA writes, as Python and the command line show them."""

import numpy as np
import polars as pl
import pytest

import flashlane

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

VOLATILE = {"buffer.size": "64KiB", "buffer.protected": False, "initial.state": "empty"}
# The transfer and the program of one page of `hu2013`.
PAGE_NS = 252_975


def drive():
    return flashlane.device("hu2013", VOLATILE)


def test_a_stepped_drive_takes_flushes_and_fua_writes():
    stepped = flashlane.Simulation(drive(), check=True)
    stepped.submit("write", 0, 2048)
    stepped.submit("flush")
    stepped.submit("flush", 0, 0, arrival_ns=10**6)
    stepped.submit("write", [2048, 4096], 2048, arrival_ns=10**7, fua=np.array([False, True]))
    done = sorted(stepped.drain())
    assert [it.op for it in done] == ["write", "flush", "flush", "write", "write"]
    assert [it.latency_ns for it in done] == [0, PAGE_NS, 0, 0, PAGE_NS]
    requests = stepped.summary()["requests"]
    assert [requests[it] for it in ("total", "writes", "flushes", "fua_writes")] == [5, 3, 2, 1]


@pytest.mark.parametrize(
    ("op", "fua", "words"),
    [
        ("read", True, "only a write or an append"),
        (["write", "trim"], True, "only a write or an append"),
        ("write", "yes", "fua is True or False"),
        ("write", [0, 2], "fua is True or False"),
    ],
)
def test_a_misplaced_fua_flag_is_refused(op, fua, words):
    stepped = flashlane.Simulation(drive())
    with pytest.raises(flashlane.InputError, match=words):
        stepped.submit(op, 0, 2048, fua=fua)
    assert stepped.drain() == []


@pytest.mark.parametrize("name", ["log.csv", "log.parquet"])
def test_the_request_log_replays_with_its_flushes_and_flags(tmp_path, name):
    ops = {"op": ["write", "flush", "write"], "fua": [0, 0, 1], "size": [2048, 0, 2048]}
    trace = pl.DataFrame(ops | {"arrival_ns": [0, 1000, 10**6], "offset": 0})
    flashlane.run(trace, drive(), requests=tmp_path / name)
    log = flashlane.run(tmp_path / name, drive(), requests=True).requests
    rows = log.select("op", "fua", "latency_ns").rows()
    assert rows == [("write", 0, 0), ("flush", 0, PAGE_NS), ("write", 1, PAGE_NS)]


def test_the_summary_and_the_report_show_flushes(cli, tmp_path):
    workload = "synthetic:requests=200,reads=0%,size=4KiB,flush_every=4"
    shown = cli("run", workload, "--device", "client-dramless", "--report", "run.html").stdout
    assert ["flush", "50"] in [line.split()[:2] for line in shown.splitlines()]
    assert "Padding" in shown and "Map cache" in shown
    assert "Flushes, mean" in (tmp_path / "run.html").read_text(encoding="utf-8")
