"""Run a command and record its cost: `launcher.py REPORT_FILE COMMAND...`.

The kernel counts the memory that a child held before `exec` towards its peak, so a child of the
harness would seem at least as large as the harness. Forked from this bare interpreter instead, a
program starts from about 5 MiB, less than any simulator needs. Hence the few imports.
"""

import os
import sys
import time


def main(report_path: str, command: list[str]) -> None:
    started_s = time.perf_counter()
    pid = os.fork()
    if pid == 0:
        try:
            os.execv(command[0], command)
        except OSError as error:
            print(f"cannot start {command[0]}: {error.strerror}", file=sys.stderr, flush=True)
        os._exit(127)
    _, status, usage = os.wait4(pid, 0)
    wall_s = time.perf_counter() - started_s
    cpu_s = usage.ru_utime + usage.ru_stime
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    with open(report_path, "w") as report:
        print(os.waitstatus_to_exitcode(status), wall_s, cpu_s, peak_bytes, file=report)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
