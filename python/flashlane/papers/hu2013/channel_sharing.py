"""The pages of a read that share a channel. No result counts them, so the run is stepped again."""

import warnings
from functools import lru_cache
from pathlib import Path
from typing import Any

import polars as pl

import flashlane
from flashlane import Device, _engine
from flashlane.papers.runs import Runs
from flashlane.study.spec import read_study

MOST_REQUESTS = 20_000


def shared_pages(runs: Runs, design: str) -> dict[str, float]:
    """By workload, over its first requests."""
    return {
        row["workload"]: _of_run(
            row["folder"], design, row["workload"], row["seed"], row["run.key"]
        )
        for row in runs.first_seed().where("design", design).rows
    }


@lru_cache(maxsize=256)
def _of_run(folder: Path, design: str, workload: str, seed: int, _key: str) -> int:
    study = read_study(folder.with_suffix(".toml"))
    [drive] = [it.device for it in study.designs if it.label == design]
    [entry] = [it for it in study.workloads if it.name == workload]
    limit = min(int(str(entry.options.get("limit") or MOST_REQUESTS)), MOST_REQUESTS)
    options: dict[str, Any] = {**entry.options, "limit": limit}
    unused = flashlane.device(drive, {"initial.state": "empty"})
    with warnings.catch_warnings(action="ignore"):  # The sweep has given them already.
        log = flashlane.run(entry.source, unused, seed=seed, requests=True, **options).requests
    assert log is not None
    return count_shared_pages(drive, log, seed)


def count_shared_pages(device: Device, requests: pl.DataFrame, seed: int) -> int:
    """Pages that, when their read arrives, lie in the channel of an earlier page of that read."""
    page_bytes = _engine.parse_bytes(str(device.to_dict()["geometry"]["page_size"]))
    requests = requests.select("arrival_ns", "op", "offset", "size")
    drive = flashlane.Simulation(device, seed=seed, preload=requests)
    shared = 0
    for arrival_ns, op, offset, size in requests.iter_rows():
        offsets = range(offset - offset % page_bytes, offset + size, page_bytes)
        if op == "read" and len(offsets) > 1:
            drive.advance(arrival_ns)
            channels = [place.channel for it in offsets if (place := drive.locate(it))]
            shared += len(channels) - len(set(channels))
        drive.submit(op, offset, size, arrival_ns=arrival_ns)
    return shared
