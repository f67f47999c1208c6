"""Time the trace readers: against Polars, on very long traces, and in refusing endless input.

Parsing is timed inside one process, held to one core, so it needs Linux and this Python's own
Flashlane. The rest runs `flashlane` as a whole process. At full size the traces take 3 GB of disk.
"""

import gzip
import json
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.hardware import describe_hardware
from benchmarks.measure import MIB, BenchmarkError, Command, Cost, Finished, combine, measure
from benchmarks.options import benchmark_parser, log, print_report
from benchmarks.table import markdown_table

PARSED_REQUESTS = 3_000_000
SHORT_REQUESTS = 10_000_000
# Mostly reads, so that even the long run ends before the drive must collect garbage.
WORKLOAD = "synthetic:requests={},reads=70%,size=8KiB,gap=1ms,span=100GiB"
FIRST_FILETIME = 128_166_372_000_000_000

Row = dict[str, str]


class Bench:
    def __init__(self, flashlane: Path, folder: Path, repeats: int, time_limit_s: float) -> None:
        self.flashlane = flashlane
        self.folder = folder
        self.repeats = repeats
        self.time_limit_s = time_limit_s

    def run(self, *arguments: str | Path, status: int = 0) -> Finished:
        command = Command([str(self.flashlane), *map(str, arguments)], success_code=status)
        return measure(command, self.folder, self.time_limit_s)

    def generate(self, requests: int, name: str, target: str = "five-column") -> Path:
        log(f"writing {requests:,} requests as {name}")
        path = self.folder / name
        self.run("trace", "convert", WORKLOAD.format(requests), path, "--to", target)
        return path

    def parsing(self, requests: int) -> list[Row]:
        files = {
            "five-column, ns": (self.generate(requests, "ns.trace"), " "),
            "five-column, ms": (self.generate(requests, "ms.trace", "disksim"), " "),
            "MSR": (_as_msr(self.generate(requests, "requests.csv", "csv")), ","),
        }
        rows = []
        for name, (path, separator) in files.items():
            log(f"parsing {name}")
            ours, polars, all_cores = (
                _in_new_process(reader, path, separator, one_core, requests, self.repeats)
                for reader, one_core in [(_flashlane, True), (_polars, True), (_flashlane, False)]
            )
            rows.append(
                {
                    "file": f"{name} ({requests:,} rows, {path.stat().st_size / 1e6:.0f} MB)",
                    "Flashlane, one core": f"{ours * 1e3:.0f} ms",
                    "Polars, one core": f"{polars * 1e3:.0f} ms",
                    "Polars / Flashlane": f"{polars / ours:.1f}",
                    "Flashlane, all cores": f"{all_cores * 1e3:.0f} ms",
                }
            )
        return rows

    def scaling(self, requests: int) -> list[Row]:
        short = self._simulate(self.generate(requests, "long.trace"), requests)
        path = self.generate(10 * requests, "long.trace")
        long = self._simulate(path, 10 * requests)
        with path.open("a") as file:
            file.write("0 0 0 16 1\n")
        unsorted = self._simulate(path, 10 * requests + 1)
        return [
            {
                "`flashlane run` on": name,
                "time": f"{cost.wall_s:.2f} s",
                "against the first": f"{cost.wall_s / short.wall_s:.1f}",
                "peak memory": f"{cost.peak_bytes / MIB:.0f} MiB",
            }
            for name, cost in [
                (f"{requests:,} requests", short),
                (f"{10 * requests:,} requests", long),
                ("the same and one out of order, so sorted", unsorted),
            ]
        ]

    def _simulate(self, path: Path, requests: int) -> Cost:
        log(f"running {requests:,} requests")
        runs = [self.run("run", path, "--json") for _ in range(self.repeats)]
        _check_count(json.loads(runs[0].stdout)["requests"]["total"], requests)
        return combine([run.cost for run in runs], min)

    def drawing(self, requests: int) -> list[Row]:
        """`trace info` on generated requests, so each time includes their statistics."""
        sources: dict[str, str | Path] = {"generator": f"synthetic:requests={requests},size=4KiB"}
        for option in ["norandommap=0", "norandommap=1", "random_distribution=zipf:0.9"]:
            path = sources[f"fio, {option}"] = self.folder / f"{len(sources)}.fio"
            path.write_text(f"[job]\nrw=randrw\nio_size={4 * requests}k\n{option}\n")
        times = {}
        for name, source in sources.items():
            runs = [self.run("trace", "info", source, "--json") for _ in range(self.repeats)]
            _check_count(json.loads(runs[0].stdout)["requests"], requests)
            times[name] = min(run.cost.wall_s for run in runs)
        return [
            {
                "`flashlane trace info` on": name,
                "requests a second": f"{requests / seconds:,.0f}",
                "time against the first": f"{seconds / times['generator']:.1f}",
            }
            for name, seconds in times.items()
        ]

    def layouts(self, requests: int) -> list[Row]:
        """Each run reads the whole trace, lays it out, and simulates its first 100 s."""
        path = self.generate(requests, "long.trace")
        costs = {}
        for layout in ["recorded", "compact", "tiled"]:
            arguments = ["run", str(path), "--layout", layout, "--duration", "100s", "--json"]
            costs[layout] = combine([self.run(*arguments).cost for _ in range(self.repeats)], min)
        return [
            {
                f"`--layout` of {requests:,} scattered requests": layout,
                "time": f"{cost.wall_s:.2f} s",
                "against the first": f"{cost.wall_s / costs['recorded'].wall_s:.1f}",
                "peak memory": f"{cost.peak_bytes / MIB:.0f} MiB",
            }
            for layout, cost in costs.items()
        ]

    def refusals(self) -> list[Row]:
        rows = []
        for name, byte in [("one line", b"0"), ("blank lines", b"\n")]:
            path = self.folder / "endless.gz"
            path.write_bytes(gzip.compress(byte * MIB) * 10_240)
            runs = [self.run("trace", "info", path, status=2) for _ in range(self.repeats)]
            if "limit" not in runs[0].stderr:
                raise BenchmarkError(f"the refusal names no limit: {runs[0].stderr}")
            seconds = max(run.cost.wall_s for run in runs)
            rows.append({"10 GiB, in gzip, of": name, "refused in": f"{seconds:.2f} s"})
        return rows


