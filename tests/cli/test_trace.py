"""`flashlane trace`, Parquet, standard input and real fio logs. The crate tests each reader."""

import datetime
import gzip
import json
import lzma
import os
import shutil
import signal
import subprocess
import sys

import polars as pl
import pytest

import flashlane
from flashlane.io import frames
from flashlane.io.workload import open_workload

MSR = (
    "128166385295514663,hm,0,Write,8192,4096,1\n"
    "128166385295514664,hm,1,Read,0,512,1\n"
    "128166385315514663,hm,0,Read,12288,1536,1\n"
)
# The second disk starts at 1 MiB.
ROWS = (
    "arrival_ns,op,offset,size\n0,write,8192,4096\n100,read,1048576,512\n"
    "2000000000,read,12288,1536\n"
)
REQUESTS = pl.read_csv(ROWS.encode())


@pytest.fixture(autouse=True)
def msr(tmp_path):
    (tmp_path / "hm.csv").write_text(MSR)


def as_rows(cli, *source, **popen):
    return cli("trace", "convert", *source, "-", "--to", "csv", **popen).stdout


def test_info_prints_statistics_and_says_what_it_assumed(cli):
    done = cli("trace", "info", "hm.csv", "--json")
    expected = {
        "format": "msr",
        "requests": 3,
        "read_share": 2 / 3,
        "mean_read_bytes": 1024,
        "mean_write_bytes": 4096,
        "duration_s": 2,
        "footprint_pages": 2,
        "class": "read-dominant small-sized",
    }
    assert json.loads(done.stdout).items() >= expected.items()
    assert "read as msr: time in 100ns" in done.stderr and "2 disks (0 1) are laid" in done.stderr
    text = cli("trace", "info", "hm.csv").stdout
    assert "66.7%" in text and "2 of 1.0 KiB on average" in text and "2 s" in text


def test_info_on_one_request_has_no_missing_figure_spelt_out(cli):
    text = cli("trace", "info", "-", input="0 0 8 0 0").stdout
    assert "inter-arrival time  -" in text and "None" not in text and "nan " not in text


def test_a_generator_is_called_synthetic_and_follows_seed_and_device(cli):
    def info(*options):
        return json.loads(cli("trace", "info", "synthetic:requests=99", "--json", *options).stdout)

    usual = info()
    assert usual["format"] == "synthetic"
    assert info("--seed", 1) == usual != info("--seed", 2)
    assert info("--device", "hu2013")["highest_byte"] < usual["highest_byte"]


def test_bad_input_exits_2_and_leaves_the_old_output(cli, tmp_path):
    (tmp_path / "out.trace").write_text("old")
    done = cli("trace", "convert", "-", "out.trace", input=MSR + "1,hm,0,Read,x,512,1\n", status=2)
    assert "standard input, line 4: the offset 'x'" in done.stderr
    assert "is an input" in cli("trace", "convert", "hm.csv", "./hm.csv", status=2).stderr
    assert "needs a file" in cli("trace", "convert", "hm.csv", "a.parquet.gz", status=2).stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "hm.csv": MSR,
        "out.trace": "old",
    }


@pytest.mark.parametrize("name", ["out", "out.csv.gz", "OUT.PARQUET", "a[1]*.parquet"])
def test_converting_and_reading_again_gives_the_same_requests(cli, name):
    cli("trace", "convert", "hm.csv", name)
    assert as_rows(cli, name) == ROWS


def test_other_programs_read_what_convert_writes(cli, tmp_path):
    cli("trace", "convert", "hm.csv", "out.xz", "--disk", 0, "--speed", 2)
    assert (
        lzma.decompress((tmp_path / "out.xz").read_bytes()) == b"0 0 16 8 0\n1000000000 0 24 3 1\n"
    )
    cli("trace", "convert", "hm.csv", "out", "--to", "parquet")
    assert pl.read_parquet(tmp_path / "out").rows() == REQUESTS.rows()
    assert pl.read_parquet_metadata(tmp_path / "out")["flashlane.trace.version"] == "1"


def test_parquet_may_be_compressed_on_standard_input(cli, tmp_path):
    REQUESTS.write_parquet(tmp_path / "t")
    (tmp_path / "t.gz").write_bytes(gzip.compress((tmp_path / "t").read_bytes()))
    with (tmp_path / "t.gz").open("rb") as file:
        assert as_rows(cli, "-", stdin=file) == ROWS


def test_parquet_columns_may_have_any_names_and_types(cli, tmp_path):
    start = datetime.datetime(2024, 3, 31, tzinfo=datetime.UTC)
    since = pl.col("arrival_ns").cast(pl.Duration("ns"))
    for when in [since, since + pl.lit(start, pl.Datetime("ns", "UTC"))]:
        REQUESTS.select(
            note=pl.lit('# two\n"lines"; a, b'),
            tags=pl.concat_list("size"),
            kind=(pl.col("op") == "read").cast(pl.Int8),
            at=pl.col("offset") / 512,
            length="size",
            when=when,
        ).write_parquet(tmp_path / "t")
        options = ["--columns", "time=when,op=kind,offset=3", "--read-op", 1]
        assert as_rows(cli, "t", *options, "--offset-unit", "sectors") == ROWS


