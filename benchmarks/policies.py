"""What policies written in Python cost, and what a fork saves.

The `gc` case of the peers' benchmark runs with greedy collection in Python, beside the built-in
policy and SSDsim. Then a hook in Python is called for every write, a cache and a map in
Python are asked about every request, and a scheduler about every choice of a die.
"""

import json
import sys
import time
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

import flashlane
from benchmarks.measure import Command
from benchmarks.options import benchmark_parser, executable, print_report
from benchmarks.peers.cases import CASES, Case
from benchmarks.peers.compare import compare
from benchmarks.peers.flashlane import Flashlane
from benchmarks.peers.program import Program
from benchmarks.peers.ssdsim import SSDsim
from benchmarks.peers.trace import Trace
from benchmarks.simulation import generated, settings, simulate
from benchmarks.table import markdown_table

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
PLUGIN = f"--plugin={EXAMPLES / 'policies.py'}"
# Each is a preset, the size of its logical page, a key, and a built-in value with its twin.
HOOKS = [
    ("nvme-tlc", "4KiB", "gc.placement", "sepbit", "lifespans"),
    ("ssd-mlc", "8KiB", "allocation.strategy", "CWDP", "channel-first"),
]
# Each is a preset, the size of its logical page, and the keys that give it a cache.
CACHES = [
    ("nvme-tlc", "4KiB", {"buffer.read_cache": "64MiB"}),
    ("ssd-mlc", "8KiB", {"buffer.size": "32MiB", "buffer.read_cache": "32MiB"}),
]
# Each is a preset, and the keys of a workload.
SCHEDULED = [
    ("nvme-tlc", "reads=100%,size=4KiB"),
    ("nvme-tlc", "reads=70%,size=4KiB"),
    ("ssd-mlc", "reads=70%,size=8KiB"),
]
MAPS: dict[str, dict[str, object]] = {
    "table": {},
    "cached table": {"ftl.superblock.map_cache": "4MiB"},
    "segments": {"ftl.superblock.map": "segments", "policy.segments.budget": 4 << 20},
}
Rows = list[dict[str, str]]


class PythonGreedy(Flashlane):
    name = "Flashlane, greedy in Python"

    def prepare(self, case: Case, trace: Trace, folder: Path) -> Command:
        argv = super().prepare(case, trace, folder).argv
        return Command([*argv, PLUGIN, "--set=gc.policy=emptiest"])


def collection(options: Namespace) -> Rows:
    programs: list[Program] = [PythonGreedy(options.flashlane), Flashlane(options.flashlane)]
    programs += [SSDsim(options.ssdsim)] if options.ssdsim else []
    case = CASES["gc"].scaled(options.scale)
    found = compare(
        case, dict.fromkeys(programs, options.repeats), options.work_dir, options.time_limit
    )
    rows = []
    for result in found.results:
        row = {"program": result.program.name, "seconds": f"{result.median.wall_s:.2f}"}
        ratios = found.ratios(result)
        rows.append(row | {"times SSDsim's speed": f"{ratios.wall_speedup:.1f}" if ratios else ""})
    return rows


def hooks(options: Namespace) -> Rows:
    rows = []
    for preset, size, key, *policies in HOOKS:
        workload = generated(options, 5_000_000, f"reads=0%,size={size},span=16GiB")
        for policy in policies:
            keys = {key: policy, "geometry.blocks_per_plane": 256, "initial.state": "empty"}
            arguments = f"--device={preset}", "--mode=saturated", PLUGIN, *settings(keys)
            runs = [simulate(options, workload, *arguments) for _ in range(options.repeats)]
            rate = runs[0].summary["requests"]["writes"] / min(it.engine_s for it in runs)
            rows.append({"key": key, "policy": policy, "writes a second": f"{rate:,.0f}"})
    return rows


def requests_a_second(options: Namespace, workload: str, *arguments: str) -> str:
    runs = [
        simulate(options, workload, "--mode=saturated", *arguments) for _ in range(options.repeats)
    ]
    return f"{runs[0].summary['requests']['total'] / min(it.engine_s for it in runs):,.0f}"


def caches(options: Namespace) -> Rows:
    """`recent` and `clean-first` are `lru` and `cflru` in Python."""
    plugins = [f"--plugin={EXAMPLES / it}" for it in ("built_in_caches.py", "s3_fifo.py")]
    rows = []
    for preset, size, keys in CACHES:
        mixed = f"reads=70%,size={size},span=4GiB,addresses=zipf:0.9"
        for policy in ["auto", "lru", "recent", "cflru", "clean-first", "s3-fifo"]:
            chosen = settings(keys | {"buffer.policy": policy, "initial.state": "full"})
            workload = generated(options, 1_000_000, mixed)
            rate = requests_a_second(options, workload, f"--device={preset}", *plugins, *chosen)
            rows.append({"drive": preset, "buffer.policy": policy, "requests a second": rate})
    return rows


def schedulers(options: Namespace) -> Rows:
    """`oldest` is `oldest-first` in Python."""
    plugin = f"--plugin={EXAMPLES / 'schedulers.py'}"
    rows = []
    for preset, keys in SCHEDULED:
        workload, row = generated(options, 1_000_000, keys), {"drive": preset, "workload": keys}
        for policy in ["read-first", "oldest-first", "fair", "oldest"]:
            arguments = f"--device={preset}", plugin, *settings({"scheduler.policy": policy})
            row[f"{policy}, requests a second"] = requests_a_second(options, workload, *arguments)
        rows.append(row)
    return rows


def maps(options: Namespace) -> Rows:
    """The time includes what the learned map takes to hear of the full drive."""
    small = {"geometry.pages_per_block": 12, "initial.state": "full"}
    workload = generated(options, 1_000_000, "reads=70%,size=4KiB")
    arguments = "--device=nvme-tlc", f"--plugin={EXAMPLES / 'learned_map.py'}"
    rows = []
    for name, keys in MAPS.items():
        rate = requests_a_second(options, workload, *arguments, *settings(small | keys))
        rows.append({"map": name, "requests a second": rate})
    return rows


def forks(options: Namespace) -> Rows:
    keys = {
        "geometry.blocks_per_plane": max(32, round(256 * options.scale)),
        "initial.state": "aged",
    }
    started = time.perf_counter()
    drive = flashlane.Simulation(flashlane.device("ssd-mlc", keys))
    aged = time.perf_counter()
    drive.fork()
    seconds = {"ageing": aged - started, "fork": time.perf_counter() - aged}
    return [{"step": step, "seconds": f"{it:.3g}"} for step, it in seconds.items()]


def main(argv: Sequence[str] | None = None) -> int:
    parser = benchmark_parser("policies", __doc__)
    parser.add_argument("--ssdsim", type=executable, metavar="PATH", help="SSDsim's binary")
    options = parser.parse_args(argv)

    def benchmark() -> str:
        parts = collection, hooks, schedulers, caches, maps, forks
        tables = {part.__name__: part(options) for part in parts}
        if options.json:
            return json.dumps(tables, indent=2)
        return "\n\n".join(map(markdown_table, tables.values()))

    return print_report(benchmark)


if __name__ == "__main__":
    sys.exit(main())
