"""One measured `flashlane run`."""

import json
import tempfile
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.measure import Command, Cost, measure
from benchmarks.options import sample_folder

FINANCIAL1 = "disksim-ascii/financial1-asu9.test.file.xz"
# The workload of the peers' `small` case.
SMALL = "reads=30%,size=8KiB,gap=1ms,span=100GiB"


@dataclass(frozen=True)
class Simulation:
    summary: dict[str, Any]
    cost: Cost

    @property
    def page_operations(self) -> int:
        return sum(self.summary["flash"][name] for name in ("reads", "programs", "erases"))

    @property
    def engine_s(self) -> float:
        """Without starting Python or reading a trace."""
        return float(self.summary["run"]["wall_seconds"])


def simulate(options: Namespace, workload: str, *arguments: str) -> Simulation:
    argv = [str(options.flashlane), "run", workload, "--json", *arguments]
    finished = run_command(options, argv)
    return Simulation(json.loads(finished[0]), finished[1])


def builds(options: Namespace) -> list[Namespace]:
    """The options that run the build under test, and then those that run --baseline, if given."""
    paths = filter(None, [options.flashlane, options.baseline])
    return [Namespace(**vars(options) | {"flashlane": path}) for path in paths]


def run_command(options: Namespace, argv: list[str]) -> tuple[str, Cost]:
    """Its output and cost, in a scratch folder."""
    options.work_dir.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=options.work_dir) as folder:
        finished = measure(Command(argv), Path(folder), options.time_limit)
    return finished.stdout, finished.cost


def generated(options: Namespace, requests: int, keys: str) -> str:
    return f"synthetic:requests={max(1, round(requests * options.scale))},{keys}"


def settings(keys: Mapping[str, object]) -> list[str]:
    return [f"--set={key}={value}" for key, value in keys.items()]


def financial1() -> str | None:
    """The real excerpt, if the samples are at hand."""
    folder = sample_folder()
    path = folder / FINANCIAL1 if folder else None
    return str(path.resolve()) if path and path.exists() else None
