"""What a run makes of a trace when it is given no option."""

import json
import random

import polars as pl
import pytest

import flashlane

SMALL = {"geometry.blocks_per_plane": 32, "geometry.pages_per_block": 16}
PAGE_BYTES = 8192


@pytest.fixture(scope="module")
def drive():
    return flashlane.device("ssd-mlc", SMALL)


def test_whole_seconds_give_the_latency_of_the_requests_true_times(drive, tmp_path):
    draw = random.Random(1)
    rows = sorted((draw.uniform(0, 2), draw.randrange(4000) * 16) for _ in range(2000))
    (tmp_path / "coarse").write_text(
        "".join(f"{1538323200 + int(s)},{at},16,0,7\n" for s, at in rows)
    )
    (tmp_path / "fine").write_text("".join(f"0,{at},8192,r,{s:.6f}\n" for s, at in rows))
    coarse, fine = (flashlane.run(tmp_path / it, drive).summary for it in ("coarse", "fine"))
    assert coarse["latency_us"]["all"]["mean"] == pytest.approx(
        fine["latency_us"]["all"]["mean"], rel=0.05
    )
    assert coarse["iops"] == pytest.approx(1000, rel=0.01)


def test_a_log_without_times_runs_saturated_alone_converted_or_in_a_mix(drive, tmp_path, cli):
    rows = "".join(f"f read {n * PAGE_BYTES} {PAGE_BYTES}\n" for n in range(900))
    (tmp_path / "log").write_text("fio version 2 iolog\n" + rows)
    (tmp_path / "mix.toml").write_text('[tenants.a]\nworkload = "log"\n')
    cli("trace", "convert", "log", "log.csv")
    expected = flashlane.run(tmp_path / "log", drive, mode="saturated").summary["latency_us"]
    for name in ("log", "log.csv", "mix.toml"):
        assert flashlane.run(tmp_path / name, drive).summary["latency_us"] == expected


def test_a_trace_that_would_overwrite_itself_on_a_smaller_drive_is_refused(drive, tmp_path):
    laps = [n * PAGE_BYTES + lap * drive.capacity_bytes for lap in (0, 1) for n in range(500)]
    pl.DataFrame({"op": "w", "offset": laps, "size": PAGE_BYTES}).write_csv(tmp_path / "t.csv")
    (tmp_path / "mix.toml").write_text('[tenants.a]\nworkload = "t.csv"\n')
    for name in ("t.csv", "mix.toml"):
        with pytest.raises(flashlane.InputError, match="50% of its data"):
            flashlane.run(tmp_path / name, drive)
        summary = flashlane.run(tmp_path / name, drive, out_of_range="wrap").summary
        assert summary["requests"]["writes"] == 1000


def test_microseconds_taken_for_nanoseconds_are_refused_once_they_outrun_the_drive(drive, tmp_path):
    (tmp_path / "t").write_text("".join(f"{n * 2000} 0 {n * 16} 16 0\n" for n in range(1000)))
    with pytest.raises(flashlane.InputError, match="--time-unit"):
        flashlane.run(tmp_path / "t", drive)
    iops = flashlane.run(tmp_path / "t", drive, time_unit="us").summary["iops"]
    assert iops == pytest.approx(500, rel=0.02)


def test_a_corrupt_time_stops_only_a_timed_run(drive, tmp_path):
    (tmp_path / "t").write_text("".join(f"{s}.5 0 8 8 1\n" for s in (1, 2, 3, 4, 10**11)))
    with pytest.raises(flashlane.InputError, match="line 5: the clock jumps"):
        flashlane.run(tmp_path / "t", drive)
    with pytest.warns(UserWarning, match="jumps"):
        assert flashlane.run(tmp_path / "t", drive, mode="saturated").summary["iops"] > 1000


def test_flashlanes_own_parquet_is_read_without_a_guess(cli):
    cli("trace", "convert", "synthetic:requests=20,size=512B", "t.parquet")
    done = cli("trace", "info", "t.parquet", "--json")
    assert json.loads(done.stdout)["mean_read_bytes"] == 512 and "guess" not in done.stderr
