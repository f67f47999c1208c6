"""Prints the WAF within passes of fio's random map, for docs/validation.md.

    python -m benchmarks.passes [--spare-factor F]

The drive starts empty, and takes random writes of 128 KiB. It is `nvme-tlc` with small blocks and
a mapping unit of one request, which is quick and does not change what GC must move.

Song et al. (FAST 2026) measured 1.97, 2.77, 2.06 and 1.34 in the quarters of the third drive-write
of a 7.68 TB drive, and 2.04 in the eighth. A spare factor of 0.192 matches that last figure.
"""

import argparse
import itertools
from pathlib import Path
from tempfile import TemporaryDirectory

import flashlane

SMALL_COPY = {
    "geometry.page_size": "128KiB",
    "geometry.pages_per_block": 6,
    "ftl.superblock.unit": "128KiB",
    "initial.state": "empty",
}
# By default, fio repeats one order in each loop, and GC has nothing to move.
JOB = "[w]\nioengine=libaio\nrw=randwrite\nbs=128k\nrandrepeat=0\n"
STRETCHES = [(2, 2.25, 2.5, 2.75, 3), (7, 8)]


def programs(drive: flashlane.Device, drive_writes: float) -> tuple[int, int]:
    """The pages that the host has written after so many drive-writes, and all that were."""
    with TemporaryDirectory() as folder:
        job = Path(folder, "passes.fio")
        io_size = int(drive_writes * drive.capacity_bytes)
        job.write_text(f"{JOB}io_size={io_size}\n")
        flash = flashlane.run(job, drive).summary["flash"]
    return flash["programs_by_cause"]["host"], flash["programs"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spare-factor", type=float)
    spare = parser.parse_args().spare_factor
    drive = flashlane.device(
        "nvme-tlc", SMALL_COPY | ({"ftl.spare_factor": spare} if spare else {})
    )
    for ends in STRETCHES:
        counts = {end: programs(drive, end) for end in ends}
        for start, end in itertools.pairwise(ends):
            host, total = (b - a for a, b in zip(counts[start], counts[end], strict=True))
            print(f"drive-writes {start} to {end}: {total / host:.2f}")


if __name__ == "__main__":
    main()
