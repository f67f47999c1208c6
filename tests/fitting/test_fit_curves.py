"""Fits to curves of bandwidth against bytes written."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import flashlane
from flashlane.fitting.cliff import AFTER, BEFORE, CLIFF, Curve
from flashlane.fitting.inputs import read_folder

DATA = os.environ.get("FLASHLANE_TEST_DATA")


def samples(cliff_mb, seconds=12, step_s=1.0):
    """The MB written and the rate of each step, at 400 MB/s until the cliff and then at 100."""
    times_s = np.arange(0, seconds + step_s / 2, step_s)
    written = np.minimum(400 * times_s, cliff_mb + 100 * (times_s - cliff_mb / 400))
    return [*zip(written[1:], np.diff(written) / step_s, strict=True)]


def figures_of(folder):
    return {it.metric: it.measured for it in read_folder(folder, "1GB", print).points}


@pytest.mark.parametrize("cliff_mb", [500, 1200, 1250, 1400, 1590])
def test_the_cliff_is_found_within_a_sample(cliff_mb):
    written, rates = zip(*samples(cliff_mb), strict=True)
    expected = {BEFORE: 400, CLIFF: cliff_mb, AFTER: 100}
    assert Curve(written, rates).figures() == pytest.approx(expected)


def test_a_dip_is_no_cliff_and_a_second_burst_is_left_out():
    written = tuple(range(100, 1300, 100))
    assert Curve(written, (400,) * 5 + (100,) + (400,) * 6).figures() == {BEFORE: 320}
    bursts = Curve(written, (400,) * 4 + (100,) * 4 + (400,) * 4).figures()
    assert bursts == pytest.approx({BEFORE: 400, CLIFF: 400, AFTER: 100})


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("MB_written,MB_per_s", lambda mb, rate: f"{mb},{rate}"),
        ("Run 1\nMB/s;GB written\n0;0", lambda mb, rate: f"{rate};{mb / 1e3}".replace(".", ",")),
        ("bytes_written\tMiB_per_s", lambda mb, rate: f"{mb * 1e6}\t{rate * 1e6 / 2**20}"),
    ],
)
def test_a_curve_is_read_in_the_units_of_its_header(tmp_path, header, row):
    (tmp_path / "notes.csv").write_text("who,when\nme,today\n")
    (tmp_path / "run.csv").write_text("\n".join([header, *(row(*it) for it in samples(1300))]))
    assert figures_of(tmp_path) == pytest.approx({BEFORE: 400e6, CLIFF: 1300e6, AFTER: 100e6})


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ("1,9\n2,9\n3,9", "4 samples or more"),
        ("1,9\n2,9\n1,9\n3,9", "line 4.*fewer bytes"),
        ("1,9\n2,fast\n3,9\n4,9", "line 3.*'fast'"),
        ("0,0\n0,0\n1,9\n1,0", "wrote anything"),
        ("1,9,50\n2,9\n3,9\n4,9", "line 2.*from 0 to 1"),
    ],
)
def test_a_bad_curve_is_refused_with_its_line(tmp_path, rows, said):
    (tmp_path / "run.csv").write_text(f"GB_written,MB_per_s,fill\n{rows}\n")
    with pytest.raises(flashlane.InputError, match=said):
        figures_of(tmp_path)


@pytest.mark.slow
def test_curves_at_two_fills_predict_the_cliff_at_a_third(tmp_path):
    """The cache holds 100 MB, and a tenth of what is unused of 4 GB."""
    for name, fill in [("empty", 0), ("full", 1), ("test-half", 0.5)]:
        rows = samples(100 + 400 * (1 - fill), seconds=2.5, step_s=0.05)
        lines = ["MB_written,MB_per_s,fill", *(f"{mb},{rate},{fill}" for mb, rate in rows)]
        (tmp_path / f"{name}.csv").write_text("\n".join(lines))
    twin = flashlane.fit(tmp_path, capacity="4GB", budget=45, jobs=1, report=tmp_path / "fit.html")
    assert twin.quality == "good"
    assert max(abs(it["error"]) for it in twin.points) < 0.1
    assert {twin.origins[f"slc.{it}"] for it in ("size", "dynamic", "program")} == {"fitted"}
    assert "Bandwidth against bytes written" in (tmp_path / "fit.html").read_text()


@pytest.mark.slow
@pytest.mark.skipif(not DATA, reason="needs FLASHLANE_TEST_DATA")
def test_the_twin_of_a_real_curve_has_its_two_rates_and_its_cliff(tmp_path):
    shutil.copy(Path(DATA, "measurements/slc-biwin-x570.csv"), tmp_path)
    expected = {BEFORE: 5.3e9, CLIFF: 74 * 2**30, AFTER: 1.7e9}
    twin = flashlane.fit(tmp_path, capacity="1TB", budget=25, jobs=1)
    for side in ("measured", "simulated"):
        assert {it["metric"]: it[side] for it in twin.points} == pytest.approx(expected, rel=0.1)
