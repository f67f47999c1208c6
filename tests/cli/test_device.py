import json
import pickle
import tomllib
import warnings
from pathlib import Path

import pytest

import flashlane
from flashlane import _engine

PRESETS = [name for name, _ in _engine.presets()]


def test_list_names_each_preset_with_its_capacity(cli):
    lines = cli("device", "list").stdout.splitlines()
    assert [line.split()[0] for line in lines[1:]] == PRESETS
    assert "480 GB" in lines[1] and "700 GB" in lines[2]


@pytest.mark.parametrize("preset", PRESETS)
def test_show_prints_toml_that_loads_again_and_json_that_matches(cli, tmp_path, preset):
    shown = cli("device", "show", preset, "--set", "timing.read=0.05 ms").stdout
    (tmp_path / "drive.toml").write_text(shown)
    again = cli("device", "show", "drive.toml", "--json")
    assert json.loads(again.stdout) == tomllib.loads(shown)
    assert tomllib.loads(shown)["timing"]["read"] == "50us"
    assert again.stderr == ""


@pytest.mark.parametrize(
    ("args", "remedy"),
    [
        (["ssd-mcl"], "did you mean ssd-mlc?"),
        (["missing.toml"], "no preset or device file"),
        (["."], "is a folder"),
        (["hu2013", "--set", "geometry.chanels=2"], "did you mean geometry.channels?"),
        (["hu2013", "--set", "channels"], "KEY=VALUE"),
        (["hu2013", "--set", "geometry.channels=65"], "from 1 to 64"),
        (["caf\udce9.toml"], "UTF-8"),
    ],
)
def test_bad_input_exits_2_with_the_remedy(cli, args, remedy):
    done = cli("device", "show", *args, status=2)
    assert remedy in done.stderr
    assert done.stdout == ""


def test_a_key_without_effect_warns(cli):
    done = cli("device", "show", "hu2013", "--set", "allocation.priority=PDWC")
    assert done.stderr.startswith("warning: allocation.priority has no effect")
    with pytest.warns(UserWarning, match="no effect"):
        flashlane.device("hu2013", {"allocation.priority": "PDWC"})


def test_a_device_is_a_value():
    drive = flashlane.device("ssd-mlc", {"allocation.strategy": "D", "gc": {"preemptible": True}})
    wider = flashlane.device(drive, {"geometry.channels": 8})
    assert wider.to_dict()["allocation"]["strategy"] == "D"
    assert wider.to_dict()["gc"]["preemptible"] is True
    assert drive.to_dict()["geometry"]["channels"] == 4
    assert len({drive, wider, pickle.loads(pickle.dumps(drive))}) == 2
    with pytest.raises(AttributeError):
        drive.name = "other"


def test_errors_cross_process_boundaries():
    with pytest.raises(flashlane.InputError) as caught:
        flashlane.device("ssd-mlc", {"timing.read": 75})
    assert "needs a unit" in str(pickle.loads(pickle.dumps(caught.value)))


def test_the_reference_page_is_current():
    page = Path(__file__).parents[2] / "docs" / "keys.md"
    assert page.read_text(encoding="utf-8") == _engine.keys_page(), "run `make docs`"


def test_every_real_peer_configuration_loads_converts_and_runs(cli, samples, tmp_path):
    files = sorted((samples / "peer-configs").glob("*/*"))
    assert len(files) >= 7
    for file in files:
        shown = cli("device", "show", file)
        assert "not modelled: " in shown.stderr
        (tmp_path / "converted.toml").write_text(shown.stdout)
        summaries = []
        for device in (file, "converted.toml"):
            done = cli("run", "synthetic:requests=2000,reads=30%", "--device", device, "--json")
            assert "no effect" not in done.stderr
            summaries.append(json.loads(done.stdout) | {"run": None})
        assert summaries[0] == summaries[1]
        assert summaries[0]["requests"]["total"] == 2000


@pytest.mark.parametrize(("threshold", "yields"), [(2 / 64, False), (3 / 64, True)])
def test_preemption_is_warned_of_exactly_when_it_does_nothing(threshold, yields):
    keys = {"geometry.channels": 1, "geometry.blocks_per_plane": 64, "geometry.pages_per_block": 16}
    keys |= {"initial.state": "aged", "gc.threshold": threshold}
    with warnings.catch_warnings(action="ignore"):
        drives = [
            flashlane.device("ssd-mlc", keys | {"gc.preemptible": it}) for it in (False, True)
        ]
    plain, preempted = (
        flashlane.run("synthetic:requests=500,gap=9ms", it).summary for it in drives
    )
    assert (plain["latency_us"] != preempted["latency_us"]) == yields
    assert [it.code for it in drives[1].warnings] == ["gc-never-yields"] * (not yields)
