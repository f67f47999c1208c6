"""One timed run of a job on a drive."""

from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from flashlane import _engine
from flashlane.core.device import load_device
from flashlane.core.nested import flatten
from flashlane.fitting.jobs import Job
from flashlane.io.workload import open_workload

Summary = Mapping[str, Any]


class Window(NamedTuple):
    ramp_s: float
    runtime_s: float
    wordlines: int | None = None
    """Wordlines per block, if the job runs on a copy of the drive with smaller blocks."""


class Runner:
    """Runs jobs with one seed. `progress` is called during each run, and may raise to stop it."""

    def __init__(self, seed: int, progress: Callable[..., None] | None = None) -> None:
        self._seed, self._progress = seed, progress

    def run(
        self,
        drive: _engine.Device,
        job: Job,
        window: Window,
        scale: float = 1.0,
        aged_drive: _engine.AgedDrive | None = None,
    ) -> Summary:
        """`scale` is the drive's capacity over that of the drive which the job was written for."""
        with TemporaryDirectory(prefix="flashlane-") as folder:
            path = Path(folder, "job.fio")
            path.write_text(job.restated(window.ramp_s, window.runtime_s, scale), encoding="utf-8")
            workload = open_workload(path, {})
        # The run is cut off at its end, since draining the buffer would count in the figures.
        end_s = (window.ramp_s + window.runtime_s) * job.phases
        outcome = _engine.run(
            drive,
            workload,
            saturated=False,
            seed=self._seed,
            check=False,
            steady_state=False,
            max_drive_writes=1,
            duration_ns=None if job.preamble else int(end_s * 1e9) - 2000,
            aged_drive=aged_drive,
            progress=self._progress,
        )
        return outcome.summary()


def with_small_blocks(drive: _engine.Device, wordlines: int) -> tuple[_engine.Device, float]:
    """A copy with smaller blocks that erase as much sooner, and the share of a block left."""
    changes, share = small_block_keys(drive, wordlines)
    return load_device(drive, changes), share


def small_block_keys(drive: _engine.Device, wordlines: int) -> tuple[dict[str, Any], float]:
    """The caches shrink with the capacity, so that they cover as much of it."""
    keys = dict(flatten(drive.to_dict()))
    whole = keys["geometry.pages_per_block"]
    pages = min(whole, wordlines * keys["geometry.pages_per_wordline"])
    erase_ns = _engine.parse_duration_ns(keys["timing.erase"]) * pages // whole
    changes = {"geometry.pages_per_block": pages, "timing.erase": f"{max(erase_ns, 1)}ns"}
    page_bytes = _engine.parse_bytes(keys["geometry.page_size"])
    for key in ("slc.size", "buffer.read_cache", "ftl.superblock.map_cache", "ftl.superblock.hmb"):
        if keys[key] != "all" and (size_bytes := _engine.parse_bytes(keys[key])):
            changes[key] = f"{max(size_bytes * pages // whole, page_bytes)}B"
    return changes, pages / whole


def work_of(summary: Summary, job: Job) -> int:
    """The requests and flash operations of a run, which its cost grows with."""
    requests, flash = summary["requests"], summary["flash"]
    if job.preamble:
        return int(requests["reads"] + flash["reads"])
    return int(requests["total"] + flash["reads"] + flash["programs"])


def figure(summary: Summary | None, tenant: str, metric: str) -> float | None:
    """A field of the result, for one tenant or, without a name, for the whole drive."""
    if summary is None:
        return None
    found: Any = summary["tenants"][tenant] if tenant else summary
    # A tenant has one amplification, which counts units.
    for name in (metric.removesuffix("_bytes") if tenant else metric).split("."):
        found = found[name]
    return None if found is None else float(found)
