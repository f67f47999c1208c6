"""Working under `ulimit -v`, as batch systems set it.

The table and chart libraries reserve far more address space than they use, and abort the process
when they are refused it. So they are made frugal, and refused beforehand if that is not enough.
"""

import os
import sys

from flashlane.diagnostics import InputError

_TABLES_MIB = 768
# The JavaScript engine in vl-convert reserves 64 GiB, however small the chart.
_FIGURES_MIB = 66 << 10
_M_ARENA_MAX = -8


def spare_address_space() -> None:
    """Changes the whole process, so it is for the command line only, before any thread starts."""
    if _cap_mib() is None:
        return
    import ctypes

    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)  # glibc would reserve 64 MiB for each thread.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("POLARS_MAX_THREADS", "2")
    os.environ.setdefault("_RJEM_MALLOC_CONF", "background_thread:false,narenas:1")


def require_room_for_tables(job: str) -> None:
    _require(_TABLES_MIB, job)


def require_room_for_figures() -> None:
    _require(_FIGURES_MIB, "--figures")


def _require(needed_mib: int, job: str) -> None:
    if (cap_mib := _cap_mib()) is not None and cap_mib < needed_mib:
        raise InputError(
            "address-space-capped",
            f"{job} needs {needed_mib:,} MiB of address space, and `ulimit -v` allows "
            f"{cap_mib:,} MiB",
            "raise that limit",
        )


def _cap_mib() -> int | None:
    if sys.platform != "linux":
        return None
    import resource

    cap_bytes = resource.getrlimit(resource.RLIMIT_AS)[0]
    return None if cap_bytes == resource.RLIM_INFINITY else cap_bytes >> 20
