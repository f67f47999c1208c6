"""A fit takes from fio's results what was really measured, or refuses them."""

import json
import subprocess
import sys

import pytest

import flashlane
from flashlane.fitting.inputs import read_folder

OPTIONS = {"rw": "randread", "ioengine": "libaio", "direct": "1", "filename": "/dev/nvme0n1"}


def direction(iops, p99_ns=120_000):
    latency = {"min": 60_000, "max": 300_000, "mean": 80_000}
    return {
        "iops": iops,
        "runtime": 10_000 if iops else 0,
        "total_ios": 10 * iops,
        "slat_ns": {"mean": 1000},
        "clat_ns": latency | {"percentile": {"99.000000": p99_ns}},
        "lat_ns": latency,
    }


def job(options=None, **fields):
    written = {key: it for key, it in (OPTIONS | (options or {})).items() if it is not None}
    entry = {"jobname": "r", "groupid": 0, "job options": written}
    return entry | {"read": direction(12_500), "write": direction(0)} | fields


def report(*jobs, key="jobs", **fields):
    return json.dumps({"fio version": "fio-3.36", key: jobs} | fields, indent=1) + "\n"


@pytest.fixture
def read(tmp_path):
    def read(*texts, suffix=".json"):
        for number, text in enumerate(texts):
            (tmp_path / f"{number}{suffix}").write_text(text)
        warnings = []
        data = read_folder(tmp_path, "64GB", warnings.append)
        [first, *_] = data.jobs.values()
        figures = {it.metric: it.measured for it in data.points}
        return first.sections["r"], figures, [it.code for it in warnings]

    return read


@pytest.mark.parametrize(
    ("options", "level", "iops", "depth"),
    [
        ({"ioengine": "psync"}, "1", 12_500, 1),
        ({"ioengine": None}, "1", 12_500, 1),
        ({}, "1", 12_500, 1),
        ({}, "4", 75_000, 6),  # 75,000 a second for 80 us each.
        ({}, "32", 400_000, 32),
        ({"rate_iops": "12500"}, "1", 12_500, 32),
    ],
)
def test_the_depth_is_the_one_that_fio_reached(read, options, level, iops, depth):
    entry = job({"iodepth": "32"} | options, read=direction(iops), iodepth_level={level: 100})
    assert read(report(entry))[0].depth == depth


def test_only_the_last_report_of_a_run_counts(read):
    reports = [report(job(read=direction(it))) for it in (9000, 7000, 5000)]
    assert read("fio: a warning\n" + "r: a table\n".join(reports), suffix=".txt")[1]["iops"] == 5000


@pytest.mark.parametrize("p99_ns", [17 * 10**9, 1000])
def test_an_impossible_percentile_is_left_out(read, p99_ns):
    _, figures, warnings = read(report(job(read=direction(12_500, p99_ns))))
    assert (figures, warnings) == (
        {"iops": 12_500, "latency_us.read.mean": 80},
        ["impossible-percentile"],
    )


def test_fio_2_and_a_client_give_the_same_figures(read):
    expected = {"iops": 12_500, "latency_us.read.mean": 80, "latency_us.read.p99": 121}
    old = {"iops": 12_500, "total_ios": 9999, "slat": {"mean": 1}, "lat": {"mean": 80, "max": 300}}
    old["clat"] = {"percentile": {"99.000000": 120}}
    assert read(report(job(read=old)))[1] == expected
    served = report(job(hostname="a"), job(jobname="All clients"), key="client_stats")
    assert read(served)[1] == expected


def test_a_report_gives_the_same_figures_however_it_was_saved(read, tmp_path):
    plain = report(job())
    expected = read(plain, suffix=".log")[1]
    bare = {key: it for key, it in job().items() if key != "job options"}
    for text in [
        report(bare, **{"global options": OPTIONS}),
        "3;fio-3.36;r;0;99.1%" + plain + "{ a stray brace\n",
        json.dumps({"drive": "a", "runs": [json.loads(plain)]}),
        report(job(usr_cpu=1)).replace('"usr_cpu": 1', '"usr_cpu" : -nan'),
    ]:
        assert read(text, suffix=".log")[1] == expected
    (tmp_path / "0.log").write_text(plain, "utf-16")
    (tmp_path / "smart.json").write_text('{"temperature": 310}')
    assert read()[1:] == (expected, ["not-a-fio-result"])
    with pytest.raises(flashlane.InputError, match="does not give the options"):
        read(report(bare), suffix=".log")


def test_a_job_that_ended_early_has_the_length_that_it_ran(read):
    assert read(report(job({"runtime": "3600", "steadystate": "iops:1%"})))[0].runtime_s == 10


ARRAY = [{"name": it} for it in ("md0", "nvme0n1", "nvme1n1")]
MIXED = {key: it for key, it in job(mixed=direction(9)).items() if key not in ("read", "write")}


@pytest.mark.parametrize(
    ("texts", "words"),
    [
        ([report(job({"direct": None}))], "direct=1"),
        ([report(job({"buffered": "1"}))], "direct=1"),
        ([report(job({"filename": "/dev/sda:/dev/sdb"}))], "filename"),
        ([report(job({"filename": "/dev/disk/by-id/a:/dev/disk/by-id/b"}))], "filename"),
        ([report(job()), report(job({"filename": "/dev/nvme1n1"}))], "filename"),
        ([report(job({"filename": "/dev/md0"}), disk_util=ARRAY)], "several drives"),
        ([report(job(hostname="a"), job(hostname="b"), key="client_stats")], "several drives"),
        ([report(MIXED)], "unified_rw_reporting"),
        ([report(job(write=direction(500)))], "group_reporting"),
        ([report(job({"zonemode": "zbd"}))], "drive.toml"),
        ([report(job()) + report(job())[:-50]], "let fio finish"),
        ([report(job({"include x\n": "1"}))], "not a result"),
        ([report()], "not a result"),
    ],
)
def test_what_is_not_one_drives_own_figure_is_refused(read, texts, words):
    with pytest.raises(flashlane.InputError, match=words):
        read(*texts)


def test_points_may_have_decimal_commas_and_no_impossible_percentile(tmp_path):
    (tmp_path / "r.fio").write_text("[r]\nrw=randread\n")
    rows = ["iops;12,500", "latency_us.read.mean;79,5", "latency_us.read.p99;8000"]

    def figures(rows, warn):
        lines = ["job;tenant;metric;value;use", *(f"r.fio;;{it};fit" for it in rows)]
        (tmp_path / "points.csv").write_text("\n".join(lines))
        return [it.measured for it in read_folder(tmp_path, "64GB", warn).points]

    warnings = []
    assert figures([*rows, "latency_us.read.max;300"], warnings.append) == [12.5, 79.5, 300]
    assert "line 4" in warnings[0]
    with pytest.raises(flashlane.InputError, match="12,500"):
        figures(rows[:1], pytest.fail)


def test_a_fit_that_is_killed_leaves_no_draft(tmp_path):
    (tmp_path / "r.json").write_text(report(job()))
    kill = "lambda *_: __import__('signal').raise_signal(9)"
    call = f"fit('.', 'a.toml', capacity='64GB', report='a.html', progress={kill})"
    command = [sys.executable, "-c", f"from flashlane import fit; {call}"]
    assert subprocess.run(command, cwd=tmp_path).returncode == -9
    assert [it.name for it in tmp_path.iterdir()] == ["r.json"]
