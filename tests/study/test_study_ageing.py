"""A sweep ages each distinct drive once."""

import pytest

import flashlane
from flashlane import _engine
from flashlane.study import ageing, batches

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

AGED = {"geometry.blocks_per_plane": 64, "geometry.pages_per_block": 16, "initial.state": "aged"}
WORKLOADS = {name: f"synthetic:requests=500,reads={name}%" for name in ("30", "70")}
STUDY = {
    "workloads": list(WORKLOADS.values()),
    "modes": ["timed", "saturated"],
    "seeds": [1, 2],
    "set": AGED,
    "vary": {"timing.read": ["50us", "90us"], "allocation.strategy": ["CWDP", "F"]},
}


@pytest.fixture
def drives(monkeypatch):
    """Every shared drive that is made."""
    made = []
    monkeypatch.setattr(ageing, "AgedDrive", lambda: made.append(_engine.AgedDrive()) or made[-1])
    return made


@pytest.mark.parametrize("jobs", [1, 3])
def test_runs_share_their_ageing_and_get_the_results_of_runs_alone(tmp_path, drives, jobs):
    table = flashlane.sweep(STUDY, tmp_path, jobs=jobs, report=False)
    # Two strategies and two seeds, for 32 runs.
    assert [drive.ageings for drive in drives] == [1] * 4
    for row in table.filter(table["workload"] == table["workload"][0]).iter_rows(named=True):
        keys = {key: row[key] for key in STUDY["vary"]}
        device = flashlane.device("ssd-mlc", AGED | keys)
        alone = flashlane.run(WORKLOADS["30"], device, mode=row["mode"], seed=row["seed"]).summary
        assert row["latency_us.all.mean"] == alone["latency_us"]["all"]["mean"]
        assert row["ageing.moved_pages"] == alone["ageing"]["moved_pages"]


def test_no_copy_is_kept_for_one_run_or_without_the_memory(tmp_path, drives, monkeypatch):
    lone = STUDY | {"workloads": [WORKLOADS["30"]], "modes": ["timed"], "seeds": [1]}
    lone["vary"] = {"gc.policy": ["greedy", "fifo"]}
    assert len(flashlane.sweep(lone, tmp_path / "lone", report=False)) == 2
    monkeypatch.setattr(batches._engine, "available_bytes", lambda: 1)
    both_modes = lone | {"modes": STUDY["modes"]}
    assert len(flashlane.sweep(both_modes, tmp_path / "both", report=False)) == 4
    assert not drives
