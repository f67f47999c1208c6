"""What an animation cannot show, and how to get a run that it can."""

from collections.abc import Mapping
from typing import Any

from flashlane._engine import Device, Workload, parse_bytes
from flashlane.core.geometry import page_bytes, page_count
from flashlane.core.simulation import RunSettings
from flashlane.diagnostics import InputError, Setting, SimulationError

MOST_SLOTS = 4096
MOST_REQUESTS = 5000
MOST_EVENTS = 60_000
"""The requests, their pages and the flash commands, together."""

_ANIMATION = Setting("animation")


def refuse_what_cannot_be_drawn(drive: Device, workload: Workload, settings: RunSettings) -> None:
    keys = drive.to_dict()
    _refuse_size(keys)
    _refuse_features(keys)
    if settings.steady_state:
        asked = Setting("fast_forward" if settings.fast_forward else "steady_state")
        problem = (_ANIMATION, " cannot show the many replays of ", asked)
        remedy = "For a used drive, leave that out and add ", Setting("initial.state", "aged")
        raise InputError("animation-too-long", problem, *remedy)
    if settings.duration_ns is None and workload.request_count > MOST_REQUESTS:
        counts = f"{MOST_REQUESTS:,} requests, and this workload has {workload.request_count:,}"
        raise _too_long(f" shows at most {counts}", 500, workload)


def refusal_of_full_recording(error: SimulationError, workload: Workload) -> InputError:
    """Large requests and GC can make too much work of few requests, which only the run shows."""
    problem = f" shows at most {MOST_EVENTS:,} pages and flash commands, and this run has more"
    return _too_long(problem, int(error.problem) * 9 // 10, workload)


def _too_long(problem: str, requests: int, workload: Workload) -> InputError:
    remedy: tuple[str | Setting, ...]
    if workload.has_tenants:
        remedy = "End the run sooner, as with ", Setting("duration", "100ms")
    elif requests:
        remedy = "Keep its start with ", Setting("limit", str(requests))
    else:
        remedy = ("Use smaller requests",)
    return InputError("animation-too-long", (_ANIMATION, problem), *remedy)


def _refuse_size(keys: Mapping[str, Any]) -> None:
    geometry, noun = keys["geometry"], "pages"
    slots = page_count(geometry)
    if keys["ftl"]["kind"] in ("superblock", "zoned"):
        units = page_bytes(geometry) // parse_bytes(keys["ftl"]["superblock"]["unit"])
        slots, noun = (slots * units, "mapping units") if units > 1 else (slots, noun)
    if slots > MOST_SLOTS:
        problem = f" draws at most {MOST_SLOTS:,} {noun} of flash, and this drive has {slots:,}"
        remedy = "Use ", Setting("device", "toy"), ", or fewer dies, blocks and pages"
        raise InputError("animation-too-large", (_ANIMATION, problem), *remedy)


def _refuse_features(keys: Mapping[str, Any]) -> None:
    ftl = keys["ftl"]
    is_zoned, is_superblock = ftl["kind"] == "zoned", ftl["kind"] == "superblock"
    for is_on, what, setting in [
        (keys["array"]["drives"] > 1, "an array", Setting("array.drives", "1")),
        (
            is_zoned and ftl["zoned"]["host_layer"],
            "the host layer of a zoned drive",
            Setting("ftl.zoned.host_layer", "false"),
        ),
        (
            is_zoned and not keys["buffer"]["protected"],
            "the copies that a zoned drive saves for a flush",
            Setting("buffer.protected", "true"),
        ),
        (
            is_superblock and ftl["superblock"]["map_cache"] != "all",
            "the superblock FTL's map on flash",
            Setting("ftl.superblock.map_cache", "all"),
        ),
        (
            is_superblock and ftl["superblock"]["map"] != "table",
            "the pages of a map policy",
            Setting("ftl.superblock.map", "table"),
        ),
    ]:
        if is_on:
            problem = _ANIMATION, f" cannot draw {what}"
            raise InputError("animation-cannot-draw", problem, "Use ", setting)
