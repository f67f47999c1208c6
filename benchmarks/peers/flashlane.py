"""Flashlane, through the command that users run."""

import json
import math
from pathlib import Path
from typing import Any

from benchmarks.measure import KIB, Command
from benchmarks.peers.cases import NVME_TLC, SSD_MLC, Case, Drive
from benchmarks.peers.program import Outcome, Program
from benchmarks.peers.trace import Trace

# The peers guess no units, and wrap what is past the drive's end.
_AS_PEERS = ["--format=mqsim", "--out-of-range=wrap"]


class Flashlane(Program):
    name = "Flashlane"
    is_peer = False

    def prepare(self, case: Case, trace: Trace, folder: Path) -> Command:
        if case.drive == NVME_TLC:
            drive = ["--device=nvme-tlc", "--set=initial.state=reads"]
            return Command([str(self.path), "run", str(trace.path), *_AS_PEERS, *drive, "--json"])
        preset = _device_keys(SSD_MLC)
        settings: dict[str, object] = {"host.link_rate": "unlimited"}
        if case.drive != SSD_MLC:
            for key, value in _device_keys(case.drive).items():
                # The default threshold follows the spare factor, so it is always stated.
                if value != preset[key] or key.startswith(("geometry.", "gc.")):
                    settings[key] = value
        # The peers hold only what is read. With no reads, a first pass over the trace is wasted.
        settings["initial.state"] = "reads" if trace.read_pages else "empty"
        argv = [str(self.path), "run", str(trace.path), *_AS_PEERS, "--device", "ssd-mlc"]
        for key, value in settings.items():
            argv += ["--set", f"{key}={value}"]
        return Command([*argv, "--json"])

    def read_outcome(self, trace: Trace, stdout: str, folder: Path) -> Outcome:
        summary = json.loads(stdout)
        programs = _number(summary, "flash.programs")
        return Outcome(
            requests_served=int(_number(summary, "requests.total")),
            mean_latency_us=_number(summary, "latency_us.all.mean"),
            write_amplification=_number(summary, "write_amplification") if programs else None,
            page_operations=int(
                _number(summary, "flash.reads") + programs + _number(summary, "flash.erases")
            ),
        )


def _device_keys(drive: Drive) -> dict[str, object]:
    return {
        "geometry.channels": drive.channels,
        "geometry.chips_per_channel": drive.chips_per_channel,
        "geometry.dies_per_chip": drive.dies_per_chip,
        "geometry.planes_per_die": drive.planes_per_die,
        "geometry.blocks_per_plane": drive.blocks_per_plane,
        "geometry.pages_per_block": drive.pages_per_block,
        "geometry.page_size": f"{drive.page_bytes / KIB:g}KiB",
        "timing.read": f"{drive.read_ns}ns",
        "timing.program": f"{drive.program_ns}ns",
        "timing.erase": f"{drive.erase_ns}ns",
        "timing.bus_rate": f"{drive.bus_megatransfers_per_s}MT/s",
        "host.queue_depth": drive.queue_depth,
        "ftl.spare_factor": drive.spare_factor,
        "gc.threshold": drive.gc_threshold,
    }


def _number(summary: Any, dotted_name: str) -> float:
    value = summary
    for key in dotted_name.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    if not isinstance(value, int | float) or not math.isfinite(value):
        raise ValueError(f"no number at {dotted_name}")
    return value