def _as_msr(requests_csv: Path) -> Path:
    import polars as pl

    path = requests_csv.with_name("msr.csv")
    pl.scan_csv(requests_csv).select(
        time=pl.col("arrival_ns") // 100 + FIRST_FILETIME,
        host=pl.lit("hm"),
        disk=0,
        type=pl.col("op").str.to_titlecase(),
        offset="offset",
        size="size",
        response=pl.col("offset") % 9973,
    ).sink_csv(path, include_header=False)
    return path


def _flashlane(path: Path, separator: str) -> Callable[[], int]:
    from flashlane.io.workload import open_workload

    return lambda: open_workload(path, {}).request_count


def _polars(path: Path, separator: str) -> Callable[[], int]:
    os.environ["POLARS_MAX_THREADS"] = "1"
    import polars as pl

    return lambda: pl.read_csv(path, separator=separator, has_header=False).height


Reader = Callable[[Path, str], Callable[[], int]]


def _in_new_process(
    reader: Reader, path: Path, separator: str, one_core: bool, requests: int, repeats: int
) -> float:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_best_s, reader, path, separator, one_core, requests, repeats).result()


def _best_s(
    reader: Reader, path: Path, separator: str, one_core: bool, requests: int, repeats: int
) -> float:
    if one_core and sys.platform == "linux":
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    elif one_core:
        raise BenchmarkError("holding a process to one core needs Linux")
    read = reader(path, separator)
    times_s = []
    for _ in range(repeats):
        started_s = time.perf_counter()
        count = read()
        times_s.append(time.perf_counter() - started_s)
        _check_count(count, requests)
    return min(times_s)


def _check_count(count: int, requests: int) -> None:
    if count != requests:
        raise BenchmarkError(f"{count:,} of {requests:,} requests were read")


def main(argv: Sequence[str] | None = None) -> int:
    parts = ["parsing", "scaling", "drawing", "layouts", "refusals"]
    parser = benchmark_parser("traces", __doc__)
    parser.add_argument("--part", action="append", choices=parts, help="repeatable (default: all)")
    options = parser.parse_args(argv)

    def benchmark() -> str:
        options.work_dir.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=options.work_dir.resolve()) as folder:
            bench = Bench(options.flashlane, Path(folder), options.repeats, options.time_limit)
            measures: dict[str, Callable[[], list[Row]]] = {
                "parsing": lambda: bench.parsing(max(1, round(PARSED_REQUESTS * options.scale))),
                "scaling": lambda: bench.scaling(max(1, round(SHORT_REQUESTS * options.scale))),
                "drawing": lambda: bench.drawing(max(1, round(SHORT_REQUESTS * options.scale))),
                "layouts": lambda: bench.layouts(max(1, round(SHORT_REQUESTS * options.scale))),
                "refusals": bench.refusals,
            }
            tables = {part: measures[part]() for part in options.part or parts}
        if options.json:
            return json.dumps({"hardware": describe_hardware(), **tables}, indent=2)
        return "\n\n".join([*map(markdown_table, tables.values()), describe_hardware()])

    return print_report(benchmark)


if __name__ == "__main__":
    sys.exit(main())