@pytest.mark.parametrize(
    "kind", [pl.Int16, pl.UInt32, pl.UInt64, pl.Int128, pl.Float32, pl.Decimal(20, 1), pl.String]
)
@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_a_frame_may_hold_its_numbers_in_any_type(kind, unit):
    plain = pl.DataFrame({"time_ms": [0, 3], "op": ["r", "w"], "offset": [0, 512], "size": 4096})
    typed = plain.with_columns(
        pl.col("time_ms").cast(pl.Duration("ms")).cast(pl.Duration(unit)),
        pl.col("op").cast(pl.Categorical),
        pl.col("offset", "size").cast(kind),
        nothing=None,
    )
    assert open_workload(typed, {}).fingerprint() == open_workload(plain, {}).fingerprint()


def test_a_long_trace_is_converted_to_parquet_in_order(cli, tmp_path):
    source = "synthetic:requests=600000"
    cli("trace", "convert", source, "t.parquet")
    cli("trace", "convert", source, "t.csv")
    schema = {"arrival_ns": pl.UInt64, "op": pl.String, "offset": pl.UInt64, "size": pl.UInt32}
    stored = pl.read_parquet(tmp_path / "t.parquet")
    assert stored.schema == schema
    assert stored.equals(pl.read_csv(tmp_path / "t.csv", schema=schema))


def test_parquet_is_read_in_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(frames, "_BATCH_ROWS", 2)
    REQUESTS.write_parquet(tmp_path / "t")
    stored = open_workload(tmp_path / "t", {})
    assert stored.fingerprint() == open_workload(tmp_path / "hm.csv", {}).fingerprint()


def test_bad_parquet_is_refused(cli, tmp_path):
    def refusal():
        return cli("trace", "info", "t", status=2).stderr

    path = tmp_path / "t"
    REQUESTS.with_columns(offset=pl.Series([0, None, 0])).write_parquet(path)
    assert "t, row 2: the offset is missing" in refusal()
    path.write_bytes(path.read_bytes()[:-20])
    assert "damaged or cut short" in refusal()
    REQUESTS.write_parquet(path, metadata={"flashlane.trace.version": "2"})
    assert "newer Flashlane" in refusal()
    REQUESTS.clear().write_parquet(path)
    assert "no requests" in refusal()


def test_ctrl_c_ends_a_wait_for_standard_input(tmp_path):
    command = [sys.executable, "-m", "flashlane", "trace", "convert", "-", "out"]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE) as process:
        # More than a pipe holds, so the command is reading by the time that this returns.
        process.stdin.write(b"0 0 8 8 1\n" * 200_000)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=30) == 130
    assert os.listdir(tmp_path) == ["hm.csv"]


@pytest.mark.skipif(not shutil.which("fio"), reason="fio is not installed")
def test_a_real_fio_log_agrees_with_fios_own_report(cli, tmp_path):
    job = "--name=job --ioengine=null --size=64m --rw=randrw --bsrange=4k-64k --number_ios=300"
    pace = "--fsync=20 --thinktime=200 --write_iolog=log --output-format=json --output=report"
    subprocess.run(["fio", *job.split(), *pace.split()], cwd=tmp_path, check=True)
    (report,) = json.loads((tmp_path / "report").read_text())["jobs"]
    stats = json.loads(cli("trace", "info", "log", "--json").stdout)
    for op in ["read", "write"]:
        assert stats[f"{op}s"] == report[op]["total_ios"] > 0
        assert stats[f"{op}_bytes"] == report[op]["io_bytes"]
    assert stats["flushes"] == (tmp_path / "log").read_text().count(" sync ") > 0
    if (tmp_path / "log").read_text().startswith("fio version 3"):
        # It thinks for 200 us after each request.
        assert 200e-6 * (stats["requests"] - 1) <= stats["duration_s"] < 30


def test_a_tiled_run_plays_a_sparse_trace_once_for_each_copy_that_fits(tmp_path):
    rows = [f"{at * 10**7},write,{at * 2**40},{2**20}\n" for at in range(5)]
    (tmp_path / "sparse.csv").write_text("arrival_ns,op,offset,size\n" + "".join(rows))
    drive = flashlane.device("hu2013", {"geometry.blocks_per_plane": 64, "initial.state": "empty"})
    for layout, copies in [("compact", 1), ("tiled", drive.capacity_bytes // (5 * 2**20))]:
        counts = flashlane.run(tmp_path / "sparse.csv", drive, layout=layout).summary["requests"]
        assert (counts["total"], counts["wrapped"]) == (5 * copies, 0)


def test_the_drives_end_is_where_wrapping_and_refusing_begin(cli, tmp_path):
    last = flashlane.device("hu2013").capacity_bytes // 512 - 1
    run = ["run", "-", "--device", "hu2013", "--json"]
    for sector, count, wrapped in [(last, 1, 0), (last + 1, 1, 1), (last, 2, 1)]:
        trace = f"0 0 0 8 0\n1000000 0 {sector} {count} 0\n"
        done = cli(*run, input=trace)
        assert json.loads(done.stdout)["requests"]["wrapped"] == wrapped
        assert ("wrap" in done.stderr) == bool(wrapped)
        strict = cli(*run, "--out-of-range", "error", input=trace, status=2 * wrapped)
        assert ("line 2: the request ends at byte" in strict.stderr) == bool(wrapped)


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["timed", "saturated"])
def test_zero_size_requests_and_a_missing_newline_run(cli, mode):
    done = cli("run", "-", "--mode", mode, "--check", "--json", input="0 0 8 0 0\n0 0 8 0 1")
    summary = json.loads(done.stdout, parse_constant=pytest.fail)
    assert (summary["requests"]["total"], summary["flash"]["programs"]) == (2, 0)
