import csv
import errno
import gzip
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import flashlane
from flashlane.study import local, machine, runs, store
from flashlane.study.results import load_results

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SYNTHETIC = "synthetic:requests=2000,reads=30%,size=8KiB,gap=1ms,span=64MiB"
SMALL = {"geometry.blocks_per_plane": 32, "geometry.pages_per_block": 32}
LONG_STUDY = """
workloads = ["synthetic:requests=30000,reads=30%,size=8KiB,gap=1ms,span=64MiB"]
modes = ["timed", "saturated"]
seeds = [1]
[set]
geometry.blocks_per_plane = 64
[vary]
allocation.strategy = ["CWDP", "CD", "DC", "C", "W", "D", "P", "F"]
host.queue_depth = [8, 32]
"""


def study_of(*strategies, **keys):
    vary = {"allocation.strategy": strategies or ["CWDP", "F"]}
    return {"workloads": [SYNTHETIC], "seeds": [1], "set": SMALL, "vary": vary} | keys


def sweep(study, out, **options):
    return flashlane.sweep(study, out, report=False, **options)


def stored_runs(folder):
    return list(folder.glob("flashlane-store/v1/*.json"))


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def write_trace(path, last_offset=0):
    rows = [f"{n * 1_000_000},write,{n * 8192},8192" for n in range(200)]
    text = "\n".join(["arrival_ns,op,offset,size", *rows, f"900000000,read,{last_offset},8192\n"])
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())
    return str(path)


@pytest.fixture
def simulated(monkeypatch):
    """The drives of the runs that were really simulated."""
    drives, real = [], local.run_workload
    monkeypatch.setattr(
        local,
        "run_workload",
        lambda drive, *args, **named: drives.append(drive) or real(drive, *args, **named),
    )
    return drives


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """LONG_STUDY's file, and the results.csv of a sweep that nothing disturbed."""
    folder = tmp_path_factory.mktemp("unbroken")
    (folder / "study.toml").write_text(LONG_STUDY)
    sweep(folder / "study.toml", folder / "out")
    return folder / "study.toml", (folder / "out/results.csv").read_text()


