"""`flashlane fit`, on drives whose keys are known because they were simulated."""

import json
import shutil
import subprocess

import pytest

import flashlane
from flashlane.core.nested import flatten
from flashlane.fitting.inputs import read_folder
from flashlane.fitting.knobs import KNOBS
from pages import ROOT

TRUTH = {
    "timing.read": ["60us", "70us", "80us"],
    "timing.bus_rate": "800MT/s",
    "controller.read_latency": "9us",
    "host.link_rate": "3GB/s",
    "geometry.blocks_per_plane": 100,
    "geometry.pages_per_block": 6,
}
LAYOUT = {"geometry.channels": 8, "geometry.chips_per_channel": 4, "geometry.planes_per_die": 4}
READS = [(4, 1, "fit"), (4, 64, "fit"), (16, 8, "fit"), (64, 64, "fit"), (4, 16, "test")]
READS += [(8, 4, "test"), (32, 32, "test")]
HEADER = "job,tenant,metric,value,use\n"


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drive")
    drive = flashlane.device("nvme-tlc", TRUTH | {"initial.state": "full"})
    facts = f'[known]\ncapacity_bytes = {drive.capacity_bytes}\ninitial = "full"\n'
    (folder / "drive.toml").write_text(facts)
    rows = []
    for kib, depth, use in READS:
        job = folder / f"read-{kib}k-qd{depth}.fio"
        options = f"rw=randread\nbs={kib}k\niodepth={depth}\nramp_time=2ms\nruntime=20ms"
        job.write_text(f"[load]\nioengine=libaio\ntime_based\n{options}\n")
        summary = flashlane.run(job, drive).summary
        rows.append(f"{job.name},,iops,{summary['iops']},{use}\n")
        latency = summary["latency_us"]["read"]["mean"]
        rows.append(f"{job.name},load,latency_us.read.mean,{latency},{use}\n")
        if use == "fit":  # Means alone do not tell slow cells from a wait for the die.
            tail = summary["latency_us"]["read"]["p99"]
            rows.append(f"{job.name},load,latency_us.read.p99,{tail},fit\n")
    (folder / "points.csv").write_text(HEADER + "".join(rows))
    return folder


@pytest.fixture
def folder(measured, tmp_path):
    return shutil.copytree(measured, tmp_path / "drive")


@pytest.mark.slow
def test_a_known_drive_comes_back(measured, tmp_path):
    twin = flashlane.fit(measured, tmp_path / "twin.toml", overrides=LAYOUT, budget=250)
    unseen = [abs(it["error"]) for it in twin.points if it["use"] == "test"]
    assert len(unseen) == 6 and max(unseen) < 0.03
    assert twin.quality == "good"
    origins = [twin.origins[it] for it in ("geometry.channels", "timing.read", "timing.program")]
    assert origins == ["given", "fitted", "undetermined"]

    saved = flashlane.device(tmp_path / "twin.toml")
    iops = flashlane.run(measured / "read-4k-qd16.fio", saved).summary["iops"]
    point = next(it for it in twin.points if it["job"] == "read-4k-qd16.fio")
    assert iops == pytest.approx(point["measured"], rel=0.03)


@pytest.mark.slow
def test_neither_test_rows_nor_threads_change_the_drive(folder, cli, tmp_path):
    cli("fit", folder, "--out", "a.toml", "--budget", 20, "--jobs", 2)
    rows = [it.split(",") for it in (folder / "points.csv").read_text().splitlines()]
    for row in rows:
        row[3] = str(float(row[3]) * 3) if row[4] == "test" else row[3]
    (folder / "points.csv").write_text("\n".join(map(",".join, rows)))
    options = ["--budget", 20, "--jobs", 1, "--json", "--report", "fit.html"]
    done = cli("fit", folder, "--out", "b.toml", *options)
    assert (tmp_path / "a.toml").read_text() == (tmp_path / "b.toml").read_text()
    found = json.loads(done.stdout)
    assert found["quality"] == "poor" and "The fit is poor" in done.stderr
    assert "The fit is poor" in (tmp_path / "fit.html").read_text()
    assert {"job", "tenant", "metric", "use", "measured", "simulated"} <= found["points"][0].keys()


@pytest.mark.slow
def test_the_keys_of_a_base_file_are_held(measured, tmp_path):
    (tmp_path / "base.toml").write_text('[timing]\nbus_rate = "533MT/s"\n')
    twin = flashlane.fit(measured, base=tmp_path / "base.toml", budget=20)
    assert twin.device.to_dict()["timing"]["bus_rate"] == "533MT/s"
    assert twin.origins["timing.bus_rate"] == "given"


@pytest.mark.slow
def test_a_search_with_only_the_layout_left_ends(measured):
    truth = dict(flatten(flashlane.device("nvme-tlc", TRUTH).to_dict()))
    held = {knob.key: truth[knob.key] for knob in KNOBS.values()}
    twin = flashlane.fit(measured, overrides=held, budget=20)
    assert {twin.origins[key] for key in ("timing.read", "host.link_rate")} == {"given"}


