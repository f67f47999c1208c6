"""`flashlane run`, from outside."""

import json
import math
import os
import re
import signal
import subprocess
import sys
import time
import warnings
from contextlib import suppress

import polars as pl
import pytest

import flashlane

MIXED = "synthetic:requests=20000,reads=40%,size=8KiB,gap=400us,span=1GiB"
ENDLESS = "synthetic:requests=2000000000,gap=10ms"
# 1,024 blocks of 32 pages, so collection starts within a second.
SMALL = [
    *("--device", "hu2013"),
    *("--set", "geometry.channels=2", "--set", "geometry.chips_per_channel=1"),
    *("--set", "geometry.blocks_per_plane=128", "--set", "geometry.pages_per_block=32"),
]


def refuse_constant(name):
    pytest.fail(f"the JSON holds {name}")


@pytest.fixture
def summary(cli):
    def run(*args, **popen):
        return json.loads(
            cli("run", *args, "--json", **popen).stdout, parse_constant=refuse_constant
        )

    return run


@pytest.fixture
def trace(tmp_path):
    """Writes rows of (time, op, offset, size) as a table."""

    def write(*rows, name="trace.csv"):
        lines = ["arrival_ns,op,offset,size", *(",".join(map(str, row)) for row in rows)]
        (tmp_path / name).write_text("\n".join(lines) + "\n")
        return name

    return write


def test_latencies_are_those_of_the_data_sheet(summary, trace):
    # 7 command cycles and 2,112 bytes at 25 ns, then 200 us to program or 20 us to sense.
    name = trace((0, "write", 0, 2048), (10**9, "read", 0, 2048))
    latency = summary(name, "--device", "hu2013", "--check")["latency_us"]
    assert (latency["write"]["mean"], latency["read"]["mean"]) == (252.975, 72.975)


def test_the_readable_summary_agrees_with_the_json(cli, summary):
    done, figures = cli("run", MIXED), summary(MIXED)
    row = next(line.split() for line in done.stdout.splitlines() if line.startswith("  all"))
    assert row[1] == "20,000"
    assert float(row[2].replace(",", "")) == pytest.approx(
        figures["latency_us"]["all"]["mean"], 1e-3
    )
    assert re.search(r"GC +never started", done.stdout)
    assert "never started" in done.stderr and "\x1b" not in done.stdout + done.stderr


@pytest.mark.parametrize("log", ["log.csv", "log [1].parquet"])
def test_the_request_log_gives_the_summary_again(summary, tmp_path, log):
    figures = summary(MIXED, "--requests", log)
    assert os.listdir(tmp_path) == [log]
    assert summary(log) | {"run": None} == figures | {"run": None}
    with open(tmp_path / log, "rb") as file:
        rows = pl.read_csv(file) if log.endswith("csv") else pl.read_parquet(file)
    assert rows["arrival_ns"].is_sorted() and rows.height == figures["requests"]["total"]
    parts = rows.drop("arrival_ns", "op", "offset", "size", "latency_ns")
    assert parts.sum_horizontal().equals(rows["latency_ns"])
    for op in ("all", "read", "write"):
        latency_us = sorted((rows if op == "all" else rows.filter(op=op))["latency_ns"] / 1000)
        reported = figures["latency_us"][op]
        assert reported["mean"] == pytest.approx(sum(latency_us) / len(latency_us), 1e-9)
        assert reported["max"] == pytest.approx(latency_us[-1], 1e-12)
        for name, share in {"p50": 0.5, "p99": 0.99, "p999": 0.999, "p9999": 0.9999}.items():
            exact = latency_us[math.ceil(share * len(latency_us)) - 1]
            assert reported[name] == pytest.approx(exact, 1e-3)