def start(study, out, *options):
    command = [sys.executable, "-m", "flashlane", "sweep", study, "--out", out, "--no-report"]
    return subprocess.Popen(
        [*command, *options], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


def test_each_row_is_what_the_single_run_gives(tmp_path):
    table = sweep(study_of(modes=["timed", "saturated"], seeds=[1, 2]), tmp_path)
    assert table.columns[:5] == ["workload", "mode", "seed", "variant", "allocation.strategy"]
    assert table["latency_us.all.mean"].n_unique() == table.height == 8
    results = load_results(tmp_path)
    for row in table.iter_rows(named=True):
        drive = flashlane.device("ssd-mlc", SMALL | {"allocation.strategy": row["design"]})
        alone = flashlane.run(SYNTHETIC, drive, mode=row["mode"], seed=row["seed"]).summary
        assert row["latency_us.all.mean"] == alone["latency_us"]["all"]["mean"]
        assert results.stored(row)["summary"] | {"run": None} == alone | {"run": None}
    assert results.workload_classes == {SYNTHETIC: "write-dominant small-sized"}
    assert_frame_equal(pl.read_parquet(tmp_path / "results.parquet"), table)
    assert pl.read_csv(tmp_path / "results.csv")["iops"].to_list() == table["iops"].to_list()


def test_only_what_is_new_is_run(tmp_path, simulated):
    out = tmp_path / "out"

    def new_runs(*strategies, **keys):
        simulated.clear()
        sweep(study_of(*strategies, **keys), out)
        return len(simulated)

    assert new_runs("CWDP", "F") == 2
    assert new_runs("F", "D", "CWDP") == 1
    assert new_runs("F", seeds=[1, 2], modes=["timed", "saturated"]) == 3
    assert new_runs("F", limit=100) == 1
    assert new_runs("F", variants={"a": {"host.queue_depth": 2}, "b": {"host.queue_depth": 2}}) == 1
    assert new_runs("F", workloads=[write_trace(tmp_path / "a.csv")]) == 1
    assert new_runs("F", workloads=[write_trace(tmp_path / "renamed.csv.gz")]) == 0
    assert new_runs("F", workloads=[write_trace(tmp_path / "a.csv", last_offset=8192)]) == 1


def test_steady_state_and_its_cap_are_part_of_the_key(tmp_path):
    sweep(study_of("F"), tmp_path)
    tables = [
        sweep(study_of("F", steady_state=True, max_drive_writes=n), tmp_path) for n in (0.1, 0.2)
    ]
    assert tables[0]["steady_state.rounds"][0] < tables[1]["steady_state.rounds"][0]


def test_another_engine_runs_again_but_still_reads_the_results(tmp_path, simulated, monkeypatch):
    sweep(study_of(), tmp_path)
    monkeypatch.setattr(runs, "ENGINE", "next")
    assert load_results(tmp_path).stored(0)["summary"]["requests"]["total"] == 2000
    sweep(study_of(), tmp_path)
    assert len(simulated) == 4


def test_a_trace_is_decoded_once_and_no_port_is_opened(tmp_path, monkeypatch):
    from flashlane.study import workloads

    opened, real = [], workloads.open_with_files
    monkeypatch.setattr(
        workloads, "open_with_files", lambda *args: opened.append(args) or real(*args)
    )
    monkeypatch.setattr(socket, "socket", None)
    table = sweep(study_of(workloads=[write_trace(tmp_path / "a.csv")]), tmp_path / "out")
    assert (len(opened), table["iops"].count()) == (1, 2)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_sweep_resumes_to_the_same_table(tmp_path, unbroken, cli, stop):
    study, expected = unbroken
    out = tmp_path / "out"
    with start(study, out, "--jobs", "1") as process:
        wait_until(lambda: len(stored_runs(out)) >= 3)
        process.send_signal(stop)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == (130 if stop == signal.SIGINT else -stop)
    kept = len(stored_runs(out))
    assert 3 <= kept < 32
    done = cli("sweep", study, "--out", out, "--no-report")
    assert f"already stored: {kept}; to simulate: {32 - kept}" in done.stderr
    assert (out / "results.csv").read_text() == expected
    assert not list(out.rglob("*.part"))


def test_a_full_disk_or_a_damaged_run_loses_nothing_else(tmp_path, monkeypatch, simulated):
    study, real = study_of("CWDP", "D", "P", "F"), store.write_together
    expected = sweep(study, tmp_path / "unbroken")

    def fill_up(files):
        if len(stored_runs(tmp_path / "out")) == 3:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        real(files)

    with monkeypatch.context() as patch, pytest.raises(OSError, match=r"No space left.*resumes"):
        patch.setattr(store, "write_together", fill_up)
        sweep(study, tmp_path / "out")
    os.truncate(stored_runs(tmp_path / "out")[0], 100)
    simulated.clear()
    assert_frame_equal(sweep(study, tmp_path / "out"), expected)
    assert len(simulated) == 2


def test_a_stored_run_that_is_damaged_but_still_json_is_run_again(cli, tmp_path):
    (tmp_path / "study.toml").write_text(
        f'workloads = ["{SYNTHETIC}"]\nseeds = [1, 2, 3]\nmodes = ["timed", "saturated"]'
    )
    command = "sweep", "study.toml", "--out", "out", "--no-report"
    cli(*command)
    expected = (tmp_path / "out/results.csv").read_text()
    damages = [
        ('"summary":', '"summery":'),
        ('"total":2000', '"total":2001'),
        ('"remedy":', '"remady":'),
        ('"detail":', '"detail":null,"crc32":null,"rest":'),
    ]
    for path, (old, new) in zip(stored_runs(tmp_path / "out"), damages, strict=False):
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new, 1))
    path = stored_runs(tmp_path / "out")[-1]
    path.write_text(f'{{"key": "{path.stem}"}}')
    assert "damaged, and are run again: 5" in cli(*command).stderr
    assert (tmp_path / "out/results.csv").read_text() == expected


def test_two_sweeps_share_a_folder_and_its_work(tmp_path, unbroken):
    study, expected = unbroken
    with start(study, tmp_path) as first, start(study, tmp_path) as second:
        errors = first.communicate()[1] + second.communicate()[1]
    assert (first.returncode, second.returncode) == (0, 0)
    assert "already stored: 32; to simulate: 0" in errors
    assert (tmp_path / "results.csv").read_text() == expected


def test_a_folder_that_is_not_ours_is_left_alone(tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    for out, words in [(tmp_path, "new or empty folder"), (tmp_path / "results.csv", "cannot use")]:
        with pytest.raises(flashlane.InputError, match=words):
            sweep(study_of(), out)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "flashlane-store/v2").mkdir(parents=True)
    for use in (load_results, lambda out: sweep(study_of(), out)):
        with pytest.raises(flashlane.InputError, match="upgrade"):
            use(tmp_path)


def test_a_bad_trace_is_found_before_any_run(tmp_path, simulated):
    (tmp_path / "bad.csv").write_text("arrival_ns,op,offset,size\n0,read,0,512\n1,read,x,512\n")
    with pytest.raises(flashlane.InputError, match=r"bad.csv.*line 3"):
        sweep(study_of(workloads=[SYNTHETIC, str(tmp_path / "bad.csv")]), tmp_path / "out")
    assert not simulated and not (tmp_path / "out").exists()


