"""Count the instructions of a spread of runs, which a busy machine does not change.

Given commits, it builds each, and also says whether they give identical results. Needs Valgrind.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from argparse import ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any

from benchmarks.measure import BenchmarkError, Command, last_words, measure
from benchmarks.options import benchmark_parser, executable, log, print_report
from benchmarks.simulation import SMALL, generated
from benchmarks.table import markdown_table

ROOT = Path(__file__).resolve().parent.parent
SATURATED = "--mode=saturated"
USED = ["--device=hu2013", "--set=geometry.blocks_per_plane=64", "--set=initial.state=full"]
# Requests, the workload's keys, and arguments.
CASES = {
    "one request": (1, SMALL, []),
    "small": (100_000, SMALL, []),
    "large": (20_000, "reads=30%,size=64KiB,gap=4ms,span=100GiB", []),
    **{
        f"saturated {name}": (100_000, SMALL, [SATURATED, f"--set=allocation.strategy={name}"])
        for name in ("CWDP", "PDWC", "CW", "D", "F")
    },
    "collection": (100_000, "reads=0%,size=2KiB,gap=10ms", USED),
    "dftl": (50_000, "size=2KiB", [*USED, "--set=ftl.kind=dftl", "--set=ftl.dftl.cache_size=8KiB"]),
    **{
        name: (4_000, "size=2KiB", [*USED, SATURATED, f"--set=ftl.kind={name}"])
        for name in ("block", "bast", "fast", "kast", "vbp-fast")
    },
}


def install(commit: str, folder: Path, options: Namespace) -> Path:
    """Builds a commit in an environment of its own, and returns its command."""
    log(f"building {commit}")
    source, environment = folder / "source", folder / "environment"
    variables = os.environ | {"CARGO_TARGET_DIR": str(options.work_dir.resolve() / "cargo")}
    steps: list[list[str | Path]] = [
        ["git", "clone", "--quiet", "--shared", "--no-checkout", ROOT, source],
        ["git", "-C", source, "checkout", "--quiet", _resolve(commit)],
        [sys.executable, "-m", "venv", environment],
        [environment / "bin/pip", "install", "--quiet", source],
    ]
    for step in steps:
        done = subprocess.run(step, env=variables, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise BenchmarkError(f"could not build {commit}{last_words(done.stdout, done.stderr)}")
    return environment / "bin/flashlane"


def _resolve(commit: str) -> str:
    argv = ["git", "rev-parse", "--verify", "--end-of-options", f"{commit}^{{commit}}"]
    found = subprocess.run(argv, cwd=ROOT, capture_output=True, text=True, check=False)
    if found.returncode != 0:
        raise BenchmarkError(f"{commit!r} is not a commit of this repository")
    return found.stdout.strip()


def count(flashlane: Path, case: str, folder: Path, options: Namespace) -> tuple[int, Any]:
    """The instructions of the whole process, and its result."""
    requests, keys, arguments = CASES[case]
    valgrind = [str(options.valgrind), "--tool=cachegrind", "--cache-sim=no"]
    run = [str(flashlane), "run", generated(options, requests, keys), "--json", *arguments]
    finished = measure(Command([*valgrind, *run]), folder, options.time_limit)
    total = re.search(r"I\s+refs:\s+([\d,]+)", finished.stderr)
    if total is None:
        raise BenchmarkError(f"Valgrind gave no count{last_words('', finished.stderr)}")
    return int(total[1].replace(",", "")), json.loads(finished.stdout) | {"run": None}


def keeps(result: Any, earlier: Any) -> bool:
    """Whether a result has every field of an earlier one, unchanged. It may have new ones."""
    if not (isinstance(result, dict) and isinstance(earlier, dict)):
        return bool(result == earlier)
    return all(name in result and keeps(result[name], value) for name, value in earlier.items())


def benchmark(options: Namespace) -> str:
    try:
        options.valgrind = executable("valgrind")
    except ArgumentTypeError:
        raise BenchmarkError("this needs Valgrind on the PATH") from None
    os.environ["PYTHONHASHSEED"] = "0"
    options.work_dir.mkdir(parents=True, exist_ok=True)
    rows = []
    with tempfile.TemporaryDirectory(dir=options.work_dir.resolve()) as scratch:
        programs = [
            (commit, install(commit, Path(scratch, str(index)), options))
            for index, commit in enumerate(options.commits)
        ] or [("installed", options.flashlane)]
        for case in options.case or CASES:
            log(case)
            runs = {name: count(path, case, Path(scratch), options) for name, path in programs}
            row = {"case": case} | {name: f"{run[0] / 1e6:,.1f}" for name, run in runs.items()}
            first, *others = runs.values()
            if others:
                row["ratio"] = f"{others[-1][0] / first[0]:.3f}"
                row["results"] = (
                    "same" if all(keeps(it[1], first[1]) for it in others) else "DIFFER"
                )
            rows.append(row)
    if options.json:
        return json.dumps(rows, indent=2)
    return f"{markdown_table(rows)}\n\nMillions of instructions, whole process."


def main(arguments: list[str] | None = None) -> int:
    parser = benchmark_parser("instructions", __doc__)
    parser.add_argument("commits", nargs="*", metavar="COMMIT", help="default: what is installed")
    parser.add_argument("--case", action="append", choices=CASES, help="default: all")
    options = parser.parse_args(arguments)
    return print_report(lambda: benchmark(options))


if __name__ == "__main__":
    sys.exit(main())
