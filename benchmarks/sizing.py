"""The WAF and the read p99 of a tenth of a drive, against those of the whole drive."""

import json
import sys
from argparse import Namespace

import flashlane
from benchmarks.options import benchmark_parser, print_report
from benchmarks.simulation import settings, simulate
from benchmarks.table import markdown_table

AGED = {"initial.state": "aged", "initial.ageing": "drawn"}
# Skewed writes need a steady state, which only a drive of very small blocks reaches quickly.
MINIATURE = {
    "geometry.channels": 2,
    "geometry.chips_per_channel": 1,
    "geometry.dies_per_chip": 1,
    "geometry.pages_per_block": 12,
    "ftl.superblock.parity": "false",
    "ftl.spare_factor": 0.1,
    "gc.placement": "sepbit",
}
MIXED = "reads=70%,size=4KiB,gap=10us"
SKEWED = "reads=30%,size=4KiB,gap=1ms,addresses=hot-cold:90%:10%"
CASES: dict[str, tuple[str, dict[str, object], str]] = {
    "`nvme-tlc`": ("nvme-tlc", {}, MIXED),
    "`nvme-tlc`, `sepbit`": ("nvme-tlc", {"gc.placement": "sepbit"}, MIXED),
    "`nvme-tlc`, `dac`": ("nvme-tlc", {"gc.placement": "dac"}, MIXED),
    "`nvme-qlc`": ("nvme-qlc", {}, "reads=70%,size=4KiB,gap=100us"),
    "`ssd-mlc`, aged": ("ssd-mlc", {**AGED}, "reads=30%,size=8KiB,gap=8ms"),
    "skewed, `cost-benefit`": ("nvme-tlc", MINIATURE | {"gc.policy": "cost-benefit"}, SKEWED),
    "skewed, `greedy`": ("nvme-tlc", {**MINIATURE}, SKEWED),
}


def compare(options: Namespace, name: str) -> dict[str, str]:
    preset, keys, pattern = CASES[name]
    arguments = [f"--device={preset}", *settings(keys)]
    if pattern == SKEWED:
        arguments += ["--fast-forward", f"--max-drive-writes={40 * options.scale}"]
    requests = max(20_000, round((20_000 if pattern == SKEWED else 100_000) * options.scale))
    workload = f"synthetic:requests={requests},{pattern}"
    tenth_bytes = flashlane.device(preset, keys).capacity_bytes // 10
    whole, tenth = (
        simulate(options, workload, *arguments, f"--set=ftl.capacity={capacity}").summary
        for capacity in ("auto", f"{tenth_bytes}B")
    )
    wafs = [it["write_amplification"] for it in (whole, tenth)]
    tails = [it["latency_us"]["read"]["p99"] for it in (whole, tenth)]
    return {
        "drive": name,
        "WAF": f"{wafs[0]:.2f}",
        "of a tenth": f"{wafs[1] / wafs[0] - 1:+.1%}",
        "read p99, µs": f"{tails[0]:,.0f}",
        "p99 of a tenth": f"{tails[1] / tails[0] - 1:+.1%}",
    }


def benchmark(options: Namespace) -> str:
    rows = [compare(options, name) for name in options.case or CASES]
    return json.dumps(rows, indent=2) if options.json else markdown_table(rows)


def main(arguments: list[str] | None = None) -> int:
    parser = benchmark_parser("sizing", __doc__)
    parser.add_argument("--case", action="append", choices=CASES, help="run only this one")
    options = parser.parse_args(arguments)
    return print_report(lambda: benchmark(options))


if __name__ == "__main__":
    sys.exit(main())
