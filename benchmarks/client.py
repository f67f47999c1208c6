"""What a client preset costs to simulate, beside `nvme-tlc`, and how long 200 GiB of writes take.

A run's cost is its CPU time, less that of one request, for each request and each unit moved.
"""

import json
import sys
from argparse import Namespace
from dataclasses import replace

from benchmarks.hardware import describe_hardware
from benchmarks.measure import GIB, MIB
from benchmarks.modern import COMPARED, READS, WRITES, Case, Row, cost_cells, fastest
from benchmarks.options import benchmark_parser, log, print_report
from benchmarks.table import markdown_table

REFERENCE = "nvme-tlc"
PRESETS = ("client-tlc", "client-dramless")
# On a full drive no preset moves anything. On an aged one, writes must far outlast the cache, or
# they would be compared with the moves of `nvme-tlc`, which cost much less than a request.
CASES = {f"{name}, full": replace(it, state="full") for name, it in COMPARED["main"].items()} | {
    "random 4 KiB reads, aged": Case("", 3_000_000, READS),
    "random 4 KiB writes, aged": Case("", 6_000_000, WRITES),
}
SEQUENTIAL = Case("", 200 * GIB // MIB, "reads=0%,size=1MiB,addresses=sequential")


def operation_ns(options: Namespace, case: Case) -> float:
    [start], [run] = (fastest(it, options) for it in (replace(case, requests=1), case))
    moves = sum(stream["moves"] for stream in run.summary["streams"].values())
    operations: int = run.summary["requests"]["total"] + moves
    return 1e9 * (run.cost.cpu_s - start.cost.cpu_s) / operations


def cost_row(options: Namespace, name: str, case: Case) -> Row:
    log(name)
    reference_ns = operation_ns(options, replace(case, preset=REFERENCE))
    row = {"run": name, f"`{REFERENCE}`": f"{reference_ns:.0f} ns"}
    for preset in PRESETS:
        own_ns = operation_ns(options, replace(case, preset=preset))
        is_told = min(own_ns, reference_ns) > 0
        row[f"`{preset}`"] = f"{own_ns / reference_ns:.2f}x" if is_told else "too short to tell"
    return row


def sequential_row(options: Namespace, preset: str, state: str) -> Row:
    log(f"sequential writes on {state} {preset}")
    [run] = fastest(replace(SEQUENTIAL, preset=preset, state=state), options)
    return {
        "sequential 1 MiB writes on": f"{state} `{preset}`",
        "written": f"{run.summary['requests']['write_bytes'] / GIB:.0f} GiB",
        "cached": f"{run.summary['slc']['host_bytes'] / GIB:.0f} GiB",
    } | cost_cells(run)


def benchmark(options: Namespace) -> str:
    tables = {
        "costs": [cost_row(options, name, case) for name, case in CASES.items()],
        "sequential": [
            sequential_row(options, preset, state)
            for preset in PRESETS
            for state in ("empty", "full")
        ],
    }
    if options.json:
        return json.dumps(tables, indent=2)
    method = f"Whole processes, the fastest of {options.repeats}. {describe_hardware()}."
    return "\n\n".join([*(markdown_table(rows, 1) for rows in tables.values()), method])


def main(arguments: list[str] | None = None) -> int:
    options = benchmark_parser("client", __doc__).parse_args(arguments)
    return print_report(lambda: benchmark(options))


if __name__ == "__main__":
    sys.exit(main())
