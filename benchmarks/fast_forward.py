"""`--fast-forward` against full replay: its error, its effect on wear, and its speed.

--scale shrinks the drives. Each case runs once each way.
"""

import json
import sys
from argparse import Namespace
from typing import Any

from benchmarks.hardware import describe_hardware
from benchmarks.options import benchmark_parser, log, print_report
from benchmarks.simulation import financial1, generated, settings, simulate
from benchmarks.table import markdown_table

BLOCKS_PER_PLANE = 256
READS_90 = "reads=90%,size=8KiB,gap=1ms"
READS_30 = "reads=30%,size=16KiB,gap=20ms"
AGED: dict[str, object] = {"initial.state": "aged"}
DYNAMIC: dict[str, object] = {"allocation.strategy": "F"}
# Each has a generator's keys, or None for Financial1; a mode; and changes to `ssd-mlc`.
CASES: dict[str, tuple[str | None, str, dict[str, object]]] = {
    "90% reads": (READS_90, "timed", {}),
    "90% reads, F, saturated": (READS_90, "saturated", DYNAMIC),
    "30% reads, D": (READS_30, "timed", {"allocation.strategy": "D"}),
    "30% reads, F, saturated": (READS_30, "saturated", DYNAMIC),
    "hot-cold, buffer": (
        f"{READS_30},addresses=hot-cold",
        "saturated",
        AGED | {"buffer.size": "64MiB"},
    ),
    "DFTL": (READS_30, "saturated", AGED | {"ftl.kind": "dftl"}),
    "Financial1, D": (None, "timed", AGED | {"allocation.strategy": "D"}),
}


def compare(options: Namespace, name: str) -> dict[str, str] | None:
    keys, mode, drive = CASES[name]
    workload = generated(options, 50_000, keys) if keys else financial1()
    if workload is None:
        return None
    log(name)
    blocks = {"geometry.blocks_per_plane": max(32, round(BLOCKS_PER_PLANE * options.scale))}
    arguments = [f"--mode={mode}", *settings(blocks | drive)]
    full = simulate(options, workload, "--steady-state", *arguments)
    fast = simulate(options, workload, "--fast-forward", *arguments)

    def error(*path: str) -> str:
        found, expected = fast.summary, full.summary
        for field in path:
            found, expected = found[field], expected[field]
        return f"{found / expected - 1:+.1%}"  # type: ignore[operator]

    states = [run.summary["steady_state"] for run in (full, fast)]
    least = min(state["drive_writes"] for state in states)
    return {
        "case": name,
        "converged": ", ".join("yes" if state["converged"] else "no" for state in states),
        "rounds timed": f"{states[1]['timed_rounds']:,} of {states[1]['rounds']:,}",
        "latency": error("latency_us", "all", "mean"),
        "IOPS": error("iops"),
        "amplification": error("write_amplification"),
        "erase std": " to ".join(f"{erase_std(state, least):.2f}" for state in states),
        "plane std": " to ".join(f"{state['erase_counts']['plane_std']:.0f}" for state in states),
        "times faster": f"{full.cost.cpu_s / fast.cost.cpu_s:.1f}",
    }


def erase_std(state: dict[str, Any], drive_writes: float) -> float:
    """At the point of the wear curve that is nearest to so many drive-writes."""
    curve = state["wear_curve"]
    points = [*zip(curve["drive_writes"], curve["erase_std"], strict=True)]
    points.append((state["drive_writes"], state["erase_counts"]["std"]))
    return float(min(points, key=lambda point: abs(point[0] - drive_writes))[1])


def benchmark(options: Namespace) -> str:
    rows = [row for name in options.case or CASES if (row := compare(options, name))]
    if options.json:
        return json.dumps(rows, indent=2)
    return f"{markdown_table(rows)}\n\n{describe_hardware()}"


def main(arguments: list[str] | None = None) -> int:
    parser = benchmark_parser("fast_forward", __doc__)
    parser.add_argument("--case", action="append", choices=CASES, help="default: all")
    options = parser.parse_args(arguments)
    return print_report(lambda: benchmark(options))


if __name__ == "__main__":
    sys.exit(main())
