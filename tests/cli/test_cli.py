"""What holds for every command: how it ends, and how it writes files."""

import os
import subprocess
import sys

import pytest

from flashlane import InputError
from flashlane.io.files import atomic_path, write_atomically


def test_a_misspelt_command_gets_a_suggestion(cli):
    assert "'device'" in cli("devcie", status=2).stderr


@pytest.mark.parametrize(
    "args", ["device show hu2013", "run synthetic:requests=9000 --requests /dev/stdout"]
)
def test_a_closed_pipe_is_quiet(closed_pipe, args):
    command = [sys.executable, "-m", "flashlane", *args.split()]
    done = subprocess.run(command, stdout=closed_pipe, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_run_goes_on_when_nobody_reads_its_warnings(closed_pipe):
    command = [sys.executable, "-m", "flashlane", "run", "synthetic:requests=10"]
    assert b"IOPS" in subprocess.check_output(command, stderr=closed_pipe)


def test_a_fault_of_our_own_exits_1_without_a_traceback():
    script = "import flashlane.cli as c; c.cli.callback = lambda: 1 / 0; c.main()"
    command = [sys.executable, "-c", script, "device", "list"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("error: Flashlane met a fault of its own")


def test_help_imports_nothing_heavy(cli):
    imports = cli("--help", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}).stderr
    modules = {line.split()[-1] for line in imports.splitlines()}
    assert "click" in modules
    assert not modules & {"polars", "rich", "altair", "jinja2", "dask"}


def test_a_failed_write_leaves_the_old_file(tmp_path):
    target = tmp_path / "out.csv"
    write_atomically(target, "old")
    with pytest.raises(KeyboardInterrupt), atomic_path(target) as draft, open(draft, "w") as file:
        file.write("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_write_follows_a_link_and_keeps_a_private_file_private(tmp_path):
    target, link = tmp_path / "private", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    write_atomically(link, "new")
    assert link.is_symlink() and target.read_text() == "new"
    assert target.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", ["missing/out.csv", ".", "x" * 300])
def test_a_bad_destination_is_refused_on_entry(tmp_path, name):
    with pytest.raises(InputError, match="cannot write"), atomic_path(tmp_path / name):
        pytest.fail("the work began")
