"""Files that an earlier release wrote still open. Never change stored/; add a folder beside v1."""

import json
import pickle
import shutil

import polars as pl
import pytest

import flashlane
from flashlane.fitting.inputs import read_folder
from samples import STORED

V1, V2, V3 = (STORED / it for it in ("v1", "v2", "v3"))
THREE = [(0, "write", 0, 4096), (1_500_000, "write", 8192, 2048), (4_000_000, "read", 0, 4096)]
TRACES = dict.fromkeys(["trace.txt", "trace.csv", "trace.parquet", "log.csv", "log.parquet"], THREE)
TRACES["bytes.txt"] = [(0, "write", 100, 1000), (1_500_000, "trim", 0, 4096)]


def test_a_device_file():
    drive = flashlane.device(V1 / "device.toml")
    # 64 planes of 64 blocks of 64 pages of 2 KiB, less a fifth.
    assert drive.capacity_bytes == int(64 * 64 * 64 * 0.8) * 2048
    assert drive.to_dict()["timing"]["program"] == "200us"


@pytest.mark.parametrize("name", TRACES)
def test_converted_traces_and_request_logs(name):
    log = flashlane.run(V1 / name, V1 / "device.toml", requests=True).requests
    assert log.select("arrival_ns", "op", "offset", "size").rows() == TRACES[name]


def test_a_study_file(tmp_path):
    table = flashlane.sweep(V1 / "study.toml", tmp_path, report=False)
    assert table.select("workload", "variant", "latency_us.write.mean").rows() == [
        ("three", "slow", 452.975),
        ("three", "fast", 252.975),
    ]


def test_a_folder_of_results(cli, tmp_path):
    shutil.copytree(V1 / "swept", tmp_path / "swept")
    assert flashlane.ranking(tmp_path / "swept")["variant"].to_list() == ["fast", "slow"]
    capacity = flashlane.device(V1 / "device.toml").capacity_bytes
    assert flashlane.ranking(tmp_path / "swept")["capacity_bytes"].to_list() == [capacity] * 2
    cli("report", "swept")
    assert "fast, CWDP" in (tmp_path / "swept/report.html").read_text(encoding="utf-8")


def test_a_folder_of_results_with_a_question(cli, tmp_path):
    shutil.copytree(V2 / "swept", tmp_path / "swept")
    assert flashlane.ranking(tmp_path / "swept").select("variant", "excluded").rows() == [
        ("fast", None),
        ("slow", "it breaks latency_us.write.mean < 300us, with 452.98 us"),
    ]
    cli("report", "swept")
    assert "latency against variant" in (tmp_path / "swept/report.html").read_text("utf-8")

    path = tmp_path / "swept/flashlane-store/v1/table.parquet"
    about = pl.read_parquet_metadata(path)["flashlane.study"].replace('"schema": 2', '"schema": 3')
    pl.read_parquet(path).write_parquet(path, metadata={"flashlane.study": about})
    assert "upgrade" in cli("report", "swept", status=2).stderr


def test_a_mix_on_a_drive_with_hints():
    result = flashlane.run(V2 / "mix.toml", V2 / "device.toml", requests=True)
    found = result.requests.select("tenant", "op", "offset", "size").rows()
    assert [it[1:] for it in found if it[0] == "db"] == [it[1:] for it in THREE]
    assert [it[2] for it in found if it[0] == "cache"] == [2**21 + 4096 * it for it in range(5)]
    assert result.summary["device"]["gc"]["placement"] == "hints"


@pytest.mark.parametrize("name", ["log.csv", "log.parquet"])
def test_a_request_log_with_tenants(name):
    tenants = flashlane.run(V2 / name, V2 / "device.toml").summary["tenants"]
    assert {name: it["requests"]["total"] for name, it in tenants.items()} == {"db": 3, "cache": 5}


@pytest.mark.parametrize("name", ["zones.csv", "zones.parquet"])
def test_a_trace_of_zone_ops(name):
    log = flashlane.run(V2 / name, "zns", requests=True).requests
    assert log["op"].to_list() == ["write", "append", "finish", "reset"]


@pytest.mark.parametrize("name", ["flushes.csv", "flushes.parquet"])
def test_a_trace_with_a_flush_and_a_fua_write(name):
    log = flashlane.run(V3 / name, V2 / "device.toml", requests=True).requests
    assert log.select("op", "fua").rows() == [("write", True), ("write", False), ("flush", False)]


def test_a_folder_of_measurements_with_a_curve():
    points = read_folder(V3 / "measured", None, pytest.fail).points
    # The rate before the cliff, the bytes written by then, and the rate after it.
    assert [it.measured for it in points] == pytest.approx([2e9, 1e9, 5e8])


def test_a_folder_of_measurements_and_its_twin():
    found = flashlane.fit(V2 / "measured", budget=1).to_dict()
    assert [(it["use"], it["measured"]) for it in found["points"]] == [("fit", 80), ("test", 12500)]
    stored = json.loads((V2 / "fit.json").read_text())
    assert stored["schema"] == found["schema"] == 1
    assert stored.keys() <= found.keys()
    assert stored["points"][0].keys() <= found["points"][0].keys()
    assert stored["errors"][0].keys() <= found["errors"][0].keys()
    assert flashlane.device(V2 / "twin.toml").capacity_bytes == pytest.approx(8e9, rel=1e-4)


def test_what_is_written_today_says_its_version(tmp_path):
    flashlane.run(V1 / "trace.csv", V1 / "device.toml", requests=tmp_path / "log.parquet")
    assert pl.read_parquet_metadata(tmp_path / "log.parquet")["flashlane.trace.version"] == "1"
    flashlane.sweep(V1 / "study.toml", tmp_path / "out", report=False)
    assert pl.read_csv(tmp_path / "out/results.csv")["schema"].to_list() == [1, 1]


@pytest.mark.parametrize(
    ("sample", "version", "use"),
    [
        (V1 / "device.toml", "schema = ", flashlane.device),
        (V1 / "study.toml", "schema = ", lambda path: flashlane.sweep(path, path.with_name("out"))),
        (V1 / "bytes.txt", "five-column ", flashlane.run),
        (V2 / "mix.toml", "schema = ", flashlane.run),
        (V2 / "measured/drive.toml", "schema = ", lambda path: flashlane.fit(path.parent)),
    ],
)
def test_a_later_version_is_refused(tmp_path, sample, version, use):
    later = tmp_path / sample.name
    later.write_text(sample.read_text().replace(f"{version}1", f"{version}2"))
    with pytest.raises(flashlane.InputError, match="upgrade"):
        use(later)


def test_a_pickled_result():
    stored = b"cflashlane._simulation\nResult\n)\x81(dVnotes\n(lVa note\nasb."
    result = pickle.loads(stored)
    assert type(result) is flashlane.Result and result.notes == ["a note"]
