"""Tavakkol et al., 2016: dynamic page allocation."""

from flashlane.papers.paper import Experiment, Paper, Reduction
from flashlane.papers.tavakkol2016.claims import CLAIMS
from flashlane.papers.tavakkol2016.exhibits import EXHIBITS

_OPTIMAL = ["CD", "DC", "DW", "CP", "PD", "C", "D", "P", "F"]


def _drives(mlc: tuple[int, int], slc: tuple[int, int]) -> dict[str, dict[str, int]]:
    keys = ("blocks_per_plane", "pages_per_block")
    return {
        "ssd-mlc": dict(zip(keys, mlc, strict=True)),
        "ssd-slc": dict(zip(keys, slc, strict=True)),
    }


PAPER = Paper(
    "tavakkol2016",
    "Performance Evaluation of Dynamic Page Allocation Strategies in SSDs",
    "Tavakkol et al., ACM TOMPECS 1(2), 2016",
    [
        Experiment(
            "strategies",
            Reduction(requests=5000, volume_mib=256, geometry=_drives((32, 256), (16, 128))),
            today_designs=[
                "CWDP",
                "DPWC",
                "PDWC",
                "CWD",
                "CD",
                "DC",
                "DW",
                "CP",
                "PD",
                "C",
                "W",
                "D",
                "P",
                "F",
            ],
        ),
        Experiment(
            "steady",
            Reduction(
                requests=10_000,
                volume_mib=192,
                geometry=_drives((32, 64), (16, 32)),
                span_mib=256,
                workloads=["msn-b", "postm", "exch", "prn-0", "iozn", "proj-0"],
                max_drive_writes=4,
            ),
            needs=["exch", "prn-0"],
            today_designs=["CWDP", "D", "P", "F"],
        ),
        Experiment(
            "micro",
            Reduction(
                requests=3000,
                geometry=_drives((64, 32), (32, 16)),
                workloads=[
                    f"r{n}-{it}" for n in (30, 70) for it in ("512B", "8KiB", "32KiB", "128KiB")
                ],
                skips_replay=True,
            ),
            operations_per_page=5,
        ),
    ],
    CLAIMS,
    EXHIBITS,
)
