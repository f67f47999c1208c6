"""Errors, warnings and notes are values, and stay so through pickles, studies and stored runs."""

import ast
import errno
import json
import pickle
from pathlib import Path

import pytest

import flashlane
from flashlane import InputError, SimulationError
from flashlane.diagnostics import Diagnostic, Place, Setting
from flashlane.io.text import parse_toml
from flashlane.study.document import Document
from flashlane.study.store import Store
from flashlane.study.values import in_study_words

PACKAGE = Path(flashlane.__file__).parent
SHORT = "synthetic:requests=20,span=1MiB"
ODD = Diagnostic(
    "odd",
    "'--mode x' is odd",
    *("Try ", Setting("mode", "saturated"), " or ", Setting("initial.state", "aged")),
    place=Place("--speed.csv", "line", 3),
)


def parts(it):
    return str(it), it.code, it.place, it.problem, it.remedy, it.settings


def test_each_front_end_spells_the_settings_and_leaves_the_users_text_alone():
    start = "--speed.csv, line 3: '--mode x' is odd. Try "
    assert f"{start}--mode saturated or --set initial.state=aged" == ODD
    reworded = in_study_words(ODD)
    assert reworded == f'{start}modes = ["saturated"] or initial.state = "aged" under [set]'
    assert reworded.settings == {"mode": "saturated", "initial.state": "aged"}


def test_a_study_puts_its_own_place_first():
    document = Document({}, Path("study.toml"), parse_toml(Path("study.toml"), "\nworkloads = []"))
    error = document.error(ODD.after("left out: "), "workloads")
    assert str(error) == f"study.toml, line 2: left out: {in_study_words(ODD)}"
    assert (error.code, error.place) == ("odd", ("study.toml", "line", 2))


@pytest.mark.parametrize("kind", [lambda it: it, InputError, SimulationError])
def test_a_pickle_keeps_every_part(kind):
    original = kind(in_study_words(ODD).after("first: "))
    copy = pickle.loads(pickle.dumps(original))
    assert type(copy) is type(original) and parts(copy) == parts(original)


def test_the_engines_errors_carry_their_diagnostic(tmp_path):
    with pytest.raises(InputError) as raised:
        flashlane.run(SHORT, timeline=tmp_path / "t.json", timeline_window="1..2s")
    error = pickle.loads(pickle.dumps(raised.value))
    assert error.code == "bad-duration" and "needs a unit" in error.problem


def test_a_warning_is_a_string_with_a_code(tmp_path):
    with pytest.warns(UserWarning, match="timeline is empty"):
        result = flashlane.run(SHORT, timeline=tmp_path / "t.json", timeline_window="900s..")
    [warning] = pickle.loads(pickle.dumps(result)).warnings
    assert warning.code == "timeline-empty" and json.loads(json.dumps(warning)) == warning


def test_a_stored_run_keeps_the_parts_of_its_warnings(tmp_path):
    store = Store(tmp_path)
    with store.claim(on_wait=pytest.fail):
        store.save("key", {"notes": [], "warnings": [ODD]})
    [warning] = store.load("key")["warnings"]
    assert parts(warning) == parts(ODD) and in_study_words(warning) == in_study_words(ODD)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("name", ["log.csv", "log.parquet"])
def test_a_full_disk_is_an_os_error_with_its_number_and_file(tmp_path, name):
    (tmp_path / name).symlink_to("/dev/full")
    with pytest.raises(OSError, match="make room") as raised:
        flashlane.run(SHORT, requests=tmp_path / name)
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.errno, error.filename) == (errno.ENOSPC, str(tmp_path / name))


def test_no_error_is_raised_without_a_code():
    uncoded = [
        f"{path.name}:{node.lineno}"
        for path in PACKAGE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call)
        and ast.unparse(node.func) in ("InputError", "SimulationError")
        and len(node.args) == 1
        and isinstance(node.args[0], ast.Constant | ast.JoinedStr)
    ]
    assert uncoded == []
