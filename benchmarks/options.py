"""The command-line options and the error handling that benchmarks share."""

import argparse
import math
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks.measure import BenchmarkError

DEFAULT_WORK_DIR = Path(__file__).resolve().parent.parent / "target" / "benchmarks"


def benchmark_parser(name: str, description: str | None) -> argparse.ArgumentParser:
    """A parser with --flashlane, --repeats, --scale, --time-limit, --work-dir and --json."""
    parser = argparse.ArgumentParser(prog=f"python -m benchmarks.{name}", description=description)
    add = parser.add_argument
    add(
        "--flashlane",
        type=executable,
        default="flashlane",
        metavar="PATH",
        help="the flashlane command (default: the one beside this Python, else on PATH)",
    )
    add("--repeats", type=count, default=3, metavar="N", help="runs of each case (default: 3)")
    add("--scale", type=_positive, default=1.0, metavar="F", help="multiply the requests by this")
    add(
        "--time-limit",
        type=_positive,
        default=600.0,
        metavar="SECONDS",
        help="give up on a run after this long (default: 600)",
    )
    add(
        "--work-dir",
        type=Path,
        default=DEFAULT_WORK_DIR,
        metavar="DIR",
        help="for cached traces and scratch files (default: target/benchmarks)",
    )
    add("--json", action="store_true", help="print JSON instead of Markdown")
    return parser


def add_baseline(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--baseline", type=executable, metavar="PATH", help="another flashlane, to compare with"
    )


def print_report(benchmark: Callable[[], str]) -> int:
    """Print what `benchmark` returns, or why it failed. Returns the exit status."""
    try:
        report = benchmark()
    except (BenchmarkError, OSError) as error:
        log(f"error: {error}")
        return 1
    except KeyboardInterrupt:
        return 130
    print(report)
    return 0


def log(message: str) -> None:
    print(message, file=sys.stderr)


def sample_folder() -> Path | None:
    """The folder of real traces, which may not be redistributed and so is not in the project."""
    folder = os.environ.get("FLASHLANE_TEST_DATA")
    return Path(folder) / "traces" if folder else None


def executable(text: str) -> Path:
    # This Python's folder comes first, so that its environment need not be activated.
    folders = [str(Path(sys.executable).parent), *os.get_exec_path()]
    found = shutil.which(text, path=os.pathsep.join(folders))
    if found is None:
        raise argparse.ArgumentTypeError(f"found no executable {text!r}; give the path to one")
    return Path(found).absolute()


def count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _positive(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")
    return value
