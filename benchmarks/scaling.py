"""What a page operation costs in each kind of run, and what starting and very large drives cost.

Each run changes one thing in timed CWDP on ssd-mlc. The engine's time is divided by its page
operations, and the fastest of the repeats counts.
"""

import json
import sys
from argparse import Namespace

from benchmarks.hardware import describe_hardware
from benchmarks.measure import MIB
from benchmarks.options import benchmark_parser, log, print_report
from benchmarks.simulation import SMALL, generated, run_command, simulate
from benchmarks.table import markdown_table

REQUESTS = 1_000_000
SATURATED = "--mode=saturated"
# The same capacity on eight times the channels, and a queue as deep for each.
AS_PEERS = "--set=initial.state=reads"
WIDE = ["--set=geometry.channels=32", "--set=geometry.blocks_per_plane=256"]
RUNS = {
    "timed `CWDP` on `ssd-mlc`": (1, []),
    "`D`": (1, ["--set=allocation.strategy=D"]),
    "`F`": (1, ["--set=allocation.strategy=F"]),
    "`ssd-slc`": (1, ["--device=ssd-slc"]),
    "32 channels": (1, WIDE),
    "ten times the requests": (10, []),
    "saturated": (1, [SATURATED]),
    "saturated `F`": (1, [SATURATED, "--set=allocation.strategy=F"]),
    "saturated `ssd-slc`": (1, [SATURATED, "--device=ssd-slc"]),
    "saturated, queue depth 4,096": (1, [SATURATED, "--set=host.queue_depth=4096"]),
    "saturated, 32 channels, depth 256": (1, [SATURATED, *WIDE, "--set=host.queue_depth=256"]),
    "with `--check`": (1, ["--check"]),
}
# A workload that is run with a shallow queue and with the deepest, on a full drive.
FULL = [SATURATED, "--set=geometry.blocks_per_plane=256", "--set=initial.state=full"]
DEEP = {
    "uniform reads": ("reads=100%,size=8KiB", []),
    "a zipf mix under `P`": ("reads=50%,size=8KiB,addresses=zipf", ["--set=allocation.strategy=P"]),
}
SIXTEEN_TB = ["--set=geometry.page_size=16KiB", "--set=geometry.blocks_per_plane=34200"]
SHORT_TRACE_REQUESTS = 100_000


def operation_costs_ns(options: Namespace) -> dict[str, float]:
    costs: dict[str, list[float]] = {name: [] for name in RUNS}
    # In rounds, so that a slow spell of the machine falls on every run alike.
    for number in range(options.repeats):
        log(f"round {number + 1} of {options.repeats}")
        for name, (length, arguments) in RUNS.items():
            workload = generated(options, length * REQUESTS, SMALL)
            run = simulate(
                options, workload, "--set=host.link_rate=unlimited", AS_PEERS, *arguments
            )
            costs[name].append(run.engine_s * 1e9 / run.page_operations)
    return {name: min(found) for name, found in costs.items()}


def deep_queue_ratios(options: Namespace) -> dict[str, float]:
    """The engine's time at a queue depth of 65,536, over that at 32."""

    def time_s(keys: str, arguments: list[str], depth: int) -> float:
        workload, setting = (
            generated(options, 2 * REQUESTS, keys),
            f"--set=host.queue_depth={depth}",
        )
        runs = (
            simulate(options, workload, *FULL, *arguments, setting) for _ in range(options.repeats)
        )
        return min(run.engine_s for run in runs)

    return {name: time_s(*case, 65_536) / time_s(*case, 32) for name, case in DEEP.items()}


def benchmark(options: Namespace) -> str:
    costs_ns = operation_costs_ns(options)
    trace = options.work_dir.resolve() / "one-request.trace"
    trace.write_text("0 0 0 16 0\n")
    launches = range(5 * options.repeats)
    launch_s = min(simulate(options, str(trace)).cost.wall_s for _ in launches)
    python_s = min(run_command(options, [sys.executable, "-c", "pass"])[1].wall_s for _ in launches)
    short = generated(options, SHORT_TRACE_REQUESTS, "reads=30%,size=16KiB")
    peak_bytes = simulate(options, short, AS_PEERS, *SIXTEEN_TB).cost.peak_bytes
    deep = deep_queue_ratios(options)
    if options.json:
        figures = {"launch_s": launch_s, "python_s": python_s, "sixteen_tb_bytes": peak_bytes}
        return json.dumps({"operation_ns": costs_ns, "deep_queue": deep} | figures, indent=2)

    base_ns = next(iter(costs_ns.values()))
    rows = [
        {"run": name, "ns a page operation": f"{ns:.0f}", "ratio": f"{ns / base_ns:.2f}"}
        for name, ns in costs_ns.items()
    ]
    return (
        f"{markdown_table(rows)}\n\n"
        "At a queue depth of 65,536, against 32: "
        f"{'; '.join(f'{name} {ratio:.2f}x' for name, ratio in deep.items())}.\n\n"
        f"From launch to result on one request: {launch_s:.3f} s; `python -c pass`: "
        f"{python_s:.3f} s. A 16 TB drive, with requests all over it: {peak_bytes / MIB:.0f} MiB. "
        f"{describe_hardware()}."
    )


def main(arguments: list[str] | None = None) -> int:
    options = benchmark_parser("scaling", __doc__).parse_args(arguments)
    return print_report(lambda: benchmark(options))


if __name__ == "__main__":
    sys.exit(main())
