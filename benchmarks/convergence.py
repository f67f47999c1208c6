"""The verdict of `--steady-state` against very long runs, over skews, policies and starts.

The long-run value is that of the last third of a plain run of 300 drive-writes. --scale shortens
the runs, and --every takes a sample of the cases.
"""

import itertools
import json
import sys
from argparse import Namespace
from collections import Counter
from typing import Any

from benchmarks.options import benchmark_parser, log, print_report
from benchmarks.simulation import settings, simulate
from benchmarks.table import markdown_table

DRIVE = {
    "geometry.channels": 1,
    "geometry.chips_per_channel": 1,
    "geometry.dies_per_chip": 1,
    "geometry.planes_per_die": 1,
    "geometry.blocks_per_plane": 512,
    "geometry.pages_per_block": 32,
}
USER_PAGES = 13_107
LONG_DRIVE_WRITES = 300
CAP_DRIVE_WRITES = 100
SKEWS = (
    "addresses=uniform",
    "addresses=zipf:0.9",
    "addresses=zipf:1.2",
    "addresses=hot-cold:80%:20%",
    "addresses=hot-cold:99%:2%",
    "addresses=hot-cold:100%:10%",
    "addresses=hot-cold:90%:10%,trims=2%",
)
POLICIES: dict[str, dict[str, object]] = {
    "greedy": {},
    "greedy, separate block": {"gc.separate_block": "true"},
    "fifo": {"gc.policy": "fifo"},
    "d-choices": {"gc.policy": "d-choices"},
    "cost-benefit, separate block": {"gc.policy": "cost-benefit", "gc.separate_block": "true"},
    "greedy, static levelling": {"wear.static_threshold": 30},
}
STARTS = ("empty", "full", "aged")
Case = tuple[str, str, str]


def judge(options: Namespace, case: Case) -> dict[str, Any]:
    skew, policy, start = case
    drive = settings(DRIVE | POLICIES[policy] | {"initial.state": start})

    def run(requests: float, *arguments: str) -> dict[str, Any]:
        workload = f"synthetic:requests={round(requests)},reads=0%,size=2KiB,{skew}"
        common = ["--device=hu2013", "--mode=saturated", *drive]
        return simulate(options, workload, *common, *arguments).summary

    way = "--fast-forward" if options.fast_forward else "--steady-state"
    steady = run(1000, way, f"--max-drive-writes={CAP_DRIVE_WRITES * options.scale}")
    state = steady["steady_state"]
    row = {"case": case, "drive_writes": state["drive_writes"], "reason": state["reason"]}
    if state["converged"]:
        requests = LONG_DRIVE_WRITES * options.scale * USER_PAGES
        early, whole = run(requests * 2 / 3), run(requests)

        def added(group: str, name: str) -> float:
            return float(whole[group][name] - early[group][name])

        amplification = added("flash", "programs") / added("requests", "writes")
        iops = added("requests", "total") / (whole["duration_s"] - early["duration_s"])
        row["errors"] = [
            steady["write_amplification"] / amplification - 1,
            steady["iops"] / iops - 1,
        ]
    log(json.dumps(row))
    return row


def summarise(name: str, rows: list[dict[str, Any]]) -> dict[str, str]:
    errors = [row["errors"] for row in rows if "errors" in row]
    worst = [max((it[index] for it in errors), key=abs, default=0) for index in (0, 1)]
    return {
        "policy": name,
        "cases": str(len(rows)),
        "converged": str(len(errors)),
        "of those, over 5% off": str(sum(max(map(abs, it)) > 0.05 for it in errors)),
        "worst amplification": f"{worst[0]:+.1%}",
        "worst IOPS": f"{worst[1]:+.1%}",
    }


def benchmark(options: Namespace) -> str:
    cases = list(itertools.product(SKEWS, POLICIES, STARTS))[:: options.every]
    rows = [judge(options, case) for case in cases]
    if options.json:
        return json.dumps(rows, indent=2)
    table = [summarise(name, [it for it in rows if it["case"][1] == name]) for name in POLICIES]
    reasons = Counter(row["reason"] for row in rows if "errors" not in row)
    counts = [f"{count}: {reason}" for reason, count in reasons.most_common()]
    return "\n".join([markdown_table([*table, summarise("all", rows)]), "", *counts])


def main(arguments: list[str] | None = None) -> int:
    parser = benchmark_parser("convergence", __doc__)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="run every Nth case")
    parser.add_argument("--fast-forward", action="store_true", help="judge that verdict instead")
    options = parser.parse_args(arguments)
    return print_report(lambda: benchmark(options))


if __name__ == "__main__":
    sys.exit(main())
