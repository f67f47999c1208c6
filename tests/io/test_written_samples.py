"""What each release wrote still opens, and today's outputs keep every field that it had."""

import json
import shutil
import tomllib

import polars as pl
import pytest

import flashlane
from flashlane.core.nested import flatten
from flashlane.io.results import read_result
from samples import STORED, fields, write_samples

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(params=sorted(STORED.glob("*/written")), ids=lambda it: it.parent.name)
def written(request):
    return request.param


@pytest.fixture(scope="module")
def today(tmp_path_factory):
    write_samples(folder := tmp_path_factory.mktemp("today") / "written")
    return folder


def test_each_output_has_a_sample(today):
    assert {it.name for it in today.iterdir()} <= {it.name for it in STORED.glob("*/written/*")}


def test_json_keeps_its_version_and_the_type_of_each_field(written, today):
    for path in written.glob("*.json"):
        then, now = (json.loads(it.read_text()) for it in (path, today / path.name))
        for each in (then, now):
            assert (each.get("schema") or each["otherData"]["version"]) == 1, path.name
        if path.name == "compare.json":  # Its keys are whatever differs between the two runs.
            then |= {"settings": {}, "figures": {"iops": then["figures"]["iops"]}}
        # A figure is null where the run is too short to tell it.
        nulls = {f".{name}" for name, value in flatten(now) if value is None}
        assert {name for name, _ in fields(then) - fields(now)} <= nulls, path.name


@pytest.mark.parametrize(
    "name", ["log.csv", "log.parquet", "trace.csv", "swept/results.csv", "swept/results.parquet"]
)
def test_a_table_keeps_the_type_of_each_column(written, today, name):
    read = pl.read_csv if name.endswith(".csv") else pl.read_parquet
    then = {it.name: it.dtype for it in read(written / name) if it.count()}
    now = read(today / name).schema
    assert {column: now.get(column) for column in then} == then


@pytest.mark.parametrize("name", ["device.toml", "twin.toml"])
def test_a_device_file_keeps_each_value(written, name):
    stored = dict(flatten(tomllib.loads((written / name).read_text())))
    loaded = dict(flatten(flashlane.device(written / name).to_dict()))
    keys = stored.keys() - {"schema", "base"}
    assert {key: loaded[key] for key in keys} == {key: stored[key] for key in keys}


def test_a_result_opens_and_its_request_log_replays(written):
    result = read_result(written / "run.json")
    again = flashlane.run(written / "log.csv", written / "device.toml").summary
    assert again["latency_us"]["all"]["mean"] == result["latency_us"]["all"]["mean"]
    tenants = flashlane.run(written / "log.parquet", STORED / "v2/device.toml").summary["tenants"]
    assert {name: it["requests"]["total"] for name, it in tenants.items()} == {"db": 3, "cache": 5}


def test_a_swept_folder_is_ranked(written, tmp_path):
    shutil.copytree(written / "swept", tmp_path / "swept")
    assert flashlane.ranking(tmp_path / "swept").select("variant", "excluded").rows() == [
        ("fast", None),
        ("slow", "it breaks latency_us.write.mean < 300us, with 452.98 us"),
    ]
