"""Bit errors, lifetime and energy, as runs, reports, timelines and studies show them."""

import json

import polars as pl
import pytest

import flashlane
from flashlane.study.question import Constraint

MIXED = "synthetic:requests=6000,reads=30%,size=16KiB"
OLD_AND_CAPPED = {"media.cycles": 3000, "media.data_age": "1y", "power.cap": "5W"}


def test_a_report_and_a_timeline_show_retries_throttling_and_power(tmp_path):
    report, timeline = tmp_path / "run.html", tmp_path / "run.json"
    drive = flashlane.device("nvme-tlc", OLD_AND_CAPPED | {"host.queue_depth": 8})
    result = flashlane.run(
        MIXED,
        drive,
        mode="saturated",
        requests=True,
        report=report,
        timeline=timeline,
        timeline_window="200ms..210ms",
    )
    page = report.read_text()
    for words in ["Read retries", "Waiting for power", "Energy by cause", "Power over time"]:
        assert words in page
    names = {event["name"] for event in json.loads(timeline.read_text())["traceEvents"]}
    assert {"retry", "waiting for power", "writes wait for power"} <= names
    by_op = result.requests.group_by("op").agg(pl.col("retry_ns", "throttle_ns").sum() > 0)
    assert by_op.sort("op").rows() == [("read", True, True), ("write", False, True)]
    assert 4.5 < result.summary["energy"]["mean_power_w"] <= 5


def test_the_summary_has_no_line_for_what_the_drive_does_not_model(cli):
    def summary(*arguments):
        return cli("run", "synthetic:requests=50,reads=100%", *arguments).stdout

    plain, modelled = summary(), summary("--set=power.idle=2W", "--set=media.data_age=1y")
    assert "Energy" not in plain and "Bit errors" not in plain
    assert "mean power 2.000 W" in modelled and "Bit errors       RBER 6.3" in modelled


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
