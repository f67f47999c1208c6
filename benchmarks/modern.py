"""The speed and memory of whole runs, beside another build of Flashlane if --baseline names one.

The two builds take turns, and the fastest of the repeats counts. The parts `start` and `sustained`
do not run the baseline.
"""

import json
import sys
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import geometric_mean

import flashlane
from benchmarks.hardware import describe_hardware
from benchmarks.measure import GIB, KIB, MIB
from benchmarks.options import add_baseline, benchmark_parser, log, print_report
from benchmarks.simulation import SMALL, Simulation, builds, generated, settings, simulate
from benchmarks.table import markdown_table

Row = dict[str, str]


@dataclass(frozen=True)
class Case:
    preset: str
    requests: int
    workload_keys: str
    mode: str = "saturated"
    state: str = "aged"
    arguments: tuple[str, ...] = ()

    def run(self, options: Namespace) -> Simulation:
        drive = [f"--device={self.preset}", f"--set=initial.state={self.state}"]
        workload = generated(options, self.requests, self.workload_keys)
        return simulate(options, workload, *drive, f"--mode={self.mode}", *self.arguments)


def dynamic(strategy: str, mode: str) -> Case:
    """The peers' `small` case under a dynamic allocation strategy."""
    keys = settings({"allocation.strategy": strategy, "host.link_rate": "unlimited"})
    return Case("ssd-mlc", 1_000_000, SMALL, mode, "reads", tuple(keys))


READS, WRITES, MIXED = (f"reads={share}%,size=4KiB" for share in (100, 0, 70))
SEQUENTIAL = "reads=50%,size=128KiB,addresses=sequential"
COMPARED = {
    "main": {
        "R: random 4 KiB reads": Case("nvme-tlc", 3_000_000, READS),
        "W: random 4 KiB writes": Case("nvme-tlc", 1_000_000, WRITES),
        "M: 4 KiB, 70% reads, every 10 us": Case(
            "nvme-tlc", 2_000_000, f"{MIXED},gap=10us", "timed"
        ),
        "S: sequential 128 KiB, half reads": Case("nvme-tlc", 200_000, SEQUENTIAL),
    },
    "others": {
        "scattered 4 KiB, half reads": Case("nvme-tlc", 1_000_000, "reads=50%,size=4KiB"),
        "random 16 KiB, half reads": Case("nvme-qlc", 200_000, "reads=50%,size=16KiB"),
        "random 4 KiB, 70% reads": Case("pm9a3", 1_000_000, MIXED),
        "random 4 KiB writes": Case("micron-7450-max", 1_000_000, WRITES),
        "random 64 KiB, 70% reads": Case("nvme-tlc", 200_000, "reads=70%,size=64KiB"),
        "zipf 4 KiB, 70% reads": Case("nvme-tlc", 2_000_000, f"{MIXED},addresses=zipf:0.9"),
        "hot-cold 4 KiB writes": Case("nvme-tlc", 1_000_000, f"{WRITES},addresses=hot-cold"),
    },
    "zones": {
        "4 KiB, 70% reads": Case("zns", 2_000_000, MIXED, state="full"),
        "128 KiB, half reads": Case("zn540", 100_000, "reads=50%,size=128KiB", state="full"),
    },
    "dynamic": {
        "`D`, timed": dynamic("D", "timed"),
        "`F`, timed": dynamic("F", "timed"),
        "`F`, saturated": dynamic("F", "saturated"),
    },
}
# A preset, its initial state, and its blocks a plane if they are not the preset's.
STARTS = [
    ("ssd-mlc", "full", 256),
    ("ssd-mlc", "full", None),
    ("ssd-mlc", "full", 16_384),
    ("nvme-tlc", "full", None),
    ("nvme-qlc", "full", None),
    ("nvme-tlc", "aged", None),
    ("ssd-mlc", "aged", None),
]
# A 64th of `nvme-tlc`, so that a drive-write takes seconds. Its map fits a processor's caches
# better than the whole drive's does.
SUSTAINED_DRIVE = {"geometry.blocks_per_plane": 171, "geometry.pages_per_block": 48}
SUSTAINED_DRIVE_WRITES = (3, 6)
UNIT_BYTES = 4 * KIB
PARTS = [*COMPARED, "start", "sustained"]


def fastest(case: Case, options: Namespace, *others: Namespace) -> list[Simulation]:
    """The fastest run of each build."""
    rounds = [[case.run(build) for build in (options, *others)] for _ in range(options.repeats)]
    return [min(runs, key=lambda run: run.cost.wall_s) for runs in zip(*rounds, strict=True)]


