"""Past a limit, without room or rights, or when stopped, a command ends quickly and cleanly.

Every command here runs under a cap on its address space and on its processor time.
"""

import ctypes
import gzip
import os
import resource
import shutil
import signal
import subprocess
import sys
import time

import pytest

import flashlane

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits")

MIB = 1 << 20
ENDLESS = "synthetic:requests=1e12"
# The default initial state would first look through all of those requests.
ENDLESS_RUN = f"run {ENDLESS} --set initial.state=empty"
SHORT = "synthetic:requests=5000"
HEADER = "arrival_ns,op,offset,size\n"
SMALL = '[set]\n"geometry.blocks_per_plane" = 64\n'
PR_CAPBSET_DROP, CAP_DAC_OVERRIDE = 24, 1


def limited(memory_mib=1024, file_bytes=None):
    """For `preexec_fn`. A limit on the size of files stands in for a full disk."""

    def apply():
        resource.setrlimit(resource.RLIMIT_AS, (memory_mib * MIB,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
        if file_bytes:
            resource.setrlimit(resource.RLIMIT_FSIZE, (file_bytes,) * 2)
        if os.geteuid() == 0:  # Or root would write to read-only folders.
            ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE)
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # A shell's background jobs ignore it.

    return apply


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def study(workload, rest=SMALL):
    return f'workloads = ["{workload}"]\n{rest}'


@pytest.fixture
def fails(cli, tmp_path):
    """Runs a command that must end in one error with these words, having changed no file."""

    def run(command, *words, status=2, **limits):
        before = contents(tmp_path)
        done = cli(*command.split(), status=status, preexec_fn=limited(**limits))
        error = done.stderr.splitlines()[-1]
        assert error.startswith("error: ") and all(word in error for word in words), error
        assert done.stdout == "" and contents(tmp_path) == before

    return run


@pytest.fixture(scope="module")
def finished_sweep(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    (folder / "study.toml").write_text(study(SHORT))
    flashlane.sweep(folder / "study.toml", folder / "out", report=False)
    return folder


@pytest.fixture
def swept(finished_sweep, tmp_path):
    """Puts study.toml and its results, out/, where commands run."""
    shutil.copytree(finished_sweep, tmp_path, dirs_exist_ok=True)
    (tmp_path / "out/report.html").write_text("old")


def expanding(text):
    """Some 10 GiB, in 10 MiB."""
    return gzip.compress(text * (MIB // len(text))) * 10_000


TRACES = {
    "long line": (lambda: f"{HEADER}0,read,0,512{' ' * 65536}\n".encode(), "64 KiB"),
    "large request": (lambda: f"{HEADER}0,read,0,{2**30 + 512}\n".encode(), "1 GiB"),
    "endless line": (lambda: expanding(b"0"), "64 KiB"),
    "endless blanks": (lambda: expanding(b"\n"), "8 MiB"),
}


@pytest.mark.parametrize(("content", "limit"), TRACES.values(), ids=TRACES)
def test_a_trace_past_a_limit_is_refused(fails, tmp_path, content, limit):
    (tmp_path / "trace").write_bytes(content())
    (tmp_path / "study.toml").write_text(study("trace"))
    fails("run trace --requests log.csv", "trace", limit)
    fails("trace convert trace copy.csv", "trace", limit)
    fails("sweep study.toml --out out", "trace", limit)


@pytest.mark.slow
def test_requests_without_end_stay_within_memory_until_the_disk_is_full(fails, tmp_path):
    rows = "".join(f"{n * 7919 % 997},write,{n**5 % 2**61},{n % 9 + 1}\n" for n in range(900))
    (tmp_path / "trace").write_bytes(gzip.compress(HEADER.encode()) + expanding(rows.encode()))
    fails("run trace", "temporary file", "TMPDIR", "--limit", file_bytes=MIB)


DEVICES = {
    "pages": ('base = "ssd-mlc"\ngeometry.blocks_per_plane = 8388609', "2^38"),
    "file": ("#" * (MIB + 1), "1 MiB"),
    "entities": (
        '<?xml version="1.0"?><!DOCTYPE a [<!ENTITY b "c">]>'
        "<Execution_Parameter_Set>&b;</Execution_Parameter_Set>",
        "not expanded",
    ),
}


@pytest.mark.parametrize(("text", "limit"), DEVICES.values(), ids=DEVICES)
def test_a_device_past_a_limit_is_refused(fails, tmp_path, text, limit):
    (tmp_path / "drive").write_text(text)
    (tmp_path / "study.toml").write_text(study(SHORT, 'device = "drive"'))
    fails(f"run {ENDLESS} --device drive --requests log.csv", limit)
    fails("sweep study.toml --out out", limit)


def test_a_study_past_a_limit_is_refused(fails, tmp_path):
    values = list(range(1, 1002))
    grid = f"[vary]\ngc.choices = {values}\nhost.queue_depth = {values}"
    (tmp_path / "study.toml").write_text(study(SHORT, grid))
    fails("sweep study.toml --out out", "a million runs")
    fails("sweep /dev/zero --out out", "1 MiB")


@pytest.mark.slow
def test_a_run_that_would_not_fit_is_refused_with_the_estimate(fails, cli, tmp_path):
    keys = "--set geometry.blocks_per_plane=32768 --set initial.state=aged"
    fails(f"run {SHORT} {keys} --requests log.csv", "would need about 8", "MiB are available")
    large = '[set]\ninitial.state = "aged"\n[vary]\ngeometry.blocks_per_plane = [64, 32768]'
    (tmp_path / "study.toml").write_text(study(SHORT, large))
    done = cli("sweep", "study.toml", "--out", "out", status=1, preexec_fn=limited())
    assert "would need about 8" in done.stderr and "5 of 10 runs failed" in done.stderr


@pytest.mark.slow
def test_a_16_tb_drive_runs_in_under_1_gib():
    script = """if True:
        import re, flashlane
        keys = {"channels": 16, "blocks_per_plane": 4300, "pages_per_block": 512}
        drive = flashlane.device("ssd-mlc", {"geometry": keys | {"page_size": "16KiB"}})
        result = flashlane.run("synthetic:requests=20000,size=16KiB", drive)
        peak_kib = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
        print(drive.capacity_bytes, result.summary["requests"]["total"], peak_kib)
    """
    output = subprocess.check_output([sys.executable, "-c", script])
    capacity_bytes, requests, peak_kib = map(int, output.split())
    assert capacity_bytes >= 16e12 and requests == 20_000 and peak_kib < MIB


def test_libraries_that_would_abort_under_a_cap_are_not_started(fails, swept):
    for command in [
        f"run {ENDLESS} --requests log.parquet",
        f"run {ENDLESS} --report run.html",
        f"trace convert {ENDLESS} copy.parquet",
        "trace info out/results.parquet",
        "sweep study.toml --out out",
        "report out",
        "reproduce all --out papers",
    ]:
        fails(command, "ulimit -v", "768 MiB", memory_mib=400)
    fails("report out --figures pdf", "ulimit -v", memory_mib=8192)


@pytest.mark.slow
def test_they_work_under_the_least_cap_that_is_accepted(cli, swept, tmp_path):
    options = {"preexec_fn": limited(768), "env": os.environ | {"XDG_CACHE_HOME": str(tmp_path)}}
    cli("trace", "convert", SHORT, "trace.parquet", **options)
    outputs = ["--requests", "log.parquet", "--report", "run.html"]
    cli("run", "trace.parquet", "--device", "hu2013", *outputs, **options)
    assert (tmp_path / "log.parquet").exists() and (tmp_path / "run.html").exists()


@pytest.mark.parametrize(
    "command",
    [
        f"run {ENDLESS} --requests out/log.csv",
        f"run {ENDLESS} --report out/run.html",
        f"run {ENDLESS} --timeline out/run.json",
        f"trace convert {ENDLESS} out/copy.csv",
        "sweep study.toml --out out/inner",
        "report out",
    ],
)
def test_an_unwritable_folder_is_refused(fails, swept, tmp_path, command):
    (tmp_path / "out").chmod(0o555)
    fails(command, "out/", "Permission denied")
    (tmp_path / "out").chmod(0o755)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (f"{ENDLESS_RUN} --timeline run.json --requests log.csv", "log.csv"),
        (f"{ENDLESS_RUN} --requests log.parquet", "log.parquet"),
        ("run synthetic:requests=20 --timeline run.json --requests log.csv", "run.json"),
        (f"trace convert {ENDLESS} copy.csv.gz", "copy.csv.gz"),
        (f"trace convert {ENDLESS} copy.parquet", "copy.parquet"),
        ("report out", "report.html"),
    ],
)
def test_a_full_disk_names_the_file_and_keeps_the_old_one(fails, swept, tmp_path, command, name):
    (tmp_path / name).write_text("old")
    fails(command, "cannot write", name, "make room", status=1, file_bytes=8192)


def test_a_full_disk_keeps_a_sweeps_tables_together(fails, swept, tmp_path):
    (tmp_path / "out/report.html").unlink()
    renamed = f'{{ path = "{SHORT}", name = "renamed" }}'
    (tmp_path / "renamed.toml").write_text(f"workloads = [{renamed}]\n{SMALL}")
    fails("sweep renamed.toml --out out", ".parquet", "resumes", status=1, file_bytes=8192)


def test_a_full_disk_under_polars_is_no_fault_of_ours(cli, tmp_path):
    (tmp_path / "full.parquet").symlink_to("/dev/full")
    done = cli("trace", "convert", SHORT, "full.parquet", status=1)
    assert "cannot write full.parquet: No space left" in done.stderr


def start(command, folder, **popen):
    arguments = [sys.executable, "-m", "flashlane", *command.split()]
    popen.setdefault("stderr", subprocess.PIPE)
    return subprocess.Popen(arguments, cwd=folder, preexec_fn=limited(), text=True, **popen)


@pytest.mark.parametrize(
    "command",
    [f"trace convert {ENDLESS} - --to csv", "sweep study.toml --out out --no-report", "report out"],
)
def test_a_closed_pipe_is_quiet(swept, tmp_path, closed_pipe, command):
    with start(command, tmp_path, stdout=closed_pipe) as process:
        lines = process.communicate()[1].splitlines()
    assert process.returncode == 0 and all(line.startswith("note:") for line in lines), lines


def test_a_sweep_goes_on_when_nobody_reads_its_progress(tmp_path, closed_pipe):
    script = (
        "import flashlane; from flashlane.study import progress; progress._LOG_PERIOD_S = 0;"
        f"flashlane.sweep({{'workloads': ['{SHORT}']}}, 'out', report=False, progress=True)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, stderr=closed_pipe, check=True)
    assert (tmp_path / "out/results.csv").exists()


def test_bad_input_exits_2_when_nobody_reads_the_error(tmp_path, closed_pipe):
    with start("run missing.csv", tmp_path, stderr=closed_pipe) as process:
        assert process.wait() == 2


def interrupt(process):
    process.send_signal(signal.SIGINT)
    errors = process.communicate(timeout=30)[1]
    assert process.returncode == 130 and "interrupted" in errors and "Traceback" not in errors


@pytest.mark.parametrize("name", ["copy.csv.gz", "copy.parquet"])
def test_ctrl_c_stops_a_conversion(tmp_path, name):
    (tmp_path / name).write_text("old")
    with start(f"trace convert {ENDLESS} {name}", tmp_path) as process:
        while process.poll() is None and not any(
            path.is_file() and path.stat().st_size > 3 for path in tmp_path.rglob("*")
        ):
            time.sleep(0.01)
        interrupt(process)
    assert contents(tmp_path) == {tmp_path / name: b"old"}


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP], ids=lambda it: it.name)
@pytest.mark.parametrize(
    "arguments",
    [
        ["-m", "flashlane", *f"{ENDLESS_RUN} --requests log.parquet --report run.html".split()],
        ["-c", f"import flashlane; flashlane.run('{ENDLESS}', requests='log.csv')"],
    ],
    ids=["command", "program"],
)
def test_being_told_to_end_leaves_no_partial_file(tmp_path, arguments, ending):
    def prepare():
        limited()()
        signal.signal(ending, signal.SIG_DFL)

    command = [sys.executable, *arguments]
    with subprocess.Popen(command, cwd=tmp_path, preexec_fn=prepare) as process:
        while process.poll() is None and not any(tmp_path.iterdir()):
            time.sleep(0.01)
        process.send_signal(ending)
        assert process.wait(timeout=30) == 128 + ending
    assert not contents(tmp_path)


@pytest.mark.parametrize(
    ("command", "module"),
    [("report out", "altair"), ("sweep endless.toml --out out", "study.sweep")],
)
def test_ctrl_c_keeps_the_last_results(swept, tmp_path, command, module):
    (tmp_path / "endless.toml").write_text(study(ENDLESS))
    before = contents(tmp_path)
    with start(command, tmp_path, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}) as process:
        next(line for line in process.stderr if line.rstrip().endswith(module))
        interrupt(process)
    assert contents(tmp_path) == before
