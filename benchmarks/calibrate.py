"""Measure hot pages, runs and bursts in real excerpts, as keys of the generator.

Prints the rows of crates/workload/src/generator/locality.txt, from the samples in
FLASHLANE_TEST_DATA. python/flashlane/papers/excerpts.toml credits them. Each key is measured in
pages of 8 KiB, separately for reads and for writes:

- `addresses` is the slope of log count against log rank, of the pages in which requests start.
- `repeats` is t / (1 + t), where a request shares its page with t more of the last 32 requests than
  of 32 much earlier ones.
- `sequential` is the share of requests that start where one of the last 32 ended, and `streams` is
  their number over that of those which continue the very last.
- `arrivals` has the share of the gaps that are under a tenth of the mean, and their median.
- `align` is 4 KiB if half of the requests are aligned to that, and otherwise 512 B.

The excerpts are short, and all Cambridge volumes share one row, though their hot pages differ.
"""

import argparse
import lzma
import math
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import fmean, linear_regression, median
from typing import NamedTuple

from benchmarks.measure import KIB, BenchmarkError
from benchmarks.options import print_report, sample_folder

PAGE_BYTES = 8 * KIB
WINDOW = 32  # the generator's, for repeats
FAR = 500  # requests after which only a page's lasting popularity brings it back
LEAST_REQUESTS = 100  # of one kind, to fit anything


class Request(NamedTuple):
    arrival_ns: float
    offset: int
    size: int
    is_read: bool


@dataclass(frozen=True)
class Excerpt:
    """A five-column file. Its disks are overlaid."""

    sample: str
    time_unit_ns: int
    address_unit_bytes: int = 512

    def read(self) -> list[Request]:
        path = sample_path(self.sample)
        with (lzma.open if path.suffix == ".xz" else open)(path, "rt") as file:
            rows = [line.split() for line in file]
        unit = self.address_unit_bytes
        return [
            Request(float(time) * self.time_unit_ns, int(start) * unit, int(size) * unit, op == "1")
            for time, _, start, size, op in rows
        ]


EXCERPTS = {
    "financial": Excerpt("ssdsim-ascii/example.ascii", 1),
    "msn": Excerpt("disksim-ascii/MSN-FS-30s-ms.xz", 10**6),
    "builds": Excerpt("ssdsim-ascii/DTRS1K.trace.xz", 10**3),
    "search": Excerpt("mqsim-ascii/wsrch-small.trace.xz", 1),
    "tpcc": Excerpt("mqsim-ascii/tpcc-small.trace", 1),
    "iozone": Excerpt("disksim-ascii/ssd-iozone-aligned2-100K.trace.xz", 10**6),
    "postmark": Excerpt("disksim-ascii/ssd-postmark-aligned2.trace.xz", 10**6),
    "cambridge": Excerpt("ioda-bytes/msr.rw_20_80.105.trace", 10**6, 1),
}
# The window above is mostly writes, so the reads come from one that is mostly reads.
READS_FROM = {"cambridge": Excerpt("ioda-bytes/msr.most_thpt_rand_iops.1006.trace", 10**6, 1)}


def sample_path(sample: str) -> Path:
    folder = sample_folder()
    if folder is None:
        raise BenchmarkError("set FLASHLANE_TEST_DATA to the folder of samples")
    return folder / sample


def fit(requests: Sequence[Request], reads_from: Sequence[Request] | None = None) -> dict[str, str]:
    """The generator's keys for all that a table of workload statistics leaves out."""
    reads = _fit_addresses([each for each in reads_from or requests if each.is_read])
    writes = _fit_addresses([each for each in requests if not each.is_read])
    aligned = fmean(each.offset % 4096 == each.size % 4096 == 0 for each in requests)
    gaps = [later.arrival_ns - earlier.arrival_ns for earlier, later in pairwise(requests)]
    limit_ns = fmean(gaps) / 10
    short = [gap for gap in gaps if gap < limit_ns]
    burst_gap_us = median(short or [0]) / 1000
    return {
        "align": "4KiB" if aligned >= 0.5 else "512B",
        **{key: f"{reads[key]}/{writes[key]}" for key in reads},
        "arrivals": f"bursty:{min(0.99, len(short) / len(gaps)):.0%}:{burst_gap_us:.0f}us",
    }


def _fit_addresses(requests: Sequence[Request]) -> dict[str, str]:
    if len(requests) < LEAST_REQUESTS:
        return {"addresses": "uniform", "sequential": "0%", "streams": "1", "repeats": "0%"}
    pages = [each.offset // PAGE_BYTES for each in requests]
    ends = [each.offset + each.size for each in requests]

    def same_page(distance: int) -> list[int]:
        """For each request, those of a window, `distance` back, that start in its page."""
        return [
            pages[max(0, index - distance - WINDOW) : index - distance].count(pages[index])
            for index in range(distance, len(pages))
        ]

    # If a share r of requests copies one of the window, a request has r / (1 - r) twins in it.
    twins = same_page(0)
    excess = max(0.0, fmean(twins) - fmean(same_page(FAR) or [0]))
    repeats = round(100 * excess / (1 + excess))
    continuing = [
        index
        for index, request in enumerate(requests)
        if not twins[index] and request.offset in ends[max(0, index - WINDOW) : index]
    ]
    sequential = min(round(100 * len(continuing) / len(requests)), 99 - repeats)
    # Among n streams, one request in n continues the very last.
    adjacent = sum(requests[index].offset == ends[index - 1] for index in continuing)
    streams = min(WINDOW, max(1, round(len(continuing) / max(1, adjacent)))) if sequential else 1
    return {
        "addresses": f"zipf:{_zipf_exponent(pages):.2f}",
        "sequential": f"{sequential}%",
        "streams": str(streams),
        "repeats": f"{repeats}%",
    }


def _zipf_exponent(pages: Sequence[int]) -> float:
    """The slope of log count against log rank, at ranks 1, 2, 4, ... so that the tail is fair."""
    counts = sorted(Counter(pages).values(), reverse=True)
    ranks = [1 << power for power in range(len(counts).bit_length())]
    if len(ranks) < 2:
        return 0
    logs = [math.log(counts[rank - 1]) for rank in ranks]
    return abs(linear_regression([math.log(rank) for rank in ranks], logs).slope)


def locality(name: str) -> dict[str, str]:
    return fit(EXCERPTS[name].read(), READS_FROM[name].read() if name in READS_FROM else None)


def as_settings(keys: dict[str, str]) -> str:
    return ",".join(f"{key}={value}" for key, value in keys.items())


def locality_rows() -> str:
    return "\n".join(f"{name:<10} {as_settings(locality(name))}" for name in EXCERPTS)


if __name__ == "__main__":
    argparse.ArgumentParser(prog="python -m benchmarks.calibrate", description=__doc__).parse_args()
    sys.exit(print_report(locality_rows))
