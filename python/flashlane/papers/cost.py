"""Roughly how long a sweep takes one core, from the work that it will simulate."""

import math
from typing import Any

from flashlane import _engine
from flashlane.core.simulation import RunSettings
from flashlane.papers.studies import Plan
from flashlane.papers.workloads import Workload
from flashlane.study.spec import read_study

_REQUEST_S = 0.58e-6
_OPERATION_S = 0.08e-6
_UNTIMED_WRITE_S = 0.01e-6
"""The cost of a write request in functional mode. Its pages come on top."""
_UNTIMED_PAGE_S = 0.03e-6
_SET_UP_PAGE_S = {"aged": 0.3e-6, "drawn": 0.1e-6, "full": 0.03e-6}
_COPY_PAGE_S = 0.005e-6
_RUN_S = 0.003
# A replay fills the flash, and then compares two windows of half a drive-write.
_DRIVE_WRITES_AFTER_FILLING = 1.0
_WINDOW_ROUNDS = 5
# Fast-forward times the first round, one more, and then five, or two if they are long.
_LONG_ROUND_REQUESTS = 1_000_000
_UNTIMED_PER_TIMED_ROUND = 200
# The engine does not replay a workload that touches more pages than this for each one written.
_MOST_PAGES_PER_WRITE = 200


def core_seconds(plan: Plan) -> float:
    study = read_study(plan.study)
    seeds = len({it.seed for it in study.settings})
    total_s = 0.0
    for design in study.designs:
        keys: dict[str, Any] = design.device.to_dict()
        page_bytes = _engine.parse_bytes(str(keys["geometry"]["page_size"]))
        drive_pages = design.device.capacity_bytes / page_bytes
        state = keys["initial"]["state"]
        is_drawn = state == "aged" and keys["initial"]["ageing"] == "drawn"
        set_up_s = drive_pages * _SET_UP_PAGE_S.get("drawn" if is_drawn else state, 0)
        if state == "aged":  # The runs of one seed share it.
            total_s += seeds * set_up_s
            set_up_s = drive_pages * _COPY_PAGE_S
        flash_pages = drive_pages / (1 - float(keys["ftl"]["spare_factor"]))
        settings = study.settings[0]
        for workload in plan.workloads:
            run_s = _run_seconds(plan, workload, settings, page_bytes, drive_pages, flash_pages)
            total_s += len(study.settings) * (_RUN_S + set_up_s + run_s)
    return total_s


def _run_seconds(
    plan: Plan,
    workload: Workload,
    settings: RunSettings,
    page_bytes: int,
    drive_pages: float,
    flash_pages: float,
) -> float:
    request_bytes = workload.read_bytes + workload.write_bytes
    pages = max(1, request_bytes / page_bytes)
    operations = pages * plan.experiment.operations_per_page
    round_s = workload.requests * (_REQUEST_S + operations * _OPERATION_S)
    write_share = workload.write_bytes / request_bytes
    if not settings.steady_state or write_share * _MOST_PAGES_PER_WRITE <= 1:
        return round_s
    round_pages = workload.requests * pages * write_share
    rounds = (flash_pages + _DRIVE_WRITES_AFTER_FILLING * drive_pages) / round_pages
    rounds = max(rounds, 1 + 2 * _WINDOW_ROUNDS)
    if not settings.fast_forward:
        # GC-SST is a mean since the start. It must rise by under 1% in four rounds.
        first_gc = flash_pages / round_pages
        rounds = max(rounds, first_gc / 2 + math.sqrt(first_gc**2 / 4 + 400 * first_gc))
    rounds = min(rounds, max(1, settings.max_drive_writes * drive_pages / round_pages))
    if not settings.fast_forward:
        return rounds * round_s
    untimed_s = workload.requests * workload.write_share * _UNTIMED_WRITE_S
    untimed_s += round_pages * _UNTIMED_PAGE_S
    timed_rounds = 4 if workload.requests >= _LONG_ROUND_REQUESTS else 7
    return (timed_rounds + rounds / _UNTIMED_PER_TIMED_ROUND) * round_s + rounds * untimed_s
