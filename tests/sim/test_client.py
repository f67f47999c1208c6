"""The client presets and their SLC cache, as a user meets them."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest

import flashlane
from drives import figures, small

runpy.run_path(str(Path(__file__).parents[2] / "examples/policies.py"))

CACHE = {"slc.size": "1MiB", "slc.dynamic": 0.5, "slc.idle_after": "2ms", "initial.fill": 0.8}
PAUSING = "synthetic:requests=6000,reads=20%,trims=2%,size=16KiB,addresses=zipf:0.9,gap=2ms"


@pytest.mark.parametrize(
    ("preset", "cache_bytes"), [("client-tlc", 113e9), ("client-dramless", 341e9)]
)
def test_an_empty_preset_has_the_cache_that_its_file_cites(preset, cache_bytes):
    drive = flashlane.device(preset, {"initial.state": "empty"})
    assert drive.capacity_bytes == pytest.approx(1e12, rel=0.001)
    size_bytes = flashlane.Simulation(drive).summary()["slc"]["size_bytes"]
    assert size_bytes == pytest.approx(cache_bytes, rel=0.02)


@pytest.mark.parametrize(
    ("key", "built_in", "own"),
    [("gc.policy", "greedy", "emptiest"), ("gc.placement", "sepbit", "lifespans")],
)
def test_a_python_policy_gives_the_results_of_its_built_in_twin(key, built_in, own):
    first, second = (
        flashlane.run(PAUSING, small("superblock", CACHE | {key: it}), check=True).summary
        for it in (built_in, own)
    )
    assert figures(first) == figures(second)
    assert first["slc"]["folded_bytes"] > 0 and first["gc"]["collections"] > 0


def test_only_the_fork_that_rests_gets_its_cache_back():
    drive = flashlane.Simulation(small("superblock", {"slc.size": "1MiB"}), check=True)
    drive.submit("write", np.arange(16) << 16, 1 << 16)
    drive.drain()
    rested = drive.fork()
    rested.advance(10 * 10**9)
    for it in (drive, rested):
        it.submit("write", np.arange(16, 32) << 16, 1 << 16)
        it.drain()
    bypassed = [it.summary()["slc"]["bypassed_bytes"] for it in (drive, rested)]
    assert bypassed == [1 << 20, 0]


def test_the_summary_the_timeline_and_the_report_show_the_cache(cli, tmp_path):
    (tmp_path / "drive.toml").write_text(small("superblock", CACHE).to_toml())
    timeline, report = tmp_path / "timeline.json", tmp_path / "report.html"
    outputs = ["--timeline", timeline, "--timeline-window", "0s..1s", "--report", report]
    printed = cli("run", PAUSING, "--device", tmp_path / "drive.toml", *outputs).stdout
    assert "SLC cache" in printed and "folded" in printed
    names = {it["name"] for it in json.loads(timeline.read_text())["traceEvents"]}
    assert {"SLC program", "SLC read (fold)", "program (fold)"} <= names
    assert "valid: SLC cache" in report.read_text()
