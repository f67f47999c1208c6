"""Tavakkol et al., 2016: dynamic page allocation."""

from dataclasses import replace

from flashlane.papers.paper import Experiment, Paper, Reduction
from flashlane.papers.tavakkol2016 import differences, tlc
from flashlane.papers.tavakkol2016.claims import CLAIMS
from flashlane.papers.tavakkol2016.exhibits import EXHIBITS


def _drives(mlc: tuple[int, int], slc: tuple[int, int]) -> dict[str, dict[str, int]]:
    keys = ("blocks_per_plane", "pages_per_block")
    return {
        "ssd-mlc": dict(zip(keys, mlc, strict=True)),
        "ssd-slc": dict(zip(keys, slc, strict=True)),
    }


_REPLAYED = Reduction(
    requests=5000,
    volume_mib=96,
    geometry=_drives((32, 32), (16, 16)),
    span_mib=128,
    workloads=["msn-b", "postm", "exch", "prn-0", "iozn", "proj-0"],
    max_drive_writes=4,
    shortens_erases=True,
)
_MICRO = Reduction(
    requests=4000,
    volume_mib=48,
    geometry=_drives((32, 8), (12, 8)),
    max_drive_writes=4,
    shortens_erases=True,
    seeds=3,
)
_SIZES = [f"r{n}-{it}" for n in (30, 70) for it in ("512B", "8KiB", "32KiB", "128KiB")]
# At full scale, the variants of a replay have a sixteenth of the blocks, and short rounds.
_SIXTEENTH = Reduction(65_000, geometry=_drives((128, 256), (128, 128)), span_mib=2048)

PAPER = Paper(
    "tavakkol2016",
    "Performance Evaluation of Dynamic Page Allocation Strategies in SSDs",
    "Tavakkol et al., ACM TOMPECS 1(2), 2016",
    [
        Experiment(
            "strategies",
            Reduction(requests=2000, volume_mib=96, geometry=_drives((32, 256), (16, 128))),
            full_variants=Reduction(requests=100_000),
            alternatives=differences.ALTERNATIVES,
        ),
        Experiment(
            "steady", _REPLAYED, full_variants=replace(_SIXTEENTH, workloads=_REPLAYED.workloads)
        ),
        Experiment(
            "replay",
            replace(_REPLAYED, workloads=()),
            needs=["exch", "prn-0"],
            full_variants=_SIXTEENTH,
        ),
        Experiment(
            "micro",
            replace(_MICRO, workloads=_SIZES),
            full_variants=replace(_SIXTEENTH, workloads=_SIZES),
            is_traced=False,
        ),
        Experiment("averages", _MICRO, full_variants=_SIXTEENTH, is_traced=False),
        Experiment(
            "tlc",
            Reduction(5000, 256, {"nvme-tlc": {"blocks_per_plane": 128, "pages_per_block": 24}}),
            operations_per_page=5,
            alternatives=tlc.ALTERNATIVES,
        ),
    ],
    CLAIMS,
    EXHIBITS,
)