def cost_cells(run: Simulation, prefix: str = "") -> Row:
    return {
        f"{prefix}wall time": f"{run.cost.wall_s:.3f} s",
        f"{prefix}peak memory": f"{run.cost.peak_bytes / MIB:,.0f} MiB",
    }


def compared_rows(options: Namespace, cases: Mapping[str, Case]) -> list[Row]:
    rows, speedups = [], []
    for name, case in cases.items():
        log(name)
        run, *baselines = fastest(case, *builds(options))
        requests = f"{run.summary['requests']['total']:,}"
        row = {"run": name, "preset": f"`{case.preset}`", "requests": requests} | cost_cells(run)
        for baseline in baselines:
            speedups.append(baseline.cost.wall_s / run.cost.wall_s)
            row |= cost_cells(baseline, "baseline's ") | {"speed": f"{speedups[-1]:.1f}x"}
            own_us, other_us = (
                each.summary["latency_us"]["all"]["mean"] for each in (run, baseline)
            )
            row["mean latency"] = f"{own_us / other_us - 1:+.1%}"
        rows.append(row)
    if speedups:
        rows.append({"run": "geometric mean", "speed": f"{geometric_mean(speedups):.1f}x"})
    return rows


def start_row(options: Namespace, preset: str, state: str, blocks: int | None) -> Row:
    log(f"the start of {state} {preset}")
    keys = {"geometry.blocks_per_plane": blocks} if blocks else {}
    [run] = fastest(Case(preset, 1, WRITES, state=state, arguments=(*settings(keys),)), options)
    capacity = f"{flashlane.device(preset, keys).capacity_bytes / GIB:,.0f} GiB"
    return {"one request on": f"{state} `{preset}`", "capacity": capacity} | cost_cells(run)


def written_units(run: Simulation) -> int:
    """The host's writes and GC's moves."""
    return sum(stream["writes"] + stream["moves"] for stream in run.summary["streams"].values())


def sustained_row(options: Namespace) -> Row:
    """What a longer run of random writes adds to a shorter one, which has the same start."""
    log("sustained writes")
    user_bytes = flashlane.device("nvme-tlc", SUSTAINED_DRIVE).capacity_bytes
    arguments = tuple(settings(SUSTAINED_DRIVE))
    lengths = [count * user_bytes // UNIT_BYTES for count in SUSTAINED_DRIVE_WRITES]
    [short], [long] = (
        fastest(Case("nvme-tlc", requests, WRITES, arguments=arguments), options)
        for requests in lengths
    )
    units = written_units(long) - written_units(short)
    writes = long.summary["requests"]["total"] - short.summary["requests"]["total"]
    time_s = long.cost.wall_s - short.cost.wall_s
    drive_writes = " to ".join(f"{count * options.scale:g}" for count in SUSTAINED_DRIVE_WRITES)
    return {
        "random 4 KiB writes on": f"`nvme-tlc`, scaled down to {user_bytes / GIB:.0f} GiB",
        "drive-writes": drive_writes,
        "million writes": f"{writes / 1e6:.2f}",
        "with GC's moves": f"{units / 1e6:.2f}",
        "wall time": f"{time_s:.2f} s",
        "million a second": f"{units / time_s / 1e6:.1f}" if time_s > 0 else "too short to tell",
    }


def part_rows(options: Namespace, part: str) -> list[Row]:
    if part == "start":
        return [start_row(options, *start) for start in STARTS]
    if part == "sustained":
        return [sustained_row(options)]
    return compared_rows(options, COMPARED[part])


def benchmark(options: Namespace) -> str:
    tables = {part: part_rows(options, part) for part in options.part or PARTS}
    if options.json:
        return json.dumps(tables, indent=2)
    shown = [markdown_table(rows, 2 if part in COMPARED else 1) for part, rows in tables.items()]
    method = f"Whole processes, the fastest of {options.repeats}. {describe_hardware()}."
    return "\n\n".join([*shown, method])


def main(arguments: list[str] | None = None) -> int:
    parser = benchmark_parser("modern", __doc__)
    add_baseline(parser)
    parser.add_argument("--part", action="append", choices=PARTS, help="repeatable (default: all)")
    options = parser.parse_args(arguments)
    return print_report(lambda: benchmark(options))


if __name__ == "__main__":
    sys.exit(main())