def test_the_log_keeps_the_gaps_and_bytes_of_the_trace(summary, trace, tmp_path):
    rows = [(5 + 1_000_003 * i**2, "write", 512 * i, 512 * (i + 1)) for i in range(50)]
    figures = summary(trace(*rows), "--requests", "log.csv")
    log = pl.read_csv(tmp_path / "log.csv").select("arrival_ns", "op", "offset", "size")
    assert log.rows() == [(arrival - 5, *rest) for arrival, *rest in rows]
    assert figures["requests"]["write_bytes"] == sum(row[3] for row in rows)


def test_one_trace_in_three_units_gives_one_result(summary, tmp_path):
    results = []
    for unit, ns in {"ns": 1, "us": 10**3, "ms": 10**6}.items():
        lines = [f"{i * 125_000 / ns:f} 0 {i * 7919 % 4096} 16 {i % 2}\n" for i in range(400)]
        (tmp_path / "trace").write_text("".join(lines))
        results.append(summary("trace", "--time-unit", unit) | {"run": None})
    assert results[0] == results[1] == results[2]


def test_the_same_seed_gives_the_same_bytes_and_another_does_not(cli):
    def printed(seed):
        args = [*SMALL, "--set", "gc.policy=random", "--set", "initial.state=full"]
        done = cli("run", "synthetic:requests=5000", *args, "--json", "--seed", seed)
        return re.sub(r'"wall_seconds": .*', "", done.stdout)

    assert printed(7) == printed(7) != printed(8)


@pytest.mark.parametrize(
    ("op", "size", "absent"),
    [
        ("read", 4096, "write"),
        ("write", 4096, "read"),
        ("write", 0, "read"),
        ("trim", 8192, "read"),
    ],
)
def test_one_request_gives_null_where_there_is_no_figure(cli, summary, trace, op, size, absent):
    name = trace((0, op, 0, size))
    assert set(summary(name)["latency_us"][absent].values()) == {None}
    assert not re.search(r"\b(nan|inf|None)\b", cli("run", name).stdout)


def test_standard_input_is_a_trace(summary, trace, tmp_path):
    name = trace((0, "read", 0, 4096), (1000, "write", 8192, 4096))
    piped = summary("-", input=(tmp_path / name).read_text())
    assert piped | {"run": None} == summary(name) | {"run": None}


def test_an_overloaded_drive_warns_with_both_rates(cli):
    warning = cli("run", "synthetic:requests=20000,gap=1us").stderr
    assert re.search(r"warning: arrivals outran.*offered \d+.*achieved \d+", warning)


def test_steady_state_shows_initial_beside_steady(cli, summary):
    args = ["synthetic:requests=4000,reads=0%,size=2KiB", *SMALL, "--mode", "saturated"]
    args += ["--steady-state", "--max-drive-writes", "400"]
    assert summary(*args)["steady_state"]["converged"]
    text = cli("run", *args).stdout
    assert re.search(r"planes that ran GC +0 of 8 +8 of 8", text)
    assert re.search(r"WAF +1\.000 +[2-4]\.\d+", text)
    assert "NOT reached" in cli("run", *args, "--max-drive-writes", "0.5").stdout


