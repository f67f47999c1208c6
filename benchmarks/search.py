"""How near to the best of 2,000 designs does a search of 200 come?

The whole space is run once. Each search then finds its runs stored, so only choosing takes time.
"""

import argparse
import sys
import tempfile
import warnings
from typing import Any

import flashlane
from benchmarks.options import print_report
from benchmarks.table import markdown_table

BUDGET, NEAR = 200, 0.02
STUDY: dict[str, Any] = {
    "workloads": ["like:tavakkol2016/fin1,requests=2000,span=64MiB"],
    "modes": ["saturated"],
    "seeds": [1],
    "set": {
        "geometry.blocks_per_plane": 32,
        "geometry.pages_per_block": 16,
        "ftl.spare_factor": 0.3,
    },
    "vary": {
        "allocation.strategy": ["CWDP", "PDWC", "CD", "D", "F"],
        "geometry.channels": [1, 2, 4, 6, 8],
        "geometry.chips_per_channel": [1, 2, 4, 8],
        "geometry.dies_per_chip": [1, 2, 4, 8],
        "host.queue_depth": [2, 4, 8, 16, 32],
    },
}
QUESTIONS: dict[str, dict[str, Any]] = {
    "most IOPS": {},
    "most IOPS within 256 MiB of flash": {"constraints": ["raw_flash_bytes <= 256MiB"]},
    "most IOPS with a p99 under 6 ms": {"constraints": ["latency_us.all.p99 < 6ms"]},
}


def measure(seeds: int) -> str:
    rows = []
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):

        def ranked_iops(study: dict[str, Any]) -> list[float]:
            flashlane.sweep(study, folder, report=False)
            return flashlane.ranking(folder).drop_nulls("rank")["value.iops"].to_list()

        for name, question in QUESTIONS.items():
            study = STUDY | question
            everything = ranked_iops(study)
            good = max(everything) * (1 - NEAR)
            searches = [study | {"search": {"budget": BUDGET, "seed": it}} for it in range(seeds)]
            found = [max(ranked_iops(it), default=0) for it in searches]
            rows.append(
                {
                    "question": name,
                    "designs within 2% of the best": str(sum(it >= good for it in everything)),
                    "searches that found one": f"{sum(it >= good for it in found)} of {seeds}",
                    "worst shortfall": f"{1 - min(found) / max(everything):.1%}",
                }
            )
    return markdown_table(rows)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.search", description=__doc__)
    parser.add_argument("--seeds", type=int, default=10, help="searches a question (default: 10)")
    seeds = parser.parse_args().seeds
    return print_report(lambda: measure(seeds))


if __name__ == "__main__":
    sys.exit(main())
