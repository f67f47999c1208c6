"""Time a sweep of all 65 strategies, in both modes, on the real Financial1 excerpt.

The whole command runs on one core and on two, without its report. Its overhead is its time on one
core, less that of reading the trace and running the same 130 simulations in a bare loop. The
fastest of the repeats counts.
"""

import argparse
import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.hardware import describe_hardware
from benchmarks.measure import BenchmarkError, Command, measure
from benchmarks.options import benchmark_parser, log, print_report
from benchmarks.simulation import FINANCIAL1, financial1
from benchmarks.table import markdown_table
from flashlane.io.workload import open_workload
from flashlane.sim.run import run_workload
from flashlane.study.spec import read_study

REQUESTS = 322_875
STUDY = """
workloads = [{{ path = {path}, limit = {limit} }}]
modes = ["timed", "saturated"]
vary = {{ "allocation.strategy" = "all" }}
"""


def main() -> int:
    arguments = benchmark_parser("sweep", __doc__).parse_args()
    return print_report(lambda: benchmark(arguments))


def benchmark(arguments: argparse.Namespace) -> str:
    excerpt = financial1()
    if excerpt is None:
        raise BenchmarkError(f"FLASHLANE_TEST_DATA does not name a folder with traces/{FINANCIAL1}")
    limit = max(1, round(REQUESTS * arguments.scale))
    text = STUDY.format(path=json.dumps(excerpt), limit=limit)
    arguments.work_dir.mkdir(parents=True, exist_ok=True)
    times: list[tuple[float, float, float]] = []
    for repeat in range(arguments.repeats):
        log(f"repeat {repeat + 1} of {arguments.repeats}")
        with TemporaryDirectory(dir=arguments.work_dir) as scratch:
            study = Path(scratch).resolve() / "study.toml"
            study.write_text(text)
            times.append(
                (_bare_s(study), _sweep_s(study, 1, arguments), _sweep_s(study, 2, arguments))
            )
            if len({path.read_bytes() for path in study.parent.glob("*/results.csv")}) != 1:
                raise BenchmarkError("one core and two gave different tables")

    bare_s, one_s, two_s = map(min, zip(*times, strict=True))
    figures = {
        "simulation_s": bare_s,
        "one_core_s": one_s,
        "two_cores_s": two_s,
        "overhead": one_s / bare_s - 1,
        "two_cores_over_one": two_s / one_s,
    }
    if arguments.json:
        return json.dumps(figures | {"hardware": describe_hardware()}, indent=2)
    row = {
        "simulations alone": f"{bare_s:.2f} s",
        "sweep, one core": f"{one_s:.2f} s",
        "overhead": f"{figures['overhead']:.1%}",
        "sweep, two cores": f"{two_s:.2f} s",
        "two cores / one": f"{figures['two_cores_over_one']:.2f}",
    }
    return f"{markdown_table([row], text_columns=0)}\n\n{describe_hardware()}"


def _bare_s(path: Path) -> float:
    study = read_study(path)
    [entry] = study.workloads
    with _pinned(1):
        started = time.perf_counter()
        workload = open_workload(entry.source, entry.options)
        for settings in study.settings:
            for design in study.designs:
                run_workload(design.device, workload, settings)
        return time.perf_counter() - started


def _sweep_s(study: Path, cores: int, arguments: argparse.Namespace) -> float:
    argv = [str(arguments.flashlane), "sweep", str(study), "--out", f"on-{cores}", "--no-report"]
    with _pinned(cores):
        return measure(Command(argv), study.parent, arguments.time_limit).cost.wall_s


@contextmanager
def _pinned(cores: int) -> Iterator[None]:
    """New threads and processes inherit this."""
    allowed = os.sched_getaffinity(0)
    if len(allowed) < cores:
        raise BenchmarkError(f"this needs {cores} cores")
    os.sched_setaffinity(0, sorted(allowed)[:cores])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


if __name__ == "__main__":
    sys.exit(main())
