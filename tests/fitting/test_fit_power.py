"""The fit of power, on a simulated drive whose powers are known and on a real one."""

import os
from pathlib import Path

import pytest

import flashlane

SHAPE = {"geometry.channels": 8, "geometry.chips_per_channel": 4, "geometry.planes_per_die": 4}
TRUTH = {"power.idle": "0.9W", "power.read": "120mW", "power.link_energy": "900pJ"}
READS = [(4, 1, "fit"), (4, 64, "fit"), (128, 4, "fit"), (16, 16, "test"), (64, 2, "test")]
POWER = "energy.mean_power_w"


def write_folder(folder, metrics, tenant="", test_factor=1):
    drive = flashlane.device("nvme-tlc", TRUTH | {"initial.state": "full"})
    facts = f'[known]\ncapacity_bytes = {drive.capacity_bytes}\ninitial = "full"\n'
    (folder / "drive.toml").write_text(facts)
    rows = ["job,tenant,metric,value,use"]
    for kib, depth, use in READS:
        job = folder / f"read-{kib}k-qd{depth}.fio"
        options = f"rw=randread\nbs={kib}k\niodepth={depth}\nruntime=20ms"
        job.write_text(f"[load]\nioengine=libaio\ntime_based\n{options}\n")
        summary = flashlane.run(job, drive).summary
        watts = summary["energy"]["mean_power_w"] * (test_factor if use == "test" else 1)
        figures = {"iops": summary["iops"], POWER: watts}
        rows += [f"{job.name},{tenant},{it},{figures[it]},{use}" for it in metrics]
    (folder / "points.csv").write_text("\n".join(rows))
    return folder


@pytest.mark.slow
def test_power_comes_back_from_the_fit_rows_alone(tmp_path):
    def fitted(test_factor):
        folder = write_folder(tmp_path, ["iops", POWER], test_factor=test_factor)
        return flashlane.fit(folder, overrides=SHAPE | {"power.erase": "1W"}, budget=20, jobs=1)

    twin = fitted(1)
    errors = [it["error"] for it in twin.points if (it["metric"], it["use"]) == (POWER, "test")]
    assert len(errors) == 2 and max(map(abs, errors)) < 0.1
    origins = [twin.origins[f"power.{it}"] for it in ("idle", "program", "erase")]
    assert origins == ["fitted", "undetermined", "given"]
    assert fitted(3).to_toml() == twin.to_toml()


@pytest.mark.parametrize(
    ("metrics", "tenant", "words"),
    [([POWER], "", "have only power"), (["iops", POWER], "load", "no power of its own")],
)
def test_power_needs_a_speed_and_belongs_to_the_whole_drive(tmp_path, metrics, tenant, words):
    with pytest.raises(flashlane.InputError, match=words):
        flashlane.fit(write_folder(tmp_path, metrics, tenant), budget=1, jobs=1)


@pytest.mark.slow
@pytest.mark.skipif("FLASHLANE_TEST_DATA" not in os.environ, reason="needs FLASHLANE_TEST_DATA")
def test_the_power_of_a_real_drive_is_predicted_within_a_tenth():
    folder = Path(os.environ["FLASHLANE_TEST_DATA"], "drives/980-pro-power")
    twin = flashlane.fit(folder, budget=20)
    [row] = (it for it in twin.errors if (it["use"], it["figures"]) == ("test", "mean power"))
    assert row["points"] == 19 and row["median"] < 0.1
