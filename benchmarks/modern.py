"""How fast the modern presets simulate, how soon an aged one answers, and what memory it takes.

Every run starts from the drawn aged state and is saturated. The fastest of the repeats counts.
"""

import json
import sys
from argparse import Namespace

from benchmarks.hardware import describe_hardware
from benchmarks.measure import MIB
from benchmarks.options import benchmark_parser, log, print_report
from benchmarks.simulation import Simulation, generated, simulate
from benchmarks.table import markdown_table

RUNS = {
    "random 4 KiB writes": ("nvme-tlc", 1_000_000, "reads=0%,size=4KiB"),
    "random 4 KiB reads": ("nvme-tlc", 3_000_000, "reads=100%,size=4KiB"),
    "one request": ("nvme-tlc", 1, "size=4KiB"),
    "100,000 scattered requests": ("nvme-qlc", 100_000, "reads=50%,size=16KiB"),
}


def fastest(options: Namespace, preset: str, requests: int, keys: str) -> Simulation:
    arguments = [f"--device={preset}", "--set=initial.state=aged", "--mode=saturated"]
    workload = generated(options, requests, keys)
    runs = [simulate(options, workload, *arguments) for _ in range(options.repeats)]
    return min(runs, key=lambda run: run.cost.wall_s)


def benchmark(options: Namespace) -> str:
    rows = []
    for name, case in RUNS.items():
        log(name)
        run = fastest(options, *case)
        streams = run.summary["streams"].values()
        units = run.summary["requests"]["total"] + sum(it["moved_in"] for it in streams)
        rows.append(
            {
                "run": name,
                "preset": case[0],
                "wall time, s": f"{run.cost.wall_s:.2f}",
                "million requests and moves a second": f"{units / run.cost.wall_s / 1e6:.2f}",
                "peak memory, MiB": f"{run.cost.peak_bytes / MIB:.0f}",
            }
        )
    if options.json:
        return json.dumps(rows, indent=2)
    return f"{markdown_table(rows, 2)}\n\n{describe_hardware()}."


def main(arguments: list[str] | None = None) -> int:
    options = benchmark_parser("modern", __doc__).parse_args(arguments)
    return print_report(lambda: benchmark(options))


if __name__ == "__main__":
    sys.exit(main())
