"""`flashlane serve` beside nbdkit's memory plug-in, with fio's random requests of 4 KiB.

Without a clock, the server should reach 70% of the plug-in's IOPS. Under the real clock at depth 1,
fio's median latency should be within 30 us of the simulated one plus the plug-in's. The servers
take turns, and each figure is the median of the repeats. It needs fio, nbdkit and a quiet machine.
"""

import json
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from benchmarks.hardware import describe_hardware
from benchmarks.measure import BenchmarkError, Command, last_words, measure
from benchmarks.options import benchmark_parser, executable, log, print_report
from benchmarks.table import markdown_table

SPAN = "256M"
SECONDS = 3
DEPTHS = 1, 32
OPS = "read", "write"
Row = dict[str, str]


class Figures(NamedTuple):
    iops: float
    median_us: float


@contextmanager
def serving(command: list[str], folder: Path, ready: str) -> Iterator[None]:
    """Runs a server in a folder. It is ready once it has made the file `ready` there."""
    with (
        (folder / "result.json").open("w") as out,
        (folder / "errors.txt").open("w") as errors,
        subprocess.Popen(command, cwd=folder, stdout=out, stderr=errors) as server,
    ):
        try:
            while not (folder / ready).exists():
                if server.poll() is not None:
                    words = last_words("", (folder / "errors.txt").read_text())
                    raise BenchmarkError(f"{command[0]} did not start{words}")
                time.sleep(0.01)
            yield
        finally:
            server.terminate()


def fio(options: Namespace, folder: Path, op: str, depth: int) -> Figures:
    """Fills the span first, so that reads find data and writes find their pages."""
    milliseconds = max(10, round(SECONDS * options.scale * 1000))
    common = ["--ioengine=nbd", "--uri=nbd+unix:///?socket=nbd", f"--size={SPAN}"]
    fill = ["--name=fill", "--rw=write", "--bs=1M", f"--io_size={min(options.scale, 1):.0%}"]
    job = ["--name=job", "--stonewall", f"--rw=rand{op}", "--bs=4k", f"--iodepth={depth}"]
    job += ["--time_based", f"--runtime={milliseconds}ms", "--lat_percentiles=1"]
    output = ["--output-format=json", "--output=fio.json"]
    measure(Command([str(options.fio), *output, *common, *fill, *job]), folder, options.time_limit)
    text = (folder / "fio.json").read_text()
    found = json.loads(text[text.index("{") :])["jobs"][-1][op]
    return Figures(found["iops"], found["lat_ns"]["percentile"]["50.000000"] / 1e3)


def run(options: Namespace, server: str, op: str, depth: int) -> tuple[Figures, Any]:
    """`server` is `nbdkit`, or a clock of Flashlane's. Flashlane's result comes back too."""
    if server == "nbdkit":
        command = [options.nbdkit, "--foreground", "--unix=nbd", "--pidfile=pid", "memory", SPAN]
    else:
        command = [options.flashlane, "serve", "--socket=nbd", f"--clock={server}", "--json"]
        command += [f"--device={options.device}"]
    options.work_dir.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=options.work_dir) as name:
        folder = Path(name)
        with serving([*map(str, command)], folder, "pid" if server == "nbdkit" else "nbd"):
            figures = fio(options, folder, op, depth)
        return figures, json.loads((folder / "result.json").read_text() or "null")


def rate_row(options: Namespace, op: str, depth: int) -> Row:
    log(f"{op}s at depth {depth}, without a clock")
    rounds = [
        [run(options, it, op, depth)[0].iops for it in ("nbdkit", "none")]
        for _ in range(options.repeats)
    ]
    theirs, ours = map(median, zip(*rounds, strict=True))
    rates = {"nbdkit IOPS": f"{theirs:,.0f}", "Flashlane IOPS": f"{ours:,.0f}"}
    return {"requests": f"{op}s, depth {depth}", **rates, "share": f"{ours / theirs:.0%}"}


def latency_row(options: Namespace, op: str) -> Row:
    log(f"{op}s under the real clock")
    rounds = []
    for _ in range(options.repeats):
        (theirs, _), (ours, result) = (run(options, it, op, 1) for it in ("nbdkit", "real"))
        late_share = result["emulation"]["late_share"]
        rounds.append(
            (result["latency_us"][op]["p50"], theirs.median_us, ours.median_us, late_share)
        )
    simulated_us, theirs_us, ours_us, late_share = map(median, zip(*rounds, strict=True))
    return {
        "requests": f"{op}s, depth 1",
        "simulated, us": f"{simulated_us:.1f}",
        "nbdkit, us": f"{theirs_us:.1f}",
        "fio saw, us": f"{ours_us:.1f}",
        "over their sum, us": f"{ours_us - simulated_us - theirs_us:+.1f}",
        "late": f"{late_share:.1%}",
    }


def benchmark(options: Namespace) -> str:
    tables = {
        "rates": [rate_row(options, op, depth) for op in OPS for depth in DEPTHS],
        "latencies": [latency_row(options, op) for op in OPS],
    }
    if options.json:
        return json.dumps(tables, indent=2)
    method = f"`{options.device}`, the median of {options.repeats}. {describe_hardware()}."
    return "\n\n".join([*map(markdown_table, tables.values()), method])


def main(arguments: list[str] | None = None) -> int:
    parser = benchmark_parser("serve", __doc__)
    parser.add_argument("--device", default="nvme-tlc", help="the drive (default: nvme-tlc)")
    for program in ("fio", "nbdkit"):
        parser.add_argument(f"--{program}", type=executable, default=program, metavar="PATH")
    options = parser.parse_args(arguments)
    return print_report(lambda: benchmark(options))


if __name__ == "__main__":
    sys.exit(main())
