"""The stand-ins as Python sees them, and the calibration behind their hot pages and bursts."""

from pathlib import Path

from benchmarks.calibrate import locality_rows

from flashlane import _engine

LOCALITY = Path(__file__).parent.parent / "crates/workload/src/generator/locality.txt"


def test_the_binding_lists_each_row():
    rows = {row["name"]: row for row in _engine.stand_ins()}
    assert len(rows) == 47
    assert rows["hu2013/fin1"] == {
        "name": "hu2013/fin1",
        "class": "write-dominant small-sized",
        "read_share": 0.232,
        "mean_read_bytes": 2304,
        "mean_write_bytes": 3840,
        "mean_gap_ns": 8_190_000,
        "requests": 5_334_949,
        "footprint_bytes": 69_440 * 8192,
        "ours": ["class", "requests", "footprint_bytes"],
        "locality": "financial",
    }


def test_the_shipped_locality_is_what_the_excerpts_give(samples):
    assert LOCALITY.read_text().endswith(f"\n\n{locality_rows()}\n")
