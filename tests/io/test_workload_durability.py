"""Flushes and FUA writes reach the drive from jobs, frames and converted traces."""

import csv

import polars as pl
import pytest

import flashlane

DRIVE = flashlane.device("hu2013", {"initial.state": "empty"})


@pytest.mark.parametrize("length", ["size=64k", "time_based\nruntime=3ms"])
def test_end_fsync_waits_for_every_write_however_the_job_ends(cli, tmp_path, length):
    job = f"[a]\nioengine=libaio\niodepth=4\nrw=randwrite\nend_fsync=1\n{length}\n"
    (tmp_path / "job.fio").write_text(job)
    cli("run", "job.fio", "--device", "hu2013", "--requests", "log.csv")
    *writes, last = csv.DictReader((tmp_path / "log.csv").read_text().splitlines())
    assert len(writes) >= 16
    assert ({it["op"] for it in writes}, last["op"]) == ({"write"}, "flush")
    ends_ns = [int(it["arrival_ns"]) + int(it["latency_ns"]) for it in writes]
    assert int(last["arrival_ns"]) == max(ends_ns)


@pytest.mark.parametrize(
    ("option", "flushes", "fua_writes"),
    [("sync=1", 0, 8), ("sync=dsync", 0, 8), ("sync=none", 0, 0), ("writefua=1\nfsync=3", 2, 8)],
)
def test_a_job_and_its_conversion_have_the_same_counts(cli, tmp_path, option, flushes, fua_writes):
    (tmp_path / "job.fio").write_text(f"[a]\nrw=write\nsize=32k\n{option}\n")
    cli("trace", "convert", "job.fio", "job.parquet")
    for name in ["job.fio", "job.parquet"]:
        counts = flashlane.run(tmp_path / name, DRIVE).summary["requests"]
        assert (counts["flushes"], counts["fua_writes"]) == (flushes, fua_writes)


def test_a_frame_may_leave_the_cells_of_a_flush_empty():
    frame = pl.DataFrame(
        {
            "arrival_ns": [0, 10_000, 20_000],
            "op": ["flush", "write", "write"],
            "offset": [None, 0, 4096],
            "size": [None, 4096, 4096],
            "fua": [None, True, False],
        }
    )
    counts = flashlane.run(frame, DRIVE).summary["requests"]
    assert (counts["flushes"], counts["writes"], counts["fua_writes"]) == (1, 2, 1)
