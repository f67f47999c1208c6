"""The requests of jobs, from fio's own log and from Flashlane, in one form."""

import csv
import subprocess
from collections import Counter
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

from flashlane import Device, _engine
from flashlane.io.workload import open_workload

# Otherwise the null engine often turns a request away, and fio logs it again when it retries.
_WHOLE_BATCHES = "iodepth_batch=0"


class Request(NamedTuple):
    op: str
    offset: int
    size: int


FLUSH = Request("flush", 0, 0)
Log = list[tuple[str, Request]]
"""Each request has its file, and its offset in that."""


def job_text(title: str, options: str) -> str:
    """Options have spaces between them."""
    return "\n".join([f"[{title}]", "ioengine=null", *options.split(), ""])


def run_fio(folder: Path, jobs: list[str]) -> list[Log]:
    """Runs the jobs side by side, which takes no longer than starting fio once."""
    sections = (
        job_text(f"j{n}", f"{_WHOLE_BATCHES} write_iolog={n}.log {it}") for n, it in enumerate(jobs)
    )
    (folder / "all.fio").write_text("".join(sections))
    subprocess.run(["fio", "all.fio", "--output=report"], cwd=folder, check=True, timeout=120)
    return [_logged(folder / f"{number}.log") for number in range(len(jobs))]


def _logged(path: Path) -> Log:
    rows = (line.split()[1:] for line in path.read_text().splitlines()[1:])
    rows = (it for it in rows if len(it) == 4)
    return [
        (name, FLUSH if op in ("sync", "datasync") else Request(op, int(offset), int(size)))
        for name, op, offset, size in rows
    ]


def end_to_end(log: Log) -> list[Request]:
    ends = Counter()
    for name, it in log:
        ends[name] = max(ends[name], it.offset + it.size)
    starts = dict(zip(ends, accumulate(ends.values(), initial=0), strict=False))
    return [it._replace(offset=starts[name] + it.offset) for name, it in log]


def laid_out_like(log: Log, ours: list[Request]) -> list[Request]:
    """Moves each file but the first to where our first request of it went, if that is free."""
    starts, owners = {log[0][0]: 0}, {}
    for (name, it), own in zip(log, ours, strict=False):
        if it != FLUSH:
            start = starts.setdefault(name, own.offset - it.offset)
            assert owners.setdefault(start + it.offset, name) == name
    return [
        it if it == FLUSH else it._replace(offset=starts.get(name, 0) + it.offset)
        for name, it in log
    ]


def listed(job: Path, drive: Device) -> list[Request]:
    table = job.with_suffix(".csv")
    _engine.write_trace(open_workload(job, {}), drive, 1, str(table), "csv", "", None)
    with table.open() as lines:
        return [
            Request(it["op"], int(it["offset"]), int(it["size"])) for it in csv.DictReader(lines)
        ]


def profile(requests: list[Request]) -> dict[str, float]:
    """Shares that tell two random workloads apart, and that chance hardly moves."""
    steps = list(pairwise(requests))
    covered = end = 0
    for _, offset, size in sorted(requests, key=lambda it: it.offset):
        covered += max(0, offset + size - max(offset, end))
        end = max(end, offset + size)
    counts = Counter(it.offset for it in requests)
    shares = {
        "distinct offsets": len(counts),
        "at the ten hottest offsets": sum(count for _, count in counts.most_common(10)),
        "distinct steps": len({(one.offset, other.offset) for one, other in steps}),
        "right after the last": sum(one.offset + one.size == other.offset for one, other in steps),
        "above the last": sum(one.offset < other.offset for one, other in steps),
        **Counter(f"{it.op}s of {it.size}" for it in requests),
    }
    covered /= sum(it.size for it in requests)
    return {name: count / len(requests) for name, count in shares.items()} | {"covered": covered}
