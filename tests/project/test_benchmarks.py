"""The measuring helpers and the peer benchmark, with small scripts in place of the simulators."""

import json
import lzma
import os
import sys
from statistics import fmean

import pytest
from benchmarks.measure import MIB, BenchmarkError, Command, Cost, measure
from benchmarks.peers.__main__ import main
from benchmarks.peers.cases import CASES
from benchmarks.peers.compare import Comparison, Result
from benchmarks.peers.flashlane import Flashlane
from benchmarks.peers.mqsim import MQSim
from benchmarks.peers.program import Outcome
from benchmarks.peers.report import as_json, as_markdown
from benchmarks.peers.ssdsim import SSDsim
from benchmarks.peers.trace import Trace, cached_trace


def python(code):
    return Command([sys.executable, "-S", "-c", code])


def script(path, code):
    path.write_text(f"#!{sys.executable}\nimport json, sys\n{code}\n")
    path.chmod(0o755)
    return str(path)


def fake_flashlane(folder, lost=0):
    return script(
        folder / "flashlane",
        f"served = len(open(sys.argv[2]).readlines()) - {lost}\n"
        "print(json.dumps({'requests': {'total': served}, 'latency_us': {'all': {'mean': 9}},"
        "'write_amplification': 1, 'flash': {'reads': 1, 'programs': 2, 'erases': 3}}))",
    )


def test_peak_memory_is_the_childs_own(tmp_path):
    ballast = b"x" * (100 * MIB)
    large = measure(python(f"b'x' * {len(ballast) // 2}"), tmp_path, 60).cost
    small = measure(python("pass"), tmp_path, 60).cost
    assert small.peak_bytes < 30 * MIB
    assert 50 * MIB < large.peak_bytes < 80 * MIB


def test_waiting_counts_as_wall_time_and_not_as_cpu_time(tmp_path):
    cost = measure(python("import time; time.sleep(0.3)"), tmp_path, 60).cost
    assert cost.wall_s - cost.cpu_s > 0.25


@pytest.mark.parametrize(
    ("code", "time_limit_s", "message"),
    [
        ("raise SystemExit('no luck')", 60, "(?s)exited with status 1.*no luck"),
        ("import os; os.kill(os.getpid(), 9)", 60, "ended by signal 9"),
        ("import time; time.sleep(60)", 0.2, "did not finish in 0.2 s"),
    ],
)
def test_a_failed_run_gives_no_figure(tmp_path, code, time_limit_s, message):
    with pytest.raises(BenchmarkError, match=message):
        measure(python(code), tmp_path, time_limit_s)


def test_the_trace_is_seeded_cached_and_as_described(tmp_path):
    case = CASES["large"].scaled(0.02)
    trace = cached_trace(case, tmp_path / "a")
    assert trace.path.read_text() == cached_trace(case, tmp_path / "b").path.read_text()
    rows = [list(map(int, line.split())) for line in trace.path.read_text().splitlines()]
    assert len(rows) == trace.requests == 6000
    assert {(row[2] % 128, row[3]) for row in rows} == {(0, 128)}
    assert fmean(row[2] for row in rows) * 512 == pytest.approx(50 * 2**30, rel=0.03)
    assert rows[-1][0] / 6000 == pytest.approx(4e6, rel=0.05)
    assert trace.read_pages == 8 * sum(row[4] for row in rows) == pytest.approx(14400, rel=0.06)
    os.utime(trace.path, (0, 0))
    assert cached_trace(case, tmp_path / "a").path.stat().st_mtime == 0


def test_a_real_trace_keeps_its_digits_and_counts_straddled_pages(tmp_path, monkeypatch):
    monkeypatch.setenv("FLASHLANE_TEST_DATA", str(tmp_path))
    sample = tmp_path / "traces" / CASES["real"].workload.sample
    sample.parent.mkdir(parents=True)
    sample.write_bytes(lzma.compress(b"0.000001 0 15 2 0\n43102333.081001 0 16 16 1\n"))
    trace = cached_trace(CASES["real"], tmp_path)
    assert trace.path.read_text() == "1 0 15 2 0\n43102333081001 0 16 16 1\n"
    assert (trace.requests, trace.read_pages, trace.write_pages) == (2, 1, 2)


