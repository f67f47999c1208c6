"""`flashlane fit` finds the flush and the caches of drives that were simulated."""

import pytest

import flashlane
from flashlane.core.nested import flatten
from flashlane.fitting.inputs import read_folder
from flashlane.fitting.spans import caches_of

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]

LAYOUT = {"geometry.channels": 4, "geometry.chips_per_channel": 2, "geometry.planes_per_die": 4}
SMALL = LAYOUT | {"geometry.pages_per_block": 48, "initial.state": "full"}


def measure(folder, keys, jobs, runtime="20ms"):
    """A folder with the IOPS of jobs at depth 1."""
    drive = flashlane.device("nvme-tlc", SMALL | {"ftl.spare_factor": 0.2} | keys)
    facts = f'[known]\ncapacity_bytes = {drive.capacity_bytes}\ninitial = "full"\n'
    (folder / "drive.toml").write_text(facts)
    rows = ["job,tenant,metric,value,use\n"]
    for number, options in enumerate(jobs):
        job = folder / f"{number}.fio"
        job.write_text(f"[load]\ntime_based\nramp_time=50ms\nruntime={runtime}\n{options}\n")
        rows.append(f"{job.name},,iops,{flashlane.run(job, drive).summary['iops']},fit\n")
    (folder / "points.csv").write_text("".join(rows))
    return folder


def fitted(folder):
    twin = flashlane.fit(folder, folder / "twin.toml", budget=45, jobs=1)
    assert max(abs(it["error"]) for it in twin.points) < 0.08
    return dict(flatten(flashlane.device(folder / "twin.toml").to_dict()))


@pytest.mark.parametrize("protected", [True, False])
def test_synced_writes_tell_whether_the_buffer_is_protected(tmp_path, protected):
    truth = {"buffer.protected": protected, "controller.flush_latency": "150us"}
    jobs = [f"rw=write\nbs=4k\n{it}" for it in ("", "fdatasync=1", "sync=1")]
    keys = fitted(measure(tmp_path, truth, jobs, "100ms"))
    assert keys["buffer.protected"] is protected
    assert flashlane._engine.parse_duration_ns(keys["controller.flush_latency"]) > 75_000


def spans(*sizes):
    return [f"rw=randread\nbs=4k\nnorandommap\nsize={it}" for it in sizes]


def test_reads_that_slow_with_their_span_tell_the_size_of_the_map_cache(tmp_path):
    truth = {"ftl.superblock.map_cache": "256KiB", "ftl.superblock.hmb": "2MiB"}
    keys = fitted(measure(tmp_path, truth, spans("128m", "1g", "4g", "16g"), "100ms"))
    assert flashlane._engine.parse_bytes(keys["ftl.superblock.hmb"]) == pytest.approx(2**21, 0.25)


@pytest.mark.parametrize(("size", "found"), [("0B", 0), ("1MiB", 2**20)])
def test_only_reads_far_faster_than_flash_tell_of_a_read_cache(tmp_path, size, found):
    folder = measure(tmp_path, {"buffer.read_cache": size}, spans("1m", "64m", "16g"))
    assert caches_of(read_folder(folder, None, print)) == (found, 0)