@pytest.mark.parametrize(
    ("args", "remedy"),
    [
        (["missing.csv"], "missing.csv"),
        ([ENDLESS, "--requests", "no/log.csv"], "folder does not exist"),
        ([ENDLESS, "--requests", "log.xlsx"], ".csv or .parquet"),
        (["trace.csv", "--requests", "./trace.csv"], "is an input"),
        ([ENDLESS, "--set", "ftl.spare_factor=0"], "ftl.spare_factor"),
        ([ENDLESS, "--seed", "-1"], "seed"),
        ([ENDLESS, "--steady-state", "--max-drive-writes", "nan"], "--max-drive-writes"),
        (["trace.csv", "--time-unit", "weeks"], "--time-unit"),
        (["trace.csv", "--out-of-range", "error", "--requests", "log.csv"], "trace.csv"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(cli, trace, tmp_path, args, remedy):
    trace((0, "write", 2**50, 4096))
    done = cli("run", *args, status=2)
    assert remedy in done.stderr
    assert (done.stdout, os.listdir(tmp_path)) == ("", ["trace.csv"])


@pytest.mark.parametrize(
    ("workload", "log", "stop"),
    [
        (ENDLESS, "log.csv", signal.SIGINT),
        (ENDLESS, "log.parquet", signal.SIGTERM),
        ("-", "log.csv", signal.SIGINT),  # Blocked on a pipe that stays silent.
    ],
)
def test_a_stopped_run_leaves_the_old_log_and_nothing_else(tmp_path, workload, log, stop):
    (tmp_path / log).write_text("old")
    with subprocess.Popen(
        [sys.executable, "-m", "flashlane", "run", workload, "--requests", log],
        cwd=tmp_path,
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A shell's background jobs ignore Ctrl-C, and pass that on.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            while len(os.listdir(tmp_path)) == 1 and process.poll() is None:
                time.sleep(0.01)
            time.sleep(0.3)
            process.send_signal(stop)
            assert process.wait(30) == 128 + stop
        finally:
            process.kill()
        assert b"Traceback" not in process.stderr.read()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_terminal_gets_a_progress_bar_and_its_cursor_back():
    terminal, stderr = os.openpty()
    command = [sys.executable, "-m", "flashlane", "run", ENDLESS]
    with subprocess.Popen(command, stderr=stderr, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(stderr)
        shown = b""
        try:
            while b"%" not in shown:
                shown += os.read(terminal, 4096)
        finally:
            process.terminate()
        with suppress(OSError):  # Linux ends a terminal's output with an error.
            while more := os.read(terminal, 4096):
                shown += more
    os.close(terminal)
    assert b"\x1b[?25h" in shown


def test_a_plain_run_imports_nothing_heavy(cli):
    profile = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}
    imports = cli("run", MIXED, "--requests", "log.csv", env=profile).stderr
    assert "flashlane.sim.run" in imports
    assert not re.search(r"\| +(polars|rich|altair|jinja2)$", imports, re.M)


def test_the_financial_excerpt_runs_as_downloaded(summary, samples):
    file = samples / "traces/disksim-ascii/financial1-asu9.test.file.xz"
    static, dynamic = (summary(file, "--set", f"allocation.strategy={it}") for it in ("CWDP", "D"))
    assert static["requests"] == dynamic["requests"]
    assert dynamic["latency_us"]["write"]["mean"] < static["latency_us"]["write"]["mean"]


def test_a_run_without_reads_shows_no_read_hits(cli):
    printed = cli("run", "synthetic:requests=50,reads=0%", "--set", "buffer.size=1MiB").stdout
    assert "of writes" in printed and "of reads" not in printed


def test_fast_forward_is_a_steady_state_on_the_command_line_in_python_and_in_a_study(cli, tmp_path):
    workload = "synthetic:requests=200,reads=50%,size=2KiB"
    keys = {"geometry.channels": 1, "geometry.blocks_per_plane": 64, "initial.state": "aged"}
    sets = [f"--set={key}={value}" for key, value in keys.items()]
    printed = cli("run", workload, "--device=hu2013", *sets, "--mode=saturated", "--fast-forward")
    assert "fast-forwarded" in printed.stdout
    device = flashlane.device("hu2013", keys)
    summary = flashlane.run(workload, device, mode="saturated", fast_forward=True).summary
    assert summary["steady_state"]["timed_rounds"] < summary["steady_state"]["rounds"]

    study = {"device": "hu2013", "workloads": [workload], "modes": ["saturated"], "set": keys}
    with warnings.catch_warnings(action="ignore"):
        full, fast = (
            flashlane.sweep(study | {key: True}, tmp_path / "study", report=False)
            for key in ("steady_state", "fast_forward")
        )
    assert fast["iops"][0] == summary["iops"] != full["iops"][0]
