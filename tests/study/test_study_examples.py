import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import flashlane
from flashlane._engine import usable_cores
from flashlane.study.spec import read_study
from pages import blocks

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.slow
@pytest.mark.parametrize("script", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.name)
def test_an_example_prints_its_table(script, tmp_path):
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "shape: (" in done.stdout and "null" not in done.stdout


def test_a_study_crosses_its_variants_with_its_keys(tmp_path):
    (tmp_path / "traces").mkdir()
    for name in ("traces/a.csv.gz", "dtrs.trace"):
        (tmp_path / name).touch()
    (tmp_path / "study.toml").write_text("""
        workloads = ["traces/*.csv.gz", { path = "dtrs.trace", name = "builds", time_unit = "us" }]
        baseline = { "allocation.strategy" = "CWDP", variant = "classic" }
        vary = { "allocation.strategy" = "all", "geometry.channels" = [4, 8] }
        variants = { classic = {}, slc = { device = "ssd-slc" } }
    """)
    study = read_study(tmp_path / "study.toml")
    assert (len(study.designs), study.baseline.label) == (260, "classic, CWDP, channels=4")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_tutorial_on_gc_is_short_and_runs_on_smaller_blocks(samples, tmp_path):
    text = (EXAMPLES / "gc_policies.toml").read_text()
    assert text in blocks("docs/tutorials.md", "toml") and len(text.splitlines()) <= 20
    study = tomllib.loads(text) | {"seeds": [1], "limit": 1500, "max_drive_writes": 1}
    study["set"]["geometry"]["pages_per_block"] = 24
    for workload in study["workloads"]:
        [workload["path"]] = samples.glob(f"traces/*/{Path(workload['path']).name}")
    table = flashlane.sweep(study, tmp_path, jobs=1, report=False)
    assert table["write_amplification"].count() == 9
    assert flashlane.ranking(tmp_path)["rank"].count() == 3


def test_the_demo_is_all_strategies_in_both_modes():
    study = read_study(EXAMPLES / "strategies.toml")
    assert (len(study.designs), len(study.settings), study.baseline.label) == (65, 2, "CWDP")


@pytest.mark.slow
@pytest.mark.skipif(usable_cores() < 2, reason="needs two cores")
def test_the_benchmark_runs(samples, tmp_path):
    command = [sys.executable, "-m", "benchmarks.sweep", "--json", "--repeats=1", "--scale=0.0002"]
    output = subprocess.check_output([*command, "--work-dir", tmp_path], cwd=EXAMPLES.parent)
    figures = json.loads(output)
    assert min(figures["simulation_s"], figures["one_core_s"], figures["two_cores_s"]) > 0
