"""Roughly how long a sweep takes, from the flash operations that it will simulate."""

from flashlane import _engine
from flashlane.papers.studies import Plan
from flashlane.study.spec import read_study

_OPERATIONS_PER_S = 5e6
_SET_UP_PAGES_PER_S = {"aged": 3e6, "full": 30e6}
_RUN_OVERHEAD_S = 0.005
_TYPICAL_DRIVE_WRITES = 8
# The engine does not replay a workload that touches more pages than this for each one written.
_MOST_PAGES_PER_WRITE = 200


def core_seconds(plan: Plan) -> float:
    study = read_study(plan.study)
    settings = study.settings[0]
    total_s = 0.0
    for design in study.designs:
        keys = design.device.to_dict()
        page_bytes = _engine.parse_bytes(str(keys["geometry"]["page_size"]))
        drive_pages = design.device.capacity_bytes / page_bytes
        set_up_rate = _SET_UP_PAGES_PER_S.get(keys["initial"]["state"])
        for workload in plan.workloads:
            request_bytes = workload.read_bytes + workload.write_bytes
            pages = workload.requests * max(1, request_bytes / page_bytes)
            write_share = workload.write_bytes / request_bytes
            if settings.steady_state and write_share * _MOST_PAGES_PER_WRITE > 1:
                drive_writes = min(settings.max_drive_writes, _TYPICAL_DRIVE_WRITES)
                pages = max(pages, drive_writes * drive_pages / write_share)
            total_s += pages * plan.experiment.operations_per_page / _OPERATIONS_PER_S
            total_s += _RUN_OVERHEAD_S + (drive_pages / set_up_rate if set_up_rate else 0)
    return total_s * len(study.settings)
