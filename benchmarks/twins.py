"""Fits a twin to each drive in a folder, and prints the table of errors in docs/validation.md.

    python -m benchmarks.twins DRIVES OUT [--budget N] [--known] [--datasheets]

OUT gets each drive's device file and JSON, and the plot. A drive whose JSON is there is not fitted
again. With --known, a simulated drive is measured into OUT and fitted as well. With
--datasheets, each twin is made from its drive.toml alone, and judged on the same rows.
"""

import argparse
import json
import shutil
import time
from pathlib import Path
from typing import Any

import altair as alt
import polars as pl

import flashlane
from flashlane.core.nested import flatten
from flashlane.fitting.fit import DEFAULT_BUDGET
from flashlane.fitting.metrics import TARGETS, kind_of
from flashlane.fitting.report import ratio_chart
from flashlane.report.kit import Figure, Page, Section, write_figures

KNOWN_KEYS = {
    "geometry.channels": 16,
    "geometry.chips_per_channel": 2,
    "geometry.blocks_per_plane": 700,
    "geometry.pages_per_block": 384,
    "timing.read": ["55us", "64us", "75us"],
    "timing.program": "2.6ms",
    "timing.bus_rate": "900MT/s",
    "timing.suspend": "80us",
    "timing.min_run": "250us",
    "controller.read_latency": "9us",
    "controller.write_latency": "13us",
    "ftl.spare_factor": 0.22,
    "host.link_rate": "5GB/s",
    "initial.state": "aged",
}


def reads(kib: int, depth: int, writes_per_s: int = 0) -> str:
    writer = f"[w]\nrw=randwrite\niodepth=32\nrate_iops={writes_per_s}\nrate_process=poisson\n"
    return f"rw=randread\nbs={kib}k\niodepth={depth}\n{writer if writes_per_s else ''}"


KNOWN_JOBS = {
    "fit": [
        *(reads(kib, depth) for kib, depth in [(4, 1), (4, 64), (4, 512), (64, 16)]),
        "rw=randwrite\niodepth=64\n",
        reads(4, 4, 20_000),
        reads(4, 16, 80_000),
    ],
    "test": [
        *(reads(kib, depth) for kib, depth in [(4, 8), (4, 128), (16, 8)]),
        reads(4, 8, 50_000),
        reads(4, 1, 100_000),
        *(f"rw=randrw\nrwmixread={share}\niodepth=64\n" for share in (30, 70)),
    ],
}


def measure_known_drive(folder: Path) -> Path:
    drive = flashlane.device("nvme-tlc", KNOWN_KEYS)
    folder.mkdir(exist_ok=True)
    (folder / "drive.toml").write_text(f"[known]\ncapacity_bytes = {drive.capacity_bytes}\n")
    rows = ["job,tenant,metric,value,use"]
    for use, jobs in KNOWN_JOBS.items():
        for number, options in enumerate(jobs):
            job = folder / f"{use}-{number}.fio"
            job.write_text(
                f"[global]\nioengine=io_uring\ntime_based\nnorandommap\nramp_time=200ms\n[a]\n{options}"
            )
            found = flashlane.run(job, drive, seed=7, duration="1200ms").summary
            latency_us = found["tenants"]["a"]["latency_us"]["read"]
            figures = {
                "a,iops": found["tenants"]["a"]["iops"],
                "a,latency_us.read.mean": latency_us["mean"],
                "a,latency_us.read.p99": latency_us["p99"],
                ",write_amplification": found["write_amplification"],
            }
            rows += [f"{job.name},{name},{it},{use}" for name, it in figures.items() if it]
    (folder / "points.csv").write_text("\n".join(rows) + "\n")
    return folder


def fitted(folder: Path, out: Path, budget: int) -> Any:
    stored = out / f"{folder.name}.json"
    if not stored.exists():
        started_s, started_cpu_s = time.perf_counter(), time.process_time()
        twin = flashlane.fit(folder, stored.with_suffix(".toml"), budget=budget)
        stored.write_text(json.dumps(twin.to_dict()))
        wall_s, cpu_s = time.perf_counter() - started_s, time.process_time() - started_cpu_s
        print(f"{folder.name}: {wall_s:.0f} s, and {cpu_s:.0f} s of CPU")
    return json.loads(stored.read_text())


def from_datasheet(folder: Path, out: Path) -> Any:
    sheet = out / f"{folder.name}-datasheet"
    sheet.mkdir(exist_ok=True)
    shutil.copyfile(folder / "drive.toml", sheet / "drive.toml")
    drive = flashlane.fit(sheet).device
    # With every key held, a fit only compares.
    return flashlane.fit(folder, overrides=dict(flatten(drive.to_dict())), budget=1).to_dict()


def print_table(fits: dict[str, Any]) -> None:
    print(f"| figures | target | {' | '.join(f'`{it}`' for it in fits)} |")
    print("|---|" + "---:|" * (len(fits) + 1))
    for kind, target in TARGETS.items():
        cells = [
            "".join(
                f"{it['median']:.1%} ({it['worst']:.0%}; {it['points']})"
                for it in fit["errors"]
                if (it["use"], it["figures"]) == ("test", kind)
            )
            for fit in fits.values()
        ]
        if any(cells):
            print(f"| {kind} | {f'{target:.0%}' if target else ''} | {' | '.join(cells)} |")


def write_plot(fits: dict[str, Any], out: Path) -> None:
    rows = pl.DataFrame(
        it | {"drive": name, "figures": kind_of(it["metric"]), "ratio": it["error"] + 1}
        for name, fit in fits.items()
        for it in fit["points"]
        if TARGETS[kind_of(it["metric"])]
    )
    panel = ratio_chart(rows).properties(height=130)
    chart = panel.facet(row=alt.Row("drive", type="nominal", title=None))
    figure = Figure("twins", "Simulated over measured", chart, rows)
    write_figures(Page("Twins", "", [Section("Twins", [figure])]), out, "png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("drives", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--budget", type=int, default=DEFAULT_BUDGET)
    parser.add_argument("--known", action="store_true", help="also recover a simulated drive")
    parser.add_argument("--datasheets", action="store_true", help="fit the datasheets alone")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    folders = sorted(it.parent for it in arguments.drives.glob("*/points.csv"))
    if arguments.datasheets:
        stated = [it for it in folders if "random_write_iops" in (it / "drive.toml").read_text()]
        print_table({it.name: from_datasheet(it, arguments.out) for it in stated})
        return
    fits = {it.name: fitted(it, arguments.out, arguments.budget) for it in folders}
    if fits:
        write_plot(fits, arguments.out)
    if arguments.known:
        known = measure_known_drive(arguments.out / "known")
        fits["known"] = fitted(known, arguments.out, arguments.budget)
    print_table(fits)


if __name__ == "__main__":
    main()
