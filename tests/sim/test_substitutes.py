"""The substitutes as Python sees them, and the calibration behind their hot pages and bursts."""

import json
import re
from pathlib import Path

import pytest
from benchmarks.calibrate import locality_rows
from benchmarks.holdout import compare

from flashlane import _engine

LOCALITY = Path(__file__).parents[2] / "crates/workload/src/generator/locality.txt"


def test_the_binding_lists_each_row():
    rows = {row["name"]: row for row in _engine.substitutes()}
    assert len(rows) == 47
    assert rows["hu2013/fin1"] == {
        "name": "hu2013/fin1",
        "class": "write-dominant small-sized",
        "read_share": 0.232,
        "mean_read_bytes": 2304,
        "mean_write_bytes": 3840,
        "mean_gap_ns": 8_190_000,
        "requests": 5_334_949,
        "footprint_bytes": 69_440 * 8192,
        "ours": ["class", "requests", "footprint_bytes"],
        "locality": "financial",
    }


@pytest.mark.slow
def test_the_shipped_locality_is_what_the_excerpts_give(samples):
    assert LOCALITY.read_text().endswith(f"\n\n{locality_rows()}\n")


@pytest.mark.slow
def test_locality_brings_a_generated_workload_near_a_held_out_one(samples):
    row = compare("Cambridge wdev_1")
    errors = {key: int(re.search(r"\((.*)%", row[key])[1]) for key in row if "locality" in key}
    assert abs(errors["own locality"]) <= 30 < abs(errors["no locality"])


def test_the_commands_call_a_substitute_synthetic(cli):
    workload = "like:hu2013/msn,requests=1000"
    done = cli("run", workload)
    assert f"{workload} (synthetic)" in done.stdout and "is synthetic" in done.stderr
    assert json.loads(cli("trace", "info", workload, "--json").stdout)["format"] == "synthetic"
