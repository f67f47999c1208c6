"""Policies written in Python, in sweeps."""

import os
import shutil
import subprocess
import sys

import pytest
from tests.study.test_study_cluster import dask  # noqa: F401

import flashlane
from drives import PAGE, small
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
    "seeds": [1],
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
    study = 'workloads = ["synthetic:requests=10"]\nseeds = [1]\n'
    study += 'vary.gc.policy = ["greedy", "weighted"]'
    (tmp_path / "study.toml").write_text(study)
    command = "sweep", "study.toml", "--out", "out", "--plugin", "plugin.py", "--no-report"
    cli(*command)
    assert "to simulate: 0" in cli(*command).stderr
    (tmp_path / "weights.py").write_text("def weigh(weight, erases): return weight * erases**2")
    assert "to simulate: 1" in cli(*command).stderr


def test_a_study_ranks_on_a_statistic_of_a_policy(plugin, tmp_path):
    plugin(PLUGIN.replace('"process": os.getpid()', '"cost": self.weight'))
    vary = {"gc.policy": ["weighted"], "policy.weighted.weight": [2, 1]}
    study = STUDY | {"vary": vary, "objectives": ["min policy.weighted.cost"]}
    flashlane.sweep(study, tmp_path / "out", jobs=1, report=False)
    assert flashlane.ranking(tmp_path / "out")["value.policy.weighted.cost"].to_list() == [1, 2]


def test_a_run_prints_statistics_and_says_when_no_plugin_is_used(plugin, cli):
    command = "run", "synthetic:requests=10", "--device", "toy", "--plugin"
    assert "add --set gc.policy=weighted" in cli(*command, "plugin.py").stderr
    assert "no policy in weights.py" in cli(*command, "weights.py").stderr
    used = cli(*command, "plugin.py", "--set", "gc.policy=weighted")
    assert "warning" not in used.stderr and "Policy weighted" in used.stdout


REACHING = """
import functools, json, os, pathlib
import flashlane
import scoring

HERE = pathlib.Path(__file__).parent
SCALED = functools.partial(scoring.scaled, 2)

class Reaching(flashlane.VictimPolicy):
    name = "reaching"

    def __init__(self):
        import late
        self.figures = {
            "deep": scoring.deep(),
            "loaded": scoring.LOADED,
            "partial": SCALED(),
            "late": late.VALUE,
            "named": __import__("na" + "med").VALUE,
            "opened": json.loads((HERE / "opened.json").read_text()),
            "variable": int(os.environ["REACHING"]),
        }

    def choose(self, blocks):
        return blocks.valid.argmin()

    def statistics(self):
        return self.figures
"""
SCORING = """
import pathlib
from deep import VALUE
LOADED = int(pathlib.Path(__file__).with_name("loaded.txt").read_text())
def deep(): return VALUE
def scaled(factor): return factor * 1
"""


def test_a_change_to_anything_that_a_policy_reaches_is_a_new_run(tmp_path, monkeypatch):
    files = dict.fromkeys(["deep.py", "late.py", "named.py"], "VALUE = 1")
    files |= {"loaded.txt": "1", "opened.json": "1", "scoring.py": SCORING, "plugin.py": REACHING}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setenv("REACHING", "1")
    study = STUDY | {"workloads": "synthetic:requests=9", "vary": {"gc.policy": ["reaching"]}}

    def figure(name):
        load_plugin(str(tmp_path / "plugin.py"))
        table = flashlane.sweep(study, tmp_path / "out", jobs=1, report=False)
        for module in ("scoring", "deep", "late", "named"):
            sys.modules.pop(module, None)
        return table[f"policy.reaching.{name}"].item()

    def stored():
        return {it: it.stat().st_ino for it in tmp_path.glob("out/*/v1/*.json")}

    assert figure("deep") == 1
    first = stored()
    assert figure("deep") == 1 and stored() == first
    for name, text in files.items():
        if name != "plugin.py":
            (tmp_path / name).write_text(text.replace("1", "7"))
            found = figure("partial") / 2 if name == "scoring.py" else figure(name.split(".")[0])
            assert found == 7, name
    monkeypatch.setenv("REACHING", "7")
    assert figure("variable") == 7


def test_a_policy_travels_when_its_packages_are_on_pythonpath(plugin, tmp_path):
    import cloudpickle

    shutil.copytree(cloudpickle.__path__[0], tmp_path / "packages/cloudpickle")
    (tmp_path / "packages/locked.py").write_text("import threading; LOCK = threading.Lock()")
    (tmp_path / "packages/locked-1.dist-info").mkdir()
    (tmp_path / "packages/locked-1.dist-info/RECORD").write_text("locked.py,,")
    source = PLUGIN.replace("import os", "import os, locked").replace("os.getpid()", "id(locked)")
    code = f"""{source}
from flashlane.policy.packed import PackedDevice
print(PackedDevice(flashlane.device("ssd-mlc", {{"gc.policy": "weighted"}})).open()._plugins)"""
    paths = os.pathsep.join([str(tmp_path / "packages"), os.environ.get("PYTHONPATH", ".")])
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": paths},
        capture_output=True,
        text=True,
    )
    assert done.stdout == "['weighted']\n", done.stderr


OTHER_KINDS = """
import flashlane

class Newest(flashlane.SchedulerPolicy):
    name = "newest"
    def choose(self, waiting):
        return waiting.arrival_ns.argmax()

class Stack(flashlane.CachePolicy):
    name = "stack"
    def __init__(self):
        self.pages = {}
    def on_insert(self, lpn, tenant, is_write):
        self.pages[lpn] = None
    def on_hit(self, lpn, tenant, is_write):
        pass
    def evict(self):
        return self.pages.popitem()[0]

class Slow(flashlane.MapPolicy):
    name = "slow"
    def on_update(self, lpns, ppns):
        pass
    def lookup(self, lpn):
        return 1
"""


@pytest.mark.slow
def test_a_scheduler_a_cache_and_a_map_give_the_same_on_a_cluster(plugin, tmp_path, dask):  # noqa: F811
    plugin(OTHER_KINDS)
    choices = {"scheduler.policy": "newest", "buffer.policy": "stack", "ftl.superblock.map": "slow"}
    study = {
        "device": small("superblock", {"buffer.read_cache": "256KiB"}),
        "workloads": ["synthetic:requests=2000,size=4KiB,addresses=zipf:0.9"],
        "modes": ["saturated"],
        "seeds": [1],
        "variants": {"usual": {}} | {name: {key: name} for key, name in choices.items()},
    }
    here = flashlane.sweep(study, tmp_path / "here", jobs=1, report=False)
    there = flashlane.sweep(study, tmp_path / "there", cluster=dask[0], report=False)
    assert here["latency_us.all.p99"].to_list() == there["latency_us.all.p99"].to_list()
    assert here["latency_us.all.p99"].drop_nulls().n_unique() == 4
