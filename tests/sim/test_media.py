"""Bit errors, lifetime and energy, as runs, reports and timelines show them."""

import json

import polars as pl

import flashlane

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
