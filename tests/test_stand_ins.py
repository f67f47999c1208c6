"""The stand-ins as Python sees them, and the calibration behind their hot pages and bursts."""

from pathlib import Path

from benchmarks.calibrate import locality_rows

from flashlane import _engine

LOCALITY = Path(__file__).parent.parent / "crates/workload/src/generator/locality.txt"


def test_a_published_class_is_kept_and_any_other_follows_the_rule():
    rows = {row["name"]: row for row in _engine.stand_ins()}
    assert rows["tavakkol2016/web-0"]["class"] == "write-large"
    by_rule = [row for row in rows.values() if "class" in row["ours"]]
    assert len(by_rule) == 15
    for row in by_rule:
        reads = row["read_share"]
        size = reads * (row["mean_read_bytes"] or 0) + (1 - reads) * row["mean_write_bytes"]
        kind = "read" if reads > 0.5 else "write"
        assert row["class"] == f"{kind}-{'large' if size > 24 * 1024 else 'small'}"


def test_the_shipped_locality_is_what_the_excerpts_give(samples):
    assert LOCALITY.read_text().endswith(f"\n\n{locality_rows()}\n")
