"""A drive's datasheet: the jobs behind its figures, and the states in which makers run them.

Sequential figures come from the steady state of sequential writes, and the others from that of
random writes. A drive with an SLC cache is measured fresh, over 1 GiB and within its cache. A zoned
drive is read from full zones and written in up to eight empty ones. A hybrid FTL is aged on a small
copy.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from flashlane._engine import AgedDrive, Device, parse_bytes
from flashlane.core.device import load_device
from flashlane.core.geometry import data_drives
from flashlane.core.nested import flatten
from flashlane.fitting.jobs import Job, job_of, read_sections
from flashlane.fitting.runs import Runner, Summary, Window, figure, with_small_blocks, work_of

TENANT = "load"
CACHED_SPAN_BYTES = 1 << 30
"""The span over which a drive with an SLC cache is measured, as client benchmarks do."""

_FILE = "filename=drive\nioengine=libaio\n"
_WORK = 500_000
_FIRST_WINDOW = Window(0.001, 0.003)
_MOST_GROWTH, _MOST_TRIES = 40, 8
_MOST_OPEN_ZONES = 8
# Sequential writes reach their steady state on a copy with so many blocks of data on each plane.
# With much fewer, its spare flash would be under a block, and GC would have to move data.
_COPY_ROWS, _MEASURED_ROWS = 80, 3
_COPY_WORDLINES = 32
_AGED_ROWS = 24


class Entry(NamedTuple):
    """A line of a datasheet."""

    name: str
    title: str
    metric: str
    pattern: str
    """As fio's `rw`."""
    block_kib: int
    depth: int

    @property
    def writes(self) -> bool:
        return self.pattern.endswith("write")

    @property
    def is_random(self) -> bool:
        return self.pattern.startswith("rand")


_READ_RATE, _WRITE_RATE = "throughput_bytes_per_s.read", "throughput_bytes_per_s.write"
ENTRIES = [
    Entry("sequential_read_bytes_per_s", "Sequential read", _READ_RATE, "read", 128, 128),
    Entry("sequential_write_bytes_per_s", "Sequential write", _WRITE_RATE, "write", 128, 128),
    Entry("random_read_iops", "Random read", "iops", "randread", 4, 512),
    Entry("random_write_iops", "Random write", "iops", "randwrite", 4, 512),
    Entry("read_latency_us", "Read latency", "latency_us.read.mean", "randread", 4, 1),
    Entry("write_latency_us", "Write latency", "latency_us.write.mean", "randwrite", 4, 1),
]


class Traits(NamedTuple):
    """What decides how a drive is measured."""

    open_zones: int = 0
    """The zones that can be written at once, or 0 if it has none."""
    cache_bytes: int = 0
    """The data that its SLC cache holds when the drive is empty."""


class Reading(NamedTuple):
    entry: Entry
    value: float | None
    state: str
    capacity_bytes: int
    """That of the drive, or of the smaller copy whose figure this is."""


def traits_of(drive: Device) -> Traits:
    keys = dict(flatten(drive.to_dict()))
    if keys["ftl.kind"] == "zoned" and not keys["ftl.zoned.host_layer"]:
        zones = drive.capacity_bytes // _row_bytes(keys)
        limits = [keys["ftl.zoned.max_open"], keys["ftl.zoned.max_active"], max(zones, 1)]
        return Traits(open_zones=min(it for it in limits if isinstance(it, int)))
    if keys["ftl.kind"] != "superblock":
        return Traits()
    dynamic_bytes = keys["slc.dynamic"] * drive.capacity_bytes / keys["geometry.pages_per_wordline"]
    return Traits(
        cache_bytes=int(parse_bytes(keys["slc.size"]) * _data_drives(drive) + dynamic_bytes)
    )


def job_for(entry: Entry, traits: Traits) -> Job:
    shared = f"{_FILE}direct=1\nbs={entry.block_kib}k\n"
    depth, preamble = entry.depth, ""
    if traits.open_zones:
        state = "empty" if entry.writes else "full"
        if entry.writes:
            writers = min(traits.open_zones, _MOST_OPEN_ZONES, depth)
            share, depth = 100 // writers, depth // writers
            shared += f"numjobs={writers}\nsize={share}%\noffset_increment={share}%\n"
        shared += "zonemode=zbd\n"
    elif traits.cache_bytes:
        state = "empty"
        span = f"size={max(min(CACHED_SPAN_BYTES, traits.cache_bytes // 2) >> 17, 1) * 128}k\n"
        shared += span
        if not entry.writes:
            preamble = f"[prepare]\n{_FILE}rw=write\nbs=128k\niodepth=32\n{span}"
    else:
        state = "aged" if entry.is_random else "full"
    pattern = "write" if traits.open_zones and entry.writes else entry.pattern
    text = f"[{TENANT}]\n{shared}rw={pattern}\niodepth={depth}\n"
    job = job_of(f"datasheet: {entry.title.lower()}", read_sections("", text))
    return replace(job, state=state, preamble=preamble)


