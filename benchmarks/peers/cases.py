"""The benchmark cases: a drive and a workload each, in terms that favour no simulator."""

import math
from dataclasses import dataclass, replace

from benchmarks.measure import GIB, KIB, MIB

SECTOR_BYTES = 512
MILLISECOND_NS = 1_000_000


@dataclass(frozen=True)
class Drive:
    """A page-mapped drive.

    Every drive allocates by static CWDP, collects greedily, keeps its whole map in DRAM, and has
    an 8-bit bus, an unlimited host link, no write cache and no out-of-band bytes.
    """

    channels: int
    chips_per_channel: int
    dies_per_chip: int
    planes_per_die: int
    blocks_per_plane: int
    pages_per_block: int
    page_bytes: int
    spare_factor: float
    gc_threshold: float
    read_ns: int
    program_ns: int
    erase_ns: int
    bus_megatransfers_per_s: int
    queue_depth: int
    buffer_bytes: int = 0
    """Only `NVME_TLC` has a write buffer."""

    @property
    def chips(self) -> int:
        return self.channels * self.chips_per_channel

    @property
    def user_bytes(self) -> int:
        planes = self.chips * self.dies_per_chip * self.planes_per_die
        raw_pages = planes * self.blocks_per_plane * self.pages_per_block
        return math.floor(raw_pages * (1 - self.spare_factor)) * self.page_bytes


@dataclass(frozen=True)
class Uniform:
    """Requests of one size, aligned to that size and uniform over the span."""

    requests: int
    request_bytes: int
    span_bytes: int
    read_percent: int
    mean_gap_ns: int
    poisson: bool
    seed: int = 1


@dataclass(frozen=True)
class Recorded:
    """The start of a real five-column trace in xz, with times in ms and addresses in sectors."""

    requests: int
    sample: str  # inside the folder of samples


@dataclass(frozen=True)
class Case:
    name: str
    drive: Drive
    workload: Uniform | Recorded

    def scaled(self, factor: float) -> "Case":
        """The same case with `factor` times as many requests, or all that were recorded."""
        requests = max(1, round(self.workload.requests * factor))
        return replace(self, workload=replace(self.workload, requests=requests))


# Flashlane's `ssd-mlc` preset, restated so that the peers can be given the same drive.
SSD_MLC = Drive(
    channels=4,
    chips_per_channel=4,
    dies_per_chip=4,
    planes_per_die=2,
    blocks_per_plane=2048,
    pages_per_block=256,
    page_bytes=8 * KIB,
    spare_factor=0.1269,
    gc_threshold=0.05,
    read_ns=75_000,
    program_ns=1_600_000,
    erase_ns=5_000_000,
    bus_megatransfers_per_s=200,
    queue_depth=32,
)

# Small enough for the trace to overwrite it seven times, so most of the work is collection.
TWO_GIB_DRIVE = replace(
    SSD_MLC,
    chips_per_channel=2,
    dies_per_chip=2,
    blocks_per_plane=256,
    pages_per_block=64,
    page_bytes=4 * KIB,
    spare_factor=0.2,
)

# The flash of the preset `nvme-tlc`. Flashlane runs that preset whole, with its superblock FTL, and
# MQSim maps pages on the same flash, behind a cache of the same size. SSDsim has no such drive.
NVME_TLC = Drive(
    channels=8,
    chips_per_channel=2,
    dies_per_chip=2,
    planes_per_die=4,
    blocks_per_plane=684,
    pages_per_block=768,
    page_bytes=16 * KIB,
    spare_factor=0.1286,
    gc_threshold=0.05,
    read_ns=52_000,
    program_ns=667_000,
    erase_ns=5_000_000,
    bus_megatransfers_per_s=1200,
    queue_depth=1024,
    buffer_bytes=32 * MIB,
)

CASES = {
    case.name: case
    for case in (
        Case(
            "small",
            SSD_MLC,
            Uniform(
                requests=1_000_000,
                request_bytes=8 * KIB,
                span_bytes=100 * GIB,
                read_percent=30,
                mean_gap_ns=MILLISECOND_NS,
                poisson=True,
            ),
        ),
        Case(
            "large",
            SSD_MLC,
            Uniform(
                requests=300_000,
                request_bytes=64 * KIB,
                span_bytes=100 * GIB,
                read_percent=30,
                mean_gap_ns=4 * MILLISECOND_NS,
                poisson=True,
            ),
        ),
        Case(
            "gc",
            TWO_GIB_DRIVE,
            Uniform(
                requests=3_000_000,
                request_bytes=TWO_GIB_DRIVE.page_bytes,
                span_bytes=TWO_GIB_DRIVE.user_bytes,
                read_percent=0,
                mean_gap_ns=10 * MILLISECOND_NS,
                poisson=False,
            ),
        ),
        Case(
            "modern",
            NVME_TLC,
            Uniform(
                requests=1_000_000,
                request_bytes=4 * KIB,
                span_bytes=800 * GIB,
                read_percent=70,
                mean_gap_ns=20_000,
                poisson=True,
            ),
        ),
        # Twelve hours of one volume of Financial1 (UMass Trace Repository): small, hot writes.
        Case("real", SSD_MLC, Recorded(322_875, "disksim-ascii/financial1-asu9.test.file.xz")),
    )
}