@pytest.mark.slow
def test_a_zoned_drive_comes_back_with_its_rate_of_appends(tmp_path):
    keys = {"controller.append_interval": "9us", "controller.write_interval": "6us"}
    drive = flashlane.device("zns", keys | {"initial.state": "full"})
    rows = []
    for name, options, use in [
        ("write", "iodepth=1\nnumjobs=4\noffset_increment=4z", "fit"),
        ("append-8", "iodepth=8\nzone_append=1", "fit"),
        ("append-32", "iodepth=32\nzone_append=1", "test"),
    ]:
        shared = "zonemode=zbd\nrw=write\nsize=4z\ntime_based\nramp_time=80ms\nruntime=20ms"
        (tmp_path / f"{name}.fio").write_text(f"[load]\nioengine=io_uring\n{shared}\n{options}\n")
        iops = flashlane.run(tmp_path / f"{name}.fio", drive).summary["iops"]
        rows.append(f"{name}.fio,,iops,{iops},{use}\n")
    (tmp_path / "points.csv").write_text(HEADER + "".join(rows))
    (tmp_path / "drive.toml").write_text("[known]\nzones = 100\nzone_capacity_bytes = 1e9\n")
    twin = flashlane.fit(tmp_path, budget=20)
    assert twin.device.to_dict()["ftl"]["kind"] == "zoned"
    assert twin.points[-1]["simulated"] == pytest.approx(1 / 9e-6, rel=0.03)


@pytest.mark.parametrize(
    ("row", "code"),
    [
        ("", "no-points"),
        ("read-4k-qd1.fio,,iops,5,test", "no-points"),
        ("read-4k-qd1.fio,,latency_us.read.p98,5,fit", "unknown-metric"),
        ("read-4k-qd1.fio,,latency_us.write.mean,5,fit", "unknown-metric"),
        ("absent.fio,,iops,5,fit", "missing-job"),
        ("read-4k-qd1.fio,nobody,iops,5,fit", "unknown-tenant"),
        ("read-4k-qd1.fio,,iops,nan,fit", "bad-point"),
        ("read-4k-qd1.fio,,iops,5,000,fit", "bad-point"),
        ("read-4k-qd1.fio,,iops,5,train", "bad-point"),
    ],
)
def test_bad_points_are_refused_before_the_search(folder, tmp_path, row, code):
    (folder / "points.csv").write_text(HEADER + row)
    with pytest.raises(flashlane.InputError) as refusal:
        flashlane.fit(folder, tmp_path / "twin.toml", progress=lambda *_: pytest.fail("it began"))
    assert refusal.value.code == code
    assert not (tmp_path / "twin.toml").exists()


@pytest.mark.skipif(not shutil.which("fio"), reason="fio is not installed")
def test_real_fio_results_are_read(tmp_path):
    (tmp_path / "null.fio").write_text(
        "[global]\nioengine=null\nsize=1g\nnumber_ios=2000\n"
        "[prepare]\nrw=write\n"
        "[reader]\nstonewall\nrw=randread\nnumjobs=2\n"
        "[test-mixed]\nnew_group\nstonewall\nrw=randread\n"
        "[writer]\nrw=randwrite\nrate_iops=50000\n"
    )
    command = ["fio", "null.fio", "--output-format=json", "--output=all.json"]
    subprocess.run(command, cwd=tmp_path, check=True)
    written = json.loads((tmp_path / "all.json").read_text())["jobs"]
    data = read_folder(tmp_path, "64GB", pytest.fail)
    found = {(it.tenant, it.metric): (it.measured, it.use) for it in data.points}
    readers = [it["read"] for it in written if it["jobname"] == "reader"]
    assert found["reader", "iops"] == (readers[0]["iops"] + readers[1]["iops"], "fit")
    mean_us = (readers[0]["lat_ns"]["mean"] + readers[1]["lat_ns"]["mean"]) / 2000
    assert found["reader", "latency_us.read.mean"][0] == pytest.approx(mean_us)
    assert found["writer", "latency_us.write.mean"][1] == "test"
    assert ("writer", "iops") not in found
    assert [[*it.sections] for it in data.jobs.values()] == [["reader"], ["test-mixed", "writer"]]
    with pytest.raises(flashlane.InputError, match="capacity is not known"):
        flashlane.fit(tmp_path)


@pytest.mark.slow
def test_the_measuring_jobs_can_be_simulated(cli):
    jobs = ROOT / "examples/measure/destroy-and-measure.fio"
    done = cli("run", jobs, "--device", "nvme-tlc", "--limit", 20, "--json")
    assert len(json.loads(done.stdout)["tenants"]) == 22


@pytest.mark.slow
def test_a_small_budget_says_what_it_left_untried(measured):
    said = flashlane.fit(measured, overrides={"geometry.planes_per_die": 4}, budget=1).method[-1]
    assert "too small" in said and "geometry.channels" in said and "planes_per_die" not in said
