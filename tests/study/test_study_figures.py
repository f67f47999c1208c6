"""Flushes, lifetime and energy, as the figures and bounds of a study."""

import polars as pl
import pytest

import flashlane
from flashlane.study.question import Constraint


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_sweep_compares_flushes_and_counts_the_read_cache_as_dram(tmp_path):
    (tmp_path / "study.toml").write_text(
        'device = "hu2013"\n'
        'workloads = ["synthetic:requests=20,reads=0%,size=2KiB,gap=1s,flush_every=1"]\n'
        '[set]\n"buffer.size" = "64KiB"\n"initial.state" = "empty"\n'
        '[vary]\n"buffer.protected" = [true, false]\n"buffer.read_cache" = ["0B", "1MiB"]\n'
    )
    table = flashlane.sweep(tmp_path / "study.toml", tmp_path / "out", report=False, jobs=1)
    table = table.sort("buffer.protected", "buffer.read_cache")
    # A volatile buffer waits for the transfer and the program of one page.
    assert table["latency_us.flush.max"].to_list() == [252.975] * 2 + [0, 0]
    assert table["requests.flushes"].to_list() == [20] * 4
    assert table["dram_bytes"][1] - table["dram_bytes"][0] == 2**20


def test_a_study_finds_the_cheapest_drive_that_lasts(tmp_path):
    (tmp_path / "study.toml").write_text("""
        device = "nvme-tlc"
        workloads = ["synthetic:requests=30000,reads=0%,size=4KiB,gap=200us"]
        seeds = [1]
        objectives = ["min raw_flash_bytes"]
        constraints = ["endurance.years >= 2y", "energy.mean_power_w < 6W"]
        set = {"ftl.capacity" = "960GB"}
        vary = {"ftl.spare_factor" = [0.1, 0.2, 0.3]}
    """)
    flashlane.sweep(tmp_path / "study.toml", tmp_path / "out", jobs=1)
    years = pl.read_parquet(tmp_path / "out/results.parquet")["endurance.years"]
    assert years[0] < 2 < years[1] < years[2]
    assert flashlane.ranking(tmp_path / "out").filter(rank=0)["ftl.spare_factor"].item() == 0.2


@pytest.mark.parametrize(
    ("text", "bound"),
    [
        ("energy.mean_power_w < 4500mW", 4.5),
        ("energy.per_request_j <= 20uJ", 2e-5),
        ("tenants.db.energy.total_j < 3", 3),
        ("endurance.years >= 730d", 2),
        ("endurance.tbw_bytes > 600TB", 6e14),
    ],
)
def test_a_bound_may_have_its_unit(text, bound):
    assert Constraint.parse(text).bound == pytest.approx(bound)
