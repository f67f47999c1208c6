"""What an array costs, against its drives serving the same loads by themselves."""

import json
import sys
from argparse import Namespace
from statistics import median
from typing import Any

from benchmarks.hardware import describe_hardware
from benchmarks.options import benchmark_parser, log, print_report
from benchmarks.simulation import generated, settings, simulate
from benchmarks.table import markdown_table

REQUESTS = 2_000_000
# A preset, its state, the size of a request, and a gap at which every array keeps up.
DRIVES = [("nvme-tlc", "aged", "4KiB", "20us"), ("ssd-mlc", "full", "8KiB", "400us")]
# The level, the drives, and whether they avoid GC.
ARRAYS = [(0, 4, False), (1, 2, False), (5, 4, False), (5, 4, True)]
MODES = ("timed", "saturated")

Row = dict[str, str]


def alone_s(options: Namespace, drive: dict[str, Any], size: str, flags: list[str]) -> float:
    """The engine's time for one drive, with a member's count, mix, rate and mean queue depth."""
    requests, duration_s = drive["requests"], drive["duration_s"]
    total = requests["total"]
    keys = f"requests={total},reads={requests['reads'] / total:.4%},size={size}"
    if "--mode=saturated" in flags:
        depth = total * drive["latency_us"]["all"]["mean"] / 1e6 / duration_s
        flags = [*flags, f"--set=host.queue_depth={max(1, round(depth))}"]
    gap = f"gap={round(duration_s * 1e9 / total)}ns"
    return simulate(options, f"synthetic:{keys},{gap}", *flags).engine_s


def row(
    options: Namespace, drive: tuple[str, str, str, str], array: tuple[int, int, bool], mode: str
) -> Row:
    (preset, state, size, gap), (level, drives, avoids_gc) = drive, array
    name = f"RAID {level} of {drives}" + ", avoiding GC" * avoids_gc
    log(f"{preset}, {name}, {mode}")
    flags = [f"--device={preset}", f"--set=initial.state={state}", f"--mode={mode}"]
    keys = {"array.level": level, "array.drives": drives, "array.avoid_gc": json.dumps(avoids_gc)}
    workload = generated(options, REQUESTS, f"reads=70%,size={size},gap={gap}")
    # In rounds, so that a slow spell of the machine falls on both alike.
    rounds = []
    for _ in range(options.repeats):
        run = simulate(options, workload, *flags, *settings(keys))
        members = run.summary["array"]["drives"]
        rounds.append((run.engine_s, sum(alone_s(options, it, size, flags) for it in members)))
    together_s, apart_s = map(median, zip(*rounds, strict=True))
    times = {"array, s": f"{together_s:.2f}", "drives alone, s": f"{apart_s:.2f}"}
    return {"drive": preset, "array": name, "mode": mode, **times} | {
        "ratio": f"{together_s / apart_s:.2f}"
    }


def benchmark(options: Namespace) -> str:
    rows = [row(options, it, array, mode) for it in DRIVES for array in ARRAYS for mode in MODES]
    if options.json:
        return json.dumps({"hardware": describe_hardware(), "arrays": rows}, indent=2)
    method = (
        "The engine's time for random requests, 70% reads. Alone, each drive gets random requests "
        "of the count, mix and rate, or mean queue depth, that it had in the array. "
        f"Medians of {options.repeats}. {describe_hardware()}."
    )
    return f"{markdown_table(rows)}\n\n{method}"


def main(arguments: list[str] | None = None) -> int:
    options = benchmark_parser("arrays", __doc__).parse_args(arguments)
    return print_report(lambda: benchmark(options))


if __name__ == "__main__":
    sys.exit(main())
