"""The benchmarks that drive the real command still run, at a scale too small to time."""

import json
import shutil

import pytest
from benchmarks import (
    aged,
    arrays,
    client,
    convergence,
    fast_forward,
    ftls,
    full_scale,
    instructions,
    media,
    modern,
    policies,
    scaling,
    serve,
    sizing,
    tenants,
)

pytestmark = pytest.mark.slow


@pytest.fixture
def small(tmp_path, capsys, monkeypatch):
    monkeypatch.delenv("FLASHLANE_TEST_DATA", raising=False)
    monkeypatch.setenv("PYTHONHASHSEED", "0")

    def run(benchmark, *arguments):
        common = ["--scale=0.005", "--repeats=1", "--json", f"--work-dir={tmp_path}"]
        assert benchmark.main([*common, *arguments]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_scaling_gives_a_cost_for_each_run_and_a_16_tb_drive_runs(small):
    figures = small(scaling)
    assert list(figures["operation_ns"]) == list(scaling.RUNS)
    assert all(cost > 0 for cost in figures["operation_ns"].values())


def test_an_array_is_timed_beside_its_drives(small, monkeypatch):
    monkeypatch.setattr(arrays, "DRIVES", arrays.DRIVES[:1])
    monkeypatch.setattr(arrays, "ARRAYS", [(1, 2, False)])
    rows = small(arrays)["arrays"]
    assert [row["mode"] for row in rows if float(row["ratio"]) > 0] == list(arrays.MODES)


def test_tenants_gives_a_ratio_for_each_mode(small):
    rows = small(tenants)["scaling"]
    assert [row["mode"] for row in rows] == list(tenants.MODES)
    assert all(float(row["ratio"]) > 0 for row in rows)


def test_policies_times_each_beside_its_built_in_twin(small):
    tables = small(policies)
    assert [len(rows) for rows in tables.values()] == [2, 4, 3, 12, 3, 2]


def test_fast_forward_is_compared_with_full_replay(small):
    (row,) = small(fast_forward, "--case=hot-cold, buffer")
    assert row["converged"] == "yes, yes" and abs(float(row["IOPS"].rstrip("%"))) < 2


def test_a_tenth_of_a_drive_is_compared_with_the_whole(small):
    (row,) = small(sizing, "--case=`nvme-tlc`")
    assert abs(float(row["of a tenth"].rstrip("%"))) < 5


def test_the_survey_of_convergence_gives_a_verdict(small):
    (row,) = small(convergence, "--every=1000", "--scale=0.2")
    assert max(map(abs, row["errors"])) < 0.05


def test_full_scale_gives_costs_and_the_verdicts_that_its_runs_allow(small):
    tables = small(full_scale, "--strategy=D", "--part=strategies", "--part=replay")
    assert [row["runs"] for row in tables["costs"]] == ["4"] * 4 + ["2"] * 3
    assert {row["claim"] for row in tables["verdicts"]} == {"T6", "T7", "T13"}


def test_only_blind_commands_waste_pages(small):
    tables = small(aged, "--part=speed", "--part=commands")
    assert tables["speed"][1]["pages moved"] != "0"
    wasteful = {row["commands"] for row in tables["commands"] if row["wasted pages"] != "0"}
    assert wasteful == {"blind copyback", "blind multi-plane"}


@pytest.mark.skipif(not shutil.which("valgrind"), reason="needs Valgrind")
def test_more_requests_take_more_instructions(small):
    rows = small(instructions, "--case=one request", "--case=small", "--scale=0.1")
    one, many = (float(row["installed"].replace(",", "")) for row in rows)
    assert many > one + 5


def test_a_build_agrees_with_itself_as_the_baseline(small):
    rows = small(modern, "--part=zones", "--baseline=flashlane")["zones"]
    assert [row["run"] for row in rows] == [*modern.COMPARED["zones"], "geometric mean"]
    assert [row["mean latency"] for row in rows[:-1]] == ["+0.0%", "+0.0%"]


def test_sustained_writes_count_the_moves_of_gc_too(small):
    (row,) = small(modern, "--part=sustained")["sustained"]
    assert float(row["with GC's moves"]) > 2 * float(row["million writes"]) > 0


def test_the_client_presets_are_timed_beside_the_data_centre_one(small):
    tables = small(client, "--scale=0.001")
    assert [row["run"] for row in tables["costs"]] == [*client.CASES]
    assert len(tables["sequential"]) == 2 * len(client.PRESETS)


def test_a_result_may_gain_fields_but_not_change_or_lose_one():
    results = [{"a": {"b": 1, "c": 2}}, {"a": {"b": 2}}, {"a": {}}]
    assert [instructions.keeps(it, {"a": {"b": 1}}) for it in results] == [True, False, False]


def test_media_gives_a_cost_for_each_variant(small, monkeypatch):
    [name, *_] = media.COMPARED["main"]
    monkeypatch.setattr(media, "COMPARED", {"main": {name: media.COMPARED["main"][name]}})
    [row] = small(media)
    assert row.keys() > media.VARIANTS.keys() and float(row["retries a read"]) > 0


def test_the_benchmark_measures_every_ftl(tmp_path, capsys):
    assert ftls.main(["--json", "--repeats=1", "--scale=0.001", f"--work-dir={tmp_path}"]) == 0
    rows = json.loads(capsys.readouterr().out)["ftls"]
    assert len(rows) == 7 and min(row["operations_per_s"] for row in rows) > 0


@pytest.mark.skipif(not all(map(shutil.which, ["fio", "nbdkit"])), reason="needs fio and nbdkit")
def test_the_server_is_timed_beside_nbdkit(small, monkeypatch):
    monkeypatch.setattr(serve, "OPS", ["read"])
    monkeypatch.setattr(serve, "DEPTHS", [32])
    (rate,), (latency,) = small(serve, "--scale=0.02").values()
    assert float(rate["share"].rstrip("%")) > 0
    assert float(latency["fio saw, us"]) > float(latency["simulated, us"]) > 0
