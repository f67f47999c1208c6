import json
import subprocess
import sys
from pathlib import Path

import pytest

from flashlane._engine import usable_cores
from flashlane.study.spec import read_study
from pages import blocks

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.mark.parametrize("script", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.name)
def test_an_example_prints_its_table(script, tmp_path):
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "shape: (" in done.stdout and "null" not in done.stdout


def test_the_study_in_the_docs_loads(tmp_path):
    (tmp_path / "traces").mkdir()
    for name in ("traces/a.csv.gz", "dtrs.trace"):
        (tmp_path / name).touch()
    (tmp_path / "study.toml").write_text(blocks("docs/studies.md", "toml")[0])
    assert read_study(tmp_path / "study.toml").baseline.label == "classic, CWDP, channels=4"


def test_the_demo_is_all_strategies_in_both_modes():
    study = read_study(EXAMPLES / "strategies.toml")
    assert (len(study.designs), len(study.settings), study.baseline.label) == (65, 2, "CWDP")


@pytest.mark.skipif(usable_cores() < 2, reason="needs two cores")
def test_the_benchmark_runs(samples, tmp_path):
    command = [sys.executable, "-m", "benchmarks.sweep", "--json", "--repeats=1", "--scale=0.0002"]
    output = subprocess.check_output([*command, "--work-dir", tmp_path], cwd=EXAMPLES.parent)
    figures = json.loads(output)
    assert min(figures["simulation_s"], figures["one_core_s"], figures["two_cores_s"]) > 0