def test_a_failed_run_is_a_row_and_names_stay_text(tmp_path, cli):
    write_trace(tmp_path / "=1+1.csv", last_offset=2**36)
    (tmp_path / "study.toml").write_text(
        'workloads = ["=1+1.csv"]\nout_of_range = "error"\n'
        '[variants."@tiny"]\ngeometry.blocks_per_plane = 32\n[variants.big]\n'
    )
    done = cli("sweep", "study.toml", "--out", "out", "--no-report", status=1)
    assert "1 of 2 runs failed" in done.stderr and "big is the only one" in done.stdout
    with open(tmp_path / "out/results.csv") as file:
        failed, finished = csv.DictReader(file)
    assert (failed["workload"], failed["variant"], failed["iops"]) == ("'=1+1", "'@tiny", "")
    assert "line 202" in failed["error"] and not finished["error"] and float(finished["iops"]) > 0
    assert pl.read_parquet(tmp_path / "out/results.parquet")["workload"][0] == "=1+1"


def test_the_terminal_shows_the_ranking(tmp_path, cli):
    (tmp_path / "study.toml").write_text(
        f'workloads = ["{SYNTHETIC}"]\nmodes = ["saturated"]\n[vary]\nhost.queue_depth = [1, 2, 32]'
    )
    lines = cli("sweep", "study.toml", "--out", "out", "--no-report").stdout.splitlines()
    assert [line.split()[:2] for line in lines[1:4]] == [
        ["0", "queue_depth=32"],
        ["1", "queue_depth=2"],
        ["2", "queue_depth=1"],
    ]
    assert "1.000x" in lines[1] and lines[1].endswith("optimal, baseline")
    ranking = flashlane.ranking(tmp_path / "out", "write-dominant small-sized")
    assert ranking["host.queue_depth"].to_list() == [32, 2, 1]
    with pytest.raises(flashlane.InputError, match="it has write-dominant small-sized"):
        flashlane.ranking(tmp_path / "out", "reads")


def test_a_report_stays_only_while_it_matches_the_table(tmp_path):
    flashlane.sweep(study_of(), tmp_path)
    sweep(study_of(), tmp_path)
    assert "F ranks first of 2 designs" in (tmp_path / "report.html").read_text()
    sweep(study_of("D"), tmp_path)
    assert not (tmp_path / "report.html").exists()


@pytest.mark.parametrize(("needed_bytes", "at_once"), [(10, 4), (40, 2), (500, 1)])
def test_runs_at_once_stay_within_memory(needed_bytes, at_once):
    gate, inside, leave = machine.MemoryGate(100), [], threading.Event()

    def run():
        with gate.admit(needed_bytes):
            inside.append(1)
            leave.wait()

    with ThreadPoolExecutor(4) as pool:
        for _ in range(4):
            pool.submit(run)
        try:
            wait_until(lambda: len(inside) + len(gate._waiting) == 4 and len(inside) >= at_once)
            time.sleep(0.05)
            assert len(inside) == at_once
        finally:
            leave.set()
    assert len(inside) == 4


def test_advice_is_worded_as_study_keys_and_like_warnings_are_grouped(tmp_path, cli):
    lines = (f"{n * 15000} 0 {n * 16} 16 0\n" for n in range(3000))
    (tmp_path / "guessed.trace").write_text("".join(lines))
    (tmp_path / "study.toml").write_text(
        'workloads = ["guessed.trace", { path = "guessed.trace", name = "again" }]\n'
        '[vary]\nallocation.strategy = ["CWDP", "D", "F"]'
    )
    said = cli("sweep", "study.toml", "--out", "out", "--no-report").stderr
    assert " --" not in said
    [outrun] = [line for line in said.splitlines() if "arrivals outran the drive:" in line]
    assert outrun.startswith("warning: 6 runs, such as CWDP on guessed (timed, seed 1): ")
    assert 'modes = ["saturated"]' in outrun and 'initial.state = "aged" under [set]' in said
    guesses = [line.split(": ")[1:3] for line in said.splitlines() if "time_unit" in line]
    assert guesses[0][0] == "guessed.trace" and guesses[-2] == ["again", "guessed.trace"]
    assert "check time_unit" in outrun


def test_a_change_to_a_file_that_a_workload_names_is_a_new_run(tmp_path):
    files = {
        "a.csv": "arrival_ns,op,offset,size\n0,write,0,8192\n",
        "size.inc": "bs=8192\n",
        "fio.log": "fio version 2 iolog\ndisk add\ndisk open\ndisk write 0 8192\n",
        "mix.toml": '[tenants.a]\nworkload = "a.csv"\n',
        "job.fio": "[job]\nrw=write\nsize=1m\nnumber_ios=1\ninclude size.inc\n",
        "replay.fio": "[job]\nread_iolog=fio.log\n",
    }
    study = study_of("D", workloads=[tmp_path / it for it in [*files][3:]])
    for size in (8192, 16384):
        for name, text in files.items():
            (tmp_path / name).write_text(text.replace("8192", str(size)))
        assert sweep(study, tmp_path / "out")["requests.write_bytes"].to_list() == [size] * 3
