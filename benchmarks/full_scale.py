"""A sample of `reproduce tavakkol2016 --scale full`: its cost against the projection, and verdicts.

It runs on the whole drives, one run at a time, and resumes. --scale shrinks drives and workloads.
"""

import itertools
import json
import sys
import time
import warnings
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import flashlane
from benchmarks.hardware import describe_hardware
from benchmarks.measure import BenchmarkError
from benchmarks.options import benchmark_parser, log, print_report
from benchmarks.table import markdown_table
from flashlane.papers.cost import core_seconds
from flashlane.papers.paper import Reduction, load_paper
from flashlane.papers.runs import Row, Runs
from flashlane.papers.studies import FULL, Plan, Scale, plans
from flashlane.papers.verdict import NO_CASE

PAPER = load_paper("tavakkol2016")
# The claims of each experiment that one drive can speak to, and the strategies that they name.
CLAIMS = {
    "strategies": {"T4": "DF", "T6": "", "T7": "", "T10": "DF"},
    "steady": {"T11": ""},
    "replay": {"T12": "DPF", "T13": ""},
    "micro": {},
}
# Of each class, one that is among the quickest to fill the drive.
WORKLOADS = ["msn-b", "postm", "exch", "src2-2"]
SIZES = ["r70-2KiB", "r30-32KiB"]
NEEDS = {"strategies": WORKLOADS, "steady": WORKLOADS, "replay": ["exch"], "micro": SIZES}
STRATEGIES = ["CWDP", "D", "P", "F"]
DRIVES = ["MLC", "SLC"]
MODES = ["timed", "saturated"]


def single_runs(plan: Plan, options: Namespace) -> Iterator[Plan]:
    workloads = [it for it in plan.workloads if it.name in (options.workload or WORKLOADS + SIZES)]
    modes = [it for it in plan.study.get("modes", ["timed"]) if it in (options.mode or MODES)]
    drives = {name.partition(",")[0]: keys for name, keys in plan.study["variants"].items()}
    study = {key: value for key, value in plan.study.items() if key != "vary"}
    strategies = dict.fromkeys(["CWDP", *(options.strategy or STRATEGIES)])
    designs = itertools.product(options.drive or ["MLC"], strategies)
    for workload, mode, (drive, strategy) in itertools.product(workloads, modes, designs):
        variants = {f"{drive}, {strategy}": drives[drive] | {"allocation.strategy": strategy}}
        one = study | {"workloads": [workload.entry], "modes": [mode], "variants": variants}
        yield replace(plan, study=one, workloads=[workload])


def measure(plan: Plan, folder: Path) -> Row:
    """A run that is stored already keeps the cost that it had."""
    start_s = time.process_time()
    with warnings.catch_warnings(action="ignore"):
        flashlane.sweep(plan.study, folder / "runs", jobs=1, report=False)
    cpu_s = time.process_time() - start_s
    [row] = Runs.load(folder / "runs").rows
    if row["error"]:
        raise BenchmarkError(row["error"])
    cost = folder / f"{row['run.key']}.seconds"
    if not cost.exists():
        cost.write_text(str(cpu_s))
    row |= {"cpu_s": float(cost.read_text()), "projected_s": core_seconds(plan)}
    log(f"{plan.name}, {row['workload']}, {row['mode']}, {row['design']}: {row['cpu_s']:.1f} s")
    return row


def costs(experiment: str, runs: Runs) -> Iterator[dict[str, str]]:
    for workload, group in runs.by("drive", "workload").items():
        cpu_s, projected_s = (sum(row[it] for row in group.rows) for it in ("cpu_s", "projected_s"))
        unsettled = sum(row.get("steady_state.converged") is False for row in group.rows)
        yield {
            "experiment": experiment,
            "workload": workload,
            "runs": str(len(group.rows)),
            "not settled": str(unsettled or ""),
            "CPU s": f"{cpu_s:,.0f}",
            "projected s": f"{projected_s:,.0f}",
            "ratio": f"{cpu_s / projected_s:.2f}",
        }


def verdicts(experiment: str, runs: Runs) -> Iterator[dict[str, str]]:
    ran = set(runs.distinct("design"))
    wanted = [claim for claim, named in CLAIMS[experiment].items() if set(named) <= ran]
    for claim in PAPER.claims:
        if claim.id in wanted:
            for part in claim.measure(runs):
                if not part.measured.endswith(NO_CASE):
                    figures = {"published": part.published, "ours": part.measured}
                    yield {"claim": claim.id, "part": part.what, **figures, "verdict": part.verdict}


def benchmark(options: Namespace) -> str:
    scale = FULL
    if options.scale != 1:
        blocks = {"blocks_per_plane": max(32, round(2048 * options.scale))}
        pages = {"pages_per_block": max(4, round(256 * options.scale))}
        geometry = dict.fromkeys(["ssd-mlc", "ssd-slc"], blocks | pages)
        shrunk = Reduction(round(1e5 * options.scale), None, geometry, 16)
        scale = Scale("shrunk", lambda _: shrunk)
    folder = options.work_dir / "full_scale"
    folder.mkdir(parents=True, exist_ok=True)
    tables: dict[str, list[Any]] = {"costs": [], "verdicts": []}
    for plan in plans(PAPER, scale, []):
        if plan.name in (options.part or CLAIMS):
            runs = Runs([measure(it, folder) for it in single_runs(plan, options)])
            tables["costs"] += costs(plan.name, runs)
            # With timed runs alone, IOPS would only echo the arrivals.
            is_whole = {*(options.mode or MODES)} >= {*plan.study.get("modes", ["timed"])}
            is_whole &= "MLC" in runs.distinct("drive")
            if is_whole and {*runs.distinct("workload")} >= {*NEEDS[plan.name]}:
                tables["verdicts"] += verdicts(plan.name, runs)
    if options.json:
        return json.dumps(tables, indent=2)
    hours = sum(map(core_seconds, plans(PAPER, FULL, []))) / 3600
    shown = [markdown_table(tables["costs"], 2), markdown_table(tables["verdicts"], 5)]
    return "\n\n".join(
        [*shown, f"All of it: {hours:.0f} core-hours, projected.", describe_hardware()]
    )


def main(arguments: list[str] | None = None) -> int:
    parser = benchmark_parser("full_scale", __doc__)
    for name, choices in [
        ("part", CLAIMS),
        ("workload", WORKLOADS + SIZES),
        ("strategy", STRATEGIES),
        ("mode", MODES),
    ]:
        parser.add_argument(f"--{name}", action="append", choices=choices, help="default: all")
    parser.add_argument("--drive", action="append", choices=DRIVES, help="default: MLC")
    options = parser.parse_args(arguments)
    return print_report(lambda: benchmark(options))


if __name__ == "__main__":
    sys.exit(main())
