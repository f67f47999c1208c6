"""Does a generated workload reward dynamic allocation as the real trace that it imitates does?

For each excerpt, compares the saturated IOPS of strategy D over CWDP on ssd-mlc. Needs the samples
in FLASHLANE_TEST_DATA. The generated workloads have the excerpt's count, share of reads, sizes, gap
and footprint. Their locality is the excerpt's own, or borrowed as a substitute's is, or none.
docs/workloads.md has the result. The Nexus 5 trace is from Zhou, Pan, Wang and Xie (IISWC 2015).
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.calibrate import PAGE_BYTES, Request, as_settings, fit, locality, sample_path
from benchmarks.measure import BenchmarkError, last_words
from benchmarks.options import print_report
from benchmarks.table import markdown_table

SEEDS = (1, 2, 3)

# Excerpts that the calibration never reads, each with the locality that a substitute would borrow.
HELD_OUT = {
    "Financial1, one volume": ("disksim-ascii/financial1-asu9.test.file.xz", "financial"),
    "Cambridge hm_0": ("msr-csv/hm_0-sample.csv", "cambridge"),
    "Cambridge wdev_1": ("msr-csv/wdev_1.csv", "cambridge"),
    "Cambridge web_3": ("msr-4col/web3-trace.txt.xz", "cambridge"),
    "Nexus 5, installing": ("nexus5/Installing_log181.txt.xz", "cambridge"),
}


def flashlane(*arguments: str) -> str:
    command = [sys.executable, "-m", "flashlane", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise BenchmarkError(f"flashlane {arguments[0]} failed{last_words('', done.stderr)}")
    return done.stdout


def gain(workload: str) -> float:
    def iops(strategy: str) -> float:
        options = ["--device", "ssd-mlc", "--mode", "saturated", "--json"]
        output = flashlane("run", workload, *options, "--set", f"allocation.strategy={strategy}")
        return float(json.loads(output)["iops"])

    return iops("D") / iops("CWDP")


def requests_of(trace: str) -> list[Request]:
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "requests.csv"
        flashlane("trace", "convert", trace, str(table))
        with table.open() as file:
            return [
                Request(int(it["arrival_ns"]), int(it["offset"]), int(it["size"]), op == "read")
                for it in csv.DictReader(file)
                if (op := it["op"]) != "trim"
            ]


def table_row(info: dict[str, Any]) -> dict[str, str]:
    """The keys that a paper's table of workloads would give."""
    write_bytes = info["mean_write_bytes"]
    read_bytes = info["mean_read_bytes"] or write_bytes
    return {
        "requests": str(info["requests"]),
        "reads": f"{info['read_share']:.4f}",
        "size": f"exponential:{read_bytes:.0f}/exponential:{write_bytes:.0f}",
        "footprint": str(info["footprint_pages"] * PAGE_BYTES),
        "gap": f"{info['mean_gap_s'] * 1e9:.0f}ns",
    }


def compare(name: str) -> dict[str, str]:
    sample, family = HELD_OUT[name]
    trace = str(sample_path(sample))
    row = table_row(json.loads(flashlane("trace", "info", trace, "--json")))
    real = gain(trace)

    def imitation(keys: dict[str, str]) -> str:
        text = f"synthetic:{as_settings(row | keys)}"
        generated = fmean(gain(f"{text},seed={seed}") for seed in SEEDS)
        return f"{generated:.2f}x ({generated / real - 1:+z.0%})"

    return {
        "excerpt": name,
        "requests": f"{int(row['requests']):,}",
        "real": f"{real:.2f}x",
        "own locality": imitation(fit(requests_of(trace))),
        "borrowed locality": imitation(locality(family)),
        "no locality": imitation({"align": locality(family)["align"]}),
    }


if __name__ == "__main__":
    argparse.ArgumentParser(prog="python -m benchmarks.holdout", description=__doc__).parse_args()
    sys.exit(print_report(lambda: markdown_table([compare(name) for name in HELD_OUT])))
