"""The time and memory of one whole process."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

KIB = 1 << 10
MIB = 1 << 20
GIB = 1 << 30
LAUNCHER = Path(__file__).resolve().with_name("launcher.py")
QUOTED_CHARACTERS = 600


class BenchmarkError(Exception):
    """A program failed, hung or gave no result, so there is no figure to report."""


@dataclass(frozen=True)
class Command:
    """A process to run. `argv[0]` is an absolute path."""

    argv: list[str]
    stdin: str = ""
    success_code: int = 0


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_bytes: int


@dataclass(frozen=True)
class Finished:
    cost: Cost
    stdout: str
    stderr: str


def measure(command: Command, folder: Path, time_limit_s: float) -> Finished:
    """Run `command` in `folder`. Anything but its success within the limit is an error."""
    folder = folder.resolve()
    report = folder / "cost.txt"
    (folder / "stdin.txt").write_text(command.stdin)
    # Files, not pipes, so that the program never waits for the harness.
    with (
        (folder / "stdin.txt").open("rb") as stdin,
        (folder / "stdout.txt").open("w+", errors="replace") as stdout,
        (folder / "stderr.txt").open("w+", errors="replace") as stderr,
    ):
        launcher = subprocess.Popen(
            [sys.executable, "-I", "-S", LAUNCHER, report, *command.argv],
            cwd=folder,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
        in_time = _wait_or_kill(launcher, time_limit_s)
        stdout.seek(0)
        stderr.seek(0)
        output, errors = stdout.read(), stderr.read()

    if not in_time:
        problem = f"did not finish in {time_limit_s:g} s (see --time-limit)"
    elif launcher.returncode != 0:
        problem = "could not be measured"
    else:
        code, wall_s, cpu_s, peak_bytes = report.read_text().split()
        if int(code) == command.success_code:
            return Finished(Cost(float(wall_s), float(cpu_s), int(peak_bytes)), output, errors)
        problem = _describe_exit(int(code))
    raise BenchmarkError(problem + last_words(output, errors))


def combine(costs: Sequence[Cost], pick: Callable[[list[float]], float]) -> Cost:
    """The `statistics.median`, say, or the `min` of each measure."""
    return Cost(
        wall_s=pick([cost.wall_s for cost in costs]),
        cpu_s=pick([cost.cpu_s for cost in costs]),
        peak_bytes=round(pick([cost.peak_bytes for cost in costs])),
    )


def last_words(stdout: str, stderr: str) -> str:
    """The end of a program's output, to append to an error message."""
    text = (stderr.strip() or stdout.strip())[-QUOTED_CHARACTERS:]
    return f"; its output ends:\n{text}" if text else ""


def _wait_or_kill(launcher: subprocess.Popen[bytes], time_limit_s: float) -> bool:
    try:
        launcher.wait(time_limit_s)
    except subprocess.TimeoutExpired:
        return False
    finally:
        # Also reached on Ctrl-C, which the program, in a session of its own, does not get.
        if launcher.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(launcher.pid, signal.SIGKILL)
            launcher.wait()
    return True


def _describe_exit(code: int) -> str:
    if code < 0:
        return f"was ended by signal {-code} ({signal.strsignal(-code)})"
    return f"exited with status {code}"
