"""A command imports only the libraries that it uses, as start-up is much of a short run."""

import subprocess
import sys

import pytest

from samples import STORED

WORKLOAD = "synthetic:requests=9"
FOR_SEARCHES = {"optuna", "scipy"}
FOR_CHARTS = {"altair", "jinja2", "vl_convert"}
FOR_TABLES = {"numpy", "polars", "pyarrow"}
FOR_WORKERS = {"cloudpickle", "dask", "distributed", "loky"}


def imported(arguments, folder):
    command = [sys.executable, "-X", "importtime", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    lines = [it for it in done.stderr.splitlines() if it.startswith("import time:")]
    names = {it.rpartition("|")[2].strip() for it in lines}
    assert "flashlane._engine" in names
    return names


@pytest.mark.parametrize(
    "arguments",
    [
        ["-m", "flashlane", "run", WORKLOAD],
        ["-m", "flashlane", "run", STORED / "v1/trace.csv", "--json", "--requests", "log.csv"],
        ["-m", "flashlane", "--help"],
        ["-c", f"import flashlane; flashlane.run('{WORKLOAD}').summary"],
    ],
    ids=["summary", "trace", "help", "python"],
)
def test_a_plain_run_imports_nothing_heavy(arguments, tmp_path):
    heavy = FOR_SEARCHES | FOR_CHARTS | FOR_TABLES | FOR_WORKERS | {"pandas", "rich"}
    assert imported(arguments, tmp_path) & heavy == set()


@pytest.mark.parametrize(("report", "unused"), [(False, FOR_CHARTS), (True, set())])
def test_a_sweep_imports_nothing_of_a_search(report, unused, tmp_path):
    study = {"workloads": WORKLOAD}
    code = f"import flashlane; flashlane.sweep({study}, 'out', report={report})"
    assert imported(["-c", code], tmp_path) & (FOR_SEARCHES | unused) == set()