def datasheet(drive: Device, runner: Runner) -> Iterator[Reading]:
    traits, aged_drive = traits_of(drive), AgedDrive()
    for entry in ENTRIES:
        job = job_for(entry, traits)
        measured = _aged_copy(drive) if job.state == "aged" else drive
        summary, _ = measure(measured, job, runner, aged_drive)
        value = figure(summary, TENANT, entry.metric)
        yield Reading(entry, value, _state_name(job, traits), measured.capacity_bytes)


def _aged_copy(drive: Device) -> Device:
    """A hybrid FTL has no aged state to draw, and ageing a whole drive would take minutes."""
    keys = dict(flatten(drive.to_dict()))
    if keys["ftl.kind"] in ("page", "dftl", "superblock", "zoned"):
        return drive
    return _copy(drive, _AGED_ROWS * _row_bytes(keys))


def _copy(drive: Device, most_bytes: int) -> Device:
    is_small = drive.capacity_bytes <= most_bytes * _data_drives(drive)
    return drive if is_small else load_device(drive, {"ftl.capacity": most_bytes})


def _state_name(job: Job, traits: Traits) -> str:
    if traits.open_zones:
        return "in empty zones" if job.writers else "from full zones"
    if traits.cache_bytes:
        return "fresh, within the SLC cache"
    return f"steady, after {'random' if job.state == 'aged' else 'sequential'} writes"


def measure(
    drive: Device, job: Job, runner: Runner, aged_drive: AgedDrive | None = None
) -> tuple[Summary, Window]:
    """Runs one of these jobs for longer and longer, until the run is as long as its rate needs."""
    drive = load_device(drive, job.initial_keys)
    keys, cache_bytes = dict(flatten(drive.to_dict())), traits_of(drive).cache_bytes
    ramp_bytes, least_bytes = 3 * parse_bytes(keys["buffer.size"]) * _data_drives(drive), 0
    if job.writers and job.state == "full":
        # Erases begin only once the spare flash has been written, which on a copy is soon.
        if keys["ftl.kind"] == "superblock":
            drive = with_small_blocks(drive, _COPY_WORDLINES)[0]
        row_bytes = _row_bytes(dict(flatten(drive.to_dict())))
        drive = _copy(drive, _COPY_ROWS * row_bytes)
        rows = drive.to_dict()["geometry"]["blocks_per_plane"]
        ramp_bytes += rows * row_bytes * _data_drives(drive) - drive.capacity_bytes
        least_bytes = _MEASURED_ROWS * row_bytes * _data_drives(drive)

    wanted = _FIRST_WINDOW
    for _ in range(_MOST_TRIES):
        window = wanted
        summary = runner.run(drive, job, window, aged_drive=aged_drive)
        runtime_s = window.runtime_s * _WORK / max(work_of(summary, job), 1)
        ramp_s = runtime_s / 4
        if rate := job.writers and figure(summary, TENANT, _WRITE_RATE):
            ramp_s, runtime_s = max(ramp_s, ramp_bytes / rate), max(runtime_s, least_bytes / rate)
            if cache_bytes:
                share = min(1, 0.6 * cache_bytes / rate / (ramp_s + runtime_s))
                ramp_s, runtime_s = share * ramp_s, share * runtime_s
        longest_overrun = 1.3 if cache_bytes else math.inf
        pairs = [(window.ramp_s, ramp_s), (window.runtime_s, runtime_s)]
        if all(0.8 <= was / needed <= longest_overrun for was, needed in pairs):
            break
        share = min(1, _MOST_GROWTH * window.runtime_s / runtime_s)
        wanted = Window(max(share * ramp_s, 1e-5), max(share * runtime_s, 1e-4))
    return summary, window


def _data_drives(drive: Device) -> int:
    return data_drives(drive.to_dict())


def _row_bytes(keys: dict[str, Any]) -> int:
    """The size of one block on every plane."""
    counts = ["channels", "chips_per_channel", "dies_per_chip", "planes_per_die", "pages_per_block"]
    pages = math.prod(int(keys[f"geometry.{it}"]) for it in counts)
    return pages * parse_bytes(keys["geometry.page_size"])
