"""The wheel, which holds the release build, works alone and agrees with the build under test.

`make test-wheel` runs these.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import flashlane
from drives import small
from flashlane import _engine
from pages import ROOT

pytestmark = pytest.mark.slow

MIXED = "synthetic:requests=20000,reads=50%,size=4KiB:70%+64KiB:30%,addresses=zipf:0.9,gap=200us"
SMALL = "--set geometry.blocks_per_plane=64 --set geometry.pages_per_block=48"
FAILING = """
import flashlane

class Failing(flashlane.VictimPolicy):
    name = "failing"
    def choose(self, blocks):
        raise ValueError("on purpose")
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The folder in which the wheel is installed. Its dependencies are those of the tests."""
    if not (dist := os.environ.get("FLASHLANE_DIST")):
        pytest.skip("FLASHLANE_DIST does not name a folder with a wheel")
    [wheel] = Path(dist).glob(f"flashlane-{flashlane.__version__}-cp311-abi3-manylinux2014_*.whl")
    folder = tmp_path_factory.mktemp("site")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-deps"]
    subprocess.run([*pip, "--target", folder, wheel], check=True)
    return folder


@pytest.fixture
def installed(site, tmp_path):
    """Runs the wheel's command in tmp_path, with no compiler on the PATH."""

    def run(*args, status=0, program=site / "bin/flashlane"):
        environment = os.environ | {"PYTHONPATH": str(site), "PATH": ""}
        done = subprocess.run(
            [program, *args], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == status, done.stderr
        return done

    return run


def figures(done):
    summary = json.loads(done.stdout)
    del summary["run"]["wall_seconds"]
    return summary


def test_it_is_the_wheel_that_runs(site, installed):
    code = "from flashlane import _engine; print(_engine.__file__)"
    assert Path(installed("-c", code, program=sys.executable).stdout).is_relative_to(site)


def test_it_holds_the_whole_package_and_the_examples(site):
    def files(folder):
        found = (it for it in folder.rglob("*") if it.is_file() and it.suffix != ".pyc")
        return {it.relative_to(folder) for it in found}

    examples = {"examples" / it for it in files(ROOT / "examples")}
    assert files(site / "flashlane") == files(ROOT / "python/flashlane") | examples


@pytest.mark.parametrize("preset", [name for name, _ in _engine.presets()])
def test_each_preset_gives_the_same_result(cli, installed, preset):
    workload = f"{MIXED},span=1MiB"
    if flashlane.device(preset).to_dict()["ftl"]["kind"] == "zoned":
        workload = str(ROOT / "tests/stored/v2/zones.csv")
    run = "run", workload, "--device", preset, "--set", "initial.state=empty", "--json"
    assert figures(installed(*run)) == figures(cli(*run))


@pytest.mark.parametrize(
    "options",
    [
        f"{SMALL} --set allocation.strategy=F --check",
        f"{SMALL} --set ftl.kind=dftl",
        "--device superblock.toml --check",
        f"{SMALL} --plugin examples/policies.py --set gc.policy=emptiest",
    ],
    ids=["page", "dftl", "superblock", "python"],
)
def test_gc_gives_the_same_result(cli, installed, tmp_path, options):
    (tmp_path / "superblock.toml").write_text(small("superblock").to_toml())
    installed("examples")
    run = "run", MIXED, *options.split(), "--set", "initial.state=aged", "--json"
    found = figures(installed(*run))
    assert found == figures(cli(*run)) and found["gc"]["collections"] > 0


@pytest.mark.parametrize("suffix", ["xz", "zst"])
def test_the_libraries_in_c_work(cli, installed, suffix):
    cli("trace", "convert", "synthetic:requests=100", f"trace.csv.{suffix}")
    assert figures(installed("run", f"trace.csv.{suffix}", "--json"))["requests"]["total"] == 100


def test_an_exception_unwinds_through_the_engine(installed, tmp_path):
    (tmp_path / "failing.py").write_text(FAILING)
    options = f"{SMALL} --set initial.state=aged --plugin failing.py --set gc.policy=failing"
    assert "on purpose" in installed("run", MIXED, *options.split(), status=1).stderr


def test_the_first_study_of_the_demo(installed, tmp_path):
    installed("examples")
    study = tmp_path / "examples/strategies.toml"
    study.write_text("seeds = [1]\n" + study.read_text().replace("20_000", "200"))
    installed("sweep", study, "--out", "out")
    assert pl.read_csv(tmp_path / "out/results.csv")["design"].n_unique() == 65
    assert "CWDP" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
