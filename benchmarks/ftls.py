"""Page operations a second under every FTL, and the memory that vbp2014 takes."""

import json
import sys
from argparse import Namespace
from dataclasses import asdict, dataclass
from statistics import median

from benchmarks.hardware import describe_hardware
from benchmarks.measure import MIB
from benchmarks.options import benchmark_parser, log, print_report
from benchmarks.simulation import financial1, generated, simulate
from benchmarks.table import markdown_table

# Merges multiply the work, so these give each FTL some millions of page operations.
REQUESTS = {
    "page": 1_500_000,
    "dftl": 1_000_000,
    "block": 20_000,
    "bast": 80_000,
    "fast": 80_000,
    "kast": 80_000,
    "vbp-fast": 80_000,
}


@dataclass(frozen=True)
class Row:
    ftl: str
    page_operations: int
    operations_per_s: float
    vbp2014_peak_bytes: int


def speed(options: Namespace, ftl: str) -> tuple[int, float]:
    """The page operations of one run, and their rate."""
    arguments = ["--mode=saturated", f"--set=ftl.kind={ftl}", "--set=initial.state=full"]
    if ftl == "vbp-fast":
        arguments.append("--set=buffer.size=256KiB")
    workload = generated(options, REQUESTS[ftl], "reads=30%,size=8KiB")
    run = simulate(options, workload, "--device=hu2013", *arguments)
    return run.page_operations, run.page_operations / run.engine_s


def memory_workload() -> tuple[str, str]:
    """The real excerpt if it is there, else its substitute; and what to call it."""
    if excerpt := financial1():
        return excerpt, "the Financial1 excerpt"
    return "like:hu2013/fin1,requests=10000", "a substitute for Financial1"


def benchmark(options: Namespace) -> str:
    workload, workload_name = memory_workload()
    # In rounds, so that a slow spell of the machine falls on every FTL alike.
    rounds = []
    for number in range(options.repeats):
        log(f"round {number + 1} of {options.repeats}")
        rounds.append({ftl: speed(options, ftl) for ftl in REQUESTS})
    rows = [
        Row(
            ftl,
            rounds[0][ftl][0],
            median(speeds[ftl][1] for speeds in rounds),
            simulate(
                options,
                workload,
                "--device=vbp2014",
                "--set=initial.state=reads",
                f"--set=ftl.kind={ftl}",
            ).cost.peak_bytes,
        )
        for ftl in REQUESTS
    ]
    if options.json:
        about = {"hardware": describe_hardware(), "memory_workload": workload_name}
        return json.dumps(about | {"ftls": [asdict(row) for row in rows]}, indent=2)
    table = [
        {
            "FTL": f"`{row.ftl}`",
            "page operations": f"{row.page_operations:,}",
            "million a second": f"{row.operations_per_s / 1e6:.1f}",
            "against `page`": f"{row.operations_per_s / rows[0].operations_per_s:.2f}",
            "`vbp2014`, peak MiB": f"{row.vbp2014_peak_bytes / MIB:.0f}",
        }
        for row in rows
    ]
    return (
        f"{markdown_table(table)}\n\n"
        "Speed: random 8 KiB requests, 30% reads, saturated, on a full `hu2013`; the median of "
        f"{options.repeats}, with the time to fill the drive. Memory: the whole process, on "
        f"{workload_name}. {describe_hardware()}."
    )


def main(arguments: list[str] | None = None) -> int:
    options = benchmark_parser("ftls", __doc__).parse_args(arguments)
    return print_report(lambda: benchmark(options))


if __name__ == "__main__":
    sys.exit(main())
