"""What energy, bit errors and a power cap add to the time of a run on `nvme-tlc`.

Each cost is the CPU time of a whole process over that of the same run without powers or errors.
The variants take turns, and the fastest of the repeats counts.
"""

import json
import sys
from argparse import Namespace
from dataclasses import replace

from benchmarks.hardware import describe_hardware
from benchmarks.modern import COMPARED, Case, Row
from benchmarks.options import benchmark_parser, log, print_report
from benchmarks.simulation import settings
from benchmarks.table import markdown_table

NO_POWER = {f"power.{key}": "0" for key in ("idle", "read", "program", "erase")} | {
    f"power.{key}_energy": "0" for key in ("channel", "link", "command")
}
VARIANTS = {
    "neither": NO_POWER,
    "energy": {},
    # Hardly any read is retried here, so this is the cost of working out the errors.
    "bit errors": NO_POWER | {"media.cycles": "500", "media.data_age": "30d"},
    "old drive": NO_POWER | {"media.cycles": "2000", "media.data_age": "1y"},
    "power cap": {"power.cap": "6W"},
}


def cost_row(options: Namespace, name: str, case: Case) -> Row:
    log(name)
    cases = [replace(case, arguments=tuple(settings(keys))) for keys in VARIANTS.values()]
    rounds = [[it.run(options) for it in cases] for _ in range(options.repeats)]
    fastest = [min(runs, key=lambda it: it.cost.cpu_s) for runs in zip(*rounds, strict=True)]
    runs = dict(zip(VARIANTS, fastest, strict=True))
    plain_s, old = runs.pop("neither").cost.cpu_s, runs["old drive"].summary
    costs = {variant: f"{run.cost.cpu_s / plain_s - 1:+.1%}" for variant, run in runs.items()}
    retries = old["media"]["retries"] / max(old["flash"]["reads"], 1)
    return {"run": name, "neither": f"{plain_s:.2f} s", **costs, "retries a read": f"{retries:.2f}"}


def benchmark(options: Namespace) -> str:
    rows = [cost_row(options, name, case) for name, case in COMPARED["main"].items()]
    if options.json:
        return json.dumps(rows, indent=2)
    method = f"CPU time, the fastest of {options.repeats}. {describe_hardware()}."
    return f"{markdown_table(rows, 1)}\n\n{method}"


def main(arguments: list[str] | None = None) -> int:
    options = benchmark_parser("media", __doc__).parse_args(arguments)
    return print_report(lambda: benchmark(options))


if __name__ == "__main__":
    sys.exit(main())
