"""What a result records of its run, and `flashlane compare`."""

import json
from pathlib import Path

import pytest

import flashlane

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

WORKLOAD = "synthetic:requests=2000,gap=1ms"


def saved(path, keys=None, workload=WORKLOAD, **options):
    summary = flashlane.run(workload, flashlane.device("ssd-mlc", keys), **options).summary
    path.write_text(json.dumps(summary))
    return summary


def test_a_result_records_its_workload_and_the_mode_in_force(tmp_path):
    about = flashlane.run(WORKLOAD, seed=7, speed=2).summary["run"]
    found = [about[it] for it in ("workload", "trace_options", "mode", "seed")]
    assert found == [WORKLOAD, {"speed": "2"}, "timed", 7]
    (untimed := tmp_path / "untimed.csv").write_text("op,offset,size\nread,0,4096\n")
    about = flashlane.run(untimed).summary["run"]
    assert (about["workload"], about["mode"]) == (str(untimed), "saturated")


def test_the_settings_that_differ_and_the_change_of_each_figure(cli, tmp_path):
    a, b = saved(tmp_path / "a.json"), saved(tmp_path / "b.json", {"timing.read": "150us"}, seed=2)
    ratio = b["latency_us"]["read"]["mean"] / a["latency_us"]["read"]["mean"]
    found = json.loads(cli("compare", "a.json", "b.json", "--json").stdout)
    assert found["settings"] == {
        "timing.read": {"a": "75us", "b": "150us"},
        "seed": {"a": 1, "b": 2},
    }
    assert found["figures"]["latency_us.read.mean"]["ratio"] == ratio and not found["warnings"]
    # As a redirection in Windows PowerShell saves it.
    (tmp_path / "b.json").write_text(json.dumps(b), encoding="utf-16")
    [line] = (it for it in cli("compare", "a.json", "b.json").stdout.split("\n") if "n read" in it)
    assert line.endswith(f"{ratio - 1:+.1%}")


@pytest.mark.parametrize(
    ("options", "words"),
    [({"speed": 500}, "outran the drive in B"), ({"mode": "saturated"}, "mode")],
)
def test_latencies_that_do_not_compare_get_no_ratio(cli, tmp_path, options, words):
    saved(tmp_path / "a.json"), saved(tmp_path / "b.json", **options)
    done = cli("compare", "a.json", "b.json", "--json")
    figures = json.loads(done.stdout)["figures"]
    assert figures["latency_us.all.p99"]["ratio"] is None and words in done.stderr
    assert figures["flash.programs"]["ratio"] == 1


def test_a_run_that_an_earlier_release_stored_is_taken(cli, tmp_path):
    saved(tmp_path / "a.json")
    stored = min(Path(__file__).parents[1].glob("stored/v1/swept/flashlane-store/v1/*.json"))
    assert "different workloads" in cli("compare", stored, "a.json", "--all").stderr


@pytest.mark.parametrize(
    ("text", "words"),
    [('{"schema": 1,\n', "b.json, line 2"), ("[1]", "not the result"), ('{"schema": 9}', "newer")],
)
def test_another_file_is_refused(cli, tmp_path, text, words):
    saved(tmp_path / "a.json")
    (tmp_path / "b.json").write_text(text)
    assert words in cli("compare", "a.json", "b.json", status=2).stderr
