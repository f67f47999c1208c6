"""SSDsim (github.com/huaicheng/ssdsim, commit f411289).

Build it with `-O3 -flto -fcommon`: without `-flto` it zeroes its whole map, and takes a third more
memory. It needs two changes that leave its model alone. Its checks that a page number is at most 63
must use the configured block size, or it hangs on larger blocks. And its mean read time must allow
for a trace without reads, or it divides by zero before printing the rest.
"""

import os
import re
import shutil
from pathlib import Path

from benchmarks.measure import Command
from benchmarks.peers.cases import SECTOR_BYTES, Case, Drive
from benchmarks.peers.program import Outcome, Program
from benchmarks.peers.trace import Trace

PARAMETER_FILE = "page.parameters"
RESULT_FILE = "statistic10.dat"
REQUEST_LOG_FILE = "ex.out"
TRACE_FILE = "trace"  # It holds the name in 30 bytes.

# It drains its queues only while a later arrival is pending, and drops a last line that has no
# newline. So this write ends the run cleanly, and is never simulated.
END_OF_TRACE = f"{1 << 62} 0 0 1 0"

TWO_PLANE_WRITE = 4
INTERLEAVE = 8
TWO_PLANE_READ = 16


class SSDsim(Program):
    name = "SSDsim"
    note = "SSDsim ends a write when its data reaches the die, so its latency leaves out tPROG."

    def can_run(self, case: Case) -> bool:
        return case.drive.buffer_bytes == 0

    def prepare(self, case: Case, trace: Trace, folder: Path) -> Command:
        lines = [f"{key} = {value};\n" for key, value in _parameters(case.drive).items()]
        (folder / PARAMETER_FILE).write_text("".join(lines))
        shutil.copyfile(trace.path, folder / TRACE_FILE)
        with (folder / TRACE_FILE).open("a") as copy:
            copy.write(END_OF_TRACE)
            # Or the copy would be written back to disk while the program is being timed.
            copy.flush()
            os.fsync(copy.fileno())
        # It cannot be told not to log every request. The others keep no log, so spare it the disk.
        (folder / REQUEST_LOG_FILE).symlink_to(os.devnull)
        return Command([str(self.path)], stdin=f"{TRACE_FILE}\n", success_code=1)

    def read_outcome(self, trace: Trace, stdout: str, folder: Path) -> Outcome:
        report = (folder / RESULT_FILE).read_text(errors="replace")
        reads = _count("read request count", report)
        writes = _count("write request count", report)
        total_latency_ns = reads * _count("read request average response time", report)
        total_latency_ns += writes * _count("write request average response time", report)
        # Its first pass puts data where reads will look, and counts a program for each page read.
        programs = _count("program count", report) - trace.read_pages
        return Outcome(
            requests_served=reads + writes,
            mean_latency_us=total_latency_ns / max(1, reads + writes) / 1000,
            write_amplification=programs / trace.write_pages if trace.write_pages else None,
        )


def _parameters(drive: Drive) -> dict[str, object]:
    bus_cycle_ns = round(1000 / drive.bus_megatransfers_per_s)
    return {
        "channel number": drive.channels,
        "chip number": drive.chips,
        **{f"chip number[{channel}]": drive.chips_per_channel for channel in range(drive.channels)},
        "die number": drive.dies_per_chip,
        "plane number": drive.planes_per_die,
        "block number": drive.blocks_per_plane,
        "page number": drive.pages_per_block,
        "page capacity": drive.page_bytes,
        "subpage page": drive.page_bytes // SECTOR_BYTES,
        "subpage capacity": SECTOR_BYTES,
        "t_R": drive.read_ns,
        "t_PROG": drive.program_ns,
        "t_BERS": drive.erase_ns,
        "t_WC": bus_cycle_ns,
        "t_RC": bus_cycle_ns,
        "queue_length": drive.queue_depth,
        "dram capacity": 0,  # the write buffer
        "overprovide": drive.spare_factor,
        "gc hard threshold": drive.gc_threshold,
        "allocation": 1,  # static
        "static_allocation": 1,  # CWDP
        "advanced command": TWO_PLANE_WRITE | INTERLEAVE | TWO_PLANE_READ,
        "greed MPW command": 0,  # wise: no pages are skipped to line two planes up
        "aged": 0,
    }


def _count(label: str, report: str) -> int:
    match = re.search(rf"^{label}:\s*(\d+)", report, re.MULTILINE)
    if match is None:
        raise ValueError(f"no {label} in {RESULT_FILE}")
    return int(match[1])