def test_mqsim_write_amplification_counts_moved_pages(tmp_path):
    (tmp_path / "workload_scenario_1.xml").write_text(
        '<FTL Total_GC_Executions="10" Average_Page_Movement_For_GC="15.0"/>'
    )
    stdout = "total requests serviced:100\nend-to-end request delay:1249 (us)"
    outcome = MQSim(tmp_path).read_outcome(Trace(tmp_path, 100, 0, 100), stdout, tmp_path)
    assert outcome == Outcome(100, 1249, 2.5)


def test_ssdsim_write_amplification_leaves_out_its_first_pass(tmp_path):
    (tmp_path / "statistic10.dat").write_text(
        "multi-plane program count: 7\nprogram count: 170\n"
        "read request count: 10\nwrite request count: 30\n"
        "read request average response time: 8000\nwrite request average response time: 4000\n"
    )
    outcome = SSDsim(tmp_path).read_outcome(Trace(tmp_path, 40, 20, 60), "", tmp_path)
    assert outcome == Outcome(40, 5.0, 2.5)


def test_ratios_are_against_the_best_peer_by_each_measure(tmp_path):
    def comparison(name, own_s):
        costs = {
            Flashlane: [Cost(own_s, 1, MIB), Cost(99, 1, MIB), Cost(0.001, 1, MIB)],
            MQSim: [Cost(8, 9, 4 * MIB)],
            SSDsim: [Cost(9, 6, 5 * MIB)],
        }
        results = [Result(kind(tmp_path), runs, Outcome(1, 1, 1)) for kind, runs in costs.items()]
        return Comparison(CASES[name], Trace(tmp_path, 1, 0, 1), results)

    comparisons = [comparison("small", 1), comparison("gc", 0.25)]
    mean = json.loads(as_json(comparisons, "an abacus"))["geometric_mean"]
    speedups = {"wall_speedup": 16, "cpu_speedup": 6, "fastest_speedup": 8000}
    assert mean == pytest.approx(speedups | {"memory_share": 0.25})
    table = as_markdown(comparisons, "an abacus")
    assert "| Flashlane | 0.250 s | 1.000 s | 1 MiB | 32.00x | 6.00x | 8000.00x | 0.25x |" in table
    assert "| geometric mean | Flashlane |  |  |  | 16.00x |" in table


def test_without_samples_the_real_case_is_skipped_aloud(tmp_path, capsys, monkeypatch):
    monkeypatch.delenv("FLASHLANE_TEST_DATA", raising=False)
    options = ["--scale", "0.0001", "--repeats", "1", "--work-dir", str(tmp_path), "--json"]
    assert main(["--flashlane", fake_flashlane(tmp_path), *options]) == 0
    output = capsys.readouterr()
    names = [case["name"] for case in json.loads(output.out)["cases"]]
    assert names == ["small", "large", "gc", "modern"]
    assert "skipped: case real" in output.err


def test_a_run_that_loses_requests_is_an_error(tmp_path, capsys):
    options = ["--case", "small", "--scale", "0.001", "--work-dir", str(tmp_path)]
    assert main(["--flashlane", fake_flashlane(tmp_path, lost=1), *options]) == 1
    assert "Flashlane served 999 of 1,000 requests" in capsys.readouterr().err


@pytest.mark.slow
def test_the_installed_command_runs_the_cases(tmp_path, capsys):
    options = ["--scale", "0.01", "--repeats", "1", "--work-dir", str(tmp_path), "--json"]
    assert main(["--case", "small", "--case", "gc", *options]) == 0
    small, gc = (it["programs"]["Flashlane"] for it in json.loads(capsys.readouterr().out)["cases"])
    # MQSim gives 1,244 us on the whole of `small`. A lone 4 KiB write takes 20.5 + 1,600 us.
    assert small["mean_latency_us"] == pytest.approx(1244, rel=0.03)
    assert gc["mean_latency_us"] == pytest.approx(1620.5, abs=0.1)
