"""What a request costs with 64 tenants against one, and MQSim's fast18 scenarios against MQSim."""

import json
import sys
import tempfile
from argparse import Namespace
from pathlib import Path
from statistics import median
from xml.etree import ElementTree

from benchmarks.hardware import describe_hardware
from benchmarks.measure import BenchmarkError, Command, measure
from benchmarks.options import add_baseline, benchmark_parser, executable, log, print_report
from benchmarks.simulation import builds, generated, simulate
from benchmarks.table import markdown_table

REQUESTS = 2_000_000
# In all, so that the drive does the same work however many tenants share it.
QUEUE_DEPTH = 256
GAP_US = 100
TENANTS = (1, 64)
MODES = ("saturated", "timed")
# A folder of fast18, one of its drives, and the scenarios of its two flows, counted from 1.
SCENARIOS = [
    ("backend-contention", "ssdconfig-backend-contention.xml", (1, 4, 8)),
    ("queue-fetch-size", "ssdconfig-queue-fetch-size=16.xml", (1, 6)),
    ("queue-fetch-size", "ssdconfig-queue-fetch-size=1024.xml", (6,)),
]

Row = dict[str, str]


def request_ns(options: Namespace, folder: Path, tenants: int, mode: str) -> float:
    workload = generated(options, REQUESTS // tenants, f"reads=70%,gap={GAP_US * tenants}us")
    table = f'workload = "{workload}"\nmode = "{mode}"\n'
    if mode == "saturated":
        table += f"queue_depth = {QUEUE_DEPTH // tenants}\n"
    mix = folder / "mix.toml"
    mix.write_text("".join(f"[tenants.t{number}]\n{table}" for number in range(tenants)))
    run = simulate(options, str(mix), f"--set=host.queue_depth={QUEUE_DEPTH}")
    return run.engine_s * 1e9 / int(run.summary["requests"]["total"])


def scaling_row(options: Namespace, folder: Path, mode: str) -> Row:
    # In rounds, so that a slow spell of the machine falls on both alike.
    rounds = [
        [request_ns(options, folder, tenants, mode) for tenants in TENANTS]
        for _ in range(options.repeats)
    ]
    one, many = map(median, zip(*rounds, strict=True))
    costs = {"1 tenant, ns": f"{one:.0f}", f"{TENANTS[1]} tenants, ns": f"{many:.0f}"}
    return {"mode": mode} | costs | {"ratio": f"{many / one:.2f}"}


def write_scenario(source: Path, number: int, scale: float, path: Path) -> None:
    """MQSim runs every scenario of a file, so each gets its own."""
    tree = ElementTree.parse(source)
    tree.getroot()[:] = [tree.getroot()[number - 1]]
    for stop in tree.iter("Stop_Time"):
        stop.text = str(round(int(stop.text or 0) * scale))
    tree.write(path)


def scenario_row(options: Namespace, folder: Path, drive: Path, number: int) -> Row:
    log(f"{drive.name}, scenario {number}")
    [source] = drive.parent.glob("*flow-1-flow-2.xml")
    workload = folder / "workload.xml"
    write_scenario(source, number, options.scale, workload)
    # It waits for a key at its end.
    command = Command([str(options.mqsim), "-i", str(drive), "-w", workload.name], stdin="\n")
    peer_s, rounds = [], []
    for _ in range(options.repeats):
        peer_s.append(measure(command, folder, options.time_limit).cost.wall_s)
        rounds.append([simulate(it, str(workload), f"--device={drive}") for it in builds(options)])
    result = ElementTree.parse(folder / "workload_scenario_1.xml")
    own_s, *baseline_s = (
        median(run.cost.wall_s for run in runs) for runs in zip(*rounds, strict=True)
    )
    own_iops = [flow["iops"] for flow in rounds[0][0].summary["tenants"].values()]
    return {
        "drive": drive.stem.removeprefix("ssdconfig-"),
        "scenario": str(number),
        "MQSim, s": f"{median(peer_s):.2f}",
        "Flashlane, s": f"{own_s:.2f}",
        "times faster": f"{median(peer_s) / own_s:.1f}",
        "times faster than the baseline": f"{baseline_s[0] / own_s:.1f}" if baseline_s else "",
        "MQSim, IOPS": " / ".join(f"{float(it.text or 0):,.0f}" for it in result.iter("IOPS")),
        "Flashlane, IOPS": " / ".join(f"{iops:,.0f}" for iops in own_iops),
    }


def fast18_rows(options: Namespace, folder: Path) -> list[Row]:
    fast18 = (options.fast18 or options.mqsim.parent / "fast18").resolve()
    if not fast18.is_dir():
        raise BenchmarkError(f"there is no folder {fast18}; name MQSim's with --fast18")
    return [
        scenario_row(options, folder, fast18 / experiment / drive, number)
        for experiment, drive, numbers in SCENARIOS
        for number in numbers
    ]


def benchmark(options: Namespace) -> str:
    options.work_dir.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=options.work_dir.resolve()) as folder:
        tables = {"scaling": [scaling_row(options, Path(folder), mode) for mode in MODES]}
        if options.mqsim:
            tables["fast18"] = fast18_rows(options, Path(folder))
    if options.json:
        return json.dumps({"hardware": describe_hardware()} | tables, indent=2)
    method = (
        "A request's cost is the engine's time for random 8 KiB requests, 70% reads, on `ssd-mlc`. "
        f"Scenarios are timed as whole processes. Medians of {options.repeats}. "
        f"{describe_hardware()}."
    )
    return "\n\n".join([*map(markdown_table, tables.values()), method])


def main(arguments: list[str] | None = None) -> int:
    parser = benchmark_parser("tenants", __doc__)
    parser.add_argument("--mqsim", type=executable, metavar="PATH", help="a built MQSim")
    parser.add_argument(
        "--fast18", type=Path, metavar="DIR", help="its fast18 folder (default: beside it)"
    )
    add_baseline(parser)
    options = parser.parse_args(arguments)
    return print_report(lambda: benchmark(options))


if __name__ == "__main__":
    sys.exit(main())
