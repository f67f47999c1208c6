"""Tenants, through Python and studies. The engine's own tests have the figures."""

import csv
import json
import subprocess
import sys

import polars as pl
import pytest

import flashlane

READS = "synthetic:requests=1e9,reads=100%,size=2KiB"
ONE_DIE = {
    f"geometry.{level}": 1
    for level in ("channels", "chips_per_channel", "dies_per_chip", "planes_per_die")
}


@pytest.fixture
def mix(tmp_path):
    def write(light="light"):
        path = tmp_path / "mix.toml"
        table = "[tenants.'{}']\nworkload = '{}'\nmode = 'saturated'\nqueue_depth = {}\n"
        path.write_text(table.format(light, READS, 1) + table.format("heavy", READS, 3))
        return path

    return write


def run(workload, **options):
    return flashlane.run(workload, flashlane.device("hu2013", ONE_DIE), duration="0.1s", **options)


def test_each_tenant_has_its_figures_its_slowdown_and_its_rows(mix):
    result = run(mix(), alone=True, requests=True)
    light, heavy = result.summary["tenants"].values()
    assert result.summary["duration_s"] == 0.1
    assert heavy["iops"] == pytest.approx(3 * light["iops"], rel=0.01)
    assert light["slowdown"] == pytest.approx(4, rel=0.01)
    assert result.summary["tenant_fairness"] == pytest.approx(1 / 3, rel=0.01)
    assert result.requests.columns[-1] == "tenant"
    assert result.requests.filter(tenant="light").height == light["requests"]["total"]


def test_a_plain_workload_has_no_tenants():
    with pytest.warns(UserWarning, match="no tenants"):
        result = run(READS, mode="saturated", alone=True, requests=True)
    assert result.summary["tenants"] is None
    assert "tenant" not in result.requests.columns


def test_a_tenants_name_stays_text_in_the_log_and_the_report(mix, tmp_path):
    name = '=1,"<b>'
    run(mix(name), requests=tmp_path / "log.csv", report=tmp_path / "run.html")
    with open(tmp_path / "log.csv", newline="") as log:
        assert {row["tenant"] for row in csv.DictReader(log)} == {f"'{name}", "heavy"}
    page = (tmp_path / "run.html").read_text()
    assert "Latency by tenant" in page
    assert '"<b>' not in page


@pytest.mark.parametrize("duration", ["0s", "soon", 5, "-1s", "1e7h"])
def test_a_bad_duration_is_refused(duration):
    with pytest.raises(flashlane.InputError, match="duration"):
        flashlane.run(READS, duration=duration)


def test_a_study_has_columns_for_each_tenant(mix, tmp_path):
    study = {
        "device": "hu2013",
        "workloads": [str(mix())],
        "duration": "50ms",
        "alone": True,
        "objectives": ["max tenants.light.iops"],
        "set": ONE_DIE,
        "vary": {"host.fetch_size": [1, 3]},
    }
    table = flashlane.sweep(study, tmp_path / "out", report=False).sort("host.fetch_size")
    share = table.select(pl.col("tenants.light.iops") / pl.col("iops")).to_series()
    assert share.to_list() == pytest.approx([1 / 2, 1 / 4], rel=0.01)
    assert table["tenant_fairness"].null_count() == 0
    assert flashlane.ranking(tmp_path / "out")["host.fetch_size"][0] == 1


def test_tenants_keep_their_names_through_a_log_and_a_conversion(tmp_path):
    names = ['a"b', "-x", "'=y", "'q'", "a, b #c", '""', "@", "1"]
    table = "[tenants.{}]\nworkload = 'synthetic:requests=3,size=2KiB'\n"
    mix, log, converted = (tmp_path / it for it in ("mix.toml", "log.csv", "converted.csv"))
    mix.write_text("".join(table.format(json.dumps(it)) for it in names))
    flashlane.run(mix, "hu2013", requests=log)
    command = [sys.executable, "-m", "flashlane", "trace", "convert", log, converted]
    subprocess.run(command, check=True, capture_output=True)
    for table in (log, converted):
        assert sorted(flashlane.run(table, "hu2013").summary["tenants"]) == sorted(names)


def test_each_tenant_runs_alone_on_the_drive_that_earlier_phases_left(tmp_path):
    jobs = tmp_path / "jobs.fio"
    jobs.write_text(
        "[global]\nfilename=drive\ndirect=1\nbs=2k\nsize=64k\n[fill]\nrw=write\n"
        "[a]\nstonewall\nrw=read\n[b]\nrw=read\n[last]\nstonewall\nrw=read\n"
    )
    drive = flashlane.device("hu2013", ONE_DIE | {"initial.state": "empty"})
    tenants = flashlane.run(jobs, drive, alone=True).summary["tenants"]
    slowdowns = [it["slowdown"] for it in tenants.values()]
    assert slowdowns == pytest.approx([1, 2, 2, 1], rel=0.02)


WRITER = "[tenants.{}]\nworkload='synthetic:requests=2000,reads=0%,size=2KiB'\nqueue_depth=4\n"
TWO_WRITERS = {
    "mix.toml": "".join(WRITER.format(it) + "mode='saturated'\n" for it in "ab"),
    "job.fio": "[global]\nfilename=drive\nioengine=io_uring\ndirect=1\nrw=randwrite\nbs=2k\n"
    "iodepth=4\nnorandommap\nrandrepeat=0\nnumber_ios=2000\n[a]\n[b]\n",
}


@pytest.mark.parametrize("alone", [False, True])
@pytest.mark.parametrize("name", TWO_WRITERS)
def test_two_like_writers_settle_at_half_the_rate_of_one(cli, tmp_path, name, alone):
    keys = ONE_DIE | {"geometry.blocks_per_plane": 256, "geometry.pages_per_block": 16}
    keys |= {"ftl.spare_factor": 0.2, "initial.state": "full"}
    (tmp_path / name).write_text(TWO_WRITERS[name])
    options = ["--device=hu2013", *(f"--set={key}={it}" for key, it in keys.items())]
    options += ["--steady-state", "--max-drive-writes=200", "--requests=log.csv", "--json"]
    both = json.loads(cli("run", name, *options, *["--alone"] * alone).stdout)
    one = flashlane.run(
        "synthetic:requests=50000,reads=0%,size=2KiB",
        flashlane.device("hu2013", keys | {"initial.state": "aged"}),
        mode="saturated",
    ).summary
    steady, log = both["steady_state"], pl.read_csv(tmp_path / "log.csv")
    assert steady["converged"] and list(both["tenants"]) == ["a", "b"]
    assert log["arrival_ns"].null_count() == 0
    for tenant, its in both["tenants"].items():
        assert 2 * its["requests"]["total"] == both["requests"]["total"]
        assert its["write_amplification"] == pytest.approx(one["write_amplification"], rel=0.05)
        assert 2 * its["iops"] == pytest.approx(one["iops"], rel=0.05)
        assert its["slowdown"] == (pytest.approx(2, rel=0.1) if alone else None)
        assert log.filter(tenant=tenant).height == 2000 * steady["rounds"]
