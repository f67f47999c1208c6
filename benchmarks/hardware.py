"""The machine that figures were measured on."""

import os
import platform
import re
from pathlib import Path

from benchmarks.measure import GIB


def describe_hardware() -> str:
    memory_bytes = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return (
        f"{_processor()}, {os.cpu_count()} logical cores, {memory_bytes / GIB:.0f} GiB of memory, "
        f"{platform.system()} {platform.machine()}"
    )


def _processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text() if cpuinfo.exists() else ""
    match = re.search(r"^model name\s*:\s*(.+)", text, re.MULTILINE)
    return match[1] if match else platform.processor() or "unknown processor"
