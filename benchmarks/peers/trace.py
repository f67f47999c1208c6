"""The trace that every program gets: arrival in ns, disk, first sector, sectors, 1 for a read."""

import hashlib
import itertools
import json
import lzma
import math
import random
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from benchmarks.measure import BenchmarkError
from benchmarks.options import sample_folder
from benchmarks.peers.cases import MILLISECOND_NS, SECTOR_BYTES, Case, Recorded, Uniform

Row = tuple[int, int, int, bool]  # arrival in ns, first sector, sectors, is a read


@dataclass(frozen=True)
class Trace:
    path: Path
    requests: int
    # Pages that the requests touch, which neither peer reports.
    read_pages: int
    write_pages: int


def cached_trace(case: Case, work_dir: Path) -> Trace:
    """The case's trace in `work_dir`, written unless one with the same parameters is there."""
    digest = hashlib.sha256(repr(case).encode()).hexdigest()
    path = work_dir.resolve() / f"{case.name}-{case.workload.requests}-{digest[:8]}.trace"
    counts_path = path.with_suffix(".json")
    if not (path.exists() and counts_path.exists()):
        workload = case.workload
        rows = _uniform(workload) if isinstance(workload, Uniform) else _recorded(workload)
        work_dir.mkdir(parents=True, exist_ok=True)
        # Moved in only when whole, so that an interrupted run leaves no short trace to be reused.
        with tempfile.TemporaryDirectory(dir=work_dir) as name:
            partial = Path(name) / "partial"
            counts = _write(rows, partial, case.drive.page_bytes // SECTOR_BYTES)
            partial.replace(path)
            partial.write_text(json.dumps(counts))
            partial.replace(counts_path)
    return Trace(path, **json.loads(counts_path.read_text()))


def _write(rows: Iterable[Row], path: Path, page_sectors: int) -> dict[str, int]:
    counts = {"requests": 0, "read_pages": 0, "write_pages": 0}
    with path.open("w", encoding="ascii") as file:
        for arrival_ns, sector, sectors, is_read in rows:
            file.write(f"{arrival_ns} 0 {sector} {sectors} {is_read:d}\n")
            pages = (sector + sectors - 1) // page_sectors - sector // page_sectors + 1
            counts["requests"] += 1
            counts["read_pages" if is_read else "write_pages"] += pages
    return counts


def _uniform(workload: Uniform) -> Iterator[Row]:
    # `random()` is the one method whose sequence Python promises to keep between versions.
    uniform = random.Random(workload.seed).random
    sectors = workload.request_bytes // SECTOR_BYTES
    slots = workload.span_bytes // workload.request_bytes
    arrival_ns = 0
    for _ in range(workload.requests):
        gaps = -math.log(1 - uniform()) if workload.poisson else 1
        arrival_ns += round(gaps * workload.mean_gap_ns)
        first_sector = int(uniform() * slots) * sectors
        yield arrival_ns, first_sector, sectors, uniform() * 100 < workload.read_percent


def _recorded(workload: Recorded) -> Iterator[Row]:
    path = (sample_folder() or Path()) / workload.sample
    try:
        with lzma.open(path, "rt") as file:
            for line in itertools.islice(file, workload.requests):
                arrival_ms, _, sector, sectors, is_read = line.split()
                arrival_ns = int(Decimal(arrival_ms) * MILLISECOND_NS)
                yield arrival_ns, int(sector), int(sectors), is_read == "1"
    except (lzma.LZMAError, EOFError, ValueError, ArithmeticError) as error:
        raise BenchmarkError(f"{path} is not a five-column trace in xz ({error})") from error
