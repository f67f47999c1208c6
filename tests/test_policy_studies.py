"""Policies written in Python, in sweeps."""

import os
import sys

import pytest
from tests.test_study_cluster import dask  # noqa: F401

import flashlane
from drives import PAGE
from flashlane.policy.files import load_plugin

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

PLUGIN = """
import os
from dataclasses import dataclass

import flashlane
from weights import weigh

POWER = 1

@dataclass
class Weighted(flashlane.VictimPolicy):
    name = "weighted"
    weight: float = 0

    def choose(self, blocks):
        assert self.weight >= 0, "too light"
        return (blocks.valid**POWER + weigh(self.weight, blocks.erases)).argmin()

    def statistics(self):
        return {"process": os.getpid()}
"""
STUDY = {
    "workloads": ["synthetic:requests=5000,reads=0%"],
    "modes": ["saturated"],
    "set": PAGE | {"initial.state": "full"},
    "vary": {"gc.policy": ["greedy", "weighted"], "policy.weighted.weight": [0, 3.5, -1]},
}


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "weights.py").write_text("def weigh(weight, erases): return weight * erases")

    def load(source=PLUGIN):
        (tmp_path / "plugin.py").write_text(source)
        load_plugin(str(tmp_path / "plugin.py"))

    load()
    yield load
    del sys.modules["weights"]


@pytest.mark.parametrize("where", ["here", "processes", "cluster"])
def test_a_study_varies_a_parameter_and_survives_an_exception(plugin, tmp_path, request, where):
    options = {"jobs": 1 if where == "here" else 2, "report": False}
    if where == "cluster":
        options["cluster"] = request.getfixturevalue("dask")[0]
    table = flashlane.sweep(STUDY, tmp_path / "out", **options)
    greedy, *_, same, weighted, failed = table["write_amplification"]
    assert greedy == same != weighted and failed is None
    assert table["run.key"].n_unique() == 4
    assert (
        'plugin.py", line 16, in choose' in table["error"][-1] and "too light" in table["error"][-1]
    )
    assert (table["policy.weighted.process"][3] == os.getpid()) == (where == "here")


def test_a_stored_run_is_repeated_only_if_its_policy_has_changed(plugin, tmp_path):
    def keys(source):
        plugin(source)
        study = STUDY | {"vary": {"gc.policy": ["greedy", "weighted"]}}
        return flashlane.sweep(study, tmp_path / "out", jobs=1, report=False)["run.key"].to_list()

    first = keys(PLUGIN)
    assert keys(f"UNRELATED = 1\n{PLUGIN}") == first
    for old, new in [("argmin()", "argsort()[0]"), ("POWER = 1", "POWER = 2")]:
        greedy, edited = keys(PLUGIN.replace(old, new))
        assert greedy == first[0] and edited != first[1]


def test_another_process_finds_the_stored_runs(plugin, cli, tmp_path):
    study = 'workloads = ["synthetic:requests=10"]\n[vary]\n"gc.policy" = ["greedy", "weighted"]'
    (tmp_path / "study.toml").write_text(study)
    command = "sweep", "study.toml", "--out", "out", "--plugin", "plugin.py", "--no-report"
    cli(*command)
    assert "to simulate: 0" in cli(*command).stderr
    (tmp_path / "weights.py").write_text("def weigh(weight, erases): return weight * erases**2")
    assert "to simulate: 1" in cli(*command).stderr
